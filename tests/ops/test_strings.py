"""Operators on text, against Python's own and against ONNX Runtime."""

import re

import numpy as np
import pytest
from harness import by_onnxruntime, check_operator
from operands import fails

TOKENIZER = "com.microsoft.Tokenizer"


def texts(*values):
    return np.array(values, object)


SENTENCES = texts("The café's  open, isn't it?", "", "a b;;cd ;é", " 日本語 と English ", "x")


def test_concat_broadcasts():
    left, right = texts("é", "", "abc")[:, None], texts("", "日本")
    check_operator("StringConcat", [left, right], [left + right])


@pytest.mark.parametrize("delimiter", [None, " ", ";;", "é"])
@pytest.mark.parametrize("most", [None, 0, 1])
def test_split_is_pythons(delimiter, most):
    x = texts(*SENTENCES, "\ttabs\nand\u3000wide\u00a0spaces")
    # The standard drops white space from the end of the last piece, which Python keeps.
    trimmed = [text if delimiter else text.rstrip() for text in x]
    rows = [text.split(delimiter, -1 if most is None else most) for text in trimmed]
    counts = np.array([len(row) for row in rows])
    padded = np.array([row + [""] * (counts.max() - len(row)) for row in rows])
    attributes = {"delimiter": delimiter, "maxsplit": most}
    check_operator("StringSplit", [x], [padded, counts], outputs=2, attributes=attributes)


@pytest.mark.parametrize("pattern", ["", "a|ab", r"\w+", ".", "ab$", "(?i)AB?", "[^a]*"])
def test_regex_matches_whole_strings(pattern):
    x = texts("", "a", "ab", "ab\n", "é", "日本", "xab")
    expected = np.array([re.fullmatch(pattern, text, re.ASCII) is not None for text in x])
    check_operator("RegexFullMatch", [x], [expected], attributes={"pattern": pattern})


def test_regex_on_long_text_keeps_off_the_stack():
    x = texts("ab" * 20_000)
    check_operator("RegexFullMatch", [x], [np.array([True])], attributes={"pattern": "(a|b)*"})


@pytest.mark.parametrize(
    ("attributes", "expected"),
    [
        ({"case_change_action": "LOWER"}, ["école", "straße", "мир", ""]),
        ({"case_change_action": "UPPER"}, ["ÉCOLE", "STRAßE", "МИР", ""]),
        ({"stopwords": ["мИР", "école"]}, ["Straße", ""]),
        ({"stopwords": ["мИР", "École"], "is_case_sensitive": 1}, ["Straße", "Мир", ""]),
        ({"stopwords": ["école", "straße", "мир", ""], "locale": "de_DE.UTF-8"}, [""]),
    ],
)
def test_normalizer_knows_cases_beyond_ascii(attributes, expected):
    x = texts("École", "Straße", "Мир", "")
    check_operator("StringNormalizer", [x], [texts(*expected)], attributes=attributes)
    check_operator("StringNormalizer", [x[None]], [texts(expected)], attributes=attributes)


def tokenizer(**attributes):
    return {"mark": 0, "mincharnum": 1, "pad_value": "#"} | attributes


@pytest.mark.parametrize(
    "attributes",
    [
        tokenizer(tokenexp="[a-zA-Z0-9_]+"),
        tokenizer(tokenexp=r"\b\w\w+\b", mark=1),
        tokenizer(tokenexp=r"\pL+", mincharnum=3),
        tokenizer(tokenexp="c|caf|ca"),
        tokenizer(tokenexp="[a-z]*"),
        tokenizer(tokenexp="."),
        tokenizer(tokenexp="nothing", mark=1),
        tokenizer(separators=[""], mark=1),
        tokenizer(separators=[" "]),
        tokenizer(separators=[";", r"[ ,?]+", "'"], mincharnum=2),
        tokenizer(separators=[" *"]),
    ],
)
@pytest.mark.parametrize("x", [SENTENCES, SENTENCES[:4].reshape(2, 2), SENTENCES[1:2]])
def test_tokenizer(attributes, x):
    check_operator(TOKENIZER, [x], by_onnxruntime, attributes=attributes)


def test_tokenizer_takes_linear_time_on_many_tokens():
    attributes = tokenizer(tokenexp=r"\w+")
    expected = texts(["ab"] * 50_000)
    check_operator(TOKENIZER, [texts("ab " * 50_000)], [expected], attributes=attributes)


def vectorizer(**attributes):
    grams = [[0], [2], [0, 1], [1, 1], [2, 0], [0, 1, 2], [1, 1, 1]]
    return {
        "mode": "TF",
        "min_gram_length": 1,
        "max_gram_length": 3,
        "max_skip_count": 0,
        "ngram_counts": [0, 2, 8],
        "ngram_indexes": [3, 0, 6, 1, 5, 2, 4],
        "pool_int64s": [token for gram in grams for token in gram],
        "weights": [0.5, 2.0, 3.0, 5.0, 7.0, 11.0, 13.0],
    } | attributes


@pytest.mark.parametrize("mode", ["TF", "IDF", "TFIDF"])
@pytest.mark.parametrize(("shortest", "longest", "skip"), [(1, 3, 0), (1, 2, 2), (2, 3, 50)])
@pytest.mark.parametrize("shape", [(30,), (4, 20), (2, 0)])
def test_vectorizer_counts_words_and_integers_alike(mode, shortest, longest, skip, shape):
    x = np.random.default_rng(0).integers(0, 4, shape, np.int32)
    attributes = vectorizer(
        mode=mode, min_gram_length=shortest, max_gram_length=longest, max_skip_count=skip
    )
    check_operator("TfIdfVectorizer", [x], by_onnxruntime, attributes=attributes)
    attributes["pool_strings"] = [str(token) for token in attributes.pop("pool_int64s")]
    words = x.astype(str).astype(object)
    check_operator("TfIdfVectorizer", [words], by_onnxruntime, attributes=attributes)


INTEGERS = np.int64([0, 1])


@pytest.mark.parametrize(
    ("op", "x", "attributes", "message"),
    [
        ("RegexFullMatch", SENTENCES, {"pattern": "a("}, "not valid at byte 2"),
        ("RegexFullMatch", texts("a" * 60 + "!b"), {"pattern": "(a|aa)+b"}, "limit"),
        ("StringNormalizer", SENTENCES[:, None], {}, r"needs shape \[C\] or \[1,C\]"),
        ("StringNormalizer", SENTENCES, {"locale": "tr_TR"}, "letter i"),
        (TOKENIZER, SENTENCES, tokenizer(), "either separators or tokenexp"),
        (TOKENIZER, SENTENCES, tokenizer(tokenexp="a", mincharnum=0), "positive"),
        (TOKENIZER, texts("a" * 5000), tokenizer(tokenexp="(a+)+b?"), "cannot match"),
        ("TfIdfVectorizer", SENTENCES, vectorizer(), "string"),
        ("TfIdfVectorizer", INTEGERS, vectorizer(ngram_counts=[0, 1, 8]), "do not fit"),
        ("TfIdfVectorizer", INTEGERS, vectorizer(ngram_counts=[0, 99]), "do not fit"),
        ("TfIdfVectorizer", INTEGERS, vectorizer(ngram_indexes=[0], weights=None), "more n-grams"),
        ("TfIdfVectorizer", INTEGERS, vectorizer(ngram_indexes=[-1] * 7), "holds -1"),
        ("TfIdfVectorizer", INTEGERS, vectorizer(weights=[1.0]), "expected 7 weights"),
    ],
)
def test_bad_input_is_named(op, x, attributes, message):
    fails(op, [x], message, attributes=attributes)
