"""Quantising, dequantising and packing."""

import math

import ml_dtypes
import numpy as np
import pytest
from harness import NEWEST_OPSET, by_onnxruntime, check_operator
from onnx import TensorProto
from onnx.reference.ops.op_dequantize_packed import GGUF_BLOCK_SIZES, GGUF_FORMATS
from operands import fails, normal

EXACT = {"rtol": 0, "atol": 0}
CODES = [np.uint8, np.int8, np.int16, np.uint16, ml_dtypes.int4, ml_dtypes.uint2]

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


def codes(dtype, *shape):
    info = ml_dtypes.iinfo(dtype)
    generator = np.random.default_rng(math.prod(shape))
    return generator.integers(int(info.min), int(info.max) + 1, shape).astype(dtype)


@pytest.mark.parametrize("dtype", CODES)
@pytest.mark.parametrize(
    ("scale_shape", "attributes"),
    [
        ((), {}),
        ((1,), {"axis": 0}),
        ((37,), {}),
        ((130,), {"axis": -1}),
        ((9, 5, 130), {"block_size": 8}),
        ((9, 37, 5), {"axis": 2, "block_size": 32}),
    ],
)
def test_each_granularity(dtype, scale_shape, attributes):
    parameters = [np.float32(0.01) + abs(normal(*scale_shape)) / 8, codes(dtype, *scale_shape)]
    options = {"attributes": attributes, "opset": NEWEST_OPSET, **EXACT}
    check_operator("QuantizeLinear", [normal(9, 37, 130) * 3, *parameters], **options)
    check_operator("DequantizeLinear", [codes(dtype, 9, 37, 130), *parameters], **options)


def test_ties_go_to_even_before_the_zero_point_is_added():
    x = np.float32([0.5, 1.5, 2.5, -0.5, -1.5, 1e30, -1e30, np.inf, -np.inf, np.nan] * 5)
    expected = np.int8([3, 5, 5, 3, 1, 127, -128, 127, -128, -128] * 5)
    check_operator("QuantizeLinear", [x, np.float32(1), np.int8(3)], [expected], opset=10)


@pytest.mark.parametrize(
    ("x", "scale", "attributes", "expected"),
    [
        (np.float16(2000), np.float16(0.375), {}, 5332),
        (np.float16(2000), np.float16(0.375), {"precision": TensorProto.FLOAT}, 5333),
        (np.float32(2000), np.float32(0.375), {"precision": TensorProto.BFLOAT16}, 5344),
        (np.int32(2**30 + 1), np.int32(2**31 - 1), {}, 1),
    ],
)
def test_the_precision_of_the_division(x, scale, attributes, expected):
    attributes = attributes | {"output_dtype": TensorProto.INT16}
    check_operator(
        "QuantizeLinear", [x, scale], [np.int16(expected)], attributes=attributes, opset=23
    )


def test_dequantizing_int32_and_to_other_types():
    x = np.int32([-(2**31), 7, 2**24])
    check_operator("DequantizeLinear", [x, np.float32(0.5)], [np.float32(x / 2)], **EXACT)
    scale = np.array(0.25, ml_dtypes.float8_e8m0fnu)
    options = {"attributes": {"output_dtype": TensorProto.FLOAT16}, "opset": 24}
    check_operator(
        "DequantizeLinear", [np.int8([-3, 8]), scale], [np.float16([-0.75, 2])], **options
    )


@pytest.mark.parametrize("x", [normal(300, 1000), abs(normal(7)), -abs(normal(7)), normal(5) * 0])
def test_dynamic_quantization(x):
    check_operator("DynamicQuantizeLinear", [x], by_onnxruntime, outputs=3, **EXACT)


def test_dynamic_quantization_of_nothing_and_of_nan():
    expected = [np.uint8([]), np.float32(1), np.uint8(0)]
    check_operator("DynamicQuantizeLinear", [np.float32([])], expected, outputs=3)
    expected = [np.uint8([0, 0]), np.float32(np.nan), np.uint8(0)]
    check_operator("DynamicQuantizeLinear", [np.float32([1, np.nan])], expected, outputs=3)


def test_vendor_spellings():
    parameters = [np.float32([0.001, 0.02, 0.3]), np.int16([0, -5, 900])]
    options = {"attributes": {"axis": 1}, **EXACT}
    for op, x in {
        "QuantizeLinear": normal(2, 3),
        "DequantizeLinear": codes(np.int16, 2, 3),
    }.items():
        check_operator(f"com.microsoft.{op}", [x, *parameters], by_onnxruntime, **options)


def qlinear_cases(dtype):
    middle = 128 if dtype is np.uint8 else 0

    def quantized(scale, zero, *shape):
        return [codes(dtype, *shape), np.float32(scale), dtype(middle + zero)]

    # The scales put no result at a tie, where the order of the arithmetic would decide.
    a, b = quantized(0.0313, 3, 2, 3, 5, 4), quantized(0.0171, -9, 5, 4)
    c = quantized(0.0207, 1, 2, 1, 5, 4)
    result = [np.float32(0.04337), dtype(middle + 5)]
    unit = [np.float32(1 / 256), dtype(middle - 128)]
    window = {"kernel_shape": [3, 2], "strides": [2, 1], "pads": [1, 0, 1, 1]}
    return [
        ("Add", a + b + result, {}),
        ("Mul", a + b + result, {}),
        ("Sigmoid", a + unit, {}),
        ("LeakyRelu", a + result, {"alpha": 0.3}),
        ("AveragePool", a + result, window),
        ("AveragePool", a + result, window | {"channels_last": 1, "count_include_pad": 1}),
        ("GlobalAveragePool", a + result, {}),
        ("GlobalAveragePool", a + result, {"channels_last": 1}),
        ("Concat", result + a + c, {"axis": 1}),
        ("Softmax", a + unit, {"opset": 13, "axis": 1}),
        ("Softmax", a + unit, {"opset": 11, "axis": 2}),
        ("Where", [normal(3, 1, 4) > 0, *a, *b, *result], {}),
    ]


@pytest.mark.parametrize(
    ("op", "inputs", "attributes"), qlinear_cases(np.uint8) + qlinear_cases(np.int8)
)
def test_qlinear_operators(op, inputs, attributes):
    constant = [index for index, value in enumerate(inputs) if np.ndim(value) == 0]
    options = {"attributes": attributes, "constant": constant}
    check_operator(f"com.microsoft.QLinear{op}", inputs, by_onnxruntime, **options)


def test_qlinear_zero_points_default_to_zero_of_the_inputs_type():
    a, b = [np.int8([-4, 100]), np.float32(2), None], [np.int8([2, 100]), np.float32(1), None]
    check_operator("com.microsoft.QLinearAdd", [*a, *b, np.float32(2)], [np.int8([-3, 127])])


def test_qlinear_reduce_mean():
    inputs = [
        np.uint8([[10, 20], [30, 70]]),
        np.float32(2),
        np.uint8(10),
        np.float32(5),
        np.uint8(1),
    ]
    attributes = {"axes": [1], "keepdims": 0}
    check_operator(
        "com.microsoft.QLinearReduceMean", inputs, [np.uint8([3, 17])], attributes=attributes
    )


@pytest.mark.parametrize("name", GGUF_FORMATS)
def test_random_gguf_blocks(name):
    elements, size = GGUF_BLOCK_SIZES[GGUF_FORMATS[name]]
    blocks = 400 if name == "gguf:iq1_s" else 150
    attributes = {"format": name, "shape": [blocks // 2, 2 * elements]}
    inputs = [codes(np.uint8, blocks * size)]
    check_operator("DequantizePacked", inputs, attributes=attributes, opset=29, **EXACT)


@pytest.mark.parametrize("word", [TensorProto.UINT8, TensorProto.UINT32])
@pytest.mark.parametrize(("radix", "digits"), [(2, 1), (8, 1), (256, 7), (3, 5), (3, 39), (11, 2)])
def test_packing_and_unpacking(word, radix, digits):
    x = (codes(np.uint16, 2, 83, 3) % radix).astype(np.uint8)
    bits = (radix**digits - 1).bit_length()
    dtype = np.dtype("<u1" if word == TensorProto.UINT8 else "<u4")
    words = math.ceil(math.ceil(len(x[0]) / digits) * bits / (8 * dtype.itemsize))

    def pack(line):
        terms = (
            v * radix ** (i % digits) << i // digits * bits for i, v in enumerate(line.tolist())
        )
        return np.frombuffer(sum(terms).to_bytes(words * dtype.itemsize, "little"), dtype)

    packed = np.apply_along_axis(pack, 1, x)
    attributes = {"radix": radix, "group_size": digits, "axis": 1}
    check_operator("Pack", [x], [packed], attributes=attributes | {"output_type": word}, opset=29)
    check_operator("Unpack", [packed, np.int64(83)], [x], attributes=attributes, opset=29)


ONE = np.float32(1)
Q4_0 = {"format": "gguf:q4_0"}


@pytest.mark.parametrize(
    ("op", "inputs", "attributes", "message"),
    [
        ("QuantizeLinear", [normal(2, 3), normal(2)], {}, r"should have shape \[3\]"),
        ("QuantizeLinear", [normal(2, 3), normal(3), np.uint8([0])], {}, "the zero point"),
        ("QuantizeLinear", [normal(2, 9), normal(2, 2)], {"block_size": 4}, r"shape \[2,3\]"),
        ("QuantizeLinear", [normal(2), ONE], {"block_size": -1}, "block_size"),
        ("QuantizeLinear", [normal(2), ONE, np.int8(0)], {"output_dtype": 2}, "output_dtype"),
        ("QuantizeLinear", [normal(2), ONE, np.int64(0)], {}, "int64"),
        ("DequantizeLinear", [np.int8([1]), ONE, np.uint8(0)], {}, "its zero point is uint8"),
        ("DequantizePacked", [codes(np.uint8, 17)], Q4_0 | {"shape": [32]}, "takes 18 bytes"),
        ("DequantizePacked", [codes(np.uint8, 18)], Q4_0 | {"shape": [2, 16]}, "multiple of 32"),
        ("DequantizePacked", [codes(np.uint8, 18)], {"format": "q9", "shape": [32]}, '"q9"'),
        ("Pack", [np.uint8([8])], {"bits": 3}, "code 8"),
        ("Pack", [np.uint8([0])], {"bits": 3, "radix": 3}, "either bits"),
        ("Pack", [np.uint8([0])], {"radix": 2, "group_size": 2**62}, "do not fit"),
        ("Unpack", [np.uint8([0]), np.int64(3)], {"bits": 3}, "take 2 words"),
        ("Unpack", [np.uint8([0]), np.int64(2**62)], {"bits": 8}, "words"),
        ("Unpack", [np.uint8([]), np.int64(-1)], {"bits": 1}, "-1"),
        ("Unpack", [np.uint8([255]), np.int64(5)], {"radix": 3, "group_size": 5}, "group 255"),
    ],
)
def test_bad_arguments(op, inputs, attributes, message):
    fails(op, inputs, message, attributes=attributes, opset=NEWEST_OPSET)


@pytest.mark.parametrize("channels_last", [0, 1])
def test_the_vendors_qlinear_conv_in_either_layout(channels_last):
    random = np.random.default_rng(0)
    x, w = (random.integers(0, 16, shape, np.uint8) for shape in [(1, 3, 3, 3), (4, 3, 2, 2)])
    one, zero = np.float32(1), np.uint8(7)
    inputs = [x, one, zero, w, one, zero, np.float32(7), np.uint8(128)]
    attributes = {"channels_last": channels_last}
    check_operator("com.microsoft.QLinearConv", inputs, by_onnxruntime, attributes=attributes)


def test_nhwc_max_pool():
    x = np.random.default_rng(0).integers(0, 256, (2, 5, 4, 3), np.uint8)
    attributes = {"kernel_shape": [2, 3], "strides": [2, 1]}
    check_operator("com.microsoft.NhwcMaxPool", [x], by_onnxruntime, attributes=attributes)
