"""Pass over the sentences that cannot hold a clause, before and after tagging."""

import re

from spacy.tokens import Doc

from psylm.corpus import word_lists as known

MAX_SENTENCE_CHARACTERS = 5000
# A clause starts at "by" or a relativizer,
# or where a subject follows what may be a noun.
NOT_NOUNS = """a an the and or but so if as when while because since although though
    until before after of in on at to for with from into about than then now is are was
    were be been am do does did have has had can could will would should may might not
    i we he she they it this my your his her our their its think said say says know
    hope guess believe how why where what also"""
SUBJECT_STARTS = (
    "i|we|you|u|he|she|they|it|the|a|an|my|your|his|her|our|their|its|this|these|"
    "those|some|many|most|no|one|people|someone|everyone"
)
CLAUSE_SIGN = re.compile(
    rf"\w\W+(?:by|that|which|whom?)\s+\S|\b(?!(?:{'|'.join(NOT_NOUNS.split())})\b)[\w%]+[\"”’')]*\s+"
    rf"(?:(?:i|we|you|u|he|she|they|it)\b\W*\w|(?:{SUBJECT_STARTS})\s+\S+\s+\w|(?-i:[A-Z])\S*\s+(?-i:[a-z]))",
    re.IGNORECASE,
)


# The same, in a letter for each word: Noun, Proper noun, Subject pronoun, Determiner,
# adJective, Relativizer, Verb, past verb or participlE, By, adverb (A) and other (-).
LETTERS = {
    **dict.fromkeys(["NN", "NNS", "CD", "JJS"], "N"),
    **dict.fromkeys(["NNP", "NNPS"], "P"),
    **dict.fromkeys(["DT", "PDT", "PRP$"], "D"),
    **dict.fromkeys(["VB", "VBP", "VBZ", "VBG", "MD"], "V"),
    **dict.fromkeys(["VBN", "VBD"], "E"),
    **dict.fromkeys(["JJ", "JJR"], "J"),
    "PRP": "S",
    "RB": "A",
}
WORD_LETTERS = {
    **dict.fromkeys(known.RELATIVIZERS, "R"),
    **dict.fromkeys(known.PRONOUN_HEADS | {"else", "much"}, "N"),
    **dict.fromkeys(known.SUBJECT_PRONOUNS, "S"),
    "by": "B",
}
TAGGED_SIGN = re.compile(
    r"E.{0,12}B|[NP].{0,3}RA?[NPSDJ-].*[VEN]|(?:[NPJ]|[DJ][VE])[A-]?S.*[VE]|(?:[NP]|[DJ][JVE])-?D.*[VE]"
    r"|NJ?A?P.{0,6}[VE]|[NP]J?NA?[VE]"
)


def text_may_hold_clause(text: str) -> bool:
    return bool(CLAUSE_SIGN.search(text[:MAX_SENTENCE_CHARACTERS]))


def tags_may_hold_clause(doc: Doc) -> bool:
    letters = (WORD_LETTERS.get(w.lower_) or LETTERS.get(w.tag_, "-") for w in doc)
    return not doc.has_annotation("TAG") or bool(TAGGED_SIGN.search("".join(letters)))
