"""Models whose prompt goes to an encoder."""

import json
import subprocess

import numpy as np
import onnx
import pytest
from ferrule import genai
from speaking import beam_search, decode, encode, greedy, save_speaking
from testing_provider import BUILD
from tiny_translator import TinyTranslator

TINY = TinyTranslator()
START = [TINY.start_token]
PROMPTS = ["Guten Morgen", "a", "Wo ist der Bahnhof?"]


@pytest.fixture(scope="module", params=TINY.styles)
def folder(request, tmp_path_factory):
    return save_speaking(TINY, tmp_path_factory.mktemp("model"), request.param)


def expected(prompt, count=8, start=START, **options):
    return greedy(TINY.given(encode(prompt)), start, count, **options)


def test_each_prompt_has_its_own_answer_alone_and_in_a_batch(folder):
    model, answers = genai.Model(folder), [expected(prompt) for prompt in PROMPTS]
    assert len(set(map(tuple, answers))) == len(PROMPTS)
    assert [model.generate(prompt, max_new_tokens=8).tokens for prompt in PROMPTS] == answers
    assert [one.tokens for one in model.generate(PROMPTS, max_new_tokens=8)] == answers
    assert model.info["has_encoder"] and model.info["files"][0] == "encoder_model.onnx"


@pytest.mark.parametrize("options", [{}, {"forced_bos_token_id": 7, "no_repeat_ngram_size": 2}])
def test_beams(folder, options):
    search = {"max_new_tokens": 6, "num_beams": 3, **options}
    results = genai.Model(folder).generate(PROMPTS, num_return_sequences=3, **search)
    wanted = [r for p in PROMPTS for r in beam_search(TINY.given(encode(p)), START, **search)]
    assert [one.tokens for one in results] == [tokens for _, tokens in wanted]
    assert [one.score for one in results] == pytest.approx([score for score, _ in wanted], abs=1e-4)


def test_a_forced_end_takes_the_last_place(folder):
    search = {"max_new_tokens": 4, "min_new_tokens": 4, "forced_eos_token_id": 2}
    result = genai.Model(folder).generate(PROMPTS[0], **search)
    assert (result.tokens, result.ending) == (
        expected(PROMPTS[0], 3, min_new_tokens=3),
        "end_token",
    )


def test_later_tokens_go_to_the_decoder_and_can_be_rewound(folder):
    model = genai.Model(folder)
    generator = genai.Generator(model, genai.GeneratorParams(model))
    for prompt in PROMPTS[:2]:
        oracle = TINY.given(encode(prompt))
        generator.append_tokens(encode(prompt))
        generator.append_tokens([9, 10])
        assert generator.get_sequence(0).tolist() == [*START, 9, 10]
        for length in (3, 2, 1):
            generator.rewind_to(length)
            wanted = oracle.logits([*START, 9, 10][:length])[-1]
            np.testing.assert_allclose(generator.get_logits()[0, 0], wanted, atol=1e-4)
        with pytest.raises(RuntimeError, match="get_logits"):
            generator.get_output("logits")
        generator.rewind_to(0)


def test_weights_are_quantised_in_both_halves(folder, capfd):
    model = genai.Model(folder, weights="int8")
    generator = genai.Generator(model, genai.GeneratorParams(model))
    generator.append_tokens(encode(PROMPTS[0]))
    exact = TINY.given(encode(PROMPTS[0])).logits(START)[-1]
    assert 1e-3 < np.abs(generator.get_logits()[0, 0] - exact).max() < 0.1 * np.abs(exact).max()
    assert not capfd.readouterr().err


def test_the_command_prints_the_answer(folder):
    command = [BUILD / "bin/ferrule", "generate", folder, PROMPTS[0], "-n", "8"]
    assert subprocess.check_output(command, text=True) == decode(expected(PROMPTS[0])) + "\n"


def test_a_variant_takes_its_own_encoder_or_else_the_plain_one(tmp_path):
    for suffix in ("", "_q4", "_fp16"):
        TINY.save(tmp_path, "merged", subfolder="onnx", suffix=suffix)
    (tmp_path / "onnx/encoder_model_fp16.onnx").unlink()
    for variant, encoder in {"q4": "encoder_model_q4", "fp16": "encoder_model"}.items():
        files = [f"onnx/{encoder}.onnx", f"onnx/decoder_model_merged_{variant}.onnx"]
        assert genai.Model(tmp_path, variant=variant).info["files"] == files


@pytest.mark.parametrize(
    ("prompt", "options", "message"),
    [
        ("x" * 41, {}, "has 41 tokens, but the model's encoder takes 40"),
        ([[5, 96]], {}, "there is no token 96"),
        ("x", {"forced_bos_token_id": 96}, "token 96 cannot be forced"),
    ],
)
def test_a_bad_request_names_the_cause(folder, prompt, options, message):
    with pytest.raises(RuntimeError, match=message):
        genai.Model(folder).generate(prompt, **options)


def test_a_folder_that_will_not_do_names_the_cause(tmp_path):
    folder = TINY.save(tmp_path, "pair")
    encoder = onnx.load(folder / "encoder_model.onnx")
    encoder.graph.input.append(onnx.helper.make_tensor_value_info("pixel_values", 1, [1]))
    onnx.save(encoder, folder / "encoder_model.onnx")
    with pytest.raises(RuntimeError, match='its encoder takes "pixel_values"'):
        genai.Model(folder)
    (folder / "config.json").write_text(json.dumps(TINY.config() | {"is_encoder_decoder": False}))
    with pytest.raises(RuntimeError, match="lacks is_encoder_decoder"):
        genai.Model(folder)
