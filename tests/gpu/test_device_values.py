"""Python's `OrtValue` and `IOBinding` with tensors on the GPU."""

import gc

import numpy as np
import pytest
from ferrule import OrtValue
from gpus import NAME, gpu
from harness import make_model
from offloading import X, offloaded
from onnx.helper import make_node

NODES = [make_node("Add", ["x", "x"], ["y"]), make_node("Neg", ["x"], ["z"])]
MODEL = make_model(NODES, {"x": X}, outputs=["y", "z"])


@pytest.fixture
def session():
    return offloaded(MODEL, gpu(strict=1))


def test_a_value_is_a_copy_that_can_be_updated_and_outlives_its_session():
    session, array = offloaded(MODEL, gpu(strict=1, precision="f32")), X.copy()
    value = OrtValue.ortvalue_from_numpy(array, NAME, 0)
    array[...] = 0
    assert (value.device_name(), value.shape(), value.data_type()) == (
        NAME,
        [3, 4],
        "tensor(float)",
    )
    np.testing.assert_array_equal(session.run(["y"], {"x": value})[0], 2 * X)
    value.update_inplace(X + 1)
    np.testing.assert_array_equal(session.run(["z"], {"x": value})[0], -(X + 1))
    del session
    gc.collect()
    np.testing.assert_array_equal(value.numpy(), X + 1)
    np.testing.assert_array_equal(offloaded(MODEL, "cpu").run(["z"], {"x": value})[0], -(X + 1))


def test_each_output_goes_where_it_is_bound(session):
    binding = session.io_binding()
    binding.bind_cpu_input("x", X)
    binding.bind_output("y", NAME)
    binding.bind_output("z")
    session.run_with_iobinding(binding)
    assert [value.device_name() for value in binding.get_outputs()] == [NAME, "cpu"]
    np.testing.assert_array_equal(binding.copy_outputs_to_cpu(), [2 * X, -X])


def test_a_state_may_be_both_input_and_output(session):
    state = OrtValue.ortvalue_from_numpy(X, NAME)
    negated = OrtValue.ortvalue_from_shape_and_type(X.shape, np.float32, NAME)
    binding = session.io_binding()
    binding.bind_ortvalue_input("x", state)
    binding.bind_ortvalue_output("y", state)
    binding.bind_ortvalue_output("z", negated)
    for _ in range(3):
        session.run_with_iobinding(binding)
    np.testing.assert_array_equal([state.numpy(), negated.numpy()], [8 * X, -4 * X])


def test_a_program_for_a_gpu_still_runs_where_the_session_fell_back():
    session = offloaded(MODEL, "cpu")
    target = OrtValue.ortvalue_from_shape_and_type(X.shape, np.float32, NAME)
    binding = session.io_binding()
    binding.bind_ortvalue_input("x", OrtValue.ortvalue_from_numpy(X, NAME))
    binding.bind_ortvalue_output("y", target)
    binding.bind_output("z", NAME)
    session.run_with_iobinding(binding)
    np.testing.assert_array_equal(binding.copy_outputs_to_cpu(), [2 * X, -X])


def test_a_target_of_the_wrong_shape_is_an_error(session):
    binding = session.io_binding()
    binding.bind_cpu_input("x", X)
    binding.bind_ortvalue_output("y", OrtValue.ortvalue_from_shape_and_type([2], np.float32, NAME))
    with pytest.raises(RuntimeError, match=r"float32 \[3,4\], but the tensor given .* \[2\]"):
        session.run_with_iobinding(binding)


def test_device_memory_has_no_address(session):
    with pytest.raises(RuntimeError, match="numpy"):
        OrtValue.ortvalue_from_numpy(X, NAME).data_ptr()
    with pytest.raises(RuntimeError, match="bind an OrtValue"):
        session.io_binding().bind_input("x", NAME, 0, np.float32, X.shape, 4096)
