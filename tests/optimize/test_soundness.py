"""Graphs on which a rewrite or a tuned step could be tempted into a wrong conclusion."""

import ferrule
import numpy as np
import pytest
from draft import Draft
from ferrule import errors
from harness import PROVIDERS, assert_same, by_onnx, load, make_model, run, steps_of
from onnx.helper import make_node as node


def zeros(*shape):
    return np.zeros(shape, np.float32)


def computed_zero_copies_a_size(d):
    return d.Shape(d.Reshape(d.input(zeros(4, 6)), d.Shape(d.input(zeros(0, 6)))))


def computed_zero_before_a_residual(d):
    residual = d.input(d.noise(1, 6))
    sizes = d.Concat(d.Sub(d.Shape(residual, end=1), [1]), [6], axis=0)
    return d.Add(d.MatMul(d.Reshape(d.input(d.noise(500, 6)), sizes), d.noise(6, 6)), residual)


def long_kernel(d):
    return d.Conv(d.input(d.noise(1, 1, 1000)), 0.1 * d.noise(2, 1, 400), strides=[160])


def wide_dilation(d):
    return d.Conv(d.input(d.noise(1, 2, 300)), d.noise(2, 2, 2), dilations=[128])


def masked_key_that_is_not_a_number(d):
    keys = d.noise(1, 2, 4, 5)
    keys[..., 4] = np.nan
    scores = d.MatMul(d.input(d.noise(1, 2, 3, 4)), d.input(keys))
    scores = d.Where(d.input(np.arange(5) == 4), -np.inf, scores)
    return d.MatMul(d.Softmax(scores), d.input(d.noise(1, 2, 5, 4)))


def guard_that_clears_a_row_of_nan(d):
    queries = d.noise(1, 2, 3, 4)
    queries[0, 1, 2, 0] = np.nan
    weights = d.Softmax(d.MatMul(d.input(queries), d.input(d.noise(1, 2, 4, 5))))
    return d.MatMul(d.Where(d.IsNaN(weights), 0.0, weights), d.input(d.noise(1, 2, 5, 4)))


def mask_wider_than_the_one_key(d):
    scores = d.MatMul(d.input(d.noise(1, 2, 3, 4)), d.input(d.noise(1, 2, 4, 1)))
    return d.MatMul(d.Softmax(d.Add(scores, d.input(d.noise(5)))), d.input(d.noise(1, 2, 5, 4)))


def half_precision_overflow(d):
    return d.IsInf(d.Mul(d.input(np.float16([2047, 1])), np.float16(100)))


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize(
    "build",
    [
        computed_zero_copies_a_size,
        computed_zero_before_a_residual,
        long_kernel,
        wide_dilation,
        masked_key_that_is_not_a_number,
        guard_that_clears_a_row_of_nan,
        mask_wider_than_the_one_key,
        half_precision_overflow,
    ],
)
def test_the_result_is_that_of_the_graph_as_written(build):
    d = Draft()
    model = d.model(build(d), symbolic=True)
    assert_same(run(model, d.feeds), by_onnx(model, d.feeds), rtol=1e-4, atol=1e-5)


def test_the_size_of_a_window_over_nothing_is_not_negative():
    d = Draft()
    x = d.input(zeros(1, 1, 0))
    model = d.model(d.Sub(d.Shape(x), d.Shape(d.Conv(x, zeros(1, 1, 5)))), symbolic=True)
    assert_same(run(model, d.feeds), [np.array([0, 0, 0])])


@pytest.mark.parametrize("provider", PROVIDERS)
def test_a_rewritten_reshape_still_checks_its_sizes(provider):
    nodes = [
        node("Shape", ["z"], ["rows"], end=1),
        node("Concat", ["rows", "four"], ["sizes"], axis=0),
        node("Reshape", ["x", "sizes"], ["y"]),
    ]
    feeds = {"x": zeros(8), "z": zeros(5)}
    with pytest.raises(errors.InvalidArgument, match="cannot reshape"):
        run(make_model(nodes, feeds, constants={"four": [4]}, symbolic=True), feeds, provider)


def test_a_fixed_dimension_must_suit_the_default_value():
    arrays = {"b": zeros(1, 64)}
    model = make_model([node("Neg", ["b"], ["y"])], arrays, constants=arrays, symbolic=True)
    options = ferrule.SessionOptions()
    options.add_free_dimension_override_by_name("b_0", 200_000)
    with pytest.raises(errors.InvalidArgument, match=r"\[1,64\].*200000"):
        load(model, "cpu", options)


def test_a_convolution_is_tuned_even_if_the_rank_of_its_input_is_unknown():
    d = Draft()
    model = d.model(d.Conv(d.input(d.noise(1, 8, 5, 5)), d.noise(4, 8, 1, 1)))
    expected = by_onnx(model, d.feeds)
    model.graph.input[0].type.tensor_type.ClearField("shape")
    results, steps = steps_of(model, d.feeds)
    assert ("Conv", "direct convolution") in steps
    assert_same(results, expected, atol=1e-5)
