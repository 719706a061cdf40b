"""Code a reply by the first object relative clause in it."""

from collections.abc import Sequence

from spacy.tokens import Doc, Token

from psylm.corpus import word_lists as known
from psylm.corpus.clauses import find_clauses
from psylm.corpus.jobs import Settings
from psylm.corpus.parsing import BATCH_SIZE, tidy
from psylm.corpus.pipelines import load_pipeline
from psylm.corpus.syntax import PASSIVE_AUXILIARY, children

FINITE = ("VBZ", "VBD", "VBP", "MD")


def structures(replies: Sequence[tuple[str, str]]) -> list[str | None]:
    """For each sentence, "passive", "active" or None. Beside a sentence stands the noun
    that its clause must modify, or nothing if any will do."""
    nlp = load_pipeline(Settings().pipeline)
    texts = (tidy(sentence) for sentence, _ in replies)
    docs = nlp.pipe(texts, disable=["ner"], batch_size=BATCH_SIZE)
    return [_structure(doc, head) for doc, (_, head) in zip(docs, replies, strict=True)]


def _structure(doc: Doc, noun: str) -> str | None:
    found = [(each.verb.i, each.structure, each.head) for each in find_clauses(doc)]
    found += [
        (verb.i, "passive", head) for verb in doc if (head := _short_passive(verb))
    ]
    names = {*noun.lower().split()[-1:], "one"}
    fitting = (
        (place, structure)
        for place, structure, head in found
        if not noun or names & {head.lower_, head.lemma_.lower()}
    )
    return min(fitting, default=(0, None))[1]


def _short_passive(verb: Token) -> Token | None:
    """The head of a clause such as "the boy that is lifted". Speakers often leave the
    agent out, and studies of production count that as a passive."""
    if verb.tag_ != "VBN" or not children(verb, PASSIVE_AUXILIARY):
        return None
    doc, start = verb.doc, verb.i
    while start and doc[start - 1].pos_ in ("AUX", "ADV", "PART"):
        start -= 1
    # In "the sled that is fast is known", the passive is the main clause's.
    finite = sum(word.tag_ in FINITE for word in doc[start : verb.i])
    if start < 2 or finite > 1 or doc[start - 1].lower_ not in known.RELATIVIZERS:
        return None
    return doc[start - 2 - (start > 2 and doc[start - 2].is_punct)]
