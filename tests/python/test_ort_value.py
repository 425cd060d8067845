import gc

import ferrule
import ml_dtypes
import numpy as np
import pytest
from onnx import TensorProto, helper
from small_models import FLOAT, X, assert_same, identity_of, model_of, negate_and_double, tensor


def test_a_value_describes_and_shares_its_array(engine):
    array = X.copy()
    value = engine.OrtValue.ortvalue_from_numpy(array)
    assert (value.shape(), value.data_type(), value.element_type()) == ([2, 2], "tensor(float)", 1)
    assert (value.device_name(), value.tensor_size_in_bytes()) == ("cpu", 16)
    assert (value.has_value(), value.is_tensor()) == (True, True)
    assert (value.is_tensor_sequence(), value.is_sparse_tensor()) == (False, False)
    assert value.data_ptr() == array.ctypes.data == np.asarray(value).ctypes.data
    value.update_inplace(-X.T)
    assert_same([array, value.numpy()], [-X.T, -X.T])
    with pytest.raises(RuntimeError):
        value.update_inplace(X[0])


@pytest.mark.parametrize("element_type", [np.int32, np.dtype("int32"), TensorProto.INT32])
def test_a_value_is_made_from_a_shape_and_type(engine, element_type):
    value = engine.OrtValue.ortvalue_from_shape_and_type([3, 1], element_type)
    assert (value.shape(), value.data_type()) == ([3, 1], "tensor(int32)")


def test_there_is_no_gpu(engine):
    with pytest.raises(RuntimeError, match="device"):
        engine.OrtValue.ortvalue_from_numpy(X, "dml")


@pytest.mark.parametrize(
    ("element_type", "raw", "expected"),
    [
        (TensorProto.BFLOAT16, np.uint16([0x3FC0, 0xC000]), [1.5, -2]),
        (TensorProto.INT4, np.uint8([0xF1, 0x07, 0]), [1, -1, 7]),
    ],
)
def test_raw_bytes_are_read_as_an_onnx_type(engine, element_type, raw, expected):
    cast = helper.make_node("Cast", ["x"], ["y"], to=FLOAT)
    model = model_of([cast], [tensor("x", None, element_type)], [tensor("y")])
    value = engine.OrtValue.ortvalue_from_numpy_with_onnx_type(raw, element_type)
    (result,) = engine.InferenceSession(model.SerializeToString()).run(None, {"x": value})
    assert result.tolist() == expected


def test_values_go_into_and_come_out_of_runs(engine):
    session = engine.InferenceSession(negate_and_double())
    y, z = session.run_with_ort_values(None, {"x": engine.OrtValue.ortvalue_from_numpy(X.T)})
    assert_same([y.numpy(), z.numpy()], [-X.T, 2 * X.T])
    assert_same(session.run(["y"], {"x": y}), [X.T])


def test_a_value_may_hold_a_sequence():
    sequence = helper.make_sequence_type_proto(helper.make_tensor_type_proto(FLOAT, None))
    session = ferrule.InferenceSession(identity_of(sequence))
    (value,) = session.run_with_ort_values(None, {"x": [X]})
    assert (value.is_tensor_sequence(), value.data_type()) == (True, "seq(tensor(float))")
    assert_same(session.run(None, {"x": value})[0], [X])


@pytest.mark.parametrize("dtype", [np.float32, np.float16, np.int64, np.uint8, bool])
def test_dlpack_shares_memory_both_ways(engine, dtype):
    array = np.arange(6).reshape(2, 3).astype(dtype)
    expected, address = array.copy(), array.ctypes.data
    for source in array, array.__dlpack__():
        value = engine.OrtValue.from_dlpack(source)
        assert (value.data_ptr(), value.__dlpack_device__()) == (address, (1, 0))
    exported = np.from_dlpack(value)
    del array, source, value
    gc.collect()
    assert exported.ctypes.data == address
    assert_same(exported, expected)


def test_dlpack_carries_bfloat16():
    array = X.astype(ml_dtypes.bfloat16)
    value = ferrule.OrtValue.from_dlpack(ferrule.OrtValue.ortvalue_from_numpy(array))
    assert (value.data_type(), value.data_ptr()) == ("tensor(bfloat16)", array.ctypes.data)


def test_dlpack_refuses_what_it_cannot_share():
    with pytest.raises(RuntimeError, match="row-major"):
        ferrule.OrtValue.from_dlpack(X.copy().T)
    with pytest.raises(BufferError, match="strings"):
        ferrule.OrtValue.ortvalue_from_numpy(np.array(["text"])).__dlpack__()


def test_tensors_are_copied():
    target = ferrule.OrtValue.ortvalue_from_shape_and_type([2, 2], np.float32)
    ferrule.copy_tensors([ferrule.OrtValue.ortvalue_from_numpy(X)], [target])
    assert_same(target.numpy(), X)
