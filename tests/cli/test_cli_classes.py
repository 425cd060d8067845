"""--classes and --labels."""

import json

import numpy as np
import pytest
from command import as_json, echo, echo_model, error_of, put, put_array, shown, tensor, write

LABELS = ["[none]", "café, small", "great white shark"]


def classes(scores, *options):
    return as_json("run", echo_model(), put_array("x.npy", np.float32(scores)), *options)["classes"]


@pytest.mark.parametrize("shape", [(4,), (1, 4), (1, 4, 1, 1)])
def test_scores_go_through_softmax(shape):
    scores = np.array([1000.0, 1003, -np.inf, 1001])
    expected = np.exp(scores - 1003) / np.exp(scores - 1003).sum()
    [row] = classes(scores.reshape(shape), "--classes", "3")
    assert [(entry["index"], entry["score"]) for entry in row] == [(1, 1003), (3, 1001), (0, 1000)]
    assert [entry["probability"] for entry in row] == pytest.approx(expected[[1, 3, 0]])


def test_probabilities_are_left_alone_in_every_row():
    rows = classes([[0.25, 0.75], [0.875, 0.125]], "--classes", "9")
    assert [[entry["probability"] for entry in row] for row in rows] == [
        [0.75, 0.25],
        [0.875, 0.125],
    ]


def test_the_best_are_printed_with_their_labels():
    arguments = ["run", echo_model(), put("x.json", "[[0.05, 0.25, 0.7]]"), "--classes", "2"]
    assert shown(*arguments) == "70.00%  class 2\n25.00%  class 1\n"
    labels = put("labels.txt", "a\nb\x1b\nc\n")
    assert shown(*arguments, "--labels", labels) == "70.00%  c\n25.00%  b\\x1b\n"


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("labels.txt", "\n".join(LABELS)),
        ("labels.txt", "\r".join(LABELS)),
        ("LABELS.TXT", (" \r\n".join(LABELS) + "\r\n\r\n").encode("utf-8-sig")),
        ("labels.txt", "\r\n".join(LABELS).encode("utf-16")),
        ("labels.txt", "\r\n".join(LABELS).encode("cp1252")),
        ("labels.txt", json.dumps(LABELS)),
        ("LABELS.JSON", json.dumps(LABELS, indent=2).encode("utf-8-sig")),
        ("config.json", json.dumps({"depth": 3, "id2label": {i: LABELS[i] for i in (2, 0, 1)}})),
        ("index.json", json.dumps({i: [f"n0{i}", label] for i, label in enumerate(LABELS)})),
    ],
    ids=range(9),
)
def test_labels_in_every_form(name, content):
    [row] = classes([3, 2, 1], "--labels", put(name, content))
    assert [entry["label"] for entry in row] == LABELS


def test_labels_choose_the_output_that_they_fit():
    model = write(echo(tensor("features"), tensor("logits")))
    file = put("in.json", '{"features": [9, 0, 0], "logits": [0, 1]}')
    result = as_json("run", model, file, "--labels", put("labels.txt", "no\nyes"))
    assert result["classes"][0][0]["label"] == "yes"


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("labels.txt", "a\nb\nc\nd", "name 4 classes"),
        ("labels.txt", "\n\n", "no labels"),
        ("labels.txt", b"\x89PNG\r\n\0\0", "not text"),
        ("labels.txt", '["a", "b"', "not valid JSON"),
        ("labels.json", '["a", null, "c"]', "found null"),
        ("labels.json", '"a"', "expected a list"),
        ("config.json", '{"model_type": "bert"}', 'no "id2label"'),
        ("config.json", '{"id2label": {"0": "a", "note": "b"}}', 'json: the key "note" is not'),
        ("config.json", '{"id2label": {"1": "a", "2": "b", "3": "c"}}', "not numbered 0 to 2"),
    ],
)
def test_bad_labels_are_explained(name, content, cause):
    file = put("x.json", "[1, 2, 3]")
    assert cause in error_of("run", echo_model(), file, "--labels", put(name, content))


@pytest.mark.parametrize(
    ("dtype", "text", "cause"),
    [(np.float32, "[1, NaN]", "holds NaN"), (np.int64, "[1, 2]", "x_out: int64 [2]")],
)
def test_outputs_that_cannot_be_ranked(dtype, text, cause):
    assert cause in error_of("run", echo_model(dtype), put("x.json", text), "--classes", "1")
