"""The pretrained models that the benchmark and tests/full share.

Each is fetched or exported on first use and kept in ~/.cache/ferrule/models.
`python -m bench.models [NAME...]` prepares them ahead of time and prints their paths.
"""

from __future__ import annotations

import multiprocessing
import os
import shutil
import sys
import tempfile
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
import onnx
from huggingface_hub import hf_hub_download
from numpy.typing import NDArray
from PIL import Image

from bench.conversions import CONVERSIONS, Original
from bench.exports import BATCH_AND_SEQUENCE, EXPORTERS, WEIGHTS_KEY, export, export_classifier

MINILM_REPOSITORY = "Xenova/all-MiniLM-L6-v2"
PIPER_VOICE = ("rhasspy/piper-voices", "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx")
PHOTOS = ("astronaut.png", "chelsea.png", "coffee.png", "motorcycle_left.png", "rocket.jpg")
SENTENCES = [
    "A cat is asleep on the windowsill.",
    "Yes.",
    "The launch was put off twice, first by high winds and then by a boat that had strayed into "
    "the zone below the rocket's path, before it finally went ahead at dawn on Thursday.",
    "Un café très serré, s'il vous plaît ☕",
]


def model_path(name: str) -> Path:
    """The ONNX file of one of RECIPES, made now if the cache lacks it."""
    return cached(f"{name}.onnx", RECIPES[name])


def cached(name: str, recipe: Callable[[Path], None]) -> Path:
    """A file or folder of the cache. If it is missing, `recipe` makes it, whole or not at all."""
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "ferrule" / "models"
    path = cache / name
    if not path.exists():
        print(f"Preparing {path}", file=sys.stderr)
        cache.mkdir(parents=True, exist_ok=True)
        # A process of its own keeps PyTorch's threads and memory away from what is timed next.
        with (
            tempfile.TemporaryDirectory(dir=cache, prefix=".partial-") as folder,
            ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool,
        ):
            unfinished = Path(folder) / path.name
            pool.submit(recipe, unfinished).result()
            unfinished.replace(path)
    return path


def weights_origin(name: str) -> str:
    """The repository that a model's weights came from, or a note that they are seeded."""
    if name == "minilm":
        return MINILM_REPOSITORY
    metadata = onnx.load(model_path(name)).metadata_props
    return next(str(entry.value) for entry in metadata if entry.key == WEIGHTS_KEY)


def piper_voice_path() -> Path:
    """The voice's ONNX file, with its configuration beside it, as piper expects."""
    repository, file = PIPER_VOICE
    hf_hub_download(repository, f"{file}.json")
    return Path(hf_hub_download(repository, file))


def photo_path(name: str) -> Path:
    """One of PHOTOS, which scikit-image ships."""
    import skimage

    return Path(skimage.__file__).parent / "data" / name


def imagenet_batch(photos: tuple[str, ...]) -> NDArray[np.float32]:
    """The photos as float32 [count, 3, 224, 224], prepared as for ImageNet validation."""
    crops = []
    for name in photos:
        with Image.open(photo_path(name)) as image:
            side = min(image.size) * 224 / 256
            left, top = (image.width - side) / 2, (image.height - side) / 2
            box = (left, top, left + side, top + side)
            crop = image.convert("RGB").resize((224, 224), Image.Resampling.BILINEAR, box)
            crops.append(np.asarray(crop))
    pixels = (np.stack(crops) / 255 - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]
    return np.ascontiguousarray(pixels.transpose(0, 3, 1, 2), np.float32)


def tokenize(
    sentences: Sequence[str | tuple[str, ...]], length: int | None = None
) -> dict[str, NDArray[np.int64]]:
    """The inputs of MiniLM, padded to `length` or else to the longest sentence."""
    from tokenizers import Tokenizer

    tokenizer = Tokenizer.from_file(hf_hub_download(MINILM_REPOSITORY, "tokenizer.json"))
    tokenizer.enable_padding(length=length)
    encodings = tokenizer.encode_batch(sentences)
    return {
        "input_ids": np.array([row.ids for row in encodings], np.int64),
        "attention_mask": np.array([row.attention_mask for row in encodings], np.int64),
        "token_type_ids": np.array([row.type_ids for row in encodings], np.int64),
    }


def _published(file: str, path: Path) -> None:
    shutil.copyfile(hf_hub_download(MINILM_REPOSITORY, file), path)


def _resnet18(path: Path) -> None:
    import timm

    module = timm.create_model("resnet18.a1_in1k", pretrained=True)
    export_classifier(module, "x", "timm/resnet18.a1_in1k", path)


def _resnet50(path: Path) -> None:
    from transformers import ResNetForImageClassification

    source = "microsoft/resnet-50"
    module = ResNetForImageClassification.from_pretrained(source)
    export_classifier(module, "pixel_values", source, path)


def _mobilenetv2(path: Path) -> None:
    import timm
    import torch

    name = "mobilenetv2_100.ra_in1k"
    try:
        module, weights = timm.create_model(name, pretrained=True), f"timm/{name}"
    except OSError:
        weights = f"seeded, with calibrated batch norms (timm/{name} could not be fetched)"
        print(f"MobileNetV2's weights are {weights}", file=sys.stderr)
        torch.manual_seed(0)
        module = timm.create_model(name)
        # Without real statistics the activations fade away, and hide an engine's errors.
        torch.optim.swa_utils.update_bn([torch.from_numpy(imagenet_batch(PHOTOS))], module)
    export_classifier(module, "x", weights, path)


# The transformers use "eager" attention: the export of the default kind adds a pass over the scores
# that looks for NaN, which slows any engine that does not remove it.


def _bert_base(path: Path) -> None:
    import torch
    from transformers import BertModel

    source = "google-bert/bert-base-uncased"
    module = BertModel.from_pretrained(source, attn_implementation="eager", add_pooling_layer=False)
    names = ("input_ids", "attention_mask", "token_type_ids")
    examples = {name: torch.ones(2, 16, dtype=torch.int64) for name in names}
    export(module, examples, "last_hidden_state", source, path, BATCH_AND_SEQUENCE)


def _vit_base(path: Path) -> None:
    from transformers import ViTForImageClassification

    source = "google/vit-base-patch16-224"
    module = ViTForImageClassification.from_pretrained(source, attn_implementation="eager")
    export_classifier(module, "pixel_values", source, path)


def _whisper_encoder(path: Path) -> None:
    import torch
    from transformers import WhisperModel

    source = "openai/whisper-tiny"
    module = WhisperModel.from_pretrained(source, attn_implementation="eager").encoder
    export(module, {"input_features": torch.zeros(2, 80, 3000)}, "last_hidden_state", source, path)


# These three are exported with every default, as a user would, by each exporter.


def _vit(exporter: str, path: Path) -> None:
    from transformers import ViTForImageClassification

    source = "google/vit-base-patch16-224"
    module = ViTForImageClassification.from_pretrained(source)
    export_classifier(module, "pixel_values", source, path, exporter)


def _distilbert(exporter: str, path: Path) -> None:
    import torch
    from transformers import DistilBertModel

    source = "distilbert/distilbert-base-uncased"
    module = DistilBertModel.from_pretrained(source)
    # Tracing drops a mask that hides nothing, so the example is padded.
    mask = torch.ones(2, 16, dtype=torch.int64).tril(12)
    examples = {"input_ids": mask * 2000, "attention_mask": mask}
    export(module, examples, "last_hidden_state", source, path, BATCH_AND_SEQUENCE, exporter)


def _unet(exporter: str, path: Path) -> None:
    import torch

    from bench.unet import UNet

    torch.manual_seed(0)
    module, photos = UNet(), torch.from_numpy(imagenet_batch(PHOTOS[:2]))
    torch.optim.swa_utils.update_bn([photos], module)
    weights, free_axes = (
        "seeded, with calibrated batch norms",
        {0: "batch", 2: "height", 3: "width"},
    )
    export(module, {"image": photos}, "scores", weights, path, free_axes, exporter)


def _converted(model: str, conversion: str, path: Path) -> None:
    if model == "minilm":
        original = Original(model_path(model), True, [tokenize([text]) for text in SENTENCES])
    else:
        name = onnx.load(model_path(model)).graph.input[0].name
        photos = [{name: imagenet_batch((photo,))} for photo in PHOTOS]
        original = Original(model_path(model), False, photos)
    CONVERSIONS[conversion](original, path)


CONVERTED: dict[str, Callable[[Path], None]] = {
    "minilm-published-8bit": partial(_published, "onnx/model_quantized.onnx"),
    **{
        f"{model}-{conversion}": partial(_converted, model, conversion)
        for model in ("minilm", "resnet18")
        for conversion in CONVERSIONS
        if model == "minilm" or conversion != "fused"
    },
}

RECIPES: dict[str, Callable[[Path], None]] = {
    "minilm": partial(_published, "onnx/model.onnx"),
    "resnet18": _resnet18,
    "resnet50": _resnet50,
    "mobilenetv2": _mobilenetv2,
    "bert-base": _bert_base,
    "vit-base": _vit_base,
    "whisper-tiny-encoder": _whisper_encoder,
    **{
        f"{name}-{exporter}": partial(recipe, exporter)
        for name, recipe in {"vit": _vit, "distilbert": _distilbert, "unet": _unet}.items()
        for exporter in EXPORTERS
    },
    **CONVERTED,
    **{
        f"resnet50-{conversion}": partial(_converted, "resnet50", conversion)
        for conversion in ("dynamic", "qdq", "float16")
    },
}

if __name__ == "__main__":
    if unknown := [name for name in sys.argv[1:] if name not in RECIPES]:
        sys.exit(f"unknown model {unknown[0]!r}; the models are {', '.join(RECIPES)}")
    for model in sys.argv[1:] or RECIPES:
        print(model_path(model))
