"""That rewrites do fire on what exporters write. The random graphs show that they are right."""

import math

import numpy as np
import pytest
from draft import Draft
from harness import assert_same, by_onnx, steps_of


def layer_norm(d):
    x = d.input(d.noise(2, 3, 8))
    x = d.Reshape(x, [0, 0, 8])
    centred = d.Sub(x, d.ReduceMean(x, [-1]))
    deviation = d.Sqrt(d.Add(d.ReduceMean(d.Pow(centred, 2.0), [-1]), 1e-5))
    return d.Add(d.Mul(d.Div(centred, deviation), d.noise(8)), d.noise(8))


def feed_forward(d):
    x = d.Add(d.noise(16), d.MatMul(d.input(d.noise(2, 3, 8)), d.noise(8, 16)))
    return d.Mul(d.Mul(x, d.Add(d.Erf(d.Div(x, math.sqrt(2))), 1.0)), 0.5)


def self_attention(d):
    x = d.input(d.noise(2, 5, 8))

    def heads(perm):
        projected = d.Add(d.MatMul(x, d.noise(8, 8)), d.noise(8))
        sizes = [d.Unsqueeze(d.Gather(d.Shape(projected), np.int64(axis)), [0]) for axis in (0, 1)]
        return d.Transpose(d.Reshape(projected, d.Concat(*sizes, [2], [4], axis=0)), perm=perm)

    scores = d.Div(d.MatMul(heads([0, 2, 1, 3]), heads([0, 2, 3, 1])), 2.0)
    weights = d.Softmax(d.Add(scores, d.input(d.noise(2, 1, 1, 5))), axis=3)
    return d.Transpose(d.MatMul(weights, heads([0, 2, 1, 3])), perm=[0, 2, 1, 3])


def attention_on_flattened_keys(d):
    """Without allowzero a free size of 0 would copy another, and nothing could be proved."""
    query, key, value = (
        d.Transpose(d.input(d.noise(2, 5, 3, 4)), perm=[0, 2, 1, 3]) for _ in "qkv"
    )
    stack, rows, columns = d.Shape(key, end=2), d.Shape(key, start=2, end=3), d.Shape(key, start=3)
    flat = d.Reshape(key, d.Concat([-1], rows, columns, axis=0), allowzero=1)
    flat = d.Transpose(flat, perm=[0, 2, 1])
    transposed = d.Reshape(flat, d.Concat(stack, columns, rows, axis=0), allowzero=1)
    return d.MatMul(d.Softmax(d.MatMul(query, transposed)), value)


def residual_block(d):
    def convolve(x, channels):
        y = d.Conv(d.Pad(x, [0, 0, 1, 1] * 2), 0.2 * d.noise(8, channels, 3, 3))
        return d.BatchNormalization(y, d.noise(8), d.noise(8), d.noise(8), np.ones(8))

    x = d.Relu(convolve(d.input(d.noise(1, 3, 6, 6)), 3))
    return d.GlobalAveragePool(d.Relu(d.Add(convolve(x, 8), x)))


def group_norm(d):
    x = d.Conv(d.input(d.noise(2, 3, 5, 4)), d.noise(6, 3, 1, 1))
    y = d.InstanceNormalization(d.Reshape(x, [0, 2, -1]), d.noise(2), d.noise(2))
    y = d.Add(d.Mul(d.Reshape(y, d.Shape(x)), d.noise(6, 1, 1)), d.noise(6, 1, 1))
    return d.GlobalAveragePool(d.Mul(y, d.Sigmoid(y)))


def nothing_but_a_relu(d):
    x = d.Transpose(d.Transpose(d.input(d.noise(2, 3)), perm=[1, 0]), perm=[1, 0])
    return d.Relu(d.Add(d.Mul(d.Expand(x, [1, 1]), d.Sqrt(1.0)), 0.0))


def repeated_work(d):
    x = d.input(d.noise(2, 3))
    d.Exp(x)
    return d.Mul(d.Tanh(x), d.Tanh(x))


@pytest.mark.parametrize("symbolic", [False, True])
@pytest.mark.parametrize(
    ("build", "expected"),
    [
        (layer_norm, ["LayerNormalization"]),
        (feed_forward, ["MatMul+Add+Gelu"]),
        (self_attention, ["+".join(["MatMul+Add"] * 3), "ferrule.Attention"]),
        (attention_on_flattened_keys, ["ferrule.Attention"]),
        (residual_block, ["Conv+Relu", "Conv+Add+Relu", "GlobalAveragePool"]),
        (group_norm, ["Conv", "GroupNormalization+Swish", "GlobalAveragePool"]),
        (nothing_but_a_relu, ["Relu"]),
        (repeated_work, ["Tanh", "Mul"]),
    ],
)
def test_what_is_left_to_run(build, expected, symbolic):
    d = Draft()
    model = d.model(build(d), symbolic=symbolic)
    results, steps = steps_of(model, d.feeds)
    assert [operators for operators, _ in steps] == expected
    assert_same(results, by_onnx(model, d.feeds), rtol=1e-4, atol=1e-4)


def test_the_reference_provider_rewrites_nothing():
    d = Draft()
    model = d.model(feed_forward(d))
    steps = steps_of(model, d.feeds, "reference")[1]
    assert steps == [(node.op_type, "portable") for node in model.graph.node]
