"""Counts the arithmetic that a model's graph asks for, without Ferrule's help."""

from __future__ import annotations

import json
import tempfile
from collections.abc import Callable
from math import prod
from pathlib import Path

from bench.engines import ONNX_RUNTIME, engine_module
from bench.workloads import Feeds

Shape = list[int]

# The products summed into each output element, from the shapes of two inputs and the output.
DEPTHS: dict[str, Callable[[Shape, Shape, Shape], int]] = {
    "Conv": lambda _image, weights, _output: prod(weights[1:]),
    "Gemm": lambda left, _right, output: prod(left) // output[0],
    "MatMul": lambda left, _right, _output: left[-1],
}

# Operators whose products would be missed, which would understate every engine's share of the peak.
UNCOUNTED = {"Attention", "ConvTranspose", "Einsum", "GRU", "LSTM", "RNN"}


def count_flops(model: Path, feeds: Feeds) -> int:
    """Twice the multiply-adds of the convolutions and matrix products, done the direct way.

    The shapes come from ONNX Runtime's trace of one run of the graph as it is in the file.
    """
    onnxruntime = engine_module(ONNX_RUNTIME)
    with tempfile.TemporaryDirectory() as folder:
        options = onnxruntime.SessionOptions()
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        options.add_session_config_entry("session.disable_prepacking", "1")
        options.enable_profiling = True
        options.profile_file_prefix = str(Path(folder) / "trace")
        session = onnxruntime.InferenceSession(str(model), options, ["CPUExecutionProvider"])
        session.run(None, feeds)
        events = json.loads(Path(session.end_profiling()).read_text(encoding="utf-8"))

    flops = 0
    for node in (event["args"] for event in events if event["name"].endswith("_kernel_time")):
        operator = node["op_name"]
        if operator in UNCOUNTED:
            raise NotImplementedError(f"{model} has {operator}, whose arithmetic is not counted")
        if operator in DEPTHS:
            first, second, *_ = _shapes(node["input_type_shape"])
            (output,) = _shapes(node["output_type_shape"])
            flops += 2 * prod(output) * DEPTHS[operator](first, second, output)
    return flops


def _shapes(tensors: list[dict[str, Shape]]) -> list[Shape]:
    return [shape for tensor in tensors for shape in tensor.values()]
