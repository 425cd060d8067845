"""The example provider computes what NumPy does, and builds from the installed headers alone."""

import shutil
import subprocess
from pathlib import Path

import ferrule
import numpy as np
import pytest
from harness import assert_same, make_model
from onnx.helper import make_node
from testing_provider import EXAMPLE

ROOT = Path(__file__).resolve().parents[2]
NODES = [
    make_node("MatMul", ["x", "w"], ["product"]),
    make_node("Add", ["product", "bias"], ["sum"]),
    make_node("Relu", ["sum"], ["positive"]),
    make_node("Tanh", ["positive"], ["bounded"]),
    make_node("Sigmoid", ["scale"], ["gate"]),
    make_node("Mul", ["gate", "bounded"], ["y"]),
]


def check_network(library, batch):
    random = np.random.default_rng(batch)
    x, scale, w, bias = (
        random.standard_normal(shape, np.float32) for shape in ((batch, 3, 5), (3, 1), (5, 7), (7,))
    )
    feeds = {"x": x, "scale": scale}
    model = make_model(NODES, feeds, constants={"w": w, "bias": bias}, symbolic=True)
    session = ferrule.InferenceSession(
        model.SerializeToString(), providers=[(library, {"strict": 1})]
    )
    expected = np.tanh(np.maximum(x @ w + bias, 0)) / (1 + np.exp(-scale))
    assert_same(session.run(None, feeds)[0], expected)


@pytest.mark.parametrize("batch", [0, 1, 9])
def test_it_runs_a_network_of_all_its_operators(batch):
    check_network(EXAMPLE, batch)


@pytest.mark.parametrize(
    ("op", "x", "reason"),
    [
        ("Sub", np.ones(2, np.float32), "only Add, Mul"),
        ("Add", np.ones(2, np.float64), "only in float32"),
        ("Add", np.ones([1] * 7, np.float32), "at most 6"),
        ("MatMul", np.ones(2, np.float32), "multiplies matrices"),
    ],
)
def test_it_says_why_it_declines(op, x, reason):
    model = make_model([make_node(op, ["x", "x"], ["y"])], {"x": x})
    session = ferrule.InferenceSession(model.SerializeToString(), providers=[EXAMPLE])
    assert reason in session.explain()["nodes"][0]["reason"]


def test_it_builds_outside_the_tree(tmp_path):
    shutil.copytree(ROOT / "include", tmp_path / "prefix/include")
    shutil.copytree(ROOT / "providers/example", tmp_path / "source")
    prefix = f"-DCMAKE_PREFIX_PATH={tmp_path}/prefix"
    subprocess.run(["cmake", "-S", "source", "-B", "build", prefix], cwd=tmp_path, check=True)
    subprocess.run(["cmake", "--build", "build"], cwd=tmp_path, check=True)
    check_network(tmp_path / "build/libferrule_example.so", 2)
