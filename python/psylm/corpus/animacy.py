"""Label a noun as animate (a person or an animal) or not, with the evidence.

The word lists are model-written. The lexicon comes from WordNet: see
WORDNET_NOTICE.txt.
"""

from typing import NamedTuple

from spacy.tokens import Token

from psylm.corpus.lexicons import noun_shares
from psylm.corpus.word_lists import words

ANIMATE_PRONOUNS = words(
    """i me we us you u ya he him she her they them myself ourselves yourself himself
    herself themselves someone somebody anyone anybody everyone everybody nobody noone
    y'all who whom others"""
)
INANIMATE_PRONOUNS = words(
    "it itself this that something anything everything nothing all much little more "
    "less most least best"
)
# These stand for a noun: "one of the boys", "those she invited".
PARTITIVES = words(
    "one ones some many few several both each any none those these all most another "
    "other number lot couple majority rest half part kind type sort group pair dozen "
    "hundred thousand million"
)
# WordNet files these under groups, or has their animate sense late.
ANIMATE_NOUNS = words(
    """folk folks police family crowd audience staff crew couple mob troops troop
    personnel youth clergy cattle livestock herd flock humanity mankind jury generation
    class tribe chicken turkey lamb duck fish crab human user fan kid guy others
    agent"""
)
ORGANIZATION_ENTITIES = {"ORG", "GPE"}
ANIMATE_ENTITIES = {"PERSON", "PER", "NORP"}
# The share of a noun's uses that must be animate. Agents usually are, so less will do.
THRESHOLDS = {"head": 0.5, "agent": 0.25}
PERSON_ENDINGS = ("ist", "ian", "er", "or", "ee", "man", "men")
THING_ENDINGS = ("ion", "ment", "ity", "nes", "ism", "ing", "ance", "ence", "ware")


class Label(NamedTuple):
    animacy: str  # "A", "I", or empty where unknown.
    evidence: str


def kind_of(word: Token) -> str:
    if word.pos_ == "PROPN":
        return "name"
    return (
        "pronoun"
        if word.pos_ in ("PRON", "DET") or word.lower_ in ("one", "ones")
        else "noun"
    )


def label_animacy(
    word: Token, role: str, relativizer: str = "", *, organizations: str = "I"
) -> Label:
    """`role` is "head" or "agent"; `organizations` is the label that those get."""
    text, relativizer = word.lower_, relativizer.lower()
    if relativizer in ("who", "whom"):
        return Label("A", f"relativizer {relativizer}")
    partitive = text in PARTITIVES or word.lemma_.lower() in PARTITIVES or word.like_num
    source = _whole_of(word) if partitive else None
    if source is None and role == "head":
        source = _antecedent(word)
    if source is not None:
        animacy, evidence = label_animacy(source, role, organizations=organizations)
        return Label(animacy, f"of {source.text}: {evidence}")
    if word.pos_ == "PROPN" and text != "i":
        label = _of_name(word, role, organizations)
    else:
        label = _of_pronoun(word, role) or _from_lexicon(word, role, organizations)
    if not label.animacy and relativizer == "which":
        return Label("I", "relativizer which")
    return label


def _of_pronoun(word: Token, role: str) -> Label | None:
    text = word.lower_
    if text in ANIMATE_PRONOUNS:
        return Label("A", "pronoun")
    if text in INANIMATE_PRONOUNS and (
        role == "head" or text not in ("all", "most", "more")
    ):
        return Label("I", "pronoun")
    if text in PARTITIVES and word.pos_ != "NOUN" or text in ("one", "ones"):
        # "what one sees" and "loved by many" speak of people;
        # "the one I bought" may not.
        if role == "agent" or text == "those":
            return Label("A", "generic pronoun")
        return Label("", "pronoun without its noun")
    return None


def _of_name(word: Token, role: str, organizations: str) -> Label:
    listed, entity = _from_lexicon(word, role, organizations), word.ent_type_
    if entity in ANIMATE_ENTITIES:
        return Label("A", f"entity {entity}")
    title = listed.animacy == "A" and word.i - word.left_edge.i < 2  # "the President"
    if entity and not title:
        label = organizations if entity in ORGANIZATION_ENTITIES else "I"
        return Label(label, f"entity {entity}")
    bare = word.left_edge.pos_ == "PROPN"
    if role == "agent" and word.is_title and (bare or not listed.animacy):
        return Label("A", "name as agent")
    if not listed.animacy and word.is_upper:
        return Label(organizations, "acronym")
    return listed


def _antecedent(word: Token) -> Token | None:
    """The noun that "the one I bought" goes back to, if the sentence has it."""
    nouns = [each for each in word.doc[: word.i] if each.pos_ == "NOUN"]
    return nouns[-1] if nouns and word.lower_ in ("one", "ones") else None


def _whole_of(word: Token) -> Token | None:
    for child in word.rights:
        if child.lower_ == "of":
            return next((noun for noun in child.rights if noun.dep_ == "pobj"), None)
        if child.dep_ == "nmod" and any(case.lower_ == "of" for case in child.lefts):
            return child
    return None


def _from_lexicon(word: Token, role: str, organizations: str) -> Label:
    text, lemma = word.lower_, word.lemma_.lower()
    forms = [lemma, text, text.removesuffix("s"), lemma.rpartition("-")[2]]
    if ANIMATE_NOUNS.intersection(forms[:2]):
        return Label("A", "listed noun")
    if role == "agent" and lemma == "group" and word.pos_ == "NOUN":
        return Label("A", "listed noun")
    shares = next(filter(None, map(noun_shares, forms)), None)
    if shares is None:
        if (
            word.pos_ == "NOUN"
            and role == "agent"
            and forms[2].endswith(PERSON_ENDINGS)
        ):
            return Label("A", "ending of an agent noun")
        if forms[2].endswith(THING_ENDINGS):
            return Label("I", "ending of an abstract noun")
        return Label("", "not in WordNet")
    animate, group = shares
    if animate >= THRESHOLDS[role]:
        return Label("A", f"WordNet: {animate:.0%} animate")
    if group >= 0.5:
        return Label(organizations, f"WordNet: {group:.0%} group")
    return Label("I", f"WordNet: {animate:.0%} animate")
