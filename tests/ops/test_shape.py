"""Views, sizes, generators, and the arithmetic on shapes that exporters write."""

import ml_dtypes
import numpy as np
import pytest
from harness import check, check_operator
from onnx import numpy_helper
from onnx.helper import make_node
from operands import DTYPES, INT64_MAX, INT64_MIN, distinct, fails, ints

X = distinct((2, 1, 3, 4))


@pytest.mark.parametrize(
    ("op", "operand", "attributes", "opset", "shape"),
    [
        ("Reshape", (0, -1), {}, 7, (2, 12)),
        ("Reshape", (-1, 0, 0, 2), {}, 21, (4, 1, 3, 2)),
        ("Flatten", None, {"axis": 0}, 21, (1, 24)),
        ("Flatten", None, {"axis": 4}, 21, (24, 1)),
        ("Flatten", None, {"axis": -1}, 21, (6, 4)),
        ("Squeeze", None, {}, 11, (2, 3, 4)),
        ("Squeeze", None, {}, 21, (2, 3, 4)),
        ("Squeeze", None, {"axes": [-3]}, 11, (2, 3, 4)),
        ("Squeeze", (1,), {}, 13, (2, 3, 4)),
        ("Unsqueeze", None, {"axes": [5, 0]}, 7, (1, 2, 1, 3, 4, 1)),
        ("Unsqueeze", (-2,), {}, 13, (2, 1, 3, 1, 4)),
        ("Identity", None, {}, 7, X.shape),
    ],
)
@pytest.mark.parametrize("dtype", [np.float32, object])
def test_views(op, operand, attributes, opset, shape, dtype):
    x = distinct(X.shape, dtype)
    inputs = [x] if operand is None else [x, ints(*operand)]
    for constant in ((), range(1, len(inputs))):
        options = {"attributes": attributes, "opset": opset, "constant": constant}
        check_operator(op, inputs, [x.reshape(shape)], **options)


def test_a_second_reshape_keeps_its_own_meaning_of_zero():
    nodes = [
        make_node("Reshape", ["x", "first"], ["middle"]),
        make_node("Reshape", ["middle", "second"], ["y"], allowzero=1),
    ]
    constants = {"first": ints(3, 2, -1), "second": ints(0, 0, 3)}
    check(nodes, {"x": distinct((0, 6, 2))}, [distinct((0, 0, 3))], constants=constants)


@pytest.mark.parametrize(("start", "end"), [(1, 3), (-2, 99), (3, 1), (INT64_MIN, -1)])
def test_shape_of_some_axes(start, end):
    attributes = {"start": start, "end": end}
    check_operator("Shape", [X], [ints(*X.shape[start:end])], attributes=attributes)


@pytest.mark.parametrize("shape", [(), (0, 3), (2, 3)])
def test_size(shape):
    check_operator("Size", [distinct(shape, object)], [np.int64(np.prod(shape))])


@pytest.mark.parametrize("dtype", [dtype for dtype in DTYPES if dtype is not object])
@pytest.mark.parametrize("shape", [(), (2, 0), (3, 50_001)])
def test_constant_of_shape(dtype, shape):
    value = np.ones(1).astype(dtype)
    attributes = {"value": numpy_helper.from_array(value)}
    expected = np.broadcast_to(value[0], shape)
    check_operator("ConstantOfShape", [ints(*shape)], [expected], attributes=attributes, opset=25)


@pytest.mark.parametrize(
    ("dtype", "bounds", "expected"),
    [
        (np.int16, (-30_000, 30_000, 25_000), [-30_000, -5_000, 20_000]),
        (np.int32, (5, 5, 1), []),
        (np.int32, (5, 0, 1), []),
        (np.int32, (5, -1, -3), [5, 2]),
        (np.int64, (0, 100_000, 1), range(100_000)),
        (np.int64, (INT64_MIN, INT64_MAX, INT64_MAX), [INT64_MIN, -1, INT64_MAX - 1]),
        (np.int64, (INT64_MAX, INT64_MIN, INT64_MIN), [INT64_MAX, -1]),
        (np.float32, (0, 0.3, 0.1), [0, 0.1, 0.2]),
        (np.float32, (1, -np.inf, 1), []),
        (np.float64, (1, 0, -0.4), [1, 0.6, 0.2]),
        (np.float16, (2046, 2052, 1), [2046, 2047, 2048, 2048, 2050, 2052]),
        (ml_dtypes.bfloat16, (0, 2, 0.5), [0, 0.5, 1, 1.5]),
    ],
)
@pytest.mark.parametrize("constant", [(), (0, 2), (0, 1, 2)])
def test_range(dtype, bounds, expected, constant):
    inputs = [np.array(bound, dtype) for bound in bounds]
    check_operator("Range", inputs, [np.array(expected, dtype)], constant=constant, opset=27)


def chain(*steps):
    """Nodes from rows of an operator, its inputs, its outputs and perhaps its attributes."""
    return [
        make_node(op, inputs.split(), outputs.split(), **dict(*attributes))
        for op, inputs, outputs, *attributes in steps
    ]


NUMBERS = {str(n): ints(n) for n in (-2, -1, 0, 1, 2, 3)}
CONSTANTS = NUMBERS | {
    "max": ints(INT64_MAX),
    "min": ints(INT64_MIN),
    "zero": np.int64(0),
    "one": np.int64(1),
    "two": np.int64(2),
    "table": distinct((4,)),
    "square": ints(2, 2),
}

# Each makes "sizes" from "shape". A result that has those sizes shows what inference believed.
ARITHMETIC = {
    "reversed": [("Slice", "shape -1 min 0 -1", "sizes")],
    "every other": [("Slice", "shape 1 max 0 2", "sizes")],
    "gathered": [("Gather", "shape -1", "sizes")],
    "swapped": [
        ("Split", "shape", "a b", {"num_outputs": 2}),
        ("Concat", "b 3 a", "sizes", {"axis": 0}),
    ],
    "tiled": [("Tile", "shape 2", "twice"), ("Slice", "twice 3 -2", "sizes")],
    "expanded": [("Gather", "shape one", "size"), ("Expand", "size 3", "sizes")],
    "counted": [("Gather", "shape zero", "size"), ("Range", "one size one", "sizes")],
    "filled": [("ConstantOfShape", "2", "sizes", {"value": numpy_helper.from_array(ints(3))})],
    "as a matrix": [
        ("Reshape", "shape square", "matrix"),
        ("Transpose", "matrix", "turned"),
        ("Concat", "matrix turned", "wide", {"axis": 1}),
        ("Gather", "wide two", "sizes", {"axis": 1}),
    ],
}


@pytest.mark.parametrize("steps", ARITHMETIC.values(), ids=ARITHMETIC)
def test_arithmetic_on_shapes(steps):
    ending = [("ConstantOfShape", "sizes", "y"), ("Shape", "y", "z")]
    nodes = chain(("Shape", "x", "shape"), *steps, *ending)
    check(nodes, {"x": distinct((4, 3, 2, 5))}, outputs=("y", "z"), constants=CONSTANTS)


@pytest.mark.parametrize(
    "bounds",
    ["0 size", "size max", "1 size 0 2", "minus max", "0 minus", "size min 0 -1", "-1 size 0 -2"],
)
@pytest.mark.parametrize("size", [0, 1, 3, 6])
def test_slices_whose_bounds_are_sizes(bounds, size):
    nodes = chain(
        ("Shape", "x", "size"),
        ("Neg", "size", "minus"),
        ("Slice", f"table {bounds}", "y"),
        ("Slice", f"x {bounds}", "own"),
        ("Shape", "y", "y_shape"),
        ("Shape", "own", "own_shape"),
    )
    outputs = ("y", "own", "y_shape", "own_shape")
    check(nodes, {"x": distinct((size,))}, outputs=outputs, constants=CONSTANTS)


@pytest.mark.parametrize(
    ("op", "inputs", "message"),
    [
        ("Reshape", [X, ints(5, -1)], "cannot reshape"),
        ("Reshape", [X, ints(-1, -1)], "more than one -1"),
        ("Reshape", [X, ints(-2, -12)], "would have shape"),
        ("Reshape", [X, ints(1, 1, 1, 24, 0)], "cannot reshape"),
        ("Squeeze", [X, ints(0)], "cannot squeeze axis 0"),
        ("Unsqueeze", [X, ints(1, 1)], "twice"),
        ("Unsqueeze", [X, ints(5)], "out of range"),
        ("ConstantOfShape", [ints(2, -1)], "negative"),
        ("ConstantOfShape", [ints(2**40, 2**40)], "too large"),
        ("Range", list(ints(0, 5, 0)), "delta cannot be 0"),
        ("Range", list(ints(INT64_MIN, INT64_MAX, 1)), "too large"),
        ("Range", list(np.float32([0, np.inf, 1])), "cannot count"),
        ("Range", list(np.float32([0, np.nan, 1])), "cannot count"),
        ("Range", [ints(0, 1), ints(1), ints(1)], "one number"),
    ],
)
def test_bad_input_is_named(op, inputs, message):
    fails(op, inputs, message)
