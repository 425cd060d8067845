"""Feeding a recording to a transcriber, for `Model.transcribe`."""

import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ferrule import _native
from ferrule.genai._errors import as_runtime_error

Audio = str | os.PathLike[str] | ArrayLike

SAMPLE_RATE = 16000
_PIECE_FRAMES = 1 << 16
_MOST_CHANNELS = 64
_TEXT_OPTIONS = ("language", "task", "initial_prompt")


@dataclass(frozen=True)
class Word:
    """Times are in seconds."""

    start: float
    end: float
    word: str


@dataclass(frozen=True)
class Segment:
    start: float
    end: float
    text: str
    words: list[Word]
    """Empty without `word_timestamps`."""
    tokens: list[int] = field(repr=False)
    language: str


@dataclass(frozen=True)
class Transcript:
    segments: list[Segment]

    @property
    def text(self) -> str:
        return "".join(segment.text for segment in self.segments).strip()

    @property
    def language(self) -> str | None:
        """A code such as "en", or None if there was no speech."""
        return self.segments[-1].language if self.segments else None

    def __str__(self) -> str:
        return self.text


class DamagedRecording(RuntimeError):
    """The file is cut off or damaged."""

    transcript: Transcript | None = None
    """Of what came before that, unless the segments were streamed."""


def set_options(transcriber: _native.Transcriber, options: Mapping[str, Any]) -> None:
    for name, value in options.items():
        if value is None:
            continue
        if isinstance(value, str) and name in _TEXT_OPTIONS:
            transcriber.set_text(name, value)
        elif isinstance(value, int | float | np.number | np.bool_) and name not in _TEXT_OPTIONS:
            transcriber.set("random_seed" if name == "seed" else name, float(value))
        else:
            kind = "a str" if name in _TEXT_OPTIONS else "a number"
            raise TypeError(f"the option {name} takes {kind}, not {value!r}")


def _read_file(path: str | os.PathLike[str]) -> Iterator[bytes]:
    from ferrule import _audio

    try:
        with as_runtime_error():
            file = _audio.AudioFile(os.fsencode(path))
            while samples := file.read():
                yield samples
    except RuntimeError as error:
        raise RuntimeError(f"{os.fspath(path)}: {error}") from None
    if file.damage():
        raise DamagedRecording(f"{os.fspath(path)}: {file.damage()}")


def _read_array(audio: ArrayLike, rate: float) -> Iterator[bytes]:
    from ferrule import _audio

    frames = np.asarray(audio)
    if frames.dtype.kind != "f" and frames.dtype not in (np.int16, np.int32):
        raise TypeError(f"samples are floats from -1 to 1, int16 or int32, not {frames.dtype}")
    if frames.ndim not in (1, 2) or (frames.ndim == 2 and min(frames.shape) > _MOST_CHANNELS):
        raise ValueError(f"samples of shape {frames.shape} are not those of a few channels")
    if frames.size == 0:
        raise ValueError("there are no samples")
    frames = frames[:, None] if frames.ndim == 1 else frames
    frames = frames.T if frames.shape[0] < frames.shape[1] else frames
    scale = 1.0 if frames.dtype.kind == "f" else 0.5 ** (8 * frames.itemsize - 1)
    resampler = _audio.Resampler(rate, frames.shape[1])
    for first in [*range(0, len(frames), _PIECE_FRAMES), len(frames)]:
        piece = frames[first : first + _PIECE_FRAMES] * scale
        yield resampler.convert(np.ascontiguousarray(piece, np.float32))


def _found(transcriber: _native.Transcriber) -> Iterator[Segment]:
    while segment := transcriber.next():
        start, end, text, tokens, words = segment
        timed = [Word(*word) for word in words]
        yield Segment(start, end, text, timed, tokens, transcriber.language())


def stream_segments(
    transcriber: _native.Transcriber, audio: Audio, sample_rate: float
) -> Iterator[Segment]:
    if isinstance(audio, str | os.PathLike):
        pieces = _read_file(audio)
    else:
        pieces = _read_array(audio, sample_rate)
    damage = None
    with as_runtime_error():
        try:
            for samples in pieces:
                transcriber.add(samples)
                yield from _found(transcriber)
        except DamagedRecording as error:
            damage = error
        transcriber.finish()
        yield from _found(transcriber)
    if damage:
        raise damage


def collect(stream: Iterator[Segment]) -> Transcript:
    transcript = Transcript([])
    try:
        transcript.segments.extend(stream)
    except DamagedRecording as error:
        error.transcript = transcript
        raise
    return transcript
