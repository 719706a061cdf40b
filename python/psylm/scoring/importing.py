"""Line up surprisals that were computed elsewhere with a study's texts."""

import json
import math
import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from psylm.errors import InputError, refuse
from psylm.materials.passages import Passage
from psylm.scoring.families.files import IMPORTED_FILE
from psylm.scoring.families.words import PIECE, piece_spans, split_words
from psylm.scoring.options import Measure
from psylm.tables.decoding import read_text
from psylm.tables.reading import read_table
from psylm.tables.writing import replacing

MARKERS = {"<eos>", "</s>", "<s>", "<bos>", "<|endoftext|>", "[cls]", "[sep]"}
UNKNOWN = re.compile(r"<unk>|\[unk\]|(?-i:UNK)(-\w+)*", re.IGNORECASE)
SUBWORD_MARKS = re.compile(r"^(##|\u0120|\u2581)(?=.)|(?<=.)@@$")
NEXT_WORD = re.compile(r"\S")


class Token(NamedTuple):
    row: int
    text: str
    surprisal: float | None
    after_marker: bool


@dataclass
class Alignment:
    entries: list[dict[str, Any]] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    replacements: list[str] = field(default_factory=list)
    cost: int = 0


def import_surprisals(
    parts: Sequence[Sequence[Passage]],
    files: Sequence[Path],
    folder: Path,
    *,
    unit: str,
    accept_replacements: bool,
) -> Counter[tuple[str, str]]:
    """Write a model folder, and return how often each word was replaced by another.

    Each file must hold the texts of one of `parts`, in order.
    """
    nats = Measure(unit).nats
    words = {
        word.lower()
        for string in {p.string for part in parts for p in part}
        for word in split_words(string)
    }
    entries, problems = [], []
    owners: dict[int, Path] = {}
    for file in files:
        tokens, span_totals = _read_tokens(file)
        found = [_align(part, tokens, str(file), words) for part in parts]
        best = min(range(len(parts)), key=lambda index: found[index].cost)
        problems += found[best].problems
        if not accept_replacements:
            problems += [
                f"{each} To keep such words, use --accept-replacements."
                for each in found[best].replacements
            ]
        if not found[best].problems:
            if other := next(
                (owners[id(p)] for p in parts[best] if id(p) in owners), None
            ):
                problems.append(
                    f"{file} holds the same texts as {other}. Import one model "
                    "at a time."
                )
            owners |= {id(passage): file for passage in parts[best]}
        for passage, entry in zip(parts[best], found[best].entries, strict=False):
            if span_totals:
                entry["nats"] = _on_scored_span(passage, entry)
            entry["nats"] = [
                None if value is None else value * nats for value in entry["nats"]
            ]
            entries.append(entry)
    refuse(problems, "The surprisals do not line up with the stimuli.")
    with replacing(folder / IMPORTED_FILE) as partial:
        partial.write_text(
            "".join(json.dumps(entry) + "\n" for entry in entries), encoding="utf-8"
        )
    return Counter(pair for entry in entries for pair in entry["replaced"])


def _read_tokens(file: Path) -> tuple[list[Token], bool]:
    """The file's tokens, and whether each text has one value, that of its scored
    span."""
    lines = read_text(file).split("\n")
    header = {name.strip('" ').lower() for name in re.split(r"[,;\t]", lines[0])}
    rows: list[tuple[int, str, float | None]] = []
    span_totals = "surprisal" in header and "token" not in header
    if "surprisal" in header:
        column = (
            "token"
            if "token" in header
            else "sentence"
            if "sentence" in header
            else "text"
        )
        table = read_table(file, [column, "surprisal"])
        ids = (
            table.texts("sentence_id")
            if table.has("sentence_id")
            else [""] * len(table.frame)
        )
        values = zip(
            table.frame.index,
            table.texts(column),
            table.numbers("surprisal", allow_missing=True).tolist(),
            strict=True,
        )
        for index, (number, text, value) in enumerate(values):
            if span_totals or ids[index] != ids[max(index - 1, 0)]:
                rows.append((number, "<eos>", None))
            rows += [
                (number, word, None if math.isnan(value) else value)
                for word in text.split()
            ]
    else:
        rows += _plain_rows(lines, file)
    tokens, after_marker = [], False
    for number, text, surprisal in rows:
        if text.lower() not in MARKERS:
            if surprisal is not None and surprisal < -1e-3:
                raise InputError(
                    f"{file}, row {number}: the surprisal {surprisal} is negative. "
                    "Negate log probabilities."
                )
            tokens.append(
                Token(number, SUBWORD_MARKS.sub("", text), surprisal, after_marker)
            )
        after_marker = text.lower() in MARKERS
    if not tokens:
        raise InputError(
            f"{file} holds no tokens. Give a token and its surprisal on each line."
        )
    return tokens, span_totals


def _plain_rows(
    lines: list[str], file: Path
) -> Iterator[tuple[int, str, float | None]]:
    for number, line in enumerate(lines, start=1):
        try:
            text, value = line.split() or ("<eos>", "0")
            surprisal = float(value)
        except ValueError:
            raise InputError(
                f"{file}, row {number} is {line[:60]!r}. Give a token and its "
                "surprisal."
            ) from None
        yield number, text, surprisal if math.isfinite(surprisal) else None


def _align(
    passages: Sequence[Passage], tokens: list[Token], file: str, words: set[str]
) -> Alignment:
    result, used, slips = Alignment(), 0, 0
    for done, passage in enumerate(passages):
        string, position = passage.string, 0
        # In a script without spaces, the pattern alone would run on over several words.
        ends = [] if string.isascii() else [end for _, end in piece_spans(string)]
        ends.append(len(string))
        entry: dict[str, Any] = {
            "text": string,
            "offsets": [],
            "nats": [],
            "unknown": [],
            "replaced": [],
        }
        while next_word := NEXT_WORD.search(string, position):
            if used == len(tokens):
                result.problems.append(
                    f"{file} ends after {done} of {len(passages)} texts, at {string!r}."
                )
                result.cost += len(passages) - done
                return result
            token, start = tokens[used], next_word.start()
            position = start + len(token.text)
            whole = PIECE.match(string, start, ends[bisect_right(ends, start)])
            assert whole is not None
            same = string[start:position].lower() == token.text.lower()
            # "son" for "sons" is a piece of it only if the next token goes on from
            # there.
            rest = tokens[used + 1].text.lower() if used + 1 < len(tokens) else "\0"
            if (
                not same
                or position < whole.end()
                and not string[position:].lower().startswith(rest)
            ):
                position = whole.end()
                said = (
                    f"{file}, row {token.row} has {token.text!r} for "
                    f"{whole.group()!r} in {string!r}."
                )
                if UNKNOWN.fullmatch(token.text):
                    entry["unknown"].append(len(entry["nats"]))
                elif token.text.lower() in words and slips:
                    result.problems.append(said)
                    result.cost += 1
                else:
                    # Texts out of order show as several of the study's own words in
                    # the wrong place. One alone can only be a slip.
                    slips += token.text.lower() in words
                    result.replacements.append(said)
                    entry["replaced"].append((whole.group(), token.text))
            if token.after_marker and entry["nats"]:
                result.problems.append(
                    f"{file}, row {token.row} starts a text in the middle of "
                    f"{string!r}."
                )
                result.cost += 1
            # Tools write 0 for a first token, which they do not score.
            unscored = not entry["nats"] and token.surprisal == 0
            entry["nats"].append(None if unscored else token.surprisal)
            entry["offsets"].append((start, position))
            used += 1
        result.entries.append(entry)
    if used < len(tokens):
        result.problems.append(
            f"{file} goes on past the last text, from row {tokens[used].row}."
        )
        result.cost += (len(tokens) - used) * len(passages) // max(used, 1) + 1
    return result


def _on_scored_span(passage: Passage, entry: dict[str, Any]) -> list[float | None]:
    """Share a text's one value among the tokens of its scored span."""
    inside = [
        passage.bounds[0] <= start < passage.bounds[-1] for start, _ in entry["offsets"]
    ]
    value = entry["nats"][-1]
    return [
        value / sum(inside) if here and value is not None else None for here in inside
    ]
