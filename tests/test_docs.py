"""The examples in the manual run, on tiny stand-ins for the models and the files that they name."""

import os
import re
import shutil
import subprocess
import sys

import numpy as np
import onnx
import pytest
import soundfile
from harness import make_model
from installing import ROOT, install
from onnx.helper import make_node
from PIL import Image
from speaking import save_speaking
from testing_provider import BUILD
from tiny_models import TinyLlama
from tiny_translator import TinyTranslator
from tiny_whisper import TinyWhisper, babble

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
OTHER_PAGES = [ROOT / name for name in ("CONTRIBUTING.md", "bench/README.md", "examples/README.md")]

# They install or download. The tests of the wheel and of real models do what they do.
NOT_RUN = ("make ", "pip ", "optimum-cli ")

# A provider that is left out is only warned of. That is right for one that finds no device here.
UNKNOWN_PROVIDER = re.compile(r"""([^\s"']*)\S? (?:did not load|is not in available provider)""")
# It is right too for CUDA's, in a build without CUDA's headers: `make test` does not install them.
NOT_BUILT = set() if (BUILD / "lib/libferrule_cuda.so").exists() else {"cuda"}

PYTHON_START = """
from pathlib import Path
import ferrule, numpy
image = numpy.zeros((1, 1, 8, 8), "float32")
"""
C_PROGRAM = """
#include <ferrule/ferrule.h>
#include <stdlib.h>
static void check(ferrule_status* status) { if (status) abort(); }
int main(void) {
  ferrule_env* env; ferrule_source* source; ferrule_session* session; ferrule_value* image;
  check(ferrule_tensor_create(FERRULE_FLOAT32, (int64_t[]){1, 1, 8, 8}, 4, NULL, &image));
  const char* input_names[] = {"image"}, *output_names[] = {"probabilities"};
  const ferrule_value* inputs[] = {image};
  ferrule_value* outputs[] = {NULL};
  %s
  return ferrule_tensor_element_count(outputs[0]) != 10;
}
"""


def examples_in(page):
    pattern = r"^(<!-- Needs a GPU. -->\n)?```(\w*)\n(.*?)^```"
    found = re.findall(pattern, page.read_text("utf-8"), re.M | re.S)
    return [(language, code) for needs_gpu, language, code in found if not needs_gpu]


def save_other_models(folder):
    pool = [make_node("GlobalAveragePool", ["x"], ["p"]), make_node("Flatten", ["p"], ["y"])]
    onnx.save(make_model(pool, {"x": np.zeros((1, 3, 224, 224), "f")}), folder / "resnet50.onnx")
    ids = dict.fromkeys(("input_ids", "attention_mask"), np.ones((2, 4), np.int64))
    onnx.save(
        make_model([make_node("Mul", [*ids], ["y"])], ids, symbolic=True), folder / "bert.onnx"
    )
    np.save(folder / "ids.npy", ids["input_ids"])
    np.save(folder / "mask.npy", ids["attention_mask"])
    for name in ("my-model", "SmolLM2-135M-Instruct"):
        save_speaking(TinyLlama(), folder / name)
    save_speaking(TinyTranslator(context=99), folder / "flan-t5-small", "merged")
    TinyWhisper().save(folder / "whisper-tiny")


def fill_hub_cache(folder):
    for name in (
        "Xenova/all-MiniLM-L6-v2",
        "openai-community/gpt2",
        "HuggingFaceTB/SmolLM2-135M-Instruct",
    ):
        repository, commit = folder / "hub" / f"models--{name.replace('/', '--')}", "a" * 40
        snapshot = shutil.copytree(folder / "my-model", repository / "snapshots" / commit)
        shutil.copy(folder / "bert.onnx", snapshot / "model.onnx")
        (repository / "refs").mkdir()
        (repository / "refs/main").write_text(commit)


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    folder = tmp_path_factory.mktemp("reader")
    install(folder / "prefix")
    for part in ("examples", "providers/example"):
        shutil.copytree(ROOT / part, folder / part)
    shutil.copy(ROOT / "examples/digits/model.onnx", folder)
    save_other_models(folder)
    fill_hub_cache(folder)
    Image.new("RGB", (300, 200), "red").save(folder / "photo.jpg")
    (folder / "labels.txt").write_text("red\ngreen\nblue\n")
    (folder / "app.py").write_text("import onnxruntime\nonnxruntime.InferenceSession('model.onnx')")
    for name in ("talk.wav", "talk.mp3"):
        soundfile.write(folder / name, babble(4), 16000)
    (folder / "prefix/bin/ffmpeg").write_text("#!/bin/sh\ncat talk.wav\n")
    (folder / "prefix/bin/ffmpeg").chmod(0o755)
    return folder


def script_for(language, code, home):
    """A shell script that runs the example."""
    if language == "python":
        (home / "example.py").write_text(PYTHON_START + code)
        return "python example.py"
    if language == "c":
        (home / "example.c").write_text(C_PROGRAM % code)
        return (
            "cc example.c -IPREFIX/include -LPREFIX/lib -lferrule -Wl,-rpath,PREFIX/lib && ./a.out"
        )
    lines = {"sh": code.splitlines(), "console": re.findall(r"^\$ (.*)", code, re.M)}[language]
    return "\n".join(line for line in lines if not line.startswith(NOT_RUN))


@pytest.mark.parametrize("page", list(filter(examples_in, PAGES)), ids=lambda page: page.name)
def test_the_examples_run(home, page):
    programs = [home / "prefix/bin", os.path.dirname(sys.executable), os.environ["PATH"]]
    settings = {
        "PATH": os.pathsep.join(map(str, programs)),
        "PYTHONPATH": str(BUILD.absolute() / "python"),
        "FERRULE_PYTHON": sys.executable,
        "HF_HUB_CACHE": str(home / "hub"),
        "HF_HUB_OFFLINE": "1",
    }
    for language, code in examples_in(page):
        script = re.sub(
            r"(?<!_)PREFIX(?!_)", str(home / "prefix"), script_for(language, code, home)
        )
        result = subprocess.run(
            ["bash", "-e", "-o", "pipefail", "-c", script],
            cwd=home,
            env=os.environ | settings,
            input="",
            capture_output=True,
            text=True,
        )
        assert result.returncode == 0, code + result.stderr
        assert set(UNKNOWN_PROVIDER.findall(result.stderr)) <= NOT_BUILT, code + result.stderr


@pytest.mark.parametrize("page", PAGES + OTHER_PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            titles = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", t).lower().replace(" ", "-") for t in titles]
