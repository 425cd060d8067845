"""Conversions, against NumPy and ml_dtypes."""

import itertools

import ml_dtypes
import numpy as np
import pytest
from harness import NEWEST_OPSET, check, load, make_model
from onnx import TensorProto
from onnx.helper import make_node, np_dtype_to_tensor_dtype
from operands import REJECTED, fails

FLOAT8S = [
    ml_dtypes.float8_e4m3fn,
    ml_dtypes.float8_e4m3fnuz,
    ml_dtypes.float8_e5m2,
    ml_dtypes.float8_e5m2fnuz,
]
FINITE_FLOATS = [ml_dtypes.float6_e2m3fn, ml_dtypes.float6_e3m2fn, ml_dtypes.float4_e2m1fn]
NARROW_FLOATS = [np.float16, ml_dtypes.bfloat16, *FLOAT8S, *FINITE_FLOATS]
NARROW_INTEGERS = [ml_dtypes.int4, ml_dtypes.uint4, ml_dtypes.int2, ml_dtypes.uint2]
INTEGERS = [np.int8, np.uint8, np.int16, np.uint16, np.int32, np.uint32, np.int64, np.uint64]
E8M0 = ml_dtypes.float8_e8m0fnu

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


def cast(x, dtype, **attributes):
    node = make_node(
        "Cast", ["x"], ["y"], to=np_dtype_to_tensor_dtype(np.dtype(dtype)), **attributes
    )
    y = load(make_model([node], {"x": x}, opset=NEWEST_OPSET)).run(None, {"x": x})[0]
    assert y.dtype == dtype
    return y


def assert_identical(actual, expected):
    """The same numbers, with the same signs on zeros."""
    actual, expected = actual.astype(np.float64), expected.astype(np.float64)
    np.testing.assert_array_equal(actual, expected)
    zeros = expected == 0
    np.testing.assert_array_equal(np.signbit(actual[zeros]), np.signbit(expected[zeros]))


def every_value(dtype):
    bits = ml_dtypes.finfo(dtype).bits
    return np.arange(2**bits, dtype=np.uint16 if bits > 8 else np.uint8).view(dtype)


def neighbours(dtype):
    """Each finite value, the next one up, and the tie between them."""
    values = every_value(dtype).astype(np.float64)
    values = np.unique(values[np.isfinite(values)])
    return values[:-1], values[1:], (values[:-1] + values[1:]) / 2


@pytest.mark.parametrize("dtype", [*NARROW_FLOATS, E8M0])
def test_every_code_is_widened_exactly(dtype):
    x = every_value(dtype)
    assert_identical(cast(x, np.float32), x.astype(np.float32))


@pytest.mark.parametrize("dtype", NARROW_FLOATS)
def test_float32_is_rounded_to_nearest_even(dtype):
    low, high, ties = (a.astype(np.float32) for a in neighbours(dtype))
    noise = np.random.default_rng(0).integers(2**32, size=50_000, dtype=np.uint32).view(np.float32)
    past_end = high[-1] + (high[-1] - low[-1]) * np.float32([0.49, 0.5, 0.51, 1, np.inf])
    x = [low, ties, np.nextafter(ties, low), np.nextafter(ties, high), noise, past_end, -past_end]
    x = np.concatenate([*x, np.float32([-0.0])])
    x = x[~np.isnan(x)] if dtype in FINITE_FLOATS else x
    assert_identical(cast(x, dtype, saturate=0), x.astype(dtype))
    if dtype in FLOAT8S:
        assert_identical(cast(x, dtype), np.clip(x, -high[-1], high[-1]).astype(dtype))


@pytest.mark.parametrize("dtype", NARROW_FLOATS)
def test_float64_is_rounded_once(dtype):
    low, high, ties = neighbours(dtype)
    np.testing.assert_array_equal(cast(np.nextafter(ties, low), dtype).astype(float), low)
    np.testing.assert_array_equal(cast(np.nextafter(ties, high), dtype).astype(float), high)


@pytest.mark.parametrize(("dtype", "power"), [(np.int32, 30), (np.int64, 62), (np.uint64, 63)])
def test_integers_are_rounded_once(dtype, power):
    tie = 2**power + 2 ** (power - 8)
    actual = cast(np.array([tie - 1, tie, tie + 1], dtype), ml_dtypes.bfloat16)
    assert actual.astype(float).tolist() == [2**power, 2**power, 2**power + 2 ** (power - 7)]


@pytest.mark.parametrize(
    ("round_mode", "expected"),
    [("up", [1, 2, 2, 2]), ("down", [1, 1, 1, 1]), ("nearest", [1, 1, 2, 2])],
)
def test_e8m0_rounding(round_mode, expected):
    x = np.float64([1, 1 + 2**-40, 1.5, 1.9])
    for scale in (1, 2**-127, 2**126):
        actual = cast(x * scale, E8M0, round_mode=round_mode)
        assert actual.astype(float).tolist() == [value * scale for value in expected]


def test_e8m0_out_of_range():
    x = np.float32([0, 2**-130, 3e38, np.inf, np.nan])
    assert cast(x, E8M0).view(np.uint8).tolist() == [0, 0, 254, 254, 255]
    assert cast(x, E8M0, saturate=0, round_mode="nearest").view(np.uint8).tolist() == [255] * 5


def test_every_pair_of_types():
    types = [np.float32, np.float64, np.bool_, *INTEGERS, *NARROW_INTEGERS, *NARROW_FLOATS]
    values = np.array([0, 1, 1, 0, 1] * 500)
    for source, target in itertools.product(types, types):
        actual = cast(values.astype(source), target)
        assert np.array_equal(actual.astype(np.float32), values), (source, target)


@pytest.mark.parametrize("source", INTEGERS)
def test_integers_keep_their_low_bits(source):
    info = np.iinfo(source)
    x = np.random.default_rng(1).integers(info.min, info.max, 300, source, endpoint=True)
    for target in [*INTEGERS, *NARROW_INTEGERS]:
        low, span = int(ml_dtypes.iinfo(target).min), 2 ** ml_dtypes.iinfo(target).bits
        assert cast(x, target).tolist() == [(value - low) % span + low for value in x.tolist()]
    for target in (np.float32, np.float64, np.bool_):
        np.testing.assert_array_equal(cast(x, target), x.astype(target))


@pytest.mark.parametrize("source", [np.float32, np.float64])
@pytest.mark.parametrize("target", [np.int32, np.uint32, np.int64, np.uint64])
def test_floats_are_truncated_and_saturate(source, target):
    low, high = int(np.iinfo(target).min), int(np.iinfo(target).max)
    finite = np.array([-1e30, low, -2.9, -0.9, 2.9, high * 0.75, high + 1, 1e30] * 3, source)
    expected = [min(max(int(value), low), high) for value in finite.tolist()]
    assert cast(finite, target).tolist() == expected
    assert cast(np.array([np.nan, np.inf, -np.inf], source), target).tolist() == [0, high, low]


def test_float16_is_the_same_in_and_after_the_last_vector():
    """The last few elements take another path than those that fill a vector."""
    bits = np.random.default_rng(2).integers(2**32, size=(2000, 7), dtype=np.uint32)
    for x, target in [(bits.view("f4"), np.float16), (bits.astype("u2").view("f2"), np.float32)]:
        node = make_node("Cast", ["x"], ["y"], to=np_dtype_to_tensor_dtype(np.dtype(target)))
        session = load(make_model([node], {"x": x[0]}))
        by_rows = np.array([session.run(None, {"x": row})[0] for row in x])
        assert_identical(by_rows, x.astype(target))
        assert by_rows.tobytes() == cast(x, target).tobytes()


def test_floats_that_do_not_fit_a_short_integer():
    x = np.float32([-9, -8.5, 7.9, 8, 300, np.nan])
    assert cast(x, ml_dtypes.int4).tolist() == [0, -8, 7, 0, 0, 0]
    assert cast(x, np.uint8).tolist() == [247, 248, 7, 8, 44, 0]


def test_only_zero_is_false():
    x = np.float64([0, -0.0, 1e-300, 256, np.nan])
    assert cast(x, np.bool_).tolist() == [False, False, True, True, True]


def test_a_chain_of_casts_keeps_its_rounding():
    nodes = [
        make_node("Cast", ["x"], ["whole"], to=TensorProto.INT32),
        make_node("Cast", ["whole"], ["y"], to=TensorProto.BOOL),
    ]
    check(nodes, {"x": np.float32([-0.2, 0, 0.2])}, [np.zeros(3, bool)])


@pytest.mark.parametrize(
    ("x", "texts"),
    [
        (np.float32([0.1, -3, np.inf, -np.inf, np.nan]), ["0.1", "-3", "INF", "-INF", "NaN"]),
        (np.float64([0.1 + 0.2, 1e300]), ["0.30000000000000004", "1e+300"]),
        (np.int64([-(2**63), 2**53 + 1]), ["-9223372036854775808", "9007199254740993"]),
        (np.uint64([2**64 - 1]), ["18446744073709551615"]),
        (np.float16([1.5]), ["1.5"]),
        (np.array([-8], ml_dtypes.int4), ["-8"]),
        (np.array([True, False]), ["1", "0"]),
    ],
)
def test_numbers_to_text_and_back(x, texts):
    assert cast(x, object).tolist() == texts
    np.testing.assert_array_equal(cast(np.array(texts, object), x.dtype), x)


def test_text_as_people_write_it():
    texts = np.array(
        [" +1.5\r\n", "+inf", "-Inf", "nan", "1E2", "1e50", "-1e999", "1e-999"], object
    )
    expected = np.float32([1.5, np.inf, -np.inf, np.nan, 100, np.inf, -np.inf, 0])
    np.testing.assert_array_equal(cast(texts, np.float32), expected)
    assert cast(np.array(["100.5", "1e3", "+7"], object), np.int32).tolist() == [100, 1000, 7]


@pytest.mark.parametrize("text", ["", "twelve", "1.5x", "+-1"])
def test_text_that_is_no_number(text):
    with pytest.raises(REJECTED, match="as a number"):
        cast(np.array([text], object), np.float32)


@pytest.mark.parametrize(
    ("op", "to", "message"),
    [
        ("Cast", TensorProto.COMPLEX64, "complex64"),
        ("Cast", 999, "999"),
        ("BitCast", TensorProto.INT64, "another width"),
    ],
)
def test_targets_that_are_refused(op, to, message):
    fails(op, [np.float32([1])], message, attributes={"to": to}, opset=NEWEST_OPSET)
