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
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from huggingface_hub import hf_hub_download
from numpy.typing import NDArray
from PIL import Image

MINILM_REPOSITORY = "Xenova/all-MiniLM-L6-v2"
OPSET = 20
PHOTOS = ("astronaut.png", "chelsea.png", "coffee.png", "motorcycle_left.png", "rocket.jpg")

# The key of an exported model's metadata that says where its weights came from.
WEIGHTS_KEY = "weights"


def model_path(name: str) -> Path:
    """The ONNX file of one of RECIPES, made now if the cache lacks it."""
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "ferrule" / "models"
    path = cache / f"{name}.onnx"
    if not path.exists():
        print(f"Preparing {path}", file=sys.stderr)
        cache.mkdir(parents=True, exist_ok=True)
        # A process of its own keeps PyTorch's threads and memory away from what is timed next.
        with (
            tempfile.TemporaryDirectory(dir=cache, prefix=".partial-") as folder,
            ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool,
        ):
            partial = Path(folder) / path.name
            pool.submit(RECIPES[name], partial).result()
            partial.replace(path)
    return path


def weights_origin(name: str) -> str:
    """The repository that a model's weights came from, or a note that they are seeded."""
    if name == "minilm":
        return MINILM_REPOSITORY
    metadata = onnx.load(model_path(name)).metadata_props
    return next(str(entry.value) for entry in metadata if entry.key == WEIGHTS_KEY)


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


def _export(
    module: Any,
    examples: dict[str, Any],
    output: str,
    weights: str,
    path: Path,
    free_axes: tuple[str, ...] = ("batch",),
) -> None:
    """Exports `module`, leaving free the leading axes of every input that `free_axes` names."""
    import torch

    program = torch.onnx.export(
        module.eval(),
        kwargs=examples,
        output_names=[output],
        dynamic_shapes={name: dict(enumerate(free_axes)) for name in examples},
        opset_version=OPSET,
        verbose=False,
    )
    program.model.metadata_props[WEIGHTS_KEY] = weights
    program.save(path, external_data=False)


def _export_classifier(module: Any, input_name: str, weights: str, path: Path) -> None:
    import torch

    _export(module, {input_name: torch.zeros(2, 3, 224, 224)}, "logits", weights, path)


def _minilm(path: Path) -> None:
    shutil.copyfile(hf_hub_download(MINILM_REPOSITORY, "onnx/model.onnx"), path)


def _resnet18(path: Path) -> None:
    import timm

    module = timm.create_model("resnet18.a1_in1k", pretrained=True)
    _export_classifier(module, "x", "timm/resnet18.a1_in1k", path)


def _resnet50(path: Path) -> None:
    from transformers import ResNetForImageClassification

    source = "microsoft/resnet-50"
    module = ResNetForImageClassification.from_pretrained(source)
    _export_classifier(module, "pixel_values", source, path)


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
    _export_classifier(module, "x", weights, path)


# The transformers use "eager" attention: the export of the default kind adds a pass over the scores
# that looks for NaN, which slows any engine that does not remove it.


def _bert_base(path: Path) -> None:
    import torch
    from transformers import BertModel

    source = "google-bert/bert-base-uncased"
    module = BertModel.from_pretrained(source, attn_implementation="eager", add_pooling_layer=False)
    names = ("input_ids", "attention_mask", "token_type_ids")
    examples = {name: torch.ones(2, 16, dtype=torch.int64) for name in names}
    _export(module, examples, "last_hidden_state", source, path, ("batch", "sequence"))


def _vit_base(path: Path) -> None:
    from transformers import ViTForImageClassification

    source = "google/vit-base-patch16-224"
    module = ViTForImageClassification.from_pretrained(source, attn_implementation="eager")
    _export_classifier(module, "pixel_values", source, path)


def _whisper_encoder(path: Path) -> None:
    import torch
    from transformers import WhisperModel

    source = "openai/whisper-tiny"
    module = WhisperModel.from_pretrained(source, attn_implementation="eager").encoder
    _export(module, {"input_features": torch.zeros(2, 80, 3000)}, "last_hidden_state", source, path)


RECIPES: dict[str, Callable[[Path], None]] = {
    "minilm": _minilm,
    "resnet18": _resnet18,
    "resnet50": _resnet50,
    "mobilenetv2": _mobilenetv2,
    "bert-base": _bert_base,
    "vit-base": _vit_base,
    "whisper-tiny-encoder": _whisper_encoder,
}

if __name__ == "__main__":
    if unknown := [name for name in sys.argv[1:] if name not in RECIPES]:
        sys.exit(f"unknown model {unknown[0]!r}; the models are {', '.join(RECIPES)}")
    for model in sys.argv[1:] or RECIPES:
        print(model_path(model))
