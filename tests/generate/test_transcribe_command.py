"""`ferrule transcribe`, and the audio files that it and `Model.transcribe` read."""

import dataclasses
import io
import json
import os
import pty
import re
import subprocess

import numpy as np
import pytest
import soundfile
from command import COMMAND, error_of, ferrule, shown
from ferrule import genai
from tiny_whisper import TinyWhisper, babble

FLAGS = ["--temp-step", 0, "--no-speech-threshold", 1]
OPTIONS = {"temperature_step": 0, "no_speech_threshold": 1}
FORMATS = {"wav": "PCM_16", "flac": "PCM_24", "mp3": "MPEG_LAYER_III", "ogg": "VORBIS"}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return TinyWhisper().save(tmp_path_factory.mktemp("whisper"))


@pytest.fixture(autouse=True)
def in_its_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    soundfile.write("a.wav", babble(7), 16000, "FLOAT")


def encoded(samples, rate, kind, subtype=None):
    file = io.BytesIO()
    soundfile.write(file, samples, rate, subtype or FORMATS[kind], format=kind)
    return file.getvalue()


def read(path):
    from ferrule import _audio

    file = _audio.AudioFile(os.fsencode(path))
    return np.frombuffer(b"".join(iter(file.read, b"")), np.float32), file.damage()


@pytest.mark.parametrize(
    ("kind", "subtype", "rate", "channels", "error"),
    [
        ("wav", "PCM_U8", 8000, 1, 0.01),
        ("wav", "PCM_24", 96000, 6, 1e-3),
        ("wav", "DOUBLE", 11025, 2, 1e-3),
        ("wav", "ULAW", 8000, 1, 0.01),
        ("flac", "PCM_16", 44100, 2, 1e-3),
        ("mp3", None, 44100, 2, 0.02),
        ("ogg", None, 22050, 1, 0.02),
        ("ogg", "OPUS", 48000, 2, 0.05),
    ],
)
def test_any_rate_depth_and_channels_give_the_same_samples(
    tmp_path, kind, subtype, rate, channels, error
):
    gains = np.linspace(0.5, 1.5, channels) if channels > 1 else [1]
    path = tmp_path / "it's a Récording.TXT"
    path.write_bytes(encoded(np.outer(babble(3, rate=rate), gains), rate, kind, subtype))
    samples, damage = read(path)
    assert (len(samples), damage) == (48000, "")
    assert np.std(samples - babble(3)) < error


def seconds_in(tmp_path, data):
    (tmp_path / "file").write_bytes(data)
    samples, damage = read(tmp_path / "file")
    return len(samples) / 16000, bool(damage)


@pytest.mark.parametrize("kind", ["mp3", "ogg"])
def test_files_that_were_joined_are_read_through(tmp_path, kind):
    parts = [encoded(babble(4, rate=rate), rate, kind) for rate in (44100, 44100, 22050)]
    assert seconds_in(tmp_path, b"".join(parts)) == (pytest.approx(12, abs=0.3), False)


@pytest.mark.parametrize("junk", [b"", bytes(999)], ids=["mid-frame", "zeros"])
def test_an_mp3_without_its_first_frames_is_read_to_its_end(tmp_path, junk):
    """Its bit rate falls, so a guess from the first frames comes out short."""
    noise = np.random.default_rng(0).uniform(-0.5, 0.5, 44100)
    data = encoded(np.concatenate([noise, babble(9, rate=44100) / 99]), 44100, "mp3")
    assert seconds_in(tmp_path, junk + data[999:]) == (pytest.approx(10, abs=0.2), False)


@pytest.mark.parametrize("tag", [b"", b"ID3\3\0\0\0\0\1\0" + bytes(128)], ids=["bare", "tagged"])
def test_reading_a_cut_or_joined_mp3_prints_nothing(tmp_path, capfd, tag):
    data = encoded(babble(4, rate=44100), 44100, "mp3")
    assert seconds_in(tmp_path, tag + data[: len(data) // 2])[1]
    assert seconds_in(tmp_path, tag + data + data) == (pytest.approx(8, abs=0.2), False)
    assert capfd.readouterr() == ("", "")


def test_rf64_tells_whether_it_is_whole(tmp_path):
    data = encoded(babble(4), 16000, "rf64", "PCM_16")
    assert seconds_in(tmp_path, data) == (4, False)
    assert seconds_in(tmp_path, data[:-32000]) == (3, True)


def test_compressed_wav_on_a_pipe_ends_where_its_bytes_do(folder):
    data = bytearray(encoded(babble(4), 16000, "wav", "MS_ADPCM"))
    size = data.index(b"data") + 4
    data[4:8] = data[size : size + 4] = b"\xff" * 4
    assert b"00:00:04 of audio" in ferrule("transcribe", folder, "-", stdin=data).stderr


def test_a_channel_that_is_wired_backwards_does_not_cancel_the_other(tmp_path):
    soundfile.write("b.wav", np.outer(babble(2), [1, -1]), 16000, "FLOAT")
    np.testing.assert_array_equal(read("b.wav")[0], babble(2))


def test_json_has_the_text_the_language_and_the_words(folder):
    wanted = genai.Model(folder).transcribe(babble(7), word_timestamps=True, **OPTIONS)
    fields = ("start", "end", "text", "words")
    segments = [{key: dataclasses.asdict(one)[key] for key in fields} for one in wanted.segments]
    printed = json.loads(shown("transcribe", folder, "a.wav", "--format", "JSON", *FLAGS))
    assert printed == {"text": wanted.text, "language": wanted.language, "segments": segments}


def test_subtitles_have_a_cue_for_each_segment(folder, tmp_path):
    wanted = genai.Model(folder).transcribe("a.wav", **OPTIONS).segments
    times = [f"00:00:{one.start:06.3f} --> 00:00:{one.end:06.3f}" for one in wanted]
    lines = shown("transcribe", folder, "a.wav", *FLAGS).splitlines()
    assert lines == [one.text.replace("\n", " ").strip() for one in wanted]

    assert shown("transcribe", folder, "a.wav", "-o", "a.SRT", *FLAGS) == ""
    cues = [cue.split("\n") for cue in (tmp_path / "a.SRT").read_text().split("\n\n")[:-1]]
    assert [cue[:2] for cue in cues] == [
        [str(n + 1), t.replace(".", ",")] for n, t in enumerate(times)
    ]

    heading, *cues, _ = shown("transcribe", folder, "a.wav", "--format", "vtt", *FLAGS).split(
        "\n\n"
    )
    escaped = [line.replace("&", "&amp;").replace("<", "&lt;") for line in lines]
    assert (heading, cues) == ("WEBVTT", [f"{t}\n{e}" for t, e in zip(times, escaped, strict=True)])


@pytest.mark.parametrize(
    ("kind", "written"), [("vtt", "&lt;i&gt;&amp;  --&gt;"), ("srt", "< i>&  -- >")]
)
def test_words_that_look_like_markup_stay_text(tmp_path, kind, written):
    tokenizer = TinyWhisper().save(tmp_path / "model") / "tokenizer.json"
    tokenizer.write_text(tokenizer.read_text().replace('"a":', '"<i>&\\n\\n-->":'))
    subtitles = shown("transcribe", "model", "a.wav", "--format", kind, *FLAGS)
    assert written in subtitles and "<i>" not in subtitles
    assert subtitles.count("-->") == subtitles.count("\n00:00:")


@pytest.mark.parametrize("kind", FORMATS)
def test_standard_input_reads_as_a_file_does(folder, tmp_path, kind):
    (tmp_path / "b").write_bytes(data := encoded(babble(7, rate=22050), 22050, kind))
    from_file = shown("transcribe", folder, "b", *FLAGS)
    assert shown("transcribe", folder, "-", *FLAGS, stdin=data) == from_file != ""


def test_segments_come_while_a_wav_of_unknown_length_still_arrives(folder):
    data = bytearray(encoded(babble(7), 16000, "wav"))
    data[4:8] = data[40:44] = b"\xff" * 4  # As ffmpeg leaves them.
    command = [COMMAND, "transcribe", folder, "-", *map(str, FLAGS)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        process.stdin.write(data)
        process.stdin.flush()
        assert process.stdout.readline()
        process.communicate(timeout=60)
    assert process.returncode == 0


@pytest.mark.parametrize("kind", FORMATS)
def test_a_file_that_is_cut_off_is_transcribed_as_far_as_it_goes(folder, tmp_path, kind):
    data = encoded(babble(40, rate=22050), 22050, kind)
    (tmp_path / "cut").write_bytes(data := data[: len(data) // 2])
    for source in ("cut", "-"):
        result = ferrule("transcribe", folder, source, *FLAGS, stdin=data, status=1)
        assert result.stdout and re.search(
            rb"cut off or damaged: [12]\d\.\d s of it", result.stderr
        )
    with pytest.raises(genai.DamagedRecording, match="cut off") as raised:
        genai.Model(folder).transcribe("cut", **OPTIONS)
    assert raised.value.transcript.segments[-1].end > 10


@pytest.mark.parametrize(
    ("contents", "message"),
    [
        (b"", "it is empty"),
        (encoded(np.zeros(0), 16000, "wav"), "it is empty of samples"),
        (encoded(babble(1), 16000, "wav")[:30], "a WAV file, but is cut off"),
        (encoded(babble(1), 16000, "wav")[:44], "cut off before its first sample"),
        (encoded(np.zeros(0), 16000, "wav") + bytes(9999), "before it can finish.*ffmpeg"),
        (np.random.default_rng(0).bytes(999_999), "it is not audio"),
        (b"Dear diary,\r\n" * 99, "it is not audio"),
        (b"\0\0\0\x20ftypM4A " + bytes(99), "M4A or MP4 file.*ffmpeg -i 'my file' -vn"),
        (b"\x1a\x45\xdf\xa3" + bytes(99), "WebM file.*ffmpeg -i 'my file' -vn"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_file_that_will_not_do_names_the_cause(folder, tmp_path, contents, message):
    (tmp_path / "my file").write_bytes(contents)
    assert re.search(
        f"my file: .*{message}", error_of("transcribe", folder, "my file", "-o", "out")
    )
    assert not (tmp_path / "out").exists()
    with pytest.raises(RuntimeError, match=f"my file: .*{message}"):
        genai.Model(folder).transcribe("my file")


def test_other_mistakes_name_the_cause(folder):
    assert "b.wav: cannot read it: No such file" in error_of("transcribe", folder, "b.wav")
    assert "it is a folder" in error_of("transcribe", folder, ".")
    assert "standard input: it is empty" in error_of("transcribe", folder, "-")
    assert 'no language "xx"' in error_of("transcribe", folder, "a.wav", "-l", "xx", status=2)


def test_only_a_terminal_gets_a_progress_bar(folder):
    assert b"%" not in ferrule("transcribe", folder, "a.wav", *FLAGS).stderr
    screen, terminal = pty.openpty()
    command = [COMMAND, "transcribe", folder, "a.wav", "-o", "a.txt", *map(str, FLAGS)]
    subprocess.run(command, stderr=terminal, check=True)
    shares = re.findall(rb"\] +(\d+)% [\d:]+ of 00:00:07", os.read(screen, 1 << 16))
    assert shares[0] == b"0" and int(shares[-1]) > 30


def test_swapped_arguments_are_pointed_out(tmp_path):
    assert "folder comes first" in error_of("transcribe", "talk.wav", tmp_path, status=2)
