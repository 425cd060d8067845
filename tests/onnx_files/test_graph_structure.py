"""Names, order, inputs and bodies."""

import ferrule
import numpy as np
import pytest
from ferrule import errors
from harness import assert_same, check, load, make_model, run
from onnx import AttributeProto, TensorProto, helper, numpy_helper
from onnx.helper import make_node
from wire_format import bytes_field, integer_field, model_around

X = np.float32([1, -2, 3])
FEEDS = {"x": X}
BRANCHING = {"x": X, "c": np.array(True)}


def body(nodes, outputs, inputs=(), constants=()):
    inputs, outputs = (
        [helper.make_empty_tensor_value_info(n) for n in s] for s in (inputs, outputs)
    )
    return helper.make_graph(nodes, "body", inputs, outputs, constants)


def branch(output, then_body, else_body):
    return make_node("If", ["c"], [output], then_branch=then_body, else_branch=else_body)


def test_a_long_chain_in_reverse_order():
    nodes = [make_node("Neg", [f"v{i}"], [f"v{i + 1}"]) for i in reversed(range(20001))]
    assert_same(run(make_model(nodes, {"v0": X}, ["v20001"]), {"v0": X}, "reference"), [-X])


def test_a_node_waits_for_what_its_bodies_read():
    inner = body([branch("b", body([], ["late"]), body([], ["x"]))], ["b"])
    check([branch("y", inner, inner), make_node("Neg", ["x"], ["late"])], BRANCHING, [-X])


@pytest.mark.parametrize(
    ("nodes", "message"),
    [
        ([("x", "a"), ("b", "y"), ("y", "b")], r"node 1 \(Neg\) is in a cycle"),
        ([("y", "y")], "is in a cycle"),
        ([("typo", "y")], r'node 0 \(Neg\): nothing defines "typo"'),
        ([("x", "a")], 'nothing defines "y"'),
        ([("x", "y"), ("x", "y")], r'node 1 \(Neg\): "y" is defined twice'),
        ([("x", "y"), ("y", "x")], '"x" is defined twice'),
        ([("p", "a"), ("q", "y")], r'(?s)2 problems.*"p".*"q"'),
    ],
)
def test_broken_graphs(nodes, message):
    with pytest.raises(errors.InvalidGraph, match=message):
        load(make_model([make_node("Neg", [a], [b]) for a, b in nodes], FEEDS))


def test_positions_are_those_in_the_file():
    nodes = [
        make_node("Constant", [], ["k"], value_int=1),
        make_node("Nonsense", ["a"], ["y"], name="odd", domain="my.domain"),
        make_node("Neg", ["x"], ["a"]),
    ]
    with pytest.raises(errors.InvalidGraph, match=r'node 1 "odd" \(my\.domain\.Nonsense\)'):
        load(make_model(nodes, FEEDS))


def test_omitted_inputs_and_outputs():
    nodes = [
        make_node("Clip", ["x", "", "top"], ["a", ""]),
        make_node("Neg", ["a", "", ""], ["b"]),
        make_node("TopK", ["b", "k"], ["", "y"]),
    ]
    constants = {"top": np.float32(2), "k": np.int64([2])}
    check(nodes, FEEDS, [np.int64([1, 0])], constants=constants)


def test_a_node_with_no_outputs_has_no_effect():
    check([make_node("Relu", ["x"], []), make_node("Neg", ["x"], ["y"])], FEEDS, [-X])


def test_outputs_may_be_inputs_constants_and_repeats():
    check([], FEEDS, [X, -X, X], outputs=["x", "k", "x"], constants={"k": -X})


def model_with_default(ir_version, default=-X):
    model = make_model(
        [make_node("Mul", ["x", "w"], ["y"])], {"x": X, "w": X}, constants={"w": default}
    )
    model.ir_version = ir_version
    return model


def test_an_initializer_that_is_an_input_is_its_default():
    session = load(model_with_default(4))
    assert [port.name for port in session.get_overridable_initializers()] == ["w"]
    assert_same(session.run(None, FEEDS), [-X * X])
    assert_same(session.run(None, {"x": X, "w": X}), [X * X])


def test_before_ir_version_4_it_is_a_constant():
    session = load(model_with_default(3))
    assert [port.name for port in session.get_inputs()] == ["x"]
    assert session.get_overridable_initializers() == []
    assert_same(session.run(None, FEEDS), [-X * X])


@pytest.mark.parametrize("default", [X[:2], X.astype(np.int32)])
def test_a_default_must_fit_its_input(default):
    with pytest.raises(errors.InvalidGraph, match=r'"w" is declared as .* its initializer is'):
        load(model_with_default(8, default))


def model_with_input(port):
    model = make_model([], {}, ["x"])
    model.graph.input.append(port)
    return model


def test_negative_sizes_are_unknown_and_equal_names_need_not_be_equal():
    port = helper.make_tensor_value_info("x", TensorProto.FLOAT, [-1, "n", "n", 0])
    session = load(model_with_input(port))
    assert session.get_inputs()[0].shape == [None, "n", "n", 0]
    assert session.run(None, {"x": np.zeros((2, 3, 4, 0), np.float32)})[0].shape == (2, 3, 4, 0)


def test_types_are_spelled_as_onnx_does():
    tensor = helper.make_tensor_type_proto(TensorProto.DOUBLE, [2])
    maps = helper.make_sequence_type_proto(helper.make_map_type_proto(TensorProto.STRING, tensor))
    for declared, spelling in (
        (maps, "seq(map(string,tensor(double)))"),
        (helper.make_optional_type_proto(tensor), "optional(tensor(double))"),
    ):
        session = load(model_with_input(helper.make_value_info("x", declared)))
        assert session.get_inputs()[0].type == spelling


@pytest.mark.parametrize(
    ("port", "error", "message"),
    [
        (helper.make_empty_tensor_value_info("x"), errors.InvalidGraph, "has no type"),
        (helper.make_tensor_value_info("x", 0, [1]), errors.InvalidGraph, "has no type"),
        (helper.make_tensor_value_info("x", 99, [1]), errors.NotImplemented, "element type 99"),
        (helper.make_sparse_tensor_value_info("x", 1, [1]), errors.NotImplemented, "sparse"),
    ],
)
def test_inputs_need_a_usable_type(port, error, message):
    with pytest.raises(error, match=f'input "x".*{message}'):
        load(model_with_input(port))


def test_a_newer_ir_version_with_unknown_fields():
    model = make_model([make_node("Neg", ["x"], ["y"], domain="ai.onnx")], FEEDS)
    model.ir_version = 99
    unknown = bytes_field(900, b"\xff\xff") + integer_field(901, 5)
    for message in (model, model.graph, model.graph.node[0], model.graph.input[0].type):
        message.MergeFromString(unknown)
    assert_same(run(model, FEEDS), [-X])


def test_the_default_domain_must_be_imported():
    model = make_model([make_node("Neg", ["x"], ["y"])], FEEDS)
    model.opset_import[0].domain = "other"
    with pytest.raises(errors.InvalidGraph, match="imports no version of the default"):
        load(model)


def test_attributes_may_lack_a_type_or_a_zero_value():
    matrix = np.float32([[1, 2], [3, 4]])
    for attribute, axis in (({"i": 1}, 1), ({"type": AttributeProto.INT}, 0)):
        node = make_node("Concat", ["x", "x"], ["y"])
        node.attribute.add(name="axis", **attribute)
        check([node], {"x": matrix}, [np.concatenate([matrix, matrix], axis)])


def test_an_attribute_given_twice():
    node = make_node("Elu", ["x"], ["y"], alpha=1.0)
    node.attribute.append(helper.make_attribute("alpha", 2.0))
    with pytest.raises(errors.InvalidGraph, match='"alpha" is given twice'):
        load(make_model([node], FEEDS))


@pytest.mark.parametrize("condition", [True, False])
def test_branches_capture_different_values(condition):
    then_body = body([make_node("Sub", ["a", "k"], ["t"])], ["t"])
    else_body = body([make_node("Sub", ["k", "x"], ["t"])], ["t"])
    nodes = [make_node("Abs", ["x"], ["a"]), branch("y", then_body, else_body)]
    expected = abs(X) - 10 if condition else 10 - X
    check(nodes, {"x": X, "c": np.array(condition)}, [expected], constants={"k": np.float32(10)})


def test_a_body_hides_outer_names_and_its_initializers_are_constants():
    step = body(
        [make_node("Add", ["x", "k"], ["sum"])],
        ["go", "sum"],
        ["i", "go", "x", "k"],
        [numpy_helper.from_array(np.float32(1), "k")],
    )
    constants = {"n": np.int64(3), "k": np.float32(100)}
    check(
        [make_node("Loop", ["n", "", "x"], ["y"], body=step)], FEEDS, [X + 3], constants=constants
    )


def test_names_of_a_body_stay_inside_it():
    inner = body([make_node("Neg", ["x"], ["secret"])], ["secret"])
    nodes = [branch("y", inner, body([], ["secret"]))]
    with pytest.raises(errors.InvalidGraph, match=r'\(If\): else_branch: nothing defines "secret"'):
        load(make_model(nodes, BRANCHING))


def nested_ifs(depth):
    """Written by hand, because protobuf's own parser stops at about 30."""
    leaf = body([make_node("Neg", ["x"], ["y"])], ["y"]).SerializeToString()
    node = make_node("If", ["c"], ["y"], else_branch=body([], ["x"])).SerializeToString()
    attribute = AttributeProto(name="then_branch", type=AttributeProto.GRAPH).SerializeToString()
    shell = body([], ["y"]).SerializeToString()
    graph = leaf
    for _ in range(depth):
        graph = bytes_field(1, node + bytes_field(5, attribute + bytes_field(6, graph))) + shell
    return model_around(graph + make_model([], BRANCHING, []).graph.SerializeToString())


@pytest.mark.parametrize("depth", [20, 100])
def test_deeply_nested_ifs(depth):
    assert_same(ferrule.InferenceSession(nested_ifs(depth)).run(None, BRANCHING), [-X])


@pytest.mark.parametrize("depth", [101, 5000])
def test_the_limit_on_nesting(depth):
    with pytest.raises(errors.NotImplemented, match="nested too deeply: the limit is 100"):
        ferrule.InferenceSession(nested_ifs(depth))


def test_the_limit_on_nested_types():
    declared = b""
    for _ in range(5000):
        declared = bytes_field(4, bytes_field(1, declared))
    with pytest.raises(errors.NotImplemented, match="nested too deeply: the limit is 100"):
        ferrule.InferenceSession(model_around(bytes_field(11, bytes_field(2, declared))))


def test_metadata():
    model = make_model([], FEEDS, ["x"])
    model.producer_name, model.domain, model.model_version = "maker", "org.example", 7
    model.doc_string, model.graph.doc_string = "of the model", "of the graph"
    helper.set_model_props(model, {"labels": "a\nb", "é": ""})
    found = load(model).get_modelmeta()
    assert (found.producer_name, found.domain, found.version) == ("maker", "org.example", 7)
    assert (found.description, found.graph_description) == ("of the model", "of the graph")
    assert (found.graph_name, found.custom_metadata_map) == ("test", {"labels": "a\nb", "é": ""})
