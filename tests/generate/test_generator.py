"""The loop step by step, with onnxruntime-genai's classes; and chat."""

import concurrent.futures
import json
import subprocess
import sys

import numpy as np
import pytest
from ferrule import genai
from speaking import decode, encode, greedy, save_speaking
from tiny_models import TinyLlama

ORACLE = TinyLlama()
PROMPT = encode("Once upon a time")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return save_speaking(ORACLE, tmp_path_factory.mktemp("model"), "genai")


@pytest.fixture(scope="module")
def model(folder):
    return genai.Model(genai.Config(folder))


def generator_for(model, tokens, **options):
    params = genai.GeneratorParams(model)
    params.set_search_options(**options)
    generator = genai.Generator(model, params)
    generator.append_tokens(tokens)
    return generator


def finish(generator):
    while not generator.is_done():
        generator.generate_next_token()
    return generator.get_sequence(0).tolist()


PROGRAM = """
import sys
import onnxruntime_genai as og

model = og.Model(sys.argv[1])
tokenizer = og.Tokenizer(model)
stream = tokenizer.create_stream()
params = og.GeneratorParams(model)
params.set_search_options(max_length=24, batch_size=1, past_present_share_buffer=True)
generator = og.Generator(model, params)
generator.append_tokens(tokenizer.encode("Once upon a time"))
while not generator.is_done():
    generator.generate_next_token()
    print(stream.decode(generator.get_next_tokens()[0]), end="")
print(og.__ferrule_version__ and model.device_type, end="")
"""


def test_a_program_for_onnxruntime_genai_runs_unchanged(folder, tmp_path):
    (tmp_path / "program.py").write_text(PROGRAM)
    command = [
        sys.executable,
        "-X",
        "utf8",
        "-m",
        "ferrule.compat",
        tmp_path / "program.py",
        folder,
    ]
    assert subprocess.check_output(command).decode() == decode(greedy(ORACLE, PROMPT, 8)) + "CPU"


def test_logits_can_be_read_and_replaced(model):
    generator = generator_for(model, PROMPT, max_length=len(PROMPT) + 4)
    logits = generator.get_logits()
    np.testing.assert_allclose(logits, ORACLE.logits(PROMPT)[None, -1:], rtol=1e-4, atol=1e-4)
    logits[..., 77] = 1e4
    generator.set_logits(logits)
    assert generator.get_logits()[0, 0, 77] == 1e4
    assert finish(generator) == [*PROMPT, 77, *greedy(ORACLE, [*PROMPT, 77], 3)]


ABSENT = """
import onnxruntime_genai as og
import pytest

def annotated(a: og.Images | None, b: og.Audios, c: og.NamedTensors, d: og.MultiModalProcessor): ...

for use in (og.Images.open, og.Audios.open, og.Adapters, og.register_execution_provider_library):
    with pytest.raises(Exception, match="does not implement"):
        use("a", "b")
"""


def test_what_is_not_implemented_can_be_named_but_not_used(tmp_path):
    (tmp_path / "program.py").write_text(ABSENT)
    subprocess.run([sys.executable, "-m", "ferrule.compat", tmp_path / "program.py"], check=True)


def test_the_output_has_logits_for_each_token_of_the_last_run(model):
    def assert_output_is(tokens, count):
        expected = ORACLE.logits(tokens)[None, -count:]
        assert generator.get_output("logits").shape == expected.shape
        np.testing.assert_allclose(generator.get_output("logits"), expected, atol=3e-4)

    generator = generator_for(model, PROMPT[:4])
    assert_output_is(PROMPT[:4], 4)
    generator.append_tokens(PROMPT[4:])
    assert_output_is(PROMPT, len(PROMPT) - 4)
    generator.generate_next_token()
    assert_output_is(PROMPT, len(PROMPT) - 4)
    generator.generate_next_token()
    assert_output_is(PROMPT + greedy(ORACLE, PROMPT, 1), 1)
    generator.get_logits()
    assert_output_is(PROMPT + greedy(ORACLE, PROMPT, 2), 1)
    with pytest.raises(RuntimeError, match="not for a batch"):
        generator_for(model, [PROMPT, PROMPT], batch_size=2).get_output("logits")


@pytest.mark.parametrize(("top_k", "is_greedy"), [(20, False), (0, True)])
def test_a_top_p_of_zero_is_off_beside_top_k(model, top_k, is_greedy):
    options = {"do_sample": True, "temperature": 50, "top_p": 0, "random_seed": 1}
    tokens = finish(generator_for(model, PROMPT, max_length=24, top_k=top_k, **options))
    assert (tokens == PROMPT + greedy(ORACLE, PROMPT, 8)) == is_greedy


def test_the_end_token_is_announced_and_not_appended(model):
    generator = generator_for(model, PROMPT)
    generator.set_logits(np.eye(96)[ORACLE.end_token])
    generator.generate_next_token()
    assert generator.is_done()
    assert generator.get_next_tokens().tolist() == [ORACLE.end_token]
    assert (generator.get_sequence(0).tolist(), generator.token_count()) == (PROMPT, len(PROMPT))
    with pytest.raises(RuntimeError, match="every sequence has ended"):
        generator.generate_next_token()
    generator.append_tokens([9])
    assert not generator.is_done()


def test_tokens_can_be_appended_and_taken_back(model):
    generator = generator_for(model, PROMPT[:5], max_length=30)
    for _ in range(3):
        generator.generate_next_token()
    generator.append_tokens(np.array([40, 41], np.int32))
    so_far = [*PROMPT[:5], *greedy(ORACLE, PROMPT[:5], 3), 40, 41]
    assert finish(generator) == so_far + greedy(ORACLE, so_far, 20)
    generator.rewind_to(9)
    assert finish(generator) == so_far[:9] + greedy(ORACLE, so_far[:9], 21)
    generator.rewind_to(0)
    assert generator.token_count() == 0
    generator.append_tokens(PROMPT)
    assert finish(generator) == PROMPT + greedy(ORACLE, PROMPT, 14)
    with pytest.raises(RuntimeError, match="cannot rewind to 31 tokens: there are 30"):
        generator.rewind_to(31)


def test_a_batch_is_padded_on_the_right(model):
    pads = [ORACLE.end_token] * (len(PROMPT) - 3)
    generator = generator_for(model, np.array([PROMPT, PROMPT[:3] + pads]), batch_size=2)
    for _ in range(4):
        generator.generate_next_token()
    assert generator.get_sequence(0).tolist() == PROMPT + greedy(ORACLE, PROMPT, 4)
    assert generator.get_sequence(1).tolist() == PROMPT[:3] + pads + greedy(ORACLE, PROMPT[:3], 4)


def test_going_past_the_context_is_an_error_with_both_lengths(model):
    generator = generator_for(model, [7] * 299, min_length=300)
    with pytest.raises(RuntimeError, match="301 tokens, but the model's context is 300"):
        generator.append_tokens([7, 7])
    generator.generate_next_token()
    with pytest.raises(RuntimeError, match="would make 301, but the model's context is 300"):
        generator.generate_next_token()


def test_a_cancelled_step_can_be_made_again(model):
    generator = generator_for(model, PROMPT, max_length=24)
    generator.generate_next_token()
    generator.set_runtime_option("terminate_session", "1")
    with pytest.raises(RuntimeError, match="cancelled"):
        generator.generate_next_token()
    generator.set_runtime_option("terminate_session", "0")
    assert finish(generator) == PROMPT + greedy(ORACLE, PROMPT, 8)


def test_beams_cannot_be_appended_to_once_they_part(model):
    generator = generator_for(model, PROMPT, num_beams=2)
    generator.generate_next_token()
    with pytest.raises(RuntimeError, match="has become 2 sequences"):
        generator.append_tokens([5])


def test_an_overlay_changes_the_settings(folder):
    config = genai.Config(folder)
    config.overlay('{"search": {"top_k": 7}}')
    options = genai.GeneratorParams(genai.Model(config)).get_search_options()
    assert (options["top_k"], options["max_length"]) == (7, 300)


def test_the_max_length_of_an_overlay_binds(folder):
    config = genai.Config(folder)
    config.overlay('{"search": {"max_length": 4, "past_present_share_buffer": false}}')
    with pytest.raises(RuntimeError, match="7 tokens, but max_length is 4"):
        generator_for(genai.Model(config), PROMPT[:7])


def test_the_providers_of_genai_config_are_used_until_cleared(tmp_path):
    path = save_speaking(ORACLE, tmp_path, "genai") / "genai_config.json"
    settings = json.loads(path.read_text())
    settings["model"]["decoder"]["session_options"]["provider_options"] = [{"reference": {}}]
    path.write_text(json.dumps(settings))
    config = genai.Config(tmp_path)
    assert genai.Model(config).info["device"] == "reference"
    config.clear_providers()
    assert genai.Model(config).info["device"] == "cpu"


def test_a_new_turn_reads_only_what_is_new(folder):
    model = genai.Model(folder)
    messages = [{"role": "user", "content": "Hello there"}]
    first = model.chat(messages, max_new_tokens=10)
    assert first.tokens == greedy(ORACLE, encode("u:Hello there\na:"), 10)
    read_before = model._idle[0].tokens_run()
    messages += [{"role": "assistant", "content": first}, {"role": "user", "content": "Why?"}]
    second = "".join(model.chat(messages, max_new_tokens=6, stream=True))
    prompt = encode(f"u:Hello there\na:{first}\nu:Why?\na:")
    assert second == decode(greedy(ORACLE, prompt, 6))
    # The first answer's last token, the new turn, and all but the last of the new answer.
    assert model._idle[0].tokens_run() - read_before == 1 + len("\nu:Why?\na:") + 5


def test_threads_share_a_model(model):
    prompts = [PROMPT[:length] for length in range(1, 13)]
    with concurrent.futures.ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda p: model.generate(p, max_new_tokens=8).tokens, prompts))
    assert results == [greedy(ORACLE, prompt, 8) for prompt in prompts]
