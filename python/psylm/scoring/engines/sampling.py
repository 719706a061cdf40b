"""Draw continuations. A prompt is read once, and samples share a row of the batch for
as long as they have drawn the same tokens."""

from collections.abc import Callable, Iterator, Sequence
from copy import deepcopy
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from psylm.scoring.engines.interface import DECODER_STARTS
from psylm.scoring.engines.networks import Network, Past

Tokens = tuple[int, ...]

MOST_ROWS = 256  # More gains nothing, and each has a row of logits.
MOST_BYTES = 2 * 2**30  # Of a batch's keys and values.
BLOCK = 256


class Prompt(NamedTuple):
    """A sample's draws follow from the `seed`, the `ids` and its own number, and not
    from what else is in its batch."""

    ids: Tokens
    samples: int
    steps: int
    seed: int

    def luck(self) -> np.ndarray:
        """Two numbers from 0 to 1 for each sample and step."""
        entropy = [each % 2**32 for each in (self.seed, len(self.ids), *self.ids)]
        shape = (self.samples, self.steps, 2)
        return np.random.default_rng(entropy).random(shape)


class Branch(NamedTuple):
    """The `samples` of one `prompt` that have all drawn these `tokens`. `parent` is
    the row of the step before."""

    prompt: int
    samples: np.ndarray
    tokens: Tokens = ()
    parent: int = 0


class Sampler:
    """`is_done` is given a prompt's index and the tokens drawn after it."""

    def __init__(
        self,
        network: Network,
        prompts: Sequence[Prompt],
        temperature: float,
        is_done: Callable[[int, Tokens], bool],
    ) -> None:
        self._network, self._prompts = network, prompts
        self._temperature, self._is_done = temperature, is_done

    def batches(self) -> Iterator[dict[int, list[Tokens]]]:
        """Each prompt's samples, by its index. Only prompts of one length go together,
        so no model has to know about padding."""
        shapes: dict[tuple[int, ...], list[int]] = {}
        for index, (ids, samples, steps, _) in enumerate(self._prompts):
            split = ids.index(DECODER_STARTS) if DECODER_STARTS in ids else 0
            shapes.setdefault((len(ids), split, samples, steps), []).append(index)
        for (length, _, samples, steps), indices in sorted(shapes.items())[::-1]:
            room = MOST_BYTES // (self._network.bytes_a_token * (length + steps))
            rows = max(min(room, MOST_ROWS), 1)
            size = max(min(rows // samples, 16 * MOST_ROWS // length), 1)
            for first in range(0, len(indices), size):
                yield self._batch(indices[first : first + size], rows)

    @torch.inference_mode()
    def _batch(self, indices: list[int], rows: int) -> dict[int, list[Tokens]]:
        _, count, steps, _ = self._prompts[indices[0]]
        luck = {index: self._prompts[index].luck() for index in indices}
        found: dict[int, list[Tokens]] = {index: [()] * count for index in indices}
        branches = [Branch(index, np.arange(count)) for index in indices]
        ids = np.array([self._prompts[index].ids for index in indices])
        logits, past = self._network.step(ids, None)
        waiting: list[tuple[list[Branch], Past]] = []
        while True:
            live = []
            for branch in self._children(branches, logits, luck):
                if len(branch.tokens) == steps or self._is_done(
                    branch.prompt, branch.tokens
                ):
                    for sample in branch.samples.tolist():
                        found[branch.prompt][sample] = branch.tokens
                else:
                    live.append(branch)
            waiting += [(live[i : i + rows], past) for i in range(0, len(live), rows)]
            if not waiting:
                return found
            branches, past = waiting.pop()
            if waiting and waiting[-1][1] is past:
                past = deepcopy(past)
            past.keep([branch.parent for branch in branches])
            ids = np.array([self._prompts[b.prompt].ids + b.tokens for b in branches])
            logits, past = self._network.step(ids, past)

    def _children(
        self, branches: list[Branch], logits: Tensor, luck: dict[int, np.ndarray]
    ) -> Iterator[Branch]:
        sizes = [len(branch.samples) for branch in branches]
        rows = np.repeat(np.arange(len(branches)), sizes)
        if self._temperature:
            now = [luck[b.prompt][b.samples, len(b.tokens)] for b in branches]
            drawn = draw(logits.float() / self._temperature, rows, np.concatenate(now))
        else:
            drawn = logits.argmax(1).cpu().numpy()[rows]
        each = np.split(drawn, np.cumsum(sizes)[:-1])
        for row, (branch, own) in enumerate(zip(branches, each, strict=True)):
            for token in set(own.tolist()):
                samples = branch.samples[own == token]
                yield Branch(branch.prompt, samples, (*branch.tokens, token), row)


def draw(logits: Tensor, rows: np.ndarray, luck: np.ndarray) -> np.ndarray:
    """A token from each of these rows: first a block of the vocabulary, and then one of
    its tokens. One sum over all tokens would be slower, and rounding would move its
    many borders enough to change one draw in a hundred."""
    weights = torch.nn.functional.pad(logits.softmax(1), (0, -logits.shape[1] % BLOCK))
    weights = weights.unflatten(1, (-1, BLOCK))
    blocks = _pick(weights.sum(2).cpu().numpy()[rows], luck[:, 0])
    return blocks * BLOCK + _pick(weights[rows, blocks].cpu().numpy(), luck[:, 1])


def _pick(weights: np.ndarray, luck: np.ndarray) -> np.ndarray:
    totals = weights.cumsum(1, dtype=np.float64)
    if not np.isfinite(totals[:, -1]).all():
        raise FloatingPointError
    return (totals <= luck[:, None] * totals[:, -1:]).sum(1)
