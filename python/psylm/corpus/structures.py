"""Code a reply by the first object relative clause in it."""

from collections.abc import Sequence

from spacy.tokens import Doc, Token

from psylm.corpus import word_lists as known
from psylm.corpus.clauses import find_clauses
from psylm.corpus.jobs import Settings
from psylm.corpus.parsing import BATCH_SIZE, tidy
from psylm.corpus.pipelines import load_pipeline
from psylm.corpus.syntax import PASSIVE_AUXILIARY, children


def structures(sentences: Sequence[str]) -> list[str | None]:
    """For each, "passive", "active" or None."""
    nlp = load_pipeline(Settings().pipeline)
    docs = nlp.pipe(map(tidy, sentences), disable=["ner"], batch_size=BATCH_SIZE)
    return list(map(_structure, docs))


def _structure(doc: Doc) -> str | None:
    found = [(clause.verb.i, clause.structure) for clause in find_clauses(doc)]
    found += [(verb.i, "passive") for verb in doc if _is_short_passive(verb)]
    return min(found)[1] if found else None


def _is_short_passive(verb: Token) -> bool:
    """As in "the boy that is lifted". Speakers often leave the agent out, and studies
    of production count that as a passive."""
    if verb.tag_ != "VBN" or not children(verb, PASSIVE_AUXILIARY):
        return False
    before = (
        word
        for word in reversed(verb.doc[: verb.i])
        if word.pos_ not in ("AUX", "ADV", "PART")
    )
    opener = next(before, None)
    return opener is not None and opener.i > 0 and opener.lower_ in known.RELATIVIZERS
