"""Greedy search, beam search and sampling, against plain searches over the NumPy model."""

import collections
import math

import numpy as np
import pytest
from ferrule import genai
from speaking import beam_search, decode, encode, greedy, log_softmax, save_speaking
from tiny_models import TinyGpt2, TinyLlama

PROMPTS = [encode("Once upon a time"), encode("x"), encode("Hello, wor")]
KINDS = {"gpt2": (TinyGpt2(), "optimum"), "llama": (TinyLlama(), "optimum")}
KINDS["llama-genai"] = (TinyLlama(), "genai")
MANY_ENDS = list(range(2, 96, 9))


@pytest.fixture(scope="module", params=KINDS)
def pair(request, tmp_path_factory):
    oracle, style = KINDS[request.param]
    return oracle, genai.Model(save_speaking(oracle, tmp_path_factory.mktemp("model"), style))


@pytest.fixture(scope="module")
def llama(tmp_path_factory):
    return TinyLlama(), genai.Model(save_speaking(TinyLlama(), tmp_path_factory.mktemp("model")))


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"eos_token_id": MANY_ENDS},
        {"eos_token_id": MANY_ENDS, "min_new_tokens": 9},
        {"eos_token_id": MANY_ENDS, "min_length": 18, "repetition_penalty": 1.5},
        {"repetition_penalty": 0.5},
        {"no_repeat_ngram_size": 1},
        {"no_repeat_ngram_size": 2, "repetition_penalty": 0.3},
    ],
)
def test_greedy_search_alone_and_in_a_batch(pair, options):
    oracle, model = pair
    expected = [greedy(oracle, prompt, 20, **options) for prompt in PROMPTS]
    batch = model.generate(PROMPTS, max_new_tokens=20, chunk_size=7, **options)
    assert [one.tokens for one in batch] == expected
    assert batch == [decode(tokens) for tokens in expected]
    assert [one.ending for one in batch] == [
        "length" if len(tokens) == 20 else "end_token" for tokens in expected
    ]
    assert model.generate(PROMPTS[2], max_new_tokens=20, **options).tokens == expected[2]


@pytest.mark.parametrize(
    "options",
    [
        {"num_beams": 3},
        {"num_beams": 4, "eos_token_id": MANY_ENDS},
        {"num_beams": 2, "eos_token_id": MANY_ENDS, "early_stopping": True},
        {"num_beams": 2, "eos_token_id": MANY_ENDS, "early_stopping": "never", "length_penalty": 2},
        {"num_beams": 3, "eos_token_id": MANY_ENDS, "length_penalty": -0.5, "min_new_tokens": 3},
        {"num_beams": 3, "repetition_penalty": 1.3, "no_repeat_ngram_size": 2},
    ],
)
def test_beam_search_alone_and_in_a_batch(pair, options):
    oracle, model = pair
    expected = [beam_search(oracle, prompt, 8, **options) for prompt in PROMPTS]
    results = model.generate(PROMPTS, max_new_tokens=8, num_return_sequences=2, **options)
    best_two = [result for one in expected for result in one[:2]]
    assert [one.tokens for one in results] == [tokens for _, tokens in best_two]
    assert [one.score for one in results] == pytest.approx([s for s, _ in best_two], rel=1e-3)
    assert model.generate(PROMPTS[0], max_new_tokens=8, **options) == decode(expected[0][0][1])


def test_as_many_beams_as_tokens_find_the_likeliest_pair(llama):
    oracle, model = llama
    first = log_softmax(oracle.logits(PROMPTS[1])[-1])
    pairs = [first[t] + log_softmax(oracle.logits([*PROMPTS[1], t])[-1]) for t in range(96)]
    found = model.generate(PROMPTS[1], max_new_tokens=2, num_beams=96, eos_token_id=[])
    assert found.tokens == list(np.unravel_index(np.argmax(pairs), (96, 96)))


def distribution(logits, temperature=1.0, top_k=0, top_p=1.0, min_p=0.0):
    order = np.argsort(-logits)[: top_k or None]
    shares = np.exp(log_softmax(logits[order] / temperature))
    kept = (np.cumsum(shares) - shares < top_p) & (shares >= min_p * shares[0])
    return dict(zip(order[kept].tolist(), shares[kept] / shares[kept].sum(), strict=True))


@pytest.mark.parametrize(
    "options",
    [
        {"temperature": 2.0, "top_k": 0},
        {"temperature": 0.7, "top_k": 5},
        {"temperature": 6.0, "top_k": 0, "top_p": 0.9},
        {"temperature": 3.0, "top_k": 20, "top_p": 0.6},
        {"temperature": 1.5, "top_k": 0, "min_p": 0.1},
    ],
)
def test_sampling_draws_from_the_right_distribution(llama, options):
    oracle, model = llama
    shares = distribution(oracle.logits(PROMPTS[1])[-1].astype(float), **options)
    settings = {"max_new_tokens": 1, "num_return_sequences": 250, "eos_token_id": []} | options
    counts = collections.Counter(
        one.tokens[0] for seed in range(24) for one in model.generate("x", seed=seed, **settings)
    )
    assert len(shares) > 1 and set(counts) <= set(shares)
    # Pearson's test, with the rare tokens as one. Six deviations are not met by chance.
    expected = np.array(list(shares.values())) * counts.total()
    observed = np.array([counts[token] for token in shares])
    bins = np.minimum(np.arange(len(shares)), np.sum(expected >= 10))
    expected, observed = np.bincount(bins, expected), np.bincount(bins, observed)
    freedom = len(expected) - 1
    assert np.sum((observed - expected) ** 2 / expected) < freedom + 6 * math.sqrt(2 * freedom)


def test_a_seed_gives_the_same_text_and_no_seed_another(llama):
    _, model = llama
    options = {"max_new_tokens": 30, "temperature": 5.0, "eos_token_id": []}
    texts = [model.generate("x", seed=seed, **options) for seed in (1, 1, 2, None, None)]
    assert texts[0] == texts[1] and len(set(texts)) == 4


@pytest.mark.parametrize(
    "options", [{"temperature": 0}, {"top_k": 1}, {"top_p": 1e-9}, {"top_p": 0, "temperature": 50}]
)
def test_sampling_can_be_narrowed_to_greedy_search(llama, options):
    oracle, model = llama
    assert model.generate("x", max_new_tokens=9, **options).tokens == greedy(oracle, PROMPTS[1], 9)


@pytest.mark.parametrize("beams", [1, 3])
def test_a_stop_string_that_spans_tokens_ends_the_text_and_is_not_streamed(llama, beams):
    _, model = llama
    options = {"max_new_tokens": 12, "eos_token_id": [], "num_beams": beams}
    whole = model.generate("Once", **options)
    stop = whole[5:8]
    results = model.generate("Once", stop=["never", stop], num_return_sequences=beams, **options)
    results = results if beams > 1 else [results]
    assert all(stop not in one for one in results)
    assert "".join(model.generate("Once", stop=stop, stream=True, **options)) == results[0]
    if beams == 1:
        assert (results[0], results[0].ending) == (whole[: whole.index(stop)], "stop_string")


def test_defaults_are_the_models_own(tmp_path):
    oracle = TinyLlama()
    own = {"max_new_tokens": 5, "repetition_penalty": 0.4, "eos_token_id": [2, 90]}
    model = genai.Model(save_speaking(oracle, tmp_path, generation=own))
    assert model.generate("x").tokens == greedy(oracle, PROMPTS[1], **own)
    own["max_new_tokens"] = 9
    assert model.generate("x", max_new_tokens=9).tokens == greedy(oracle, PROMPTS[1], **own)


def test_the_models_stop_strings_count_unless_others_are_given(tmp_path):
    whole = decode(greedy(TinyLlama(), encode("Once"), 8))
    own = {"stop_strings": [whole[4:6]], "max_new_tokens": 8}
    model = genai.Model(save_speaking(TinyLlama(), tmp_path, generation=own))
    assert model.generate("Once") == whole[: whole.index(whole[4:6])]
    assert model.generate("Once", stop="never") == whole


@pytest.mark.parametrize(
    ("prompt", "message"),
    [
        (b"AB", "not bytes"),
        (["A", b"B"], "not bytes"),
        ([{"role": "user", "content": "Hi"}], "Model.chat"),
        ({"role": "user", "content": "Hi"}, "Model.chat"),
        ([5.5], "integer"),
    ],
)
def test_a_prompt_of_another_type_is_refused(llama, prompt, message):
    with pytest.raises(TypeError, match=message):
        llama[1].generate(prompt, max_new_tokens=1)


def test_with_no_limit_generation_ends_at_the_context(llama):
    result = llama[1].generate("x" * 290, eos_token_id=[])
    assert (len(result.tokens), result.ending) == (10, "length")


@pytest.mark.parametrize(
    ("prompt", "options", "message"),
    [
        ("x" * 301, {}, "301 tokens, but the model's context is 300"),
        ("x" * 290, {"max_new_tokens": 11}, "make 301, but the model's context is 300"),
        ("x", {"max_length": 301}, "max_length is 301, but the model's context is 300"),
        ("xyz", {"max_length": 2}, "3 tokens, but max_length is 2"),
        ([5, 96], {}, "no token 96"),
        ([[5], []], {}, "at least one token"),
        ("x", {"top_p": 1.5}, "top_p is 1.5, but should be a number from 0 to 1"),
        ("x", {"top_k": 2.5}, "whole number"),
        ("x", {"temperature": math.nan}, "temperature is nan"),
        ("x", {"temprature": 1}, 'no search option "temprature"'),
        ("x", {"num_beams": 2, "do_sample": True}, "beam search does not sample"),
        ("x", {"num_beams": 2, "temperature": 0.7}, "beam search does not sample"),
        ("x", {"num_return_sequences": 2}, "needs as many beams"),
        ("x", {"stop": ""}, "cannot be empty"),
        ("x", {"no_repeat_ngram_size": 1, "eos_token_id": []}, "each is banned"),
    ],
)
def test_what_cannot_be_done_is_an_error_that_says_why(llama, prompt, options, message):
    oracle, model = llama
    with pytest.raises(RuntimeError, match=message):
        model.generate(prompt, **options)
    assert model.generate("x", max_new_tokens=3).tokens == greedy(oracle, PROMPTS[1], 3)
