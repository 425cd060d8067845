"""Models that onnxruntime's tools have converted give its results through `ferrule.compat`."""

import functools

import numpy as np
import onnxruntime
import pytest
from side_by_side import run_model

from bench.models import model_path
from bench.programs import BATCHES

QUANTIZED = [
    *(
        f"{model}-{form}"
        for model in ("minilm", "resnet18")
        for form in ("dynamic", "qdq", "qoperator")
    ),
    "minilm-published-8bit",
]


def original_of(name):
    return name.partition("-")[0]


def compare(name):
    batches = BATCHES[original_of(name)]()
    comparison = run_model(model_path(name), *batches)
    assert (comparison.sessions, comparison.runs) == (1, len(batches))
    return comparison


@functools.cache
def unconverted_results(model):
    session = onnxruntime.InferenceSession(model_path(model), providers=["CPUExecutionProvider"])
    return [session.run(None, feeds)[0] for feeds in BATCHES[model]()]


def distance(a, b):
    return np.linalg.norm(np.concatenate([(x - y).ravel() for x, y in zip(a, b, strict=True)]))


@pytest.mark.parametrize("name", ["minilm-optimized", "minilm-fused", "resnet18-optimized"])
def test_an_optimised_model_agrees_as_the_original_does(name):
    compare(name).assert_agrees(1e-4)


@pytest.mark.parametrize("name", ["minilm-float16", "resnet18-float16"])
def test_a_float16_model_agrees_to_its_precision(name):
    # An engine may round to float16 after any of about 100 nodes in a row, or not. Each rounding is
    # off by up to 2^-11, and independent errors grow with the root of their number.
    compare(name).assert_agrees(100**0.5 * 2**-11)


@pytest.mark.parametrize("name", QUANTIZED)
def test_a_quantised_model_agrees_to_within_its_own_rounding_noise(name):
    comparison = compare(name)
    actual, expected = list(comparison.actual.values()), list(comparison.expected.values())
    assert [(a.shape, a.dtype) for a in actual] == [(e.shape, e.dtype) for e in expected]
    original = unconverted_results(original_of(name))
    noise = distance(expected, original)
    # The bounds below mean something only while the noise is well below the signal.
    assert noise < distance(original, [0] * len(original)) / 2

    # A difference in a float's last bit can flip a code, which flips many in the next layer. So
    # two correct engines may end with independent noise, and that adds in squares.
    assert distance(actual, expected) <= 2**0.5 * noise
    # A fault would add to the noise, whereas chance moves a sum over thousands of values little.
    assert distance(actual, original) <= 1.1 * noise
