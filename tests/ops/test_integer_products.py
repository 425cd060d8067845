"""Products of 8-bit integers, and the quantised operators that are made of them."""

import itertools
import re

import ml_dtypes
import numpy as np
import pytest
from harness import by_onnx, by_onnxruntime, check_operator
from operands import fails, full_range, uniform, whole

SIGNS = list(itertools.product([np.uint8, np.int8], repeat=2))


def narrow(*shape):
    """Weights so small that ONNX Runtime's 16-bit sums cannot saturate."""
    return full_range(*shape, dtype=np.int8) // 2


@pytest.mark.parametrize(
    ("depth", "weight", "zero", "total"),
    [(64, 127, 0, 2072640), (1001, 127, -128, 65090025), (40000, -128, 127, 1693967296)],
)
def test_full_range_sums_are_exact_and_wrap_at_32_bits(depth, weight, zero, total):
    a, b = np.full((1, depth), 255, np.uint8), np.full((depth, 1), weight, np.int8)
    check_operator("MatMulInteger", [a, b, None, np.int8(zero)], [np.int32([[total]])])


@pytest.mark.parametrize(("a_type", "b_type"), SIGNS)
@pytest.mark.parametrize(
    ("a", "b", "a_zero", "b_zero"),
    [
        ((9, 300), (300, 70), (), (1,)),
        ((9, 30), (30, 70), (9,), (70,)),
        ((2, 1, 3, 5), (4, 5, 6), (2, 1, 3, 1), (4, 1, 6)),
        ((5,), (5,), (1,), ()),
        ((3, 0), (0, 2), (), ()),
    ],
)
def test_matmul_integer(a, b, a_zero, b_zero, a_type, b_type):
    a, a_zero = full_range(*a, dtype=a_type), full_range(*a_zero, dtype=a_type)
    b, b_zero = full_range(*b, dtype=b_type, seed=1), full_range(*b_zero, dtype=b_type, seed=1)
    per_row = a_zero[:, None] if a_zero.shape == (9,) else a_zero
    expected = (a.astype(np.int32) - per_row) @ (b.astype(np.int32) - b_zero)
    check_operator("MatMulInteger", [a, b, a_zero, b_zero], [expected])


@pytest.mark.parametrize(("x_type", "w_type"), SIGNS)
def test_conv_integer_with_a_zero_point_for_each_filter(x_type, w_type):
    x, w = full_range(2, 32, 9, 8, dtype=x_type), full_range(6, 16, 3, 3, dtype=w_type)
    x_zero, w_zero = x_type(77), full_range(6, dtype=w_type)
    attributes = {"group": 2, "pads": [1, 2, 0, 1], "strides": [1, 2]}

    def by_float_conv(model, _feeds):
        conv = model.graph.node[0]
        conv.op_type = "Conv"
        del conv.input[2:]
        centred = {"x0": x - np.float64(x_zero), "x1": w - w_zero.astype(float).reshape(6, 1, 1, 1)}
        return [by_onnx(model, centred)[0].astype(np.int32)]

    check_operator("ConvInteger", [x, w, x_zero, w_zero], by_float_conv, attributes=attributes)


A = [full_range(7, 40, dtype=np.uint8), np.float32(0.02), np.uint8(121)]
B = [narrow(40, 20), np.float32(0.013), np.int8(3)]
B_BY_COLUMN = [narrow(40, 20), uniform(20, low=0.01, high=0.02), whole(20, dtype=np.int8)]
Y = [np.float32(0.1), np.uint8(127)]


@pytest.mark.parametrize("b", [B, B_BY_COLUMN])
def test_qlinear_matmul(b):
    check_operator("QLinearMatMul", A + b + Y, by_onnxruntime, constant=range(1, 8))


def test_qlinear_matmul_scales_each_row():
    a, b = np.int8([[1, 2], [3, 4]]), np.int8([[1, 0], [0, 1]])
    inputs = [a, np.float32([2, 10]), np.int8([0, 1]), b, *[np.float32(1), np.int8(0)] * 2]
    check_operator("QLinearMatMul", inputs, [np.int8([[2, 4], [20, 30]])])


def test_qlinear_matmul_of_float8():
    small = ml_dtypes.float8_e4m3fn
    a, b = whole(3, 2), whole(2, 4)
    unit = [np.float32(0.5), np.zeros((), small)]
    inputs = [a.astype(small), *unit, b.astype(small), *unit, *unit]
    check_operator("QLinearMatMul", inputs, [(a @ b / 2).astype(small)])


@pytest.mark.parametrize("kernel", [(3,), (3, 3)])
@pytest.mark.parametrize("scales", [(), (6,)])
def test_qlinear_conv(kernel, scales):
    x = [full_range(2, 4, *[9] * len(kernel), dtype=np.uint8), *A[1:]]
    w = [narrow(6, 2, *kernel), uniform(*scales, low=0.01, high=0.02), np.zeros(scales, np.int8)]
    inputs = [*x, *w, *Y, 500 * whole(6, dtype=np.int32)]
    attributes = {"group": 2, "auto_pad": "SAME_UPPER"}
    check_operator("QLinearConv", inputs, by_onnxruntime, attributes=attributes)


@pytest.mark.parametrize("y", [Y, []])
def test_qgemm(y):
    inputs = [A[0].T.copy(), *A[1:], B[0].T.copy(), *B_BY_COLUMN[1:], whole(20, dtype=np.int32), *y]
    attributes = {"transA": 1, "transB": 1, "alpha": 0.75}
    check_operator("com.microsoft.QGemm", inputs, by_onnxruntime, attributes=attributes)


@pytest.mark.parametrize("b", [B, B_BY_COLUMN])
def test_products_with_float_results(b):
    inputs = [A[0], b[0], A[1], b[1], A[2], b[2], uniform(20)]
    check_operator("com.microsoft.MatMulIntegerToFloat", inputs, by_onnxruntime)
    inputs = [uniform(2, 7, 40), *b, uniform(20)]
    check_operator("com.microsoft.DynamicQuantizeMatMul", inputs, by_onnxruntime)


@pytest.mark.parametrize(
    ("op", "inputs", "message"),
    [
        ("MatMulInteger", [A[0], B[0], np.uint8([1, 2])], "each row of A"),
        ("MatMulInteger", [A[0], B[0], None, narrow(40, 1)], "each column of B"),
        ("MatMulInteger", [A[0], B[0], np.int8(0)], "int8"),
        ("ConvInteger", [narrow(1, 2, 3), narrow(2, 2, 1), narrow(2)], "one value"),
        ("ConvInteger", [narrow(1, 2, 3), narrow(2, 2, 1), None, narrow(3)], "each of 2 channels"),
    ],
)
def test_bad_input_is_named(op, inputs, message):
    fails(op, inputs, re.escape(message))
