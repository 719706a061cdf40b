"""Read a transformer's configuration and tokenizer, and describe it."""

import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import Any

import transformers
from tokenizers import Tokenizer
from transformers.models.auto import modeling_auto
from transformers.utils import cached_file

from psylm.errors import ModelError
from psylm.scoring.chat import THOUGHT_ENDS
from psylm.scoring.families.description import Description
from psylm.scoring.families.revisions import Location
from psylm.scoring.queries import Framing

# For models without a limit of their own, and to bound the memory of those whose limit
# is far beyond any stimulus.
MAX_WINDOW = 8192
TOKENIZER_SAMPLES = (
    "The dog chased a cat. It didn't run, did it?",
    "Él pagó 1,250.75 € – «¿Qué?»\nÜbermäßig: 北京に行く। नमस्ते",
)
FAMILIES = {
    "causal": "AutoModelForCausalLM",
    "masked": "AutoModelForMaskedLM",
    "encoder-decoder": "AutoModelForSeq2SeqLM",
}
# Loading changes global settings in transformers and torch, so threads take turns.
_loading_lock = threading.RLock()


class Pretrained:
    """The files at `base`, with any LoRA `adapter` on top."""

    def __init__(
        self, name: str, base: Location, adapter: Location | None, trust: bool
    ) -> None:
        self.name, self.base, self.adapter, self.trust = name, base, adapter, trust

    def load(self, family: Any, where: Location | None = None, **options: Any) -> Any:
        source, revision = where or self.base
        return family.from_pretrained(
            source, revision=revision, trust_remote_code=self.trust, **options
        )

    def file(self, name: str, where: Location | None = None) -> str | None:
        source, revision = where or self.base
        return cached_file(
            source,
            name,
            revision=revision,
            _raise_exceptions_for_missing_entries=False,
            _raise_exceptions_for_connection_errors=False,
        )

    @contextmanager
    def loading(self) -> Iterator[None]:
        _loading_lock.acquire()
        logging = transformers.utils.logging
        verbosity, bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
        logging.set_verbosity_error()
        if not sys.stderr.isatty():
            logging.disable_progress_bar()
        try:
            yield
        except ModelError:
            raise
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

    @cached_property
    def config(self) -> Any:
        with self.loading():
            return self.load(transformers.AutoConfig)

    @cached_property
    def tokenizer(self) -> Any:
        """transformers rebuilds a tokenizer from its class's name, which some
        checkpoints give wrongly. Their tokenizer.json is what they were trained
        with."""
        with self.loading():
            own = self.adapter and self.file("tokenizer_config.json", self.adapter)
            where = self.adapter if own else self.base
            tokenizer = self.load(transformers.AutoTokenizer, where, config=self.config)
            if file := self.file("tokenizer.json", where):
                saved = Tokenizer.from_file(file)
                saved.no_padding()
                if any(
                    saved.encode(text, add_special_tokens=False).ids
                    != tokenizer(text, add_special_tokens=False)["input_ids"]
                    for text in TOKENIZER_SAMPLES
                ):
                    return transformers.PreTrainedTokenizerFast(
                        tokenizer_object=saved,
                        chat_template=tokenizer.chat_template,
                        model_max_length=tokenizer.model_max_length,
                        **tokenizer.special_tokens_map,
                    )
            return tokenizer

    @cached_property
    def family(self) -> Any:
        kind = self.kind
        text_only = modeling_auto.MODEL_FOR_CAUSAL_LM_MAPPING_NAMES
        if (
            kind == "causal"
            and self._reads_images
            and self.config.model_type not in text_only
        ):
            return transformers.AutoModelForImageTextToText
        return getattr(transformers, FAMILIES[kind])

    @property
    def _reads_images(self) -> bool:
        names = modeling_auto.MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING_NAMES
        return self.config.model_type in names

    @cached_property
    def kind(self) -> str:
        config, kind = self.config, self.config.model_type
        if config.is_encoder_decoder:
            if kind in modeling_auto.MODEL_FOR_SEQ_TO_SEQ_CAUSAL_LM_MAPPING_NAMES:
                return "encoder-decoder"
        else:
            declared = [*(config.architectures or ()), *getattr(config, "auto_map", ())]
            masked = kind in modeling_auto.MODEL_FOR_MASKED_LM_MAPPING_NAMES
            causal = kind in modeling_auto.MODEL_FOR_CAUSAL_LM_MAPPING_NAMES
            masked |= any(name.endswith("ForMaskedLM") for name in declared)
            causal |= any(name.endswith("ForCausalLM") for name in declared)
            # BERT's family can also be built as a decoder, which its config then says.
            if masked and not getattr(config, "is_decoder", False):
                return "masked"
            if causal or self._reads_images:
                return "causal"
        raise ModelError(
            f"Cannot score with {self.name}: a {kind} model is not a causal, masked or "
            "encoder-decoder language model."
        )

    def describe(self) -> Description:
        kind, tokenizer, config = (
            self.kind,
            self.tokenizer,
            self.config.get_text_config(),
        )
        self._check_tokenizer()
        framing, width = self._framing(), getattr(config, "hidden_size", 1024)
        inner = getattr(config, "intermediate_size", None) or 4 * width
        # Where the inner layer is not four times as wide, it is usually gated.
        layer = 4 * width**2 + (2 if inner == 4 * width else 3) * width * inner
        return Description(
            kind,
            framing,
            tokenizer.backend_tokenizer.to_str(),
            # Byte-level tokenizers give their start token as the unknown one, too.
            None
            if tokenizer.unk_token_id in framing.before
            else tokenizer.unk_token_id,
            tokenizer.eos_token_id,
            tokenizer.mask_token,
            bool(THOUGHT_ENDS.search(str(tokenizer.chat_template))),
            getattr(config, "vocab_size", None) or len(tokenizer),
            width,
            layer * getattr(config, "num_hidden_layers", 12),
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

    def _framing(self) -> Framing:
        tokenizer, config = self.tokenizer, self.config.get_text_config()
        limit = getattr(config, "max_position_embeddings", None) or MAX_WINDOW
        window = min(limit if limit > 0 else MAX_WINDOW, MAX_WINDOW)
        framed = tokenizer("a", return_special_tokens_mask=True)
        ids, added = framed["input_ids"], framed["special_tokens_mask"]
        before = tuple(ids[: added.index(0)])
        if self.kind == "causal":
            starts = (tokenizer.bos_token_id, getattr(config, "bos_token_id", None))
            valid = [i for i in starts if i is not None and 0 <= i < len(tokenizer)]
            return Framing(window, before=before or tuple(valid[:1]))
        # RoBERTa's family numbers its positions from 2, in a table 2 longer than usual.
        window -= 2 if window % 64 == 2 else 0
        return Framing(
            min(window, tokenizer.model_max_length),
            before=before,
            after=tuple(ids[len(ids) - added[::-1].index(0) :]),
            mask=tokenizer.mask_token_id if self.kind == "masked" else None,
            decoder_start=getattr(self.config, "decoder_start_token_id", None),
        )
