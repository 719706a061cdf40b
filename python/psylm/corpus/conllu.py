"""Take a sentence's parse from CoNLL-U."""

import re

import spacy
from spacy.tokens import Doc

from psylm.corpus.pipelines import SENTENCIZER, load_pipeline
from psylm.corpus.syntax import GIVEN
from psylm.errors import InputError
from psylm.tables.documents import Document

UNIVERSAL_LABELS = set(
    """acl advcl advmod amod appos aux case cc ccomp clf compound conj cop csubj dep det
    discourse dislocated expl fixed flat goeswith iobj list mark nmod nsubj nummod obj
    obl orphan parataxis punct reparandum root vocative xcomp""".split()
)
SPACY_LABELS = set(
    """acomp agent attr auxpass csubjpass dative dobj intj meta neg npadvmod nsubjpass
    oprd pcomp pobj poss preconj predet prep prt quantmod relcl""".split()
)


def given_parse(sentence: Document) -> tuple[str, Doc]:
    """The sentence's text and parse."""
    lines = sentence.text.splitlines()
    words = [line.split("\t") for line in lines if line.split("\t")[0].isdigit()]
    for word in words:
        if word[7].lower().partition(":")[0] not in UNIVERSAL_LABELS | SPACY_LABELS:
            raise InputError(
                f"The sentence {sentence.id} has the relation {word[7]!r}, which is "
                "neither Universal Dependencies' nor spaCy's, so psylm would miss its "
                "clauses. Convert the parses."
            )
    english = load_pipeline(SENTENCIZER).vocab
    try:
        doc = Doc(
            spacy.Vocab(lex_attr_getters=english.lex_attr_getters),
            words=[word[1] for word in words],
            spaces=["SpaceAfter=No" not in word[9] for word in words],
            lemmas=[word[1] if word[2] == "_" else word[2] for word in words],
            pos=[word[3] for word in words],
            tags=[word[4].strip("_") for word in words],
            heads=[
                int(word[6]) - 1 if int(word[6]) else index
                for index, word in enumerate(words)
            ],
            deps=[word[7] for word in words],
            user_data={GIVEN: True},
        )
    except ValueError as error:
        raise InputError(
            f"The sentence {sentence.id} is not valid CoNLL-U: {error}"
        ) from None
    texts = (
        line.partition("=")[2].strip()
        for line in lines
        if re.match(r"#\s*text\s*=", line)
    )
    return next(texts, doc.text.strip()), doc
