"""The TinyLSTM of Hu, Chen & Levy (2020), who name PyTorch's word language model
example as its source. The sizes and the recipe here are that example's defaults."""

import hashlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from psylm.errors import InputError, ModelError
from psylm.progress import announce, progress_bar
from psylm.scoring.devices import choose_device
from psylm.scoring.families.files import UNFINISHED_FILE, VOCABULARY_FILE
from psylm.scoring.families.lstm import END_OF_SENTENCE, WordLstm
from psylm.tables.writing import replacing
from psylm.training.checkpoint import (
    Checkpoint,
    Weights,
    read_checkpoint,
    write_checkpoint,
    write_weights,
)
from psylm.training.folder import LSTM_FILE
from psylm.training.text import Text

LAYERS, DROPOUT = 2, 0.2
STREAMS, STEPS = 20, 35
LEARNING_RATE, MAX_GRADIENT = 20.0, 0.25
HELD_OUT = 0.05
PATIENCE = 2  # Epochs without gain, after which training stops.
MOST_NETWORK_BYTES = 6 * 10**9  # Leaves room in 8 GB for torch and the text.


def train_lstm(
    text: Text,
    folder: Path,
    *,
    epochs: int,
    hidden: int,
    seed: int,
    reading: dict[str, Any],
    device: str,
    progress: bool,
) -> None:
    """Go on from the last finished epoch, if the folder holds one. `reading` has the
    settings that the text was read with."""
    words = [*text.words, END_OF_SENTENCE]
    place = choose_device(device)
    if place.type == "cpu":
        _check_size(len(words), hidden)
    recipe = reading | {"epochs": epochs, "hidden": hidden, "seed": seed}
    recipe["text"] = _digest(text)
    state = read_checkpoint(folder, recipe)
    with torch.random.fork_rng():
        _seed(seed, 0)
        stream = _shuffled(text).to(place)
        network = WordLstm(len(words), hidden, hidden, LAYERS, DROPOUT)
        for layer in (network.encoder, network.decoder):
            nn.init.uniform_(layer.weight, -0.1, 0.1)
        if state is None:
            state = Checkpoint(recipe, _weights(network), {}, LEARNING_RATE)
            write_checkpoint(state, folder)
        elif state.epoch:
            announce(f"Going on after epoch {state.epoch}", progress)
        network.load_state_dict(state.latest)
        network.to(place)
        while state.epoch < epochs and state.misses < PATIENCE:
            _seed(seed, state.epoch + 1)
            loss = _run_epoch(network, stream, state, progress)
            _record_epoch(state, network, loss)
            write_checkpoint(state, folder)
            perplexity = torch.tensor(loss).exp()
            announce(
                f"Epoch {state.epoch}: held-out perplexity {perplexity:.1f}", progress
            )
    _finish(state.best, words, folder)


def _check_size(words: int, hidden: int) -> None:
    parameters = 2 * words * hidden + LAYERS * 8 * hidden**2
    # The weights, their gradients, and a checkpoint's two sets three times over while
    # it is written; then the logits, their softmax and the gradients of both.
    needed = 4 * (8 * parameters + 4 * STREAMS * STEPS * words)
    if needed > MOST_NETWORK_BYTES:
        raise InputError(
            f"An LSTM with {words:,} words and {hidden:,} units needs about "
            f"{needed / 1e9:.0f} GB to train, and on a CPU psylm allows "
            f"{MOST_NETWORK_BYTES / 1e9:.0f} GB. Lower --vocabulary or --hidden."
        )


def _digest(text: Text) -> str:
    digest = hashlib.sha256("\n".join(text.words).encode())
    digest.update(text.ids.data)
    digest.update(text.lengths.data)
    return digest.hexdigest()


def _seed(seed: int, epoch: int) -> None:
    """Each epoch has its own seed, so a resumed run needs no generator's state."""
    digest = hashlib.sha256(f"{seed} {epoch}".encode()).digest()
    torch.manual_seed(int.from_bytes(digest[:8]))


def _shuffled(text: Text) -> Tensor:
    """The sentences in random order, each after an <eos>."""
    order = torch.randperm(len(text.lengths), dtype=torch.int32).numpy()
    lengths = text.lengths[order]
    old = (np.cumsum(text.lengths, dtype=np.int32) - text.lengths)[order]
    new = np.cumsum(lengths, dtype=np.int32) - lengths
    places = np.repeat(old - new, lengths) + np.arange(len(text.ids), dtype=np.int32)
    return torch.from_numpy(np.insert(text.ids[places], new, len(text.words)))


def _run_epoch(
    network: WordLstm, stream: Tensor, state: Checkpoint, progress: bool
) -> float:
    """Train once on the text, and give the mean loss on its held-out part."""
    cut = max(int(len(stream) * HELD_OUT), 2)
    optimizer = torch.optim.SGD(network.parameters(), state.learning_rate)
    with progress_bar(
        f"Epoch {state.epoch + 1}", "words", progress, total=len(stream) - cut
    ) as bar:
        for loss, size in _losses(network.train(), stream[cut:], STREAMS):
            optimizer.zero_grad()
            loss.backward()
            nn.utils.clip_grad_norm_(network.parameters(), MAX_GRADIENT)
            optimizer.step()
            bar.update(size)
    with torch.no_grad():
        losses = _losses(network.eval(), stream[:cut], 1)
        return sum(float(loss) * size for loss, size in losses) / (cut - 1)


def _record_epoch(state: Checkpoint, network: WordLstm, loss: float) -> None:
    state.epoch += 1
    state.latest = _weights(network)
    if loss < state.best_loss:
        state.best, state.best_loss, state.misses = _weights(network), loss, 0
    else:
        state.misses += 1
        state.learning_rate /= 4


def _losses(
    network: WordLstm, stream: Tensor, streams: int
) -> Iterator[tuple[Tensor, int]]:
    rows = stream[: len(stream) // streams * streams].view(streams, -1)
    memory = None
    for start in range(0, rows.shape[1] - 1, STEPS):
        piece = rows[:, start : start + STEPS + 1].long()
        states, memory = network(piece[:, :-1], memory)
        memory = tuple(part.detach() for part in memory)
        targets = piece[:, 1:].flatten()
        yield (
            nn.functional.cross_entropy(network.decoder(states.flatten(0, 1)), targets),
            len(targets),
        )


def _weights(network: WordLstm) -> Weights:
    return {name: value.cpu().clone() for name, value in network.state_dict().items()}


def _finish(weights: Weights, words: list[str], folder: Path) -> None:
    """The folder does not load until the last step removes the checkpoint."""
    if not weights:
        raise ModelError(
            f"No epoch gave a finite loss. Remove {folder}, and try another --seed."
        )
    with replacing(folder / VOCABULARY_FILE) as partial:
        partial.write_text("\n".join(words) + "\n", encoding="utf-8")
    write_weights(weights, folder / LSTM_FILE)
    (folder / UNFINISHED_FILE).unlink()
