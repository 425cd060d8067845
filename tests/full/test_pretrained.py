"""Real pretrained models give ONNX Runtime's answers."""

import functools
import json
import os
import subprocess

import ferrule
import numpy as np
import onnxruntime
import pytest
from huggingface_hub import hf_hub_download

from bench.compare import relative_error
from bench.models import SENTENCES, model_path, photo_path, tokenize
from bench.workloads import WORKLOADS

PROVIDERS = ["cpu", "reference"]
RESNETS = ["resnet18", "resnet50"]


@functools.cache
def ferrule_session(model, provider="cpu", threads=0):
    options = ferrule.SessionOptions()
    options.intra_op_num_threads = threads
    return ferrule.InferenceSession(model_path(model), options, [provider])


def expected_outputs(model, feeds):
    session = onnxruntime.InferenceSession(model_path(model), providers=["CPUExecutionProvider"])
    return session.run(None, feeds)


def assert_matches_onnxruntime(model, provider, feeds):
    outputs = ferrule_session(model, provider).run(None, feeds)
    assert relative_error(outputs, expected_outputs(model, feeds)) <= 1e-4


@pytest.mark.parametrize("provider", PROVIDERS)
@pytest.mark.parametrize(
    ("sentences", "length", "padded"),
    [
        pytest.param(SENTENCES[:1], None, False, id="one"),
        pytest.param(SENTENCES, None, True, id="padded-to-longest"),
        pytest.param(SENTENCES[1:], 128, True, id="padded-to-128"),
        pytest.param([tuple(SENTENCES[:2]), tuple(SENTENCES[2:])], None, True, id="pairs"),
    ],
)
def test_minilm_matches_onnxruntime(provider, sentences, length, padded):
    feeds = tokenize(sentences, length)
    assert (0 in feeds["attention_mask"]) == padded
    assert_matches_onnxruntime("minilm", provider, feeds)


@pytest.mark.parametrize("provider", PROVIDERS)
@pytest.mark.parametrize("batch", [1, 3])
@pytest.mark.parametrize("model", RESNETS)
def test_a_resnet_matches_onnxruntime_on_photos(model, batch, provider):
    assert_matches_onnxruntime(model, provider, WORKLOADS[model].feeds(batch))


@pytest.mark.parametrize("provider", PROVIDERS)
@pytest.mark.parametrize("model", ["minilm", *RESNETS])
def test_the_thread_count_changes_no_bit(model, provider):
    feeds = tokenize(SENTENCES) if model == "minilm" else WORKLOADS[model].feeds(1)
    (alone,) = ferrule_session(model, provider, threads=1).run(None, feeds)
    (together,) = ferrule_session(model, provider, threads=2).run(None, feeds)
    np.testing.assert_array_equal(alone.view(np.uint32), together.view(np.uint32))


@pytest.mark.parametrize("model", RESNETS)
def test_the_command_names_the_three_kinds_of_cat_in_a_photo_of_one(model, tmp_path):
    with open(hf_hub_download("microsoft/resnet-50", "config.json"), encoding="utf-8") as file:
        names = json.load(file)["id2label"]
    labels = [names[str(index)] for index in range(len(names))]
    (tmp_path / "labels.txt").write_text("\n".join(labels), encoding="utf-8")

    command = [os.environ["FERRULE_COMMAND"], "run", model_path(model), photo_path("chelsea.png")]
    command += ["--preset", "imagenet", "--classes", "3", "--labels", tmp_path / "labels.txt"]
    output = subprocess.check_output(command, text=True)

    # ONNX Runtime ranks these first for both models, well ahead of the fourth, "lynx, catamount".
    cats = ["Egyptian cat", "tabby, tabby cat", "tiger cat"]
    assert [cat for line in output.splitlines() for cat in cats if cat in line] == cats
    assert "lynx" not in output
