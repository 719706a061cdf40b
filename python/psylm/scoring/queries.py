"""Decide what a model must be asked, to score some of a text's tokens."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from psylm.materials.passages import Passage
from psylm.scoring.engines.interface import DECODER_STARTS, Query


class Encoded(NamedTuple):
    """A tokenized string, without special tokens. For a masked model, `words` numbers
    each token's word. `unknown` indexes the tokens that the vocabulary lacks, and
    `context` counts those that go to an encoder."""

    ids: Sequence[int]
    offsets: Sequence[tuple[int, int]]
    words: Sequence[int] = ()
    unknown: Sequence[int] = ()
    context: int = 0


@dataclass(frozen=True)
class Framing:
    """The special tokens around a text, and how many tokens the model can see."""

    window: int
    before: tuple[int, ...] = ()
    after: tuple[int, ...] = ()
    mask: int | None = None
    decoder_start: int | None = None


def word_numbers(passage: Passage, offsets: Sequence[tuple[int, int]]) -> list[int]:
    """A token starts a word if a word starts where it does, unless it goes on from a
    bare space or from the first bytes of the same character."""
    string, edges = passage.string, passage.word_edges()
    numbers: list[int] = []
    last, after_space = -1, False
    for start, end in offsets:
        piece = string[start:end].lstrip(" ")
        first = end - len(piece)
        goes_on = after_space or bool(piece) and (first not in edges or first == last)
        numbers.append(numbers[-1] + (not goes_on) if numbers else 0)
        last, after_space = first, not piece
    return numbers


def with_boundary(
    texts: Sequence[Encoded], wanted: Sequence[range], boundary: int
) -> tuple[list[Encoded], list[range]]:
    """The boundary after a span's last token is read from the prediction after it."""
    return (
        [text._replace(ids=[*text.ids, boundary]) for text in texts],
        [range(each.start, each.stop + 1) if each else each for each in wanted],
    )


def causal_queries(
    ids: Sequence[int], wanted: range, framing: Framing, bos: bool
) -> Iterator[tuple[int, Query]]:
    """Queries for the wanted tokens, each with the index of its first token.

    A text longer than the window is read in windows that advance by half their
    length, so every token has at least half a window before it.
    """
    start = framing.before if bos else ()
    if start and len(ids) > len(start) and tuple(ids[: len(start)]) == start:
        # The text brings its own start token, as a chat template does.
        own = range(max(wanted.start - len(start), 0), wanted.stop - len(start))
        for first, query in causal_queries(ids[len(start) :], own, framing, bos):
            yield first + len(start), query
        return
    room = framing.window - len(start)
    left, first = 0, max(wanted.start, 0 if start else 1)
    while first < wanted.stop:
        stop = min(left + room, wanted.stop)
        if first < stop:
            shift = len(start) - left - 1
            positions = tuple(range(first + shift, stop + shift))
            seen = (*start, *ids[left : stop - 1])
            yield first, Query(seen, positions, tuple(ids[first:stop]))
            first = stop
        left += max(room // 2, 1)


def decoder_queries(
    text: Encoded, wanted: range, framing: Framing
) -> Iterator[tuple[int, Query]]:
    """The context goes to the encoder, as much of its end as fits, and the decoder
    reads the text as a causal model would."""
    assert framing.decoder_start is not None
    room = framing.window - len(framing.before) - len(framing.after)
    context = text.ids[max(text.context - room, 0) : text.context]
    source = (*framing.before, *context, *framing.after, DECODER_STARTS)
    decoder = replace(framing, before=(framing.decoder_start, *framing.before))
    own = range(max(wanted.start - text.context, 0), wanted.stop - text.context)
    for first, query in causal_queries(text.ids[text.context :], own, decoder, True):
        positions = tuple(position + len(source) for position in query.positions)
        yield first + text.context, Query(source + query.ids, positions, query.targets)


def masked_queries(
    text: Encoded, wanted: range, framing: Framing, pll: str
) -> Iterator[tuple[int, Query]]:
    """A masked copy for each wanted token, in a window centred on it if need be."""
    assert framing.mask is not None
    room = framing.window - len(framing.before) - len(framing.after)
    for index in wanted:
        left = max(min(index - room // 2, len(text.ids) - room), 0)
        right = min(left + room, len(text.ids))
        stop = index + 1
        if pll == "within-word":
            while stop < right and text.words[stop] == text.words[index]:
                stop += 1
        masks = (framing.mask,) * (stop - index)
        copy = (*text.ids[left:index], *masks, *text.ids[stop:right])
        position = len(framing.before) + index - left
        ids = (*framing.before, *copy, *framing.after)
        yield index, Query(ids, (position,), (text.ids[index],))
