"""Passive relative clauses with a by-agent, full or reduced."""

from spacy.tokens import Token

from psylm.corpus import word_lists as known
from psylm.corpus.syntax import (
    MODIFIER,
    OBJECT,
    PASSIVE_AUXILIARY,
    PASSIVE_SUBJECT,
    Clause,
    children,
    is_given,
    may_be_head,
    modified_word,
    opens_sentence_phrase,
)


def passive_candidate(verb: Token) -> Clause | None:
    participle = verb.pos_ == "VERB" and verb.tag_ in ("VBN", "VBD", "")
    if not participle or (agent := _by_agent(verb)) is None:
        return None
    subjects = children(verb, PASSIVE_SUBJECT | {"nsubj"})
    auxiliaries = children(verb, PASSIVE_AUXILIARY)
    if (head := modified_word(verb) or _noun_before(verb)) is None:
        return None
    if auxiliaries:
        opener = subjects[0] if subjects else verb.doc[auxiliaries[0].i - 1]
        if opener.lower_ in known.RELATIVIZERS:
            return Clause("passive", False, head, verb, agent, opener.text)
    auxiliaries += children(verb, {"aux"})
    finite = any(word.lower_ not in ("being", "having", "been") for word in auxiliaries)
    # With no auxiliary, a parser's "subject" is the head: "panic fanned by rumour".
    if finite or any(word != head for word in subjects):
        return None
    marked = children(verb, {"mark"}) or any(word.lower_ == "to" for word in verb.lefts)
    # "They had their scores measured by a test" has no relative clause.
    governor = verb.head if subjects else head.head
    caused = governor.lemma_ in ("have", "get", "find") and (
        subjects
        or head.dep_ in OBJECT
        and head.i + 1 == verb.i
        and governor.lemma_ != "find"
    )
    if marked or caused or children(verb, OBJECT) and children(verb, {"nsubj"}):
        return None
    return Clause("passive", True, head, verb, agent, "")


def _noun_before(verb: Token) -> Token | None:
    """Parsers often miss a clause's attachment."""
    second_conjunct = verb.dep_ == "conj" and verb.head.dep_ in MODIFIER
    if is_given(verb) or verb.dep_ == "acomp" or second_conjunct:
        return None
    doc, index = verb.doc, verb.i - 1
    while index > 0 and doc[index].pos_ in ("ADV", "AUX"):
        index -= 1
    index -= index > 0 and doc[index].lower_ in known.RELATIVIZERS
    while index > 0 and doc[index].text in known.CLAUSE_PUNCTUATION:
        index -= 1
    if index < 0 or not may_be_head(noun := doc[index]):
        return None
    adverbial = noun.lower_.removesuffix("s") in known.ADVERBIAL_HEADS
    # In "sales rose by half", the verb is active.
    active = verb.tag_ == "VBD" and noun.head == verb and not children(verb, {"agent"})
    return None if adverbial or active or opens_sentence_phrase(noun, verb) else noun


def _by_agent(verb: Token) -> Token | None:
    # In "sent and received by them", the agent hangs on the second verb.
    twins = [
        word
        for word in children(verb, {"conj"})
        if word.i - verb.i <= 2 and word.tag_ == verb.tag_
    ]
    for child in (word for each in (verb, *twins) for word in each.rights):
        if child.lower_ == "by" and child.dep_ in ("agent", "prep"):
            agent = next(iter(children(child, {"pobj"})), None)
        elif child.dep_ in ("obl", "obl:agent") and any(
            word.lower_ == "by" for word in children(child, {"case"})
        ):
            agent = child
        else:
            continue
        if agent is not None and (
            child.dep_ == "obl:agent" or not _is_time_or_means(agent)
        ):
            return agent
    return None


def _is_time_or_means(noun: Token) -> bool:
    dated = noun.like_num and not any(noun.rights) or noun.lower_ in known.DATES
    return (
        dated
        or noun.tag_ == "VBG"
        or noun.left_edge.lower_ in known.MEANS
        and noun.i - noun.left_edge.i in (0, 2)
    )
