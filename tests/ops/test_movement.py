"""Operators that reorder, cut, join and pad tensors, against NumPy."""

import itertools

import ml_dtypes
import numpy as np
import pytest
from harness import by_onnxruntime, check_operator
from operands import DTYPES, INT64_MAX, INT64_MIN, WIDTHS, distinct, fails, ints


def random_shape(rng, rank, sizes=(1, 2, 3, 5, 17, 40)):
    while True:
        shape = tuple(int(size) for size in rng.choice(sizes, rank))
        if np.prod(shape) < 100_000:
            return shape


@pytest.mark.parametrize("dtype", DTYPES)
def test_every_element_type_moves(dtype):
    x = distinct((3, 4), dtype)
    check_operator("Transpose", [x], [x.T], opset=25)
    check_operator("Slice", [x, *map(ints, (3, -9, 1, -2))], [x[:, 3::-2]])
    check_operator("Concat", [x, x[:, :1]], [np.hstack([x, x[:, :1]])], attributes={"axis": 1})
    check_operator("Gather", [x, ints(2, 0)], [x[[2, 0]]])
    check_operator(
        "Pad", [x, ints(0, 1, 0, 0)], [x[:, [0, 0, 1, 2, 3]]], attributes={"mode": "edge"}
    )


@pytest.mark.parametrize("seed", range(60))
def test_transpose_of_random_shapes(seed):
    rng = np.random.default_rng(seed)
    x = distinct(random_shape(rng, 2 + seed % 6), WIDTHS[seed % 5])
    order = rng.permutation(x.ndim).tolist()
    check_operator("Transpose", [x], [x.transpose(order)], attributes={"perm": order})


@pytest.mark.parametrize(
    ("shape", "order"),
    [
        ((515, 301), (1, 0)),
        ((2, 3, 150, 151), (0, 2, 3, 1)),
        ((2, 150, 151, 3), (0, 3, 1, 2)),
        ((2, 128, 12, 64), (0, 2, 1, 3)),
        ((50_000, 2, 2), (0, 2, 1)),
        ((2, 3, 20_000), (1, 0, 2)),
        ((0, 3, 2), (2, 0, 1)),
    ],
)
def test_transpose_of_many_blocks(shape, order):
    x = distinct(shape)
    check_operator("Transpose", [x], [x.transpose(order)], attributes={"perm": order})


def test_short_runs_of_every_length_are_copied_whole():
    for length in range(1, 68):
        x = distinct((3, 2, length), np.uint8)
        check_operator("Transpose", [x], [x.transpose(1, 0, 2)], attributes={"perm": (1, 0, 2)})


@pytest.mark.parametrize("step", [1, 2, 7, INT64_MAX, -1, -3, INT64_MIN])
def test_slice_bounds(step):
    x = distinct((2, 5, 2))
    # NumPy and ONNX differ on a backward slice that starts before the first element.
    starts = [0, 2, 5, -1, -5, INT64_MAX] + ([-9, INT64_MIN] if step > 0 else [])
    for start, end in itertools.product(starts, [0, 3, 9, -1, -9, INT64_MAX, INT64_MIN]):
        bounds = map(ints, (start, end, -2, step))
        check_operator("Slice", [x, *bounds], [x[:, start:end:step]], constant=(1, 2, 3, 4))


def test_a_backward_slice_clamps_its_start_to_the_first_element():
    check_operator("Slice", [distinct((4,)), *map(ints, (-9, -9, 0, -1))], by_onnxruntime)


@pytest.mark.parametrize("constant", [(), (3,), (1, 2), (1, 2, 3, 4)])
@pytest.mark.parametrize("index_type", [np.int32, np.int64])
def test_slice_with_bounds_known_at_load_or_only_at_run(constant, index_type):
    x = distinct((300, 4, 200))
    bounds = [np.array(b, index_type) for b in ([-1, 1], [3, 999], [2, 0], [-2, 1])]
    check_operator("Slice", [x, *bounds], [x[1:, :, -1:3:-2]], constant=constant)


def test_slice_of_an_empty_axis():
    x = distinct((0, 3))
    check_operator("Slice", [x, *map(ints, (-1, INT64_MIN, 0, -1))], [x])


@pytest.mark.parametrize(
    ("op", "opset", "attributes", "expected"),
    [
        ("Slice", 9, {"starts": [1, -2], "ends": [9, 9]}, lambda x: [x[1:, -2:]]),
        ("Slice", 9, {"starts": [1], "ends": [3], "axes": [1]}, lambda x: [x[:, 1:3]]),
        ("Split", 11, {"split": [1, 3], "axis": -1}, lambda x: np.split(x, [1], 1)),
        ("Split", 11, {"axis": 1}, lambda x: np.split(x, 2, 1)),
        ("Split", 13, {}, lambda x: np.split(x, 3)),
        ("Split", 18, {"axis": 1, "num_outputs": 3}, lambda x: np.split(x, [2, 4], 1)),
        ("Pad", 10, {"pads": [1, 0, 0, 2]}, lambda x: [np.pad(x, [(1, 0), (0, 2)])]),
        ("Pad", 10, {"pads": [1] * 4, "value": 1.5}, lambda x: [np.pad(x, 1, constant_values=1.5)]),
        ("Pad", 10, {"pads": [1] * 4, "mode": "reflect"}, lambda x: [np.pad(x, 1, "reflect")]),
    ],
)
@pytest.mark.parametrize("dtype", [np.float32, np.float16])
def test_forms_of_each_opset(op, opset, attributes, expected, dtype):
    x = distinct((3, 4), dtype)
    results = expected(x)
    check_operator(op, [x], results, outputs=len(results), attributes=attributes, opset=opset)


@pytest.mark.parametrize("axis", [0, 1, -1])
@pytest.mark.parametrize("shape", [(7, 7, 7), (40, 50, 60)])
def test_concat_and_split_undo_each_other(axis, shape):
    whole = distinct(shape)
    parts = np.split(whole, [1, 1, 4], axis)
    lengths = ints(*(part.shape[axis] for part in parts))
    check_operator("Concat", parts, [whole], attributes={"axis": axis})
    check_operator("Split", [whole, lengths], parts, outputs=4, attributes={"axis": axis})


@pytest.mark.parametrize(
    ("shape", "sizes"),
    [
        ((), (3, 2)),
        ((), ()),
        ((3, 1), (2, 1, 4)),
        ((2, 3), (1,)),
        ((1, 3), (0, 1)),
        ((300, 1), (300, 333)),
        ((1, 5, 1, 7), (40, 1, 100, 1)),
    ],
)
@pytest.mark.parametrize("dtype", WIDTHS)
def test_expand(shape, sizes, dtype):
    x = distinct(shape, dtype)
    expected = np.broadcast_to(x, np.broadcast_shapes(shape, sizes))
    check_operator("Expand", [x, ints(*sizes)], [expected])


@pytest.mark.parametrize("seed", range(15))
def test_tile(seed):
    rng = np.random.default_rng(seed)
    x = distinct(random_shape(rng, seed % 5, (1, 2, 3, 9)))
    repeats = rng.choice([0, 1, 1, 2, 2, 3, 3, 11], x.ndim)
    check_operator("Tile", [x, ints(*repeats)], [np.tile(x, repeats)])


@pytest.mark.parametrize("mode", ["DCR", "CRD"])
@pytest.mark.parametrize("op", ["DepthToSpace", "SpaceToDepth"])
def test_blocks_move_between_channels_and_pixels(op, mode):
    attributes = {"blocksize": 3, "mode": mode}
    check_operator(op, [distinct((2, 18, 33, 48))], attributes=attributes, opset=28)


@pytest.mark.parametrize("mode", ["constant", "edge", "reflect", "wrap"])
@pytest.mark.parametrize("seed", range(12))
def test_pad_also_wider_than_the_input(mode, seed):
    rng = np.random.default_rng(seed)
    x = distinct(random_shape(rng, 1 + seed % 3, (1, 2, 3, 6, 40)))
    pads = rng.choice([0, 1, 2, 5, 23], (2, x.ndim))
    check_operator("Pad", [x, pads.ravel()], [np.pad(x, pads.T, mode)], attributes={"mode": mode})


@pytest.mark.parametrize("mode", ["constant", "edge", "reflect", "wrap"])
def test_negative_pads_crop_first(mode):
    x = distinct((5, 6))
    expected = np.pad(x[1:, :-2], [(0, 2), (3, 0)], mode)
    check_operator("Pad", [x, ints(-1, 3, 2, -2)], [expected], attributes={"mode": mode})


@pytest.mark.parametrize(
    ("x", "pads", "value", "expected"),
    [
        (np.zeros(0, np.int8), (1, 1), np.int8(7), np.int8([7, 7])),
        (np.int8([1, 2]), (-3, 2), np.int8([7]), np.int8([7])),
        (np.int8([1, 2]), (INT64_MIN, INT64_MAX), np.int8(7), np.int8([7])),
        (np.int8([1, 2]), (1, 0), np.int8([]), np.int8([0, 1, 2])),
        (np.array(["a"], object), (1, 0), None, np.array(["", "a"])),
        (np.array(["a"], object), (0, 1), np.array("-", object), np.array(["a", "-"])),
        (np.int8(3), (), None, np.int8(3)),
    ],
)
def test_pad_with_a_constant(x, pads, value, expected):
    check_operator("Pad", [x, ints(*pads), value], [expected])


def test_center_crop_pad_puts_the_odd_element_last():
    x = distinct((2, 5, 2))
    expected = np.pad(x[:, 1:3], [(0, 0), (0, 0), (1, 2)])
    check_operator("CenterCropPad", [x, ints(5, 2)], [expected], attributes={"axes": [-1, 1]})


@pytest.mark.parametrize("k", [INT64_MIN, -3, -1, 0, 2, 5, INT64_MAX])
def test_triangles_and_diagonals(k):
    x = distinct((2, 3, 5), np.int16)
    near = min(max(k, -9), 9)
    check_operator("Trilu", [x, np.int64(k)], [np.triu(x, near)])
    check_operator("Trilu", [x, np.int64(k)], [np.tril(x, near)], attributes={"upper": 0})
    check_operator("EyeLike", [x[0]], [np.eye(3, 5, near, np.int16)], attributes={"k": k})


@pytest.mark.parametrize("dtype", [np.float16, ml_dtypes.bfloat16, np.bool_, np.float64])
def test_eye_of_each_type(dtype):
    check_operator("EyeLike", [np.zeros((3, 2), dtype)], [np.eye(3, 2).astype(dtype)], opset=22)


@pytest.mark.parametrize("dtype", [np.int32, np.int8, np.float16, np.float64])
def test_one_hot_leaves_indices_out_of_range_off(dtype):
    inputs = [np.array([1, -1, 3, -4], dtype), dtype(3), np.array(["-", "x"], object)]
    expected = np.array([list("----"), list("x---"), list("-x--")])
    check_operator("OneHot", inputs, [expected], attributes={"axis": 0})


@pytest.mark.parametrize("batch_axis", [0, 1])
def test_reverse_sequence(batch_axis):
    attributes = {"batch_axis": batch_axis, "time_axis": 1 - batch_axis}
    inputs = [distinct((4, 4, 3)), ints(0, 1, 4, 3)]
    check_operator("ReverseSequence", inputs, by_onnxruntime, attributes=attributes)


X = distinct((2, 3))
IMAGE = distinct((1, 3, 4, 4))


@pytest.mark.parametrize(
    ("op", "inputs", "attributes", "message"),
    [
        ("Transpose", [X], {"perm": [0, 0]}, "each axis once"),
        ("Transpose", [X], {"perm": [0, 2, 1]}, "does not fit"),
        ("Slice", [X, *map(ints, (0, 1, 0, 0))], {}, "step cannot be 0"),
        ("Slice", [X, *map(ints, (0, 1, 2))], {}, "axis 2 is out of range"),
        ("Slice", [X, ints(0, 0), ints(1, 1), ints(1, -1)], {}, "twice"),
        ("Slice", [X, ints(0, 0), ints(1)], {}, "one length"),
        ("Slice", [X, ints(0, 0, 0), ints(1, 1, 1)], {}, "too many"),
        ("Slice", [X], {}, "missing"),
        ("Concat", [X, X.T], {"axis": 0}, r"cannot join shapes \[2,3\] and \[3,2\]"),
        ("Concat", [X, X[0]], {"axis": 0}, "cannot join"),
        ("Concat", [X, X.astype(np.int8)], {"axis": 0}, "one element type"),
        ("Split", [X, ints(3)], {}, "do not add up to 2"),
        ("Split", [X, ints(1, 1)], {}, "do not fit 1 outputs"),
        ("Split", [X], {"num_outputs": 2}, "num_outputs is 2"),
        ("Expand", [X, ints(2)], {}, "cannot broadcast"),
        ("Expand", [X, ints(-1, 1, 1)], {}, "negative"),
        ("Expand", [X, ints(2**40, 2**40, 1, 1)], {}, "too large"),
        ("Tile", [X, ints(2)], {}, "do not fit"),
        ("Tile", [X, ints(INT64_MAX, 1)], {}, "out of range"),
        ("Pad", [X, ints(1, 1)], {}, "expected 4 pads"),
        ("Pad", [X, ints(-3, 0, 0, 0)], {}, "would have shape"),
        ("Pad", [X, ints(INT64_MAX, 0, 1, 0)], {}, "out of range"),
        ("Pad", [X, ints(-2, 0, 1, 0)], {"mode": "edge"}, "nothing is left"),
        ("Pad", [X, ints(0, 0, 1, 0), np.int8(1)], {}, "value of int8"),
        ("DepthToSpace", [IMAGE], {"blocksize": 2}, "multiple of 4"),
        ("SpaceToDepth", [IMAGE], {"blocksize": 3}, "multiple of 3"),
        ("SpaceToDepth", [IMAGE], {"blocksize": 0}, "out of range"),
        ("Trilu", [X[0]], {}, "needs a matrix"),
        ("OneHot", [ints(0), np.int64(-2), X[0, :2]], {}, "negative"),
        ("OneHot", [ints(0), np.int64(2), X[0]], {}, "an off and an on value"),
        ("ReverseSequence", [X, ints(1, 2, 3)], {}, "length 3 is out of range"),
        ("ReverseSequence", [X, ints(1, 2)], {}, "expected 3 lengths"),
    ],
)
def test_bad_input_is_named(op, inputs, attributes, message):
    fails(op, inputs, message, attributes=attributes)


def test_split_lengths_whose_sum_wraps_around_are_rejected():
    fails("Split", [X, ints(INT64_MAX, INT64_MAX, 4)], "do not add up", outputs=3)
