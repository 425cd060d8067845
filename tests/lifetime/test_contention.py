"""Threads that share a session get right results, in a program that ThreadSanitizer can watch."""

import numpy as np
import onnx
import pytest
from subjects import BUILD, SANITIZER, output_of

MODEL = """
<ir_version: 10, opset_import: ["" : 21]>
contention (float[rows, 128] x, int64 turns) => (float[rows, 128] y) {
    doubled = MatMul(x, twice)
    mirrored = MatMul(x, mirror)
    positive = Relu(doubled)
    sum = Add(positive, mirrored)
    y = Loop(turns, "", sum) <body = turn (int64 i, bool go, float[rows, 128] before)
                                     => (bool go_on, float[rows, 128] after) {
        go_on = Identity(go)
        flipped = MatMul(before, mirror)
        after = MatMul(flipped, mirror)
    }>
}
"""


@pytest.fixture(scope="module")
def branching_model(tmp_path_factory):
    model = onnx.parser.parse_model(MODEL)
    identity = np.eye(128, dtype=np.float32)
    for name, matrix in {"twice": 2 * identity, "mirror": identity[::-1]}.items():
        model.graph.initializer.append(onnx.numpy_helper.from_array(matrix, name))
    path = tmp_path_factory.mktemp("contention") / "model.onnx"
    onnx.save(model, path)
    return path


@pytest.mark.parametrize("scenario", ["runs_and_loads", "cancellations", "asynchronous_runs"])
def test_one_session_serves_many_threads(branching_model, scenario):
    assert output_of(BUILD / "testing/contention", scenario, branching_model) == ""


@pytest.mark.skipif(SANITIZER == "address", reason="a child can inherit its allocator's locks")
def test_a_fork_during_runs_and_loads_leaves_the_child_a_working_session(branching_model):
    assert output_of(BUILD / "testing/contention", "forks", branching_model) == ""
