"""The onnxruntime programs of tests/full/programs, and the inputs that they are given."""

from __future__ import annotations

import subprocess
import sys
import wave
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from bench.exports import EXPORTERS
from bench.models import CONVERTED, PHOTOS, imagenet_batch, model_path, piper_voice_path, tokenize
from bench.workloads import Feeds

PROGRAMS = Path(__file__).parents[1] / "tests/full/programs"

# A program's file name and then its arguments, but for the first, which names its results file.
Command = list[str | Path]

LINES = (
    "The lighthouse keeper's log",
    "Wind from the west, rising to a gale before midnight.",
    "Two ships passed the point at 21:40 and 23:15.",
    "Oil is running low.",
    "The supply boat is due on Thursday, weather permitting.",
    "Turn the page",
)
SENTENCES = (
    "The ferry leaves at dawn.",
    "If the fog has not lifted by then, passengers should wait in the hall beside the harbour.",
    "Tickets bought yesterday are still good.",
)


def read_page(folder: Path) -> Command:
    """A page with LINES on it. The last is upside down, which takes the third model to notice."""
    page, font = Image.new("RGB", (900, 640), "white"), ImageFont.load_default(28)
    for index, line in enumerate(LINES):
        strip = Image.new("RGB", (page.width, 80), "white")
        ImageDraw.Draw(strip).text((50, 24), line, "black", font)
        page.paste(strip.rotate(180) if line == LINES[-1] else strip, (0, 60 + 80 * index))
    page.save(folder / "page.png")
    return ["read_page.py", folder / "page.png"]


def speak(_folder: Path) -> Command:
    return ["speak.py", piper_voice_path(), " ".join(SENTENCES)]


def find_speech(folder: Path) -> Command:
    """SENTENCES as piper speaks them on ONNX Runtime, with a second's silence between them."""
    command: Command = [sys.executable, "-m", "piper", "--model", piper_voice_path()]
    command += ["--noise-scale", "0", "--noise-w-scale", "0", "--sentence-silence", "1"]
    command += ["--output-file", folder / "speech.wav"]
    subprocess.run(command, input=" ".join(SENTENCES), text=True, check=True)
    with wave.open(str(folder / "speech.wav")) as file:
        samples = np.frombuffer(file.readframes(file.getnframes()), np.int16) / 32768
        places = np.arange(0, len(samples), file.getframerate() / 16000)
    audio = np.interp(places, np.arange(len(samples)), samples)
    np.save(folder / "speech.npy", audio.astype(np.float32))
    return ["find_speech.py", folder / "speech.npy"]


def predict_digits(_folder: Path) -> Command:
    return ["predict_digits.py"]


def run_model(model: Path, batches: Sequence[Feeds], folder: Path) -> Command:
    files = [folder / f"{index}.npz" for index in range(len(batches))]
    for file, feeds in zip(files, batches, strict=True):
        np.savez(file, allow_pickle=False, **feeds)
    return ["run_model.py", model, *files]


def _padded_tokens(*lengths: int) -> Feeds:
    mask = (np.arange(max(lengths)) < np.array(lengths)[:, None]).astype(np.int64)
    ids = np.random.default_rng(0).integers(2000, 29000, mask.shape, np.int64)
    return {"input_ids": ids * mask, "attention_mask": mask}


EXPORTED = ("vit", "distilbert", "unet")

# Each model meets two shapes, so at least one differs from the example that it was exported with.
BATCHES: dict[str, Callable[[], list[Feeds]]] = {
    "vit": lambda: [{"pixel_values": imagenet_batch(part)} for part in (PHOTOS[:1], PHOTOS[1:3])],
    "distilbert": lambda: [_padded_tokens(128), _padded_tokens(9, 40, 23)],
    "unet": lambda: [
        {"image": imagenet_batch(PHOTOS[2:3])},
        {"image": imagenet_batch(PHOTOS[3:])[:, :, :72, :120]},
    ],
    "minilm": lambda: [tokenize([" ".join(SENTENCES * 4)], 128), tokenize(LINES[1:4])],
    "resnet18": lambda: [{"x": imagenet_batch(part)} for part in (PHOTOS[:1], PHOTOS[1:3])],
}


def run_variant(name: str, folder: Path) -> Command:
    """`name` is one of BATCHES, a hyphen, and how that model was exported or converted."""
    return run_model(model_path(name), BATCHES[name.partition("-")[0]](), folder)


# Each writes its program's inputs into a folder.
COMMANDS: dict[str, Callable[[Path], Command]] = {
    "rapidocr": read_page,
    "silero-vad": find_speech,
    "piper": speak,
    "scikit-learn": predict_digits,
    **{
        f"{model}-{exporter}": partial(run_variant, f"{model}-{exporter}")
        for model in EXPORTED
        for exporter in EXPORTERS
    },
    **{name: partial(run_variant, name) for name in CONVERTED},
}
