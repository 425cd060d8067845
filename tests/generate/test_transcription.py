"""Transcription with a tiny Whisper, against plain searches over its NumPy logits."""

import itertools
import json
import zlib

import decoder_driver
import numpy as np
import pytest
from ferrule import genai
from speaking import LETTERS, save_speaking
from testing_provider import Provider
from tiny_models import TinyLlama
from tiny_whisper import END, FIRST_TIME, TICKS, TOKEN, TinyWhisper, babble, mel_features

TINY = TinyWhisper()
GREEDY = {"temperature_step": 0, "no_speech_threshold": 1}
WINDOW = TICKS * 320


@pytest.fixture(scope="module", params=TINY.styles)
def folder(request, tmp_path_factory):
    return TINY.save(tmp_path_factory.mktemp("whisper"), request.param)


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return genai.Model(TINY.save(tmp_path_factory.mktemp("whisper")))


def prompt_for(language, task="transcribe", earlier=""):
    before = [TOKEN["startofprev"], *map(LETTERS.index, " " + earlier)] if earlier else []
    return [*before, TINY.start_token, TOKEN[language], TOKEN[task]]


def expected(samples, prompt):
    """(start, end, text, the ticks that each letter spans) for each segment, window by window."""
    segments, offset = [], 0
    while offset * 320 < len(samples):
        window = samples[offset * 320 :][:WINDOW]
        ticks = -(-len(window) // 320)
        new, _ = TINY.hear(window, prompt)
        ends = offset + np.array(TINY.token_ends(window, prompt, new))
        marks = [at for at, token in enumerate(new) if token >= FIRST_TIME]
        if len(marks) == 1:
            marks, new = [*marks, len(new)], [*new, FIRST_TIME + ticks]
        for first, last in zip(marks[::2], marks[1::2], strict=False):
            start, end = (min(new[at] - FIRST_TIME, ticks) for at in (first, last))
            text = "".join(LETTERS[token] for token in new[first + 1 : last] if token < END)
            if start < ticks and text.strip():
                spans = [(ends[at - 1], ends[at]) for at in range(first + 1, last)]
                segments.append(((offset + start) / 50, (offset + end) / 50, text, spans))
        offset += end if len(marks) % 2 else ticks
    return segments


def heard(transcript):
    return [(one.start, one.end, one.text) for one in transcript.segments]


@pytest.mark.parametrize(("bands", "count"), [(80, 48000), (128, 20001), (80, 100)])
def test_mel_features(bands, count):
    samples = babble(3)[-count:] + np.float32(1e-3)
    features = decoder_driver.mel_features(samples, bands, 300)
    np.testing.assert_allclose(features, mel_features(samples, bands, 300), atol=1e-5)


def test_a_recording_of_several_windows(folder):
    model, samples = genai.Model(folder), babble(8.3)
    assert model.info["in_place"] and model.info["takes_speech"], model.info["why_not_in_place"]
    transcript = model.transcribe(samples, **GREEDY)
    assert transcript.language == TINY.language_of(samples[:WINDOW])
    wanted = expected(samples, prompt_for(transcript.language))
    assert len(wanted) >= 3
    assert heard(transcript) == [segment[:3] for segment in wanted]
    assert transcript.text == "".join(segment[2] for segment in wanted).strip()


def without_attention():
    return [Provider()(ops="MatMul")]


@pytest.mark.parametrize("providers", [lambda: ["cpu"], without_attention], ids=["cpu", "plain"])
def test_the_times_of_words(folder, providers):
    """In Japanese each letter is a word, but for punctuation."""
    model, samples = genai.Model(folder, providers=providers()), babble(3, seed=1)
    assert model.info["in_place"] == (providers is not without_attention)
    segment = model.transcribe(samples, language="ja", word_timestamps=True, **GREEDY).segments[0]
    _, _, text, spans = expected(samples, prompt_for("ja"))[0]
    assert "".join(word.word for word in segment.words) == text and len(segment.words) > 1
    first = 0
    for word in segment.words:
        last = first + len(word.word) - 1
        assert (word.start, word.end) == (spans[first][0] / 50, spans[last][1] / 50)
        first = last + 1


def test_the_task_and_the_initial_prompt_lead_the_tokens(model):
    samples = babble(3, seed=2)
    results = set()
    for task, earlier in itertools.product(["transcribe", "translate"], ["", "Oslo"]):
        options = {"language": "DE-at", "task": task, "initial_prompt": earlier}
        found = heard(model.transcribe(samples, **options, **GREEDY))
        assert found == [one[:3] for one in expected(samples, prompt_for("de", task, earlier))]
        results.add(tuple(found))
    assert len(results) == 4


def test_beams_give_the_same_in_place_and_as_exported(folder):
    def with_beams(beams, providers=None):
        model = genai.Model(folder, providers=providers)
        return model.transcribe(babble(5), num_beams=beams, word_timestamps=True, **GREEDY)

    assert with_beams(4) == with_beams(4, without_attention()) != with_beams(1)


def test_a_hotter_try_follows_one_that_is_unlikely_or_repeats_itself(model):
    samples = babble(3, seed=4)
    new, mean = TINY.hear(samples, prompt_for("en"))
    text = "".join(LETTERS[token] for token in new if token < END).encode()
    ratio = len(text) / len(zlib.compress(text))

    def first_segment(**options):
        content = {"logprob_threshold": -np.inf, "compression_ratio_threshold": np.inf}
        options = content | {"language": "en", "no_speech_threshold": 1} | options
        return heard(model.transcribe(samples, **options))[0]

    greedy = expected(samples, prompt_for("en"))[0][:3]
    assert first_segment(logprob_threshold=mean - 0.01) == greedy
    assert first_segment(compression_ratio_threshold=ratio + 0.01) == greedy
    assert first_segment(compression_ratio_threshold=ratio - 0.01) != greedy
    assert first_segment(temperature=1, seed=1) == first_segment(temperature=1, seed=1)
    assert first_segment(temperature=1, seed=1) != first_segment(temperature=1, seed=2)


def test_a_window_is_dropped_if_it_may_be_no_speech_and_its_text_is_unlikely(model):
    samples = babble(3, seed=5)
    logits = TINY.decode(samples, [TINY.start_token])[0][-1]
    chance = np.exp(logits[TOKEN["nospeech"]] - np.logaddexp.reduce(logits))
    _, mean = TINY.hear(samples, prompt_for("en"))
    for factor, change in itertools.product([0.99, 1.01], [-0.01, 0.01]):
        options = {"no_speech_threshold": factor * chance, "logprob_threshold": mean + change}
        segments = model.transcribe(samples, language="en", temperature_step=0, **options).segments
        assert (not segments) == (factor < 1 and change > 0)


@pytest.mark.parametrize("hiss", [0, 0.01])
def test_pauses_have_no_text(model, hiss):
    samples = np.concatenate([np.zeros(112000), babble(2), np.zeros(160000), babble(2, seed=1)])
    samples += hiss * np.random.default_rng(0).standard_normal(len(samples))
    options = {"temperature_step": 0, "word_timestamps": True}
    segments = model.transcribe(samples, **options).segments
    assert {segment.start > 15 for segment in segments} == {False, True}
    for one in [*segments, *(word for segment in segments for word in segment.words)]:
        assert 6 <= one.start <= one.end <= 10 or 18 <= one.start <= one.end <= 21
    silence = model.transcribe(samples[:112000])
    assert (silence.text, silence.language, silence.segments) == ("", None, [])


def test_a_window_ends_at_a_pause_and_a_click_is_no_sound(tmp_path):
    model = genai.Model(TinyWhisper(ticks=400).save(tmp_path))
    samples = np.concatenate([np.zeros(48000), babble(1), np.zeros(64000), babble(1, seed=1)])
    samples[[100, 96000]] = 0.9
    segments = model.transcribe(samples, temperature_step=0).segments
    assert {segment.start > 5 for segment in segments} == {False, True}
    assert all(2.5 < s.start < s.end < 4.5 or 7.5 < s.start < s.end <= 9 for s in segments)


def test_samples_of_other_rates_types_and_channels(model):
    wanted = heard(model.transcribe(babble(3), **GREEDY))[:2]
    stereo = np.stack([babble(3, rate=48000) * gain for gain in (0.5, 1.5)])
    for samples in (stereo, stereo.T, (stereo.T * 2**31).astype(np.int32)):
        assert heard(model.transcribe(samples, sample_rate=48000, **GREEDY))[:2] == wanted


def test_weights_are_quantised(folder):
    exact, rounded = (genai.Model(folder, weights=weights) for weights in (None, "int4"))
    assert rounded.info["in_place"]
    assert exact.transcribe(babble(5), **GREEDY) != rounded.transcribe(babble(5), **GREEDY)


@pytest.mark.parametrize(
    ("samples", "options", "error", "message"),
    [
        (babble(1), {"language": "xx"}, RuntimeError, 'no language "xx". Its codes are: de en ja'),
        (babble(1), {"task": "sing"}, RuntimeError, 'task is "sing"'),
        (babble(1), {"beams": 2}, RuntimeError, 'option "beams": they are num_beams'),
        (babble(1), {"num_beams": 0}, RuntimeError, "num_beams is 0"),
        (babble(1), {"temperature": (0, 1)}, TypeError, "temperature takes a number"),
        (babble(1), {"initial_prompt": "a<|en|>"}, RuntimeError, r"special token <\|en\|>"),
        (babble(1), {"sample_rate": 16}, RuntimeError, "at 16 Hz"),
        (np.append(babble(1), np.nan), {}, RuntimeError, "the sample at 1.00 s is nan"),
        (babble(1) * 32767, {}, RuntimeError, "samples go from -1 to 1"),
        (np.zeros(0), {}, ValueError, "no samples"),
        (np.zeros((80, 3000)), {}, ValueError, "a few channels"),
        (b"RIFF", {}, TypeError, "samples are floats"),
    ],
)
def test_a_bad_request_names_the_cause(model, samples, options, error, message):
    with pytest.raises(error, match=message):
        model.transcribe(samples, **options)


def test_speech_and_text_models_are_told_apart(model, tmp_path):
    with pytest.raises(RuntimeError, match="takes speech"):
        model.generate("hello")
    with pytest.raises(RuntimeError, match="only Whisper can transcribe"):
        genai.Model(save_speaking(TinyLlama(), tmp_path)).transcribe(babble(1))


def test_a_model_of_english_alone_has_no_language_in_its_prompt(tmp_path):
    model = genai.Model(TINY.save(tmp_path, is_multilingual=False))
    transcript = model.transcribe(babble(3), **GREEDY)
    assert heard(transcript) == [one[:3] for one in expected(babble(3), [TINY.start_token])]
    assert transcript.language == "en"
    with pytest.raises(RuntimeError, match="cannot translate"):
        model.transcribe(babble(1), task="translate")


def test_alignment_heads_that_the_model_lacks_are_ignored(tmp_path, capfd):
    TINY.save(tmp_path, alignment_heads=[[9, 0]])
    segments = genai.Model(tmp_path).transcribe(babble(3), word_timestamps=True, **GREEDY).segments
    assert segments[0].words and "1 of its alignment_heads" in capfd.readouterr().err
    (tmp_path / "generation_config.json").write_text(json.dumps({"alignment_heads": [[1]]}))
    with pytest.raises(RuntimeError, match="a layer and a head"):
        genai.Model(tmp_path)
