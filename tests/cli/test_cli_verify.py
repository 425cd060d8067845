"""`ferrule verify`. The search for a fault itself is tested in tests/providers/test_verify.py."""

from pathlib import Path

import numpy as np
import onnx
import pytest
from command import as_json, build, error_of, ferrule, put, put_array, saved, shown, tensor, write
from onnx.helper import make_node
from testing_provider import LIBRARY

X = np.linspace(-2, 2, 6, dtype=np.float32).reshape(2, 3)
FAULTY = ["--provider", LIBRARY, "--provider-option", "fault_node=sine"]


@pytest.fixture
def model():
    nodes = [
        make_node("Tanh", ["x"], ["a"], "tanh"),
        make_node("Sin", ["a"], ["b"], "sine"),
        make_node("Exp", ["b"], ["y"], "exp"),
    ]
    return write(build(nodes, [tensor("x", shape=["n", 3])], [tensor("y")]))


def test_right_results_pass_and_leave_no_file(model):
    report = as_json("verify", model, "--provider", LIBRARY)
    assert (report["verdict"], report["against"]) == ("match", "reference")
    assert [path.name for path in Path().iterdir()] == [model]


@pytest.mark.parametrize("isolation", [[], ["--isolate"]])
def test_a_fault_is_named_with_the_option_that_avoids_it(model, isolation):
    text = shown("verify", model, *FAULTY, *isolation, status=1)
    assert '"sine"' in text
    assert "--block-nodes 1" in text
    ferrule("verify", model, *FAULTY, *isolation, "--block-nodes", "1")


def test_the_minimal_model_shows_the_fault_on_its_inputs(model):
    result = ferrule("verify", model, *FAULTY, "--shape", "n=4", status=1)
    assert b"float32 [4,3]" in result.stderr
    assert [node.op_type for node in onnx.load("minimal.onnx").graph.node] == ["Sin"]
    with np.load("minimal.npz") as inputs:
        (operand,) = inputs.values()
    assert operand.shape == (4, 3)
    (right,) = saved("minimal.onnx", "minimal.npz").values()
    (wrong,) = saved("minimal.onnx", "minimal.npz", *FAULTY).values()
    np.testing.assert_allclose(right, np.sin(operand), atol=1e-6)
    assert not np.allclose(wrong, right, 1e-3, 1e-4)


def test_only_a_file_that_was_named_is_replaced(model):
    put("minimal.npz", "mine")
    ferrule("verify", model, *FAULTY, status=1)
    assert Path("minimal.npz").read_text() == "mine"
    put("My Fault.ONNX", "old")
    ferrule("verify", model, *FAULTY, "-o", "My Fault.ONNX", status=1)
    assert Path("My Fault.ONNX").read_bytes() == Path("minimal-2.onnx").read_bytes()
    assert Path("My Fault.npz").exists()


def test_another_runtimes_results_are_taken_by_name_or_in_order(model):
    y = np.exp(np.sin(np.tanh(X)))
    np.savez("named.npz", y=y, a=np.tanh(X))
    np.savez("unnamed.npz", y)
    for file in ("named.npz", "unnamed.npz", put_array("y.npy", y)):
        report = as_json("verify", model, put_array("x.npy", X), "--expect", file)
        assert (report["verdict"], report["against"]) == ("match", "expected")


def test_the_tolerances_decide(model):
    np.savez("out.npz", y=1.01 * np.exp(np.sin(np.tanh(X))))
    arguments = ["verify", model, put_array("x.npy", X), "--expect", "out.npz"]
    assert as_json(*arguments, status=1)["verdict"] == "unexpected"
    ferrule(*arguments, "--rtol", "0.02")
    ferrule(*arguments, "--atol", "0.1")


def test_mistakes_are_named(model):
    np.savez("two.npz", X, X)
    np.savez("other.npz", y=X, z=X)
    np.savez("empty.npz")
    assert "no output is left for two.npz" in error_of("verify", model, "--expect", "two.npz")
    assert '"z"' in error_of("verify", model, "--expect", "other.npz")
    assert "empty.npz holds no array" in error_of("verify", model, "--expect", "empty.npz")
    assert "negative" in error_of("verify", model, "--rtol", "-1", status=2)
    assert "does not end in .onnx" in error_of("verify", model, "-o", "out.npz", status=2)
