"""Synthetic speech with known words, for the benchmark and tests/full."""

from __future__ import annotations

import re
from functools import cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from bench.models import cached, piper_voice_path

Samples = NDArray[np.float32]

VOICE_RATE = 22050
SENTENCES = Path(__file__).with_name("sentences.txt").read_text().splitlines()


@cache
def spoken_sentences() -> list[Samples]:
    """Each of SENTENCES, at VOICE_RATE."""
    with np.load(cached("sentences.npz", _speak)) as archive:
        return [archive[f"arr_{index}"] for index in range(len(SENTENCES))]


def _speak(path: Path) -> None:
    from piper import PiperVoice, SynthesisConfig

    voice = PiperVoice.load(piper_voice_path())
    steady = SynthesisConfig(noise_scale=0, noise_w_scale=0)
    pieces = ([one.audio_float_array for one in voice.synthesize(s, steady)] for s in SENTENCES)
    np.savez(path, *(np.concatenate(piece) / 2 for piece in pieces))


def passage(first: int, count: int, rate: int = 16000) -> tuple[Samples, str]:
    """Some sentences with a breath after each, and their text."""
    from scipy.signal import resample_poly

    chosen = [(first + index) % len(SENTENCES) for index in range(count)]
    breath = np.zeros(VOICE_RATE // 3, np.float32)
    samples = np.concatenate([part for at in chosen for part in (spoken_sentences()[at], breath)])
    resampled: Samples = resample_poly(samples, rate, VOICE_RATE).astype(np.float32)
    return resampled, " ".join(SENTENCES[at] for at in chosen)


def word_error_rate(heard: str, spoken: str) -> float:
    """Edits for each spoken word, whatever the case and the punctuation."""
    found, wanted = (re.findall(r"[a-z0-9']+", text.lower()) for text in (heard, spoken))
    edits = list(range(len(found) + 1))
    for word in wanted:
        above, edits = edits, [edits[0] + 1]
        for index, other in enumerate(found):
            edits.append(min(above[index] + (word != other), above[index + 1] + 1, edits[-1] + 1))
    return edits[-1] / len(wanted)
