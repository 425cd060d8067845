"""Models that are one long chain, on which a load that is worse than linear would show."""

from __future__ import annotations

import itertools

import numpy as np
from onnx import TensorProto, helper, numpy_helper

# Each link of a chain is an operator, and the shape of its own weight if it has one.
Link = tuple[str, tuple[int, ...] | None]
WIDTH = 4
CHAINS: dict[str, list[Link]] = {
    "element-wise": [("Add", (WIDTH,)), ("Tanh", None)],
    "dense-layer": [("MatMul", (WIDTH, WIDTH)), ("Add", (WIDTH,)), ("Relu", None)],
    "removable": [("Identity", None), ("Transpose", None), ("Transpose", None), ("Dropout", None)],
}


def make_chain(kind: str, length: int) -> bytes:
    """The nodes are listed last first, so that they have to be sorted too."""
    random = np.random.default_rng(0)
    nodes, weights = [], []
    for index, (operator, shape) in zip(range(length), itertools.cycle(CHAINS[kind])):
        inputs = [f"v{index}"]
        if shape is not None:
            inputs.append(f"w{index}")
            weights.append(numpy_helper.from_array(random.random(shape, np.float32), inputs[1]))
        nodes.append(helper.make_node(operator, inputs, [f"v{index + 1}"]))
    first, last = (
        helper.make_tensor_value_info(f"v{index}", TensorProto.FLOAT, ["batch", WIDTH])
        for index in (0, length)
    )
    graph = helper.make_graph(nodes[::-1], kind, [first], [last], weights)
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 21)])
    return bytes(model.SerializeToString())
