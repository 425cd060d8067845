"""Options of sessions and runs, profiling, and the module's functions."""

import enum
import gc
import json
import time

import ferrule
import numpy as np
import onnx
import onnxruntime
import pytest
from onnx import helper
from small_models import X, add_weight, assert_same, identity, model_of, negate_and_double, run_code


def settings_of(options):
    values = {name: getattr(options, name) for name in dir(options) if not name.startswith("_")}
    return {name: str(value) for name, value in values.items() if not callable(value)}


@pytest.mark.parametrize(
    ("name", "own"),
    [
        ("SessionOptions", {"environment": "None", "load_timeout": "0.0", "private_pool": "False"}),
        ("RunOptions", {"timeout": "0.0"}),
    ],
)
def test_options_have_the_peers_attributes_and_defaults(name, own):
    assert settings_of(getattr(ferrule, name)()) == settings_of(getattr(onnxruntime, name)()) | own


def test_enums_have_the_peers_members():
    ours = [kind for kind in vars(ferrule).values() if isinstance(kind, enum.EnumMeta)]
    assert ferrule.GraphOptimizationLevel in ours
    for kind in ours:
        theirs = getattr(onnxruntime, kind.__name__).__members__
        assert dict(kind.__members__) == {name: int(value) for name, value in theirs.items()}


def test_a_misspelt_or_mistyped_option_is_refused(engine):
    options = engine.SessionOptions()
    with pytest.raises(AttributeError):
        options.intra_op_threads = 1
    with pytest.raises(TypeError):
        options.intra_op_num_threads = 1.5


@pytest.mark.parametrize("level", ferrule.GraphOptimizationLevel.__members__)
def test_tuning_options_are_accepted_and_read_back(engine, level):
    options = engine.SessionOptions()
    options.graph_optimization_level = getattr(engine.GraphOptimizationLevel, level)
    options.intra_op_num_threads, options.inter_op_num_threads = np.int64(1), -1
    options.execution_mode = engine.ExecutionMode.ORT_PARALLEL
    options.enable_cpu_mem_arena, options.log_severity_level = False, 4
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    session = engine.InferenceSession(negate_and_double(), options)
    options.intra_op_num_threads = 5
    kept = session.get_session_options()
    assert (kept.intra_op_num_threads, kept.graph_optimization_level.name) == (1, level)
    assert kept.get_session_config_entry("session.intra_op.allow_spinning") == "0"
    with pytest.raises(RuntimeError, match="absent"):
        kept.get_session_config_entry("absent")
    assert_same(session.run(["y"], {"x": X}), [-X])


def load_with_entry(key, value):
    options = ferrule.SessionOptions()
    options.add_session_config_entry(key, value)
    return ferrule.InferenceSession(identity(), options)


@pytest.mark.parametrize(
    "action",
    [
        lambda: load_with_entry("session.gqa_value_layout", "BNHS"),
        lambda: load_with_entry("ep.context_enable", "1"),
        lambda: ferrule.SessionOptions().register_custom_ops_library("ops.so"),
        lambda: ferrule.RunOptions().add_active_adapter(None),
        lambda: ferrule.LoraAdapter(),
        lambda: ferrule.SparseTensor.sparse_coo_from_numpy([2], X, X, None),
        lambda: ferrule.register_execution_provider_library("name", "provider.so"),
    ],
)
def test_what_would_change_results_is_refused(action):
    with pytest.raises(ferrule.errors.NotImplemented, match="Ferrule does not implement"):
        action()


@pytest.mark.parametrize(("method", "key"), [("name", "n"), ("denotation", "DATA_BATCH")])
def test_a_free_dimension_can_be_fixed(engine, errors, method, key):
    model = add_weight()
    model.graph.input[0].type.tensor_type.shape.dim[0].denotation = "DATA_BATCH"
    options = engine.SessionOptions()
    override = getattr(options, f"add_free_dimension_override_by_{method}")
    override(key, 2)
    override("not in this model", 5)
    session = engine.InferenceSession(model.SerializeToString(), options)
    assert session.get_inputs()[0].shape == [2, 2]
    assert_same(session.run(None, {"x": X}), [X + np.float32([0, 10])])
    with pytest.raises(errors.InvalidArgument):
        session.run(None, {"x": X[:1]})


def test_an_initializer_can_be_replaced(engine):
    weight = engine.OrtValue.ortvalue_from_numpy(np.float32([7, 8]))
    options = engine.SessionOptions()
    options.add_initializer("w", weight)
    session = engine.InferenceSession(add_weight().SerializeToString(), options)
    assert_same(session.run(None, {"x": X}), [X + np.float32([7, 8])])


@pytest.fixture
def split_model(tmp_path):
    """A model whose weight is in the file weights.bin beside it."""
    path = tmp_path / "model.onnx"
    onnx.save(
        add_weight(100), path, save_as_external_data=True, location="weights.bin", size_threshold=0
    )
    return path


@pytest.mark.parametrize("supply", ["folder", "file", "tensor"])
def test_a_model_in_memory_can_be_given_its_external_data(engine, split_model, supply):
    data = (split_model.parent / "weights.bin").read_bytes()
    weight = engine.OrtValue.ortvalue_from_numpy(np.frombuffer(data, np.float32).copy())
    options = engine.SessionOptions()
    if supply == "folder":
        key = "session.model_external_initializers_file_folder_path"
        options.add_session_config_entry(key, str(split_model.parent))
    elif supply == "file":
        options.add_external_initializers_from_files_in_memory(["weights.bin"], [data], [len(data)])
    else:
        options.add_external_initializers(["w"], [weight])
    session = engine.InferenceSession(split_model.read_bytes(), options)
    assert session.run(None, {"x": [[1] * 100]})[0].tolist() == [list(range(1, 1000, 10))]


@pytest.mark.filterwarnings("ignore:Ferrule optimises as it loads")
def test_the_optimised_model_file_gives_the_same_results(engine, tmp_path):
    options = engine.SessionOptions()
    options.graph_optimization_level = engine.GraphOptimizationLevel.ORT_ENABLE_BASIC
    options.optimized_model_filepath = str(tmp_path / "saved.onnx")
    engine.InferenceSession(negate_and_double(), options)
    assert_same(engine.InferenceSession(tmp_path / "saved.onnx").run(["y"], {"x": X}), [-X])


def test_a_model_is_not_saved_away_from_its_external_data(split_model, tmp_path):
    (folder := tmp_path / "elsewhere").mkdir()
    options = ferrule.SessionOptions()
    options.optimized_model_filepath = str(folder / "saved.onnx")
    with pytest.raises(ferrule.errors.NotImplemented, match="external data"):
        ferrule.InferenceSession(split_model, options)
    assert list(folder.iterdir()) == []


def test_a_load_can_be_cancelled(engine, errors):
    options = engine.SessionOptions()
    options.set_load_cancellation_flag(True)
    with pytest.raises(errors.ModelLoadCanceled):
        engine.InferenceSession(add_weight().SerializeToString(), options)


def profiled(engine, folder):
    options = engine.SessionOptions()
    options.enable_profiling, options.profile_file_prefix = True, str(folder / "trace")
    return engine.InferenceSession(negate_and_double(), options)


@pytest.mark.parametrize("profiling", [False, True])
def test_terminate_fails_runs_until_it_is_cleared(engine, errors, profiling, tmp_path):
    session = (
        profiled(engine, tmp_path) if profiling else engine.InferenceSession(negate_and_double())
    )
    options = engine.RunOptions()
    options.terminate = True
    with pytest.raises(errors.Fail, match="terminate flag"):
        session.run(None, {"x": X}, options)
    options.terminate = False
    assert_same(session.run(["y"], {"x": X}, options), [-X])


def test_a_profile_has_an_event_for_each_node_of_each_run(engine, tmp_path):
    before = time.time_ns()
    session = profiled(engine, tmp_path)
    assert before <= session.get_profiling_start_time_ns() <= time.time_ns()
    session.run(None, {"x": X})
    session.run(None, {"x": X}, engine.RunOptions())
    name = session.end_profiling()
    assert [str(path) for path in tmp_path.glob("trace_*.json")] == [name]
    with open(name) as file:
        events = json.load(file)
    nodes = [event for event in events if event["cat"] == "Node"]
    expected = [("double_kernel_time", "Add")] * 2 + [("negate_kernel_time", "Neg")] * 2
    assert sorted((node["name"], node["args"]["op_name"]) for node in nodes) == expected
    assert {node["args"]["provider"] for node in nodes} == {"CPUExecutionProvider"}
    assert [event["name"] for event in events].count("model_run") == 2
    assert session.end_profiling() == ""


def test_a_profile_that_is_not_ended_is_written_when_the_session_goes(engine, tmp_path):
    profiled(engine, tmp_path).run(None, {"x": X})
    gc.collect()
    (path,) = tmp_path.iterdir()
    assert "Node" in {event["cat"] for event in json.loads(path.read_text())}


def test_a_profile_that_could_not_be_written_fails_at_the_start(tmp_path):
    with pytest.raises(ferrule.errors.Fail, match="absent"):
        profiled(ferrule, tmp_path / "absent")


def test_functions_that_describe_the_machine(engine):
    assert (engine.get_device(), engine.has_collective_ops()) == ("CPU", False)
    assert engine.get_version_string() == engine.__version__
    assert set(engine.get_available_providers()) <= set(engine.get_all_providers())
    (device,) = (d for d in engine.get_ep_devices() if d.ep_name == "CPUExecutionProvider")
    assert device.device.type == engine.OrtHardwareDeviceType.CPU
    options = engine.SessionOptions()
    assert not options.has_providers()
    options.add_provider_for_devices([device], {})
    assert options.has_providers()
    assert engine.InferenceSession(identity(), options).get_providers() == [device.ep_name]
    with pytest.raises(RuntimeError, match="severity"):
        engine.set_default_logger_severity(7)


def test_the_seed_fixes_random_operators(tmp_path):
    node = helper.make_node("RandomUniform", [], ["y"], shape=[4])
    y = helper.make_empty_tensor_value_info("y")
    onnx.save(model_of([node], [], [y]), tmp_path / "random.onnx")
    code = """
        import ferrule
        for seed in 1, 1, 2:
            ferrule.set_seed(seed)
            print(ferrule.InferenceSession("random.onnx").run(None, {}))
    """
    first, again, other = run_code(code, cwd=tmp_path).stdout.splitlines()
    assert first == again != other


def test_the_pool_is_sized_and_the_log_redirected_before_the_first_session(tmp_path):
    (tmp_path / "model.onnx").write_bytes(negate_and_double())
    code = """
        import ferrule
        ferrule.set_global_thread_pool_sizes(3, 1)
        ferrule.set_default_logger_callback(lambda *fields: print("logged", len(fields)), 0)
        ferrule.InferenceSession("model.onnx")
        ferrule.print_debug_info()
    """
    result = run_code(code, cwd=tmp_path)
    assert "logged 5" in result.stdout
    assert "threads: 3" in result.stdout
    assert result.stderr == ""
