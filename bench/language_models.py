"""The exports of language models that the benchmark and tests/full share.

`python -m bench.language_models [NAME...]` prepares them ahead of time and prints their paths.
"""

from __future__ import annotations

import os
import subprocess
import sys
import tempfile
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from huggingface_hub import snapshot_download

from bench.models import cached

GPT2 = "openai-community/gpt2"
SMOLLM2 = "HuggingFaceTB/SmolLM2-135M-Instruct"
FLAN_T5 = "google/flan-t5-small"
BART = "facebook/bart-large-cnn"
WHISPER = "openai/whisper-tiny"

# Optimum's exporter needs an older `transformers`, so these go ahead of the installed packages.
OPTIMUM = (
    "optimum-onnx==0.1.0",
    "optimum==2.3.0",
    "transformers==4.57.6",
    "tokenizers==0.22.2",
    "huggingface_hub==0.36.2",
)


def export_path(name: str) -> Path:
    """The folder of one of EXPORTS, made now if the cache lacks it."""
    return cached(name, EXPORTS[name])


def checkpoint_path(repository: str) -> str:
    """The folder that `transformers` loads."""
    return str(snapshot_download(repository, allow_patterns=["*.json", "*.txt", "*.safetensors"]))


def _python(*arguments: str | Path, **environment: str) -> None:
    command = [sys.executable, "-m", *arguments]
    subprocess.run(command, env=os.environ | environment, stdout=sys.stderr, check=True)


def install(packages: Sequence[str], folder: Path) -> None:
    """Fills a folder that can go ahead of the installed packages."""
    _python("pip", "install", "--quiet", "--no-deps", "--no-compile", "--target", folder, *packages)


def _with_optimum(repository: str, task: str, folder: Path) -> None:
    _python(
        "optimum.exporters.onnx",
        *("--model", checkpoint_path(repository), "--task", f"{task}-with-past", folder),
        PYTHONPATH=str(cached("optimum", partial(install, OPTIMUM))),
    )


def _with_genai(repository: str, precision: str, folder: Path) -> None:
    options = ["hf_token=false"]
    if precision != "fp32":
        options += ["accuracy_level=4", "shared_embeddings=true"]
    with tempfile.TemporaryDirectory() as scratch:
        _python(
            "onnxruntime_genai.models.builder",
            *("-i", checkpoint_path(repository), "-o", folder, "-c", scratch),
            *("-p", precision, "-e", "cpu", "--extra_options", *options),
            ORT_DISABLE_TELEMETRY="1",
        )


EXPORTS: dict[str, Callable[[Path], None]] = {
    "smollm2-genai-int4": partial(_with_genai, SMOLLM2, "int4"),
    "smollm2-genai-fp32": partial(_with_genai, SMOLLM2, "fp32"),
    "smollm2-optimum": partial(_with_optimum, SMOLLM2, "text-generation"),
    "gpt2-optimum": partial(_with_optimum, GPT2, "text-generation"),
    "smollm2-genai-int8": partial(_with_genai, SMOLLM2, "int8"),
    "flan-t5-optimum": partial(_with_optimum, FLAN_T5, "text2text-generation"),
    "bart-optimum": partial(_with_optimum, BART, "text2text-generation"),
    "whisper-optimum": partial(_with_optimum, WHISPER, "automatic-speech-recognition"),
    "whisper-genai": partial(_with_genai, WHISPER, "fp32"),
}

if __name__ == "__main__":
    for chosen in sys.argv[1:] or EXPORTS:
        print(export_path(chosen))
