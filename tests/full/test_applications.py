"""Programs written for onnxruntime run unchanged on Ferrule, and get the same results."""

import numpy as np
from side_by_side import run_program

from bench import programs


def test_rapidocr_reads_a_page(tmp_path):
    comparison = run_program(*programs.read_page(tmp_path))
    assert comparison.sessions == 3
    assert tuple(comparison.actual["lines"]) == programs.LINES
    comparison.assert_agrees()


def test_silero_vad_finds_speech(tmp_path):
    comparison = run_program(*programs.find_speech(tmp_path))
    assert comparison.runs == 3 * comparison.actual["probabilities"].size
    starts, ends = comparison.actual["spans"].T
    assert np.sum(starts[1:] - ends[:-1] > 8000) == len(programs.SENTENCES) - 1
    comparison.assert_agrees()


def test_piper_speaks(tmp_path):
    comparison = run_program(*programs.speak(tmp_path))
    assert comparison.runs == len(comparison.actual) == len(programs.SENTENCES)
    # The voice magnifies rounding: on ONNX Runtime, a noise_scale of 1e-6 in place of 0 moves
    # samples by 6e-5 of the loudest. This bound is 60 dB below the loudest.
    comparison.assert_agrees(1e-3)


def test_scikit_learn_pipelines_predict(tmp_path):
    comparison = run_program(*programs.predict_digits(tmp_path))
    assert comparison.sessions == comparison.runs == 4
    comparison.assert_agrees()
