"""Word-level LSTMs of the GRNN and TinyLSTM kind: weights beside a vocab.txt."""

import re
from typing import Any

import torch
from torch import Tensor, nn

from psylm.errors import InputError, ModelError
from psylm.scoring.devices import choose_device
from psylm.scoring.engines.batched import BatchedEngine
from psylm.scoring.engines.interface import Engine
from psylm.scoring.engines.kernels import swap_linear_layers
from psylm.scoring.engines.networks import Network
from psylm.scoring.engines.packing import Batch
from psylm.scoring.families.checkpoints import read_tensors
from psylm.scoring.families.files import CHECKPOINT_FILE, VOCABULARY_FILE, model_file
from psylm.scoring.families.revisions import folder_revision
from psylm.scoring.families.words import WordModel
from psylm.scoring.options import Runtime
from psylm.tables.decoding import read_text

END_OF_SENTENCE = "<eos>"
WEIGHT = re.compile(r"(?:^|\.)((?:encoder|rnn|decoder)\.(?:weight|bias)\w*)$")


class WordLstm(nn.Module):
    """Its parts have the names that these checkpoints use."""

    def __init__(
        self, words: int, embedding: int, hidden: int, layers: int, dropout: float = 0
    ) -> None:
        super().__init__()
        self.encoder = nn.Embedding(words, embedding)
        self.rnn = nn.LSTM(embedding, hidden, layers, batch_first=True, dropout=dropout)
        self.decoder = nn.Linear(hidden, words)
        self.dropout = nn.Dropout(dropout)

    def forward(self, ids: Tensor, memory: Any = None) -> tuple[Tensor, Any]:
        """The states that `decoder` turns into logits, and the memory after them."""
        states, memory = self.rnn(self.dropout(self.encoder(ids)), memory)
        return self.dropout(states), memory


class LstmNetwork(Network):
    def states(self, batches: list[Batch]) -> Tensor:
        ((ids, read, _),) = batches
        return self.model(self.tensor(ids))[0].flatten(0, 1)[read]

    def logits(self, states: Tensor) -> Tensor:
        return self.model.decoder(states)


class LstmModel(WordModel):
    def __init__(self, name: str, runtime: Runtime) -> None:
        self._file = model_file(name, CHECKPOINT_FILE)
        vocabulary = self._file.with_name(VOCABULARY_FILE)
        try:
            words = read_text(vocabulary).split()
        except InputError:
            raise ModelError(
                f"Cannot load {name}: it needs {vocabulary}, in UTF-8, with a word on "
                "each line in the order of the embeddings."
            ) from None
        super().__init__(name, runtime, folder_revision(self._file, vocabulary))
        self.use_vocabulary(words, starts=[END_OF_SENTENCE, "<s>"])

    def start_engine(self) -> Engine:
        try:
            tensors = read_tensors(self._file)
            weights = {m[1]: v for k, v in tensors.items() if (m := WEIGHT.search(k))}
            words, embedding = weights["encoder.weight"].shape
            hidden = weights["rnn.weight_hh_l0"].shape[1]
            layers = sum(name.startswith("rnn.weight_hh_l") for name in weights)
            network = WordLstm(words, embedding, hidden, layers)
            network.load_state_dict(weights)
        except Exception as error:  # Damaged files raise errors of many kinds.
            raise ModelError(
                f"Cannot load {self.name}: it does not hold an LSTM's encoder, rnn and "
                f"decoder weights ({type(error).__name__}: "
                f"{str(error).splitlines()[0][:200] if str(error) else ''})."
            ) from error
        if words != len(self.words):
            raise ModelError(
                f"Cannot load {self.name}: it has {words} embeddings, but its "
                f"{VOCABULARY_FILE} has {len(self.words)} words. Use the file it was "
                "trained with."
            )
        dtype = getattr(torch, self.runtime.dtype)
        network.to(choose_device(self.runtime.device), dtype).eval()
        swap_linear_layers(network)
        return BatchedEngine(
            LstmNetwork(network), causal=True, batch_tokens=self.runtime.batch_tokens
        )
