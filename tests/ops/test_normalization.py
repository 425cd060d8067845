"""Normalisation, and the losses."""

import re

import ml_dtypes
import numpy as np
import pytest
from harness import by_onnx, by_onnxruntime, check_operator
from operands import fails, uniform, whole


def standardized(x, axes):
    x = x.astype(np.float64)
    return (x - x.mean(axes, keepdims=True)) / np.sqrt(x.var(axes, keepdims=True) + 1e-5)


@pytest.mark.parametrize(
    ("op", "shape", "channels", "attributes"),
    [
        ("LayerNormalization", (4,), 4, {}),
        ("InstanceNormalization", (1, 1, 4), 1, {}),
        ("GroupNormalization", (1, 2, 2), 2, {"num_groups": 1}),
    ],
)
def test_a_large_mean_does_not_cancel_the_variance(op, shape, channels, attributes):
    x = np.float32([40000, 40001, 40002, 40003]).reshape(shape)
    expected = np.float32([-1.341635, -0.447212, 0.447212, 1.341635]).reshape(shape)
    inputs = [x, np.ones(channels, np.float32), np.zeros(channels, np.float32)]
    check_operator(op, inputs, [expected], attributes=attributes)


@pytest.mark.parametrize(
    ("shape", "axis", "scale", "bias"),
    [
        ((300, 131), -1, (131,), (131,)),
        ((2, 3, 4), 1, (4,), (3, 1)),
        ((3, 3), -1, (3, 1), (1, 3)),
        ((2, 3, 4), -1, (2, 3, 4), ()),
    ],
)
def test_layer_normalization_broadcasts_its_scale_and_bias(shape, axis, scale, bias):
    x, scale, bias = uniform(*shape), uniform(*scale), uniform(*bias, seed=1)
    y = standardized(x, tuple(range(x.ndim))[axis:]) * scale + bias
    attributes = {"axis": axis}
    check_operator("LayerNormalization", [x, scale, bias], [np.float32(y)], attributes=attributes)


@pytest.mark.parametrize(
    ("dtype", "stash_type", "stashed"),
    [
        (np.float64, 1, np.float32),
        (np.float16, 1, np.float32),
        (np.float32, 16, ml_dtypes.bfloat16),
    ],
)
def test_statistics_have_the_stash_type(dtype, stash_type, stashed):
    inputs = [dtype([[1, 5]]), dtype([1, 3])]
    expected = [dtype([[-1, 3]]), np.array([[3]], stashed), np.array([[0.5]], stashed)]
    attributes = {"epsilon": 0.0, "stash_type": stash_type}
    check_operator("LayerNormalization", inputs, expected, outputs=3, attributes=attributes)


@pytest.mark.parametrize("op", ["RMSNormalization", "SimplifiedLayerNormalization"])
@pytest.mark.parametrize("dtype", [np.float32, np.float16, np.float64])
def test_rms_normalization_has_the_type_of_its_scale(op, dtype):
    x, scale = whole(50, 33), uniform(33)
    y = x / np.sqrt((x * x).mean(-1, keepdims=True) + 1e-5) * scale
    check_operator(op, [x.astype(dtype), scale], [y], opset=23)


def statistics(*shape):
    return [*(uniform(*shape, seed=seed) for seed in range(3)), uniform(*shape, low=0.5)]


@pytest.mark.parametrize("shape", [(5, 3), (2, 3, 7), (2, 40, 20, 21), (0, 3, 2, 2)])
@pytest.mark.parametrize("opset", [7, 15])
def test_batch_normalization(shape, opset):
    inputs = [uniform(*shape), *statistics(shape[1])]
    scale, bias, mean, variance = (p.reshape(-1, *[1] * len(shape[2:])) for p in inputs[1:])
    y = (inputs[0] - mean) / np.sqrt(variance + 1e-5) * scale + bias
    check_operator("BatchNormalization", inputs, [y], opset=opset)


def test_batch_normalization_with_statistics_for_each_element():
    x, (scale, bias, mean, variance) = uniform(2, 3, 4), statistics(3, 4)
    y = (x - mean) / np.sqrt(variance + 1e-5) * scale + bias
    inputs = [x, scale, bias, mean, variance]
    check_operator("BatchNormalization", inputs, [y], attributes={"spatial": 0}, opset=7)


@pytest.mark.parametrize(("opset", "attributes"), [(9, {}), (15, {"training_mode": 1})])
def test_batch_normalization_in_training(opset, attributes):
    x, (scale, bias, mean, variance) = uniform(4, 3, 5, dtype=np.float64), statistics(3)
    expected = [
        standardized(x, (0, 2)) * scale[:, None] + bias[:, None],
        np.float32(0.9 * mean + 0.1 * x.mean((0, 2))),
        np.float32(0.9 * variance + 0.1 * x.var((0, 2))),
    ]
    inputs = [x, scale, bias, mean, variance]
    check_operator(
        "BatchNormalization", inputs, expected, outputs=3, attributes=attributes, opset=opset
    )


@pytest.mark.parametrize(("opset", "count"), [(18, 3), (21, 6)])
@pytest.mark.parametrize("batch", [2, 0])
def test_group_normalization_scales_groups_or_channels(batch, opset, count):
    x, scale, bias = uniform(batch, 6, 50, 40), uniform(count), uniform(count, seed=1)
    y = standardized(x.reshape(batch, 3, 4000), -1).reshape(batch, count, 12000 // count)
    y = y * scale[:, None] + bias[:, None]
    expected = [np.float32(y).reshape(x.shape)]
    attributes = {"num_groups": 3}
    check_operator(
        "GroupNormalization", [x, scale, bias], expected, attributes=attributes, opset=opset
    )


@pytest.mark.parametrize("p", [1, 2])
@pytest.mark.parametrize("axis", [0, 1, -1])
def test_lp_normalization(p, axis):
    x = uniform(3, 5, 70)
    y = x / np.linalg.norm(x, p, axis, keepdims=True)
    check_operator("LpNormalization", [x], [y], attributes={"p": p, "axis": axis})


def test_lp_normalization_of_extreme_values():
    x = np.float64([[0, 0], [3e200, 4e200], [3e-200, -4e-200]])
    check_operator("LpNormalization", [x], [np.float64([[0, 0], [0.6, 0.8], [0.6, -0.8]])])


@pytest.mark.parametrize("size", [1, 4, 5, 2**40])
def test_lrn(size):
    x = 9 * uniform(2, 7, 3, 4)
    near = [x[:, max(c - (size - 1) // 2, 0) : c + size // 2 + 1] for c in range(7)]
    energy = np.stack([(part**2).sum(1) for part in near], 1)
    attributes = {"size": size, "alpha": 0.5, "beta": 0.6, "bias": 2.0}
    check_operator("LRN", [x], [x / (2 + 0.5 / size * energy) ** 0.6], attributes=attributes)


def test_mean_variance_normalization():
    x = uniform(3, 4, 5)
    y = (x - x.mean((0, 2), keepdims=True)) / (x.std((0, 2), keepdims=True) + 0.5)
    attributes = {"axes": [0, -1], "epsilon": 0.5}
    check_operator("MeanVarianceNormalization", [x], [y], attributes=attributes, opset=29)


@pytest.mark.parametrize("reduction", ["mean", "sum", "none"])
@pytest.mark.parametrize(
    ("op", "expected"),
    [("NegativeLogLikelihoodLoss", by_onnx), ("SoftmaxCrossEntropyLoss", by_onnxruntime)],
)
def test_losses_skip_the_ignored_class(op, expected, reduction):
    inputs = [uniform(3, 4, 5), np.int32(whole(3, 5)).clip(-1), uniform(4, low=0.1)]
    attributes = {"reduction": reduction, "ignore_index": -1}
    check_operator(op, inputs, expected, attributes=attributes, opset=13)


X = uniform(2, 3, 4)


@pytest.mark.parametrize(
    ("op", "inputs", "attributes", "message"),
    [
        ("LayerNormalization", [X, whole(4)], {"axis": 3}, "axis 3 is out of range"),
        ("LayerNormalization", [X, whole(5, 1, 1, 4)], {}, "does not broadcast"),
        ("BatchNormalization", [X, *statistics(4)], {}, "each of 3 channels"),
        ("InstanceNormalization", [whole(3)] * 3, {}, "batch and channel axes"),
        ("GroupNormalization", [X, whole(3), whole(3)], {"num_groups": 2}, "into 2 groups"),
        ("LpNormalization", [X], {"p": 3}, "should be 1 or 2"),
        ("LRN", [X], {"size": 0}, "should be positive"),
        ("NegativeLogLikelihoodLoss", [whole(1, 3), [3]], {}, "target 3 is out of range"),
        ("NegativeLogLikelihoodLoss", [X, [0, 1]], {}, "should have shape [2,4]"),
    ],
)
def test_bad_input_is_named(op, inputs, attributes, message):
    fails(op, inputs, re.escape(message), attributes=attributes)
