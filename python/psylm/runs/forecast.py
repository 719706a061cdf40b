"""Tell the user what a run will download, about how long it will take, and each model's
rates as they come."""

from dataclasses import replace

import numpy as np
import pandas as pd

from psylm.materials.study import Study
from psylm.prompting.local import can_answer
from psylm.runs.measuring import as_scored
from psylm.runs.planning import Plan
from psylm.runs.predictors import readout_for
from psylm.scoring.engines.packing import shared_lengths
from psylm.scoring.families.huggingface import HuggingFaceModel
from psylm.scoring.families.revisions import bytes_to_download
from psylm.scoring.tokens import locate_tokens

# The texts that stand for all: runs of neighbours, since those share their beginnings.
RUNS, RUN_LENGTH = 4, 256
SHARE_OF_RATE = 0.75  # Of the processor's best, which scoring reaches.
CHARACTERS_A_TOKEN, REPLY_TOKENS, WORD_TOKENS = 4, 24, 2
MOST_CELLS = 8


def forecast(plan: Plan) -> str:
    """Nothing is said of a run whose scores are cached."""
    models = [m for m in plan.models.values() if isinstance(m, HuggingFaceModel)]
    work = {model: needed for model in models if (needed := _operations(plan, model))}
    sizes = {model.name: bytes_to_download(model.base) for model in work}
    lines = [
        f"To download: {name}, {size / 1e9:.2g} GB"
        for name, size in sizes.items()
        if size
    ]
    if work and "scheduler" not in plan.options.runtime:
        from psylm.products import matrix_rate
        from psylm.scoring.devices import choose_device, device_name

        device = choose_device(models[0].runtime.device)
        minutes = sum(work.values()) / (SHARE_OF_RATE * matrix_rate(device)) / 60
        length = (
            "under a minute"
            if minutes < 1
            else f"about {minutes / 60:.1f} hours"
            if minutes > 90
            else f"about {minutes:.0f} minute{'s' * (minutes >= 1.5)}"
        )
        after = ", once they are downloaded" * bool(lines)
        lines.append(f"The models will take {length} on {device_name(device)}{after}.")
    return "\n".join(lines)


def _operations(plan: Plan, model: HuggingFaceModel) -> float:
    """Prompts are taken to be cached where the scores are."""
    sizes, request, passages = (
        model.description,
        plan.options.request,
        plan.study.passages,
    )
    tokens = reads = 0.0
    if plan.score:
        starts = np.linspace(0, max(len(passages) - RUN_LENGTH, 0), RUNS).astype(int)
        chosen = sorted(
            {i for start in starts for i in range(start, start + RUN_LENGTH)}
        )
        sample = [passages[index] for index in chosen if index < len(passages)]
        sample = as_scored(plan.study, model, sample, plan.all_variants)
        request = replace(request, readout=readout_for(plan.study, model))
        queries = model.uncached(*locate_tokens(model, sample, "first")[:2], request)
        if not queries:
            return 0
        sequences = sorted({query.ids for query in queries})
        shared = sum(shared_lengths(sequences)) if model.kind == "causal" else 0
        scale = len(passages) / len(sample)
        tokens = (sum(map(len, sequences)) - shared) * scale
        reads = sum(len(query.targets) for query in queries) * scale
    for each in filter(lambda task: can_answer(model, task), plan.local_tasks):
        texts = sorted(tuple(map(ord, each.plain(q))) for q in each.questions)
        shares = each.is_closed and model.kind == "causal"
        length = sum(map(len, texts)) - (sum(shared_lengths(texts)) if shares else 0)
        written = WORD_TOKENS if each.task == "cloze" else REPLY_TOKENS
        written *= len(texts) * each.settings.repeats * (not each.is_closed)
        tokens, reads = tokens + length / CHARACTERS_A_TOKEN + written, reads + written
    return 2 * (tokens * sizes.weights + reads * sizes.width * sizes.vocabulary)


def describe_rates(study: Study, name: str, trials: pd.DataFrame) -> str:
    """Plain counts, for someone who is waiting. R computes all that is reported."""
    if not (known := trials.dropna(subset="outcome")).size:
        return ""
    layout, choice = study.settings.stimuli, study.settings.choice
    outcomes = known["outcome"].astype(float) + 1e-9  # Halves round up, as in R's text.
    did = f"chose {choice.option}" if choice else "was correct"
    line = f"{name} {did} in {outcomes.mean():.0%} of {len(known):,} trials"
    if keys := layout.by or layout.factors:
        rates = outcomes.groupby(known[keys].agg(", ".join, axis=1), sort=False).mean()
        if len(rates) <= MOST_CELLS:
            line += (
                f" ({'; '.join(f'{cell}: {rate:.0%}' for cell, rate in rates.items())})"
            )
    return line
