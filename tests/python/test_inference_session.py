"""Loading a model, asking about it and running it."""

import os
import pickle
import sys
import types
from collections import UserDict

import ferrule
import numpy as np
import pytest
from onnx import helper
from small_models import X, add_weight, assert_same, identity, model_of, negate_and_double, tensor

CPU = "CPUExecutionProvider"


@pytest.fixture
def session(engine):
    return engine.InferenceSession(negate_and_double())


@pytest.mark.parametrize("names", [None, [], ["y", "z"], ("y", "z")])
def test_run_returns_a_list_of_all_outputs(session, names):
    outputs = session.run(names, {"x": X})
    assert type(outputs) is list
    assert_same(outputs, [-X, 2 * X])


def test_outputs_come_in_the_order_asked_for(session):
    assert_same(session.run(["z", "y", "z"], {"x": X}), [2 * X, -X, 2 * X])


def test_arguments_have_the_usual_names_and_the_feed_may_be_any_mapping(session):
    assert_same(session.run(output_names=["y"], input_feed=UserDict(x=X), run_options=None), [-X])


def test_a_single_name_is_not_a_list(session):
    with pytest.raises(TypeError):
        session.run("y", {"x": X})


def test_a_missing_input_is_a_value_error(session):
    with pytest.raises(ValueError, match=r"Required inputs \(\['x'\]\) are missing .*\['typo'\]"):
        session.run(None, {"typo": X})


@pytest.mark.parametrize(
    ("names", "feed", "cause"),
    [
        (None, {"x": X, "extra": X}, "extra"),
        (["nowhere"], {"x": X}, "nowhere"),
        (None, {"x": X.astype(np.float64)}, "double|float64"),
        (None, {"x": X[0]}, "x"),
        (None, {"x": np.ones((2, 3), np.float32)}, "3"),
    ],
)
def test_a_wrong_name_type_or_shape_is_an_invalid_argument(session, errors, names, feed, cause):
    tag = r"(?s)^\[ONNXRuntimeError\] : 2 : INVALID_ARGUMENT : "
    with pytest.raises(errors.InvalidArgument, match=f"{tag}.*({cause})"):
        session.run(names, feed)
    assert_same(session.run(["y"], {"x": X}), [-X])


def test_a_model_that_cannot_load_raises_by_cause(engine, errors, tmp_path):
    unknown = model_of([helper.make_node("Nope", ["x"], ["y"])], [tensor("x")], [tensor("y")])
    with pytest.raises(errors.NoSuchFile, match=r" 3 : NO_SUCHFILE : .*absent\.onnx"):
        engine.InferenceSession(tmp_path / "absent.onnx")
    with pytest.raises(errors.InvalidProtobuf, match=" 7 : INVALID_PROTOBUF : "):
        engine.InferenceSession(b"not a model")
    with pytest.raises(errors.InvalidGraph, match=r" 10 : INVALID_GRAPH : .*Nope"):
        engine.InferenceSession(unknown.SerializeToString())
    with pytest.raises(TypeError, match="int"):
        engine.InferenceSession(7)


def test_every_exception_class_exists_and_derives_directly_from_exception():
    import ferrule.capi.onnxruntime_pybind11_state as ours
    import onnxruntime.capi.onnxruntime_pybind11_state as theirs

    classes = [kind for kind in vars(theirs).values() if isinstance(kind, type)]
    names = [kind.__name__ for kind in classes if issubclass(kind, Exception)]
    assert "EPFail" in names
    for name in names:
        assert getattr(ours, name).__bases__ == (Exception,)


def test_a_session_remembers_its_path_or_bytes(engine, tmp_path):
    path = tmp_path / "modèle 1.onnx"
    path.write_bytes(identity())
    from_path, from_bytes = engine.InferenceSession(path), engine.InferenceSession(identity())
    assert (from_path._model_path, from_path._model_bytes) == (str(path), None)
    assert (from_bytes._model_path, from_bytes._model_bytes) == (None, identity())


def test_a_hub_name_is_resolved_to_a_path(tmp_path, monkeypatch):
    path = tmp_path / "model.onnx"
    path.write_bytes(identity())
    hub = types.SimpleNamespace(resolve={"hf:owner/repo": path}.__getitem__)
    monkeypatch.setitem(sys.modules, "ferrule._hub", hub)
    monkeypatch.setattr(ferrule, "_hub", hub, raising=False)
    assert ferrule.InferenceSession("hf:owner/repo")._model_path == str(path)


def test_names_and_paths_need_not_be_utf8(tmp_path):
    model = model_of([helper.make_node("Neg", ["AAA"], ["BBB"])], [tensor("AAA")], [tensor("BBB")])
    path = tmp_path / os.fsdecode(b"\xe9.onnx")
    path.write_bytes(
        model.SerializeToString().replace(b"AAA", b"a\xff\xfe").replace(b"BBB", b"\x80bb")
    )
    session = ferrule.InferenceSession(path)
    (x,), (y,) = session.get_inputs(), session.get_outputs()
    assert x.name.encode(errors="surrogateescape") == b"a\xff\xfe"
    assert_same(session.run([y.name], {x.name: X}), [-X])
    with pytest.raises(ferrule.errors.InvalidArgument, match="float"):
        session.run(None, {x.name: X.astype(np.int8)})


def test_a_zero_does_not_cut_a_name_short():
    with pytest.raises(ferrule.errors.InvalidArgument, match="zero character"):
        ferrule.InferenceSession(identity()).run(["y\0z"], {"x": X})


@pytest.mark.parametrize(("declared", "shape"), [(["n", None, 3, 0],) * 2, ([], []), (None, [])])
def test_inputs_are_described(engine, declared, shape):
    (port,) = engine.InferenceSession(identity(shape=declared)).get_inputs()
    port.shape.append("a copy")
    assert (port.name, port.type, port.shape) == ("x", "tensor(float)", shape)
    assert str(port) == f"NodeArg(name='x', type='tensor(float)', shape={shape})"


def test_an_input_with_an_initializer_may_be_given_or_left_out(engine):
    model = add_weight()
    model.graph.input.append(tensor("w", [2]))
    session = engine.InferenceSession(model.SerializeToString())
    assert [port.name for port in session.get_inputs()] == ["x"]
    assert [port.name for port in session.get_overridable_initializers()] == ["w"]
    assert_same(session.run(None, {"x": X}), [X + np.float32([0, 10])])
    assert_same(session.run(None, {"x": X, "w": X[0]}), [X + X[0]])


def test_metadata(engine):
    model = add_weight()
    assert engine.InferenceSession(model.SerializeToString()).get_modelmeta().version == 2**63 - 1
    model.producer_name, model.domain, model.doc_string, model.model_version = "p", "d", "text", 3
    model.graph.doc_string = "graph text"
    helper.set_model_props(model, {"character": '疗\n"\\'})
    meta = engine.InferenceSession(model.SerializeToString()).get_modelmeta()
    assert (meta.producer_name, meta.domain, meta.description, meta.version) == (
        "p",
        "d",
        "text",
        3,
    )
    assert (meta.graph_name, meta.graph_description) == ("small", "graph text")
    assert meta.custom_metadata_map == {"character": '疗\n"\\'}


@pytest.mark.parametrize("providers", [None, [], [CPU], [(CPU, {"arena_extend_strategy": 1})]])
def test_the_cpu_is_the_default_provider(engine, providers):
    session = engine.InferenceSession(identity(), None, providers, unknown_keyword=1)
    assert session.get_providers() == session._providers == [CPU]
    assert session.get_provider_options() == session._provider_options == {CPU: {}}


@pytest.mark.parametrize(
    ("providers", "warning"),
    [(["DmlExecutionProvider"], "not in available provider names"), ([CPU, CPU], "Duplicate")],
)
def test_an_unknown_or_repeated_provider_warns(engine, providers, warning):
    with pytest.warns(UserWarning, match=warning):
        session = engine.InferenceSession(identity(), providers=providers)
    assert session.get_providers() == [CPU]


@pytest.mark.parametrize(
    ("providers", "options"),
    [([1], None), ([(CPU, 1)], None), ({CPU}, None), ([CPU], [{}, {}]), ([(CPU, {})], [{}])],
)
def test_a_malformed_provider_list_is_a_value_error(engine, providers, options):
    with pytest.raises(ValueError, match="provider"):
        engine.InferenceSession(identity(), None, providers, options, enable_fallback=False)


@pytest.mark.parametrize(
    ("providers", "options"),
    [
        (CPU, None),
        ({CPU}, None),
        ((CPU, {}), None),
        ([(CPU, None)], None),
        ([CPU], []),
        ([CPU], {}),
    ],
)
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_common_slips_in_the_provider_list_give_the_cpu(engine, providers, options):
    assert engine.InferenceSession(identity(), None, providers, options).get_providers() == [CPU]


@pytest.mark.filterwarnings("error")
def test_providers_answer_to_short_names_and_can_be_changed():
    session = ferrule.InferenceSession(negate_and_double(), providers=["cpu"])
    assert ferrule.InferenceSession(identity(), providers=["CPU"]).get_providers() == [CPU]
    assert session.get_providers() == ferrule.get_available_providers() == [CPU]
    session.set_providers(["reference"])
    assert session.get_providers() == ["reference"]
    assert_same(session.run(["y"], {"x": X}), [-X])


class Picklable(ferrule.InferenceSession):
    def __getstate__(self):
        return self._model_bytes

    def __setstate__(self, model):
        self.__init__(model)


def test_a_subclass_may_initialise_itself_again_to_unpickle():
    session = pickle.loads(pickle.dumps(Picklable(negate_and_double())))
    assert_same(session.run(["y"], {"x": X}), [-X])
