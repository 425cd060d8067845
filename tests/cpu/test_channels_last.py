"""What follows a convolution works on its result as that lies, channels last."""

import numpy as np
import pytest
from harness import assert_same, by_onnx, check, make_model, steps_of
from onnx.helper import make_node as node

random = np.random.default_rng(0)


def noise(*shape):
    return random.standard_normal(shape).astype(np.float32)


@pytest.mark.parametrize("symbolic", [False, True])
@pytest.mark.parametrize(
    ("op", "arguments", "attributes"),
    [
        ("Pad", [[0, 0, 1, 2, 0, 0, 3, 0]], {"mode": "reflect"}),
        ("Pad", [[0, 2, 1, 0, 1, 0, 0, 3], np.float32(7)], {}),
        ("Pad", [[2, 1, 0, 3], None, np.int32([-1, 1])], {"mode": "edge"}),
        ("Slice", [[0, 1, 2], [2, 4, 5]], {}),
        ("Slice", [[-1, 1], [-9, 5], [3, -3], [-2, 3]], {}),
        ("Slice", [[0, 1], [1, 6], None, [1, 2]], {}),
        ("InstanceNormalization", [noise(6), noise(6)], {}),
    ],
)
def test_the_layout_stays(op, arguments, attributes, symbolic):
    names = ["" if array is None else f"a{index}" for index, array in enumerate(arguments)]
    constants = {name: array for name, array in zip(names, arguments, strict=True) if name}
    nodes = [
        node("Conv", ["x", "w"], ["c"]),
        node(op, ["c", *names], ["m"], **attributes),
        node("MaxPool", ["m"], ["p"], kernel_shape=[2, 2]),
        node("Transpose", ["p"], ["y"], perm=[0, 2, 3, 1]),
    ]
    feeds = {"x": noise(2, 3, 5, 7)}
    constants["w"] = noise(6, 3, 1, 1)
    model = make_model(nodes, feeds, constants=constants, symbolic=symbolic)
    results, steps = steps_of(model, feeds)
    assert not [kernel for _, kernel in steps if kernel.startswith("to channels")]
    assert_same(results, by_onnx(model, feeds), rtol=1e-4, atol=1e-5)


def test_an_instance_norm_keeps_a_small_spread_around_a_large_mean():
    nodes = [node("Conv", ["x", "w"], ["c"]), node("InstanceNormalization", ["c", "s", "b"], ["y"])]
    constants = {"w": np.ones((1, 1, 1), "f"), "s": np.ones(1, "f"), "b": np.zeros(1, "f")}
    feeds = {"x": np.float32([[[0, 1, 2, 3] * 50]]) + 16_000_000}
    expected = np.float32([[[-3, -1, 1, 3] * 50]]) / np.float32(5**0.5)
    check(nodes, feeds, [expected], constants=constants)


@pytest.mark.parametrize(("taps", "dilation"), [(256, 1), (3, 128)])
def test_a_long_window_loads_where_the_length_is_free(taps, dilation):
    nodes = [node("Conv", ["x", "w"], ["y"], strides=[128], dilations=[dilation])]
    check(nodes, {"x": noise(1, 1, 640)}, constants={"w": noise(4, 1, taps) / 16}, atol=1e-5)


@pytest.mark.parametrize("symbolic", [False, True])
def test_a_squeeze_excite_block_passes_over_its_image_twice(symbolic):
    nodes = [
        node("Conv", ["x", "expand"], ["wide"]),
        node("Conv", ["wide", "taps"], ["image"], group=16, pads=[1] * 4),
        node("ReduceMean", ["image", "axes"], ["means"]),
        node("Sigmoid", ["means"], ["gate"]),
        node("Mul", ["gate", "image"], ["gated"]),
        node("Conv", ["gated", "project"], ["y"]),
    ]
    shapes = {"expand": (16, 8, 1, 1), "taps": (16, 1, 3, 3), "project": (8, 16, 1, 1)}
    constants = {name: noise(*shape) / 3 for name, shape in shapes.items()}
    feeds = {"x": noise(2, 8, 6, 7)}
    constants["axes"] = np.array([-1, -2])
    model = make_model(nodes, feeds, constants=constants, symbolic=symbolic)
    results, steps = steps_of(model, feeds)
    assert_same(results, by_onnx(model, feeds), atol=1e-5)
    chains = [operators for operators, kernel in steps if kernel == "convolution chain"]
    assert chains == ["Conv+Conv+ReduceMean", "Mul+Conv"]


@pytest.mark.parametrize(("outputs", "copies"), [("y", False), ("ya", True)])
def test_parts_that_nothing_else_reads_are_made_in_their_places(outputs, copies):
    nodes = [
        node("Conv", ["x", "v"], ["a"]),
        node("Conv", ["x", "w"], ["b"], pads=[1] * 4),
        node("Concat", ["a", "b"], ["joined"], axis=1),
        node("MaxPool", ["joined"], ["y"], kernel_shape=[2, 2]),
    ]
    feeds = {"x": noise(2, 3, 5, 7)}
    model = make_model(nodes, feeds, outputs, {"v": noise(5, 3, 1, 1), "w": noise(9, 3, 3, 3)})
    results, steps = steps_of(model, feeds)
    assert_same(results, by_onnx(model, feeds), atol=1e-5)
    assert (("Concat", "portable") in steps) == copies
