"""The tuned 8-bit steps give the very bits that the portable kernels give, one node at a time."""

import re
from pathlib import Path

import ferrule
import numpy as np
import pytest
from harness import assert_same, by_onnx, check, make_model, run, steps_of
from onnx import TensorProto
from onnx.helper import make_node as node

BYTES = [np.uint8, np.int8]


@pytest.fixture
def random():
    return np.random.default_rng(0)


def codes(random, dtype, *shape):
    limits = np.iinfo(dtype)
    return random.integers(limits.min, limits.max, shape, dtype, endpoint=True)


def reals(random, *shape, size=1.0):
    return np.asarray(size * random.standard_normal(shape), np.float32)


def kernels_of(nodes, feeds, constants, outputs=("y",)):
    """Checks the results, with fixed and with symbolic sizes, and lists the kernels that ran."""
    for symbolic in (True, False):
        model = make_model(nodes, feeds, outputs, constants, symbolic=symbolic)
        results, steps = steps_of(model, feeds)
        assert_same(results, run(model, feeds, "reference"), rtol=0, atol=0)
    return [kernel for _, kernel in steps if not kernel.startswith("to channels")]


def dynamic(op, **attributes):
    """What quantize_dynamic writes, with a residual and an activation after it."""
    return [
        node("DynamicQuantizeLinear", ["x"], ["q", "scale", "zero"]),
        node(op, ["q", "w", "zero", "w_zero"], ["sums"], **attributes),
        node("Cast", ["sums"], ["real"], to=TensorProto.FLOAT),
        node("Mul", ["scale", "w_scale"], ["scales"]),
        node("Mul", ["real", "scales"], ["scaled"]),
        node("Add", ["bias", "scaled"], ["biased"]),
        node("Add", ["biased", "residual"], ["sum"]),
        node("Relu", ["sum"], ["y"]),
    ]


@pytest.mark.parametrize("dtype", BYTES)
@pytest.mark.parametrize("channels", [(), (37,)])
def test_a_dynamically_quantised_layer_is_one_product(random, dtype, channels):
    feeds = {"x": reals(random, 2, 9, 801), "residual": reals(random, 2, 9, 37)}
    constants = {
        "w": codes(random, dtype, 801, 37),
        "w_zero": codes(random, dtype, *channels),
        "w_scale": reals(random, *channels, size=0.001),
        "bias": reals(random, 37),
    }
    kernels = kernels_of(dynamic("MatMulInteger"), feeds, constants)
    assert kernels == ["quantize", "formula", "integer product"]


@pytest.mark.parametrize(("groups", "image"), [(1, (7, 6)), (2, (7, 6)), (6, (7, 6)), (1, (30,))])
def test_a_dynamically_quantised_convolution_is_one_step(random, groups, image):
    ones = [1] * len(image)
    feeds = {"x": reals(random, 2, 6, *image), "residual": reals(random, 2, 6, *image)}
    constants = {
        "w": codes(random, np.uint8, 6, 6 // groups, *[3] * len(image)),
        "w_zero": codes(random, np.uint8, 6),
        "w_scale": reals(random, 6, *ones, size=0.01),
        "bias": reals(random, 1, 6, *ones),
    }
    kernels = kernels_of(dynamic("ConvInteger", group=groups, pads=ones * 2), feeds, constants)
    assert kernels == ["quantize", "formula", "integer convolution"]


@pytest.mark.parametrize("operand", ["w_scale", "bias"])
@pytest.mark.parametrize("shape", [(5,), (5, 1), (5, 1, 1, 1), (1, 1, 1, 1, 1)])
def test_an_operand_along_another_axis_is_not_taken_for_one_per_channel(random, operand, shape):
    feeds = {"x": reals(random, 5, 5, 5, 5), "residual": reals(random, 5, 5, 5, 5)}
    constants = {"w": codes(random, np.int8, 5, 5, 1, 1), "w_zero": np.int8(3)}
    constants |= {"w_scale": np.float32(0.01), "bias": reals(random, 5, 1, 1)}
    constants[operand] = reals(random, *shape)
    assert "integer convolution" in kernels_of(dynamic("ConvInteger"), feeds, constants)


@pytest.mark.parametrize("dtype", BYTES)
def test_a_statically_quantised_network_stays_channels_last(random, dtype):
    nodes = [
        node("QuantizeLinear", ["x", "s", "z"], ["q"]),
        node("QLinearConv", ["q", "s", "z", "w", "ws", "wz", "t", "u", "b"], ["c"], strides=[2, 1]),
        node("MaxPool", ["c"], ["p"], kernel_shape=[3, 3], pads=[1] * 4),
        node("DequantizeLinear", ["p", "t", "u"], ["d"]),
        node("QuantizeLinear", ["d", "s", "z"], ["e"]),
        node("DequantizeLinear", ["e", "t", "u"], ["y"]),
    ]
    constants = {"s": np.float32(0.02), "t": np.float32(0.05), "z": dtype(100), "u": dtype(60)}
    constants |= {
        "w": codes(random, np.int8, 21, 3, 3, 3),
        "ws": abs(reals(random, 21, size=0.003)),
        "wz": codes(random, np.int8, 21),
        "b": random.integers(-9999, 9999, 21, np.int32),
    }
    feeds = {"x": reals(random, 2, 3, 12, 11)}
    expected = ["formula", "integer convolution", "pool", "formula"]
    assert kernels_of(nodes, feeds, constants) == expected
    _, steps = steps_of(make_model(nodes, feeds, constants=constants), feeds)
    assert sum(kernel.startswith("to channels") for _, kernel in steps) == 2


@pytest.mark.parametrize(
    ("left", "right"),
    [
        ((3, 12, 7, 33), (3, 12, 33, 19)),
        ((40, 1, 7, 5), (2, 5, 19)),
        ((2, 7, 6), (6, 19)),
        ((6,), (2, 6, 19)),
        ((2, 7, 0), (2, 0, 19)),
    ],
)
@pytest.mark.parametrize("dtype", BYTES)
def test_both_operands_of_a_product_may_come_at_run_time(random, dtype, left, right):
    nodes = [node("QLinearMatMul", ["a", "s", "az", "b", "s", "bz", "t", "bz"], ["y"])]
    feeds = {"a": codes(random, np.uint8, *left), "b": codes(random, dtype, *right)}
    feeds |= {"az": np.array(131, np.uint8), "bz": np.array(70, dtype)}
    constants = {"s": np.float32(0.02), "t": np.float32(0.3)}
    assert kernels_of(nodes, feeds, constants) == ["integer product"]


def test_values_inside_a_chain_are_still_made_when_they_are_outputs(random):
    feeds = {"x": reals(random, 3, 20), "residual": reals(random, 3, 4)}
    constants = {"w": codes(random, np.int8, 20, 4), "w_zero": np.int8(0)}
    constants |= {"w_scale": np.float32(0.01), "bias": reals(random, 4)}
    for inner in ("q", "zero", "sums", "real", "scaled", "biased"):
        kernels = kernels_of(dynamic("MatMulInteger"), feeds, constants, ("y", inner))
        assert "integer product" in kernels


def test_equal_bytes_are_packed_apart_when_they_stand_for_other_weights(random):
    weights = codes(random, np.uint8, 200, 100)
    constants = {"u": weights, "s": weights.view(np.int8), "z": np.uint8(9)}
    nodes = [
        node("MatMulInteger", ["x", "u"], ["unsigned"]),
        node("MatMulInteger", ["x", "s"], ["signed"]),
        node("MatMulInteger", ["x", "u", "", "z"], ["shifted"]),
    ]
    feeds = {"x": codes(random, np.uint8, 3, 200)}
    check(nodes, feeds, by_onnx, constants=constants, outputs=["unsigned", "signed", "shifted"])


def test_quantising_an_empty_tensor_dynamically_gives_a_scale_of_one():
    nodes = [node("DynamicQuantizeLinear", ["x"], ["q", "scale", "zero"])]
    expected = [np.zeros((0, 3), np.uint8), np.float32(1), np.uint8(0)]
    check(nodes, {"x": np.zeros((0, 3), np.float32)}, expected, outputs=["q", "scale", "zero"])


def speed_of_integers():
    """0 where floats are quicker, 1 where only Winograd's method is, and else 2."""
    (cpu,) = ferrule.describe_providers(["cpu"])["providers"]
    if cpu["device"].endswith(("-vnni", "-dot")):
        return 2
    is_before_zen3 = re.search(r"cpu family\s*: 2[13]\n", Path("/proc/cpuinfo").read_text())
    return int(cpu["device"].startswith("avx") and not is_before_zen3)


@pytest.mark.parametrize("dtype", BYTES)
@pytest.mark.parametrize(
    ("op", "shape", "weights", "axis", "attributes", "speed_needed"),
    [
        ("Conv", (2, 6, 9, 8), (21, 6, 3, 3), 0, {"pads": [1] * 4, "strides": [2, 1]}, 1),
        ("Conv", (2, 6, 9, 8), (21, 6, 3, 3), 0, {"pads": [1] * 4}, 2),
        ("Conv", (2, 8, 30), (5, 8, 3), None, {}, 1),
        ("Conv", (2, 6, 9, 8), (6, 6, 1, 1), 1, {}, 3),
        ("Conv", (2, 6, 9, 8), (6, 1, 3, 3), 0, {"group": 6}, 3),
        ("MatMul", (2, 7, 33), (33, 19), -1, {}, 1),
        ("MatMul", (7, 19), (19, 19), 0, {}, 3),
        ("Gemm", (7, 33), (19, 33), 0, {"transB": 1}, 1),
        ("Gemm", (7, 33), (33, 19), 1, {"alpha": 2.0}, 1),
    ],
)
def test_dequantised_operands_are_multiplied_as_integers_where_that_is_quicker(
    random, dtype, op, shape, weights, axis, attributes, speed_needed
):
    channels = () if axis is None else (weights[axis],)
    operands = ["real", "weights"] if op == "MatMul" else ["real", "weights", "bias"]
    nodes = [
        node("DequantizeLinear", ["x", "s", "z"], ["real"]),
        node("DequantizeLinear", ["w", "ws", "wz"], ["weights"], axis=axis or 0),
        node(op, operands, ["y"], **attributes),
    ]
    constants = {"s": np.float32(0.02), "z": dtype(100), "w": codes(random, np.int8, *weights)}
    constants |= {
        "ws": reals(random, *channels, size=0.003),
        "wz": codes(random, np.int8, *channels),
    }
    constants["bias"] = reals(random, weights[0] if op == "Conv" else 19)
    feeds = {"x": codes(random, dtype, *shape)}
    model = make_model(nodes, feeds, constants=constants, symbolic=True)
    results, steps = steps_of(model, feeds)
    assert_same(results, by_onnx(model, feeds), rtol=1e-5, atol=1e-4)
    kernels = [kernel for _, kernel in steps if kernel.startswith("integer")]
    assert len(kernels) == (speed_of_integers() >= speed_needed)


def test_a_quantised_sum_is_one_step(random):
    nodes = [
        node("DequantizeLinear", ["a", "s", "z"], ["left"]),
        node("DequantizeLinear", ["b", "t"], ["right"]),
        node("Add", ["left", "right"], ["sum"]),
        node("Relu", ["sum"], ["positive"]),
        node("QuantizeLinear", ["positive", "t", "z"], ["y"]),
    ]
    feeds = {"a": codes(random, np.uint8, 3, 2500), "b": codes(random, np.int8, 3, 2500)}
    constants = {"s": np.float32(0.02), "t": np.float32(0.03), "z": np.uint8(100)}
    model = make_model(nodes, feeds, constants=constants)
    results, steps = steps_of(model, feeds)
    assert_same(results, by_onnx(model, feeds), rtol=0, atol=0)
    assert [kernel for _, kernel in steps] == ["formula"]
