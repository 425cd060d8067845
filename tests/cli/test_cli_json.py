"""JSON as input and as output."""

import json

import ml_dtypes
import numpy as np
import pytest
from command import (
    as_json,
    echo,
    echo_model,
    error_of,
    put,
    put_array,
    received,
    saved,
    shown,
    tensor,
    write,
)
from onnx import TensorProto, helper


@pytest.mark.parametrize(
    ("dtype", "values"),
    [
        (np.float32, [[1, -2.5], [0.1, 3e38]]),
        (np.float64, [0.1, 1e300, 5e-324]),
        (np.float16, [0.1, 65504, 6e-8, 2049, -0.0]),
        (np.int64, [-(2**63), 2**63 - 1, 2**53 + 1]),
        (np.uint64, [0, 2**64 - 1]),
        (np.int8, [-128, 127, 3.0]),
        (np.bool_, [True, False, 1, 0]),
        (np.float32, 4),
        (np.float32, [[], []]),
        (np.float32, [float("nan"), float("inf"), float("-inf")]),
        (str, [["é", 'NaN "quoted" \\', "// kept"]]),
    ],
)
def test_numbers_take_the_inputs_type_and_come_back_the_same(dtype, values):
    expected = np.array(values, dtype)
    file = put("x.json", json.dumps(values))
    np.testing.assert_array_equal(received(file, dtype), expected, strict=True)

    [output] = as_json("run", echo_model(dtype), file)["outputs"]
    assert output["shape"] == list(expected.shape)
    data = np.array(output["data"], object).astype(dtype).reshape(expected.shape)
    np.testing.assert_array_equal(data, expected)


def test_integers_of_under_eight_bits_keep_their_sign():
    assert received(put("x.json", "[-8, -1, 7]"), ml_dtypes.int4).tolist() == [-8, -1, 7]
    assert "int4 cannot hold 8" in error_of("run", "model.onnx", put("x.json", "[8]"))


def test_float32_is_printed_with_no_more_digits_than_it_has():
    file = put_array("x.npy", np.float32([0.1]))
    assert '"data":[0.1]' in shown("run", echo_model(), file, "--json")


def test_an_object_goes_to_inputs_by_key():
    model = write(echo(tensor("ids", np.int64), tensor("scale")))
    outputs = saved(model, put("in.JSON", '{"scale": 0.5, "ids": [[1, 2]]}'))
    assert (outputs["ids_out"].tolist(), outputs["scale_out"]) == ([[1, 2]], 0.5)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-be", "utf-32", "cp1252"])
def test_text_reads_the_same_in_any_encoding(encoding):
    text = '// a "comment\r\n{\r\n\t"x": ["café", "€"]\r\n}\r\n'
    assert received(put("input", text.encode(encoding)), str).tolist() == ["café", "€"]


def test_trailing_commas_are_allowed():
    assert received(put("x.json", '{"x": ["a,]", "b" ,\n],}'), str).tolist() == ["a,]", "b"]


def test_sequences_and_optionals():
    sequence = helper.make_tensor_sequence_value_info("s", TensorProto.INT32, None)
    optional = helper.make_value_info("o", helper.make_optional_type_proto(tensor("").type))
    model = write(echo(sequence, optional))
    file = put("in.json", '{"s": [[1, 2], [[3]]], "o": null}')
    assert as_json("run", model, file)["outputs"] == [
        {"name": "s_out", "type": "sequence", "data": [[1, 2], [[3]]]},
        {"name": "o_out", "type": "none", "data": None},
    ]
    arrays = {name: array.tolist() for name, array in saved(model, file).items()}
    assert arrays == {"s_out/0": [1, 2], "s_out/1": [[3]]}
    assert "s_out: sequence of 2\n  0: int32 [2]\n    1, 2\n" in shown("run", model, file)


def test_a_map_is_an_object():
    kind = helper.make_map_type_proto(TensorProto.STRING, tensor("", shape=[]).type)
    model = echo(helper.make_value_info("m", kind))
    del model.graph.node[:]
    model.graph.output[0].name = "m"
    file = put("m.json", '{"a": 1.5, "b": 2}')
    assert as_json("run", write(model), f"m={file}")["outputs"][0]["data"] == {"a": 1.5, "b": 2}
    assert shown("run", "model.onnx", f"m={file}") == 'm: map of 2\n  "a": 1.5, "b": 2\n'
    assert saved("model.onnx", f"m={file}")["m/keys"].tolist() == ["a", "b"]


@pytest.mark.parametrize(
    ("dtype", "text", "cause"),
    [
        (np.float32, "[1, 2", "not valid JSON"),
        (np.float32, "[1,\n2,,]", "line 2"),
        (np.float32, "[1]\n[2]", "line 2"),
        (np.float32, " \n", "it is empty"),
        (np.float32, "[[1, 2], [3]]", "shape [2,2], but at [1] is a list of 1"),
        (np.float32, "[1, [2]]", "uneven"),
        (np.float32, '[1, "two"]', 'found "two"'),
        (np.float32, "[1, null]", "found null"),
        (np.float32, "[1e39]", "float32 cannot hold 1e+39"),
        (np.float32, "[1e999]", "overflow"),
        (np.float16, "[65520]", "float16 cannot hold 65520"),
        (np.int64, "[1.5]", "int64 cannot hold 1.5"),
        (np.int64, "[NaN]", "int64 cannot hold nan"),
        (np.int64, f"[{2**63}]", "int64 cannot hold"),
        (np.int64, f"[{-(2**63) - 1}]", "int64 cannot hold"),
        (np.uint8, "[-1]", "uint8 cannot hold -1"),
        (np.int8, "[-129]", "int8 cannot hold -129"),
        (np.bool_, "[2]", "bool cannot hold 2"),
        (str, "[1]", "expected a string"),
        (np.float32, '{"x": [1], "x": [2]}', '"x" appears twice'),
        (np.float32, '{"X": [1]}', 'no input "X"'),
        (np.float32, "[1\0]", "not text"),
        pytest.param(np.float32, "[" * 200_000 + "]" * 200_000, "nested more than", id="deep"),
    ],
)
def test_bad_json_is_named_with_its_fault(dtype, text, cause):
    message = error_of("run", echo_model(dtype), put("bad.json", text))
    assert "bad.json" in message
    assert cause in message
