"""Split a line into sentences in any script, by Unicode's rules as ICU has them."""

from collections.abc import Iterator
from itertools import accumulate

import regex
from icu4py.breakers import SentenceBreaker

# Unicode's rules end a sentence at any full stop before a capital. The pattern is
# matched backwards from there.
NAME_GOES_ON = regex.compile(r"(?r)\b(?:(?!I)\p{Lu}|Mrs?|Ms|Dr|Prof|St)\.\s*")


def split_sentences(line: str) -> Iterator[str]:
    # They end none before a small letter, so lower-cased text would be one sentence.
    shown = line
    if line.islower() and len(line.upper()) == len(line):
        shown = line.upper()
    start = 0
    for end in accumulate(map(len, SentenceBreaker(shown, ""))):
        if end == len(line) or not NAME_GOES_ON.match(line, start, end):
            yield line[start:end]
            start = end
