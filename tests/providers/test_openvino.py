"""The OpenVINO provider, on small models. Expected values come from NumPy, onnx or the CPU."""

import os
import subprocess
import sys
import textwrap
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import ferrule
import numpy as np
import onnx
import pytest
from harness import NEWEST_OPSET, assert_same, by_onnx, make_model, run
from onnx import TensorProto
from onnx.helper import make_node

F32, I64 = np.float32, np.int64
ERRORS = ferrule.errors


def normal(*shape, seed=0):
    return np.random.default_rng(seed).standard_normal(shape, F32)


def offload(model, session_options=None, **options):
    providers = [("openvino", options)]
    return ferrule.InferenceSession(model.SerializeToString(), session_options, providers)


def refusals(session):
    """The reason for each node of the file that runs elsewhere, by position."""
    nodes = session.explain()["nodes"]
    return {node["position"]: node["reason"] for node in nodes if node["provider"] != "openvino"}


def check_whole(model, *all_feeds, **options):
    session = offload(model, strict=True, max_partitions=1, **options)
    for feeds in all_feeds:
        assert_same(session.run(None, feeds), by_onnx(model, feeds), 1e-4, 1e-4)
    return session


def classifier():
    """Its weights are on both sides of the size at which they leave the ONNX bytes."""
    nodes = [
        make_node("Conv", ["x", "filters"], ["features"], pads=[1] * 4),
        make_node("Relu", ["features"], ["positive"]),
        make_node("ReduceMean", ["positive", "axes"], ["pooled"], keepdims=0),
        make_node("Gemm", ["pooled", "weights", "bias"], ["y"]),
    ]
    constants = {
        "filters": normal(16, 3, 3, 3),
        "axes": I64([2, 3]),
        "weights": normal(16, 100),
        "bias": normal(100),
    }
    model = make_model(nodes, {"x": normal(1, 3, 8, 8)}, constants=constants, symbolic=True)
    model.graph.input[0].type.tensor_type.shape.dim[1].dim_value = 3
    return model


def images(batch, side=8):
    return {"x": normal(batch, 3, side, side, seed=batch)}


def test_one_session_serves_many_shapes_in_any_order():
    sizes = [(1, 8), (5, 3), (1, 8), (2, 17), (0, 8), (5, 3)]
    check_whole(classifier(), *(images(*size) for size in sizes))


def test_threads_may_run_one_session_at_once():
    model = classifier()
    session = offload(model, strict=True)
    feeds = [images(1 + index % 4) for index in range(4)]
    expected = [by_onnx(model, each) for each in feeds]
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda each: session.run(None, each), feeds * 10))
    assert_same(results, expected * 10, 1e-4, 1e-4)


def test_static_shapes_are_padded_and_trimmed():
    options = {"max_shapes": "x=4x3x8x8", "buckets": "x_0=2|4"}
    check_whole(classifier(), *map(images, range(1, 5)), **options)


def test_sizes_that_the_host_computes_reach_the_partition():
    nodes = [
        make_node("Shape", ["like"], ["leading"]),
        make_node("Concat", ["leading", "four"], ["target"], axis=0),
        make_node("Reshape", ["x", "target"], ["rows"]),
        make_node("MatMul", ["rows", "weights"], ["y"]),
    ]
    feeds = [{"x": normal(a * b * 4), "like": normal(a, b)} for a, b in [(2, 3), (3, 2), (1, 5)]]
    constants = {"four": I64([4]), "weights": normal(4, 7)}
    check_whole(make_model(nodes, feeds[0], constants=constants, symbolic=True), *feeds)


def test_results_may_be_inputs_unchanged_or_empty():
    nodes = [
        make_node("Concat", ["x", "nothing"], ["y"], axis=0),
        make_node("Neg", ["nothing"], ["z"]),
        make_node("Max", ["x", "x"], ["same"]),
    ]
    feeds = {"x": normal(3), "nothing": normal(0)}
    check_whole(make_model(nodes, feeds, outputs=["y", "z", "same"], symbolic=True), feeds)


@pytest.mark.parametrize("element", [TensorProto.INT4, TensorProto.UINT4])
def test_4_bit_weights_are_packed_as_openvino_expects(element):
    lowest = -8 if element == TensorProto.INT4 else 0
    values = np.random.default_rng(0).integers(lowest, lowest + 16, (65, 67))
    nodes = [
        make_node("DequantizeLinear", ["packed", "scale"], ["weights"]),
        make_node("MatMul", ["x", "weights"], ["y"]),
    ]
    packed = values.astype(onnx.helper.tensor_dtype_to_np_dtype(element))
    feeds = {"x": normal(2, 65)}
    model = make_model(nodes, feeds, constants={"packed": packed, "scale": F32(0.25)})
    expected = feeds["x"] @ (values * 0.25).astype(F32)
    assert_same(offload(model, strict=True).run(None, feeds), [expected], 1e-4, 1e-4)


def test_8_bit_products_do_not_saturate():
    nodes = [
        make_node("QuantizeLinear", ["x", "one", "zero"], ["bytes"]),
        make_node("DequantizeLinear", ["bytes", "one", "zero"], ["image"]),
        make_node("DequantizeLinear", ["packed", "one"], ["filters"]),
        make_node("Conv", ["image", "filters"], ["y"]),
    ]
    feeds = {"x": np.full((1, 64, 4, 4), 255, F32)}
    constants = {
        "one": F32(1),
        "zero": np.uint8(0),
        "packed": np.full((16, 64, 1, 1), 127, np.int8),
    }
    (y,) = offload(make_model(nodes, feeds, constants=constants), strict=True).run(None, feeds)
    assert_same(y, np.full((1, 16, 4, 4), 64 * 255 * 127, F32))


def test_a_node_that_openvino_lacks_costs_no_other():
    nodes = [
        make_node("Tanh", ["x"], ["a"]),
        make_node("Det", ["a"], ["b"]),
        make_node("Conv", ["b", "filters"], ["c"]),
        make_node("Det", ["c"], ["d"]),
        make_node("Sigmoid", ["d"], ["y"]),
    ]
    feeds = {"x": normal(2, 3, 4, 4, 2, 2)}
    model = make_model(nodes, feeds, constants={"filters": normal(2, 3, 3, 3)})
    session = offload(model)
    reason = "OpenVINO's ONNX front end lacks this operator"
    assert refusals(session) == {1: reason, 3: reason}
    assert_same(session.run(None, feeds), by_onnx(model, feeds), 1e-4, 1e-4)


def test_an_unknown_rank_costs_only_the_nodes_that_meet_it():
    nodes = [make_node("Neg", ["x"], ["y"]), make_node("Neg", ["known"], ["z"])]
    feeds = {"x": normal(2, 3), "known": normal(4)}
    model = make_model(nodes, feeds, outputs=["y", "z"])
    model.graph.input[0].type.tensor_type.ClearField("shape")
    session = offload(model)
    assert list(refusals(session)) == [0]
    assert "rank" in refusals(session)[0]
    assert_same(session.run(None, feeds), [-feeds["x"], -feeds["known"]])


WRONG_IN_OPENVINO = {
    "float64": ("Add", np.float64([1]), [np.float64([2**-40])], {}, "float64"),
    "int64 product": ("Mul", I64([2**20]), [I64([2**20])], {}, "integer arithmetic"),
    "int32 quotient": ("Div", np.int32([2**30 + 3]), [np.int32([3])], {}, "integer arithmetic"),
    "uint8 sum": ("Add", np.uint8([200]), [np.uint8([100])], {}, "integer arithmetic"),
    "uint32": ("Max", np.uint32([2**31 + 1]), [np.uint32([1])], {}, "unsigned"),
    "wide constant": ("Max", I64([1]), [I64([2**40])], {}, "constant to 32 bits"),
    "wide cast": ("Cast", F32([2**40]), [], {"to": TensorProto.INT64}, "result to 32 bits"),
    "axis of a DFT": ("DFT", normal(1, 2, 3, 1), [], {}, "forms of this operator"),
    "even LRN": ("LRN", normal(5, 5, 1, 1), [], {"size": 4, "alpha": 0.5}, "even size"),
    "scale by rows": ("LayerNormalization", normal(3, 3), [normal(3, 1)], {}, "broadcast"),
    "last window": (
        "AveragePool",
        normal(1, 1, 4),
        [],
        {"kernel_shape": [3], "strides": [2], "ceil_mode": 1, "count_include_pad": 1},
        "last window",
    ),
    "order of blocks": (
        "SpaceToDepth",
        normal(1, 2, 2, 2),
        [],
        {"blocksize": 2, "mode": "CRD"},
        "mode",
    ),
    "always empty": ("MatMul", normal(2, 0), [normal(0, 3)], {}, "empty"),
}


@pytest.mark.parametrize("case", WRONG_IN_OPENVINO)
def test_what_openvino_would_get_wrong_stays_on_the_cpu(case):
    op, x, others, attributes, reason = WRONG_IN_OPENVINO[case]
    constants = {f"c{index}": value for index, value in enumerate(others)}
    node = make_node(op, ["x", *constants], ["y"], **attributes)
    model = make_model([node], {"x": x}, constants=constants, opset=NEWEST_OPSET)
    session = offload(model)
    assert reason in refusals(session)[0]
    assert_same(session.run(None, {"x": x}), run(model, {"x": x}), 0, 0)


@pytest.mark.parametrize(("op", "sign"), [("ReduceMax", -1), ("ReduceMin", 1)])
@pytest.mark.parametrize("dtype", [F32, np.float16])
def test_an_extreme_may_be_infinite(op, sign, dtype):
    largest = np.finfo(dtype).max
    feeds = {"x": sign * dtype([[np.inf, np.inf], [np.inf, largest], [np.inf, 1]])}
    node = make_node(op, ["x", "axes"], ["y"], keepdims=0)
    session = offload(make_model([node], feeds, constants={"axes": I64([1])}), strict=True)
    assert_same(session.run(None, feeds), [sign * dtype([np.inf, largest, 1])])


def test_an_integer_that_openvino_would_narrow_fails_the_run():
    fits = {"x": I64([[2**31 - 1, -(2**31)]])}
    session = check_whole(make_model([make_node("Transpose", ["x"], ["y"])], fits), fits)
    with pytest.raises(ERRORS.InvalidArgument, match=r"\(Transpose\) reads the integer 2147483648"):
        session.run(None, {"x": I64([[0, 2**31]])})


@pytest.mark.parametrize("dtype", [np.int32, I64])
def test_an_index_out_of_range_fails_the_run(dtype):
    feeds = {"x": dtype([-5, 4])}
    node = make_node("Gather", ["table", "x"], ["y"])
    session = check_whole(make_model([node], feeds, constants={"table": normal(5, 3)}), feeds)
    for index in (-6, 5):
        with pytest.raises(ERRORS.InvalidArgument, match=f"index {index} is out of range"):
            session.run(None, {"x": dtype([0, index])})


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"device": "TPU"}, 'device should be CPU, GPU or NPU, but is "TPU"'),
        ({"device": "GPU.99"}, 'finds no device "GPU.99" on this machine, only CPU'),
        ({"precision": "int8"}, 'precision should be f32, f16 or bf16, but is "int8"'),
        ({"cache_dir": __file__}, "cannot be used as a folder"),
        ({"streams": 2}, 'unknown option "streams"'),
    ],
)
def test_a_wrong_option_is_named(options, message):
    with pytest.raises(Exception, match=message):
        offload(classifier(), strict=True, **options)


@pytest.mark.parametrize(
    "options", [{"device_type": "CPU"}, {"device_type": "CPU_FP32"}, {"precision": "ACCURACY"}]
)
def test_onnxruntimes_spellings_are_taken(options):
    check_whole(classifier(), images(1), **options)


def test_onnxruntimes_other_options_warn(capfd):
    check_whole(classifier(), images(1), num_of_threads=1)
    assert '"num_of_threads" is ONNX Runtime\'s, and has no effect' in capfd.readouterr().err


def test_a_missing_device_is_left_out_with_a_warning(capfd):
    assert offload(classifier(), device_type="GPU.99_FP16").get_providers() == [
        "CPUExecutionProvider"
    ]
    warning = capfd.readouterr().err
    assert 'no device "GPU.99"' in warning
    assert "Is its driver installed? It is left out" in warning


def test_options_may_be_in_any_letter_case():
    check_whole(classifier(), images(1), device="cpu", precision="FP32")


def test_the_cache_is_filled_once_and_tells_weights_apart(tmp_path):
    folder = tmp_path / "new folder" / "é"
    model = classifier()
    for _ in range(2):
        check_whole(model, images(2), cache_dir=folder)
        assert len(list(folder.iterdir())) == 1
    model.graph.initializer[2].CopyFrom(
        onnx.numpy_helper.from_array(normal(16, 100) * 2, "weights")
    )
    check_whole(model, images(2), cache_dir=folder)
    assert len(list(folder.iterdir())) == 2


PRELUDE = """
import os, sys, time
import ferrule
import numpy as np

def offload(threads=0, **options):
    settings = ferrule.SessionOptions()
    settings.intra_op_num_threads = threads
    providers = [("openvino", {"strict": True, **options})]
    return ferrule.InferenceSession("model.onnx", settings, providers)

def run(session, rows=1, options=None):
    return session.run(None, {"x": np.ones((rows, 512), np.float32)}, options)
"""


@pytest.fixture
def in_new_process(tmp_path):
    """Runs a program beside model.onnx, whose work grows with the rows of its input."""
    nodes = []
    for index in range(50):
        nodes.append(make_node("MatMul", [f"x{index or ''}", "weights"], [f"product{index}"]))
        nodes.append(make_node("Tanh", [f"product{index}"], [f"x{index + 1}"]))
    constants = {"weights": normal(512, 512)}
    model = make_model(nodes, {"x": normal(1, 512)}, ["x50"], constants, symbolic=True)
    model.graph.input[0].type.tensor_type.shape.dim[1].dim_value = 512
    onnx.save(model, tmp_path / "model.onnx")

    def run_program(program, **environment):
        command = [sys.executable, "-c", PRELUDE + textwrap.dedent(program)]
        paths = os.pathsep.join(str(Path(path).resolve()) for path in sys.path)
        environment = os.environ | {"PYTHONPATH": paths} | environment
        result = subprocess.run(
            command, cwd=tmp_path, env=environment, capture_output=True, text=True, timeout=120
        )
        assert result.returncode == 0, result.stderr
        return result

    return run_program


@pytest.mark.parametrize(("environment", "session"), [(1, 0), (2, 1)])
def test_it_keeps_to_the_thread_count(in_new_process, environment, session):
    program = f"""
        def ticks():
            paths = (f"/proc/self/task/{{task}}/stat" for task in os.listdir("/proc/self/task"))
            return {{path: int(open(path).read().rsplit(")")[-1].split()[11]) for path in paths}}

        session = offload({session})
        before = ticks()
        run(session, 512)
        spent = [count - before.get(path, 0) for path, count in ticks().items()]
        print(max(spent) / sum(spent))
    """
    busiest_share = float(in_new_process(program, FERRULE_THREADS=str(environment)).stdout)
    assert busiest_share > 0.85


def test_it_pins_no_thread(in_new_process):
    program = """
        import threading
        allowed, seen = os.sched_getaffinity(0), []
        runner = threading.Thread(target=run, args=(offload(), 512))
        runner.start()
        while runner.is_alive():
            for task in os.listdir("/proc/self/task"):
                try:
                    seen.append(os.sched_getaffinity(int(task)) == allowed)
                except ProcessLookupError:
                    pass
            time.sleep(0.005)
        print(len(seen) > 0 and all(seen))
    """
    assert in_new_process(program).stdout == "True\n"


def test_a_long_run_is_cancelled_midway_and_the_session_lives_on(in_new_process):
    program = """
        import threading
        session, options = offload(1), ferrule.RunOptions()
        (expected,) = run(session)
        start = time.process_time()
        run(session, 128)
        small_run = time.process_time() - start

        def cancel_once_busy():
            while time.process_time() - start < small_run:
                time.sleep(0.002)
            options.terminate = True

        start = time.process_time()
        threading.Thread(target=cancel_once_busy).start()
        try:
            run(session, 128 * 64, options)
        except Exception as error:
            print("terminate" in str(error), time.process_time() - start < 24 * small_run)
        print(np.array_equal(run(session)[0], expected))
    """
    assert in_new_process(program).stdout == "True True\nTrue\n"


def test_the_child_of_a_fork_gets_an_error_and_does_not_hang(in_new_process):
    program = """
        session = offload()
        run(session)
        if os.fork() == 0:
            for attempt in (lambda: run(session), lambda: offload(device="cpu")):
                try:
                    attempt()
                except Exception as error:
                    words = ("cannot cross a fork", "isolate")
                    print(all(word in str(error) for word in words), flush=True)
            os._exit(0)
        os.wait()
        run(session)
    """
    assert in_new_process(program).stdout == "True\nTrue\n"


def test_openvinos_log_reaches_the_environment_once_and_only_while_it_is_in_use(in_new_process):
    program = """
        import ctypes
        sessions = [offload(), offload(device="cpu")]  # Two devices of one environment.
        path = next(line for line in open("/proc/self/maps") if "libopenvino.so" in line)
        library = ctypes.CDLL(path[path.index("/") : -1])
        # ov::util::log_message(std::string_view), through which all of OpenVINO logs.
        log = library._ZN2ov4util11log_messageESt17basic_string_viewIcSt11char_traitsIcEE
        for word in (b"both", b"last", b"none"):
            log(ctypes.c_size_t(len(word)), word)
            del sessions[-1:]
    """
    result = in_new_process(program)
    assert [line.split("OpenVINO: ")[1] for line in result.stderr.splitlines()] == ["both", "last"]
    assert result.stdout == "none\n"
