"""Clauses whose verb the tagger took for a noun: "the box that the crane lifts is wet".

Present-tense clauses often go this way, and their loss would inflate the passives.
"""

from spacy.tokens import Token

from psylm.corpus import word_lists as known
from psylm.corpus.gaps import FINITE
from psylm.corpus.lexicons import transitivity
from psylm.corpus.syntax import NOUNS, Clause, is_given, may_be_head

LEAST_TRANSITIVITY = 0.3


def mistagged_clause(word: Token) -> Clause | None:
    if word.tag_ not in ("NN", "NNS") or word.i < 3 or is_given(word):
        return None
    doc, subject = word.doc, word.nbor(-1)
    if subject.pos_ not in NOUNS or _is_plural(subject) == _is_plural(word):
        return None
    index = subject.i - 1
    while (
        index > 1 and doc[index].pos_ in ("ADJ", "DET") and doc[index].lower_ != "that"
    ):
        index -= 1
    link, head = doc[index], doc[index - 1]
    if link.lower_ not in known.RELATIVIZERS or not may_be_head(head):
        return None
    bare = link.nbor() == subject and subject.tag_ == "NN"  # "at that price points"
    excluded = known.COMPLEMENT_HEADS | known.ADVERBIAL_HEADS
    if bare or head.lemma_.lower() in excluded:
        return None
    if transitivity(word.lemma_.lower(), unknown=0) < LEAST_TRANSITIVITY:
        return None
    before = [each for each in doc[: head.i] if each.tag_ in FINITE]
    after = [each for each in doc[word.i + 1 :] if each.tag_ in FINITE]
    # As a noun it would need a verb, besides the one that the sentence needs.
    verbless = not after or not before and len(after) == 1 and after[0].i == word.i + 1
    disagrees = (
        _is_plural(word)
        and bool(after)
        and after[0].i == word.i + 1
        and after[0].tag_ == "VBZ"
    )
    if verbless or disagrees:
        return Clause("active", False, head, word, subject, link.text)
    return None


def _is_plural(word: Token) -> bool:
    return word.tag_ in ("NNS", "NNPS")
