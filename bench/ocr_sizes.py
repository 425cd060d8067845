"""Calls of each of rapidocr's three models in which no two inputs have the same size."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image

from bench.programs import read_page
from bench.recording import Model, Recording, Run, record

# More than the 16 sets of sizes that Ferrule stays bound to, so that each is new in every pass.
CALLS = 18

# By the order in which rapidocr loads them: the batch, height and width of each call.
SIZES: dict[str, Callable[[int], tuple[int, int, int]]] = {
    "detect": lambda call: (1, 32 * (9 + 5 * call % CALLS), 32 * (13 + call)),
    "classify": lambda call: (1 + call % 6, 48, 192 + 16 * (call // 6)),
    "recognise": lambda call: (1 + call % 3, 48, 320 + 41 * (5 * call % CALLS)),
}


def _calls(index: int, folder: Path) -> Recording:
    """The model's input from a real page, stretched to each size."""
    real = record(read_page(folder), folder)
    ((name, seen),) = next(run for run in real.runs if run.model == index).feeds.items()
    runs = []
    for batch, height, width in map(list(SIZES.values())[index], range(CALLS)):
        planes = [Image.fromarray(plane).resize((width, height)) for plane in seen[0]]
        runs.append(Run(0, None, {name: np.tile(np.array(planes), (batch, 1, 1, 1))}))
    return Recording([Model(real.models[index].source, 0)], runs)


RECORDINGS: dict[str, Callable[[Path], Recording]] = {
    f"rapidocr-{name}": partial(_calls, index) for index, name in enumerate(SIZES)
}
