"""Runs the `ferrule` command, and builds the small models that its tests give it."""

import json
import os
import subprocess
from pathlib import Path

import numpy as np
import onnx
from onnx import helper, numpy_helper

ROOT = Path(__file__).resolve().parents[2]
COMMAND = Path(os.environ.get("FERRULE_COMMAND", ROOT / "build/dev/bin/ferrule")).absolute()


def ferrule(*arguments, stdin=b"", status=0, **options):
    """Runs the command in the working directory, and checks its exit status."""
    result = subprocess.run(
        [COMMAND, *map(str, arguments)], input=stdin, capture_output=True, timeout=120, **options
    )
    assert result.returncode == status, result.stderr.decode(errors="replace")
    return result


def shown(*arguments, **options):
    return ferrule(*arguments, **options).stdout.decode()


def as_json(*arguments, **options):
    def reject(word):
        raise ValueError(f"{word} is not JSON")

    return json.loads(shown(*arguments, "--json", **options), parse_constant=reject)


def error_of(*arguments, status=1, **options):
    """The message of a command that must fail without printing a result."""
    result = ferrule(*arguments, status=status, **options)
    assert result.stdout == b""
    assert b"ferrule: error: " in result.stderr
    return result.stderr.decode()


def saved(*arguments, **options):
    """The outputs of `ferrule run`, as NumPy loads them."""
    ferrule("run", *arguments, "-o", "saved.npz", **options)
    with np.load("saved.npz") as archive:
        return dict(archive)


def tensor(name, dtype=np.float32, shape=None):
    dtype = np.dtype(object if np.dtype(dtype).kind in "US" else dtype).newbyteorder("=")
    return helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(dtype), shape)


def build(nodes, inputs, outputs, constants=None, opset=23):
    arrays = [numpy_helper.from_array(array, name) for name, array in (constants or {}).items()]
    graph = helper.make_graph(nodes, "test", inputs, outputs, arrays)
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", opset)], ir_version=10)


def write(model, path="model.onnx", **options):
    onnx.save(model, path, **options)
    return path


def echo(*inputs):
    """A model that gives back each input NAME as the output NAME_out."""
    nodes = [helper.make_node("Identity", [i.name], [f"{i.name}_out"]) for i in inputs]
    return build(nodes, inputs, [helper.make_value_info(f"{i.name}_out", i.type) for i in inputs])


def echo_model(dtype=np.float32, shape=None):
    return write(echo(tensor("x", dtype, shape)))


def received(file, dtype=np.float32, shape=None, *options):
    """The tensor that a model with such an input gets from the file."""
    return saved(echo_model(dtype, shape), file, *options)["x_out"]


def put(path, content):
    Path(path).write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def put_array(path, array):
    with open(path, "wb") as file:
        np.save(file, array)
    return path
