"""Element-wise operators, where the node suite stops: other types, old opsets and extremes."""

import math

import ml_dtypes
import numpy as np
import pytest
from harness import NEWEST_OPSET, by_onnxruntime, check, check_operator
from onnx.helper import make_node
from operands import REJECTED, fails, normal

SIGNED = [np.int8, np.int16, np.int32, np.int64]
INTEGERS = [*SIGNED, np.uint8, np.uint16, np.uint32, np.uint64]
FLOATS = [np.float32, np.float64]
NAN, INF = np.nan, np.inf

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


def floats(*values):
    return np.array(values, np.float32)


def extremes(dtype):
    if dtype in FLOATS:
        return np.array([-INF, -7.5, -1, -0.0, 0, 0.25, 2, 1e30, INF, NAN], dtype)
    low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
    values = {low, low + 1, -7, -1, 0, 1, 2, 11, high // 2 + 1, high}
    return np.array(sorted(v for v in values if v >= low), dtype)


def wrapped(values, dtype):
    """Python's exact integers, cut to their low bits."""
    return (np.array(values, object) % 2**64).astype(np.uint64).astype(dtype)


ON_NUMBERS = {
    "Add": np.add,
    "Sub": np.subtract,
    "Mul": np.multiply,
    "Min": np.minimum,
    "Max": np.maximum,
    "Equal": np.equal,
    "Less": np.less,
    "Greater": np.greater,
    "LessOrEqual": np.less_equal,
    "GreaterOrEqual": np.greater_equal,
}
ON_BITS = {"BitwiseAnd": np.bitwise_and, "BitwiseOr": np.bitwise_or, "BitwiseXor": np.bitwise_xor}


@pytest.mark.parametrize("dtype", INTEGERS + FLOATS)
def test_every_pair_of_extremes(dtype):
    b = extremes(dtype)
    a = b[:, None]
    for op, function in (ON_NUMBERS | ({} if dtype in FLOATS else ON_BITS)).items():
        check_operator(op, [a, b], [function(a, b)], rtol=0, atol=0)
    check_operator("Abs", [b], [np.abs(b)])
    check_operator("Sign", [b], [np.sign(b)])


@pytest.mark.parametrize("dtype", INTEGERS)
def test_integer_division_is_exact_and_wraps(dtype):
    a = extremes(dtype)
    b = a[a != 0]
    pairs = [[(x, y) for y in b.tolist()] for x in a.tolist()]

    def table(function):
        return [wrapped([[function(x, y) for x, y in row] for row in pairs], dtype)]

    def truncated(x, y):
        return abs(x) // abs(y) * (1 if (x < 0) == (y < 0) else -1)

    inputs = [a[:, None], b]
    check_operator("Div", inputs, table(truncated))
    check_operator("Mod", inputs, table(lambda x, y: x % y))
    remainders = table(lambda x, y: x - truncated(x, y) * y)
    check_operator("Mod", inputs, remainders, attributes={"fmod": 1})


def test_int64_division_keeps_every_bit():
    expected = np.array([99955602525, 419244183493398900])
    check_operator("Div", [np.array([2**40, 2**62]), np.int64(11)], [expected])


@pytest.mark.parametrize("op", ["Div", "Mod"])
def test_integer_division_by_zero_is_an_error(op):
    inputs = [np.int32([1, 2]), np.int32([1, 0])]
    fails(op, inputs, "divided by zero")
    with pytest.raises(REJECTED, match="divided by zero"):
        check_operator(op, inputs, [], constant=[0, 1])


@pytest.mark.parametrize("dtype", FLOATS)
def test_float_remainders(dtype):
    b = extremes(dtype)
    a = b[:, None]
    check_operator("Mod", [a, b], [np.mod(a, b)], opset=28)
    check_operator("Mod", [a, b], [np.fmod(a, b)], attributes={"fmod": 1})


@pytest.mark.parametrize(
    ("a", "b"),
    [
        ((), ()),
        ((3, 1, 5), (4, 1)),
        ((2, 0, 3), (1, 3)),
        ((1,), (700,)),
        ((3, 1, 70, 1), (1, 5, 1, 300)),
        ((257, 513), (513,)),
        ((257, 1), (257, 513)),
    ],
)
def test_broadcasting(a, b):
    a, b = normal(*a), normal(*b) + np.float32(3)
    check_operator("Sub", [a, b], [a - b])
    check_operator("Div", [a, b], [a / b])
    check_operator("Where", [a > 0, b, a], [np.where(a > 0, b, a)])


@pytest.mark.parametrize(
    ("inputs", "message"),
    [
        ([normal(2, 3), normal(4)], r"cannot broadcast \[2,3\] with \[4\]"),
        ([normal(2), np.int64([1, 2])], "float32 and int64"),
        ([np.array([True]), np.array([True])], "bool"),
    ],
)
def test_inputs_that_do_not_fit(inputs, message):
    fails("Add", inputs, message)


def test_min_and_max_of_any_number_keep_nan():
    a, b, c = floats([NAN], [1], [20]), floats(10), floats(15, 5)
    check_operator("Min", [a, b], [floats([NAN], [1], [10])])
    check_operator("Max", [c, b, a], [floats([NAN, NAN], [15, 10], [20, 20])])
    check_operator("Max", [a], [a])


def test_mean_of_halves_does_not_overflow():
    big = np.float16([60000, 2])
    check_operator("Mean", [big, big, big], [big])


@pytest.mark.parametrize("exponent", [2, 3, 0.5, -1, 0, 1.5])
@pytest.mark.parametrize("dtype", FLOATS)
def test_powers_of_floats(exponent, dtype):
    x = extremes(dtype)
    expected = np.power(x, np.full(x.shape, exponent, dtype))
    for exponent_type in [dtype, np.float16] + [np.int64] * isinstance(exponent, int):
        check_operator("Pow", [x, exponent_type(exponent)], [expected], constant=[1])
    check_operator("Pow", [x, np.full((1, 1), exponent, dtype)], [expected[None]])


def test_powers_of_integers_are_exact():
    expected = wrapped([3**39, 7**22, (-3) ** 41, pow(5, 2**63 + 1, 2**64)], np.int64)
    check_operator("Pow", [np.int64([3, 7, -3, 5]), np.uint64([39, 22, 41, 2**63 + 1])], [expected])
    bases, exponents = np.int32([1, -1, -1, 2]), np.int8([-128, -3, -4, -1])
    check_operator("Pow", [bases, exponents], [np.int32([1, -1, 1, 0])])
    check_operator("Pow", [np.int32([9, 10]), floats(0.5, 30)], [np.int32([3, 2**31 - 1])])


@pytest.mark.parametrize("dtype", INTEGERS)
def test_shifts_by_any_amount(dtype):
    x = extremes(dtype)
    bits = x.itemsize * 8
    amounts = [0, 1, bits - 1, bits, 127] + [-1] * (dtype in SIGNED)
    for direction, shift in {"LEFT": int.__lshift__, "RIGHT": int.__rshift__}.items():
        expected = [[shift(v, n if n >= 0 else bits) for n in amounts] for v in x.tolist()]
        inputs = [x[:, None], np.array(amounts, dtype)]
        attributes = {"direction": direction}
        check_operator("BitShift", inputs, [wrapped(expected, dtype)], attributes=attributes)


def sigmoid(x):
    return np.exp(-np.logaddexp(0, -x))


ACTIVATIONS = {
    "Relu": lambda x: np.maximum(x, 0),
    "LeakyRelu": lambda x: np.where(x < 0, 0.01 * x, x),
    "Sigmoid": sigmoid,
    "Tanh": np.tanh,
    "Softplus": lambda x: np.logaddexp(0, x),
    "Softsign": lambda x: x / (1 + abs(x)),
    "Mish": lambda x: x * np.tanh(np.logaddexp(0, x)),
    "Swish": lambda x: x * sigmoid(x),
    "Gelu": lambda x: x / 2 * np.vectorize(math.erfc)(-x / math.sqrt(2)),
    "Erf": np.vectorize(math.erf),
    "Elu": lambda x: np.where(x < 0, np.expm1(x), x),
    "Celu": lambda x: np.where(x < 0, np.expm1(x), x),
    "HardSigmoid": lambda x: np.clip(0.2 * x + 0.5, 0, 1),
    "HardSwish": lambda x: x * np.clip(x / 6 + 0.5, 0, 1),
    "Round": np.rint,
    "Floor": np.floor,
    "Ceil": np.ceil,
}


@pytest.mark.parametrize("op", ACTIVATIONS)
def test_activations_keep_nan_and_do_not_overflow(op):
    sizes = np.array([0, 1e-8, 0.5, 1.5, 2.5, 4, 30, 100, 1000, 2**23 - 0.5, 2**23 + 1, 1e30])
    for dtype in FLOATS:
        x = np.concatenate([sizes, -sizes, [NAN]]).astype(dtype)
        expected = ACTIVATIONS[op](x.astype(np.float64)).astype(dtype)
        check_operator(op, [x], [expected], opset=NEWEST_OPSET)


@pytest.mark.parametrize("dtype", [np.float16, ml_dtypes.bfloat16])
def test_narrow_floats_are_computed_in_float32(dtype):
    a, b = normal(40).astype(dtype), normal(5, 1).astype(dtype)
    expected = (a.astype(np.float32) * b.astype(np.float32)).astype(dtype)
    check_operator("Mul", [a, b], [expected], rtol=0, atol=0)
    check_operator("Less", [a, b], [a < b])
    check_operator("Where", [a < b, a, b], [np.minimum(a, b)], rtol=0, atol=0)


def test_activations_of_integers():
    x = np.int32([-(2**31), -3, 0, 1, 5])
    check_operator("Relu", [x], [np.int32([0, 0, 0, 1, 5])])
    check_operator("Neg", [x], [np.int32([-(2**31), 3, 0, -1, -5])])
    check_operator("PRelu", [x, np.int32([2])], [np.int32([0, -6, 0, 1, 5])])
    check_operator("Erf", [np.int32([-9, 0, 1, 9])], [np.int32([-1, 0, 0, 1])], opset=9)
    shrunk = np.int32([2 - 2**31, -1, 0, 0, 3])
    check_operator("Shrink", [x], [shrunk], attributes={"lambd": 1.5, "bias": 2.0})


def test_clip():
    x = floats(-INF, -2, 0.5, 3, INF, NAN)
    bounds = {"min": -1.0, "max": 2.0}
    check_operator("Clip", [x], [floats(-1, -1, 0.5, 2, 2, NAN)], attributes=bounds, opset=7)
    check_operator("Clip", [x[1:]], [np.minimum(x[1:], 2)], attributes={"max": 2.0}, opset=10)
    check_operator("Clip", [x, np.float32(0)], [np.maximum(x, 0)], constant=[1])
    check_operator("Clip", [x, np.float32(2), np.float32(1)], [floats(1, 1, 1, 1, 1, NAN)])
    big = np.int64([2**62 + 1, 2**62 + 3])
    check_operator("Clip", [big, None, np.int64(2**62 + 2)], [np.int64([2**62 + 1, 2**62 + 2])])
    fails("Clip", [x, floats(1, 2)], "one number")


def test_strings_are_compared_and_selected():
    a, b = np.array([["ab"], [""], ["é"]], object), np.array(["ab", "a", "é", ""], object)
    check_operator("Equal", [a, b], [a == b])
    condition = np.array([True, False, False, True])
    check_operator("Where", [condition, a, b], [np.where(condition, a, b)])


def test_gates_do_not_broadcast():
    fails("SwiGLU", [normal(2, 3), normal(3)], "one shape", opset=28)


@pytest.mark.parametrize(
    ("op", "biases"),
    [("Gelu", 0), ("BiasGelu", 1), ("FastGelu", 0), ("FastGelu", 1), ("QuickGelu", 0)],
)
def test_vendor_gelus(op, biases):
    inputs = [normal(2, 3, 8)] + [normal(8)] * biases
    check_operator(f"com.microsoft.{op}", inputs, by_onnxruntime)


def test_a_chain_may_reuse_memory():
    x, row = normal(300, 200), normal(200)
    nodes = [
        make_node("Neg", ["x"], ["a"]),
        make_node("Sub", ["row", "a"], ["b"]),
        make_node("Cast", ["b"], ["c"], to=6),
        make_node("Mul", ["c", "c"], ["d"]),
        make_node("Cast", ["d"], ["e"], to=1),
        make_node("Add", ["e", "x"], ["y"]),
    ]
    check(nodes, {"x": x, "row": row}, [np.trunc(row + x) ** 2 + x])
