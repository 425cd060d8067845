"""Runs an onnxruntime program as it is, and again through `ferrule.compat`.

Each program in programs/ saves its results to the .npz file that its first argument names.
"""

import os
import re
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from bench import programs
from bench.compare import relative_error

# Python's own record of imports shows whether ONNX Runtime's native module was loaded.
NATIVE_IMPORT = re.compile(
    r"^import time:.*\| +onnxruntime\.capi\.onnxruntime_pybind11_state$", re.M
)
FERRULE_SUMMARY = re.compile(r"^ferrule \S+: sessions: (\d+), runs: (\d+)$", re.M)


@dataclass(frozen=True)
class Comparison:
    """What a program saved on each engine, and how much it asked of Ferrule."""

    expected: dict
    actual: dict
    sessions: int
    runs: int

    def assert_agrees(self, tolerance=1e-4):
        """Floats may differ by `tolerance` of their array's largest value; the rest is equal."""
        assert self.expected
        assert list(self.actual) == list(self.expected)
        for name, expected in self.expected.items():
            actual = self.actual[name]
            if expected.dtype.kind == "f":
                assert relative_error([actual], [expected]) <= tolerance, name
            else:
                np.testing.assert_array_equal(actual, expected, name, strict=True)


def run_program(program, *arguments):
    """Runs programs/`program` on both engines, and checks that each run used only its own."""
    expected, log = _run([], program, arguments)
    assert NATIVE_IMPORT.search(log), "the plain run did not load ONNX Runtime"
    assert not FERRULE_SUMMARY.search(log), "the plain run loaded Ferrule"

    actual, log = _run(["-m", "ferrule.compat"], program, arguments)
    assert not NATIVE_IMPORT.search(log), "the run through ferrule.compat loaded ONNX Runtime"
    ((sessions, runs),) = FERRULE_SUMMARY.findall(log)
    assert int(runs) > 0, "Ferrule ran no model"
    return Comparison(expected, actual, int(sessions), int(runs))


def run_model(model, *batches):
    """`run_program` for a model file and dictionaries of inputs. Results are "BATCH/OUTPUT"."""
    with tempfile.TemporaryDirectory() as folder:
        return run_program(*programs.run_model(model, batches, Path(folder)))


def _run(launcher, program, arguments):
    with tempfile.TemporaryDirectory() as folder:
        results = Path(folder) / "results.npz"
        process = subprocess.run(
            [
                sys.executable,
                "-X",
                "importtime",
                *launcher,
                programs.PROGRAMS / program,
                results,
                *arguments,
            ],
            env=os.environ | {"FERRULE_REPORT": "1", "ORT_DISABLE_TELEMETRY": "1"},
            capture_output=True,
            text=True,
        )
        assert process.returncode == 0, re.sub(r"(?m)^import time:.*\n", "", process.stderr)
        with np.load(results) as saved:
            return dict(saved), process.stderr
