"""hf:OWNER/REPO as a language model, through the real client and a mock hub on loopback."""

import subprocess
import sys

import pytest
import test_cli_hub
from command import as_json, error_of
from speaking import encode, save_speaking
from tiny_models import TinyLlama

hub = test_cli_hub.hub


@pytest.fixture
def published(hub, tmp_path):
    folder = save_speaking(TinyLlama(), tmp_path / "model")
    hub.files = {path.name: path.read_bytes() for path in folder.iterdir()}
    return "hf:owner/repo"


def test_bench_sees_that_it_is_a_language_model(published):
    assert as_json("bench", published, "--runs", 1)["generated_tokens"] == 64


def test_a_tokenizer_is_fetched_without_the_model(hub, published):
    program = "import sys, ferrule.genai as g; print(*g.Tokenizer(sys.argv[1]).encode('Hi'))"
    printed = subprocess.check_output([sys.executable, "-c", program, published])
    assert list(map(int, printed.split())) == encode("Hi")
    assert "model.onnx" not in hub.fetched


def test_the_export_command_names_the_repository_as_optimum_does(hub):
    hub.files = {"config.json": b"{}", "model.safetensors": b""}
    assert '--model "owner/repo" ' in error_of("generate", "hf:owner/repo", "x")
