"""Runs in the background, and runs that share the pool with long ones."""

import gc
import queue
import threading

import ferrule
import numpy as np
import pytest
from guest_models import dense_layers, session_of, tasks, workers
from harness import assert_same, by_onnx
from small_models import X, countdown, negate_and_double

ENDLESS = {"trips": 2**62, "x": [1]}


def start(session, feeds, results, label=None, options=None):
    def callback(outputs, user_data, error):
        results.put((user_data, outputs, error, threading.get_native_id()))

    session.run_async(None, feeds, callback, label, options)


@pytest.mark.parametrize("threads", [1, 3])
def test_they_run_on_the_pool_however_many_there_are(threads):
    others, results = tasks(), queue.Queue()
    session = session_of(negate_and_double(), ferrule.Environment(threads=threads))
    for rows in range(200):
        start(session, {"x": np.full((rows, 2), rows, np.float32)}, results, rows)
    seen = [results.get(timeout=60) for _ in range(200)]
    pool = workers(len(tasks() - others), others)
    assert threads <= len(pool) <= threads + 4
    for rows, outputs, error, thread in seen:
        assert_same(outputs[0], np.full((rows, 2), -rows, np.float32))
        assert (error, thread in pool) == ("", True)
    assert sorted(rows for rows, *_ in seen) == list(range(200))


@pytest.mark.parametrize("threads", [1, 2])
def test_long_runs_on_every_thread_do_not_starve_short_ones(threads):
    environment = ferrule.Environment(threads=threads)
    model, feeds = dense_layers(width=256)
    long, short = session_of(countdown(), environment), session_of(model, environment)
    results, options = queue.Queue(), ferrule.RunOptions()
    try:
        for _ in range(threads):
            start(long, ENDLESS, results, "long", options)
        start(short, feeds, results, "short")
        label, outputs, *_ = results.get(timeout=60)
        assert label == "short"
        assert_same(outputs, by_onnx(model, feeds), 1e-4, 1e-5)
        assert_same(short.run(None, feeds), outputs, 0, 0)
    finally:
        options.terminate = True
    for _ in range(threads):
        assert "cancelled" in results.get(timeout=60)[2]


def test_a_run_keeps_alive_all_that_it_needs():
    others, results = tasks(), queue.Queue()
    session = session_of(countdown(), ferrule.Environment(threads=2), private_pool=True)
    options = ferrule.RunOptions()
    options.timeout = 600
    start(session, {"trips": np.array(20_000), "x": np.float32([-3])}, results, None, options)
    del session, options
    gc.collect()
    assert_same(results.get(timeout=60)[1], [np.float32([3])])
    assert not workers(0, others)


def test_a_callback_may_start_the_next_run_and_may_run_one():
    session = session_of(negate_and_double(), ferrule.Environment(threads=1))
    results = queue.Queue()

    def callback(outputs, left, _error):
        if left:
            session.run_async(["z"], {"x": outputs[0]}, callback, left - 1)
        else:
            results.put(session.run(["y"], {"x": outputs[0]}))

    session.run_async(["z"], {"x": X}, callback, 3)
    assert_same(results.get(timeout=60), [-16 * X])
