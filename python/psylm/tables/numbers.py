"""Read a column of numbers as people write them. No other code parses a number."""

import unicodedata
from collections.abc import Sequence

import numpy as np
import pandas as pd

MISSING = ("", "na", "nan", "n/a", "#n/a", "null", ".")
COMMA = r"[-+]?\d*,\d+(e[-+]?\d+)?"
THOUSANDS = r"[-+]?[1-9]\d{0,2}%s\d{3}"
SIGNS = str.maketrans("−٫", "-.")
MISSING_CODES = (9, 99, 999, 9999, 99999)


def parse_numbers(values: Sequence[str]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The numbers, with NaN elsewhere; which values are missing; and which have a comma
    or a point that could mark either decimals or thousands."""
    codes, distinct = pd.factorize(pd.Series(values, dtype=object))
    texts = pd.Series([_plain(text) for text in distinct], dtype=object)

    def like(pattern: str) -> pd.Series:
        return texts.str.fullmatch(pattern).astype(bool)

    percent = texts.str.endswith("%").astype(bool)
    texts = texts.str.removesuffix("%").str.strip()
    commas, by_comma, by_point = map(like, (COMMA, THOUSANDS % ",", THOUSANDS % r"\."))
    numbers = pd.to_numeric(
        texts.mask(commas, texts.str.replace(",", ".")), errors="coerce"
    ).replace([np.inf, -np.inf], np.nan)
    decimal_comma = (commas & ~by_comma).any()
    decimal_point = (like(r".*\d\.\d.*") & ~by_point).any()
    # Times of 395 and 1.284 come from a sheet that groups thousands by a point.
    whole = numbers[like(r"\d+")]
    grouped = whole.max() < 1000 and numbers[by_point].max() * 10 < whole.median()
    unclear = by_comma & bool(decimal_point or not decimal_comma)
    unclear |= by_point & bool(decimal_comma or grouped and not decimal_point)
    return (
        (numbers / (1 + 99 * percent)).mask(unclear).to_numpy(float)[codes],
        texts.isin(MISSING).to_numpy()[codes],
        unclear.to_numpy()[codes],
    )


def _plain(text: str) -> str:
    text = text.strip().lower()
    if text.isascii():
        return text
    text = unicodedata.normalize("NFKC", text).translate(SIGNS)
    return "".join(str(unicodedata.decimal(each, each)) for each in text)


def missing_codes(numbers: np.ndarray) -> np.ndarray:
    """Which values look like a code for "no answer", such as -99: nines that lie far
    from all the other values."""
    size = np.abs(numbers)
    nines = np.isin(size, MISSING_CODES) & (numbers != 9)
    others = numbers[~nines & ~np.isnan(numbers)]
    if not len(others):
        return np.zeros(len(numbers), bool)
    far = size > 5 * np.abs(others).max()
    return nines & (far | (numbers < 0) & (others.min() >= 0))
