"""`pip install .` in a new virtual environment, used from outside the checkout."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper

ROOT = Path(__file__).resolve().parents[2]


def run(*command, cwd):
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    result = subprocess.run(command, cwd=cwd, env=environment, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    """A folder with the environment, which has no onnxruntime, and a model for y = -x."""
    folder = tmp_path_factory.mktemp("a home")
    run(sys.executable, "-m", "venv", "venv", cwd=folder)
    run(folder / "venv/bin/python", "-m", "pip", "install", ".", cwd=ROOT)
    x, y = (helper.make_tensor_value_info(name, TensorProto.FLOAT, [2]) for name in "xy")
    graph = helper.make_graph([helper.make_node("Neg", ["x"], ["y"])], "negate", [x], [y])
    onnx.save(
        helper.make_model(graph, opset_imports=[helper.make_opsetid("", 21)]), folder / "m.onnx"
    )
    return folder


def python(home, *arguments):
    return run(home / "venv/bin/python", *arguments, cwd=home)


def test_the_package_runs_a_model_on_its_own_library(home):
    code = """
import ferrule
print(ferrule.InferenceSession("m.onnx").run(None, {"x": [1, -2]})[0].tolist())
print(next(line for line in open("/proc/self/maps") if "libferrule" in line), end="")
"""
    result, mapping = python(home, "-c", code).splitlines()
    assert json.loads(result) == [-1, 2]
    assert str(home / "venv") in mapping


def test_the_wheel_carries_types_and_nothing_stray(home):
    code = "import importlib.metadata as m; print(*m.files('ferrule'), sep='\\n')"
    files = python(home, "-c", code).splitlines()
    assert {"ferrule/py.typed", "ferrule/_native.pyi", "ferrule/bin/ferrule"} <= set(files)
    assert {"ferrule/lib/libferrule.so", "ferrule/lib/ferrule-isolate"} <= set(files)
    assert [name for name in files if name.endswith((".a", ".cpp", ".cmake"))] == []


def test_the_command_runs_a_model_and_has_the_packages_version(home):
    command = home / "venv/bin/ferrule"
    np.save(home / "x.npy", np.float32([1, -2]))
    run(command, "run", "m.onnx", "x.npy", "-o", "out.npz", cwd=home)
    assert np.load(home / "out.npz")["y"].tolist() == [-1, 2]
    version = python(home, "-c", "import importlib.metadata as m; print(m.version('ferrule'))")
    assert version.strip() in run(command, "--version", cwd=home)


def test_a_program_for_onnxruntime_runs_without_it(home):
    code = """
import importlib.metadata, onnxruntime
assert importlib.metadata.version("onnxruntime") == onnxruntime.__version__
print(onnxruntime.InferenceSession("m.onnx").run(None, {"x": [1, -2]})[0].tolist())
"""
    (home / "program.py").write_text(code)
    assert json.loads(python(home, "-m", "ferrule.compat", "program.py")) == [-1, 2]


OFFLOAD = """
import ferrule
session = ferrule.InferenceSession("m.onnx", providers=[("openvino", {"strict": True})])
print(session.run(None, {"x": [1, -2]})[0].tolist())
print(next(line for line in open("/proc/self/maps") if "libopenvino.so" in line), end="")
"""


def test_without_the_extra_the_provider_names_the_missing_library(home):
    with pytest.raises(AssertionError, match=r"libferrule_openvino\.so needs libopenvino\.so"):
        python(home, "-c", OFFLOAD)


def test_the_extra_gives_the_package_and_the_command_a_working_provider(home, tmp_path):
    run(sys.executable, "-m", "venv", "venv", cwd=tmp_path)
    run(tmp_path / "venv/bin/python", "-m", "pip", "install", ".[openvino]", cwd=ROOT)
    shutil.copy(home / "m.onnx", tmp_path)
    result, mapping = python(tmp_path, "-c", OFFLOAD).splitlines()
    assert json.loads(result) == [-1, 2]
    assert str(tmp_path / "venv") in mapping

    np.save(tmp_path / "x.npy", np.float32([1, -2]))
    arguments = ["run", "m.onnx", "x.npy", "-o", "out.npz", "--provider", "openvino", "--strict"]
    run(tmp_path / "venv/bin/ferrule", *arguments, cwd=tmp_path)
    assert np.load(tmp_path / "out.npz")["y"].tolist() == [-1, 2]
