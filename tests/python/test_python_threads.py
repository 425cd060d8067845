"""Runs from several threads, in the background, and while Python exits."""

import queue
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import ferrule
import numpy as np
import pytest
from small_models import X, assert_same, countdown, negate_and_double, run_code


def test_threads_share_a_session():
    session = ferrule.InferenceSession(negate_and_double())
    inputs = [np.full((rows, 2), rows, np.float32) for rows in range(200)]
    with ThreadPoolExecutor(4) as pool:
        results = pool.map(lambda x: session.run(["y"], {"x": x})[0], inputs)
    for x, y in zip(inputs, results, strict=True):
        assert_same(y, -x)


@pytest.mark.parametrize("profiling", [False, True])
def test_another_thread_runs_meanwhile_and_can_terminate_a_run(tmp_path, profiling):
    (tmp_path / "model.onnx").write_bytes(countdown())
    code = f"""
        import threading, ferrule
        settings, options = ferrule.SessionOptions(), ferrule.RunOptions()
        settings.enable_profiling = {profiling}
        session = ferrule.InferenceSession("model.onnx", settings)
        threading.Timer(0.02, setattr, (options, "terminate", True)).start()
        try:
            session.run(None, {{"trips": 2**62, "x": [1]}}, options)
        except ferrule.errors.Fail as error:
            print(error)
    """
    assert "terminate flag" in run_code(code, cwd=tmp_path).stdout


def test_run_async_calls_back_on_another_thread(engine):
    options = engine.SessionOptions()
    options.intra_op_num_threads = 2
    session = engine.InferenceSession(negate_and_double(), options)
    calls = queue.Queue()

    def callback(*arguments):
        calls.put((*arguments, threading.get_ident()))

    feed = {"x": X}
    assert session.run_async(["y"], feed, callback, "first") is None
    outputs, user_data, error, thread = calls.get(timeout=30)
    assert_same(outputs, [-X])
    assert (user_data, error) == ("first", "")
    assert thread != threading.get_ident()

    session.run_async(None, {"x": X, "extra": X}, callback, "second")
    outputs, user_data, error, _ = calls.get(timeout=30)
    assert (outputs, user_data) == ([], "second")
    assert "extra" in error
    with pytest.raises(ValueError, match="missing"):
        session.run_async(None, {}, callback, None)
    time.sleep(0.05)  # The peer deadlocks if its session goes while a callback is returning.


def test_callbacks_run_before_exit_and_their_errors_are_shown(tmp_path):
    (tmp_path / "model.onnx").write_bytes(negate_and_double())
    code = """
        import ferrule
        session = ferrule.InferenceSession("model.onnx")
        session.run_async(["y"], {"x": [[1, 2]]}, lambda y, *_: print(y[0]), None)
        session.run_async(["y"], {"x": [[1, 2]]}, lambda *_: 1 / 0, None)
    """
    result = run_code(code, cwd=tmp_path)
    assert result.stdout == "[[-1. -2.]]\n"
    assert "ZeroDivisionError" in result.stderr


@pytest.mark.parametrize(
    "work",
    [
        "session.run(None, {'x': x})",
        "session.run(None, {'x': x[::2]})",
        "loop.run(None, {'trips': 2**62, 'x': [1]})",
        "ferrule.InferenceSession('model.onnx')",
    ],
)
def test_python_exits_quietly_while_daemon_threads_are_at_work(tmp_path, work):
    (tmp_path / "model.onnx").write_bytes(negate_and_double())
    (tmp_path / "loop.onnx").write_bytes(countdown())
    code = f"""
        import threading, time, numpy, ferrule
        session, loop = map(ferrule.InferenceSession, ["model.onnx", "loop.onnx"])
        x = numpy.ones((100000, 2), "float32")

        class Slow:
            def __del__(self, sleep=time.sleep):
                sleep(0.05)  # The threads now ask for the GIL of a finalising interpreter.

        def forever():
            while True:
                {work}

        for _ in range(3):
            threading.Thread(target=forever, daemon=True).start()
        time.sleep(0.05)
        time.slow = Slow()
    """
    result = run_code(code, cwd=tmp_path)
    assert (result.stdout, result.stderr) == ("", "")
