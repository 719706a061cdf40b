"""Find the object relative clauses in a parsed sentence."""

from collections.abc import Iterator

from spacy.tokens import Doc, Token

from psylm.corpus.actives import active_candidates
from psylm.corpus.mistagged import mistagged_clause
from psylm.corpus.passives import passive_candidate
from psylm.corpus.syntax import OBJECT, Clause, is_free, is_given, is_trusted
from psylm.corpus.weighing import log_odds

# A probability of 0.43: F1 is highest where the cut is half of it.
LEAST_LOG_ODDS = -0.28


def find_clauses(doc: Doc) -> Iterator[Clause]:
    for verb in doc:
        clause = _passive_clause(verb) or _active_clause(verb) or mistagged_clause(verb)
        if clause and not is_free(clause.head):
            yield clause


def _passive_clause(verb: Token) -> Clause | None:
    clause = passive_candidate(verb)
    if clause and (is_trusted(verb) or log_odds(clause) >= LEAST_LOG_ODDS):
        return clause
    return None


def _active_clause(verb: Token) -> Clause | None:
    best = max(active_candidates(verb), key=log_odds, default=None)
    if best is None:
        return None
    link = best.relativizer
    shown = is_given(verb) and link is not None and link.dep_ in OBJECT
    if not shown and log_odds(best) < LEAST_LOG_ODDS:
        return None
    relativizer = "" if link is None else link.text
    return Clause("active", False, best.head, verb, best.subject, relativizer)
