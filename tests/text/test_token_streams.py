"""Decoding token by token, and stop strings."""

import random

import pytest
from ferrule.genai import Tokenizer
from text.small_tokenizers import file_of, load, save
from text.text_samples import streamed

from text import small_tokenizers as small


@pytest.mark.parametrize("family", [small.byte_level, small.byte_fallback])
def test_a_character_comes_out_with_its_last_token(family, tmp_path):
    tokenizer = load(family, tmp_path)
    pieces = streamed(tokenizer, tokenizer.encode("🦜🦜")[-8:])
    assert pieces == ["", "", "", "🦜", "", "", "", "🦜", ""]


@pytest.mark.parametrize("family", small.FAMILIES)
def test_any_ids_stream_as_whole_utf8(family, tmp_path):
    reference = save(file_of(family), tmp_path)
    tokenizer = Tokenizer(tmp_path)
    generator = random.Random(4)
    for _ in range(200):
        ids = generator.choices(range(tokenizer.vocab_size + 5), k=generator.randrange(12))
        pieces = streamed(tokenizer, ids)
        # A broken character would arrive as surrogates, which cannot be encoded.
        assert b"".join(piece.encode() for piece in pieces).decode() == tokenizer.decode(ids)
        if family is not small.byte_fallback:
            assert tokenizer.decode(ids) == reference.decode(ids)


def test_a_stray_fallback_byte_spoils_only_itself(tmp_path):
    tokenizer = load(small.byte_fallback, tmp_path)
    ids = [tokenizer.to_token_id(f"<0x{byte:02X}>") for byte in b"A\xc3\xa9\xff\xe2\x82B\xc3"]
    assert tokenizer.decode(ids) == "Aé\ufffd\ufffd\ufffdB\ufffd"


@pytest.mark.parametrize("family", [small.byte_fallback, small.word_piece, small.unigram])
def test_the_first_word_after_a_context_keeps_its_space(family, tmp_path):
    tokenizer = load(family, tmp_path)
    ids = tokenizer.encode("quick")
    assert "".join(streamed(tokenizer, ids)) == "quick"
    assert "".join(streamed(tokenizer, ids, context=tokenizer.encode("fox"))) == " quick"


def test_a_stop_string_that_spans_tokens_is_never_streamed(tmp_path):
    tokenizer = load(small.byte_level, tmp_path)
    stream = tokenizer.create_stream(stop="XYZ")
    steps = [(stream.decode(tokenizer.to_token_id(token)), stream.stopped) for token in "aXYbXXYZc"]
    assert [piece for piece, _ in steps] == ["a", "", "", "XYb", "", "X", "", "", ""]
    assert [stopped for _, stopped in steps] == [False] * 7 + [True] * 2
    assert stream.finish() == ""


def test_stop_strings_cut_where_the_first_one_is_complete(tmp_path):
    tokenizer = load(small.byte_level, tmp_path)
    generator = random.Random(5)

    def word(most):
        return "".join(generator.choices("aaab é🦜", k=generator.randint(1, most)))

    for _ in range(1000):
        text, stops = word(30), [word(3) + word(3) for _ in range(3)]
        ends = [(text.find(stop) + len(stop), text.find(stop)) for stop in stops if stop in text]
        expected = text[: min(ends)[1]] if ends else text
        assert "".join(streamed(tokenizer, tokenizer.encode(text), stop=stops)) == expected


def test_misuse_is_an_error(tmp_path):
    tokenizer = load(small.byte_level, tmp_path)
    with pytest.raises(RuntimeError, match="a stop string is empty"):
        tokenizer.create_stream(stop=[""])
    stream = tokenizer.create_stream()
    with pytest.raises(RuntimeError, match="the token id -1 is negative"):
        stream.decode(-1)
    stream.finish()
    with pytest.raises(RuntimeError, match="the stream is finished"):
        stream.decode(5)


def test_a_stream_outlives_its_tokenizer(tmp_path):
    tokenizer = load(small.byte_level, tmp_path)
    token, stream = tokenizer.to_token_id("a"), tokenizer.create_stream()
    del tokenizer
    assert stream.decode(token) == "a"
