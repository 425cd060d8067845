"""Denormal weights, which Intel's processors are slow to multiply, are zeroed if negligible."""

import ferrule
import numpy as np
import pytest
from draft import Draft
from harness import load, make_model, run
from onnx import helper

DENORMAL, LEAST_NORMAL, HUGE = np.float32([2.0**-130, 2.0**-126, 2.0**100])


def copying(op, weights, biases=None):
    """A convolution of one huge pixel, whose outputs show each weight and bias by itself."""
    d = Draft()
    shape = (-1, 1, 1, 1) if op == "Conv" else (1, -1, 1, 1)
    y = d.node(op, d.input(np.full((1, 1, 1, 1), HUGE)), np.reshape(weights, shape), biases)
    return d.model(y), d.feeds


@pytest.mark.parametrize("op", ["Conv", "ConvTranspose"])
@pytest.mark.parametrize(("count", "place"), [(3, 1), (130, 64), (130, 129), (200_000, 150_001)])
def test_a_denormal_beside_ordinary_weights_is_zeroed_and_nothing_else(op, count, place):
    weights = np.resize(np.float32([0.5, -LEAST_NORMAL]), count)
    weights[place] = -DENORMAL
    model, feeds = copying(op, weights)
    assert run(model, feeds, "reference")[0].flat[place] == -(2.0**-30)
    weights[place] = 0
    np.testing.assert_array_equal(run(model, feeds)[0].ravel(), weights * HUGE)


def test_so_is_one_among_biases():
    model, feeds = copying("Conv", np.zeros(2), np.float32([1, DENORMAL]))
    assert run(model, feeds)[0].ravel().tolist() == [1, 0]


def test_so_is_one_in_a_branch():
    inner, feeds = copying("Conv", [1, DENORMAL])
    body = inner.graph
    branch = helper.make_graph(body.node, "branch", [], body.output, body.initializer)
    choice = helper.make_node("If", ["c"], ["y"], then_branch=branch, else_branch=branch)
    feeds["c"] = np.array(True)
    assert run(make_model([choice], feeds), feeds)[0].ravel().tolist() == [HUGE, 0]


def test_weights_that_are_all_tiny_are_kept():
    model, feeds = copying("Conv", [LEAST_NORMAL, DENORMAL])
    assert run(model, feeds)[0].ravel().tolist() == [2.0**-26, 2.0**-30]


def test_another_reader_of_the_weights_sees_them_whole():
    d = Draft()
    weights = d.constant(np.float32([1, DENORMAL]).reshape(2, 1, 1, 1))
    x = d.input(np.full((1, 1, 1, 1), HUGE))
    convolved, scaled = run(d.model(d.Conv(x, weights), d.Mul(x, weights)), d.feeds)
    assert (convolved.flat[1], scaled.flat[1]) == (0, 2.0**-30)


def test_it_can_be_left_out():
    model, feeds = copying("Conv", [1, DENORMAL])
    unoptimized = ferrule.SessionOptions()
    unoptimized.graph_optimization_level = ferrule.GraphOptimizationLevel.ORT_DISABLE_ALL
    for session in (
        load(model, options=unoptimized),
        ferrule.InferenceSession(
            model.SerializeToString(), disabled_optimizers=["zero_denormal_weights"]
        ),
    ):
        assert session.run(None, feeds)[0].flat[1] == 2.0**-30
