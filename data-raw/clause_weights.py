"""Fit the weights with which `psylm corpus` tells clauses from near misses.

    python -m spacy apply en_core_web_trf sentences.jsonl parsed.spacy
    ./run exec python data-raw/clause_weights.py TREEBANK parsed.spacy...

TREEBANK is the folder that benchmarks/corpus_accuracy.py reads; only its dev part is
used. The parsed files hold those sentences and any amount of further text. The weights
for trusted parses are fitted to the treebank's clauses, and then label the further
text. The weights for quick parses are fitted to both.

The committed weights had 33,000 sentences of MASC and OpenWebText, and the 26,000 with
a candidate in ten of NLTK's English corpora, such as Brown, Europarl and Switchboard.
"""

import gzip
import sys
from collections import Counter
from pathlib import Path

import torch
from spacy.tokens import Doc, DocBin

from psylm.corpus import lexicons
from psylm.corpus.actives import Candidate, active_candidates
from psylm.corpus.gaps import Cues
from psylm.corpus.jobs import Settings
from psylm.corpus.parsing import tidy
from psylm.corpus.passives import passive_candidate
from psylm.corpus.pipelines import load_pipeline
from psylm.corpus.syntax import MODIFIER, TRUSTED, Clause, is_free
from psylm.corpus.weighing import cues, log_odds

sys.path.append(str(Path(__file__).parent.parent / "benchmarks"))
from corpus_accuracy import read_part

LEAST_USES = 25
DOUBTFUL_LOG_ODDS = 0.4

Example = tuple[Cues, bool]


def candidates(doc: Doc) -> list[Candidate | Clause]:
    found = [
        each
        for verb in doc
        for each in (passive_candidate(verb), *active_candidates(verb))
    ]
    return [each for each in found if each and not is_free(each.head)]


def agent_of(clause: Candidate | Clause) -> str:
    return (clause.agent if isinstance(clause, Clause) else clause.subject).text


def from_treebank(doc: Doc, true: set[tuple[str, str]]) -> list[Example]:
    """`true` pairs each verb with its head, and with its agent."""
    return [
        (
            cues(each),
            any((each.verb.text, w) in true for w in (each.head.text, agent_of(each))),
        )
        for each in candidates(doc)
    ]


def from_trusted(doc: Doc, trusted: Doc) -> list[Example]:
    """The doubtful cases are left out, as is a clause's verb with another subject."""
    examples, known = [], candidates(trusted)
    for each in candidates(doc):
        same = [
            k for k in known if (type(k), k.verb.idx) == (type(each), each.verb.idx)
        ]
        if isinstance(each, Clause):
            examples.append((cues(each), any(k.verb.dep_ in MODIFIER for k in same)))
        elif (best := max(same, key=log_odds, default=None)) is None:
            examples.append((cues(each), False))
        elif abs(odds := log_odds(best)) > DOUBTFUL_LOG_ODDS and (
            odds < 0 or agent_of(best) == agent_of(each)
        ):
            examples.append((cues(each), odds > 0))
    return examples


def fit(name: str, examples: list[Example]) -> None:
    """Logistic regression with a standard normal prior on each weight."""
    uses = Counter(cue for found, _ in examples for cue in found)
    names = sorted(cue for cue in uses if uses[cue] >= LEAST_USES or ":" not in cue)
    columns = {cue: index for index, cue in enumerate(names)}
    table = torch.zeros(len(examples), len(names))
    for row, (found, _) in zip(table.numpy(), examples, strict=True):
        for cue in found.keys() & columns.keys():
            row[columns[cue]] = found[cue]
    true = torch.tensor([float(label) for _, label in examples])
    weights = torch.zeros(len(names), requires_grad=True)
    optimizer = torch.optim.LBFGS(
        [weights], max_iter=400, line_search_fn="strong_wolfe"
    )

    def loss() -> torch.Tensor:
        optimizer.zero_grad()
        misfit = torch.nn.BCEWithLogitsLoss(reduction="sum")(table @ weights, true)
        (total := misfit + weights.square().sum() / 2).backward()
        return total

    optimizer.step(loss)
    lines = (f"{cue}\t{weights[columns[cue]].item():.2f}" for cue in names)
    file = Path(lexicons.__file__).with_name(f"{name}.tsv.gz")
    file.write_bytes(gzip.compress("\n".join(lines).encode(), mtime=0))


if __name__ == "__main__":
    nlp = load_pipeline(Settings.pipeline)
    sentences, clauses = read_part(Path(sys.argv[1]), "dev")
    texts = sentences.set_index("id")["text"].map(tidy)
    true = {text: set() for text in texts}
    for row in clauses.itertuples():
        true[texts[row.id]] |= {(row.verb, row.head), (row.verb, row.agent)}
    trusted = {}
    for file in sys.argv[2:]:
        for doc in DocBin().from_disk(file).get_docs(nlp.vocab):
            doc.user_data[TRUSTED] = True
            trusted[tidy(doc.text)] = doc

    examples = [
        each for text in true for each in from_treebank(trusted[text], true[text])
    ]
    # So few examples cannot fit the details, which are named "kind: value".
    plain = [{c: v for c, v in found.items() if ":" not in c} for found, _ in examples]
    fit(
        "trusted_weights",
        list(zip(plain, (label for _, label in examples), strict=True)),
    )

    examples = []
    for doc in nlp.pipe(trusted, disable=["ner"]):
        if doc.text in true:
            examples += from_treebank(doc, true[doc.text])
        else:
            examples += from_trusted(doc, trusted[doc.text])
    fit("quick_weights", examples)
