"""Gathers, scatters and the operators that select by value, against NumPy."""

import numpy as np
import pytest
from harness import PROVIDERS, assert_same, by_onnxruntime, check_operator, make_model, run
from onnx.helper import make_node
from operands import INT64_MAX, INT64_MIN, WIDTHS, distinct, fails, ints

REDUCTIONS = {"add": np.add, "mul": np.multiply, "max": np.maximum, "min": np.minimum}


def indices_below(length, shape, dtype=np.int64):
    return np.random.default_rng(1).integers(-length, length, shape).astype(dtype)


@pytest.mark.parametrize("axis", [0, 1, -1])
@pytest.mark.parametrize("index_shape", [(), (0,), (3, 2), (700,)])
@pytest.mark.parametrize("index_type", [np.int32, np.int64])
def test_gather(axis, index_shape, index_type):
    x = distinct((30, 20, 7))
    indices = indices_below(x.shape[axis], index_shape, index_type)
    check_operator("Gather", [x, indices], [x.take(indices, axis)], attributes={"axis": axis})


@pytest.mark.parametrize("axis", [0, 1, 2])
@pytest.mark.parametrize("index_shape", [(2, 3, 4), (4, 1, 1), (4, 50, 300), (1, 0, 2)])
@pytest.mark.parametrize("dtype", [np.float32, np.uint8])
def test_gather_elements_with_indices_smaller_than_the_data(axis, index_shape, dtype):
    x = distinct((4, 50, 300), dtype)
    indices = indices_below(x.shape[axis], index_shape, np.int32)
    places = list(np.indices(index_shape))
    places[axis] = indices
    check_operator("GatherElements", [x, indices], [x[tuple(places)]], attributes={"axis": axis})


@pytest.mark.parametrize(
    ("batch_dims", "index_shape"),
    [(0, (1,)), (0, (900, 2)), (0, (2, 5, 4)), (1, (3, 7, 1)), (1, (3, 3)), (2, (3, 3, 2, 2, 1))],
)
def test_gather_nd(batch_dims, index_shape):
    x = distinct((3, 3, 4, 5))
    indices = indices_below(3, index_shape)
    places = (*np.indices(index_shape[:-1])[:batch_dims], *np.moveaxis(indices, -1, 0))
    check_operator("GatherND", [x, indices], [x[places]], attributes={"batch_dims": batch_dims})


@pytest.mark.parametrize("dtype", [*WIDTHS, object, np.float16])
def test_scatters_replace(dtype):
    x = distinct((4, 3), dtype)
    updates = distinct((3, 3), dtype)[:0:-1]
    expected = x.copy()
    expected[[3, 1]] = updates
    rows = ints(-1, 1)[:, None]
    check_operator("ScatterND", [x, rows, updates], [expected])
    check_operator("ScatterElements", [x, rows.repeat(3, 1), updates], [expected])
    check_operator("Scatter", [x, rows.repeat(3, 1), updates], [expected], opset=10)


@pytest.mark.parametrize("reduction", REDUCTIONS)
@pytest.mark.parametrize("dtype", [np.float32, np.int8, np.uint16, np.int64, np.bool_])
def test_scatters_reduce_repeated_indices(reduction, dtype):
    x = distinct((5, 3), dtype)
    rows = indices_below(4, (7, 1))
    updates = distinct((9, 3), dtype)[2:]
    expected = x.copy()
    REDUCTIONS[reduction].at(expected, rows[:, 0], updates)
    options = {"attributes": {"reduction": reduction}}
    check_operator("ScatterND", [x, rows, updates], [expected], **options)
    check_operator("ScatterElements", [x, rows.repeat(3, 1), updates], [expected], **options)


@pytest.mark.parametrize(
    ("reduction", "dtype", "x", "updates", "expected"),
    [
        ("max", np.float32, [np.nan, 1], [5, 6, np.nan], [np.nan, np.nan]),
        ("min", np.float32, [np.nan, 1], [5, 6, np.nan], [np.nan, np.nan]),
        ("add", np.float16, [1, 2], [3, 4, 5], [8, 7]),
        ("mean", np.int8, [127, -1], [127, 126, -2], [126, -2]),
        ("mean", np.int64, [INT64_MAX, INT64_MIN], [INT64_MAX] * 3, [INT64_MAX, -1]),
        ("mean", np.float32, [3e38, 1], [3e38, 3e38, np.inf], [3e38, np.inf]),
    ],
)
def test_reductions_at_the_edges_of_a_type(reduction, dtype, x, updates, expected):
    inputs = [np.array(x, dtype), ints(0, 0, 1), np.array(updates, dtype)]
    options = {"attributes": {"reduction": reduction}, "opset": 29}
    check_operator("ScatterElements", inputs, [np.array(expected, dtype)], **options)


def test_the_last_update_of_a_place_wins_however_many_there_are():
    updates = np.arange(200_000, dtype=np.int32)
    inputs = [np.zeros(2, np.int32), updates % 2, updates]
    check_operator("ScatterElements", inputs, [updates[-2:]])


def test_an_empty_tuple_names_the_whole_tensor():
    inputs = [np.float32([1, 2]), np.zeros((2, 0), np.int64), np.float32([[3, 4], [5, 6]])]
    options = {"attributes": {"reduction": "add"}, "opset": 29}
    check_operator("ScatterND", inputs, [np.float32([9, 12])], **options)


@pytest.mark.parametrize(
    ("mode", "starts"), [("linear", (0, 2)), ("circular", (4, 13)), ("circular", (-1, 0))]
)
def test_tensor_scatter(mode, starts):
    inputs = [distinct((2, 3, 5, 4)), -distinct((2, 3, 3, 4)), ints(*starts)]
    check_operator("TensorScatter", inputs, attributes={"mode": mode}, opset=24)


@pytest.mark.parametrize(
    "x",
    [
        np.float32([[0, -0.0, np.nan], [1e-40, 0, 2]]),
        np.float16([0, -0.0, 3]),
        distinct((20, 1, 30, 40), np.bool_),
        np.zeros((2, 0), np.int8),
        np.zeros(3, np.uint64),
        np.array(["", "a"], object),
    ],
)
def test_non_zero(x):
    check_operator("NonZero", [x], [np.array(np.nonzero(x))])


def test_non_zero_of_a_scalar_has_no_coordinates():
    check_operator("NonZero", [np.float32(2)], [np.zeros((0, 1), np.int64)])


@pytest.mark.parametrize("axis", [None, 0, -1])
@pytest.mark.parametrize("condition", [[False, True, True], [True], [False], []])
@pytest.mark.parametrize("dtype", [np.float16, object])
def test_compress(axis, condition, dtype):
    x = distinct((3, 4), dtype)
    condition = np.array(condition, bool)
    expected = np.compress(condition, x, axis)
    check_operator("Compress", [x, condition], [expected], attributes={"axis": axis})


@pytest.mark.parametrize(
    ("x", "axis"),
    [
        (np.float32([2, np.nan, 1, np.nan, -np.inf, 2]), None),
        (np.float16([2, 1, 2]), None),
        (np.uint64([2**63, 1, 2**63 + 1]), None),
        (np.array(["b", "é", "", "b", "ab"], object), None),
        (np.zeros(0, np.int32), None),
        (distinct((2, 60, 2), np.int32) % 2, 1),
        (distinct((3, 60), np.bool_), -1),
    ],
)
def test_unique_sorts(x, axis):
    expected = np.unique(x, True, True, True, axis)
    check_operator("Unique", [x], list(expected), outputs=4, attributes={"axis": axis})


def test_unique_in_order_of_appearance():
    x = distinct((200,), np.int64) % 17
    check_operator("Unique", [x], by_onnxruntime, outputs=4, attributes={"sorted": 0})


X = distinct((2, 3))
CACHE = distinct((1, 4, 2))


@pytest.mark.parametrize(
    ("op", "inputs", "attributes", "message"),
    [
        ("Gather", [X, ints(2)], {}, "index 2 is out of range for an axis of size 2"),
        ("Gather", [X, ints(INT64_MIN)], {}, "out of range"),
        ("Gather", [X[:0], ints(0)], {}, "axis of size 0"),
        ("Gather", [X, X], {}, "float32"),
        ("GatherElements", [X, ints(-3)[None]], {}, "index -3 is out of range"),
        ("GatherElements", [X, ints(0, 0, 0, 0)[None]], {}, "do not fit"),
        ("GatherElements", [X, ints(0)], {}, "do not fit"),
        ("GatherND", [X, ints(0, 3)], {}, "index 3 is out of range"),
        ("GatherND", [X, ints(0, 0, 0)], {}, "too long"),
        ("GatherND", [X, ints(0)[None]], {"batch_dims": 1}, "do not fit"),
        ("GatherND", [X, ints(0)], {"batch_dims": -1}, "do not fit"),
        ("ScatterND", [X, ints(2), X[0]], {}, "index 2 is out of range"),
        ("ScatterND", [X, ints(0), X], {}, r"should have shape \[3\]"),
        ("ScatterND", [X, ints(0), ints(1, 2, 3)], {}, "cannot update float32 with int64"),
        ("ScatterElements", [X, ints(0)[None], X], {}, "should have shape"),
        ("ScatterElements", [X > 0, ints(0)[None], X[:1, :1] > 0], {"reduction": "mean"}, "bool"),
        ("TensorScatter", [CACHE, CACHE[:, :2], ints(3)], {}, "cannot write 2 positions at 3"),
        ("TensorScatter", [CACHE[:, :2], CACHE], {"mode": "circular"}, "does not fit"),
        ("TensorScatter", [CACHE, CACHE, ints(0, 0)], {}, "expected 1 write indices"),
        ("Compress", [X, np.ones(3, bool)], {"axis": 0}, "index 2 is out of range"),
        ("Unique", [X], {"axis": 2}, "axis 2 is out of range"),
    ],
)
def test_bad_input_is_named(op, inputs, attributes, message):
    fails(op, inputs, message, attributes=attributes, opset=29)


@pytest.mark.parametrize("provider", PROVIDERS)
def test_non_zero_takes_any_byte_as_true(provider):
    """As in an array that NumPy views as bools, or that Pillow gives for a 1-bit picture."""
    mask = np.uint8([255, 0, 255, 2] * 1000).view(bool)
    model = make_model([make_node("NonZero", ["x"], ["y"])], {"x": mask})
    assert_same(run(model, {"x": mask}, provider), [np.array(np.nonzero(mask))])
