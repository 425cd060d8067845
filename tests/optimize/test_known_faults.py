"""Faults that other runtimes have shipped, each with the optimiser off and on."""

import subprocess
import sys

import ferrule
import numpy as np
import pytest
from ferrule import errors
from harness import assert_same, load, make_model
from onnx import TensorProto, helper
from onnx.helper import make_node as node

LEVELS = ferrule.GraphOptimizationLevel


@pytest.fixture(params=["reference", LEVELS.ORT_DISABLE_ALL, LEVELS.ORT_ENABLE_ALL], ids=str)
def start(request):
    """Makes a session in one of the three ways."""
    if request.param == "reference":
        return lambda model: load(model, "reference")
    options = ferrule.SessionOptions()
    options.graph_optimization_level = request.param
    return lambda model: load(model, "cpu", options)


def floats(values):
    return np.array(values, np.float32)


def ones(*shape):
    return np.ones(shape, np.float32)


SPELLED_OUT_LAYER_NORM = [
    node("ReduceMean", ["x", "last"], ["mean"]),
    node("Sub", ["x", "mean"], ["centred"]),
    node("Pow", ["centred", "two"], ["square"]),
    node("ReduceMean", ["square", "last"], ["variance"]),
    node("Add", ["variance", "epsilon"], ["padded"]),
    node("Sqrt", ["padded"], ["deviation"]),
    node("Div", ["centred", "deviation"], ["normal"]),
    node("Mul", ["normal", "scale"], ["y"]),
]

# name: (nodes, x, constants, y)
CASES = {
    "transpose that moves nothing": (
        [
            node("Transpose", ["x"], ["t"], perm=[0, 1]),
            node("MatMul", ["t", "eye"], ["m"]),
            node("Add", ["m", "zeros"], ["y"]),
        ],
        floats([[1, 2], [3, 4]]),
        {"eye": floats(np.eye(2)), "zeros": floats([0, 0])},
        floats([[1, 2], [3, 4]]),
    ),
    "allowzero on the second reshape": (
        [node("Reshape", ["x", "a"], ["r"]), node("Reshape", ["r", "b"], ["y"], allowzero=1)],
        ones(0, 6, 2),
        {"a": [3, 2, -1], "b": [0, 0, 3]},
        ones(0, 0, 3),
    ),
    "rounding between two casts": (
        [
            node("Cast", ["x"], ["whole"], to=TensorProto.INT32),
            node("Cast", ["whole"], ["y"], to=TensorProto.BOOL),
        ],
        floats([-0.2, 0, 0.2]),
        {},
        np.zeros(3, bool),
    ),
    "scale that widens a layer norm": (
        SPELLED_OUT_LAYER_NORM,
        ones(1, 1),
        {"last": [-1], "two": floats(2), "epsilon": floats(1e-5), "scale": ones(2)},
        floats([[0, 0]]),
    ),
    "bias that widens a product": (
        [node("MatMul", ["x", "w"], ["m"]), node("Add", ["m", "b"], ["y"])],
        ones(3, 3),
        {"w": ones(3, 1), "b": 2 * ones(1, 4)},
        5 * ones(3, 4),
    ),
    "windows over the edge": (
        [
            node(
                "AveragePool",
                ["x"],
                ["y"],
                kernel_shape=[7],
                strides=[3],
                pads=[3, 3],
                ceil_mode=1,
                count_include_pad=1,
            )
        ],
        ones(1, 1, 9),
        {},
        floats([[[4 / 7, 1, 6 / 7, 1 / 2]]]),
    ),
    "large mean in a layer norm": (
        [node("LayerNormalization", ["x", "scale"], ["y"])],
        floats([40000, 40001, 40002, 40003]),
        {"scale": ones(4)},
        floats([-1.3416, -0.4472, 0.4472, 1.3416]),
    ),
    "NaN in a minimum": (
        [node("Min", ["x", "ten"], ["y"])],
        floats([[np.nan], [1], [20]]),
        {"ten": floats([10])},
        floats([[np.nan], [1], [10]]),
    ),
    "64-bit division": (
        [node("Div", ["x", "eleven"], ["y"])],
        np.array([2**40, 2**62]),
        {"eleven": 11},
        np.array([99955602525, 419244183493398900]),
    ),
    "full-range 8-bit product": (
        [node("MatMulInteger", ["x", "w"], ["y"])],
        np.full((1, 64), 255, np.uint8),
        {"w": np.full((64, 1), 127, np.int8)},
        np.array([[2072640]], np.int32),
    ),
    "product over nothing": (
        [node("MatMul", ["x", "w"], ["y"])],
        ones(16, 0),
        {"w": ones(0, 16)},
        0 * ones(16, 16),
    ),
}


@pytest.mark.parametrize("given_as", ["fixed", "symbolic", "constant", "all inputs"])
@pytest.mark.parametrize("name", CASES)
def test_case(name, given_as, start):
    nodes, x, constants, y = CASES[name]
    arrays = {key: np.asarray(value) for key, value in constants.items()} | {"x": x}
    fed = {"constant": [], "all inputs": list(arrays)}.get(given_as, ["x"])
    feeds = {key: arrays.pop(key) for key in fed}
    model = make_model(nodes, feeds, constants=arrays, symbolic=given_as == "symbolic")
    assert_same(start(model).run(None, feeds), [y], atol=5e-5)


def test_a_wrong_annotation_is_not_trusted(start):
    nodes = [
        node("Relu", ["x"], ["a"]),
        node("Neg", ["a"], ["b"]),
        node("Concat", ["b", "b"], ["c"], axis=0),
        node("Neg", ["c"], ["y"]),
    ]
    feeds = {"x": floats([1, 2, 3])}
    model = make_model(nodes, feeds, symbolic=True)
    for name in "abc":
        model.graph.value_info.append(helper.make_tensor_value_info(name, 1, ["x_0"]))
    assert_same(start(model).run(None, feeds), [floats([1, 2, 3, 1, 2, 3])])


def test_equal_names_on_two_inputs_are_not_trusted(start):
    nodes = [node("Shape", ["b"], ["size"]), node("Expand", ["a", "size"], ["y"])]
    feeds = {"a": ones(1), "b": ones(3)}
    model = make_model(nodes, feeds)
    for port in model.graph.input:
        port.type.tensor_type.shape.dim[0].dim_param = "n"
    assert_same(start(model).run(None, feeds), [ones(3)])


@pytest.mark.parametrize("folded", [False, True])
@pytest.mark.parametrize(("op", "wrapped"), [("Div", -(2**31)), ("Mod", 0)])
def test_integer_division_never_raises_a_signal(op, wrapped, folded, start):
    def divide(a, b):
        arrays = {"a": np.int32([a]), "b": np.int32([b])}
        feeds, constants = ({}, arrays) if folded else (arrays, {})
        model = make_model([node(op, ["a", "b"], ["y"])], feeds, constants=constants)
        return start(model).run(None, feeds)

    assert_same(divide(-(2**31), -1), [np.int32([wrapped])])
    with pytest.raises(errors.InvalidArgument, match="zero"):
        divide(1, 0)


def test_a_gigabyte_of_zeros_is_not_made_at_load(tmp_path):
    nodes = [node("ConstantOfShape", ["size"], ["zeros"]), node("Add", ["x", "zeros"], ["y"])]
    model = make_model(nodes, {"x": ones(1)}, constants={"size": [2**28]})
    (tmp_path / "model.onnx").write_bytes(model.SerializeToString())
    script = (
        "import ferrule, sys; ferrule.InferenceSession(sys.argv[1]);"
        "print(open('/proc/self/status').read().split('VmHWM:')[1].split()[0])"
    )
    peak_kb = subprocess.check_output([sys.executable, "-c", script, tmp_path / "model.onnx"])
    assert int(peak_kb) < 200_000
