"""Tensors in other files, and initializers that the caller replaces."""

import os
import subprocess
import sys

import ferrule
import numpy as np
import onnx
import pytest
from ferrule import errors
from harness import assert_same, make_model
from onnx import TensorProto, helper, numpy_helper
from wire_format import model_of_tensor

WEIGHTS = np.arange(6, dtype=np.float32)


def external(location="w.bin", name="w", **entries):
    tensor = TensorProto(name=name, data_type=TensorProto.FLOAT, dims=[6], data_location=1)
    for key, value in ({"location": location} | entries).items():
        tensor.external_data.add(key=key, value=str(value))
    return tensor


def save(folder, tensor):
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "model.onnx").write_bytes(model_of_tensor(tensor))
    return folder / "model.onnx"


def result(model, options=None):
    return ferrule.InferenceSession(model, options).run(None, {})[0]


@pytest.mark.parametrize("location", ["w.bin", "./w.bin", "sub földer/w 1", "a/../w.bin"])
def test_data_beside_or_below_the_model(tmp_path, location, monkeypatch):
    (tmp_path / location).parent.mkdir(parents=True, exist_ok=True)
    (tmp_path / location).write_bytes(b"abc" + WEIGHTS.tobytes() + b"more")
    assert_same(result(save(tmp_path, external(location, offset=3, length=24))), WEIGHTS)
    monkeypatch.chdir(tmp_path)
    assert_same(result("model.onnx"), WEIGHTS)


def test_data_in_attributes_bodies_and_functions(tmp_path):
    def constant(output, factor):
        value = numpy_helper.from_array(WEIGHTS * factor, output)
        return helper.make_node("Constant", [], [output], value=value)

    outputs = [helper.make_empty_tensor_value_info("b")]
    branch = helper.make_graph([], "g", [], outputs, [numpy_helper.from_array(WEIGHTS * 2, "b")])
    nodes = [
        constant("y0", 1),
        helper.make_node("If", ["c"], ["y1"], then_branch=branch, else_branch=branch),
        helper.make_node("F", [], ["y2"], domain="local"),
    ]
    feeds = {"c": np.array(True)}
    model = make_model(nodes, feeds, ["y0", "y1", "y2"], local=1)
    model.functions.append(helper.make_function("local", "F", [], ["k"], [constant("k", 3)], []))
    path = tmp_path / "model.onnx"
    options = {"location": "d", "size_threshold": 0, "convert_attribute": True}
    onnx.save(model, path, save_as_external_data=True, **options)
    assert (tmp_path / "d").stat().st_size >= 4 * WEIGHTS.nbytes
    assert_same(ferrule.InferenceSession(path).run(None, feeds), [WEIGHTS * k for k in (1, 2, 3)])


def test_the_hugging_face_cache(tmp_path):
    blobs, snapshot = tmp_path / "blobs", tmp_path / "snapshots" / "main" / "onnx"
    save(blobs, external()).rename(blobs / "1111")
    (blobs / "2222").write_bytes(WEIGHTS.tobytes())
    snapshot.mkdir(parents=True)
    (snapshot / "model.onnx").symlink_to("../../../blobs/1111")
    (snapshot / "w.bin").symlink_to("../../../blobs/2222")
    assert_same(result(snapshot / "model.onnx"), WEIGHTS)


def test_a_link_to_the_model_alone_or_to_its_folder(tmp_path):
    model = save(tmp_path / "real", external())
    (tmp_path / "real" / "w.bin").write_bytes(WEIGHTS.tobytes())
    (tmp_path / "links").mkdir()
    (tmp_path / "links" / "file.onnx").symlink_to(model)
    (tmp_path / "links" / "folder").symlink_to(model.parent)
    assert_same(result(tmp_path / "links" / "file.onnx"), WEIGHTS)
    assert_same(result(tmp_path / "links" / "folder" / "model.onnx"), WEIGHTS)


@pytest.mark.parametrize("location", ["../model2/w.bin", "file_link", "folder_link/w.bin"])
def test_data_outside_the_folder_is_refused(tmp_path, location):
    model = save(tmp_path / "model", external(location))
    (tmp_path / "model2").mkdir()
    (tmp_path / "model2" / "w.bin").write_bytes(WEIGHTS.tobytes())
    (model.parent / "file_link").symlink_to(tmp_path / "model2" / "w.bin")
    (model.parent / "folder_link").symlink_to(tmp_path / "model2")
    with pytest.raises(errors.InvalidProtobuf, match="leads outside the model's folder"):
        result(model)


def test_an_absolute_path_is_refused(tmp_path):
    (tmp_path / "w.bin").write_bytes(WEIGHTS.tobytes())
    with pytest.raises(errors.InvalidProtobuf, match="absolute path"):
        result(save(tmp_path, external(tmp_path / "w.bin")))


@pytest.mark.parametrize(
    ("entries", "message"),
    [
        ({"offset": 1}, "past the end"),
        ({"offset": 2**64 - 8}, "past the end"),
        ({"offset": -4}, 'offset of its external data is "-4"'),
        ({"length": "24 bytes"}, "length of its external data"),
        ({"length": 20}, "needs 24 bytes"),
        ({"location": ""}, "no valid location"),
        ({"location": "w.bin\0"}, "no valid location"),
        ({"location": "pipe"}, "not an ordinary file"),
        ({"location": "pointer", "offset": 4096}, "git lfs pull"),
    ],
)
def test_bad_references(tmp_path, entries, message):
    (tmp_path / "w.bin").write_bytes(WEIGHTS.tobytes())
    (tmp_path / "pointer").write_text("version https://git-lfs.github.com/spec/v1\n")
    os.mkfifo(tmp_path / "pipe")
    with pytest.raises(errors.InvalidProtobuf, match=message):
        result(save(tmp_path, external(**entries)))


def test_a_missing_file_is_one_problem(tmp_path):
    model = make_model([helper.make_node("Add", ["a", "b"], ["y"])], {})
    model.graph.initializer.extend([external(name="a"), external(name="b")])
    onnx.save(model, tmp_path / "model.onnx")
    with pytest.raises(errors.NoSuchFile, match=r'"w\.bin" was not found in') as caught:
        result(tmp_path / "model.onnx")
    assert str(caught.value).count("w.bin") == 1


def test_more_files_than_a_process_may_open(tmp_path):
    names = [f"w{index}" for index in range(200)]
    model = make_model([helper.make_node("Sum", names, ["y"])], {})
    for name in names:
        (tmp_path / name).write_bytes(WEIGHTS.tobytes())
        model.graph.initializer.append(external(name, name))
    onnx.save(model, tmp_path / "model.onnx")
    script = (
        "import ferrule, resource, sys; resource.setrlimit(resource.RLIMIT_NOFILE, (64, 64));"
        "print(ferrule.InferenceSession(sys.argv[1]).run(None, {})[0][1])"
    )
    printed = subprocess.check_output([sys.executable, "-c", script, tmp_path / "model.onnx"])
    assert float(printed) == 200


def test_a_model_in_memory_needs_its_data_supplied(tmp_path, monkeypatch):
    model = model_of_tensor(external("./w.bin"))
    (tmp_path / "w.bin").write_bytes(WEIGHTS.tobytes())
    monkeypatch.chdir(tmp_path)
    with pytest.raises(errors.NoSuchFile, match="was not supplied"):
        result(model)

    options = ferrule.SessionOptions()
    entry = "session.model_external_initializers_file_folder_path"
    options.add_session_config_entry(entry, str(tmp_path))
    assert_same(result(model, options), WEIGHTS)

    options.add_external_initializers_from_files_in_memory(["w.bin"], [(-WEIGHTS).tobytes()], [24])
    assert_same(result(model, options), -WEIGHTS)


def replacing(name, array):
    options = ferrule.SessionOptions()
    options.add_initializer(name, ferrule.OrtValue.ortvalue_from_numpy(array))
    return options


def test_a_replaced_initializer_needs_no_data():
    assert_same(result(model_of_tensor(external()), replacing("w", WEIGHTS)), WEIGHTS)


@pytest.mark.parametrize(
    ("name", "array", "message"),
    [
        ("v", WEIGHTS, 'no initializer "v"'),
        ("w", WEIGHTS[:5], r"shape \[6\], but its replacement is float32 of shape \[5\]"),
        ("w", WEIGHTS.astype(np.int32), "its replacement is int32"),
    ],
)
def test_a_replacement_must_fit(name, array, message):
    with pytest.raises(errors.InvalidGraph, match=message):
        result(model_of_tensor(numpy_helper.from_array(WEIGHTS, "w")), replacing(name, array))


def test_files_may_change_after_loading(tmp_path):
    (tmp_path / "w.bin").write_bytes(WEIGHTS.tobytes())
    session = ferrule.InferenceSession(save(tmp_path, external()))
    for path in tmp_path.iterdir():
        path.write_bytes(b"")
    assert_same(session.run(None, {}), [WEIGHTS])
