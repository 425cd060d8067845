"""find_speech.py RESULTS.npz AUDIO.npy: finds the speech in 16 kHz audio with silero-vad."""

import sys

import numpy as np
import torch
from silero_vad import get_speech_timestamps, load_silero_vad

results_file, audio_file = sys.argv[1:]
audio = torch.from_numpy(np.load(audio_file))
model = load_silero_vad(onnx=True)
np.savez(
    results_file,
    spans=[(span["start"], span["end"]) for span in get_speech_timestamps(audio, model)],
    probabilities=model.audio_forward(audio, 16000),
    probabilities_at_8_khz=model.audio_forward(audio[::2], 8000),
)
