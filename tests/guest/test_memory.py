"""Shared weights, scratch that goes back, the limit and the counters."""

import queue
import threading
import time

import ferrule
import numpy as np
import pytest
from guest_models import (
    Sketch,
    cpu_nanoseconds,
    dense_layers,
    is_asleep,
    megabytes,
    session_of,
    spreading,
    tasks,
    transformer,
    wait_until,
    workers,
)
from harness import assert_same

MIB = 1 << 20


def test_sessions_of_one_model_share_weights_even_if_they_load_at_once():
    environment, sessions = ferrule.Environment(threads=2), queue.Queue()
    model = dense_layers(layers=3)[0].SerializeToString()
    loads = [
        threading.Thread(target=lambda: sessions.put(session_of(model, environment)))
        for _ in range(3)
    ]
    for step in (threading.Thread.start, threading.Thread.join):
        for load in loads:
            step(load)
    assert sessions.qsize() == 3
    assert environment.memory().weights == 12 * MIB
    sessions.queue.clear()
    assert environment.memory()[:4] == (0, 0, 0, 0)


def test_each_use_has_its_counter():
    environment = ferrule.Environment(threads=2)
    model, feeds = transformer()
    stored = sum(len(tensor.raw_data) for tensor in model.graph.initializer)
    session = session_of(model, environment)
    loaded = environment.memory()
    assert loaded.weights == pytest.approx(stored, rel=0.02)
    assert (loaded.scratch, loaded.caches, loaded.tensors) == (0, 0, 0)

    (result,) = session.run(None, feeds)
    used = environment.memory()
    assert (used.weights, used.tensors) == (loaded.weights, result.nbytes)
    assert used.scratch > 4 * result.nbytes  # The wide layer alone takes that.
    assert used.caches > 0
    assert used.peak >= sum(used[:4])

    session.run(None, {name: np.repeat(array, 2, axis=0) for name, array in feeds.items()})
    assert environment.memory().caches == 2 * used.caches
    del session
    assert environment.memory()[:4] == (0, 0, 0, result.nbytes)


def test_models_that_run_in_turn_share_their_scratch():
    environment = ferrule.Environment(threads=2)
    model, feeds = spreading(4)
    sessions = [session_of(model, environment) for _ in range(5)]
    for session in sessions:
        assert_same(session.run(None, feeds), [feeds["x"]])
    assert 4 * MIB <= environment.memory().scratch < 5 * MIB


@pytest.mark.parametrize(("threads", "keeps_running"), [(1, False), (2, False), (2, True)])
def test_scratch_goes_back_to_the_system_after_a_spike(threads, keeps_running):
    others, environment = tasks(), ferrule.Environment(threads=threads)
    model, spike = spreading(64)
    session = session_of(model, environment)
    session.run(None, spike)
    assert environment.memory().scratch >= 64 * MIB
    resident = megabytes("Rss")

    def is_back():
        time.sleep(0.02)
        if keeps_running:
            session.run(None, {"x": spike["x"][:1]})
        return environment.memory().scratch < 2 * MIB

    wait_until(is_back)
    assert megabytes("Rss") < resident - 55
    (worker,) = workers(1, others)
    wait_until(lambda: is_asleep(worker))
    before = cpu_nanoseconds(worker)
    time.sleep(0.1)
    assert cpu_nanoseconds(worker) == before
    assert_same(session.run(None, spike), [spike["x"]])


def test_the_limit_fails_only_the_request_that_would_pass_it():
    environment = ferrule.Environment(threads=2, memory_limit=20 * MIB)
    model, too_much = spreading(21)
    session = session_of(model, environment)
    small, done, results = {"x": too_much["x"][:2]}, threading.Event(), []

    def keep_running():
        while not done.is_set() or not results:
            results.append(session.run(None, small)[0].tolist())

    neighbour = threading.Thread(target=keep_running)
    neighbour.start()
    for _ in range(20):
        with pytest.raises(ferrule.errors.Fail, match=f"memory limit of {20 * MIB}"):
            session.run(None, too_much)
    done.set()
    neighbour.join()
    assert results == [[[0], [1]]] * len(results)
    assert environment.memory().peak <= 20 * MIB


def test_the_limit_covers_loads_and_results_and_idle_scratch_makes_way():
    environment = ferrule.Environment(threads=2, memory_limit=20 * MIB)
    with pytest.raises(ferrule.errors.Fail, match="memory limit"):
        session_of(dense_layers(layers=6)[0], environment)
    assert environment.memory()[:4] == (0, 0, 0, 0)

    model, feeds = spreading(15)
    hungry = session_of(model, environment)
    hungry.run(None, feeds)
    sketch = Sketch()
    model, feeds = sketch.model({"x": np.ones(3 * MIB, np.float32)}, sketch.add("Neg", "x"))
    negation = session_of(model, environment)
    held = negation.run(None, feeds)
    with pytest.raises(ferrule.errors.Fail, match="memory limit"):
        negation.run(None, feeds)
    del held
    assert_same(negation.run(None, feeds), [-feeds["x"]])
