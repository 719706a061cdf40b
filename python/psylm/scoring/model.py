"""A language model: a tokenizer, and an engine that starts when it is first needed."""

import gc
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from copy import copy
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import repeat
from typing import Any

import numpy as np

from psylm.errors import ModelError
from psylm.materials.passages import Passage
from psylm.progress import progress_bar
from psylm.scoring.cache import ScoreCache
from psylm.scoring.engines.cluster import ClusterEngine
from psylm.scoring.engines.interface import TARGET_ONLY, Answers, Engine, Query, Readout
from psylm.scoring.options import Measure, Runtime
from psylm.scoring.queries import (
    Encoded,
    Framing,
    causal_queries,
    decoder_queries,
    masked_queries,
    with_boundary,
)


@dataclass(frozen=True)
class Request:
    """All that a scoring call asks of a model, apart from the texts."""

    measure: Measure
    readout: Readout = TARGET_ONLY
    cache: bool = True
    progress: bool = True


class LanguageModel(ABC):
    """What `psylm.load_model` returns."""

    kind = "causal"  # Or "masked", "encoder-decoder" or "imported".
    closed_vocabulary = False
    may_think = False  # It may open a thought before it replies.
    blank_filler = "the"  # Holds the place of a token that is to be predicted.
    framing: Framing

    def __init__(self, name: str, runtime: Runtime, revision: str) -> None:
        self.name, self.runtime, self.revision = name, runtime, revision

    def __repr__(self) -> str:
        return f"<psylm {self.kind} model {self.name!r}, revision {self.revision[:12]}>"

    @abstractmethod
    def encode(self, passages: Sequence[Passage]) -> Iterable[Encoded]: ...

    @abstractmethod
    def decode(self, token_id: int) -> str:
        """A token as the vocabulary writes it."""

    def spell(self, token_id: int) -> str:
        """A token as it would stand in a text."""
        return self.decode(token_id)

    @abstractmethod
    def start_engine(self) -> Engine: ...

    def as_chat(self, messages: list[dict[str, str]], *, thinking: bool) -> str | None:
        """For an instruction-tuned model, a conversation up to where it replies."""
        return None

    @cached_property
    def word_boundaries(self) -> tuple[int, ...]:
        """If words begin with a space token, the ids that show a word has ended."""
        return ()

    @cached_property
    def engine(self) -> Engine:
        if self.runtime.scheduler is None:
            return self.start_engine()
        there = replace(self.runtime, scheduler=None)
        recipe = (type(self), self.name, there, self.revision)
        return ClusterEngine(self.runtime.scheduler, recipe)

    def prepare(self) -> None:
        """Load the weights and make the engine as fast as it gets, now."""
        getattr(self.engine, "speed_up", lambda: None)()

    @cached_property
    def in_float32(self) -> LanguageModel:
        """The same model in full precision, for near-ties."""
        twin = copy(self)
        vars(twin).pop("engine", None)
        twin.runtime = replace(self.runtime, precision="float32")
        return twin

    def record(self) -> dict[str, Any]:
        """What a run's manifest says of this model."""
        record = {"name": self.name, "revision": self.revision, "kind": self.kind}
        ran = self.engine.description if "engine" in vars(self) else "from the cache"
        return record | {"precision": self.runtime.precision, "ran": ran}

    def read(
        self, texts: Sequence[Encoded], wanted: Sequence[range], request: Request
    ) -> np.ndarray:
        """A row for each wanted token, end to end, with the readout's columns. An
        unscored token's row is NaN."""
        numbers: dict[Query, int] = {}
        places, offset = [], 0
        for text, tokens in zip(texts, wanted, strict=True):
            for first, query in self._queries(text, tokens, request.measure):
                number = numbers.setdefault(query, len(numbers))
                places.append((offset + first - tokens.start, number))
            offset += len(tokens)
        answers = self._answer(list(numbers), request)
        values = np.full((offset, len(request.readout.columns)), np.nan)
        for start, number in places:
            values[start : start + len(answers[number])] = answers[number]
        return values

    def _queries(
        self, text: Encoded, tokens: range, measure: Measure
    ) -> Iterator[tuple[int, Query]]:
        if self.kind == "masked":
            return masked_queries(text, tokens, self.framing, measure.pll)
        if self.kind == "encoder-decoder":
            return decoder_queries(text, tokens, self.framing)
        return causal_queries(text.ids, tokens, self.framing, measure.bos)

    def needs_window(self, text: Encoded, tokens: range, measure: Measure) -> bool:
        """Whether some wanted token is scored without all of its text in view."""
        window, before, after = (
            self.framing.window,
            self.framing.before,
            self.framing.after,
        )
        if self.kind == "causal":
            return tokens.stop > window - (len(before) if measure.bos else 0)
        if self.kind == "masked":
            return len(text.ids) > window - len(before) - len(after)
        longest = max(text.context, tokens.stop - text.context)
        return longest > window - len(before) - len(after)

    def _cache(self, queries: list[Query], request: Request) -> ScoreCache:
        runtime = self.runtime
        identity = [self.revision, self.kind, runtime.engine, runtime.precision]
        return ScoreCache(identity, queries, request.readout, enabled=request.cache)

    def uncached(
        self, texts: Sequence[Encoded], wanted: Sequence[range], request: Request
    ) -> list[Query]:
        """The queries that `read` would have to compute."""
        if boundary := request.readout.boundary:
            texts, wanted = with_boundary(texts, wanted, boundary[0])
        each = map(self._queries, texts, wanted, repeat(request.measure))
        queries = list({query for own in each for _, query in own})
        with self._cache(queries, request) as store:
            found = store.read()
        return [query for index, query in enumerate(queries) if index not in found]

    def _answer(self, queries: list[Query], request: Request) -> Answers:
        runtime, readout = self.runtime, request.readout
        with self._cache(queries, request) as store:
            answers = store.read()
            missing = [index for index in range(len(queries)) if index not in answers]
            if not missing:
                return answers
            batches = self.engine.answer([queries[index] for index in missing], readout)
            with progress_bar(
                self.name,
                "tokens",
                request.progress,
                total=sum(len(query.targets) for query in queries),
                initial=sum(map(len, answers.values())),
            ) as bar:
                for batch in batches:
                    # The collector is paused, and a model may leave cycles.
                    gc.collect(0)
                    found = {missing[index]: values for index, values in batch.items()}
                    values = np.concatenate(list(found.values()))
                    if np.isnan(values).any():
                        raise ModelError(
                            f"{self.name} returned values that are not numbers in "
                            f"{runtime.precision}. Use float32, and check the weights."
                        )
                    answers |= found
                    store.write(found)
                    bar.update(len(values))
        return answers
