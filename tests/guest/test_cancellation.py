"""Cancellation, deadlines and Ctrl-C, in kernels, loops and loads."""

import os
import queue
import signal
import subprocess
import threading
import time
from pathlib import Path

import ferrule
import numpy as np
import pytest
from guest_models import Sketch, session_of, wait_until
from harness import assert_same, make_model
from long_work import COMPUTING, PROMISE, deafness_of_run, longest_deafness, one_node, ones
from onnx import helper
from small_models import countdown


def long_kernel():
    """Its feeds that would take hours, then quick ones and their results."""
    model, endless = one_node("Attention", [ones(1, 1, 4_000_000, 1)] * 3)
    for port in model.graph.input:
        port.type.tensor_type.shape.dim[2].dim_param = "tokens"
    return model, endless, dict.fromkeys(endless, ones(1, 1, 8, 1)), [ones(1, 1, 8, 1)]


def long_loop():
    return countdown(), {"trips": 2**62, "x": [1]}, {"trips": 3, "x": [-2]}, [np.float32([2])]


def slow_to_load():
    """Each product is folded. Together they would take minutes."""
    sketch = Sketch()
    x = square = sketch.constant(np.eye(1000, dtype=np.float32))
    for _ in range(2000):
        x = sketch.add("MatMul", x, square)
    return sketch.model({}, x)[0]


def ctrl_c_soon():
    threading.Timer(0.03, os.kill, (os.getpid(), signal.SIGINT)).start()


@pytest.fixture(params=[1, 3])
def environment(request):
    return ferrule.Environment(threads=request.param)


@pytest.mark.parametrize("make", [long_kernel, long_loop])
def test_a_run_stops_in_each_way_and_the_session_stays_usable(environment, make):
    model, endless, quick, expected = make()
    session, options = session_of(model, environment), ferrule.RunOptions()

    threading.Timer(0.03, setattr, (options, "terminate", True)).start()
    with pytest.raises(ferrule.errors.Fail, match=r"terminate flag.*cancelled"):
        session.run(None, endless, options)
    options.terminate = False
    assert_same(session.run(None, quick, options), expected)

    options.timeout = 0.05
    begin = time.monotonic()
    with pytest.raises(ferrule.errors.Fail, match=r"deadline of 0\.05 s") as failure:
        session.run(None, endless, options)
    assert time.monotonic() - begin >= 0.05
    assert "terminate" not in str(failure.value)
    options.timeout = 60
    assert_same(session.run(None, quick, options), expected)

    with pytest.raises(KeyboardInterrupt):
        ctrl_c_soon()
        session.run(None, endless)
    assert_same(session.run(None, quick), expected)


def test_a_deadline_holds_for_profiled_and_background_runs(tmp_path):
    model, endless, *_ = long_loop()
    session = session_of(model, enable_profiling=True, profile_file_prefix=str(tmp_path / "run"))
    options, errors = ferrule.RunOptions(), queue.Queue()
    options.timeout = 0.01
    session.run_async(None, endless, lambda *result: errors.put(result[2]), None, options)
    assert "deadline" in errors.get(timeout=60)
    session.end_profiling()
    for wrong in (-1, float("nan")):
        with pytest.raises(ferrule.errors.InvalidArgument, match="timeout"):
            options.timeout = wrong


def test_a_load_stops_in_each_way_and_leaves_nothing_behind(environment):
    model, options = slow_to_load().SerializeToString(), ferrule.SessionOptions()
    options.environment = environment

    threading.Timer(0.03, options.set_load_cancellation_flag, (True,)).start()
    with pytest.raises(ferrule.errors.ModelLoadCanceled, match="load was cancelled"):
        ferrule.InferenceSession(model, options)
    options.set_load_cancellation_flag(False)

    with pytest.raises(KeyboardInterrupt):
        ctrl_c_soon()
        ferrule.InferenceSession(model, options)

    options.load_timeout = 0.05
    with pytest.raises(ferrule.errors.ModelLoadCanceled, match="load passed its deadline"):
        ferrule.InferenceSession(model, options)
    assert environment.memory()[:4] == (0, 0, 0, 0)


@pytest.mark.parametrize("name", COMPUTING)
def test_a_long_kernel_listens(name):
    assert deafness_of_run(*COMPUTING[name](), enough=0.15) < PROMISE


def test_a_long_load_listens_and_so_does_a_loop():
    nodes = [helper.make_node("Sin", [f"v{index}"], [f"v{index + 1}"]) for index in range(50_000)]
    model = make_model(nodes, {"v0": ones(1)}, ["v50000"]).SerializeToString()
    environment = ferrule.Environment(threads=1)
    assert longest_deafness(lambda: session_of(model, environment)) < PROMISE
    assert deafness_of_run(*long_loop()[:2], enough=0.15) < PROMISE


def test_a_signal_handler_that_does_not_raise_may_run_the_session_and_stops_nothing():
    model, endless, quick, expected = long_loop()
    session, options, results = session_of(model), ferrule.RunOptions(), []

    def handle(*_):
        results.append(session.run(None, quick))
        threading.Timer(0.05, setattr, (options, "terminate", True)).start()

    previous = signal.signal(signal.SIGINT, handle)
    try:
        ctrl_c_soon()
        with pytest.raises(ferrule.errors.Fail, match="terminate flag"):
            session.run(None, endless, options)
    finally:
        signal.signal(signal.SIGINT, previous)
    assert_same(results, [expected])


def test_ctrl_c_ends_the_command_in_the_middle_of_a_run(tmp_path):
    (tmp_path / "loop.onnx").write_bytes(countdown())
    np.savez(tmp_path / "inputs.npz", trips=np.array(2**62), x=ones(1))
    command = [os.environ["FERRULE_COMMAND"], "run", "loop.onnx", "inputs.npz", "-o", "out.npz"]
    with subprocess.Popen(command, cwd=tmp_path) as process:
        try:
            used = Path(f"/proc/{process.pid}/schedstat")
            wait_until(lambda: int(used.read_text().split()[0]) > 1e8)
            process.send_signal(signal.SIGINT)
            assert process.wait(timeout=30) == -signal.SIGINT
        finally:
            process.kill()
    assert sorted(os.listdir(tmp_path)) == ["inputs.npz", "loop.onnx"]
