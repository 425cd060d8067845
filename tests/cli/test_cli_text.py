"""`ferrule tokenize`, and `--text` as a model's input."""

import json
from pathlib import Path

import numpy as np
import pytest
from command import as_json, echo, echo_model, error_of, ferrule, put, saved, shown, tensor, write

from text import small_tokenizers as small

NAMES = ["input_ids", "attention_mask", "token_type_ids"]
TEMPLATE = (
    "{% for m in messages %}{{ m.role }}: {{ m.content }}\n{% endfor %}"
    "{{ tools | tojson if tools }}{{ '>' if add_generation_prompt }}"
)


def tokenizer_here(family=small.word_piece, **config):
    put("tokenizer_config.json", json.dumps(config))
    return small.save(small.file_of(family), Path())


def encoder(path="model.onnx", dtype=np.int64, shape=("batch", "length"), names=NAMES):
    return write(echo(*(tensor(name, dtype, shape) for name in names)), path)


def assert_received(outputs, rows):
    assert outputs["input_ids_out"].tolist() == [row.ids for row in rows]
    assert outputs["attention_mask_out"].tolist() == [row.attention_mask for row in rows]
    assert outputs["token_type_ids_out"].tolist() == [row.type_ids for row in rows]


@pytest.mark.parametrize("text", ["The quick Zwölf 東京", ""])
def test_ids_and_tokens(text):
    reference = tokenizer_here()
    expected = reference.encode(text)
    result = {"text": text, "ids": expected.ids, "tokens": expected.tokens}
    assert as_json("tokenize", ".", text) == result
    assert as_json("tokenize", "tokenizer.json", stdin=text.encode("utf-8-sig")) == result
    assert as_json("tokenize", ".", text, "--no-special")["ids"] == expected.ids[1:-1]
    heading, *rows = shown("tokenize", ".", text).splitlines()
    assert heading == f"{len(expected.ids)} tokens"
    pairs = zip(map(str, expected.ids), expected.tokens, strict=True)
    assert [tuple(row.split()) for row in rows] == list(pairs)


def test_a_chat_is_rendered_and_gets_no_more_special_tokens():
    reference = tokenizer_here(small.byte_fallback, chat_template=TEMPLATE)
    put("chat.json", '\ufeff[{"role": "assistant", "content": "é"}]\r\n')
    put("tools.json", '[{"b": 1.0, "a": 2}]')
    arguments = ["--system", "Rules", "--messages", "chat.json", "--tools", "tools.json"]
    prompt = 'system: Rules\nassistant: é\nuser: Hi\n[{"b": 1.0, "a": 2}]>'
    result = as_json("tokenize", ".", "Hi", *arguments)
    assert result["text"] == prompt
    assert result["ids"] == reference.encode(prompt, add_special_tokens=False).ids
    assert as_json("tokenize", ".", "--messages", "chat.json")["text"] == "assistant: é\n>"
    assert shown("tokenize", ".", "\x1b[2J", "--chat").startswith("user: \\x1b[2J\n>\n")


def test_tokenize_names_what_is_wrong():
    assert "has no tokenizer.json" in error_of("tokenize", ".", "Hi")
    tokenizer_here()
    assert "no chat template" in error_of("tokenize", ".", "Hi", "--chat")
    assert "chat.json: expected a JSON list" in error_of(
        "tokenize", ".", "--messages", put("chat.json", "{}")
    )


@pytest.mark.parametrize("path", ["model.onnx", "onnx/model.onnx"])
def test_texts_and_pairs_make_a_padded_batch(path):
    reference = tokenizer_here(pad_token="</s>")
    reference.enable_padding(pad_id=2)
    Path("onnx").mkdir()
    outputs = saved(
        encoder(path), "--text", "fox", "--pair", "a", "--text", "a, b", "--pair", "late"
    )
    assert_received(outputs, reference.encode_batch([("fox", "a"), ("a, b", "late")]))


def test_text_takes_the_type_and_the_fixed_length_of_the_input():
    reference = tokenizer_here()
    reference.enable_padding(length=6)
    reference.enable_truncation(6)
    model = encoder(dtype=np.int32, shape=[1, 6])
    for text in ("fox", "a b c d e f g"):
        assert_received(saved(model, "--text", text), [reference.encode(text)])
    assert b"has 9 tokens, and is cut" in ferrule("run", model, "--text", "a b c d e f g").stderr


def test_a_tokenizer_from_elsewhere_and_a_model_without_masks():
    Path("words").mkdir()
    reference = small.save(small.file_of(small.unigram), Path("words"))
    Path("a/b").mkdir(parents=True)
    model = encoder("a/b/model.onnx", names=["input_ids"])
    assert "Name one with --tokenizer" in error_of("run", model, "--text", "fox")
    outputs = saved(model, "--text", "fox", "--tokenizer", "words")
    assert outputs["input_ids_out"].tolist() == [reference.encode("fox").ids]


def test_text_that_does_not_suit_the_model():
    tokenizer_here()
    assert '"input_ids"' in error_of("run", echo_model(), "--text", "fox")
    assert "one --pair for each" in error_of("run", encoder(), "--pair", "fox", status=2)
