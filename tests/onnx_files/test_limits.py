"""Small files that would take much time or memory are refused. See docs/limits.md.

The limits on nesting, functions and sparse tensors are tested with those features.
"""

import ferrule
import numpy as np
import pytest
from ferrule import errors
from harness import declare, make_model, steps_of
from onnx import AttributeProto
from onnx.helper import make_node
from wire_format import attribute, bytes_field, model_around, node, outputs

INPUTS = b"".join(
    bytes_field(11, declare(name, array).SerializeToString())
    for name, array in {"x": np.float32([1]), "c": np.array(True)}.items()
)


def branching(then_branch, name=""):
    """A graph of one If, which gives "y"."""
    fields = bytes_field(3, name.encode())
    for role, body in (("then_branch", then_branch), ("else_branch", outputs("x"))):
        fields += attribute(role, AttributeProto.GRAPH, bytes_field(6, body))
    return node("If", ["c"], ["y"], fields) + outputs("y")


def test_too_many_nodes():
    with pytest.raises(errors.NotImplemented, match="too many nodes: the limit is 1000000"):
        ferrule.InferenceSession(model_around(bytes_field(1, b"") * 1_000_001))


def test_captures_multiply_with_depth_and_with_the_length_of_their_names():
    names = [f"{index:05}" * 1000 for index in range(600)]
    graph = node("Sum", names, ["y"]) + outputs("y")
    for _ in range(99):
        graph = branching(graph)
    graph = INPUTS + b"".join(node("Neg", ["x"], [name]) for name in names) + graph
    with pytest.raises(errors.NotImplemented, match="from outside them: the limit is 1000000"):
        ferrule.InferenceSession(model_around(graph))


def test_problems_that_each_repeat_a_long_name():
    faulty = node("Sum", ["missing"] * 100_000, ["y"], bytes_field(3, b"n" * 100_000))
    with pytest.raises(errors.InvalidGraph, match=r"too many problems.*16 MiB.*nothing defines"):
        ferrule.InferenceSession(model_around(faulty + outputs("y")))


def test_problems_in_a_body_do_not_repeat_a_long_name_in_full():
    graph = INPUTS + branching(node("Nonsense", ["x"], ["y"]) + outputs("y"), name="n" * 100_000)
    with pytest.raises(errors.InvalidGraph, match=r'"n{300}" \(If\).*Nonsense'):
        ferrule.InferenceSession(model_around(graph))


def test_a_result_with_too_many_dimensions():
    nodes = [make_node("Unsqueeze", ["x", "axes"], ["y"])]
    model = make_model(nodes, {"x": np.float32([1])}, constants={"axes": np.arange(64)})
    with pytest.raises(errors.InvalidGraph, match="65 dimensions, but the limit is 64"):
        ferrule.InferenceSession(model.SerializeToString())


def fills(count, elements):
    """A model that makes tensors from nothing, all of different sizes."""
    names = [f"y{index}" for index in range(count)]
    nodes = [make_node("ConstantOfShape", [f"{name}_shape"], [name]) for name in names]
    shapes = {f"{name}_shape": [elements - index] for index, name in enumerate(names)}
    return make_model(nodes, {}, names, shapes)


@pytest.mark.parametrize(
    ("count", "elements", "left"), [(1, 2**18, 0), (1, 2**18 + 100, 1), (70, 2**18, 6)]
)
def test_folding_adds_one_mebibyte_at_a_time_and_64_in_all(count, elements, left):
    _, steps = steps_of(fills(count, elements), {})
    assert len(steps) == left
