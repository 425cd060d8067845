"""Loads a model in each engine, in float32, as a user who wants the lowest latency would."""

from __future__ import annotations

import importlib
import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from bench.workloads import Feeds

Outputs = list[NDArray[Any]]
Runner = Callable[[], Outputs]

FERRULE = "Ferrule"
ONNX_RUNTIME = "ONNX Runtime"
OPENVINO = "OpenVINO"
PEERS = (ONNX_RUNTIME, OPENVINO)
MODULES = {FERRULE: "ferrule", ONNX_RUNTIME: "onnxruntime", OPENVINO: "openvino"}


def engine_module(engine: str) -> Any:
    """Imports an engine, without the usage reports that the peers otherwise send."""
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]
    return importlib.import_module(MODULES[engine])


def load(engine: str, model: Path, feeds: Feeds, threads: int) -> Runner:
    if engine == OPENVINO:
        return load_openvino(model, feeds, threads)
    return load_session(engine, model, feeds, threads)


def load_session(
    engine: str, model: Path, feeds: Feeds, threads: int, provider: Any = "CPUExecutionProvider"
) -> Runner:
    """Ferrule and ONNX Runtime, which have one interface, get the very same calls."""
    module = engine_module(engine)
    options = module.SessionOptions()
    options.intra_op_num_threads = threads
    options.graph_optimization_level = module.GraphOptimizationLevel.ORT_ENABLE_ALL
    session = module.InferenceSession(str(model), options, providers=[provider])
    return lambda: session.run(None, feeds)


def load_openvino(model: Path, feeds: Feeds, threads: int, fixed_shapes: bool = True) -> Runner:
    request = openvino_request(model, threads, feeds if fixed_shapes else None)
    return lambda: list(request.infer(feeds, share_inputs=True, share_outputs=True).values())


def openvino_request(model: Path | str | bytes, threads: int, example: Feeds | None = None) -> Any:
    """With an example, it is compiled for those shapes alone, and is much faster."""
    core = engine_module(OPENVINO).Core()
    graph = core.read_model(model)
    if example:
        graph.reshape({name: list(array.shape) for name, array in example.items()})
    settings = {
        "PERFORMANCE_HINT": "LATENCY",
        "INFERENCE_PRECISION_HINT": "f32",  # The default is lower where the processor allows.
        "INFERENCE_NUM_THREADS": threads,
        "ENABLE_HYPER_THREADING": True,  # Or it would use fewer threads than the others may.
    }
    return core.compile_model(graph, "CPU", settings).create_infer_request()
