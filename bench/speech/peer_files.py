"""whisper-tiny as the peers read it, converted from the checkpoint."""

from __future__ import annotations

import json
import re
import struct
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO

from numpy.typing import NDArray

from bench.language_models import WHISPER, checkpoint_path
from bench.models import cached

# The number by which whisper.cpp knows a file of mostly that type.
_FILE_TYPES = {"F16": 1, "Q8_0": 2007}

_RENAMINGS = {
    r"^model\.": "",
    r"\.layers\.": ".blocks.",
    r"\.self_attn_layer_norm": ".attn_ln",
    r"\.encoder_attn_layer_norm": ".cross_attn_ln",
    r"\.final_layer_norm": ".mlp_ln",
    r"\.self_attn\.": ".attn.",
    r"\.encoder_attn\.": ".cross_attn.",
    r"\.q_proj": ".query",
    r"\.k_proj": ".key",
    r"\.v_proj": ".value",
    r"\.out_proj": ".out",
    r"\.fc1": ".mlp.0",
    r"\.fc2": ".mlp.2",
    r"^encoder\.layer_norm": "encoder.ln_post",
    r"^decoder\.layer_norm": "decoder.ln",
    r"embed_positions\.weight": "positional_embedding",
    r"embed_tokens": "token_embedding",
}


def ctranslate2_path() -> Path:
    return cached("whisper-ctranslate2", _to_ctranslate2)


def ggml_path(kind: str) -> Path:
    return cached(f"whisper-{kind}.bin", partial(_to_ggml, kind))


def _to_ctranslate2(folder: Path) -> None:
    from ctranslate2.converters import TransformersConverter

    converter = TransformersConverter(checkpoint_path(WHISPER), copy_files=["tokenizer.json"])
    converter.convert(str(folder))


def _integers(*numbers: int) -> bytes:
    return struct.pack(f"<{len(numbers)}i", *numbers)


def _write_vocabulary(file: BinaryIO, checkpoint: Path) -> None:
    # Bytes that are not printable are spelled with the characters from U+0100 on.
    printable = [*range(33, 127), *range(161, 173), *range(174, 256)]
    others = [byte for byte in range(256) if byte not in printable]
    byte_of = {chr(b): b for b in printable} | {chr(256 + at): b for at, b in enumerate(others)}
    ids = json.loads((checkpoint / "vocab.json").read_text("utf-8"))
    file.write(_integers(len(ids)))
    for token in sorted(ids, key=ids.get):
        spelling = bytes(byte_of[letter] for letter in token)
        file.write(_integers(len(spelling)) + spelling)


def _write_tensor(file: BinaryIO, name: str, weights: NDArray[Any], matrix_kind: str) -> None:
    import gguf

    for pattern, replacement in _RENAMINGS.items():
        name = re.sub(pattern, replacement, name)
    is_matrix = weights.ndim == 2 and "positional" not in name
    kind = gguf.GGMLQuantizationType[
        matrix_kind if is_matrix else "F16" if weights.ndim == 3 else "F32"
    ]
    shape = (*weights.shape, 1) if re.search(r"conv\d\.bias", name) else weights.shape
    file.write(_integers(len(shape), len(name), kind, *shape[::-1]) + name.encode())
    file.write(gguf.quants.quantize(weights, kind).tobytes())


def _to_ggml(kind: str, path: Path) -> None:
    from safetensors.numpy import load_file
    from transformers import WhisperFeatureExtractor

    checkpoint = Path(checkpoint_path(WHISPER))
    config = json.loads((checkpoint / "config.json").read_text())
    sizes = ["vocab_size", "max_source_positions", "d_model", "encoder_attention_heads"]
    sizes += ["encoder_layers", "max_target_positions", "d_model", "decoder_attention_heads"]
    sizes += ["decoder_layers", "num_mel_bins"]
    filters = WhisperFeatureExtractor.from_pretrained(checkpoint).mel_filters.T.astype("float32")
    with path.open("wb") as file:
        file.write(b"lmgg" + _integers(*(config[size] for size in sizes), _FILE_TYPES[kind]))
        file.write(_integers(*filters.shape) + filters.tobytes())
        _write_vocabulary(file, checkpoint)
        for name, weights in load_file(checkpoint / "model.safetensors").items():
            _write_tensor(file, name, weights, kind)
