"""Convolutions and pools."""

import re

import numpy as np
import pytest
from harness import by_onnx, by_onnxruntime, check, check_operator
from onnx import helper
from operands import fails, uniform, whole

NAN = np.nan
HUGE = 2**31 - 1


@pytest.mark.parametrize(
    ("x", "w", "attributes"),
    [
        ((2, 3, 200), (4, 3, 5), {"strides": [2], "dilations": [3], "pads": [7, 1]}),
        ((1, 24, 19, 23), (133, 24, 3, 2), {"pads": [1, 1, 1, 1]}),
        ((2, 6, 9, 9), (8, 3, 1, 1), {"group": 2}),
        ((1, 2, 5, 5), (3, 2, 1, 1), {"pads": [0, 0, 2, 1]}),
        ((1, 8, 10, 11), (16, 1, 3, 4), {"group": 8, "strides": [2, 3], "auto_pad": "SAME_LOWER"}),
        ((2, 3, 70, 71), (3, 1, 3, 3), {"group": 3, "pads": [1, 1, 1, 1]}),
        ((1, 2, 7, 8), (3, 2, 2, 3), {"auto_pad": "VALID"}),
        ((1, 2, 2, 2), (3, 2, 5, 5), {"pads": [6, 2, 6, 2]}),
        ((2, 2, 5, 6, 7), (3, 2, 2, 3, 2), {"pads": [1, 0, 1, 0, 2, 1], "strides": [2, 1, 2]}),
        ((1, 1, 3, 4, 3, 4), (2, 1, 2, 2, 2, 2), {}),
    ],
)
def test_conv(x, w, attributes):
    """The sums are exact, so no case is a large 3x3 one, which Winograd's transforms round."""
    inputs = [whole(*x), whole(*w), whole(w[0])]
    check_operator("Conv", inputs, by_onnxruntime, attributes=attributes, constant=[1, 2])


@pytest.mark.parametrize("dtype", [np.float64, np.float16])
def test_conv_of_other_floats(dtype):
    check_operator("Conv", [whole(1, 2, 5, 5, dtype=dtype), whole(3, 2, 2, 2, dtype=dtype)])


@pytest.mark.parametrize(
    ("x", "shape"), [((0, 2, 3), (0, 1, 5)), ((1, 0, 3), (1, 1, 5)), ((1, 2, 0), (1, 1, 2))]
)
def test_conv_of_nothing_gives_the_bias(x, shape):
    inputs = [whole(*x), whole(1, x[1], 1), np.float32([7])]
    check_operator("Conv", inputs, [np.full(shape, 7, np.float32)], attributes={"pads": [1, 1]})


@pytest.mark.parametrize(
    "attributes",
    [
        {"activation": "Relu"},
        {"activation": "Clip", "activation_params": [-1.0, 6.0]},
        {"activation": "LeakyRelu", "activation_params": [0.25]},
        {"activation": "HardSigmoid", "activation_params": [0.125, 0.25]},
    ],
)
def test_fused_conv(attributes):
    inputs = [whole(1, 2, 5, 5), whole(3, 2, 3, 3), whole(3), whole(1, 3, 3, 3)]
    check_operator("com.microsoft.FusedConv", inputs, by_onnxruntime, attributes=attributes)


@pytest.mark.parametrize(
    ("x", "w", "attributes"),
    [
        ((2, 3, 90), (3, 20, 8), {"strides": [4], "pads": [2, 2]}),
        ((2, 4, 5, 6), (4, 3, 3, 2), {"group": 2, "strides": [2, 3], "output_padding": [1, 2]}),
        ((1, 2, 4, 4), (2, 2, 3, 3), {"strides": [2, 2], "auto_pad": "SAME_LOWER"}),
        ((1, 2, 4, 4), (2, 2, 3, 3), {"strides": [2, 2], "output_shape": [8, 6]}),
        ((1, 2, 3, 3, 4), (2, 1, 2, 3, 2), {"dilations": [2, 1, 3], "pads": [1, 0, 2, 0, 1, 1]}),
    ],
)
def test_conv_transpose(x, w, attributes):
    inputs = [whole(*x), whole(*w), whole(w[1] * attributes.get("group", 1))]
    check_operator("ConvTranspose", inputs, by_onnxruntime, attributes=attributes)


def test_deform_conv_with_groups_and_a_mask():
    offsets = whole(2, 2 * 6 * 2, 9, 9) / 2
    inputs = [whole(2, 4, 9, 8), whole(6, 2, 3, 2), offsets, whole(6), whole(2, 2 * 6, 9, 9)]
    attributes = {"group": 2, "offset_group": 2, "pads": [1, 1, 1, 1]}
    check_operator("DeformConv", inputs, by_onnxruntime, attributes=attributes, opset=22)


def test_deform_conv_in_three_dimensions():
    x = whole(1, 1, 3, 4, 5)
    offsets = np.zeros((1, 3, 3, 4, 5), np.float32)
    offsets[:, 0], offsets[:, 2] = 1, -0.5
    padded = np.pad(x, [(0, 0), (0, 0), (0, 1), (0, 0), (1, 0)])[:, :, 1:]
    expected = (padded[..., 1:] + padded[..., :-1]) / 2
    check_operator("DeformConv", [x, np.ones((1,) * 5, np.float32), offsets], [expected])


@pytest.mark.parametrize("dtype", [np.float32, np.int8, np.uint64])
@pytest.mark.parametrize("constant", [(), (1, 2)])
def test_col2im_adds_overlapping_blocks(dtype, constant):
    inputs = [np.ones((1, 8, 6), dtype), [3, 4], [2, 2]]
    counts = np.outer([1, 2, 1], [1, 2, 2, 1]).astype(dtype)
    check_operator("Col2Im", inputs, [np.tile(counts, (1, 2, 1, 1))], constant=constant)


POOLS = [
    ((2, 3, 31), {"kernel_shape": [4], "strides": [3], "pads": [2, 1], "ceil_mode": 1}),
    ((2, 20, 30, 33), {"kernel_shape": [3, 3], "strides": [2, 2], "pads": [1, 1, 1, 1]}),
    ((1, 2, 9, 8), {"kernel_shape": [2, 3], "dilations": [3, 2], "pads": [1, 0, 0, 2]}),
    ((1, 2, 7, 8), {"kernel_shape": [4, 3], "strides": [2, 3], "auto_pad": "SAME_LOWER"}),
    ((1, 1, 4, 4), {"kernel_shape": [1, 1], "strides": [2, 2], "ceil_mode": 1}),
    ((1, 2, 5, 6, 7), {"kernel_shape": [2, 3, 2], "pads": [1, 1, 0, 0, 2, 1]}),
]


@pytest.mark.parametrize(("shape", "attributes"), POOLS)
@pytest.mark.parametrize(
    ("op", "more", "outputs"),
    [
        ("MaxPool", {}, 1),
        ("MaxPool", {}, 2),
        ("MaxPool", {"storage_order": 1}, 2),
        ("AveragePool", {}, 1),
        ("AveragePool", {"count_include_pad": 1}, 1),
        ("LpPool", {"p": 3}, 1),
    ],
)
def test_pools(op, more, outputs, shape, attributes):
    inputs = [whole(*shape)]
    check_operator(op, inputs, by_onnxruntime, outputs=outputs, attributes=attributes | more)


def test_average_counts_padding_but_not_what_overhangs_it():
    attributes = {"kernel_shape": [7], "strides": [3], "pads": [3, 3]}
    check_operator(
        "AveragePool",
        [np.ones((1, 1, 9), np.float32)],
        [np.float32([[[4 / 7, 1, 6 / 7, 1 / 2]]])],
        attributes=attributes | {"ceil_mode": 1, "count_include_pad": 1},
    )


def test_max_pools_keep_nan_and_negative_infinity():
    x = np.float32([[[1, NAN, NAN, 1, -np.inf, -np.inf]]])
    expected = [np.float32([[[NAN, NAN, -np.inf]]]), np.int64([[[1, 2, 4]]])]
    attributes = {"kernel_shape": [2], "strides": [2]}
    check_operator("MaxPool", [x], expected, outputs=2, attributes=attributes)
    check_operator("GlobalMaxPool", [x], [np.float32([[[NAN]]])])


def test_a_huge_window_costs_no_more_than_its_input():
    x = np.int8([[[[-5, -3], [-4, -9]]]])
    attributes = {"kernel_shape": [HUGE] * 2, "pads": [HUGE - 2, HUGE - 2, 0, 0]}
    check_operator("MaxPool", [x], [np.int8([[[[-3]]]])], attributes=attributes)


@pytest.mark.parametrize("shape", [(2, 3, 1000), (2, 40, 30, 31), (1, 2, 3, 4, 5), (0, 2, 3)])
def test_global_pools(shape):
    x, over = whole(*shape), {"axis": tuple(range(2, len(shape))), "keepdims": True}
    check_operator("GlobalAveragePool", [x], [x.mean(**over)])
    check_operator("GlobalMaxPool", [x], [x.max(**over)])
    check_operator("GlobalLpPool", [x], [abs(x).sum(**over)], attributes={"p": 1})


def test_unpooling_puts_each_maximum_back():
    window = {"kernel_shape": [2, 2], "strides": [2, 2]}
    nodes = [
        helper.make_node("MaxPool", ["x"], ["largest", "places"], **window),
        helper.make_node("Shape", ["x"], ["shape"]),
        helper.make_node("MaxUnpool", ["largest", "places", "shape"], ["y"], **window),
    ]
    check(nodes, {"x": uniform(2, 3, 5, 7)}, by_onnx)


X, W = whole(1, 4, 5, 5), whole(2, 4, 3, 3)


@pytest.mark.parametrize(
    ("op", "inputs", "attributes", "message"),
    [
        ("Conv", [X, W], {"group": 2}, "in 2 groups do not fit"),
        ("Conv", [X, W], {"group": 0}, "should be positive"),
        ("Conv", [X, W], {"group": 2**62}, "too large"),
        ("Conv", [X, W], {"strides": [1, 0]}, '"strides" is [1,0]'),
        ("Conv", [X, W], {"pads": [1, 1]}, "needs 4 values"),
        ("Conv", [X, W], {"pads": [0, 0, -1, 0]}, '"pads" is'),
        ("Conv", [X, W], {"dilations": [HUGE, 1]}, "too large"),
        ("Conv", [X, W], {"dilations": [4, 1]}, "does not fit in size 5"),
        ("Conv", [X, W], {"kernel_shape": [3, 2]}, '"kernel_shape" is [3,2]'),
        ("Conv", [X, W[0]], {}, "do not fit"),
        ("Conv", [X, W[..., 0]], {}, "cannot slide"),
        ("Conv", [X, W, whole(3)], {}, "each of 2 channels"),
        ("ConvTranspose", [X, W], {}, "do not fit"),
        ("DeformConv", [X, W, whole(1, 18, 3, 2)], {}, "should have shape [1,18,3,3]"),
        ("MaxPool", [X], {}, '"kernel_shape" is missing'),
        ("LpPool", [X], {"kernel_shape": [1, 1], "p": 0}, "should be positive"),
        ("Col2Im", [whole(1, 4, 5), [3, 4], [2, 2]], {}, "does not hold the 6 blocks"),
        ("MaxUnpool", [whole(1, 1, 1), [[[2]]]], {"kernel_shape": [2]}, "index 2 is out of range"),
    ],
)
def test_bad_input_is_named(op, inputs, attributes, message):
    fails(op, inputs, re.escape(message), attributes=attributes)
