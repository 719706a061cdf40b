"""When two names or labels are the same."""

import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence

import regex

INVISIBLE = regex.compile(r"\p{Cf}")
NUMBERED = regex.compile(r"((?:\p{L}+[-_ ]?)?)(\d{1,100})(?:[.,]0{1,2})?")


def as_typed(text: str) -> str:
    """Undo what copying and saving do unseen, and a tokenizer would see: no-break
    spaces, byte-order marks, and accents stored apart from their letters."""
    if text.isascii():
        return text
    text = unicodedata.normalize("NFC", text)
    return text.replace("\u00a0", " ").replace("\ufeff", "")


def fold(name: object) -> str:
    """What a header, item, condition or participant is known by. Letter case, stray
    spaces and invisible marks do not count, nor do zeros: `1`, `01` and `1.0` are the
    same, and so are `S1` and `S01`."""
    text = str(name)
    if not text.isascii():
        text = unicodedata.normalize("NFKC", INVISIBLE.sub("", text))
    text = " ".join(text.split()).casefold().replace("ı", "i").replace("i\u0307", "i")
    number = NUMBERED.fullmatch(text)
    return f"{number[1]}{int(number[2])}" if number else text


def one_spelling(values: Sequence[str], preferred: Iterable[str] = ()) -> list[str]:
    """Spell the labels that are the same as `preferred` does, or else as most do."""
    counts = Counter(values)
    folded = {value: fold(value) for value in counts}
    spellings = {
        folded[value]: " ".join(value.split())
        for value, _ in reversed(counts.most_common())
    }
    spellings |= {fold(value): value for value in preferred} | {"": ""}
    return [spellings[folded[value]] for value in values]
