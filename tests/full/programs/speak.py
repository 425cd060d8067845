"""speak.py RESULTS.npz VOICE.onnx TEXT: speaks each sentence with piper, without noise."""

import sys

import numpy as np
from piper import PiperVoice, SynthesisConfig

results_file, voice, text = sys.argv[1:]
sentences = PiperVoice.load(voice).synthesize(text, SynthesisConfig(noise_scale=0, noise_w_scale=0))
np.savez(results_file, *(sentence.audio_float_array for sentence in sentences))
