"""Functions that a model defines, which are inlined."""

from itertools import pairwise

import numpy as np
import pytest
from ferrule import errors
from harness import PROVIDERS, assert_same, load, make_model, run
from onnx import AttributeProto, helper
from onnx.helper import make_node

X = np.float32([1, -2, 3])
FEEDS = {"x": X}


def function(name, nodes, inputs=("a",), outputs=("b",), opset=21, domain="local", **rest):
    imports = [helper.make_opsetid("", opset), helper.make_opsetid("local", 1)]
    return helper.make_function(domain, name, inputs, outputs, nodes, imports, **rest)


def call(callee, inputs=("x",), outputs=("y",), **rest):
    return make_node(callee, inputs, outputs, domain="local", **rest)


def referring(node, kind, **references):
    for name, reference in references.items():
        node.attribute.add(name=name, type=kind, ref_attr_name=reference)
    return node


def body(nodes, output):
    return helper.make_graph(nodes, "body", [], [helper.make_empty_tensor_value_info(output)])


def model_with(functions, nodes, feeds=FEEDS, outputs=("y",)):
    model = make_model(nodes, feeds, outputs, local=1)
    model.functions.extend(functions)
    return model


def check(functions, nodes, expected, feeds=FEEDS, outputs=("y",)):
    for provider in PROVIDERS:
        assert_same(run(model_with(functions, nodes, feeds, outputs), feeds, provider), expected)


def test_each_call_has_its_own_names():
    square = function("F", [make_node("Mul", ["y", "y"], ["b"]), make_node("Neg", ["a"], ["y"])])
    check([square], [call("F", ["x"], ["a"]), call("F", ["a"], ["y"])], [X**4])


def test_a_function_cannot_see_the_callers_names():
    with pytest.raises(errors.InvalidGraph, match=r'\(local\.F\): .*nothing defines "x"'):
        load(model_with([function("F", [make_node("Neg", ["x"], ["b"])])], [call("F")]))


def test_overloads():
    functions = [function("F", [make_node(op, ["a"], ["b"])], overload=op) for op in ("Neg", "Abs")]
    nodes = [call("F", outputs=[op], overload=op) for op in ("Neg", "Abs")]
    check(functions, nodes, [-X, abs(X)], outputs=["Neg", "Abs"])


@pytest.mark.parametrize(
    ("given", "defaults", "slope"),
    [({"s": 0.5}, {"inner": 0.25}, 0.5), ({}, {"inner": 0.25}, 0.25), ({}, {}, 0.01)],
)
def test_references_through_two_calls(given, defaults, slope):
    leaky = referring(make_node("LeakyRelu", ["a"], ["b"]), AttributeProto.FLOAT, alpha="inner")
    defaults = [helper.make_attribute(*item) for item in defaults.items()]
    functions = [
        function("F", [referring(call("G", ["a"], ["b"]), AttributeProto.FLOAT, inner="s")]),
        function("G", [leaky], attribute_protos=defaults),
    ]
    check(functions, [call("F", **given)], [np.where(X > 0, X, X * np.float32(slope))])


def test_a_reference_in_a_body_to_make_a_constant():
    constant = referring(make_node("Constant", [], ["k"]), AttributeProto.FLOAT, value_float="f")
    scaled = body([constant, make_node("Mul", ["a", "k"], ["t"])], "t")
    node = make_node("If", ["c"], ["b"], then_branch=scaled, else_branch=body([], "a"))
    feeds = {"x": X, "go": np.array(True)}
    check([function("F", [node], ["a", "c"])], [call("F", ["x", "go"], f=3.0)], [X * 3], feeds)


def test_a_graph_attribute_reads_the_names_of_where_it_is_written():
    node = make_node("If", ["c"], ["b"], else_branch=body([], "x"))
    choose = function("F", [referring(node, AttributeProto.GRAPH, then_branch="g")], ["x", "c"])
    nodes = [
        call("F", ["a", "go"], g=body([make_node("Abs", ["x"], ["t"])], "t")),
        make_node("Add", ["x", "x"], ["a"]),
    ]
    check([choose], nodes, [abs(X)], {"x": X, "go": np.array(True)})
    check([choose], nodes, [2 * X], {"x": X, "go": np.array(False)})


def test_omitted_inputs_and_outputs_and_an_output_that_is_an_input():
    clip = make_node("Clip", ["a", "low", "high"], ["b"])
    both = function("F", [clip], ["a", "low", "high"], ["b", "a"])
    nodes = [
        make_node("Constant", [], ["zero"], value_float=0.0),
        call("F", ["x", "zero"], ["y0"]),
        call("F", ["x", "", "zero"], ["y1"]),
        call("F", ["x"], ["", "y2"]),
    ]
    check([both], nodes, [X.clip(0, None), X.clip(None, 0), X], outputs=["y0", "y1", "y2"])


def test_a_function_has_its_own_opset():
    old = function("F", [make_node("Unsqueeze", ["a"], ["b"], axes=[0])], opset=11)
    check([old], [call("F")], [X[None]])


@pytest.mark.parametrize(("name", "expected"), [("Abs", abs(X)), ("Mine", -X)])
def test_the_default_domain_can_be_extended_but_not_overridden(name, expected):
    negate = function(name, [make_node("Neg", ["a"], ["b"])], domain="")
    check([negate], [make_node(name, ["x"], ["y"])], [expected])


def test_errors_name_the_call():
    broken = function("F", [make_node("Nonsense", ["a"], ["b"])])
    nodes = [make_node("Neg", ["x"], ["n"]), call("F", ["n"], name="block")]
    with pytest.raises(errors.InvalidGraph, match=r'node 1 "block" \(local\.F, as Nonsense\)'):
        load(model_with([broken], nodes))


@pytest.mark.parametrize(
    ("copies", "node", "message"),
    [
        (1, call("F", ["x", "x"]), "2 inputs and 1 outputs, but the function has 1 and 1"),
        (1, call("F", outputs=["a", "y"]), "1 inputs and 2 outputs"),
        (2, call("F"), 'function "F": it is defined twice'),
        (1, referring(call("F"), AttributeProto.INT, i="j"), "outside any function"),
    ],
)
def test_bad_calls(copies, node, message):
    with pytest.raises(errors.InvalidGraph, match=message):
        load(model_with([function("F", [make_node("Neg", ["a"], ["b"])])] * copies, [node]))


def chain(length, calls_each=1):
    names = ["a", *(f"t{index}" for index in range(1, calls_each)), "b"]
    functions = [
        function(
            f"F{level}",
            [call(f"F{level + 1}", [i], [o]) for i, o in pairwise(names)],
        )
        for level in range(length - 1)
    ]
    return [*functions, function(f"F{length - 1}", [make_node("Neg", ["a"], ["b"])])]


def test_a_chain_of_calls_up_to_the_limit():
    check(chain(100), [call("F0")], [-X])
    with pytest.raises(errors.NotImplemented, match="nested too deeply: the limit is 100"):
        load(model_with(chain(3000), [call("F0")]))


def test_thousands_of_functions_one_after_another():
    functions = [function(f"F{i}", [make_node("Neg", ["a"], ["b"])]) for i in range(3001)]
    nodes = [call(f"F{i}", [f"v{i}"], [f"v{i + 1}"]) for i in range(3001)]
    check(functions, nodes, [-X], {"v0": X}, ["v3001"])


def test_exponential_growth_is_refused():
    with pytest.raises(errors.NotImplemented, match="too large once inlined: the limit"):
        load(model_with(chain(60, calls_each=2), [call("F0")]))


@pytest.mark.parametrize("callee", ["F", "G"])
def test_recursion_is_refused(callee):
    functions = [
        function("F", [call(callee, ["a"], ["b"])]),
        function("G", [call("F", ["a"], ["b"])]),
    ]
    with pytest.raises(errors.InvalidGraph, match=r'"local\.F" calls itself'):
        load(model_with(functions, [call("F")]))
