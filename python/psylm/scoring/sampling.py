"""Have a model continue some texts, with a seed, and keep what it wrote."""

import json
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING, NamedTuple

from psylm.errors import ModelError
from psylm.progress import progress_bar
from psylm.scoring.cache import scoring_code
from psylm.scoring.model import LanguageModel, Request
from psylm.store import Store, digest

if TYPE_CHECKING:
    from psylm.scoring.families.huggingface import HuggingFaceModel

# Given a prompt and what has been written after it, whether that is enough.
Stop = Callable[[str, str], bool]


@dataclass(frozen=True)
class Sampling:
    """At a `temperature` of 0, the likeliest token is always taken."""

    samples: int
    max_tokens: int
    temperature: float = 1
    seed: int = 1


class Opening(NamedTuple):
    """The model has read `prompt` and written `start`. An encoder gets the prompt."""

    prompt: str
    start: str = ""


class Written(NamedTuple):
    """`end` is "stop" if the model ended it, "length" if its tokens ran out, and
    "enough" if the caller's rule did."""

    text: str
    end: str


def writer(model: LanguageModel) -> HuggingFaceModel:
    """The model, if it can write."""
    from psylm.scoring.families.huggingface import HuggingFaceModel

    if not isinstance(model, HuggingFaceModel) or model.kind == "masked":
        raise ModelError(
            f"{model.name} cannot write text. Use a causal transformer, such as "
            "distilbert/distilgpt2. `psylm predict --top-k` lists any model's "
            "likeliest tokens."
        )
    if model.runtime.scheduler:
        raise ModelError(
            f"{model.name} cannot write on a cluster. Leave out --scheduler."
        )
    return model


def sample_texts(
    model: LanguageModel,
    openings: Sequence[Opening],
    sampling: Sampling,
    stop: Stop,
    request: Request,
) -> list[list[Written]]:
    """The samples after each opening. They are drawn from the whole distribution."""
    model = writer(model)
    distinct = list(dict.fromkeys(openings))
    keys = [digest(json.dumps(each).encode()) for each in distinct]
    identity = (
        scoring_code(),
        model.revision,
        model.runtime.precision,
        request.measure.bos,
        sampling,
        stop.__qualname__,
    )
    with Store("samples", identity, enabled=request.cache) as store:
        found = store.get(keys)
        missing = [index for index, key in enumerate(keys) if key not in found]
        if missing:
            batches = _sample(
                model, [distinct[i] for i in missing], sampling, stop, request
            )
            with progress_bar(
                model.name,
                "prompts",
                request.progress,
                total=len(keys),
                initial=len(found),
            ) as bar:
                for batch in batches:
                    new = {
                        keys[missing[index]]: json.dumps(texts).encode()
                        for index, texts in batch.items()
                    }
                    store.put(new.items())
                    found |= new
                    bar.update(len(new))
    written = {
        opening: [Written(*each) for each in json.loads(found[key])]
        for opening, key in zip(distinct, keys, strict=True)
    }
    return [written[opening] for opening in openings]


def _sample(
    model: HuggingFaceModel,
    openings: list[Opening],
    sampling: Sampling,
    stop: Stop,
    request: Request,
) -> Iterator[dict[int, list[Written]]]:
    from psylm.scoring.devices import is_out_of_memory
    from psylm.scoring.engines.sampling import Prompt, Sampler, Tokens

    model.prepare()
    network = model.network
    ends, strings = model.end_tokens(), [each.prompt + each.start for each in openings]
    prompts = []
    for opening in openings:
        ids = model.opening_ids(*opening, bos=request.measure.bos)
        if not 0 < len(ids) < model.framing.window:
            raise ModelError(
                f"{model.name} reads 1 to {model.framing.window - 1:,} tokens, and the "
                f"prompt that begins {opening.prompt[:40]!r} has {len(ids):,}."
            )
        steps = min(sampling.max_tokens, model.framing.window - len(ids))
        prompts.append(Prompt(ids, sampling.samples, steps, sampling.seed))

    def read(index: int, tokens: Tokens) -> Written:
        if tokens[-1] in ends:
            return Written(model.continuation(tokens[:-1]), "stop")
        text = model.continuation(tokens)
        # A character may take several tokens.
        enough = not text.endswith("\ufffd") and stop(strings[index], text)
        return Written(text, "enough" if enough else "length")

    sampler = Sampler(
        network, prompts, sampling.temperature, lambda *at: read(*at).end != "length"
    )
    try:
        for batch in sampler.batches():
            once = cache(read)
            yield {i: [once(i, each) for each in own] for i, own in batch.items()}
    except (RuntimeError, MemoryError, FloatingPointError) as error:
        if isinstance(error, FloatingPointError):
            cause = "gave values that are no numbers"
        elif is_out_of_memory(error):
            cause = "ran out of memory"
        else:
            raise
        raise ModelError(
            f"{model.name} {cause} on {network.device} as it wrote. Try --device cpu, "
            "in float32."
        ) from None
