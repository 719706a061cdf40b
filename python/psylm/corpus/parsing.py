"""From documents to sentences, and from those to rows of clauses."""

from collections.abc import Iterator, Sequence
from typing import Any

from spacy.tokens import Doc

from psylm.corpus.animacy import kind_of, label_animacy
from psylm.corpus.clauses import find_clauses
from psylm.corpus.conllu import given_parse
from psylm.corpus.jobs import Settings
from psylm.corpus.pipelines import SENTENCIZER, load_pipeline
from psylm.corpus.screening import tags_may_hold_clause, text_may_hold_clause
from psylm.corpus.syntax import TRUSTED, Clause
from psylm.tables.documents import Document

BATCH_SIZE = 64
# The pipelines learnt from text with straight quotes, and parse it better.
STRAIGHT_QUOTES = str.maketrans("‘’“”", "''\"\"")


def tidy(text: str) -> str:
    return " ".join(text.split()).translate(STRAIGHT_QUOTES)


def split_sentences(
    documents: Sequence[Document], settings: Settings
) -> list[Document]:
    sentences = []
    for document in documents:
        if document.parsed or settings.one_sentence_each:
            sentences.append(document)
            continue
        for line in filter(str.strip, document.text.splitlines()):
            sentences += (
                Document(document.id, each.text)
                for each in load_pipeline(SENTENCIZER)(line).sents
                if each.text.strip()
            )
    return sentences


def clause_rows(
    sentences: Sequence[Document], settings: Settings
) -> Iterator[list[Any]]:
    for sentence in sentences:
        if sentence.parsed:
            text, doc = given_parse(sentence)
            for clause in find_clauses(doc):
                yield [sentence.id, text, *_describe(clause, doc.text, settings)]
    raw = [
        each
        for each in sentences
        if not each.parsed and (not settings.screen or text_may_hold_clause(each.text))
    ]
    for sentence, clauses in _parse(raw, settings) if raw else ():
        text = sentence.text.strip()
        for clause in clauses:
            yield [
                sentence.id,
                text,
                *_describe(clause, " ".join(text.split()), settings),
            ]


def _parse(
    sentences: list[Document], settings: Settings
) -> list[tuple[Document, list[Clause]]]:
    """Each component runs only on the sentences that still need it."""
    nlp = load_pipeline(settings.pipeline)
    names = nlp.pipe_names
    late = names[names.index("parser") :]

    def run(name: str, docs: list[Doc]) -> None:
        with_pipe = getattr(component := nlp.get_pipe(name), "pipe", None)
        list(
            with_pipe(docs, batch_size=BATCH_SIZE)
            if with_pipe
            else map(component, docs)
        )

    texts = (tidy(each.text) for each in sentences)
    docs = nlp.pipe(texts, disable=late, batch_size=BATCH_SIZE)
    tagged = [
        (sentence, doc)
        for sentence, doc in zip(sentences, docs, strict=True)
        if not settings.screen or tags_may_hold_clause(doc)
    ]
    for name in late:
        if name != "ner":
            run(name, [doc for _, doc in tagged])
    for _, doc in tagged if "transformer" in names else ():
        doc.user_data[TRUSTED] = True
    found = [
        (sentence, clauses)
        for sentence, doc in tagged
        if (clauses := list(find_clauses(doc)))
    ]
    if "ner" in late:
        run("ner", [clauses[0].verb.doc for _, clauses in found])
    return found


def _describe(clause: Clause, text: str, settings: Settings) -> list[Any]:
    """The words come from `text`, which has the writer's own quotes."""
    structure, reduced, head, verb, agent, relativizer = clause
    of_head = label_animacy(
        head, "head", relativizer, organizations=settings.organizations
    )
    of_agent = label_animacy(agent, "agent", organizations=settings.organizations)
    return [
        structure,
        reduced,
        *(text[word.idx : word.idx + len(word)] for word in (head, verb, agent)),
        of_head.animacy,
        of_agent.animacy,
        of_head.evidence,
        of_agent.evidence,
        relativizer,
        kind_of(head),
        kind_of(agent),
    ]
