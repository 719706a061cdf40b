"""How common a word is, from wordfreq or from the user's own list."""

import math
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path

import numpy as np

from psylm.errors import InputError
from psylm.materials import words
from psylm.tables.labels import fold
from psylm.tables.reading import read_table

BILLION = 9  # The Zipf scale is the logarithm of a word's count in a billion.
# wordfreq divides these with further packages. psylm has divided them already.
UNDIVIDED = ("zh", "ja", "ko")
COUNT_COLUMNS = ("zipf", "count", "frequency", "freq", "freqcount", "n")
SAMPLE_WORDS = 2000
# The mean Zipf value of running text: in its own language, and at least in a kin's.
SURELY_KNOWN, PROBABLY_KNOWN = 4.8, 3.5


class Frequencies:
    """`source` names them for a report."""

    def __init__(self, source: str, zipf: Callable[[str], float]) -> None:
        self.source, self._zipf = source, cache(zipf)

    def of_words(self, text: str) -> list[float]:
        return [self._zipf(word) for word in _words(text)]

    def zipf(self, unit: str) -> float:
        """Of a word, or the mean over several. Punctuation has none."""
        spans = words.between_spaces(unit)
        whole = len(spans) == 1 and words.LETTER.search(unit)
        if whole and (known := self._zipf(unit[slice(*words.core(unit, *spans[0]))])):
            return known
        found = self.of_words(unit)
        return sum(found) / len(found) if found else math.nan

    def slor(
        self, texts: Sequence[str], surprisals: np.ndarray, nats: float
    ) -> np.ndarray:
        """How much likelier a text is than its words are by frequency alone, for each
        word (Pauls & Klein, 2012). `nats` is the size of the surprisals' unit."""
        found = [self.of_words(text) for text in texts]
        counts = np.array([len(each) or math.nan for each in found])
        unigram = (BILLION * counts - [*map(sum, found)]) * math.log(10) / nats
        return (unigram - surprisals) / counts


def penalised(surprisals: np.ndarray, tokens: np.ndarray) -> np.ndarray:
    """The log probability over Wu et al.'s (2016) length penalty, with the exponent
    that Lau et al. (2020) use for acceptability."""
    return -surprisals / ((5 + tokens) / 6) ** 0.8


def _words(text: str) -> list[str]:
    spans = (words.core(text, *span) for span in words.word_spans(text))
    return [text[a:b] for a, b in spans if words.LETTER.match(text, a)]


def open_frequencies(name: str | Path, folder: Path = Path()) -> Frequencies:
    """`name` is a file, or the code of a language."""
    if (path := folder / Path(name).expanduser()).is_file():
        return _listed(path)
    import wordfreq

    language, known = str(name).lower(), wordfreq.available_languages()
    if language not in known:
        raise InputError(
            f"{str(name)!r} is neither a file of word frequencies nor a language that "
            f"wordfreq has: {', '.join(sorted(known))}."
        )
    source = f"wordfreq's list for the language {language!r} (Speer, 2022)"
    if language not in UNDIVIDED:
        return Frequencies(source, lambda word: wordfreq.zipf_frequency(word, language))
    shares = wordfreq.get_frequency_dict(language)
    return Frequencies(source, lambda word: _zipf_in_pieces(word.casefold(), shares))


def _zipf_in_pieces(word: str, shares: dict[str, float]) -> float:
    """As wordfreq does, a word that it has only in pieces is rarer than each of
    them."""
    rarity = 0.0
    while word:
        size = next((n for n in range(len(word), 0, -1) if word[:n] in shares), 0)
        if not size:
            return 0.0
        rarity, word = rarity + 1 / shares[word[:size]], word[size:]
    return round(BILLION - math.log10(rarity), 2)


def _listed(path: Path) -> Frequencies:
    table = read_table(path, ["word"]) if _has_header(path) else None
    if table is None:
        table = read_table(path, ["column_1", "column_2"], header=False)
        table.require(["column_1", "column_2"])
        word, value = "column_1", "column_2"
    else:
        word, value = "word", next(filter(table.has, COUNT_COLUMNS), "")
        if not value:
            raise InputError(
                f"{path} needs a column of frequencies beside `word`. Name it "
                f"{' or '.join(COUNT_COLUMNS[:3])}."
            )
    numbers = table.numbers(value)
    table.refuse_rows(numbers < 0, f"{value} is negative. Give counts or Zipf values.")
    counts = 10**numbers if value == "zipf" else numbers * 10**BILLION / numbers.sum()
    totals: dict[str, float] = {}
    for name, count in zip(map(fold, table.texts(word)), counts.tolist(), strict=True):
        totals[name] = totals.get(name, 0) + count
    unseen = counts[counts > 0].min(initial=10**BILLION) / 2
    return Frequencies(
        f"the list {path.name}",
        lambda each: math.log10(totals.get(fold(each)) or unseen),
    )


def _has_header(path: Path) -> bool:
    """A list without a header may well have the word "word" in it."""
    try:
        table = read_table(path, ["word"])
    except InputError:
        return False
    return table.has("word") and not any(
        str(name).replace(".", "").isdigit() for name in table.frame.columns
    )


def guess_language(texts: Sequence[str]) -> str | None:
    """The language in whose list the texts' words are commonest, if they are known."""
    import wordfreq

    step = max(sum(map(len, texts)) // (6 * SAMPLE_WORDS), 1)
    sample = [word.casefold() for text in texts[::step] for word in _words(text)]
    sample = sample[:SAMPLE_WORDS]

    def fit(language: str) -> float:
        shares = wordfreq.get_frequency_dict(language, "small")
        known = [
            math.log10(shares[word]) + BILLION for word in sample if word in shares
        ]
        return sum(known) / max(len(sample), 1)

    if fit("en") >= SURELY_KNOWN:
        return "en"
    fits = {
        language: fit(language) for language in wordfreq.available_languages("small")
    }
    best = max(fits, key=fits.__getitem__)
    return best if fits[best] >= PROBABLY_KNOWN else None
