"""What the clause rules ask of a parse, in spaCy's labels or Universal
Dependencies'."""

from typing import NamedTuple

from spacy.tokens import Token

from psylm.corpus import word_lists as known

RELATIVE = {"relcl", "acl:relcl"}
MODIFIER = RELATIVE | {"acl"}
PASSIVE_SUBJECT = {"nsubjpass", "nsubj:pass"}
PASSIVE_AUXILIARY = {"auxpass", "aux:pass"}
OBJECT = {"dobj", "obj"}
NOUNS = ("NOUN", "PROPN")
# Marks in a sentence's user_data: parsed by the user, or by a transformer.
GIVEN, TRUSTED = "given parse", "trusted parse"


class Clause(NamedTuple):
    structure: str
    reduced: bool
    head: Token
    verb: Token
    agent: Token
    relativizer: str


def children(token: Token, labels: set[str]) -> list[Token]:
    return [child for child in token.children if child.dep_ in labels]


def is_given(token: Token) -> bool:
    """Whether the parse is the user's, and so is not second-guessed."""
    return GIVEN in token.doc.user_data


def is_trusted(token: Token) -> bool:
    return is_given(token) or TRUSTED in token.doc.user_data


def word_at(token: Token, offset: int) -> str:
    """A neighbour in lower case, or nothing beyond the sentence."""
    return _neighbour(token, offset, "lower_")


def tag_at(token: Token, offset: int) -> str:
    return _neighbour(token, offset, "tag_")


def _neighbour(token: Token, offset: int, attribute: str) -> str:
    index = token.i + offset
    return getattr(token.doc[index], attribute) if 0 <= index < len(token.doc) else ""


def modified_word(verb: Token) -> Token | None:
    """The word that the parse has the verb's clause modify."""
    head = verb.head
    if verb.dep_ in MODIFIER and head.i < verb.i and head.pos_ not in ("VERB", "AUX"):
        return head
    return None


def may_be_head(word: Token) -> bool:
    return word.pos_ in NOUNS or word.lower_ in known.PRONOUN_HEADS


def is_free(head: Token) -> bool:
    """As in "what we know", "how many copies you need", "what kind of fish you
    have"."""
    phrase = head.head.head if head.head.lower_ == "of" else head
    return any(word.lower_ in known.FREE_HEADS for word in (head, phrase.left_edge))


def opens_sentence_phrase(noun: Token, verb: Token) -> bool:
    """As in "In the morning we ate", or "If it rains today we leave"."""
    line = [noun, *noun.ancestors]
    top = next((word for word in line if word.head == verb and word != verb), None)
    return top is not None and top.dep_ in ("prep", "advcl", "intj")
