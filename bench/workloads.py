"""What the benchmark times: a model, and inputs for it."""

from __future__ import annotations

import itertools
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bench.models import PHOTOS, imagenet_batch

Feeds = dict[str, NDArray[Any]]


@dataclass(frozen=True)
class Workload:
    title: str
    model: str  # One of models.RECIPES.
    feeds: Callable[[int], Feeds]  # Takes the batch size.


def _photos(input_name: str, batch: int) -> Feeds:
    return {input_name: imagenet_batch(tuple(itertools.islice(itertools.cycle(PHOTOS), batch)))}


def _tokens(length: int, batch: int) -> Feeds:
    # Both text models have BERT's vocabulary, whose ordinary words lie in this range.
    ids = np.random.default_rng(0).integers(2000, 29000, (batch, length), np.int64)
    return {
        "input_ids": ids,
        "attention_mask": np.ones_like(ids),
        "token_type_ids": np.zeros_like(ids),
    }


def _mel_frames(batch: int) -> Feeds:
    frames = np.random.default_rng(0).uniform(-1, 1, (batch, 80, 3000))
    return {"input_features": frames.astype(np.float32)}


WORKLOADS = {
    "resnet18": Workload("ResNet-18", "resnet18", partial(_photos, "x")),
    "resnet50": Workload("ResNet-50", "resnet50", partial(_photos, "pixel_values")),
    "mobilenetv2": Workload("MobileNetV2", "mobilenetv2", partial(_photos, "x")),
    "minilm-16": Workload("MiniLM-L6, 16 tokens", "minilm", partial(_tokens, 16)),
    "minilm-128": Workload("MiniLM-L6, 128 tokens", "minilm", partial(_tokens, 128)),
    "bert": Workload("BERT-base, 128 tokens", "bert-base", partial(_tokens, 128)),
    "vit": Workload("ViT-B/16", "vit-base", partial(_photos, "pixel_values")),
    "whisper": Workload("Whisper-tiny encoder", "whisper-tiny-encoder", _mel_frames),
}
