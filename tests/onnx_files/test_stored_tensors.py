"""Every way in which a file can store a tensor."""

import struct

import ferrule
import numpy as np
import pytest
from ferrule import errors
from harness import assert_same, load, make_model, run
from onnx import TensorProto, helper, numpy_helper
from wire_format import bytes_field, integer_field, model_of_tensor, varint

NUMBER_TYPES = [n for n in TensorProto.DataType.keys() if n not in ("UNDEFINED", "STRING")]  # noqa: SIM118


def read(tensor):
    return ferrule.InferenceSession(model_of_tensor(tensor)).run(None, {})[0]


def sample(type_name, shape):
    dtype = helper.tensor_dtype_to_np_dtype(TensorProto.DataType.Value(type_name))
    random = np.random.default_rng(1)
    if type_name == "FLOAT8E8M0":
        return (2.0 ** random.integers(-9, 9, shape)).astype(dtype)
    if type_name.startswith("COMPLEX"):
        return (random.normal(size=shape) + 1j * random.normal(size=shape)).astype(dtype)
    if "INT" in type_name:
        bits = int(type_name.split("INT")[1])
        low = 0 if type_name.startswith("U") else -(2 ** (bits - 1))
        wide = np.uint64 if low == 0 else np.int64
        return random.integers(low, low + 2**bits, shape, wide).astype(dtype)
    return random.normal(size=shape).round(0 if type_name == "BOOL" else 3).astype(dtype)


@pytest.mark.parametrize("type_name", NUMBER_TYPES)
@pytest.mark.parametrize("shape", [(), (0, 2), (3, 5)])
def test_raw_data_and_typed_fields(type_name, shape):
    array = np.asarray(sample(type_name, shape))
    raw = numpy_helper.from_array(array, "w")
    assert_same(read(raw), array, 0, 0)
    assert_same(read(helper.make_tensor("w", raw.data_type, shape, array.ravel())), array, 0, 0)


@pytest.mark.parametrize("type_name", ["FLOAT", "INT4", "UINT2", "FLOAT6E2M3", "BOOL"])
def test_a_tensor_that_is_read_in_pieces(type_name, tmp_path):
    array = sample(type_name, 2**21 + 12345)
    (tmp_path / "m.onnx").write_bytes(model_of_tensor(numpy_helper.from_array(array, "w")))
    result = ferrule.InferenceSession(tmp_path / "m.onnx").run(None, {})[0]
    assert result.tobytes() == array.tobytes()


def test_strings():
    array = np.array([["", "żółć"], ["a\0b", "x" * 70000]], object)
    assert_same(read(numpy_helper.from_array(array, "w")), array)


def test_any_nonzero_bool_is_one():
    raw = TensorProto(name="w", data_type=TensorProto.BOOL, dims=[3], raw_data=b"\0\2\xff")
    typed = TensorProto(name="w", data_type=TensorProto.BOOL, dims=[3], int32_data=[0, 256, -1])
    assert read(raw).tobytes() == read(typed).tobytes() == b"\0\1\1"


def test_repeated_fields_may_be_packed_unpacked_or_both():
    head = bytes_field(1, varint(1) + varint(3)) + bytes_field(8, b"w")
    floats = varint(4 << 3 | 5) + struct.pack("<f", 1) + bytes_field(4, struct.pack("<2f", 2, 3))
    doubles = b"".join(varint(10 << 3 | 1) + struct.pack("<d", x) for x in (1, 2, 3))
    integers = bytes_field(7, varint(1)) + integer_field(7, 2) + bytes_field(7, varint(3))
    for element, data in ((1, floats), (11, doubles), (7, integers)):
        assert read(head + integer_field(2, element) + data).tolist() == [[1, 2, 3]]


@pytest.mark.parametrize(
    ("fields", "error", "message"),
    [
        ({"dims": [2], "raw_data": b"1234"}, errors.InvalidProtobuf, "needs 8 bytes, but it has 4"),
        ({"dims": [1], "float_data": [1, 2]}, errors.InvalidProtobuf, "needs 4 bytes"),
        ({"dims": [2**50]}, errors.InvalidProtobuf, "numbers, but it has 0"),
        ({"dims": [2**50], "data_type": 8}, errors.InvalidProtobuf, "strings, but it has 0"),
        ({"dims": [2**40, 2**40]}, errors.InvalidGraph, "too large"),
        ({"dims": [-1]}, errors.InvalidGraph, "negative size"),
        ({"dims": [1] * 65, "float_data": [1]}, errors.InvalidGraph, "limit is 64"),
        ({"data_type": 99}, errors.NotImplemented, "no element type numbered 99"),
        ({"segment": {"begin": 0}}, errors.NotImplemented, "segments"),
    ],
)
def test_data_must_fit_the_type_and_shape(fields, error, message):
    with pytest.raises(error, match=f'initializer "w": .*{message}'):
        read(TensorProto(**{"name": "w", "data_type": 1} | fields))


def sparse(values, indices, shape):
    return helper.make_sparse_tensor(
        numpy_helper.from_array(np.asarray(values), "y"),
        numpy_helper.from_array(np.array(indices, np.int64)),
        shape,
    )


def with_sparse_initializer(tensor):
    model = make_model([], {})
    model.graph.sparse_initializer.append(tensor)
    return model


@pytest.mark.parametrize("indices", [[1, 5], [[0, 1], [1, 2]]])
def test_sparse_tensors_become_dense(indices):
    tensor = sparse([1.5, -2], indices, [2, 3])
    constant = make_model([helper.make_node("Constant", [], ["y"], sparse_value=tensor)], {})
    for model in (with_sparse_initializer(tensor), constant):
        assert_same(run(model, {}), [np.array([[0, 1.5, 0], [0, 0, -2]])])


def test_sparse_strings_and_no_values():
    strings = with_sparse_initializer(sparse(np.array(["b"], object), [1], [3]))
    assert run(strings, {})[0].tolist() == ["", "b", ""]
    assert run(with_sparse_initializer(sparse(np.zeros(0), [], [2])), {})[0].tolist() == [0, 0]


@pytest.mark.parametrize(
    ("indices", "shape", "message"),
    [
        ([6], [2, 3], "index 6 is outside"),
        ([-1], [2, 3], "index -1 is outside"),
        ([[0, 3]], [2, 3], "index 3 is outside"),
        ([0, 1], [2, 3], "cannot have indices of shape"),
        ([0], [2**40], "limit .* is 1024 MiB"),
    ],
)
def test_bad_sparse_tensors(indices, shape, message):
    with pytest.raises((errors.InvalidGraph, errors.NotImplemented), match=message):
        load(with_sparse_initializer(sparse([1.0], indices, shape)))


@pytest.mark.parametrize(
    ("attribute", "expected"),
    [
        ({"value": numpy_helper.from_array(np.int8([[1], [-2]]))}, np.int8([[1], [-2]])),
        ({"value_int": -3}, np.int64(-3)),
        ({"value_ints": [1, 2**40]}, np.int64([1, 2**40])),
        ({"value_float": 0.5}, np.float32(0.5)),
        ({"value_floats": [0.5, 2.0]}, np.float32([0.5, 2])),
        ({"value_string": "é"}, np.array("é")),
        ({"value_strings": ["a", ""]}, np.array(["a", ""])),
    ],
)
def test_constant_nodes(attribute, expected):
    model = make_model([helper.make_node("Constant", [], ["y"], **attribute)], {})
    assert_same(run(model, {}), [expected])


@pytest.mark.parametrize("attributes", [{}, {"value_int": 1, "value_float": 1.0}])
def test_a_constant_has_exactly_one_value(attributes):
    with pytest.raises(errors.InvalidGraph, match=r"node 0 \(Constant\): .*exactly one"):
        load(make_model([helper.make_node("Constant", [], ["y"], **attributes)], {}))
