"""A session can run part of a model, and be given initializers from memory."""

import ferrule
import numpy as np
import pytest
from ferrule import errors
from harness import assert_same, load, make_model
from onnx import TensorProto, helper
from onnx.helper import make_node

X = np.array([[-1, 2, -3], [4, -5, 6]], np.float32)
Z = np.array([10, 20, 30], np.float32)


def chain(first="Relu", **attributes):
    nodes = [
        make_node(first, ["x"], ["a"], **attributes),
        make_node("Mul", ["a", "w"], ["b"]),
        make_node("Add", ["b", "z"], ["c"]),
        make_node("Neg", ["c"], ["y"]),
    ]
    return make_model(nodes, {"x": X, "z": Z}, constants={"w": np.float32(2)}, symbolic=True)


def sliced(model, inputs=(), outputs=()):
    options = ferrule.SessionOptions()
    options.set_slice(inputs, outputs)
    return load(model, options=options)


def names(ports):
    return [port.name for port in ports]


def test_inner_tensors_become_outputs():
    session = sliced(chain(), outputs=["b", "a"])
    assert (names(session.get_inputs()), names(session.get_outputs())) == (["x", "z"], ["b", "a"])
    assert_same(session.run(None, {"x": X, "z": Z}), [2 * X.clip(0), X.clip(0)])


def test_an_inner_tensor_becomes_an_input_with_its_inferred_type():
    session = sliced(chain(), ["a"], ["b"])
    (port,) = session.get_inputs()
    assert (port.name, port.type, port.shape) == ("a", "tensor(float)", ["x_0", "x_1"])
    assert_same(session.run(None, {"a": X}), [2 * X])


def test_a_slice_keeps_the_models_outputs_and_the_inputs_that_it_names():
    session = sliced(chain(), ["z", "b"])
    assert names(session.get_inputs()) == ["z", "b"]
    assert_same(session.run(["y"], {"b": X, "z": Z}), [-(X + Z)])


def test_a_weight_becomes_an_input():
    session = sliced(chain(), ["a", "w"], ["b"])
    assert_same(session.run(None, {"a": X, "w": np.array(5, np.float32)}), [5 * X])


def test_a_slice_leaves_out_an_unknown_operator_if_the_file_gives_the_type():
    model = chain("Mystery", domain="com.example")
    model.opset_import.append(helper.make_opsetid("com.example", 1))
    with pytest.raises(errors.InvalidGraph, match=r'"a" cannot be an input.*Mystery'):
        sliced(model, ["a"], ["b"])
    model.graph.value_info.append(helper.make_tensor_value_info("a", TensorProto.FLOAT, ["n", 3]))
    assert_same(sliced(model, ["a"], ["b"]).run(None, {"a": X}), [2 * X])


@pytest.mark.parametrize(
    ("inputs", "outputs", "message"),
    [
        (["nothing"], [], 'no tensor "nothing" to be an input'),
        ([], ["nothing"], 'no tensor "nothing" to be an output'),
        (["a", "a"], ["b"], '"a" is named twice'),
        (["a"], ["y"], 'also needs the model\'s input "z"'),
    ],
)
def test_a_wrong_slice_is_refused_by_name(inputs, outputs, message):
    with pytest.raises(errors.InvalidArgument, match=message):
        sliced(chain(), inputs, outputs)


def with_initializers(model, **arrays):
    options = ferrule.SessionOptions()
    for name, array in arrays.items():
        options.add_initializer(name, ferrule.OrtValue.ortvalue_from_numpy(np.asarray(array)))
    return load(model, options=options)


def test_an_initializer_from_memory_takes_the_place_of_an_input():
    session = with_initializers(chain(), z=Z)
    assert names(session.get_inputs()) == ["x"]
    assert_same(session.run(None, {"x": X}), [-(2 * X.clip(0) + Z)])


def test_an_initializer_from_memory_defines_what_the_file_leaves_out():
    model = chain()
    model.graph.ClearField("initializer")
    session = with_initializers(model, w=np.float32(3))
    assert_same(session.run(None, {"x": X, "z": Z}), [-(3 * X.clip(0) + Z)])


@pytest.mark.parametrize(
    ("arrays", "message"),
    [({"z": Z.astype(np.int32)}, 'input "z" is tensor.float.'), ({"b": Z}, 'no initializer "b"')],
)
def test_an_initializer_that_has_no_place_is_refused(arrays, message):
    with pytest.raises(errors.InvalidGraph, match=message):
        with_initializers(chain(), **arrays)
