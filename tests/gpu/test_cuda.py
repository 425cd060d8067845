"""What is CUDA's own: the libraries that it finds or lacks."""

import json
import os
import subprocess

import numpy as np
import onnx
import pytest
from decoder_driver import Decoder
from gpus import gpu
from harness import make_model
from offloading import offloaded
from onnx.helper import make_node
from stand_in import counted, mishap
from test_decoder import some_tokens
from testing_provider import BUILD
from tiny_models import TinyLlama

WEIGHTS = np.arange(12, dtype=np.float32).reshape(4, 3)
FEEDS = {"x": np.arange(24, dtype=np.float32).reshape(6, 4)}
MODEL = make_model([make_node("MatMul", ["x", "w"], ["y"])], FEEDS, constants={"w": WEIGHTS})


def command_with(folder, *words):
    """With only that folder in place of the emulator's."""
    environment = os.environ | {"LD_LIBRARY_PATH": str(folder), "LD_PRELOAD": ""}
    command = [BUILD / "bin/ferrule", *words, "--json"]
    return json.loads(subprocess.check_output(command, env=environment, timeout=120))


def test_products_of_many_rows_go_to_cublas():
    session = offloaded(MODEL, gpu(strict=1))
    (y,), cost = counted(lambda: session.run(None, FEEDS))
    np.testing.assert_array_equal(y, FEEDS["x"] @ WEIGHTS)
    assert (cost["library_products"], cost["launches"]) == (1, 0)


def test_steps_whose_capture_was_spoiled_are_launched_one_by_one(tmp_path):
    model, prompt = TinyLlama(), some_tokens(5)
    state = Decoder(model.save(tmp_path, "genai"), [gpu(strict=1)]).start().append(prompt)
    tokens = [int(state.best()[0][0, 0])]
    with mishap("spoiled_capture"):
        for _ in range(3):
            best, cost = counted(lambda: state.append(tokens[-1:]).best())
            tokens.append(int(best[0][0, 0]))
    assert cost["launches"] > 2
    assert tokens == model.greedy(prompt, 4)


def test_without_a_driver_it_says_so_and_the_others_work(tmp_path):
    (tmp_path / "libcuda.so.1").write_text("not a library")
    providers = {entry["name"]: entry for entry in command_with(tmp_path, "providers")["providers"]}
    assert "libcuda.so.1" in providers["cuda"]["problem"]
    assert "Is the NVIDIA driver installed?" in providers["cuda"]["problem"]
    assert not providers["example"]["problem"]


def test_the_real_nvrtc_gives_the_driver_its_kernels(tmp_path):
    for library in (BUILD / "testing/cuda").glob("libcu*"):
        (tmp_path / library.name).symlink_to(library)
    feeds = {"x": np.ones(3, np.float32)}
    onnx.save(make_model([make_node("Erf", ["x"], ["y"])], feeds), tmp_path / "model.onnx")
    report = command_with(
        tmp_path, "explain", tmp_path / "model.onnx", "--provider=cuda", "--strict"
    )
    assert [node["provider"] for node in report["nodes"]] == ["cuda"]


def test_options_of_onnxruntime_are_taken_with_a_warning(capfd):
    options = {"device_id": 0, "cudnn_conv_algo_search": "DEFAULT"}
    session = offloaded(MODEL, ("CUDAExecutionProvider", options))
    assert session.get_providers() == ["CUDAExecutionProvider", "CPUExecutionProvider"]
    assert '"cudnn_conv_algo_search" is ONNX Runtime\'s' in capfd.readouterr().err
    with pytest.raises(Exception, match="precision should be f32 or f16"):
        offloaded(MODEL, gpu(precision="f8"))
