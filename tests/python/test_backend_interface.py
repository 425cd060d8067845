"""`ferrule.backend`, as `onnx.backend.base` describes it."""

import ferrule
import numpy as np
import onnx
import pytest
from ferrule import backend
from onnx import helper
from small_models import X, assert_same, negate_and_double


@pytest.mark.parametrize("inputs", [X, [X], {"x": X}])
def test_outputs_are_indexed_by_position_and_by_name(inputs):
    outputs = backend.prepare(onnx.load_from_string(negate_and_double())).run(inputs)
    assert_same([outputs[0], outputs["z"]], [-X, 2 * X])


def test_keywords_reach_the_session():
    prepared = backend.prepare(
        negate_and_double(), providers=["reference"], intra_op_num_threads=1, rtol=0.1
    )
    assert prepared.session.get_providers() == ["reference"]
    assert prepared.session.get_session_options().intra_op_num_threads == 1


def test_a_model_or_a_node_runs_in_one_call():
    assert_same(backend.run_model(negate_and_double(), [X])[0], -X)
    clip = helper.make_node("Clip", ["x", "", "max"], ["y"])
    assert_same(backend.run_node(clip, [X, np.float32(2)])[0], np.minimum(X, 2))
    old_clip = helper.make_node("Clip", ["x"], ["y"], min=0.0)
    assert_same(backend.run_node(old_clip, [X], opset_version=9)[0], np.maximum(X, 0))


def test_only_the_cpu_is_a_device():
    assert [backend.supports_device(name) for name in ("CPU", "CUDA:1")] == [True, False]
    with pytest.raises(ferrule.errors.NotImplemented, match="CUDA"):
        backend.prepare(negate_and_double(), "CUDA")


def test_surplus_inputs_are_an_error():
    with pytest.raises(ValueError, match="got 2 inputs"):
        backend.run_model(negate_and_double(), [X, X])
