"""Tokens per second, in turns; and perplexity."""

from __future__ import annotations

import math
import time
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pydoc_data.topics import topics

import numpy as np

from bench.compare import pause
from bench.generation.engines import Engine
from bench.language_models import SMOLLM2, checkpoint_path

NEW_TOKENS = 64
PERPLEXITY_WINDOW = 512

Seconds = dict[str, list[float]]


def prose(count: int) -> list[int]:
    """The first tokens of some pages of Python's language reference, which every Python has."""
    from tokenizers import Tokenizer

    pages = ("objects", "execmodel", "exceptions", "import")
    text = "\n\n".join(" ".join(topics[page].split()) for page in pages)
    tokens = Tokenizer.from_file(f"{checkpoint_path(SMOLLM2)}/tokenizer.json").encode(text).ids
    return list(tokens[:count])


def _timed(work: Callable[[], None]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def time_in_turns(
    engines: Mapping[str, Engine], prompt: Sequence[int], rounds: int
) -> tuple[Seconds, Seconds]:
    """Each engine's seconds for each token in each round: of the prompt, and of those after it."""
    reading: Seconds = {name: [] for name in engines}
    decoding: Seconds = {name: [] for name in engines}
    order = list(engines)
    for _ in range(rounds):
        for name in order:
            engine = engines[name]
            pause()
            engine.reset()  # A short run first, so that the threads are awake.
            engine.read(prompt[:16])
            engine.generate(4)
            engine.reset()
            reading[name].append(_timed(partial(engine.read, prompt)) / len(prompt))
            decoding[name].append(_timed(partial(engine.generate, NEW_TOKENS)) / NEW_TOKENS)
        order.append(order.pop(0))
    return reading, decoding


def perplexity(engine: Engine, tokens: Sequence[int]) -> float:
    """Token by token, as generation runs the model."""
    losses = []
    for index in range(len(tokens) - 1):
        if index % PERPLEXITY_WINDOW == 0:
            engine.reset()
        engine.read([tokens[index]])
        logits = engine.logits()
        shifted = logits - logits.max()
        losses.append(math.log(np.exp(shifted).sum()) - float(shifted[tokens[index + 1]]))
    return math.exp(sum(losses) / len(losses))
