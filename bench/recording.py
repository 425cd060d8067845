"""Records what a program asks of onnxruntime, so that any engine can be asked the same again."""

from __future__ import annotations

import copy
import multiprocessing
import runpy
import sys
from collections.abc import Callable, Iterable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np

from bench.engines import ONNX_RUNTIME, OPENVINO, Outputs, Runner, engine_module, openvino_request
from bench.programs import PROGRAMS, Command

Session = Callable[[list[str] | None, dict[str, Any]], Iterable[Any]]


@dataclass(frozen=True)
class Model:
    source: str | bytes
    threads: int  # 0 if the program leaves that to the engine.


@dataclass(frozen=True)
class Run:
    model: int  # An index into the recording's models.
    outputs: list[str] | None
    feeds: dict[str, Any]


@dataclass
class Recording:
    models: list[Model] = field(default_factory=list)
    runs: list[Run] = field(default_factory=list)

    def load(self, engine: str, threads: int) -> Runner:
        """Loads the models. The runner makes all the runs, and gives all their tensors."""
        load = _load_openvino if engine == OPENVINO else partial(_load_session, engine)
        sessions = [load(model.source, model.threads or threads) for model in self.models]

        def replay() -> Outputs:
            return [
                x
                for run in self.runs
                for x in sessions[run.model](run.outputs, run.feeds)
                if isinstance(x, np.ndarray)
            ]

        return replay


def _load_session(engine: str, source: str | bytes, threads: int) -> Session:
    module = engine_module(engine)
    options = module.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = 3
    run: Session = module.InferenceSession(source, options, ["CPUExecutionProvider"]).run
    return run


def _load_openvino(source: str | bytes, threads: int) -> Session:
    request = openvino_request(source, threads)
    return lambda _, feeds: request.infer(feeds, share_inputs=True, share_outputs=True).values()


def record(command: Command, folder: Path) -> Recording:
    """Runs the program on ONNX Runtime, in a process that takes the program's threads with it."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(_record_here, command, folder).result()


def _record_here(command: Command, folder: Path) -> Recording:
    onnxruntime, recording = engine_module(ONNX_RUNTIME), Recording()

    class RecordedSession(onnxruntime.InferenceSession):  # type: ignore[misc,name-defined]
        def __init__(self, source: Any, *arguments: Any, **keywords: Any) -> None:
            super().__init__(source, *arguments, **keywords)
            self._index = len(recording.models)
            recording.models.append(Model(source, self.get_session_options().intra_op_num_threads))

        def run(self, outputs: list[str] | None, feeds: dict[str, Any]) -> Any:
            recording.runs.append(Run(self._index, outputs, copy.deepcopy(feeds)))
            return super().run(outputs, feeds)

    program, *arguments = map(str, command)
    with (
        mock.patch.object(onnxruntime, "InferenceSession", RecordedSession),
        mock.patch.object(sys, "argv", [program, str(folder / "results.npz"), *arguments]),
    ):
        runpy.run_path(str(PROGRAMS / program), run_name="__main__")
    return recording
