"""Files that are not models, not whole, or not files."""

import gzip
import io
import json
import os
import pickle
import random
import struct
import subprocess
import sys
import zipfile

import ferrule
import numpy as np
import pytest
from ferrule import errors
from harness import assert_same, make_model
from onnx import AttributeProto, TensorProto, helper, numpy_helper
from onnx.helper import make_node
from wire_format import bytes_field, field_header, integer_field, model_around

FEEDS = {"x": np.float32([[1, -2, 3]]), "c": np.array(True)}
REFUSALS = (
    errors.InvalidProtobuf,
    errors.InvalidGraph,
    errors.InvalidArgument,
    errors.NotImplemented,
    errors.NoSuchFile,
    errors.Fail,
)


def small_model():
    """Has a little of everything that the reader knows."""
    output = [helper.make_empty_tensor_value_info("t")]
    branch = helper.make_graph([make_node("Add", ["a", "s"], ["t"])], "g", [], output)
    nodes = [
        make_node("F", ["x", "w"], ["a"], domain="local", slope=0.5),
        make_node("If", ["c"], ["b"], then_branch=branch, else_branch=branch),
        make_node(
            "Constant", [], ["shape"], value=helper.make_tensor("", TensorProto.INT64, [1], [-1])
        ),
        make_node("Reshape", ["b", "shape"], ["y"]),
    ]
    model = make_model(nodes, FEEDS, constants={"w": np.float32([2, 2, 2])}, local=1)
    values, indices = (
        numpy_helper.from_array(np.float32([10]), "s"),
        numpy_helper.from_array(np.int64([2])),
    )
    model.graph.sparse_initializer.append(helper.make_sparse_tensor(values, indices, [3]))
    leaky = make_node("LeakyRelu", ["m"], ["r"])
    leaky.attribute.add(name="alpha", type=AttributeProto.FLOAT, ref_attr_name="slope")
    inner = [make_node("Mul", ["p", "q"], ["m"]), leaky]
    model.functions.append(helper.make_function("local", "F", ["p", "q"], ["r"], inner, []))
    return model.SerializeToString()


MODEL = small_model()
EXPECTED = [np.float32([2, -2, 16])]


def zipped():
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w") as archive:
        archive.writestr("archive/data.pkl", pickle.dumps({}))
    return stream.getvalue()


def safetensors(header_size):
    header = json.dumps({"w": {"dtype": "F32", "shape": [1], "data_offsets": [0, 4]}})
    return struct.pack("<Q", header_size) + header.ljust(header_size).encode() + bytes(4)


GRAPH_DEF = bytes_field(1, bytes_field(1, b"input") + bytes_field(2, b"Placeholder"))
META_GRAPH = bytes_field(1, bytes_field(4, b"serve")) + bytes_field(2, GRAPH_DEF)
FOREIGN = {
    "empty": (b"", "is empty"),
    "lfs": (b"version https://git-lfs.github.com/spec/v1\noid sha256:0\n", "git lfs pull"),
    "lfs_bom": (b"\xef\xbb\xbfversion https://git-lfs.github.com/spec/v1\r\n", "git lfs pull"),
    "html": (b"\r\n\r\n<!DOCTYPE html><html></html>", "HTML.*Download"),
    "json": (b'{"error": "Entry not found"}', "JSON"),
    "text": (b"Entry not found", "plain text"),
    "textproto": (b"ir_version: 8\ngraph {}", "written as text"),
    "graph_def": (GRAPH_DEF, "TensorFlow graph.*tf2onnx"),
    "saved_model": (integer_field(1, 1) + bytes_field(2, META_GRAPH), "TensorFlow graph"),
    "gguf": (b"GGUF" + struct.pack("<IQQ", 3, 0, 0), "GGUF.*ONNX export"),
    "safetensors": (safetensors(64), "safetensors.*export"),
    "safetensors_that_starts_like_onnx": (safetensors(0x108), "safetensors"),
    "zip": (zipped(), "PyTorch.*torch.onnx.export"),
    "pickle_2": (pickle.dumps({}, 2), "PyTorch"),
    "pickle_5": (pickle.dumps({}, 5), "pickle"),
    "tflite": (b"\x1c\0\0\0TFL3" + bytes(32), "TensorFlow Lite"),
    "ort": (b"\x14\0\0\0ORTM" + bytes(32), "ORT format"),
    "gzip": (gzip.compress(MODEL), "gzip"),
    "zeros": (bytes(4096), "not an ONNX model"),
    "cut_off": (MODEL[:100], "cut off after 100 bytes.*Download"),
    "length_of_2_to_the_32": (b"\x08\x08" + field_header(7, 2**32) + MODEL, "cut off"),
    "wrong_wire_type": (model_around(integer_field(1, 5)), "damaged at byte 4"),
    "endless_number": (b"\x08" + b"\xff" * 20, "too long"),
}


@pytest.mark.parametrize("kind", FOREIGN)
def test_the_message_says_what_the_file_is(kind, tmp_path):
    content, message = FOREIGN[kind]
    (tmp_path / "the model.onnx").write_bytes(content)
    with pytest.raises(errors.InvalidProtobuf, match=f'the model.onnx" .*{message}'):
        ferrule.InferenceSession(tmp_path / "the model.onnx")
    with pytest.raises(errors.InvalidProtobuf, match=message):
        ferrule.InferenceSession(content)


def test_paths_that_lead_to_no_file(tmp_path):
    (tmp_path / "loop").symlink_to("loop")
    for path, message in (
        (tmp_path / "missing.onnx", "No such file"),
        (tmp_path / "loop", "symbolic links"),
        (tmp_path, "is a folder"),
        ("/dev/zero", "is a device"),
    ):
        with pytest.raises(errors.NoSuchFile, match=message) as caught:
            ferrule.InferenceSession(path)
        assert str(path) in str(caught.value)


def test_an_unreadable_file(tmp_path):
    (tmp_path / "m.onnx").touch(0)
    script = (
        "import ferrule, os\n"
        "if os.getuid() == 0: os.seteuid(65534)\n"
        "ferrule.InferenceSession('m.onnx')"
    )
    paths = {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))}
    command = [sys.executable, "-c", script]
    child = subprocess.run(
        command, cwd=tmp_path, env=os.environ | paths, capture_output=True, text=True
    )
    assert 'cannot open "m.onnx": Permission denied' in child.stderr


@pytest.mark.parametrize("name", ["MODEL.ONNX", "{a} ż\n.bin", os.fsdecode(b"\xff")], ids=ascii)
def test_odd_file_names(tmp_path, name):
    (tmp_path / name).write_bytes(MODEL)
    assert_same(ferrule.InferenceSession(tmp_path / name).run(None, FEEDS), EXPECTED)


def test_a_model_from_standard_input():
    weights = np.arange(100_000)
    model = make_model([], {}, constants={"y": weights}).SerializeToString()
    script = "import ferrule; print(ferrule.InferenceSession('/dev/stdin').run(None, {})[0].sum())"
    assert (
        int(subprocess.check_output([sys.executable, "-c", script], input=model)) == weights.sum()
    )


def test_every_truncation_is_refused():
    for length in range(len(MODEL)):
        # A cut between two of the last fields leaves a whole file that lacks its function.
        with pytest.raises(
            (errors.InvalidProtobuf, errors.InvalidGraph), match=r"empty|cut off|local\.F"
        ):
            ferrule.InferenceSession(MODEL[:length])


def test_mutations_give_an_error_or_a_result():
    generator = random.Random(0)
    outcomes = {"ran": 0, "refused": 0}
    for _ in range(4000):
        mutant = bytearray(MODEL)
        for _ in range(generator.choice([1, 1, 2, 4])):
            place = generator.randrange(len(mutant))
            flipped = mutant[place] ^ 1 << generator.randrange(8)
            mutant[place] = generator.choice(
                [0, 0x7F, 0xFF, flipped, flipped, generator.choice(MODEL)]
            )
        try:
            ferrule.InferenceSession(bytes(mutant)).run(None, FEEDS)
            outcomes["ran"] += 1
        except (*REFUSALS, ValueError) as error:
            assert type(error) is not UnicodeDecodeError
            outcomes["refused"] += 1
    assert min(outcomes.values()) > 50
