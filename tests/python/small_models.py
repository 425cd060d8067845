"""Models of a node or two, and a way to run Python in a new process."""

import os
import subprocess
import sys
import textwrap
from pathlib import Path

import ferrule
import numpy as np
from onnx import TensorProto, helper, numpy_helper

FLOAT = TensorProto.FLOAT
X = np.array([[1, -2], [-3, 4]], np.float32)
X.flags.writeable = False


def tensor(name, shape=None, element_type=FLOAT):
    return helper.make_tensor_value_info(name, element_type, shape)


def model_of(nodes, inputs, outputs, initializers=None, opset=21, **fields):
    weights = [numpy_helper.from_array(array, name) for name, array in (initializers or {}).items()]
    graph = helper.make_graph(nodes, "small", inputs, outputs, weights)
    opsets = [helper.make_opsetid("", opset), helper.make_opsetid("ai.onnx.ml", 3)]
    return helper.make_model(graph, opset_imports=opsets, ir_version=10, **fields)


def identity(element_type=FLOAT, shape=None, opset=21):
    """y = x"""
    return identity_of(helper.make_tensor_type_proto(element_type, shape), opset)


def identity_of(value_type, opset=21):
    x, y = (helper.make_value_info(name, value_type) for name in "xy")
    node = helper.make_node("Identity", ["x"], ["y"])
    return model_of([node], [x], [y], opset=opset).SerializeToString()


def negate_and_double():
    """y = -x and z = x + x, for x of shape [n, 2]"""
    nodes = [
        helper.make_node("Neg", ["x"], ["y"], name="negate"),
        helper.make_node("Add", ["x", "x"], ["z"], name="double"),
    ]
    x, y, z = (tensor(name, ["n", 2]) for name in "xyz")
    return model_of(nodes, [x], [y, z]).SerializeToString()


def add_weight(size=2):
    """y = x + w, with w = [0, 10, ...]. Not serialised."""
    weights = {"w": 10 * np.arange(size, dtype=np.float32)}
    node = helper.make_node("Add", ["x", "w"], ["y"])
    return model_of([node], [tensor("x", ["n", size])], [tensor("y", ["n", size])], weights)


def countdown():
    """y = x, after a loop of `trips` turns"""
    flag = TensorProto.BOOL
    body = helper.make_graph(
        [
            helper.make_node("Identity", ["go"], ["again"]),
            helper.make_node("Abs", ["state"], ["next"]),
        ],
        "body",
        [tensor("turn", [], TensorProto.INT64), tensor("go", [], flag), tensor("state", [1])],
        [tensor("again", [], flag), tensor("next", [1])],
    )
    node = helper.make_node("Loop", ["trips", "", "x"], ["y"], body=body)
    inputs = [tensor("trips", [], TensorProto.INT64), tensor("x", [1])]
    return model_of([node], inputs, [tensor("y", [1])]).SerializeToString()


def assert_same(actual, expected):
    np.testing.assert_array_equal(actual, expected, strict=True)


def python(*arguments, cwd=None, status=0, path=()):
    """Runs an interpreter that can import Ferrule and this module, and checks its exit status."""
    folders = [*path, Path(ferrule.__file__).parents[1], Path(__file__).parent]
    environment = {**os.environ, "PYTHONPATH": os.pathsep.join(map(str, folders))}
    command = [sys.executable, *map(str, arguments)]
    result = subprocess.run(
        command, cwd=cwd, env=environment, capture_output=True, text=True, timeout=120
    )
    assert result.returncode == status, result.stderr
    return result


def run_code(code, **options):
    return python("-c", textwrap.dedent(code), **options)
