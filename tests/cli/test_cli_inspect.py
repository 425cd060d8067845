"""`ferrule inspect`."""

import numpy as np
import pytest
from command import as_json, build, shown, tensor, write
from onnx import helper


@pytest.fixture
def model():
    nodes = [
        helper.make_node("Add", ["x", "bias"], ["a"]),
        helper.make_node("Relu", ["a"], ["b"]),
        helper.make_node("Relu", ["b"], ["y"]),
    ]
    shape = ["batch", None, 500]
    constants = {"bias": np.ones(500, np.float32)}
    model = build(nodes, [tensor("x", shape=shape)], [tensor("y", shape=shape)], constants)
    model.producer_name, model.producer_version = "exporter", "1.2"
    model.metadata_props.add(key="licence", value="MIT")
    return model


def rows(text):
    return [line.split() for line in text.splitlines()]


def test_it_describes_the_model(model):
    lines = rows(shown("inspect", write(model)))
    for expected in rows(
        "Producer exporter 1.2\nOpsets ai.onnx 23\nNodes 3\nParameters 500 (2.00 kB)\n"
        "x float32 [batch,?,500]\ny float32 [batch,?,500]\nlicence MIT\nNo problems found."
    ):
        assert expected in lines
    assert lines.index(["2", "Relu"]) + 1 == lines.index(["1", "Add"])

    report = as_json("inspect", "model.onnx")
    assert report["inputs"][0]["shape"] == ["batch", None, 500]
    assert report["operators"] == {"Add": 1, "Relu": 2}
    assert report["problems"] == []


def test_it_lists_every_problem_at_once_and_still_describes_the_model(model):
    model.graph.node[1].op_type = "Frobnicate"
    model.graph.node[2].op_type = "Defenestrate"
    description, _, problems = shown("inspect", write(model), status=1).partition("It cannot run")
    assert ["x", "float32", "[batch,?,500]"] in rows(description)
    assert "Frobnicate" in problems
    assert "Defenestrate" in problems
    assert len(as_json("inspect", "model.onnx", status=1)["problems"]) == 2


def test_long_metadata_is_shortened_unless_verbose(model):
    vocabulary = "x" + "é" * 1000
    model.metadata_props.add(key="vocabulary", value=vocabulary)
    assert "é... (-v shows all)" in shown("inspect", write(model))
    assert vocabulary in shown("inspect", "model.onnx", "-v")
