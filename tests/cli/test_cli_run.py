"""`ferrule run`: which file goes to which input, the summary, and saving."""

import io
import os
import resource
from pathlib import Path

import numpy as np
import pytest
from command import (
    build,
    echo,
    echo_model,
    error_of,
    ferrule,
    put,
    put_array,
    saved,
    shown,
    tensor,
    write,
)
from onnx import helper


@pytest.fixture
def subtract():
    """a - b, with files that hold 1 and 10."""
    put("one.json", "[1]")
    put("ten.json", "[10]")
    node = helper.make_node("Sub", ["a", "b"], ["y"])
    return build([node], [tensor("a", shape=["n"]), tensor("b", shape=["n"])], [tensor("y")])


@pytest.mark.parametrize(
    ("arguments", "result"),
    [
        ("ten.json one.json", 9),
        ("b=ten.json a=one.json", -9),
        ("ten.json a=one.json", -9),
        ("ten.json --provider reference one.json", 9),
    ],
)
def test_unnamed_files_fill_the_remaining_inputs_in_order(subtract, arguments, result):
    assert saved(write(subtract), *arguments.split())["y"] == [result]


def test_an_input_with_a_default_is_given_only_by_name(subtract):
    subtract.graph.initializer.append(helper.make_tensor("a", 1, [1], [100]))
    assert saved(write(subtract), "one.json")["y"] == [99]
    assert saved("model.onnx", "one.json", "a=ten.json")["y"] == [9]


def test_an_inputs_name_may_contain_an_equals_sign():
    assert saved(write(echo(tensor("k=v"))), f"k=v={put('a=b.json', '3')}")["k=v_out"] == 3


@pytest.mark.parametrize(
    ("arguments", "causes"),
    [
        ("one.json", ['no file is given for "b"', "b: float32 [n]"]),
        ("one.json one.json ten.json", ["no input is left for ten.json"]),
        ("c=one.json", ['no input "c"', "a: float32 [n]"]),
        ("a=one.json a=ten.json", ['"a" is given twice', "one.json", "ten.json"]),
        ("one.json absent.npy", ["absent.npy", "No such file"]),
        ("one.json .", ["Is a directory"]),
        ("one.json double.npy", ['"b"', "float64", "float32"]),
        ("one.json matrix.npy", ['"b"', "[2,2]", "[n]"]),
        ("one.json ten.json --select z", ['"z"']),
    ],
)
def test_wrong_inputs_say_what_was_expected(subtract, arguments, causes):
    put_array("double.npy", np.zeros(1))
    put_array("matrix.npy", np.zeros((2, 2), np.float32))
    message = error_of("run", write(subtract), *arguments.split())
    for cause in causes:
        assert cause in message


def test_the_summary_gives_the_first_values_and_statistics_of_the_finite_ones():
    file = put_array("x.npy", np.float32([[-2.5, np.nan, np.inf, *range(9)]]))
    assert shown("run", echo_model(), file).splitlines() == [
        "x_out: float32 [1,12]",
        "  -2.5, nan, inf, 0, 1, 2, 3, 4, 5, 6, ...",
        "  min -2.5, max 8, mean 3.35, 1 NaN, 1 infinite",
    ]


def test_outputs_can_be_selected_and_saved_alone_or_to_a_pipe():
    arguments = ["run", write(echo(tensor("a"), tensor("b"))), put("in.json", '{"a": 1, "b": 2}')]
    ferrule(*arguments, "--select", "b_out", "-o", "b.npy")
    assert np.load("b.npy") == 2
    assert list(np.load(io.BytesIO(ferrule(*arguments, "-o", "-").stdout))) == ["a_out", "b_out"]
    assert "holds one tensor" in error_of(*arguments, "-o", "both.npy")
    assert not Path("both.npy").exists()


def test_a_failed_save_leaves_the_old_file_and_nothing_else():
    arguments = ["run", echo_model(), put_array("x.npy", np.zeros(10_000, np.float32))]
    put("out.npz", "earlier results")
    before = sorted(os.listdir())

    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))

    assert "cannot write out.npz" in error_of(*arguments, "-o", "out.npz", preexec_fn=limit)
    assert Path("out.npz").read_text() == "earlier results"
    assert sorted(os.listdir()) == before


def test_saving_follows_a_link_and_keeps_permissions():
    Path(put("real.npz", "")).chmod(0o640)
    Path("link.npz").symlink_to("real.npz")
    ferrule("run", echo_model(), put("x.json", "5"), "-o", "link.npz")
    assert Path("link.npz").is_symlink()
    assert Path("real.npz").stat().st_mode & 0o777 == 0o640
    assert np.load("real.npz")["x_out"] == 5


def test_a_place_that_cannot_be_written_is_reported_before_the_model_loads():
    assert "cannot write absent/out.npz" in error_of("run", "absent.onnx", "-o", "absent/out.npz")
