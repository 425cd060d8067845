"""First inputs for the targets that take text, made from what the tests of text use."""

import json

from text.conversations import TOOLS
from text.text_samples import TEXTS

from text import small_tokenizers, template_cases, test_tokenizer_files, test_tokenizer_parts

TOKEN_IDS = {"bos_token_id": 1, "eos_token_id": [2, 3], "pad_token_id": -1}
HEADS = {"num_attention_heads": 4, "num_key_value_heads": 2}
DECODER = {
    "filename": "model.onnx",
    "head_size": 8,
    "inputs": {"past_key_names": "past.%d.key"},
    "outputs": {"logits": "scores"},
    "session_options": {"intra_op_num_threads": 2, "provider_options": [{"cuda": {}}]},
}
FOLDER_SETTINGS = [
    {"model_type": "llama", "is_encoder_decoder": False, "hidden_size": 32} | HEADS | TOKEN_IDS,
    {"text_config": {"vocab_size": 9, "n_positions": 64, "head_dim": 8, "eos_token_id": 2}},
    {"do_sample": True, "top_p": 0.9, "_from_model_config": True} | TOKEN_IDS,
    {
        "model": {"type": "phi", "context_length": 64, "decoder": DECODER | HEADS} | TOKEN_IDS,
        "search": {"top_k": 5, "do_sample": False},
    },
    {
        "bos_token": "<s>",
        "eos_token": {"content": "</s>"},
        "extra_special_tokens": {"image_token": "<i>"},
        "added_tokens_decoder": {},
        "model_max_length": 1e30,
        "chat_template": [{"name": "default", "template": "{{ messages }}"}],
    },
]
# The variant that is wanted, and a folder's files.
FOLDER_LISTINGS = [
    ["", "config.json", "tokenizer.json", "onnx/model.onnx", "onnx/model.onnx_data"],
    ["q4", "config.json", "onnx/model_q4.onnx", "onnx/model_fp16.onnx", "onnx/model_int8.onnx"],
    ["", "config.json", "decoder_model.onnx", "decoder_with_past_model.onnx"],
    ["", "config.json", "encoder_model.onnx", "decoder_model_merged.onnx"],
    ["", "cpu/int4/genai_config.json", "cpu/int4/a.onnx", "cuda/genai_config.json", "cuda/a.onnx"],
    ["model.onnx", "config.json", "model.safetensors", "model.gguf"],
]


def joined(first, second):
    return f"{first}\0{second}".encode()


def shrunk(family):
    """A file with so few tokens that most changes to it fall elsewhere."""
    file = small_tokenizers.file_of(family)
    model = file["model"]
    tokens = ["<unk>", "<s>", "a", "e", "▁", "Ġ", "Ã", "©", "##a", "aa", "▁a", "<0xC3>", "<0xA9>"]
    if model["type"] == "Unigram":
        model["vocab"] = [[token, -1.25 * len(token)] for token in tokens]
    else:
        model["vocab"] = {token: index for index, token in enumerate(tokens)}
    if model["type"] == "BPE":
        model |= {"merges": [["a", "a"], "▁ a"], "continuing_subword_prefix": None}
    return file | {"added_tokens": file["added_tokens"][:1]}


def tokenizer_inputs():
    parts = test_tokenizer_parts
    files = [shrunk(family) for family in small_tokenizers.FAMILIES]
    changes = [
        {},
        {"normalizer": test_tokenizer_files.rules_for_a_and_b()},
        {"added_tokens": [{"content": "a ", "lstrip": True, "rstrip": True, "single_word": True}]},
        *({"normalizer": parts.described(part)} for part in parts.NORMALIZERS),
        *({"pre_tokenizer": parts.described(part)} for part in parts.SPLITTERS),
        *({"decoder": parts.described(part)} for _, part in parts.DECODERS),
    ]
    for index, change in enumerate(changes):
        for offset, file in enumerate(files):
            text = "aaa <s>é " + TEXTS[(index + offset) % len(TEXTS)]
            yield joined(json.dumps(file | change, ensure_ascii=False, separators=",:"), text)


def template_inputs():
    templates = [
        *(f"{{{{ {expression} }}}}" for expression in template_cases.EXPRESSIONS),
        *template_cases.STATEMENTS,
        *(template for template, _ in template_cases.FAILING),
        "{%- raw %} {{ {% endraw +%}{% generation %}{{ strftime_now('%Y') }}{% endgeneration %}",
    ]
    for template in templates:
        used = {name: value for name, value in template_cases.VARIABLES.items() if name in template}
        yield joined(template, json.dumps(used))

    yield joined(template_cases.TOOL_TEMPLATE, json.dumps({"tools": TOOLS}))
