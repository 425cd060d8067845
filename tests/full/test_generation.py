"""Real language models give the tokens of `transformers`, in float32."""

import pytest
import torch
import transformers
from ferrule import genai

from bench.language_models import BART, FLAN_T5, GPT2, SMOLLM2, checkpoint_path, export_path

PROMPTS = [
    "The capital of France is",
    "def fibonacci(n):",
    "Once upon a time, in a small village by the sea, there lived an old",
    "Grüße aus Zürich! 日本語も",
]
SEARCHES = {
    "greedy": {},
    "penalties": {"repetition_penalty": 1.3, "no_repeat_ngram_size": 3, "min_new_tokens": 6},
    "beams": {"num_beams": 3, "num_return_sequences": 2},
    "short beams": {"num_beams": 4, "length_penalty": 0.5, "eos_token_id": [13, 30, 198]},
    "early beams": {"num_beams": 2, "early_stopping": True, "eos_token_id": [13, 30, 198]},
}
NEW_TOKENS = 20


def by_transformers(model, tokenizer, prompt, options):
    ids = tokenizer(prompt, return_tensors="pt")
    ends = options.get("eos_token_id", [tokenizer.eos_token_id])
    with torch.no_grad():
        rows = model.generate(**ids, max_new_tokens=NEW_TOKENS, pad_token_id=ends[0], **options)
    given = 1 if model.config.is_encoder_decoder else ids.input_ids.shape[1]
    results = [row[given:].tolist() for row in rows]
    return [row[: min([row.index(e) for e in ends if e in row], default=None)] for row in results]


def load(repository, kind=transformers.AutoModelForCausalLM):
    path = checkpoint_path(repository)
    model = kind.from_pretrained(path, dtype=torch.float32)
    return model.eval(), transformers.AutoTokenizer.from_pretrained(path)


@pytest.mark.parametrize(
    ("repository", "exports"),
    [(GPT2, ["gpt2-optimum"]), (SMOLLM2, ["smollm2-optimum", "smollm2-genai-fp32"])],
)
def test_greedy_and_beam_search_token_for_token(repository, exports):
    oracle = load(repository)
    models = [genai.Model(export_path(name)) for name in exports]
    assert all(model.info["in_place"] for model in models)
    for name, options in SEARCHES.items():
        expected = [by_transformers(*oracle, prompt, options) for prompt in PROMPTS]
        for model in models:
            batch = model.generate(PROMPTS, max_new_tokens=NEW_TOKENS, **options)
            assert [one.tokens for one in batch] == [row for one in expected for row in one], name
            for prompt, rows in zip(PROMPTS, expected, strict=True):
                alone = model.generate([prompt], max_new_tokens=NEW_TOKENS, **options)
                assert [one.tokens for one in alone] == rows, name


SOURCES = [
    "translate English to German: The house is wonderful, but the garden is too small.",
    "Please answer: what is the capital of France?",
    "summarize: The council met on Tuesday and voted to close the old bridge for two years, so "
    "that its steel can be replaced. Buses will go by the ring road, and a ferry will be hired.",
]


def assert_translates_alike(oracle, models, options):
    expected = [by_transformers(*oracle, source, options) for source in SOURCES]
    expected = [row for rows in expected for row in rows]
    for model in models:
        results = model.generate(SOURCES, max_new_tokens=NEW_TOKENS, **options)
        assert [one.tokens for one in results] == expected, options
        texts = oracle[1].batch_decode(expected, skip_special_tokens=True)
        assert results == texts


@pytest.mark.parametrize("search", ["greedy", "penalties", "beams"])
def test_t5_token_for_token_merged_or_not(search):
    folder = export_path("flan-t5-optimum")
    models = [genai.Model(folder), genai.Model(folder / "decoder_model.onnx")]
    assert [len(model.info["files"]) for model in models] == [2, 3]
    oracle = load(FLAN_T5, transformers.AutoModelForSeq2SeqLM)
    assert_translates_alike(oracle, models, SEARCHES[search])


def test_bart_token_for_token_with_its_own_beams_and_forced_tokens():
    oracle = load(BART, transformers.AutoModelForSeq2SeqLM)
    assert_translates_alike(oracle, [genai.Model(export_path("bart-optimum"))], {"min_length": 12})


@pytest.mark.parametrize("weights", ["int8", "int4"])
def test_a_quantised_t5_still_translates(weights):
    model = genai.Model(export_path("flan-t5-optimum"), weights=weights)
    assert "Haus" in model.generate(SOURCES[0], max_new_tokens=NEW_TOKENS)


def test_a_chat_has_the_answers_of_transformers():
    oracle, tokenizer = load(SMOLLM2)
    model = genai.Model(export_path("smollm2-optimum"))
    messages = []
    for question in ("What is the capital of Italy?", "And of Spain?"):
        messages.append({"role": "user", "content": question})
        prompt = tokenizer.apply_chat_template(messages, add_generation_prompt=True, tokenize=False)
        answer = model.chat(messages, max_new_tokens=NEW_TOKENS)
        assert answer == tokenizer.decode(by_transformers(oracle, tokenizer, prompt, {})[0])
        messages.append({"role": "assistant", "content": answer})


@pytest.mark.parametrize("weights", ["int8", "int4"])
def test_a_quantised_model_still_knows_a_fact(weights):
    question = "What is the capital of France?"
    for model in (
        genai.Model(export_path("smollm2-optimum"), weights=weights),
        genai.Model(export_path(f"smollm2-genai-{weights}")),
    ):
        assert model.info["in_place"]
        assert "Paris" in model.chat(question, max_new_tokens=NEW_TOKENS)
