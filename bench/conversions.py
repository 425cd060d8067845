"""What people do to a model with onnxruntime's offline tools, each in the usual way."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import onnx
from numpy.typing import NDArray

os.environ["ORT_DISABLE_TELEMETRY"] = "1"

# A BERT's feed-forward layers end in a few huge values, which leave 8 bits no room for the rest.
HAS_OUTLIERS = re.compile(r"/layer\.\d+/output/dense/MatMul$")


@dataclass(frozen=True)
class Original:
    path: Path
    is_transformer: bool
    calibration: Iterable[dict[str, NDArray[Any]]]


def _optimized(original: Original, path: Path) -> None:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    # The level above this one saves layouts that suit only the machine that it ran on.
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_EXTENDED
    options.optimized_model_filepath = str(path)
    onnxruntime.InferenceSession(original.path, options, providers=["CPUExecutionProvider"])


def _fused(original: Original, path: Path) -> None:
    """The optimiser for transformers, which finds the sizes of a BERT by itself."""
    from onnxruntime.transformers.optimizer import optimize_model

    optimize_model(str(original.path), model_type="bert").save_model_to_file(str(path))


def _float16(original: Original, path: Path) -> None:
    from onnxruntime.transformers.onnx_model import OnnxModel

    model = OnnxModel(onnx.load(original.path))
    model.convert_float_to_float16(use_symbolic_shape_infer=False, keep_io_types=True)
    model.save_model_to_file(str(path))


def _without_annotations(path: Path) -> onnx.ModelProto:
    """The quantiser infers shapes, and trips over those that PyTorch notes for weights."""
    model = onnx.load(path)
    del model.graph.value_info[:]
    return model


def _dynamic(original: Original, path: Path) -> None:
    from onnxruntime.quantization import QuantType, quantize_dynamic

    # ONNX Runtime's quick ConvInteger takes unsigned weights.
    weights = QuantType.QInt8 if original.is_transformer else QuantType.QUInt8
    quantize_dynamic(_without_annotations(original.path), path, weight_type=weights)


def _static(original: Original, path: Path, form: str) -> None:
    from onnxruntime.quantization import QuantFormat, QuantType, quantize_static

    model, batches = _without_annotations(original.path), iter(original.calibration)
    quantize_static(
        model,
        path,
        SimpleNamespace(get_next=lambda: next(batches, None)),
        quant_format=QuantFormat[form],
        # The types that the tool recommends for each form on x86-64.
        activation_type=QuantType.QInt8 if form == "QDQ" else QuantType.QUInt8,
        per_channel=not original.is_transformer,
        # Eight bits cannot hold both a transformer's scores and the mask that is added to them.
        op_types_to_quantize=["MatMul"] if original.is_transformer else None,
        nodes_to_exclude=[node.name for node in model.graph.node if HAS_OUTLIERS.search(node.name)],
    )


CONVERSIONS: dict[str, Callable[[Original, Path], None]] = {
    "optimized": _optimized,
    "fused": _fused,
    "float16": _float16,
    "dynamic": _dynamic,
    "qdq": lambda original, path: _static(original, path, "QDQ"),
    "qoperator": lambda original, path: _static(original, path, "QOperator"),
}
