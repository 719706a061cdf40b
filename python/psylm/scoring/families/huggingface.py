"""Language models from the Hugging Face Hub or a folder."""

import sys
import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import date
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import Any, cast

import transformers
from jinja2 import TemplateError
from transformers.models.auto import modeling_auto

from psylm.errors import ModelError
from psylm.materials.passages import Passage
from psylm.scoring.chat import THOUGHT_ENDS
from psylm.scoring.engines.interface import DECODER_STARTS, Engine
from psylm.scoring.families.revisions import folder_revision, hub_revision
from psylm.scoring.model import LanguageModel
from psylm.scoring.options import Runtime
from psylm.scoring.queries import Encoded, Framing, word_numbers

SAMPLE_TEXT = (
    "The old dog that two girls saw near our house was not very hungry. It slept by "
    "the door until noon, when a van stopped outside and somebody rang the bell. Who "
    "could it be? The dog that the girls saw did not care."
)
# For models without a limit of their own, and to bound the memory of those whose limit
# is far beyond any stimulus.
MAX_WINDOW = 8192
AT_ONCE = 500  # Texts to tokenize: enough for every core, and few enough for its cache.
# Some chat templates print today's date, and scores would then change by the day.
CHAT_DATE = date(2024, 7, 26)
FAMILIES = {
    "causal": "AutoModelForCausalLM",
    "masked": "AutoModelForMaskedLM",
    "encoder-decoder": "AutoModelForSeq2SeqLM",
}
# Loading changes global settings in transformers and torch, so threads take turns.
_loading_lock = threading.RLock()


class HuggingFaceModel(LanguageModel):
    def __init__(self, name: str, runtime: Runtime) -> None:
        self._settings: dict[str, Any] = {
            "trust_remote_code": runtime.trust_remote_code
        }
        if (folder := Path(name).expanduser()).is_dir():
            self._source, revision = str(folder), folder_revision(folder)
        else:
            self._source, _, asked = name.partition("@")
            revision = self._settings["revision"] = hub_revision(
                self._source, asked or None
            )
        super().__init__(name, runtime, revision)
        with self._loading():
            self.config = self._load(transformers.AutoConfig)
            self.tokenizer = self._load(transformers.AutoTokenizer)
        self.kind = self._find_kind()
        self._check_tokenizer()
        self.framing = self._find_framing()
        if self.kind == "masked":
            self.blank_filler = self.tokenizer.mask_token
        self.may_think = bool(THOUGHT_ENDS.search(str(self.tokenizer.chat_template)))

    def record(self) -> dict[str, Any]:
        return super().record() | {"start_token": bool(self.framing.before)}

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
        backend = self.tokenizer.backend_tokenizer
        backend.no_truncation()
        backend.no_padding()
        # Byte-level tokenizers give their start token as the unknown one, too.
        unknown = self.tokenizer.unk_token_id
        if unknown in self.framing.before:
            unknown = None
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
        return self.tokenizer.convert_ids_to_tokens(token_id) or ""

    def spell(self, token_id: int) -> str:
        text = self.tokenizer.decode([token_id])
        return text.strip() or text

    def as_chat(self, messages: list[dict[str, str]], *, thinking: bool) -> str | None:
        if self.kind != "causal" or not self.tokenizer.chat_template:
            return None
        try:
            return self.tokenizer.apply_chat_template(
                messages,
                tokenize=False,
                add_generation_prompt=True,
                enable_thinking=thinking,
                strftime_now=CHAT_DATE.strftime,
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
        decode = self.tokenizer.backend_tokenizer.decode
        return decode([*self._anchor, *tokens], False)[len(decode(self._anchor)) :]

    @cached_property
    def _anchor(self) -> Sequence[int]:
        return next(self._encode(["a"])).ids

    def end_tokens(self) -> set[int]:
        declared = self.network.model.generation_config.eos_token_id
        ends = declared if isinstance(declared, list) else [declared]
        return {*ends, self.tokenizer.eos_token_id} - {None}

    @cached_property
    def word_boundaries(self) -> tuple[int, ...]:
        if self.kind != "causal":
            return ()
        mark = self.decode(next(self._encode(["a a"])).ids[-1])[0]
        if (
            mark not in "\u0120\u2581"
        ):  # The space of byte-level BPE and of SentencePiece.
            return ()
        starts = {
            i for token, i in self.tokenizer.get_vocab().items() if token[:1] == mark
        }
        return tuple(sorted(starts | {self.tokenizer.eos_token_id} - {None}))

    def start_engine(self) -> Engine:
        budget = self.runtime.batch_tokens
        if self.runtime.engine == "minicons" or self.kind == "encoder-decoder":
            from psylm.scoring.engines.minicons import MiniconsEngine

            return MiniconsEngine(
                self.load_weights(), self.tokenizer, self.kind, budget
            )
        from psylm.scoring.engines.fast import FastEngine

        sample = next(self._encode([SAMPLE_TEXT]))
        return FastEngine(
            self.load_weights,
            framing=self.framing,
            sample=sample,
            tolerance=self.runtime.tolerance,
            batch_tokens=budget,
        )

    def load_weights(self) -> Any:
        from psylm.scoring.devices import check_room, placement

        where = placement(self.runtime.device)
        family = getattr(transformers, FAMILIES[self.kind])
        with self._loading():
            if self.may_not_fit:
                trust = self.runtime.trust_remote_code
                check_room(
                    lambda: family.from_config(self.config, trust_remote_code=trust),
                    where,
                )
            model, report = self._load(
                family,
                dtype=self.runtime.dtype,
                device_map=where,
                output_loading_info=True,
            )
        if missing := sorted(report["missing_keys"]):
            # transformers fills these with random numbers and carries on.
            raise ModelError(
                f"Cannot score with {self.name}: its checkpoint lacks {len(missing)} "
                f"weights of a {self.kind} language model, such as {missing[0]}. Use a "
                "checkpoint that still has its language-model head."
            )
        return model.eval().requires_grad_(False)

    def _load(self, family: Any, **options: Any) -> Any:
        return family.from_pretrained(self._source, **self._settings, **options)

    @contextmanager
    def _loading(self) -> Iterator[None]:
        _loading_lock.acquire()
        logging = transformers.utils.logging
        verbosity, bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
        logging.set_verbosity_error()
        if not sys.stderr.isatty():
            logging.disable_progress_bar()
        try:
            yield
        except Exception as error:  # Damaged files raise errors of many kinds.
            cause = str(error).strip().split("\n")[0]
            if "trust_remote_code" in str(error):
                cause = (
                    "it comes with code of its own. If you trust its authors, allow "
                    "that code to run with --trust-remote-code."
                )
            raise ModelError(f"Cannot load {self.name}: {cause}") from error
        finally:
            logging.set_verbosity(verbosity)
            if bars:
                logging.enable_progress_bar()
            _loading_lock.release()

    def _find_kind(self) -> str:
        config = self.config
        if config.is_encoder_decoder:
            if (
                config.model_type
                in modeling_auto.MODEL_FOR_SEQ_TO_SEQ_CAUSAL_LM_MAPPING_NAMES
            ):
                return "encoder-decoder"
        else:
            declared = [*(config.architectures or ()), *getattr(config, "auto_map", ())]
            masked = (
                config.model_type in modeling_auto.MODEL_FOR_MASKED_LM_MAPPING_NAMES
            )
            causal = (
                config.model_type in modeling_auto.MODEL_FOR_CAUSAL_LM_MAPPING_NAMES
            )
            masked |= any(name.endswith("ForMaskedLM") for name in declared)
            causal |= any(name.endswith("ForCausalLM") for name in declared)
            # BERT's family can also be built as a decoder, which its config then says.
            if masked and not getattr(config, "is_decoder", False):
                return "masked"
            if causal:
                return "causal"
        raise ModelError(
            f"Cannot score with {self.name}: a {config.model_type} model is not a "
            "causal, masked or encoder-decoder language model."
        )

    def _check_tokenizer(self) -> None:
        tokenizer = self.tokenizer
        if not hasattr(tokenizer, "backend_tokenizer"):
            lack = "gives no character offsets, so tokens cannot be matched to spans"
        elif len(tokenizer) <= len(tokenizer.all_special_ids):
            lack = "has no vocabulary"
        elif self.kind == "masked" and tokenizer.mask_token_id is None:
            lack = "has no mask token"
        else:
            return
        raise ModelError(
            f"Cannot score with {self.name}: its tokenizer {lack}. Use a copy of the "
            "model that comes with a complete tokenizer.json."
        )

    def _find_framing(self) -> Framing:
        tokenizer, config = self.tokenizer, self.config.get_text_config()
        limit = getattr(config, "max_position_embeddings", None) or MAX_WINDOW
        window = min(limit if limit > 0 else MAX_WINDOW, MAX_WINDOW)
        if self.kind == "causal":
            starts = (tokenizer.bos_token_id, getattr(config, "bos_token_id", None))
            valid = [i for i in starts if i is not None and 0 <= i < len(tokenizer)]
            return Framing(window, before=tuple(valid[:1]))
        marker = tokenizer.mask_token or tokenizer.unk_token
        framed = tokenizer(marker)["input_ids"]
        middle = framed.index(tokenizer.convert_tokens_to_ids(marker))
        special = set(tokenizer.all_special_ids)
        # RoBERTa's family numbers its positions from 2, in a table 2 longer than usual.
        window -= 2 if window % 64 == 2 else 0
        return Framing(
            min(window, tokenizer.model_max_length),
            before=tuple(i for i in framed[:middle] if i in special),
            after=tuple(i for i in framed[middle + 1 :] if i in special),
            mask=tokenizer.mask_token_id if self.kind == "masked" else None,
            decoder_start=getattr(self.config, "decoder_start_token_id", None),
        )
