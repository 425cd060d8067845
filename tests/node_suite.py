"""The onnx package's tests of single operators, and how their results are judged."""

import fnmatch
import pickle
import warnings
from pathlib import Path

import numpy as np
import onnx
from harness import assert_same, by_onnx, by_onnxruntime
from onnx import numpy_helper
from onnx.backend.test.loader import load_model_tests

REFUSALS = [
    line.split()[0]
    for line in (Path(__file__).parent / "ops/node_suite_refusals.txt").read_text().splitlines()
    if not line.startswith("#")
]

# The expected values come from NumPy's generator, which ONNX does not prescribe.
RANDOM = ("test_bernoulli*", "test_training_dropout", "test_training_dropout_[dm]*")


def by_float64_fft(_model, feeds):
    spectrum = np.fft.ifft(feeds["x"].astype(float) @ [1, 1j], axis=1)
    return [np.stack([spectrum.real, spectrum.imag], axis=-1).astype(np.float32)]


# Cases whose stored values are not those of their model, and what judges them instead.
WRONG_IN_THE_SUITE = {
    # The values count taps that overhang the padding, which ONNX Runtime and PyTorch do not.
    "test_averagepool_3d_dilations_large_count_include_pad_is_1_ceil_mode_is_True": by_onnxruntime,
    # They are those of LogSoftmax itself. Its old expansions add a tiny number to 1 and lose it.
    "test_logsoftmax_small_log_probability_float[36]*_expanded": by_onnx,
    "test_logsoftmax_small_log_probability_float[36]*_expanded_ver18": by_onnx,
    # Where the exact result is 0, they hold the noise of a float32 FFT, beyond the tolerance.
    "test_dft_inverse": by_float64_fft,
    "test_dft_inverse_opset19": by_float64_fft,
}


def matches(name, patterns):
    return any(fnmatch.fnmatchcase(name, pattern) for pattern in patterns)


def as_arrays(value):
    if isinstance(value, list | tuple):
        return [as_arrays(item) for item in value]
    if isinstance(value, onnx.TensorProto):
        return numpy_helper.to_array(value)
    return None if value is None else np.asarray(value)


def generate_cases():
    with warnings.catch_warnings(), np.errstate(all="ignore"):
        warnings.simplefilter("ignore")
        cases = load_model_tests(kind="node")
    return {c.name: (c.model, as_arrays(c.data_sets), c.rtol, c.atol) for c in cases}


def node_cases(config):
    """By name. Generating them takes a quarter of a minute, so they are kept between runs."""
    path = config.cache.mkdir("node_suite") / f"{onnx.__version__}.pickle"
    if not path.exists():
        path.with_suffix(".part").write_bytes(pickle.dumps(generate_cases()))
        path.with_suffix(".part").replace(path)
    return pickle.loads(path.read_bytes())


def compare(actual, expected, rtol, atol):
    """With the tolerances of the suite's own runner, which allows two steps of bfloat16."""
    for result, wanted in zip(actual, expected, strict=True):
        is_bfloat16 = isinstance(wanted, np.ndarray) and wanted.dtype.name == "bfloat16"
        assert_same(result, wanted, max(rtol, 2**-6) if is_bfloat16 else rtol, atol)


def check_case(name, case, run):
    """`run` gives the results for some feeds."""
    model, data_sets, rtol, atol = case
    for inputs, expected in data_sets:
        feeds = {port.name: x for port, x in zip(model.graph.input, inputs, strict=True)}
        for pattern, judge in WRONG_IN_THE_SUITE.items():
            expected = judge(model, feeds) if matches(name, [pattern]) else expected
        actual = run(feeds)
        if matches(name, RANDOM):
            assert [(a.shape, a.dtype) for a in actual] == [(e.shape, e.dtype) for e in expected]
        else:
            compare(actual, expected, rtol, atol)
