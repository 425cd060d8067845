"""What the tests of placement share."""

import ferrule
import numpy as np
from harness import assert_same, by_onnx, make_model
from onnx import TensorProto, helper
from onnx.helper import make_node

X = np.linspace(-2, 2, 12, dtype=np.float32).reshape(3, 4)


def offloaded(model, *providers, options=None):
    return ferrule.InferenceSession(model.SerializeToString(), options, providers=list(providers))


def checked(model, feeds, *providers):
    """A session whose results were found to be those of the onnx package."""
    session = offloaded(model, *providers)
    assert_same(session.run(None, feeds), by_onnx(model, feeds), rtol=1e-5, atol=1e-5)
    return session


def partitions(session):
    return [partition["positions"] for partition in session.explain()["partitions"]]


def chain(*ops, symbolic=False):
    """Node i is called "node<i>", and reads the tensor "t<i>"; the first reads "x"."""
    tensors = ["x", *(f"t{index}" for index in range(1, len(ops))), "y"]
    nodes = [
        make_node(op, [tensors[index]], [tensors[index + 1]], name=f"node{index}")
        for index, op in enumerate(ops)
    ]
    return make_model(nodes, {"x": X}, symbolic=symbolic)


def body(nodes, outputs, inputs=()):
    """`inputs` are (name, element type, shape)."""
    return helper.make_graph(
        nodes,
        "body",
        [helper.make_tensor_value_info(*declared) for declared in inputs],
        [helper.make_empty_tensor_value_info(name) for name in outputs],
    )


def loop(nodes, turns, carried, result):
    """A node that runs `nodes` from "state" to "next", starting at `carried`."""
    inputs = [
        ("turn", TensorProto.INT64, []),
        ("go", TensorProto.BOOL, []),
        ("state", TensorProto.FLOAT, None),
    ]
    inner = body([*nodes, make_node("Identity", ["go"], ["go_on"])], ["go_on", "next"], inputs)
    return make_node("Loop", [turns, "true", carried], [result], body=inner)
