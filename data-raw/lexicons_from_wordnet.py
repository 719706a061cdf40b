"""Write the lexicons of `psylm corpus`, from WordNet 3.0.

It needs Debian's wordnet-base and wordnet-sense-index packages:

    ./run exec python data-raw/lexicons_from_wordnet.py /usr/share/wordnet

A noun gets the shares of its use in which it is a person or an animal, and in which it
is a group. A first sense alone misleads: that of "chicken" is food. A verb gets
the share of its use in which it takes an object.
"""

import gzip
import sys
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path

OUTPUT = Path(__file__).parent.parent / "python/psylm/corpus"
WORDNET = Path(sys.argv[1])
ANIMATE = {"00007846", "00015388", "07942152"}  # Synsets: person, animal and people.
PERSONS, GROUPS = "18", "14"  # Lexicographer files.
# The sentence frames with an object, such as 8, "Somebody ----s something".
OBJECT_FRAMES = {5, 8, 9, 10, 11, 14, 15, 16, 17, 18, 19, 20, 21, 24, 25, 30, 31}


@cache
def synsets(part: str) -> dict[str, list[str]]:
    lines = (WORDNET / f"data.{part}").read_text().splitlines()
    return {line[:8]: line.partition("|")[0].split() for line in lines}


def senses(code: str) -> Iterator[tuple[str, str, float]]:
    """Lemma, synset, and the count in the tagged corpus, smoothed towards the earlier
    senses."""
    for line in (WORDNET / "index.sense").read_text().splitlines():
        key, synset, number, tagged = line.split()
        lemma, sense = key.split("%")
        if sense[0] == code and "_" not in lemma:
            yield lemma, synset, int(tagged) + 1 / int(number)


@cache
def ancestors(synset: str) -> frozenset[str]:
    fields = synsets("noun")[synset]
    parents = [fields[i + 1] for i, field in enumerate(fields) if field in ("@", "@i")]
    return frozenset([synset]).union(*map(ancestors, parents))


def noun_kinds(synset: str) -> tuple[float, ...]:
    file = synsets("noun")[synset][1]
    animate = file == PERSONS or bool(ANIMATE & ancestors(synset))
    return animate, file == GROUPS and not animate


def verb_kinds(synset: str) -> tuple[float, ...]:
    fields = synsets("verb")[synset]
    # The frames end the line, each as "+ 08 00". A pointer's offset has 8 digits.
    numbers = [fields[i + 1] for i, field in enumerate(fields) if field == "+"]
    frames = [int(number) for number in numbers if len(number) == 2]
    return (sum(frame in OBJECT_FRAMES for frame in frames) / len(frames),)


def write(part: str, code: str, kinds: Callable[[str], tuple[float, ...]]) -> None:
    uses = defaultdict(list)
    for lemma, synset, count in senses(code):
        # A name's sense counts only where there is no other: "lodge" is no physicist.
        named = lemma not in synsets(part)[synset]
        uses[lemma].append((count * (1e-6 if named else 1), kinds(synset)))
    lines = []
    for lemma, found in sorted(uses.items()):
        counts, rows = zip(*found, strict=True)
        shares = (
            sum(count * value for count, value in zip(counts, column, strict=True))
            / sum(counts)
            for column in zip(*rows, strict=True)
        )
        lines.append("\t".join([lemma, *(f"{round(each, 2):g}" for each in shares)]))
    data = gzip.compress("\n".join(lines).encode(), mtime=0)
    (OUTPUT / f"wordnet_{part}s.tsv.gz").write_bytes(data)


if __name__ == "__main__":
    write("noun", "1", noun_kinds)
    write("verb", "2", verb_kinds)
