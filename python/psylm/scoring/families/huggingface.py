"""Language models from the Hugging Face Hub or a folder."""

import math
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from datetime import date
from functools import cached_property
from itertools import chain
from typing import TYPE_CHECKING, Any, cast

import numpy as np

from psylm.errors import ModelError, warn
from psylm.materials.passages import Passage
from psylm.scoring.engines.interface import (
    DECODER_STARTS,
    TARGET_ONLY,
    Answers,
    Engine,
    Query,
)
from psylm.scoring.families.description import keep, recall
from psylm.scoring.families.revisions import locate
from psylm.scoring.model import LanguageModel, Request
from psylm.scoring.options import Runtime
from psylm.scoring.queries import Encoded, word_numbers
from psylm.store import digest

if TYPE_CHECKING:
    from psylm.scoring.families.pretrained import Pretrained

SAMPLE_TEXT = (
    "The old dog that two girls saw near our house was not very hungry. It slept by "
    "the door until noon, when a van stopped outside and somebody rang the bell. Who "
    "could it be? The dog that the girls saw did not care."
)
AT_ONCE = 500  # Texts to tokenize: enough for every core, and few enough for its cache.
# Some chat templates print today's date, and scores would then change by the day.
CHAT_DATE = date(2024, 7, 26)
TODAY = re.compile(r"""strftime_now\(\s*(['"])(.*?)\1\s*\)""")
SUSPECT = 3  # Nats a token beyond a uniform guess, on ordinary text.


class HuggingFaceModel(LanguageModel):
    def __init__(self, name: str, runtime: Runtime) -> None:
        self.base, self._adapter = locate(name)
        revision = self.base.revision
        if self._adapter:
            revision = digest((revision + self._adapter.revision).encode(), 20).hex()
        super().__init__(name, runtime, revision)
        recalled = recall(revision)
        self.description = description = recalled or self.files.describe()
        self._is_kept, self._is_suspect = bool(recalled), cast(bool | None, None)
        self.kind, self.framing = description.kind, description.framing
        self.may_think = description.may_think
        if self.kind == "masked" and description.mask_token:
            self.blank_filler = description.mask_token

    @cached_property
    def files(self) -> Pretrained:
        from psylm.scoring.families.pretrained import Pretrained

        trust = self.runtime.trust_remote_code
        return Pretrained(self.name, self.base, self._adapter, trust)

    @property
    def config(self) -> Any:
        return self.files.config

    @property
    def tokenizer(self) -> Any:
        return self.files.tokenizer

    def record(self) -> dict[str, Any]:
        own = {"start_token": bool(self.framing.before)}
        return super().record() | own | ({"suspect": True} if self._is_suspect else {})

    def _answer(self, queries: list[Query], request: Request) -> Answers:
        self._check_ids(queries)
        answers = super()._answer(queries, request)
        if request.cache and not self._is_kept:
            keep(self.revision, self.description)
            self._is_kept = True
        if self._is_suspect is None and self._beyond_a_guess(answers) > SUSPECT:
            self._check_sense(request)
        return answers

    def _check_ids(self, queries: list[Query]) -> None:
        size = self.description.vocabulary
        if self.description.backend.get_vocab_size() <= size:
            return
        last = max((max(each.ids + each.targets) for each in queries), default=0)
        if last >= size:
            starts = last in self.framing.before and self.kind == "causal"
            raise ModelError(
                f"Cannot score with {self.name}: its tokenizer gives the "
                f"{'start ' * starts}token {self.decode(last)!r} the number {last}, "
                f"but the model has only {size} embeddings. Use the tokenizer that it "
                f"was trained with{', or --no-bos' * starts}."
            )

    def _beyond_a_guess(self, answers: Answers) -> float:
        scores = [
            own[:, 0] for _, own in zip(range(200), answers.values(), strict=False)
        ]
        mean = -float(np.concatenate(scores).mean()) if scores else 0
        return mean - math.log(self.description.vocabulary)

    def _check_sense(self, request: Request) -> None:
        """The user's texts may be odd, so ordinary text decides."""
        self._is_suspect = False
        passage = Passage(SAMPLE_TEXT[:68], (0, 68), ("",), "")
        (text,) = self.encode([passage])
        asked = self._queries(text, range(1, len(text.ids)), request.measure)
        plain = replace(request, readout=TARGET_ONLY, progress=False)
        excess = self._beyond_a_guess(
            self._answer([query for _, query in asked], plain)
        )
        if excess > SUSPECT and self.kind != "encoder-decoder":
            self._is_suspect = True
            warn(
                f"{self.name} is suspect: on ordinary English it does {excess:.1f} "
                "nats a token worse than a uniform guess. Its weights may be damaged, "
                "or its tokenizer may be another model's."
            )

    def encode(self, passages: Sequence[Passage]) -> Iterable[Encoded]:
        if self.kind == "causal":
            return self._encode([passage.string for passage in passages])
        if self.kind == "masked":
            whole = self._encode([passage.string for passage in passages])
            return (
                text._replace(words=word_numbers(passage, text.offsets))
                for passage, text in zip(passages, whole, strict=True)
            )
        starts = [
            len(p.string) - len(p.string[p.text_start :].lstrip()) for p in passages
        ]
        contexts = self._encode([p.string[: p.text_start] for p in passages])
        texts = self._encode(
            [p.string[i:] for p, i in zip(passages, starts, strict=True)]
        )
        return [
            Encoded(
                [*context.ids, *text.ids],
                [*context.offsets, *((a + start, b + start) for a, b in text.offsets)],
                unknown=[
                    *context.unknown,
                    *(i + len(context.ids) for i in text.unknown),
                ],
                context=len(context.ids),
            )
            for context, text, start in zip(contexts, texts, starts, strict=True)
        ]

    def _encode(self, strings: list[str]) -> Iterator[Encoded]:
        backend, unknown = self.description.backend, self.description.unknown
        batches = (
            backend.encode_batch(strings[i : i + AT_ONCE], add_special_tokens=False)
            for i in range(0, len(strings), AT_ONCE)
        )
        for each in chain.from_iterable(batches):
            ids = each.ids
            lacking = (
                [i for i, id_ in enumerate(ids) if id_ == unknown]
                if unknown in ids
                else ()
            )
            yield Encoded(ids, each.offsets, unknown=lacking)

    def decode(self, token_id: int) -> str:
        return self.description.backend.id_to_token(token_id) or ""

    def spell(self, token_id: int) -> str:
        text = self.description.backend.decode([token_id], False)
        return text.strip() or text

    def as_chat(self, messages: list[dict[str, str]], *, thinking: bool) -> str | None:
        if self.kind != "causal" or not self.tokenizer.chat_template:
            return None
        from jinja2 import TemplateError

        template = TODAY.sub(
            lambda call: repr(CHAT_DATE.strftime(call[2])),
            self.tokenizer.get_chat_template(),
        )
        try:
            return self.tokenizer.apply_chat_template(
                messages,
                chat_template=template,
                tokenize=False,
                add_generation_prompt=True,
                enable_thinking=thinking,
            )
        except TemplateError as error:
            system, *rest = messages
            if system["role"] != "system":
                raise ModelError(
                    f"The chat template of {self.name} refused the prompt: {error}"
                ) from None
        # Some templates, such as Gemma's, have no place for a system message.
        first = rest[0] | {"content": f"{system['content']}\n\n{rest[0]['content']}"}
        return self.as_chat([first, *rest[1:]], thinking=thinking)

    @property
    def network(self) -> Any:
        return cast(Any, self.engine).network

    def opening_ids(self, prompt: str, start: str, *, bos: bool) -> tuple[int, ...]:
        """What the network is given, to write after a prompt and a reply's start."""
        before = self.framing.before
        if self.kind == "causal":
            ids = tuple(next(self._encode([prompt + start])).ids)
            return before + ids if bos and ids[: len(before)] != before else ids
        source, own = (each.ids for each in self._encode([prompt, start.lstrip()]))
        assert self.framing.decoder_start is not None
        decoder = (DECODER_STARTS, self.framing.decoder_start, *before, *own)
        return (*before, *source, *self.framing.after, *decoder)

    def last_part(self, string: str, room: int) -> str:
        """As much of a string's end as leaves `room` for more tokens in the window."""
        starts = [start for start, _ in next(self._encode([string])).offsets]
        most = max(self.framing.window - room, self.framing.window // 2)
        return string[starts[-most] :] if len(starts) > most else string

    def continuation(self, tokens: Sequence[int]) -> str:
        """As they read after other text. Alone, some tokenizers drop a first space."""
        decode = self.description.backend.decode
        return decode([*self._anchor, *tokens], False)[len(decode(self._anchor)) :]

    @cached_property
    def _anchor(self) -> Sequence[int]:
        return next(self._encode(["a"])).ids

    def end_tokens(self) -> set[int]:
        declared = self.network.model.generation_config.eos_token_id
        ends = declared if isinstance(declared, list) else [declared]
        return {each for each in (*ends, self.description.end) if each is not None}

    @cached_property
    def word_boundaries(self) -> tuple[int, ...]:
        if self.kind != "causal":
            return ()
        mark = self.decode(next(self._encode(["a a"])).ids[-1])[0]
        if (
            mark not in "\u0120\u2581"
        ):  # The space of byte-level BPE and of SentencePiece.
            return ()
        vocabulary = self.description.backend.get_vocab()
        starts = {i for token, i in vocabulary.items() if token[:1] == mark}
        if self.description.end is not None:
            starts.add(self.description.end)
        return tuple(sorted(i for i in starts if i < self.description.vocabulary))

    def start_engine(self) -> Engine:
        from psylm.scoring.families.weights import Weights

        weights, budget = Weights(self.files, self.runtime), self.runtime.batch_tokens
        if self.runtime.engine == "minicons" or self.kind == "encoder-decoder":
            from psylm.scoring.engines.minicons import MiniconsEngine
            from psylm.scoring.engines.self_check import declared_attention

            model = weights.load(declared_attention(self.config))
            return MiniconsEngine(model, self.tokenizer, self.kind, budget)
        from psylm.scoring.engines.fast import FastEngine
        from psylm.scoring.engines.self_check import SelfCheck

        size = self.description.vocabulary
        sample = next(self._encode([SAMPLE_TEXT]))
        sample = sample._replace(ids=[each % size for each in sample.ids])
        before = tuple(each % size for each in self.framing.before)
        framing = replace(self.framing, before=before)
        check = SelfCheck(
            self.name, self.config, framing, sample, self.runtime.tolerance
        )
        return FastEngine(weights, check, budget)
