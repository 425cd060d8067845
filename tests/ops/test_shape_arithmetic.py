"""What inference works out about sizes is what the kernels would compute."""

import numpy as np
import pytest
from harness import PROVIDERS, assert_same, check, load, make_model
from onnx import TensorProto
from onnx.helper import make_node

SHAPE = make_node("Shape", ["x"], ["shape"])


def truncated(a, b):
    return np.sign(a) * np.sign(b) * (abs(a) // abs(b))


BINARY = [
    ("Add", {}, np.add),
    ("Sub", {}, np.subtract),
    ("Mul", {}, np.multiply),
    ("Div", {}, truncated),
    ("Mod", {}, np.mod),
    ("Mod", {"fmod": 1}, np.fmod),
    ("Min", {}, np.minimum),
    ("Max", {}, np.maximum),
    ("Equal", {}, np.equal),
    ("Less", {}, np.less),
    ("LessOrEqual", {}, np.less_equal),
    ("Greater", {}, np.greater),
    ("GreaterOrEqual", {}, np.greater_equal),
]


@pytest.mark.parametrize(("op", "attributes", "function"), BINARY)
def test_one_session_is_right_for_every_size(op, attributes, function):
    """Sizes are shifted so that operands may be negative, or too large for exact algebra."""
    cases = [(shift, k) for shift in (0, -4, 1, 2**63 - 3) for k in (-3, -1, 1, 3, 2**62)]
    nodes, constants = [SHAPE], {}
    for index, (shift, k) in enumerate(cases):
        constants |= {f"shift{index}": np.int64(shift), f"k{index}": np.int64([k])}
        nodes += [
            make_node("Add", ["shape", f"shift{index}"], [f"a{index}"]),
            make_node(op, [f"a{index}", f"k{index}"], [f"y{index}"], **attributes),
        ]
    outputs = [f"y{index}" for index in range(len(cases))]
    model = make_model(nodes, {"x": np.zeros((1, 1))}, outputs, constants, symbolic=True)
    for provider in PROVIDERS:
        session = load(model, provider)
        for shape in [(0, 1), (2, 4), (5, 7)]:
            expected = [function(np.int64(shape) + shift, np.int64(k)) for shift, k in cases]
            assert_same(session.run(None, {"x": np.zeros(shape)}), expected)


@pytest.mark.parametrize(
    ("to", "expected"),
    [
        (TensorProto.INT8, [44, 0]),
        (TensorProto.UINT8, [44, 0]),
        (TensorProto.INT32, [300, 0]),
        (TensorProto.BOOL, [1, 0]),
        (TensorProto.FLOAT8E5M2, [320, 0]),
    ],
)
def test_a_cast_of_sizes_may_lose_bits(to, expected):
    nodes = [
        SHAPE,
        make_node("Cast", ["shape"], ["narrow"], to=to),
        make_node("Cast", ["narrow"], ["y"], to=TensorProto.INT64),
    ]
    check(nodes, {"x": np.zeros((300, 0))}, [np.int64(expected)])


def test_int32_arithmetic_on_sizes_wraps():
    nodes = [
        SHAPE,
        make_node("Cast", ["shape"], ["narrow"], to=TensorProto.INT32),
        make_node("Mul", ["narrow", "narrow"], ["square"]),
        make_node("Cast", ["square"], ["y"], to=TensorProto.INT64),
    ]
    check(nodes, {"x": np.zeros((2**16, 0))}, [np.int64([0, 0])])


def test_pytorchs_expand_idiom():
    nodes = [
        SHAPE,
        make_node("Concat", ["shape", "keep"], ["wanted"], axis=0),
        make_node("Equal", ["wanted", "keep"], ["is_kept"]),
        make_node("Where", ["is_kept", "one", "wanted"], ["sizes"]),
        make_node("Expand", ["row", "sizes"], ["y"]),
    ]
    constants = {"keep": np.int64([-1]), "one": np.int64(1), "row": np.float32([1, 2])}
    check(nodes, {"x": np.zeros((3, 4))}, constants=constants)


def test_counting_elements():
    nodes = [
        SHAPE,
        make_node("ReduceProd", ["shape"], ["count"]),
        make_node("Neg", ["count"], ["negated"]),
        make_node("Abs", ["negated"], ["size"]),
        make_node("Reshape", ["x", "size"], ["y"]),
    ]
    check(nodes, {"x": np.arange(24.0).reshape(2, 3, 4)}, [np.arange(24.0)])
