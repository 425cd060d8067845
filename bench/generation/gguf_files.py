"""SmolLM2 as llama.cpp reads it, with every matrix, the output layer too, in one format."""

from __future__ import annotations

import json
import re
from functools import partial
from pathlib import Path

from bench.language_models import SMOLLM2, checkpoint_path
from bench.models import cached

# Like the ONNX files', these have a scale for each 32 weights.
FORMATS = {"int4": "Q4_0", "int8": "Q8_0", "fp32": "F32"}


def gguf_path(precision: str) -> Path:
    return cached(f"smollm2-{precision}.gguf", partial(_convert, FORMATS[precision]))


def _convert(format_name: str, path: Path) -> None:
    import gguf
    from safetensors.torch import load_file

    checkpoint = Path(checkpoint_path(SMOLLM2))
    config = json.loads((checkpoint / "config.json").read_text())
    head_size = config["hidden_size"] // config["num_attention_heads"]
    writer = gguf.GGUFWriter(path, "llama")
    writer.add_tokenizer_model("none")  # The benchmark gives it token ids.
    writer.add_vocab_size(config["vocab_size"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_rope_dimension_count(head_size)

    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    for name, tensor in load_file(checkpoint / "model.safetensors").items():
        weights = tensor.float().numpy()
        if re.search(r"[qk]_proj", name):
            # llama.cpp turns neighbouring elements of a head, and the checkpoint its two halves.
            halves = weights.reshape(-1, 2, head_size // 2, weights.shape[1])
            weights = halves.swapaxes(1, 2).reshape(weights.shape)
        kind = gguf.GGMLQuantizationType[format_name if weights.ndim == 2 else "F32"]
        writer.add_tensor(
            names.get_name(name, try_suffixes=(".weight",)),
            gguf.quants.quantize(weights, kind),
            raw_dtype=kind,
        )
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
