"""Sessions that travel to other processes."""

import copy
import os
import pickle

import ferrule
import numpy as np
import onnx
import pytest
from small_models import X, add_weight, assert_same, run_code


def save(path, size=2, **options):
    onnx.save(add_weight(size), path, **options)
    return path


def test_a_session_from_a_path_travels_without_its_weights(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    session = ferrule.InferenceSession(save("model é.onnx", size=100_000))
    (tmp_path / "elsewhere").mkdir()
    monkeypatch.chdir("elsewhere")
    pickled = pickle.dumps(session)
    assert len(pickled) < 2000
    code = f"""
        import pickle, numpy
        session = pickle.loads({pickled!r})
        print(session.run(None, {{"x": numpy.ones((1, 100_000), "float32")}})[0][0, 7])
    """
    assert run_code(code, cwd="/").stdout == "71.0\n"


@pytest.mark.parametrize("duplicate", [lambda s: pickle.loads(pickle.dumps(s)), copy.deepcopy])
def test_bytes_options_and_providers_travel(duplicate):
    options = ferrule.SessionOptions()
    options.intra_op_num_threads = 1
    options.execution_mode = ferrule.ExecutionMode.ORT_PARALLEL
    options.environment = ferrule.Environment(threads=3, memory_limit=1 << 20)
    options.add_free_dimension_override_by_name("n", 2)
    options.add_initializer("w", ferrule.OrtValue.ortvalue_from_numpy(np.float32([5, 6])))
    session = duplicate(
        ferrule.InferenceSession(add_weight().SerializeToString(), options, ["reference"])
    )

    assert_same(session.run(None, {"x": X})[0], X + np.float32([5, 6]))
    assert session.get_inputs()[0].shape == [2, 2]
    assert session.get_providers()[0] == "reference"
    kept = session.get_session_options()
    assert (kept.intra_op_num_threads, kept.execution_mode) == (1, options.execution_mode)
    assert kept.environment.threads == 3


def test_sessions_that_shared_an_environment_share_one_again():
    pickles = []
    for copies in (2, 1):
        options = ferrule.SessionOptions()
        options.environment = ferrule.Environment(threads=2)
        model = add_weight().SerializeToString()
        pickles += [pickle.dumps(ferrule.InferenceSession(model, options)) for _ in range(copies)]
    code = f"""
        import pickle
        a, b, c = (pickle.loads(p).get_session_options().environment for p in {pickles!r})
        print(a is b, a is c, a.threads)
    """
    assert run_code(code).stdout == "True False 2\n"


def test_external_data_in_memory_travels(tmp_path):
    save(tmp_path / "model.onnx", save_as_external_data=True, location="w.bin", size_threshold=0)
    options, data = ferrule.SessionOptions(), (tmp_path / "w.bin").read_bytes()
    options.add_external_initializers_from_files_in_memory(["w.bin"], [data], [len(data)])
    session = ferrule.InferenceSession((tmp_path / "model.onnx").read_bytes(), options)
    assert_same(pickle.loads(pickle.dumps(session)).run(None, {"x": X})[0], X + np.float32([0, 10]))


@pytest.mark.parametrize("changed", ["model.onnx", "w.bin"])
def test_a_file_that_has_changed_since_the_load_is_refused(tmp_path, changed):
    outside = {
        "save_as_external_data": changed == "w.bin",
        "location": "w.bin",
        "size_threshold": 0,
    }
    session = ferrule.InferenceSession(save(tmp_path / "model.onnx", **outside))
    file = tmp_path / changed
    original, status = file.read_bytes(), file.stat()
    file.write_bytes(original.replace(np.float32(10).tobytes(), np.float32(11).tobytes()))
    os.utime(file, ns=(status.st_atime_ns, status.st_mtime_ns))

    pickled = pickle.dumps(session)
    with pytest.raises(ferrule.errors.Fail, match=r"model\.onnx.*has changed"):
        pickle.loads(pickled)
    file.write_bytes(original)
    assert_same(pickle.loads(pickled).run(None, {"x": X})[0], X + np.float32([0, 10]))
    (tmp_path / "model.onnx").unlink()
    with pytest.raises(ferrule.errors.NoSuchFile, match=r"model\.onnx"):
        pickle.loads(pickled)


class Labelled(ferrule.InferenceSession):
    def __init__(self, label, path):
        super().__init__(path)
        self.label = label


class PicklesItself(ferrule.InferenceSession):
    """As insightface's does."""

    def __init__(self, path):
        super().__init__(path)
        self.path = path

    def __getstate__(self):
        return {"path": self.path}

    def __setstate__(self, state):
        self.__init__(state["path"])


def test_subclasses_keep_their_class_their_attributes_and_their_own_way(tmp_path):
    path = save(tmp_path / "model.onnx")
    labelled, own = pickle.loads(pickle.dumps([Labelled("first", path), PicklesItself(path)]))
    assert (type(labelled), labelled.label, type(own)) == (Labelled, "first", PicklesItself)
    for session in (labelled, own):
        assert_same(session.run(None, {"x": X})[0], X + np.float32([0, 10]))
