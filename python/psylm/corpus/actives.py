"""Stretches that may be active object relatives: a noun, a subject, and its verb.

Parsers miss about one such clause in five, so word order is read as well as the parse.
Whether the noun is the verb's object is for `gaps` to say.
"""

from collections.abc import Iterator
from typing import NamedTuple

from spacy.tokens import Token

from psylm.corpus import word_lists as known
from psylm.corpus.syntax import (
    NOUNS,
    PASSIVE_AUXILIARY,
    children,
    is_given,
    may_be_head,
    modified_word,
    word_at,
)

PHRASE_PARTS = (*NOUNS, "ADJ", "NUM")


class Candidate(NamedTuple):
    head: Token
    relativizer: Token | None
    start: Token  # Of the subject's phrase.
    subject: Token
    verb: Token


def active_candidates(verb: Token) -> Iterator[Candidate]:
    """Each reading that would make this the verb of such a clause."""
    if not _is_finite_active(verb):
        return
    modified = modified_word(verb)
    for start, subject in dict.fromkeys(_subjects(verb)):
        head = modified if modified is not None and modified.i < start.i else None
        if head is None and (is_given(verb) or (head := _noun_before(start)) is None):
            continue
        links = [
            word
            for word in verb.doc[head.i + 1 : start.i]
            if word.lower_ in known.RELATIVIZERS
            and (word.head == verb or word.i + 1 == start.i)
        ]
        clause = Candidate(head, links[-1] if links else None, start, subject, verb)
        if not _opens_otherwise(clause):
            yield clause


def _is_finite_active(verb: Token) -> bool:
    if verb.pos_ == "AUX":  # At a gap, taggers take "have" and "do" for auxiliaries.
        return verb.lemma_ != "be" and verb.tag_[0:2] == "VB" and not is_given(verb)
    if verb.pos_ != "VERB" and (is_given(verb) or verb.dep_ != "relcl"):
        return False
    participle = verb.tag_ == "VBG" and not children(verb, {"aux"})
    infinitive = any(word.lower_ == "to" for word in verb.lefts)
    return not (participle or infinitive or children(verb, PASSIVE_AUXILIARY))


def _subjects(verb: Token) -> Iterator[tuple[Token, Token]]:
    """The parser's subject and the one that word order gives, each with its start."""
    parsed = [
        word
        for word in children(verb, {"nsubj"})
        if word.i < verb.i
        and word.lower_ not in known.RELATIVIZERS
        and not word.lower_.endswith(("self", "selves"))
    ]
    for subject in parsed[-1:]:
        yield _phrase_start(subject), subject
    if is_given(verb):
        return
    doc, index = verb.doc, verb.i - 1
    while index > 0 and (doc[index].pos_ in ("ADV", "AUX") or doc[index].dep_ == "neg"):
        index -= 1
    if index < 1:
        return
    start = subject = doc[index]
    if subject.lower_ in known.SUBJECT_PRONOUNS:
        joined = index > 2 and word_at(subject, -1) == "and" and subject.lower_ == "i"
        named = joined and doc[index - 2].pos_ == "PROPN"
        yield (doc[index - 2],) * 2 if named else (subject, subject)
    elif (
        subject in parsed
        or subject.pos_ in NOUNS
        and not (parsed and verb.dep_ == "relcl")
    ):
        while start.i and (before := start.nbor(-1)).pos_ in PHRASE_PARTS:
            # In "the world Lisberger created", two phrases meet.
            if before.tag_ == "NNS" or before.pos_ == "NOUN" and start.pos_ != "NOUN":
                yield start, subject
            start = before
        determined = start.i and start.nbor(-1).tag_ in ("DT", "PRP$")
        if determined and word_at(start, -1) != "that":
            start = start.nbor(-1)
        yield start, subject


def _phrase_start(noun: Token) -> Token:
    """A determiner or a pronoun starts its phrase, whatever the parser put before
    it."""
    if noun.tag_ == "PRP":
        return noun
    start = [noun, *children(noun, {"det", "poss"})][-1].left_edge
    linked = start.lower_ in known.RELATIVIZERS and start != noun
    return start.nbor() if linked else start


def _noun_before(start: Token) -> Token | None:
    """With a relativizer it may be a few words off: "issues outstanding that we"."""
    before = start.doc[: start.i]
    if word_at(start, -1) in known.RELATIVIZERS:
        near = list(before[-4:-1])[::-1]
    else:
        near = list(before[-2:-1] if word_at(start, -1) == "else" else before[-1:])
    for word in near:
        # A determiner shows a noun that the tagger took for a verb.
        modified = word.i and word.nbor(-1).tag_ in ("DT", "JJ", "PRP$")
        if may_be_head(word) or modified and word.pos_ == "VERB":
            return word
        if word.pos_ in ("VERB", "AUX", "CCONJ", "SCONJ"):
            break
    return None


def _opens_otherwise(clause: Candidate) -> bool:
    """As in "the town where", "the tool with which" and "the man whose dog"."""
    head, relativizer, start, subject, verb = clause
    opening = verb.doc[max(min(verb.left_edge.i, start.i - 1), head.i + 1) : start.i]
    return any(
        word.lower_ in known.ADVERBIAL_OPENERS
        or word.lower_ in ("which", "whom")
        and (word != relativizer or word.nbor(-1).tag_ in ("IN", "TO"))
        for word in opening
    ) or any(
        word.lower_ in known.FREE_HEADS | {"whose", "whom"}
        for word in verb.doc[
            start.i : max(subject.i, min(subject.right_edge.i, subject.i + 2)) + 1
        ]
    )
