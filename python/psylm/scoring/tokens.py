"""Score passages token by token, and add the tokens up by part."""

import warnings
from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from psylm.errors import InputError, PsylmWarning, refuse
from psylm.materials.passages import Passage
from psylm.scoring.garbage import collector_paused
from psylm.scoring.model import LanguageModel, Request
from psylm.scoring.queries import Encoded, with_boundary

# Passages are answered this many at a time, which bounds memory.
BLOCK = 50_000


@dataclass(frozen=True)
class TokenScores:
    """`tokens` has a row for each token in a scored span: its `passage` and `part`
    (both counted from 0), `start` and `end` in the string, `token_id`, `unknown`,
    `surprisal` and the readout's columns. The other fields go by passage: `readings`
    is a number that two texts share if the model cannot tell them apart, and
    `rescored` marks near-ties."""

    passages: Sequence[Passage]
    tokens: pd.DataFrame
    windowed: np.ndarray
    unknown_words: list[str]
    readings: np.ndarray
    rescored: np.ndarray | None = None

    def labels(self) -> list[str]:
        return token_labels(self.passages, self.tokens)

    def words(self) -> list[tuple[int, str]]:
        """For each token, the position and text of the word that it is a piece of."""
        words = [passage.by_words() for passage in self.passages]
        found = []
        for index, start in self.tokens[["passage", "start"]].to_numpy().tolist():
            bounds, labels = words[index].bounds, words[index].labels
            position = min(max(bisect_right(bounds, start), 1), len(labels))
            found.append((position, labels[position - 1]))
        return found

    def by_passage(self) -> pd.DataFrame:
        groups = self.tokens["passage"].to_numpy()
        return total(self.tokens["surprisal"].to_numpy(), groups, len(self.passages))

    def by_part(self) -> pd.DataFrame:
        """A row for every part, empty ones too, with its `passage` and `part`."""
        counts = self._part_counts()
        totals = total(
            self.tokens["surprisal"].to_numpy(), self.part_numbers(), counts.sum()
        )
        passage = np.repeat(np.arange(len(counts)), counts)
        return totals.assign(passage=passage, part=totals.groupby(passage).cumcount())

    def part_numbers(self) -> np.ndarray:
        """For each token, its row of `by_part()`."""
        counts = self._part_counts()
        firsts = np.cumsum(counts) - counts
        return firsts[self.tokens["passage"]] + self.tokens["part"].to_numpy()

    def _part_counts(self) -> np.ndarray:
        return np.array([len(passage.labels) for passage in self.passages], int)

    def warn_of_unscored_beginnings(
        self, groups: Sequence[object] | None = None
    ) -> None:
        """Warn if texts of one group differ in a first token that went unscored."""
        unscored = self.tokens[
            self.tokens["surprisal"].isna() & (self.tokens["start"] == 0)
        ]
        group = np.array(groups)[unscored["passage"]] if groups is not None else 0
        kinds = unscored.assign(group=group).drop_duplicates(["group", "token_id"])
        if (clash := kinds.duplicated("group", keep=False)).any():
            first, other = (
                kinds[clash].sort_values("group", kind="stable")["passage"].iloc[:2]
            )
            warnings.warn(
                "Without a start token a text's first token is not scored, and some "
                f"texts differ there ({self.passages[first].where} and "
                f"{self.passages[other].where}). Comparing them leaves that "
                "difference out.",
                PsylmWarning,
                stacklevel=4,
            )


def token_labels(passages: Sequence[Passage], tokens: pd.DataFrame) -> list[str]:
    """Each token as it stands in the input."""
    spans = tokens[["passage", "start", "end"]].to_numpy().tolist()
    pieces = (passages[index].string[start:end] for index, start, end in spans)
    return [piece.strip() or piece or " " for piece in pieces]


def total(surprisals: np.ndarray, groups: np.ndarray, size: int) -> pd.DataFrame:
    """Sums and means over each group's scored tokens; missing where it has none."""
    scored = ~np.isnan(surprisals)
    n_tokens = np.bincount(groups, minlength=size)
    n_scored = np.bincount(groups[scored], minlength=size)
    sums = np.bincount(groups[scored], surprisals[scored], minlength=size)
    sums = np.where(n_scored > 0, sums, np.nan)
    return pd.DataFrame(
        {
            "surprisal": sums,
            "mean_surprisal": sums / np.maximum(n_scored, 1),
            "n_tokens": n_tokens,
            "n_unscored": n_tokens - n_scored,
        }
    )


def align(passage: Passage, text: Encoded, straddle: str) -> tuple[range, list[int]]:
    """The tokens in the passage's scored span, and the part that each belongs to."""
    string, bounds = passage.string, passage.bounds
    parts, part = [], -1
    limit = bounds[0]
    for start, end in text.offsets:
        if end > limit or start >= limit:
            piece = string[start:end]
            first = start + len(piece) - len(piece.lstrip()) if piece.strip() else start
            part = bisect_right(bounds, first) - 1
            limit = bounds[part + 1] if part + 1 < len(bounds) else len(string) + 1
            if start + len(piece.rstrip()) > limit and straddle == "error":
                raise InputError(
                    f"{passage.where}: the token {piece.strip()!r} lies across the "
                    f"border between {string[max(limit - 20, 0) : limit]!r} and "
                    f"{string[limit : limit + 20]!r}, so its surprisal belongs to "
                    "neither. Move the border to an edge of that token, or give it to "
                    "the first part with --straddle first."
                )
        parts.append(part)
    wanted = range(bisect_right(parts, -1), bisect_right(parts, len(bounds) - 2))
    if not wanted and passage.span:
        raise InputError(
            f"{passage.where}: no token is left for {passage.span!r}. Remove "
            "the row or "
            "use another model."
        )
    return wanted, parts[wanted.start : wanted.stop]


class Located(NamedTuple):
    """`tokens` lists the tokens of each passage's scored span. The others go by
    passage."""

    texts: list[Encoded]
    wanted: list[range]
    tokens: pd.DataFrame
    unknown_words: list[str]


def locate_tokens(
    model: LanguageModel, passages: Sequence[Passage], straddle: str
) -> Located:
    texts: list[Encoded] = []
    wanted: list[range] = []
    parts: list[int] = []
    ids: list[int] = []
    offsets: list[tuple[int, int]] = []
    unknown, problems = [], []
    lacking: list[int] = []
    for passage, text in zip(passages, model.encode(passages), strict=True):
        try:
            tokens, their_parts = align(passage, text, straddle)
        except InputError as error:
            problems.append(str(error))
            continue
        wanted.append(tokens)
        lacking += (len(ids) + i - tokens.start for i in text.unknown if i in tokens)
        parts += their_parts
        ids += text.ids[tokens.start : tokens.stop]
        offsets += text.offsets[tokens.start : tokens.stop]
        unknown.append(
            " ".join([passage.string[slice(*text.offsets[i])] for i in text.unknown])
        )
        texts.append(Encoded(text.ids, (), *text[2:]))  # Offsets take the most memory.
    refuse(problems, f"With {model.name}:")
    spans = np.array(offsets, int).reshape(-1, 2)
    tokens_table = pd.DataFrame(
        {
            "passage": np.repeat(
                np.arange(len(wanted)), [len(each) for each in wanted]
            ),
            "part": np.array(parts, int),
            "start": spans[:, 0],
            "end": spans[:, 1],
            "token_id": np.array(ids, int),
            "unknown": np.isin(np.arange(len(ids)), lacking),
        }
    )
    return Located(texts, wanted, tokens_table, unknown)


@collector_paused()
def check_tokens(
    model: LanguageModel, passages: Sequence[Passage], straddle: str
) -> None:
    """Refuse what `score_tokens` would, without the model's weights."""
    for first in range(0, len(passages), BLOCK):
        locate_tokens(model, passages[first : first + BLOCK], straddle)


@collector_paused()
def score_tokens(
    model: LanguageModel, passages: Sequence[Passage], request: Request
) -> TokenScores:
    frames = []
    windowed: list[bool] = []
    unknown: list[str] = []
    readings: list[int] = []
    measure = request.measure
    for first in range(0, max(len(passages), 1), BLOCK):
        block = passages[first : first + BLOCK]
        texts, wanted, tokens, lacking = locate_tokens(model, block, measure.straddle)
        values = _read(model, texts, wanted, request)
        values["surprisal"] = 0.0 - values.pop("log_prob") / measure.nats
        frames.append(tokens.assign(passage=tokens["passage"] + first).join(values))
        windowed += (
            model.needs_window(t, w, measure)
            for t, w in zip(texts, wanted, strict=True)
        )
        unknown += lacking
        readings += (
            hash(passage.string if model.closed_vocabulary else tuple(text.ids)) % 2**40
            for passage, text in zip(block, texts, strict=True)
        )
    tokens = pd.concat(frames, ignore_index=True)
    return TokenScores(
        passages, tokens, np.array(windowed, bool), unknown, np.array(readings)
    )


def _read(
    model: LanguageModel, texts: list[Encoded], wanted: list[range], request: Request
) -> pd.DataFrame:
    readout = request.readout
    if not readout.boundary:
        return pd.DataFrame(model.read(texts, wanted, request), columns=readout.columns)
    texts, wanted = with_boundary(texts, wanted, readout.boundary[0])
    values = pd.DataFrame(model.read(texts, wanted, request), columns=readout.columns)
    values["boundary_after"] = values["boundary"].shift(-1)
    extra = np.cumsum([len(each) for each in wanted if each], dtype=int) - 1
    return values.drop(index=extra.tolist()).reset_index(drop=True)
