"""Each part of a tokenizer.json works as in Hugging Face's `tokenizers`."""

import itertools
import json

import pytest
from ferrule.genai import Tokenizer
from text.small_tokenizers import file_of, save
from text.text_samples import TEXTS, assert_agree, random_texts
from tokenizers import AddedToken, Regex, decoders, normalizers, pre_tokenizers, processors

from text import small_tokenizers as small

SAMPLES = TEXTS + random_texts(seed=1, count=60, extras=["<s>", "</s>", "<unk>"])
BEHAVIORS = ["removed", "isolated", "merged_with_previous", "merged_with_next", "contiguous"]
LLAMA_3_WORDS = (
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}"
    r"| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+"
)


def described(part):
    return json.loads(part.__getstate__())


def check(file, folder, texts=SAMPLES):
    assert_agree(folder, save(file, folder), texts)


def revealing(**parts):
    """A tokenizer whose ids show every byte and where each word ends."""
    file = file_of(small.byte_level)
    alphabet = sorted(pre_tokenizers.ByteLevel.alphabet())
    tokens = ["<s>", "</s>", *alphabet, *(letter + "</w>" for letter in alphabet)]
    file["model"] |= {
        "vocab": {token: index for index, token in enumerate(tokens)},
        "merges": [],
        "end_of_word_suffix": "</w>",
    }
    steps = [parts.pop("splitter")] if "splitter" in parts else []
    to_bytes = pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=False)
    parts["pre_tokenizer"] = pre_tokenizers.Sequence([*steps, to_bytes])
    return file | {name: described(part) for name, part in parts.items()}


@pytest.mark.parametrize("family", small.FAMILIES)
def test_each_family(family, tmp_path):
    check(file_of(family), tmp_path, SAMPLES + random_texts(seed=2, count=200))


@pytest.mark.parametrize(
    ("family", "change"),
    [
        (small.byte_fallback, {"byte_fallback": False}),
        (small.byte_fallback, {"byte_fallback": False, "fuse_unk": False}),
        (small.byte_fallback, {"byte_fallback": False, "unk_token": None}),
        (small.byte_level, {"ignore_merges": True, "merges": []}),
        (small.word_piece, {"max_input_chars_per_word": 4}),
    ],
)
def test_options_of_models(family, change, tmp_path):
    file = file_of(family)
    file["model"] |= change
    check(file, tmp_path)


def test_unigram_falls_back_to_bytes(tmp_path):
    file = file_of(small.unigram)
    file["model"]["vocab"] += [[token, 0.0] for token in small.BYTE_TOKENS]
    file["model"]["byte_fallback"] = True
    check(file, tmp_path)


@pytest.mark.parametrize("family", [small.byte_level, small.word_piece, small.unigram])
def test_older_files_without_types_and_with_merges_as_strings(family, tmp_path):
    file = file_of(family)
    del file["model"]["type"]
    if "merges" in file["model"]:
        file["model"]["merges"] = ["#version: 0.2", *map(" ".join, file["model"]["merges"])]
    check(file, tmp_path)


NORMALIZERS = [
    normalizers.NFC(),
    normalizers.NFD(),
    normalizers.NFKC(),
    normalizers.NFKD(),
    normalizers.Lowercase(),
    normalizers.Nmt(),
    normalizers.ByteLevel(),
    normalizers.Prepend("▁"),
    normalizers.Strip(left=True, right=False),
    normalizers.Strip(left=False, right=True),
    normalizers.Replace("a", "xy"),
    normalizers.Replace(Regex(r"\s{2,}|^\d|\w$"), "_"),
    normalizers.BertNormalizer(),
    normalizers.BertNormalizer(lowercase=False),
    normalizers.BertNormalizer(clean_text=False, handle_chinese_chars=False, strip_accents=False),
    normalizers.Sequence([normalizers.NFD(), normalizers.StripAccents()]),
]


@pytest.mark.parametrize("normalizer", NORMALIZERS, ids=str)
def test_normalizers(normalizer, tmp_path):
    check(revealing(normalizer=normalizer), tmp_path)


SPLITTERS = [
    pre_tokenizers.BertPreTokenizer(),
    pre_tokenizers.ByteLevel(add_prefix_space=True),
    pre_tokenizers.CharDelimiterSplit("a"),
    pre_tokenizers.Digits(individual_digits=True),
    pre_tokenizers.Digits(individual_digits=False),
    pre_tokenizers.Metaspace(prepend_scheme="always"),
    pre_tokenizers.Metaspace(prepend_scheme="never"),
    pre_tokenizers.Metaspace(prepend_scheme="first", split=False),
    pre_tokenizers.Sequence(
        [pre_tokenizers.WhitespaceSplit(), pre_tokenizers.Metaspace(prepend_scheme="first")]
    ),
    pre_tokenizers.Punctuation("contiguous"),
    pre_tokenizers.Whitespace(),
    pre_tokenizers.Split(Regex(LLAMA_3_WORDS), "isolated"),
    *(
        pre_tokenizers.Split(pattern, behavior, invert)
        for pattern in (" ", Regex("[a-e]*"))
        for behavior in BEHAVIORS
        for invert in (False, True)
    ),
]


@pytest.mark.parametrize("splitter", SPLITTERS, ids=str)
def test_pre_tokenizers(splitter, tmp_path):
    check(revealing(splitter=splitter), tmp_path)


DECODERS = [
    (small.word_piece, decoders.WordPiece(cleanup=False)),
    (small.unigram, decoders.Metaspace(prepend_scheme="never")),
    (small.unigram, decoders.Strip("▁", 2, 0)),
    (small.unigram, decoders.Sequence([decoders.Fuse(), decoders.Replace("e▁", "E")])),
    (small.byte_level, decoders.Sequence([decoders.ByteLevel(), decoders.Strip("a", 2, 3)])),
]


@pytest.mark.parametrize(("family", "decoder"), DECODERS, ids=str)
def test_decoders(family, decoder, tmp_path):
    check(file_of(family) | {"decoder": described(decoder)}, tmp_path, [t for t in TEXTS if t])


@pytest.mark.parametrize("flags", list(itertools.product([False, True], repeat=4)))
def test_added_tokens(flags, tmp_path):
    options = dict(zip(["lstrip", "rstrip", "single_word", "normalized"], flags, strict=True))
    splitter = pre_tokenizers.Metaspace(prepend_scheme="first")
    reference = save(revealing(normalizer=normalizers.Lowercase(), splitter=splitter), tmp_path)
    reference.add_tokens([AddedToken(text, **options) for text in ("Tok", "Token", "é é")])
    reference.add_special_tokens([AddedToken("<mask>", **options)])
    extras = ["Tok", "tok", "Token", "TOKEN", "<mask>", " <mask> ", "é é", "<s>", "\u3000"]
    texts = ["a  <mask>  b", "xTok Tok_ Tok", *random_texts(3, 100, extras * 3)]
    check(json.loads(reference.to_str()), tmp_path, texts)


@pytest.mark.parametrize(
    "family", [small.byte_level, small.byte_fallback, small.word_piece, small.unigram]
)
def test_pairs_are_framed_and_cut(family, tmp_path):
    file = file_of(family)
    reference = save(file, tmp_path)
    if reference.post_processor is not None:
        reference.post_processor = processors.Sequence(
            [processors.ByteLevel(), reference.post_processor]
        )
        reference = save(json.loads(reference.to_str()), tmp_path)
    ours = Tokenizer(tmp_path)
    texts = ["fox", "the quick fox", "we say they are late", TEXTS[0]]
    for limit, first, second in itertools.product([500, 16, 9], texts, [None, *texts]):
        reference.enable_truncation(limit)
        expected = reference.encode(first, second)
        inputs = ours.encode_inputs(first, second, max_length=limit)
        assert inputs["input_ids"].tolist() == [expected.ids]
        assert inputs["token_type_ids"].tolist() == [expected.type_ids]


@pytest.mark.parametrize("family", [small.byte_level, small.byte_fallback, small.unigram])
@pytest.mark.parametrize("character", ["a", " ", "0", "\n"])
def test_a_long_run_of_one_character(family, character, tmp_path):
    """Quadratic time would take minutes."""
    reference = save(file_of(family), tmp_path)
    ours = Tokenizer(tmp_path)
    text = character * 131_072
    ids = ours.encode(text).tolist()
    assert ids == reference.encode(text, add_special_tokens=False).ids
    if family is not small.unigram:  # That one drops a leading space, and knows no line break.
        assert ours.decode(ids) == text


def test_a_long_run_of_marks_is_put_in_order(tmp_path):
    save(revealing(normalizer=normalizers.NFD()), tmp_path)
    ours = Tokenizer(tmp_path)
    decoded = ours.decode(ours.encode("a" + "\u0307\u0323" * 100_000 + "."))
    assert decoded == "a" + "\u0323" * 100_000 + "\u0307" * 100_000 + ".</w>"


@pytest.mark.parametrize(
    "data", [b"\xff", b"a\xc3", b"\xe2\x82a\xf0\x9f\x98", b"\xed\xa0\x80", b"\xc0\xaf\xf4\x90\x80"]
)
def test_bytes_that_are_not_utf8_are_read_as_python_replaces_them(data, tmp_path):
    reference = save(file_of(small.byte_level), tmp_path)
    expected = reference.encode(data.decode(errors="replace")).ids
    assert Tokenizer(tmp_path).encode(data).tolist() == expected
