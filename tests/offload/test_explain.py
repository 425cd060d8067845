"""The report on what runs where, from Python and from the command."""

import html.parser
import json
from pathlib import Path

import numpy as np
import onnx
import pytest
from command import as_json, error_of, ferrule, shown
from harness import make_model
from offloading import X, chain, offloaded
from onnx.helper import make_node

HOSTILE = '</td><script>alert("x")</script>&amp;\x1b[2J\n\x9b'


def mixed_model(name="odd"):
    nodes = [
        make_node("Constant", [], ["w"], value=onnx.numpy_helper.from_array(np.ones((4, 9), "f"))),
        make_node("MatMul", ["x", "w"], ["a"], name="product"),
        make_node("Sin", ["a"], ["b"], name=name),
        make_node("Cos", ["b"], [name]),
        make_node("Relu", [name], ["y"]),
    ]
    model = make_model(nodes, {"x": X})
    model.graph.input[0].type.tensor_type.shape.dim[0].dim_param = "batch"
    return model


def test_the_report_has_every_node_with_its_provider_and_reason():
    report = offloaded(mixed_model(), ("example", {"block_ops": "Cos"})).explain()
    rows = [(n["position"], n["name"], n["op"], n["provider"]) for n in report["nodes"]]
    assert rows == [
        (0, "", "Constant", None),
        (1, "product", "MatMul", "example"),
        (2, "odd", "Sin", "cpu"),
        (3, "", "Cos", "cpu"),
        (4, "", "Relu", "example"),
    ]
    assert report["nodes"][3]["reason"] == "blocked by block_ops"
    assert [(p["provider"], p["positions"]) for p in report["partitions"]] == [
        ("example", [1]),
        ("example", [4]),
    ]
    assert sorted(list(group["ops"]) for group in report["reasons"]) == [["Cos"], ["Sin"]]
    assert json.loads(json.dumps(report)) == report


def test_work_and_bytes_are_for_the_shapes_that_are_given():
    report = offloaded(mixed_model(), "example").explain({"x": X})
    first, last = report["partitions"]
    assert (first["bytes_in"], first["bytes_out"], last["bytes_in"]) == (48, 108, 108)
    # 2 x 3 x 4 x 9 for the product, and 27 for each of the three others.
    assert first["share"] == pytest.approx(216 / 297)
    assert [p["share"] for p in report["providers"]] == pytest.approx([243 / 297, 54 / 297])
    assert [(cut["from"], cut["bytes"]) for cut in report["stages"][2]["cuts"]] == [(1, 108)]


def test_a_model_that_rejects_the_assumed_sizes_is_still_explained():
    model = make_model([make_node("Add", ["x", "w"], ["y"])], {"x": X}, ["y"], {"w": X}, 21, True)
    (partition,) = offloaded(model, "example").explain()["partitions"]
    assert (partition["positions"], partition["share"]) == ([0], None)


def test_with_no_provider_all_is_on_the_cpu():
    report = offloaded(chain("Relu", "Tanh")).explain()
    assert (report["partitions"], report["reasons"]) == ([], [])
    assert [(node["provider"], node["reason"]) for node in report["nodes"]] == [("cpu", None)] * 2


class Page(html.parser.HTMLParser):
    def __init__(self, source):
        super().__init__()
        self.tags, self.links, self.texts = set(), [], []
        self.feed(source)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.links += [value for name, value in attributes if name in ("href", "src")]

    def handle_data(self, data):
        self.texts.append(data)


def test_names_from_the_model_stay_text():
    model = mixed_model(HOSTILE)
    model.graph.input[0].name = model.graph.node[1].input[0] = "x" + HOSTILE
    report = offloaded(model, "example").explain()
    page = Page(report.html())
    assert HOSTILE in page.texts
    assert {"svg", "table"} <= page.tags and "script" not in page.tags
    assert all(link.startswith("#") for link in page.links)
    assert all(letter == "\n" or letter.isprintable() for letter in str(report))


@pytest.fixture
def model(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    onnx.save(mixed_model(), "model.onnx")
    return "model.onnx"


def test_the_command_explains_as_text_json_and_a_page(model):
    arguments = "explain", model, "--provider", "example", "--shape", "batch=3"
    text = shown(*arguments, "--html", "page.html")
    assert "2 nodes in 2 partitions, 81.8% of the work" in text
    assert "Not on example" in text
    expected = offloaded(mixed_model(), "example").explain({"x": X})
    assert as_json(*arguments) == expected
    assert Path("page.html").read_text() == expected.html()


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ("--provider example --min-ops 2", []),
        ("--block-nodes 4 --provider example", [[1]]),
        ("--provider example --block-ops Relu --block-ops MatMul", []),
        ("--provider example --block-nodes 1 --provider example --block-nodes 4", [[1], [4]]),
        ("--provider example --slice-from odd --strict", [[4]]),
    ],
)
def test_each_flag_is_for_the_provider_before_it(model, arguments, expected):
    report = as_json("explain", model, *arguments.split())
    assert [partition["positions"] for partition in report["partitions"]] == expected


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        ("--min-ops 2", 2, "no --provider is given"),
        ("--provider example --provider-option device", 2, "should be like device=GPU"),
        ("--disable-rewrite everything", 2, 'no rewrite "everything"'),
        ("--provider example --provider-option colour=red", 1, "colour"),
        ("--provider example --block-nodes 3-1", 1, '"3-1" is reversed'),
        ("--provider example --max-partitions 1", 1, 'node 2 "odd" (Sin)'),
        ("--provider quantum --strict", 1, "libferrule_quantum.so"),
    ],
)
def test_the_command_refuses_wrong_options(model, arguments, status, message):
    assert message in error_of("explain", model, *arguments.split(), status=status)


def test_the_command_warns_of_a_missing_provider_and_goes_on(model):
    np.save("x.npy", X)
    assert b"warning" in ferrule("run", model, "x.npy", "--provider", "quantum").stderr
