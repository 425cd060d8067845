import ferrule
import numpy as np
import pytest
from onnx import helper
from small_models import FLOAT, X, assert_same, model_of, negate_and_double, tensor


@pytest.fixture
def session(engine):
    return engine.InferenceSession(negate_and_double())


def test_outputs_are_allocated_in_the_order_of_binding(session):
    binding = session.io_binding()
    binding.bind_cpu_input("x", X.T)
    binding.bind_output("z")
    binding.bind_output("y", "cpu")
    binding.synchronize_inputs()
    session.run_with_iobinding(binding)
    binding.synchronize_outputs()
    copies = binding.copy_outputs_to_cpu()
    assert_same(copies, [2 * X.T, -X.T])
    copies[0] += 1
    assert_same([value.numpy() for value in binding.get_outputs()], [2 * X.T, -X.T])
    binding.clear_binding_outputs()
    assert binding.get_outputs() == []


@pytest.mark.parametrize("element_type", [np.float32, FLOAT])
def test_memory_bound_by_address_is_used_in_place_at_each_run(session, element_type):
    x, y = X.copy(), np.zeros_like(X)
    binding = session.io_binding()
    binding.bind_input("x", "cpu", 0, element_type, x.shape, x.ctypes.data)
    binding.bind_output("y", "cpu", 0, element_type, y.shape, y.ctypes.data)
    for _ in range(2):
        x += 1
        session.run_with_iobinding(binding)
        assert_same(y, -x)
    assert binding.get_outputs()[0].data_ptr() == y.ctypes.data


def test_values_are_bound(engine, session):
    z = engine.OrtValue.ortvalue_from_shape_and_type([2, 2], np.float32)
    binding = engine.IOBinding(session)
    binding.bind_ortvalue_input("x", engine.OrtValue.ortvalue_from_numpy(X))
    binding.bind_ortvalue_output("z", z)
    binding.bind_output("y")
    session.run_with_iobinding(binding, engine.RunOptions())
    assert_same([z.numpy(), binding.get_outputs()[1].numpy()], [2 * X, -X])


def test_mistakes_are_reported(engine, session):
    binding = session.io_binding()
    with pytest.raises(RuntimeError, match="typo"):
        binding.bind_cpu_input("typo", X)
    with pytest.raises(ValueError, match="shape"):
        binding.bind_output("y", buffer_ptr=X.ctypes.data)
    binding.bind_cpu_input("x", X)
    with pytest.raises(RuntimeError, match="output"):
        session.run_with_iobinding(binding)
    binding.bind_ortvalue_output("y", engine.OrtValue.ortvalue_from_shape_and_type([1, 2], FLOAT))
    with pytest.raises(RuntimeError, match="1,2"):
        session.run_with_iobinding(binding)
    with pytest.raises(ValueError, match="session"):
        engine.InferenceSession(negate_and_double()).run_with_iobinding(binding)


def test_a_state_may_be_both_input_and_output():
    model = model_of([helper.make_node("Transpose", ["x"], ["y"])], [tensor("x")], [tensor("y")])
    session = ferrule.InferenceSession(model.SerializeToString())
    start = np.arange(10000, dtype=np.float32).reshape(100, 100)
    state = ferrule.OrtValue.ortvalue_from_numpy(start.copy())
    binding = session.io_binding()
    binding.bind_cpu_input("x", start)
    binding.bind_ortvalue_output("y", state)
    session.run_with_iobinding(binding)
    assert_same(state.numpy(), start.T)
    binding.bind_ortvalue_input("x", state)
    session.run_with_iobinding(binding)
    assert_same(state.numpy(), start)


def test_an_allocated_output_follows_the_size_of_the_input():
    session = ferrule.InferenceSession(negate_and_double())
    binding = session.io_binding()
    binding.bind_output("y")
    for x in X, X[:1]:
        binding.bind_cpu_input("x", x)
        session.run_with_iobinding(binding)
        assert_same(binding.copy_outputs_to_cpu(), [-x])


def test_memory_that_cannot_be_used_is_refused():
    binding = ferrule.InferenceSession(negate_and_double()).io_binding()
    with pytest.raises(RuntimeError, match="null"):
        binding.bind_input("x", "cpu", 0, np.float32, [2, 2], 0)
    with pytest.raises(RuntimeError, match="read-only"):
        binding.bind_ortvalue_output("y", ferrule.OrtValue.ortvalue_from_numpy(X))
