"""Time `psylm corpus` against spaCy's plain `nlp.pipe`, and its memory on more text.

    ./run exec python benchmarks/corpus_speed.py CORPUS

Both get the same sentences, all cores and the same pipeline, and both are timed as
whole processes.
"""

import os
import sys
import tempfile
from pathlib import Path

from interfaces import timed

from psylm.corpus.jobs import Settings
from psylm.corpus.parsing import split_sentences
from psylm.tables.documents import Source

PLAIN = """import sys, spacy
lines = open(sys.argv[1]).read().splitlines()
for doc in spacy.load(sys.argv[2]).pipe(lines, n_process=int(sys.argv[3])): pass"""

if __name__ == "__main__":
    sentences = split_sentences(list(Source(sys.argv[1:]).documents()), Settings())
    text = "".join(" ".join(each.text.split()) + "\n" for each in sentences)
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "sentences.txt")
        ours = ["psylm", "corpus", file, "--one-sentence-each", "--no-cache", "--quiet"]
        plain = [sys.executable, "-c", PLAIN, file, Settings.pipeline]
        for name, command, copies in [
            ("nlp.pipe, one process", [*plain, 1], 1),
            ("nlp.pipe, all cores", [*plain, os.cpu_count()], 1),
            ("psylm", ours, 1),
            ("psylm, one process", [*ours, "--workers", 1], 1),
            ("psylm, one process, ten times the text", [*ours, "--workers", 1], 10),
        ]:
            # Each copy gets new words, as more text would bring.
            file.write_text(
                "".join(
                    text.replace("ing ", "ing" + "s" * n + " ") for n in range(copies)
                )
            )
            seconds, memory = timed(*command)
            rate = copies * len(sentences) / seconds
            print(
                (f"{name}: {rate:,.0f} sentences a second, {memory:.2f} GB"), flush=True
            )
