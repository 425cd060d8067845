"""Python objects as inputs and outputs."""

import gc
import sys
import tracemalloc

import ferrule
import ml_dtypes
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays
from onnx import TensorProto, helper
from small_models import FLOAT, X, assert_same, identity, identity_of, model_of, run_code, tensor

STRING = TensorProto.STRING
NUMERIC_TYPES = sorted(set(TensorProto.DataType.values()) - {TensorProto.UNDEFINED, STRING})
BLOCK = np.arange(24, dtype=np.float32).reshape(2, 3, 4)


def through(value, element_type=FLOAT, engine=ferrule):
    opset = 25 if engine is ferrule else 21
    return engine.InferenceSession(identity(element_type, opset=opset)).run(None, {"x": value})[0]


def misaligned(array):
    result = np.frombuffer(b"\0" + array.tobytes(), array.dtype, offset=1).reshape(array.shape)
    assert not result.flags.aligned
    return result


@pytest.mark.parametrize(
    "array",
    [
        pytest.param(BLOCK.T, id="transposed"),
        pytest.param(BLOCK[:, ::2, 1:], id="sliced"),
        pytest.param(BLOCK[::-1], id="reversed"),
        pytest.param(BLOCK.astype(BLOCK.dtype.newbyteorder()), id="byte-swapped"),
        pytest.param(misaligned(BLOCK), id="misaligned"),
        pytest.param(X, id="read-only"),
        pytest.param(np.broadcast_to(X, (3, 2, 2)), id="broadcast"),
        pytest.param(np.array(1.5, np.float32), id="rank 0"),
        pytest.param(np.array(1.5, ">f4"), id="rank 0, byte-swapped"),
        pytest.param(np.float32(1.5), id="scalar"),
        pytest.param(BLOCK[:, :0], id="empty"),
    ],
)
def test_an_array_is_read_as_the_values_it_holds(array):
    assert_same(through(array), np.array(array.tolist(), np.float32).reshape(array.shape))


@settings(max_examples=60, derandomize=True, deadline=None, database=None)
@given(arrays.basic_indices(BLOCK.shape, allow_newaxis=True), st.sampled_from("<>"), st.booleans())
def test_any_view_is_read_as_the_values_it_holds(index, byte_order, transposed):
    view = BLOCK.astype(f"{byte_order}f4")[index]
    assert_same(
        through(view.T if transposed else view), BLOCK[index].T if transposed else BLOCK[index]
    )


@pytest.mark.parametrize("element_type", [FLOAT, TensorProto.INT64, TensorProto.BOOL])
@pytest.mark.parametrize("nested", [[[1, 0], [3, 4]], [np.array([1.5, 0])], []])
def test_a_nested_list_takes_the_models_type(engine, element_type, nested):
    dtype = helper.tensor_dtype_to_np_dtype(element_type)
    assert_same(through(nested, element_type, engine), np.array(nested).astype(dtype))


def test_a_number_or_tuple_takes_the_models_type():
    assert_same(through(16000, TensorProto.INT32), np.array(16000, np.int32))
    assert_same(through((1, 2)), np.float32([1, 2]))


@pytest.mark.parametrize("value", [[[1, 2], [3]], ["one"], object()])
def test_what_makes_no_tensor_is_a_runtime_error(engine, value):
    with pytest.raises(RuntimeError):
        through(value, FLOAT, engine)


def test_a_type_that_onnx_lacks_is_named():
    with pytest.raises(ferrule.errors.InvalidArgument, match=r'"x" holds datetime64'):
        through(np.array(["2020-01-01"], "datetime64[D]"))


def test_long_long_is_int64(engine):
    assert through(np.array([2**62], np.longlong), TensorProto.INT64, engine).tolist() == [2**62]


@pytest.mark.parametrize("element_type", NUMERIC_TYPES, ids=TensorProto.DataType.Name)
def test_every_element_type_goes_in_and_comes_out(element_type):
    dtype = helper.tensor_dtype_to_np_dtype(element_type)
    array = np.array([[1, 0, -1], [-2, 1, 1]]).astype(dtype)
    result = through(array.T, element_type)
    assert (result.dtype, result.shape, result.tobytes()) == (dtype, (3, 2), array.T.tobytes())
    name = TensorProto.DataType.Name(element_type).lower()
    value = ferrule.OrtValue.ortvalue_from_numpy(array)
    assert (value.element_type(), value.data_type()) == (element_type, f"tensor({name})")


@pytest.mark.parametrize(
    "dtype",
    [bool, ml_dtypes.int4, ml_dtypes.uint2, ml_dtypes.float4_e2m1fn, ml_dtypes.float6_e3m2fn],
)
def test_spare_bits_mean_what_they_mean_to_numpy(dtype):
    array = np.arange(256, dtype=np.uint8).view(dtype)
    result = through(array, helper.np_dtype_to_tensor_dtype(array.dtype))
    assert result.tobytes() == array.astype(np.float32).astype(dtype).tobytes()


def test_ml_dtypes_is_imported_only_when_needed(tmp_path):
    cast = helper.make_node("Cast", ["x"], ["y"], to=TensorProto.BFLOAT16)
    narrow = model_of([cast], [tensor("x")], [tensor("y", None, TensorProto.BFLOAT16)])
    (tmp_path / "narrow.onnx").write_bytes(narrow.SerializeToString())
    (tmp_path / "plain.onnx").write_bytes(identity())
    code = """
        import sys, ferrule
        for name in "plain.onnx", "narrow.onnx":
            (y,) = ferrule.InferenceSession(name).run(None, {"x": [1.5]})
            print(y.dtype, y[0], "ml_dtypes" in sys.modules)
    """
    assert run_code(code, cwd=tmp_path).stdout == "float32 1.5 False\nbfloat16 1.5 True\n"


TEXTS = [["", "héllo"], ["日本語", "a b"]]


@pytest.mark.parametrize("texts", [np.array(TEXTS, object), np.array(TEXTS), TEXTS])
def test_strings_come_out_as_objects(engine, texts):
    assert_same(through(texts, STRING, engine), np.array(TEXTS, object))


def test_strings_may_be_bytes_and_keep_every_byte():
    assert through(np.array([b"ab", b"c"]), STRING).tolist() == ["ab", "c"]
    result = through(np.array([b"\xff\0", "a\0b"], object), STRING)
    assert result.tolist() == ["\udcff\0", "a\0b"]
    assert_same(through(result, STRING), result)


@pytest.mark.parametrize("items", [[], [X, X[:1]]])
def test_a_sequence_is_a_list(engine, items):
    sequence = helper.make_sequence_type_proto(helper.make_tensor_type_proto(FLOAT, [None, 2]))
    session = engine.InferenceSession(identity_of(sequence))
    assert (session.get_inputs()[0].type, session.get_inputs()[0].shape) == (
        "seq(tensor(float))",
        [],
    )
    (result,) = session.run(None, {"x": items})
    assert type(result) is list
    assert [item.tolist() for item in result] == [item.tolist() for item in items]


def test_an_empty_optional_is_none(engine):
    optional = helper.make_optional_type_proto(helper.make_tensor_type_proto(FLOAT, [2, 2]))
    session = engine.InferenceSession(identity_of(optional))
    assert session.run(None, {"x": None}) == session.run(None, {}) == [None]
    assert_same(session.run(None, {"x": X}), [X])


@pytest.mark.parametrize(
    ("key_type", "kind", "keys"),
    [(STRING, "string", ["a", "b"]), (TensorProto.INT64, "int64", [7, -1])],
)
def test_a_map_is_a_dict(engine, key_type, kind, keys):
    labels = "classlabels_strings" if key_type == STRING else "classlabels_int64s"
    nodes = [
        helper.make_node(
            "DictVectorizer", ["x"], ["row"], domain="ai.onnx.ml", **{f"{kind}_vocabulary": keys}
        ),
        helper.make_node("ZipMap", ["row"], ["y"], domain="ai.onnx.ml", **{labels: keys}),
    ]
    entries = helper.make_map_type_proto(key_type, helper.make_tensor_type_proto(FLOAT, []))
    x = helper.make_value_info("x", entries)
    y = helper.make_value_info("y", helper.make_sequence_type_proto(entries))
    session = engine.InferenceSession(model_of(nodes, [x], [y]).SerializeToString())
    assert session.get_outputs()[0].type == f"seq(map({kind},tensor(float)))"
    (result,) = session.run(None, {"x": {keys[1]: 2.5}})
    assert result == [{keys[0]: 0, keys[1]: 2.5}]
    assert type(result[0][keys[1]]) is float


def test_an_output_is_the_callers_own_and_outlives_the_session():
    x = X.copy()
    session = ferrule.InferenceSession(identity())
    first, second = (session.run(None, {"x": x})[0] for _ in range(2))
    x += 1
    first += 2
    del session
    gc.collect()
    assert_same([first, second], [X + 2, X])


def test_neither_a_contiguous_input_nor_an_output_is_copied():
    session = ferrule.InferenceSession(identity())
    x = np.ones((512, 512), np.float32)

    def numpy_bytes(array):
        tracemalloc.start()
        session.run(None, {"x": array})
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return peak

    assert numpy_bytes(x) < x.nbytes / 10 < numpy_bytes(x.T)


def test_runs_keep_no_reference_to_their_arguments():
    session = ferrule.InferenceSession(identity())
    x, wrong = X.copy(), X.astype(np.float64)
    before = [sys.getrefcount(item) for item in (x, wrong, x.dtype)]
    for _ in range(10):
        session.run(None, {"x": x})
        session.run(None, {"x": ferrule.OrtValue.ortvalue_from_numpy(x)})
        with pytest.raises(ferrule.errors.InvalidArgument):
            session.run(None, {"x": wrong})
    after = [sys.getrefcount(item) for item in (x, wrong, x.dtype)]
    assert after[:2] == before[:2]
    assert abs(after[2] - before[2]) < 10
