"""The onnx package's tests of single operators. Each passes, or is a listed refusal."""

import fnmatch
import pickle
import warnings
from pathlib import Path

import numpy as np
import pytest
from ferrule.capi import onnxruntime_pybind11_state as errors
from harness import PROVIDERS, assert_same, by_onnxruntime, run
from onnx.backend.test.loader import load_model_tests

import onnx
from onnx import numpy_helper

REFUSALS = [
    line.split()[0]
    for line in Path(__file__).with_name("node_suite_refusals.txt").read_text().splitlines()
    if not line.startswith("#")
]

# The expected values come from NumPy's generator, which ONNX does not prescribe.
RANDOM = ("test_bernoulli*", "test_training_dropout", "test_training_dropout_[dm]*")

# The suite's values for this case count the taps that overhang the padding, which ONNX Runtime
# and PyTorch do not. So ONNX Runtime supplies them.
WRONG_IN_THE_SUITE = "test_averagepool_3d_dilations_large_count_include_pad_is_1_ceil_mode_is_True"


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


def pytest_generate_tests(metafunc):
    # Generating the cases takes a quarter of a minute, so they are kept between runs.
    path = metafunc.config.cache.mkdir("node_suite") / f"{onnx.__version__}.pickle"
    if not path.exists():
        path.with_suffix(".part").write_bytes(pickle.dumps(generate_cases()))
        path.with_suffix(".part").replace(path)
    cases = pickle.loads(path.read_bytes())
    metafunc.parametrize(("name", "case"), list(cases.items()), ids=list(cases))


def test_node(name, case):
    model, data_sets, rtol, atol = case
    for provider in PROVIDERS:
        for inputs, expected in data_sets:
            feeds = {port.name: x for port, x in zip(model.graph.input, inputs, strict=True)}
            if name == WRONG_IN_THE_SUITE:
                expected = by_onnxruntime(model, feeds)
            if matches(name, REFUSALS):
                with pytest.raises((errors.NotImplemented, errors.InvalidGraph)):
                    run(model, feeds, provider)
            elif matches(name, RANDOM):
                actual = run(model, feeds, provider)
                assert [(a.shape, a.dtype) for a in actual] == [
                    (e.shape, e.dtype) for e in expected
                ]
            else:
                assert_same(run(model, feeds, provider), expected, rtol, atol)
