"""Weigh the cues that a candidate is an object relative clause.

The weights are those of logistic regressions, from data-raw/clause_weights.py. There is
a set for the parses of quick pipelines, and a set for parses that can be trusted.
"""

from psylm.corpus.actives import Candidate
from psylm.corpus.gaps import Cues, gap_cues
from psylm.corpus.lexicons import lexicon
from psylm.corpus.syntax import RELATIVE, Clause, is_trusted, tag_at, word_at

# Single words and tags count for less, so that their many weights stay small.
DETAIL = 0.6


def log_odds(clause: Candidate | Clause) -> float:
    weights = lexicon("trusted_weights" if is_trusted(clause.verb) else "quick_weights")
    found = cues(clause).items()
    return sum(float(weights[cue][0]) * value for cue, value in found if cue in weights)


def cues(clause: Candidate | Clause) -> Cues:
    if isinstance(clause, Clause):
        details = (f"passive {each}" for each in _passive_details(clause))
        return {"passive": 1} | dict.fromkeys(details, DETAIL)
    found = {name: float(value) for name, value in gap_cues(clause).items() if value}
    return {"active": 1} | found | dict.fromkeys(_active_details(clause), DETAIL)


def _active_details(clause: Candidate) -> list[str]:
    head, relativizer, start, subject, verb = clause
    lemma, noun, after = verb.lemma_.lower(), head.lemma_.lower(), word_at(verb, 1)
    link = "" if relativizer is None else relativizer.lower_
    parsed = "relative" if verb.dep_ in RELATIVE else "other"
    return [
        f"verb: {lemma}",
        f"verb, then: {lemma} {after}",
        f"verb's label: {verb.dep_} {bool(link)}",
        f"verb's tags: {tag_at(verb, -1)} {verb.tag_}",
        f"then: {after}",
        f"then the tag: {tag_at(verb, 1)} {parsed}",
        f"then the tags: {tag_at(verb, 1)} {tag_at(verb, 2)}",
        f"head: {noun}",
        f"head, link: {noun} {link}",
        f"head's tags: {head.tag_} {head.dep_} {parsed}",
        f"head's first word: {head.left_edge.lower_}",
        f"head's governor: {head.head.lemma_.lower()} {link == 'that'}",
        f"subject: {subject.lower_}",
        f"subject's tags: {tag_at(start, -1)} {start.tag_} {parsed}",
        f"link: {link} {'' if relativizer is None else relativizer.dep_} {parsed}",
        *(f"left child: {child.dep_} {parsed}" for child in verb.lefts),
        *(f"right child: {child.dep_} {parsed}" for child in verb.rights),
        *(f"verb, child: {lemma} {child.dep_}" for child in verb.rights),
    ]


def _passive_details(clause: Clause) -> list[str]:
    _, reduced, head, verb, agent, _ = clause
    before = tag_at(verb, -1)
    return [
        f"verb: {verb.lemma_.lower()}",
        f"verb's label: {verb.dep_} {reduced}",
        f"verb's tags: {before} {verb.tag_} {verb.dep_}",
        f"head's tag: {head.tag_}",
        f"head's label: {head.dep_} {before == ','}",
        f"head's governor: {head.head.lemma_.lower()}",
        f"before the head: {word_at(head.left_edge, -1)} {before == ','}",
        f"agent: {agent.lemma_.lower()}",
        f"agent's tag: {agent.tag_}",
        f"then: {word_at(verb, 1)}",
        *(f"child: {child.dep_}" for child in verb.children),
    ]
