"""Reductions, running totals, ranking and Softmax, against NumPy."""

import itertools
import math

import numpy as np
import pytest
from harness import NEWEST_OPSET, by_onnxruntime, check_operator
from operands import fails, normal

NAN, INF = np.nan, np.inf

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


def log_sum_exp(x, axis, keepdims):
    return np.log(np.exp(x).sum(axis, keepdims=keepdims))


REDUCTIONS = {
    "ReduceSum": np.sum,
    "ReduceMean": np.mean,
    "ReduceProd": np.prod,
    "ReduceMax": np.max,
    "ReduceMin": np.min,
    "ReduceL1": lambda x, **how: np.sum(abs(x), **how),
    "ReduceL2": lambda x, **how: np.sqrt(np.sum(x * x, **how)),
    "ReduceSumSquare": lambda x, **how: np.sum(x * x, **how),
    "ReduceLogSum": lambda x, **how: np.log(np.sum(x, **how)),
    "ReduceLogSumExp": log_sum_exp,
}


def check_reduction(op, x, axes, keep=False, **options):
    expected = REDUCTIONS[op](x.astype(np.float64), axis=tuple(axes), keepdims=keep)
    attributes = {"keepdims": int(keep), "noop_with_empty_axes": 1}
    inputs = [x, np.int64(axes)]
    check_operator(op, inputs, [expected.astype(x.dtype)], attributes=attributes, **options)


@pytest.mark.parametrize("shape", [(3, 4, 2, 5), (2, 1, 70, 1), (2, 3, 1, 300)])
def test_every_set_of_axes(shape):
    for count in range(5):
        for axes in itertools.combinations(range(4), count):
            check_reduction("ReduceSum", normal(*shape), axes, keep=count % 2, constant=[1])


@pytest.mark.parametrize("op", REDUCTIONS)
def test_each_reduction_on_threaded_sizes_and_with_nan(op):
    x = 1 + normal(130, 301) / 50
    x[7, 100] = NAN
    check_reduction(op, x, [0], constant=[1])
    check_reduction(op, x.astype(np.float64), [-1], keep=True)
    check_reduction(op, normal(2, 3), [])


@pytest.mark.parametrize("op", REDUCTIONS)
@pytest.mark.parametrize("dtype", [np.int32, np.uint64])
def test_axes_as_an_attribute_and_integers(op, dtype):
    x = np.arange(1, 13, dtype=dtype).reshape(2, 3, 2)
    for attributes, axis in [({"axes": [0, -1]}, (0, 2)), ({}, None)]:
        expected = REDUCTIONS[op](x, axis=axis, keepdims=True).astype(dtype)
        check_operator(op, [x], [expected], attributes=attributes, opset=11)


@pytest.mark.parametrize(
    ("op", "dtype", "value"),
    [
        ("ReduceSum", np.float32, 0),
        ("ReduceProd", np.int64, 1),
        ("ReduceMean", np.float32, NAN),
        ("ReduceMean", np.int32, 0),
        ("ReduceMax", np.int8, -128),
        ("ReduceMin", np.float64, INF),
        ("ReduceMin", np.bool_, True),
        ("ReduceLogSumExp", np.float32, -INF),
    ],
)
def test_empty_sets(op, dtype, value):
    expected = np.full((1, 3), value, dtype)
    check_operator(op, [np.zeros((0, 3), dtype), np.int64([0])], [expected])
    check_operator(op, [np.zeros((3, 0), dtype), np.int64([1])], [expected.T])


def test_totals_lose_nothing():
    flat = {"keepdims": 0}
    tenths = np.full(1_000_000, 0.1, np.float32)
    check_operator("ReduceMean", [tenths], [tenths[0]], attributes=flat, rtol=1e-7, atol=0)
    check_operator("ReduceSum", [np.int64([2**62, 1, 2])], [np.int64(2**62 + 3)], attributes=flat)
    big = np.int32([2**31 - 1] * 3)
    check_operator("ReduceMean", [big], [big[0]], attributes=flat)
    check_operator("ReduceL2", [np.float32([3e30, 4e30])], [np.float32(5e30)], attributes=flat)


def test_log_sum_exp_at_the_extremes():
    x = np.float32([[1000, 1000], [-INF, -INF], [INF, INF], [-INF, -1000], [INF, NAN], [NAN, 1]])
    expected = np.float32([[1000 + math.log(2)], [-INF], [INF], [-1000], [NAN], [NAN]])
    check_operator("ReduceLogSumExp", [x, np.int64([1])], [expected])


@pytest.mark.parametrize("axis", [0, 1, -1])
def test_running_totals(axis):
    x = 1 + normal(20, 30, 70) / 10
    for op, function, start in [("CumSum", np.cumsum, 0), ("CumProd", np.cumprod, 1)]:
        inclusive = function(np.flip(x, axis).astype(np.float64), axis).astype(np.float32)
        exclusive = np.delete(np.insert(inclusive, 0, start, axis), -1, axis)
        for is_exclusive, expected in enumerate([inclusive, exclusive]):
            attributes = {"reverse": 1, "exclusive": is_exclusive}
            inputs = [x, np.int32(axis)]
            check_operator(op, inputs, [np.flip(expected, axis)], attributes=attributes, opset=26)
    expected = np.logaddexp.accumulate(x.astype(np.float64) * 1024, axis).astype(np.float32)
    attributes = {"axis": axis}
    check_operator("LogCumSumExp", [x * 1024], [expected], attributes=attributes, opset=29)


@pytest.mark.parametrize("dtype", [np.float32, np.int8, np.uint64])
@pytest.mark.parametrize("axis", [0, 1, 2])
def test_positions_of_extremes_with_ties(dtype, axis):
    x = np.random.default_rng(axis).integers(-3, 3, (5, 6, 70)).astype(dtype)
    if dtype is np.float32:
        x[x == -3], x[1, 2, 3], x[1, 2, 9] = -INF, NAN, NAN
    for op, function in {"ArgMax": np.argmax, "ArgMin": np.argmin}.items():
        check_operator(op, [x], [function(x, axis, keepdims=True)], attributes={"axis": axis})
        last = x.shape[axis] - 1 - function(np.flip(x, axis), axis)
        attributes = {"axis": axis, "keepdims": 0, "select_last_index": 1}
        check_operator(op, [x], [last], attributes=attributes)


@pytest.mark.parametrize("dtype", [np.float32, np.int16, np.uint64])
@pytest.mark.parametrize(("axis", "k"), [(0, 2), (1, 0), (1, 1), (1, 17), (1, 500), (-1, 3)])
def test_top_k_breaks_ties_by_position(dtype, axis, k):
    x = np.random.default_rng(k).integers(-40, 40, (3, 500, 4)).astype(dtype)
    if dtype is np.float32:
        x[0, 5], x[1, 7], x[2, 9] = NAN, -0.0, -INF
    ranks = np.unique(x, return_inverse=True)[1].reshape(x.shape)
    for largest in (0, 1):
        order = np.argsort(-ranks if largest else ranks, axis, kind="stable").take(range(k), axis)
        expected = [np.take_along_axis(x, order, axis), order]
        options = {"attributes": {"axis": axis, "largest": largest}, "constant": [1] * largest}
        check_operator("TopK", [x, np.int64([k])], expected, outputs=2, **options)


def test_top_k_with_k_as_an_attribute():
    expected = [np.float32([5, 3]), np.int64([1, 2])]
    check_operator(
        "TopK", [np.float32([1, 5, 3])], expected, outputs=2, attributes={"k": 2}, opset=9
    )


@pytest.mark.parametrize("axis", [0, 1, -1])
def test_softmax_of_large_and_masked_values(axis):
    x = normal(9, 40, 67) * 5 + 10_000
    x[1, 2, 3], x[4, 5, 6] = -INF, NAN
    shifted = x.astype(np.float64) - x.max(axis, keepdims=True)
    logs = shifted - log_sum_exp(shifted, axis, keepdims=True)
    for op, expected in {"Softmax": np.exp(logs), "LogSoftmax": logs}.items():
        check_operator(op, [x], [expected.astype(np.float32)], attributes={"axis": axis})


@pytest.mark.parametrize("op", ["Softmax", "LogSoftmax", "Hardmax"])
@pytest.mark.parametrize("attributes", [{}, {"axis": 0}, {"axis": 2}, {"axis": -2}])
def test_old_opsets_flatten_at_the_axis(op, attributes):
    check_operator(op, [normal(2, 3, 4)], by_onnxruntime, attributes=attributes, opset=11)
    empty = np.zeros((2, 3, 0), np.float32)
    check_operator(op, [empty], [empty], attributes=attributes, opset=11)


@pytest.mark.parametrize(
    ("op", "inputs", "attributes", "message"),
    [
        ("ReduceSum", [normal(2, 3), np.int64([2])], {}, "axis 2"),
        ("Softmax", [normal(2, 3)], {"axis": -3}, "axis -3"),
        ("CumSum", [normal(2, 3), np.int64(2**40)], {}, "axis"),
        ("CumSum", [normal(2, 3), np.int64([0, 1])], {}, "one number"),
        ("ArgMax", [normal(0, 3)], {}, "is empty"),
        ("TopK", [normal(2, 3), np.int64([4])], {}, "cannot take 4"),
        ("TopK", [normal(2, 3), np.int64([-1])], {}, "cannot take -1"),
        ("TopK", [normal(2, 3), np.int64([])], {}, "one number"),
    ],
)
def test_bad_arguments(op, inputs, attributes, message):
    fails(op, inputs, message, attributes=attributes, opset=NEWEST_OPSET)


@pytest.mark.parametrize("k", [1, 5, 24, 25, 300])
@pytest.mark.parametrize("largest", [0, 1])
def test_top_k_of_long_lines_takes_the_first_of_equals(k, largest):
    x = np.random.default_rng(k).integers(-200, 200, (3, 2001)).astype(np.float32)
    order = np.argsort(-x if largest else x, kind="stable")[:, :k]
    expected = [np.take_along_axis(x, order, 1), order]
    attributes = {"largest": largest}
    check_operator("TopK", [x, np.array([k])], expected, outputs=2, attributes=attributes)
