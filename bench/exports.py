"""PyTorch modules as ONNX files, by either of PyTorch's exporters."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import onnx

OPSET = 20
EXPORTERS = ("dynamo", "torchscript")

# The key of an exported model's metadata that says where its weights came from.
WEIGHTS_KEY = "weights"

BATCH = {0: "batch"}
BATCH_AND_SEQUENCE = {0: "batch", 1: "sequence"}


def export(
    module: Any,
    examples: dict[str, Any],
    output: str,
    weights: str,
    path: Path,
    free_axes: Mapping[int, str] = BATCH,
    exporter: str = "dynamo",
) -> None:
    """Exports `module`, leaving `free_axes` free in every input."""
    import torch

    free = {name: dict(free_axes) for name in examples}
    common = {"kwargs": examples, "output_names": [output], "opset_version": OPSET}
    if exporter == "dynamo":
        program = torch.onnx.export(module.eval(), dynamic_shapes=free, verbose=False, **common)
        model = program.model_proto
    else:
        names = list(examples)
        torch.onnx.export(
            module.eval(), (), path, input_names=names, dynamic_axes=free, dynamo=False, **common
        )
        model = onnx.load(path)
    model.metadata_props.add(key=WEIGHTS_KEY, value=weights)
    onnx.save(model, path)


def export_classifier(
    module: Any, input_name: str, weights: str, path: Path, exporter: str = "dynamo"
) -> None:
    import torch

    examples = {input_name: torch.zeros(2, 3, 224, 224)}
    export(module, examples, "logits", weights, path, exporter=exporter)
