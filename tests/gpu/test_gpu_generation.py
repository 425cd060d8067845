"""Tiny decoders on the GPU give the tokens of their oracle and of the CPU."""

import pytest
from decoder_driver import Decoder
from ferrule import genai
from gpus import NAME, gpu
from speaking import encode, save_speaking
from test_decoder import assert_follows, some_tokens
from tiny_models import TinyGpt2, TinyLlama
from tiny_translator import TinyTranslator
from tiny_whisper import TinyWhisper, babble

EXPORTS = [(TinyLlama(), "optimum"), (TinyLlama(), "genai"), (TinyGpt2(), "merged")]
PROMPT = "Once upon a time"


@pytest.fixture(scope="module", params=EXPORTS, ids=lambda export: export[1])
def saved(request, tmp_path_factory):
    model, style = request.param
    return model, save_speaking(model, tmp_path_factory.mktemp("model"), style)


def test_unequal_prompts_are_read_and_forked_in_place(saved):
    model, folder = saved
    decoder = Decoder(folder, [gpu(strict=1)])
    assert (decoder.in_place, decoder.device) == (True, NAME), decoder.why_not_in_place
    rows = [some_tokens(11), some_tokens(2, 1)]
    state = decoder.start(2).append(*rows)
    assert_follows(state, model, rows)
    state.reorder([0, 0])
    assert_follows(state.append([5], [6]), model, [[*rows[0], 5], [*rows[0], 6]])


@pytest.mark.parametrize("search", [{}, {"num_beams": 3}], ids=["greedy", "beams"])
def test_searches_give_the_tokens_of_the_cpu(saved, search):
    assert_same_tokens(saved[1], search)


@pytest.mark.parametrize("style", TinyTranslator.styles)
def test_an_encoder_decoder_gives_the_tokens_of_the_cpu(style, tmp_path):
    folder = save_speaking(TinyTranslator(), tmp_path, style)
    assert genai.Model(folder, providers=[gpu(strict=1)]).info["device"] == NAME
    for search in ({}, {"num_beams": 3}):
        assert_same_tokens(folder, search)


@pytest.mark.parametrize("style", ["merged", "genai"])
def test_whisper_gives_the_words_and_the_times_of_the_cpu(style, tmp_path):
    folder = TinyWhisper().save(tmp_path, style)
    on_gpu, on_cpu = (genai.Model(folder, providers=[one]) for one in (gpu(strict=1), "cpu"))
    assert (on_gpu.info["in_place"], on_gpu.info["device"]) == (True, NAME)
    for beams in (1, 3):
        options = {"num_beams": beams, "word_timestamps": True, "temperature_step": 0}
        wanted = on_cpu.transcribe(babble(4), **options)
        assert wanted.segments and on_gpu.transcribe(babble(4), **options) == wanted


def test_weights_that_are_quantised_at_load_stay_so(tmp_path):
    folder = save_speaking(TinyLlama(), tmp_path, "optimum")
    tokens = encode(PROMPT)
    exact = Decoder(folder, [("reference", {})], weight_bits=4).start().append(tokens).logits()
    state = Decoder(folder, [gpu(strict=1)], weight_bits=4).start().append(tokens[:-1])
    assert state.append(tokens[-1:]).logits() == pytest.approx(exact, abs=3e-4)
    assert exact != pytest.approx(TinyLlama().logits(tokens)[-1:], abs=1e-2)


def assert_same_tokens(folder, search):
    def generate(providers):
        model = genai.Model(folder, providers=providers)
        return model.generate(PROMPT, max_new_tokens=6, min_new_tokens=6, **search).tokens

    assert generate([gpu(strict=1)]) == generate(["cpu"])
