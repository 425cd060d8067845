"""What all commands share: flags, streams, exit statuses, and text from models."""

import os
import re
import subprocess
import unicodedata

import numpy as np
import pytest
from command import (
    COMMAND,
    ROOT,
    as_json,
    echo,
    echo_model,
    error_of,
    ferrule,
    put,
    put_array,
    shown,
    tensor,
    write,
)

COMMANDS = [[], ["run"], ["inspect"], ["bench"]]


@pytest.mark.parametrize("command", COMMANDS)
def test_help_has_the_common_flags_and_examples(command):
    text = shown(*command, "--help")
    for flag in ("--json", "-t,--threads", "-v,--verbose", "-q,--quiet", "--version"):
        assert flag in text
    assert " ".join(["ferrule", *command]) in text.partition("Examples:")[2]


@pytest.mark.parametrize("command", COMMANDS)
def test_version_is_the_projects(command):
    version = re.search(r"Ferrule VERSION (\S+)", (ROOT / "CMakeLists.txt").read_text())[1]
    assert shown(*command, "--version") == f"ferrule {version}\n"


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("", "no command given"),
        ("model.onnx", '"model.onnx" is not a command'),
        ("run", "MODEL is required"),
        ("inspect a.onnx b.onnx", "b.onnx"),
        ("run model.onnx --frobnicate", "--frobnicate"),
        ("run model.onnx -t", "--threads"),
        ("run model.onnx -t -1", '--threads: "-1"'),
        ("run model.onnx --classes 0", '--classes: "0"'),
        ("run model.onnx --provider", "--provider"),
        ("run model.onnx --preset coco", "imagenet"),
        ("run model.onnx --layout chw", "nchw, nhwc"),
        ("run model.onnx --size 0x4", "--size"),
        ("run model.onnx --std 1,0,1", "divide by 0"),
        ("run model.onnx --mean nan", "--mean"),
        ("run model.onnx -o out.csv", ".npz"),
        ("run model.onnx -o - --json", "standard output"),
        ("run model.onnx x=", "names no file"),
        ("bench model.onnx --shape 1x128", "INPUT=1x128"),
        ("bench model.onnx --shape x=1xx2", "1xx2"),
        ("bench model.onnx --seconds -1", "negative"),
    ],
)
def test_wrong_usage_exits_2_and_says_why(arguments, cause):
    echo_model()
    assert cause in error_of(*arguments.split(), status=2)


@pytest.mark.parametrize("command", ["run", "inspect", "bench"])
def test_a_model_that_cannot_be_read_exits_1(command):
    assert "absent.onnx" in error_of(command, "absent.onnx")
    assert "HTML" in error_of(command, put("page.onnx", "<!DOCTYPE html><html></html>"))


def test_a_dash_reads_the_model_or_an_input_but_not_both():
    model = echo(tensor("x")).SerializeToString()
    assert as_json("run", "-", put("x.json", "[1]"), stdin=model)["outputs"][0]["data"] == [1]
    for argument in ("-", "x=-"):
        assert as_json("run", echo_model(), argument, stdin=b"[2]")["outputs"][0]["data"] == [2]
    assert as_json("inspect", "-", stdin=model)["operators"] == {"Identity": 1}
    assert "only once" in error_of("run", "-", "-", stdin=model, status=2)


def test_a_model_may_come_through_a_pipe():
    model = echo(tensor("x")).SerializeToString()
    assert as_json("inspect", "/dev/stdin", stdin=model)["nodes"] == 1


def test_progress_goes_to_standard_error_as_the_flags_say():
    arguments = ["run", echo_model(), put("x.json", "[1]"), "-o", "out.npz"]
    plain, quiet, verbose = (ferrule(*arguments, *flag) for flag in ([], ["-q"], ["-v"]))
    assert plain.stdout == quiet.stdout == verbose.stdout == b"x_out: float32 [1]\n  1\n"
    assert quiet.stderr == b""
    assert plain.stderr == b"saved out.npz\n"
    assert b'input "x": float32 [1] from x.json' in verbose.stderr


def test_common_flags_may_come_before_the_command():
    assert as_json("-t", "3", "bench", echo_model(shape=[1]), "--runs", "1")["threads"] == 3


def test_a_result_that_cannot_be_written_is_a_failure():
    with open("/dev/full", "wb") as full:
        result = subprocess.run(
            [COMMAND, "inspect", echo_model()], stdout=full, stderr=subprocess.PIPE
        )
    assert result.returncode == 1
    assert b"standard output" in result.stderr


def test_odd_paths_are_ordinary():
    folder = os.fsdecode("my files é=1 [a,b] ".encode() + b"\xff")
    os.mkdir(folder)
    model = write(echo(tensor("x")), f"{folder}/MODEL.ONNX", format="protobuf")
    ferrule("run", model, put_array(f"{folder}/x=.npy", np.float32([7])), "-o", f"{folder}/Y.NPZ")
    assert np.load(f"{folder}/Y.NPZ")["x_out"] == [7]


def test_text_from_a_model_stays_text():
    name = 'a\x1b[2J\x07\r\x7f\x9b\u202e"\\é??'
    model = echo(tensor(name, shape=[name]))
    model.graph.node[0].name = model.doc_string = name
    model.metadata_props.add(key=name, value=name)
    put("model.onnx", model.SerializeToString().replace(b"??", b"\xff\xc3"))
    put("x.json", "[1]")

    bench = ["bench", "model.onnx", "--runs", "1", "--profile", "-v"]
    for arguments, status in [
        (["inspect", "model.onnx"], 0),
        (["run", "model.onnx", "x.json", "-v", "-o", "out.npz"], 0),
        (["run", "model.onnx"], 1),
        (bench, 0),
        ([*bench, "--json"], 0),
    ]:
        result = ferrule(*arguments, status=status)
        text = (result.stdout + result.stderr).decode().replace("\n", "")
        assert "[2J" in text
        assert not [c for c in text if unicodedata.category(c) in ("Cc", "Cf")]

    repaired = name.replace("??", "\ufffd\ufffd")
    assert as_json("inspect", "model.onnx")["inputs"][0]["name"].startswith(name[:-2] + "\ufffd")
    assert as_json("run", "model.onnx", "x.json")["outputs"][0]["name"].startswith(repaired[:-1])
    assert list(np.load("out.npz")) == [repaired + "_out"]
