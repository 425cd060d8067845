"""whisper-tiny hears what it does in `transformers`."""

import itertools
import subprocess

import numpy as np
import psutil
import pytest
import soundfile
import torch
import transformers
from command import COMMAND, as_json
from decoder_driver import mel_features
from ferrule import genai
from gpus import gpu
from scipy.signal import resample_poly

from bench.language_models import WHISPER, checkpoint_path, export_path
from bench.speech.recordings import passage, word_error_rate

PLAIN = {"temperature_step": 0}
GERMAN = "Guten Morgen. Ich wohne in Berlin und ich habe einen kleinen Hund."


@pytest.fixture(scope="module")
def oracle():
    path = checkpoint_path(WHISPER)
    model = transformers.WhisperForConditionalGeneration.from_pretrained(path, dtype=torch.float32)
    return model.eval(), transformers.WhisperProcessor.from_pretrained(path)


@pytest.fixture(scope="module", params=["merged", "pair", "genai"])
def model(request):
    if request.param == "genai":
        return genai.Model(export_path("whisper-genai"))
    name = "decoder_model_merged.onnx" if request.param == "merged" else "decoder_model.onnx"
    return genai.Model(export_path("whisper-optimum") / name)


def by_transformers(oracle, samples, **options):
    model, processor = oracle
    shape = {"truncation": False, "padding": "longest"} if len(samples) > 480000 else {}
    features = processor(
        samples, sampling_rate=16000, return_tensors="pt", return_attention_mask=True, **shape
    )
    return model.generate(**features, return_timestamps=True, return_segments=True, **options)


def assert_same_segments(transcript, expected):
    wanted = expected["segments"][0]
    assert [one.tokens for one in transcript.segments] == [
        [token for token in one["tokens"].tolist() if token < 50257] for one in wanted
    ]
    times = [(float(one["start"]), float(one["end"])) for one in wanted]
    np.testing.assert_allclose([(one.start, one.end) for one in transcript.segments], times)


def clip(first, count):
    """With silence after it, so that no timestamp is past its end."""
    return np.pad(passage(first, count)[0], (0, 8000))


@pytest.mark.parametrize("bands", [80, 128])
@pytest.mark.parametrize("count", [1, 12])
def test_mel_features(bands, count):
    samples = passage(0, count)[0][:480000]
    extractor = transformers.WhisperFeatureExtractor(feature_size=bands)
    expected = extractor(samples, sampling_rate=16000).input_features[0]
    np.testing.assert_allclose(mel_features(samples, bands, 3000), expected, rtol=0, atol=1e-4)


@pytest.mark.parametrize("beams", [1, 4])
def test_tokens_and_the_times_of_segments(model, oracle, beams):
    assert model.info["in_place"]
    for first, count in ((0, 1), (3, 3), (10, 5)):
        samples = clip(first, count)
        transcript = model.transcribe(samples, num_beams=beams, **PLAIN)
        assert_same_segments(transcript, by_transformers(oracle, samples, num_beams=beams))
        assert transcript.language == "en"


@pytest.mark.parametrize("beams", [1, 3])
def test_the_times_of_words(model, oracle, beams):
    samples = clip(20, 5)
    result = by_transformers(oracle, samples, return_token_timestamps=True, num_beams=beams)
    outputs = [{"tokens": result["sequences"], "token_timestamps": result["token_timestamps"]}]
    _, expected = oracle[1].tokenizer._decode_asr(
        outputs, return_timestamps="word", return_language=False, time_precision=0.02
    )
    segments = model.transcribe(samples, word_timestamps=True, num_beams=beams, **PLAIN).segments
    words = [word for segment in segments for word in segment.words]
    assert [word.word for word in words] == [chunk["text"] for chunk in expected["chunks"]]
    times = [chunk["timestamp"] for chunk in expected["chunks"]]
    np.testing.assert_allclose([(word.start, word.end) for word in words], times, atol=0.04)


def test_another_language_a_translation_and_a_prompt(model, oracle, tmp_path):
    subprocess.run(
        ["espeak-ng", "-v", "de", "-s", "130", "-w", tmp_path / "a.wav", GERMAN], check=True
    )
    samples, rate = soundfile.read(tmp_path / "a.wav")
    samples = np.pad(resample_poly(samples, 16000, rate).astype(np.float32), (0, 16000))
    transcript = model.transcribe(samples, **PLAIN)
    assert transcript.language == "de"
    assert_same_segments(transcript, by_transformers(oracle, samples))
    translated = model.transcribe(samples, task="translate", language="de", **PLAIN)
    assert_same_segments(
        translated, by_transformers(oracle, samples, task="translate", language="de")
    )
    assert translated.text != transcript.text

    samples, prompt = clip(0, 1), "THE FAIRY LEFT THE HARBOUR."
    ids = oracle[1].get_prompt_ids(prompt, return_tensors="pt")
    prompted = model.transcribe(samples, initial_prompt=prompt, **PLAIN)
    assert_same_segments(prompted, by_transformers(oracle, samples, prompt_ids=ids))
    assert prompted.text != model.transcribe(samples).text


@pytest.mark.parametrize("weights", ["int8", "int4"])
@pytest.mark.parametrize("export", ["whisper-optimum", "whisper-genai"])
def test_quantised_weights(export, weights):
    samples, spoken = passage(5, 10)
    heard = genai.Model(export_path(export), weights=weights).transcribe(samples).text
    assert word_error_rate(heard, spoken) < 0.1


def test_words_have_the_same_times_on_a_gpu():
    def words(providers):
        model = genai.Model(export_path("whisper-optimum"), providers=providers)
        (segment,) = model.transcribe(clip(0, 1), word_timestamps=True).segments
        return segment.words

    assert words([gpu(strict=1)]) == words(["cpu"])


def with_pauses(rate, hiss):
    """Ten minutes of samples, their words, and where the pauses are in seconds."""
    parts, texts, pauses, first = [], [], [], 0
    for count, seconds in itertools.cycle([(6, 45), (3, 8), (9, 20), (2, 70), (5, 4), (8, 33)]):
        samples, text = passage(first, count, rate)
        start = (sum(map(len, parts)) + len(samples)) / rate
        parts += [samples, np.zeros(seconds * rate, np.float32)]
        texts.append(text)
        pauses.append((start, start + seconds))
        first += count
        if start + seconds >= 600:
            break
    samples = np.concatenate(parts)
    samples += hiss * np.random.default_rng(0).standard_normal(len(samples), np.float32)
    return samples, " ".join(texts), pauses


@pytest.mark.parametrize("hiss", [0, 0.003], ids=["clean", "hiss"])
def test_ten_minutes_in_stereo_with_long_pauses(oracle, tmp_path, hiss):
    samples, spoken, pauses = with_pauses(44100, hiss)
    soundfile.write(tmp_path / "long.flac", np.stack([1.2 * samples, 0.8 * samples], 1), 44100)
    result = as_json("transcribe", export_path("whisper-optimum"), tmp_path / "long.flac")
    segments = result["segments"]
    words = [word for segment in segments for word in segment["words"]]
    for timed in (segments, words):
        times = [time for one in timed for time in (one["start"], one["end"])]
        assert times == sorted(times)
        for (begin, end), one in itertools.product(pauses, timed):
            assert min(end, one["end"]) - max(begin, one["start"]) < 1.5, (begin, end, one)

    torch.manual_seed(0)
    expected = by_transformers(
        oracle,
        resample_poly(samples, 16000, 44100).astype(np.float32),
        temperature=(0.0, 0.2, 0.4, 0.6, 0.8, 1.0),
        compression_ratio_threshold=1.35,
        logprob_threshold=-1.0,
        no_speech_threshold=0.6,
    )
    theirs = word_error_rate(
        oracle[1].decode(expected["sequences"][0], skip_special_tokens=True), spoken
    )
    ours = word_error_rate(result["text"], spoken)
    print(f"word error rates: Ferrule {ours:.2%}, transformers {theirs:.2%}")
    assert ours <= theirs + 0.01


def test_memory_does_not_grow_with_the_length(tmp_path):
    soundfile.write(tmp_path / "a.wav", np.tile(passage(0, 30, 48000)[0], 8), 48000)
    command = [COMMAND, "transcribe", export_path("whisper-optimum"), tmp_path / "a.wav"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        watched = psutil.Process(process.pid)
        resident = [watched.memory_info().rss for _ in process.stdout]
    assert process.returncode == 0 and len(resident) > 100
    # The samples of the rest, even at 16 kHz, would take 45 MB.
    assert max(resident[len(resident) // 4 :]) < max(resident[: len(resident) // 4]) + 20e6
