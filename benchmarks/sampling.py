"""Time psylm's sampling against transformers' batched `generate`, side by side.

    ./run exec python benchmarks/sampling.py [MODEL]

Both draw 100 replies to each of 50 animacy stories, from the whole distribution, and
end a reply at the model's end token or after 12 tokens. Loading is left out. `generate`
gets the batch size that was fastest on the first stories.
"""

import sys
import time

import torch
import transformers

import psylm
from psylm.materials.loading import one_study
from psylm.products import processor_name
from psylm.scoring.model import Request
from psylm.scoring.options import Measure
from psylm.scoring.sampling import Opening, Sampling, sample_texts

STORIES, SAMPLES, TOKENS = 50, 100, 12


def never(*_):
    return False


def timed(work, *arguments):
    start = time.perf_counter()
    result = work(*arguments)
    return time.perf_counter() - start, result


def generate(network, prompts, rows):
    replies = []
    for ids in prompts:
        for _ in range(SAMPLES // rows):
            written = network.generate(
                torch.tensor([ids]),
                do_sample=True,
                top_k=0,
                top_p=1.0,
                temperature=1.0,
                max_new_tokens=TOKENS,
                num_return_sequences=rows,
            )
            replies += written[:, len(ids) :].tolist()
    return replies


if __name__ == "__main__":
    transformers.logging.set_verbosity_error()
    name = sys.argv[1] if sys.argv[1:] else "distilbert/distilgpt2"
    contexts = one_study("animacy").stimuli["context"].drop_duplicates()
    stories = contexts.sample(STORIES, random_state=1).tolist()
    model = psylm.load_model(name, device="cpu")
    network = transformers.AutoModelForCausalLM.from_pretrained(name, dtype="float32")
    prompts = [model.opening_ids(story, "", bos=True) for story in stories]
    rows = min((25, 50, 100), key=lambda n: timed(generate, network, prompts[:1], n)[0])
    request = Request(Measure(), cache=False, progress=False)
    settings = list(map(Opening, stories)), Sampling(SAMPLES, TOKENS), never, request
    ours, texts = timed(sample_texts, model, *settings)
    theirs, replies = timed(generate, network, prompts, rows)
    sizes = [
        sum(len(each.text) for own in texts for each in own),
        sum(map(len, model.tokenizer.batch_decode(replies, skip_special_tokens=True))),
    ]
    print(f"{name} on {processor_name()}, {torch.get_num_threads()} threads")
    print(f"psylm:    {ours:6.1f} s for {sizes[0]:,} characters")
    print(f"generate: {theirs:6.1f} s for {sizes[1]:,} characters ({rows} at a time)")
    print(f"speed-up: {theirs / ours:.1f}x")
