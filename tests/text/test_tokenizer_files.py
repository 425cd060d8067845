"""The files of a tokenizer, as people have them, and the methods of `ferrule.genai.Tokenizer`."""

import base64
import json
import struct

import numpy as np
import pytest
from ferrule.genai import Tokenizer
from text.small_tokenizers import file_of, load, save
from text.text_samples import TEXTS, assert_agree

from text import small_tokenizers as small

HELLO = [{"role": "user", "content": "Hello"}]


def write_changed(folder, family=small.byte_level, **parts):
    (folder / "tokenizer.json").write_text(json.dumps(file_of(family) | parts))
    return folder


def test_a_bom_and_crlf_change_nothing(tmp_path):
    folder = tmp_path / "mödel (1)"
    folder.mkdir()
    reference = save(file_of(small.byte_level), folder)
    files = {
        "tokenizer.json": json.dumps(file_of(small.byte_level), indent=1),
        "tokenizer_config.json": '{\n"bos_token": "<s>"\n}\n',
        "special_tokens_map.json": '{\n"eos_token": {"content": "</s>"}\n}\n',
        "chat_template.jinja": "{% if 1 %}\n{{ bos_token }}\n{{ '\n' + eos_token }}{% endif %}\n",
    }
    for name, text in files.items():
        (folder / name).write_text(text, "utf-8-sig", newline="\r\n")
    assert_agree(folder, reference, TEXTS)
    assert Tokenizer(folder / "tokenizer.json").apply_chat_template(HELLO) == "<s>\n\n</s>"


def test_later_template_files_override_earlier_ones(tmp_path):
    named = [{"name": "default", "template": "plain"}, {"name": "tool_use", "template": "tools"}]
    tokenizer = load(small.byte_level, tmp_path, chat_template=named)
    assert tokenizer.apply_chat_template(HELLO) == "plain"
    assert tokenizer.apply_chat_template(HELLO, tools=[]) == "tools"
    assert tokenizer.apply_chat_template(json.dumps(HELLO), template_str="given") == "given"
    (tmp_path / "chat_template.json").write_text('{"chat_template": "json"}')
    assert Tokenizer(tmp_path).apply_chat_template(HELLO) == "json"
    (tmp_path / "chat_template.jinja").write_text("jinja")
    assert Tokenizer(tmp_path).apply_chat_template(HELLO) == "jinja"


def test_special_tokens_and_look_ups(tmp_path):
    config = {"bos_token": "<s>", "eos_token": {"content": "</s>"}, "add_bos_token": True}
    tokenizer = load(small.word_piece, tmp_path, pad_token=None, **config)
    vocabulary = file_of(small.word_piece)["model"]["vocab"]
    assert (tokenizer.bos_token_id, tokenizer.pad_token_id) == (1, 2)
    assert tokenizer.eos_token_ids.tolist() == [2]
    assert tokenizer.vocab_size == len(vocabulary)
    assert {tokenizer.to_token(index): index for index in range(len(vocabulary))} == vocabulary
    assert {token: tokenizer.to_token_id(token) for token in vocabulary} == vocabulary
    assert tokenizer.to_token(len(vocabulary)) is None
    assert tokenizer.to_token_id("no such token") == -1


def test_batches_are_padded_on_the_right(tmp_path):
    tokenizer = load(small.word_piece, tmp_path, pad_token="</s>", model_max_length=6)
    reference = save(file_of(small.word_piece), tmp_path)
    reference.enable_padding(pad_id=2)
    texts = ["fox", "the quick brown fox , away"]
    batch = tokenizer.encode_batch(texts)
    expected = reference.encode_batch(texts, add_special_tokens=False)
    assert batch.as_numpy().dtype == np.int32
    assert batch.as_numpy().tolist() == [row.ids for row in expected]
    assert tokenizer.decode_batch(batch) == reference.decode_batch([row.ids for row in expected])

    reference.enable_truncation(6)
    inputs, expected = tokenizer.encode_inputs(texts), reference.encode_batch(texts)
    assert inputs["input_ids"].tolist() == [row.ids for row in expected]
    assert inputs["attention_mask"].tolist() == [row.attention_mask for row in expected]


def precompiled(units, replacements):
    trie = struct.pack(f"<{len(units)}I", *units)
    rules = struct.pack("<I", len(trie)) + trie + replacements
    return {"type": "Precompiled", "precompiled_charsmap": base64.b64encode(rules).decode()}


def rules_for_a_and_b(start_of_b=3):
    """A double-array trie in which "a" and "b" lead from the root to leaves at 256 and 257."""
    units = [0] * 512
    for letter, leaf, start in ((ord("a"), 256, 0), (ord("b"), 257, start_of_b)):
        units[letter] = (letter ^ leaf) << 10 | 1 << 8 | letter
        units[leaf] = 1 << 31 | start
    return precompiled(units, "é\0\0".encode())


def test_a_precompiled_character_map(tmp_path):
    reference = save(file_of(small.byte_level) | {"normalizer": rules_for_a_and_b()}, tmp_path)
    assert reference.normalizer.normalize_str("cabd") == "céd"
    assert_agree(tmp_path, reference, [*TEXTS, "ca\u0301 a\u0301\u0302\u0303"])


@pytest.mark.parametrize("start", [1, 99])
def test_a_character_map_that_points_astray(start, tmp_path):
    tokenizer = Tokenizer(write_changed(tmp_path, normalizer=rules_for_a_and_b(start)))
    with pytest.raises(RuntimeError, match="damaged"):
        tokenizer.encode("b")


def nested(depth):
    return {"type": "Sequence", "decoders": [nested(depth - 1)]} if depth else {"type": "Fuse"}


def bpe(**fields):
    return {"type": "BPE", "vocab": {"a": 0}, "merges": []} | fields


@pytest.mark.parametrize(
    ("parts", "message"),
    [
        *(
            ({part: {"type": "Novel"}}, f'"{part}" has the type "Novel"')
            for part in ("model", "normalizer", "pre_tokenizer", "post_processor", "decoder")
        ),
        ({"model": None}, '"model" is missing, so this is not a tokenizer.json'),
        ({"model": bpe(dropout=0.1)}, '"model.dropout" is 0.1'),
        ({"model": bpe(vocab={"a": 2**31})}, '"model.vocab.a" must be an integer from 0 to'),
        ({"model": bpe(merges=["a b"])}, r'"model.merges\[0\]" needs the token "[ab]+"'),
        ({"added_tokens": [{"id": 1}]}, r'"added_tokens\[0\].content" is missing'),
        ({"normalizer": {"type": "Precompiled", "precompiled_charsmap": "////"}}, "cut short"),
        ({"normalizer": {"type": "Replace", "pattern": {"Regex": "("}, "content": ""}}, "pattern"),
        ({"decoder": nested(100)}, "limit of 32 steps"),
    ],
)
def test_a_bad_part_is_named(parts, message, tmp_path):
    with pytest.raises(RuntimeError, match="tokenizer.json: .*" + message):
        Tokenizer(write_changed(tmp_path, **parts))


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"", "not valid JSON"),
        (b'{"model": {"vocab', "not valid JSON.*line 1"),
        (b"[" * 100_000 + b"]" * 100_000, "the document must be an object"),
        (b"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
        ("{}".encode("utf-16"), "UTF-16"),
        ('{"é": 1}'.encode("latin-1"), "byte 2 is not UTF-8"),
    ],
    ids=range(6),
)
@pytest.mark.parametrize("name", ["tokenizer.json", "tokenizer_config.json"])
def test_a_bad_file_is_named(name, data, message, tmp_path):
    (write_changed(tmp_path) / name).write_bytes(data)
    with pytest.raises(RuntimeError, match=f"{name}: .*{message}"):
        Tokenizer(tmp_path)


def test_what_is_missing_is_named(tmp_path):
    with pytest.raises(RuntimeError, match="there is no file or folder"):
        Tokenizer(tmp_path / "absent")
    with pytest.raises(RuntimeError, match=r"has no tokenizer\.json"):
        Tokenizer(tmp_path)
    with pytest.raises(RuntimeError, match="no chat template"):
        load(small.byte_level, tmp_path).apply_chat_template(HELLO)


DOUBLE = {"type": "Replace", "pattern": {"String": "a"}, "content": "aaaa"}
TO_BYTES = {"type": "ByteLevel", "use_regex": False}


@pytest.mark.parametrize(
    "parts",
    [
        {"normalizer": {"type": "Sequence", "normalizers": [DOUBLE] * 30}},
        {"pre_tokenizer": {"type": "Sequence", "pretokenizers": [TO_BYTES] * 30}},
        {"decoder": {"type": "Sequence", "decoders": [DOUBLE] * 30}},
    ],
)
def test_a_file_cannot_make_text_grow_without_bound(parts, tmp_path):
    tokenizer = Tokenizer(write_changed(tmp_path, **parts))
    with pytest.raises(RuntimeError, match="over 64 times as long"):
        tokenizer.decode(tokenizer.encode("a é"))
