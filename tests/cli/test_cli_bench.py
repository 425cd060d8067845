"""`ferrule bench`. Nothing here depends on how fast anything is."""

import json
from pathlib import Path

import numpy as np
import pytest
from command import as_json, build, echo, echo_model, error_of, put, shown, tensor, write
from onnx import TensorProto, helper


def bench(*arguments):
    return as_json("bench", "--runs", "4", *arguments)


def shapes(*arguments):
    return {entry["name"]: entry["shape"] for entry in bench(*arguments)["inputs"]}


@pytest.fixture
def product():
    weights = {"w": np.ones((64, 32), np.float32)}
    node = helper.make_node("MatMul", ["x", "w"], ["y"], name='the "product"')
    return write(build([node], [tensor("x", shape=["batch", 64])], [tensor("y")], weights))


@pytest.fixture
def encoder():
    """Fails unless token ids are in a vocabulary of 10, types are 0 or 1, and the mask is set."""
    nodes = [
        helper.make_node("Gather", ["words", "input_ids"], ["a"]),
        helper.make_node("Gather", ["types", "token_type_ids"], ["b"]),
        helper.make_node("Div", ["attention_mask", "attention_mask"], ["c"]),
        helper.make_node("Gather", ["types", "c"], ["d"]),
        helper.make_node("Sum", ["a", "b", "d"], ["y"]),
    ]
    names = ["input_ids", "attention_mask", "token_type_ids"]
    inputs = [tensor(name, np.int64, ["batch", "sequence"]) for name in names]
    tables = {"words": np.ones((10, 4), np.float32), "types": np.ones((2, 4), np.float32)}
    return write(build(nodes, inputs, [tensor("y")], tables))


def test_it_reports_load_latency_and_memory(product):
    report = bench(product, "-t", "1")
    latency = report["latency_seconds"]
    assert (report["runs"], report["threads"], report["provider"]) == (4, 1, "cpu")
    assert (
        0 < latency["min"] <= latency["p50"] <= latency["p90"] == latency["p99"] == latency["max"]
    )
    assert latency["min"] <= latency["mean"] <= latency["max"]
    assert min(report["load_seconds"], report["first_run_seconds"]) > 0

    text = shown("bench", product, "--seconds", "0")
    for part in ("x: float32 [1,64]", "Load", "First run", "p99", "over 5 runs", "Peak memory"):
        assert part in text


def test_peak_memory_counts_the_tensors():
    model = echo_model(np.float64, ["n"])
    small, large = (bench(model, "--shape", f"n={n}")["peak_memory_bytes"] for n in (1, 2_000_000))
    assert small < 32e6 < large


@pytest.mark.parametrize(
    ("arguments", "shape"),
    [
        ("", [1, 128]),
        ("--shape input_ids=2x16", [2, 16]),
        ("--shape attention_mask=[2,16]", [2, 16]),
        ("--shape batch=3 --shape sequence=5", [3, 5]),
        ("input_ids=ids.json", [1, 3]),
    ],
)
def test_made_up_inputs_suit_an_encoder_and_agree_in_shape(encoder, arguments, shape):
    put("ids.json", "[[1, 2, 3]]")
    assert list(shapes(encoder, *arguments.split()).values()) == [shape] * 3


def test_free_sizes_are_the_usual_ones():
    model = echo(
        tensor("image", shape=["n", "c", "h", "w"]),
        tensor("frame", np.uint8, [None, None, None, 3]),
        tensor("past.0.key", np.float16, ["batch", 2, "past_length", 8]),
        tensor("words", str, ["n"]),
    )
    assert shapes(write(model)) == {
        "image": [1, 3, 224, 224],
        "frame": [1, 224, 224, 3],
        "past.0.key": [1, 2, 0, 8],
        "words": [1],
    }


def test_a_mask_with_unnamed_dimensions_follows_the_ids():
    model = echo(*(tensor(name, np.int64, [None, None]) for name in ("ids", "mask")))
    assert shapes(write(model), "--shape", "ids=2x7")["mask"] == [2, 7]


@pytest.mark.parametrize(
    ("shape", "cause"),
    [("z=1", 'no input or dimension "z"'), ("x=64", "[batch,64]"), ("x=1x63", "[1,63]")],
)
def test_a_wrong_shape_is_explained(product, shape, cause):
    assert cause in error_of("bench", product, "--shape", shape)


def test_inputs_that_cannot_be_made_up():
    assert "--shape x=" in error_of("bench", echo_model())
    assert shapes("model.onnx", "--shape", "x=2x3") == {"x": [2, 3]}
    assert '"x"' in error_of("bench", "model.onnx", "--shape", f"x={2**40}x{2**40}")
    sequence = helper.make_tensor_sequence_value_info("s", TensorProto.FLOAT, None)
    assert "s=FILE" in error_of("bench", write(echo(sequence)))


def test_the_profile_gives_the_cost_of_one_run(product):
    profile = bench(product, "--shape", "batch=8", "--profile")["profile"]
    [node] = [node for node in profile["nodes"] if node["flops"]]
    assert (node["name"], node["flops"], node["calls"]) == ('the "product"', 2 * 8 * 64 * 32, 1)
    assert node["gflops"] == pytest.approx(node["flops"] / node["seconds"] / 1e9)
    for entries in (profile["nodes"], profile["operators"]):
        assert sum(entry["share"] for entry in entries) == pytest.approx(1)

    text = shown("bench", product, "--runs", "1", "--profile")
    assert 'the "product"' in text
    assert "GFLOP/s" in text.partition("Operators")[2]


def test_the_trace_has_every_profiled_run(product):
    assert "profile" not in bench(product, "--trace", "trace.json")
    events = json.loads(Path("trace.json").read_text())
    runs = [event for event in events if event.get("cat") == "Session"]
    assert [event["ph"] for event in runs] == ["X"] * 4
    assert any(event.get("cat") == "Node" for event in events)
