"""The size of a pool, the options of an environment, and a session's share of it."""

import os
import threading
import time
import warnings

import ferrule
import numpy as np
import pytest
from guest_models import (
    Sketch,
    cpu_nanoseconds,
    dense_layers,
    is_asleep,
    session_of,
    takes_part,
    tasks,
    wait_until,
    workers,
)
from harness import assert_same, by_onnx
from small_models import run_code

MODEL, FEEDS = dense_layers(width=512)
CPUS = sorted(os.sched_getaffinity(0))


def test_the_size_comes_from_the_affinity_mask_or_the_variable(monkeypatch):
    monkeypatch.delenv("FERRULE_THREADS", raising=False)
    code = f"""
        import os, ferrule
        os.sched_setaffinity(0, {CPUS[:1]})
        print(ferrule.Environment().threads)
        os.environ["FERRULE_THREADS"] = "3"
        print(ferrule.Environment().threads, ferrule.Environment(threads=2).threads)
    """
    assert run_code(code).stdout.split() == ["1", "3", "2"]


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ({"threads": 5000}, "5000 threads"),
        ({"threads": -1}, "threads"),
        ({"memory_limit": -1}, "memory_limit"),
        ({"cpus": [CPUS[0], 1023]}, "no CPU 1023"),
        ({"cpus": [-1]}, "no CPU -1"),
        ({"cpus": []}, "cpus is empty"),
    ],
)
def test_an_option_that_cannot_be_honoured_is_refused(options, complaint):
    with pytest.raises(ferrule.errors.InvalidArgument, match=complaint):
        ferrule.Environment(**options)
    assert sorted(os.sched_getaffinity(0)) == CPUS


def test_sessions_share_the_workers_of_their_environment_and_environments_coexist():
    others = tasks()
    environment = ferrule.Environment(threads=3)
    # use_per_session_threads is true by default, and asks for nothing.
    sessions = [session_of(MODEL, environment, use_per_session_threads=True) for _ in range(3)]
    first_pool = workers(2, others)
    apart = session_of(MODEL, ferrule.Environment(threads=2))
    second_pool = workers(1, others | first_pool)

    takes_part(first_pool, lambda: sessions[2].run(None, FEEDS))
    wait_until(lambda: all(map(is_asleep, first_pool)))
    before = sum(map(cpu_nanoseconds, first_pool))
    takes_part(second_pool, lambda: apart.run(None, FEEDS))
    assert sum(map(cpu_nanoseconds, first_pool)) == before
    assert_same(apart.run(None, FEEDS), by_onnx(MODEL, FEEDS), 1e-4, 1e-5)

    del environment
    sessions.clear()
    assert workers(1, others) == second_pool


@pytest.mark.parametrize(
    "request_",
    [{"intra_op_num_threads": 1}, {"entries": {"session.intra_op_num_threads": "1"}}],
)
def test_a_session_of_one_thread_leaves_the_workers_asleep(request_):
    others = tasks()
    session = session_of(MODEL, ferrule.Environment(threads=3), **request_)
    pool = workers(2, others)
    wait_until(lambda: all(map(is_asleep, pool)))
    before = sum(map(cpu_nanoseconds, pool))
    for _ in range(20):
        session.run(None, FEEDS)
    assert sum(map(cpu_nanoseconds, pool)) == before


def test_a_private_pool_has_its_own_size_and_goes_with_its_session():
    others = tasks()
    environment = ferrule.Environment(threads=1)
    session = session_of(MODEL, environment, private_pool=True, intra_op_num_threads=3)
    takes_part(workers(2, others), lambda: session.run(None, FEEDS))
    session = None
    assert not workers(0, others)


def test_idle_workers_use_no_time():
    others = tasks()
    session = session_of(MODEL, ferrule.Environment(threads=3))
    pool = workers(2, others)
    takes_part(pool, lambda: session.run(None, FEEDS))
    wait_until(lambda: all(map(is_asleep, pool)))
    before = sum(map(cpu_nanoseconds, pool))
    time.sleep(0.2)
    assert sum(map(cpu_nanoseconds, pool)) == before


def test_workers_keep_to_the_cpus_that_they_are_given(monkeypatch):
    monkeypatch.delenv("FERRULE_THREADS", raising=False)
    assert ferrule.Environment(cpus=CPUS[-1:]).threads == 1
    others = tasks()
    environment = ferrule.Environment(threads=2, cpus=CPUS[-1:])
    session = session_of(MODEL, environment, private_pool=True)
    for worker in workers(2, others):
        wait_until(lambda worker=worker: os.sched_getaffinity(worker) == {CPUS[-1]})
    assert session.run(None, FEEDS)
    assert sorted(os.sched_getaffinity(0)) == CPUS


@pytest.mark.parametrize(
    ("of_environment", "entry", "flushed"),
    [(False, "0", False), (True, "0", True), (False, "1", True)],
)
def test_denormals_are_flushed_only_on_request_and_only_within_a_run(
    of_environment, entry, flushed
):
    sketch, tiny = Sketch(), np.finfo(np.float32).tiny
    y = sketch.add("Mul", "x", sketch.constant(np.float32(0.25)))
    model, feeds = sketch.model({"x": np.full(1 << 20, tiny)}, y)
    environment = ferrule.Environment(threads=3, flush_denormals=of_environment)
    session = session_of(model, environment, {"session.set_denormal_as_zero": entry})
    (bits,) = np.unique(session.run(None, feeds)[0].view(np.uint32))
    assert bits == (0 if flushed else 1 << 21)
    assert (tiny / np.float32(4)).view(np.uint32) == 1 << 21


def test_the_host_can_make_the_threads():
    made = []

    def start_thread(work):
        made.append(threading.Thread(target=work, daemon=True))
        made[-1].start()
        return made[-1]

    others = tasks()
    session = session_of(MODEL, ferrule.Environment(threads=3, start_thread=start_thread))
    pool = {thread.native_id for thread in made}
    assert len(pool) == 2
    assert tasks() - others == pool
    takes_part(pool, lambda: session.run(None, FEEDS))
    session = None
    assert not any(thread.is_alive() for thread in made)


def test_a_host_that_refuses_a_thread_gets_the_earlier_ones_back():
    made = []

    def start_thread(work):
        if made:
            raise OSError("no more threads")
        made.append(threading.Thread(target=work, daemon=True))
        made[0].start()
        return made[0]

    with (
        pytest.warns(RuntimeWarning, match="no more threads"),
        pytest.raises(ferrule.errors.Fail, match="cannot start a thread"),
    ):
        ferrule.Environment(threads=3, start_thread=start_thread)
    assert not made[0].is_alive()


def test_python_exits_while_the_hosts_threads_serve_the_default_environment():
    code = """
        import threading, ferrule, small_models

        def start_thread(work):
            thread = threading.Thread(target=work, daemon=True)
            thread.start()
            return thread

        ferrule.set_default_environment(ferrule.Environment(threads=3, start_thread=start_thread))
        session = ferrule.InferenceSession(small_models.identity())
        print(threading.active_count(), ferrule.get_default_environment().threads)
    """
    result = run_code(code)
    assert (result.stdout, result.stderr) == ("3 3\n", "")


@pytest.mark.parametrize(
    "key",
    [
        "session.intra_op_thread_affinities",
        "session.intra_op.spin_duration_us",
        "session.intra_op.allow_spinning",
        "session.dynamic_block_base",
        "session.external_data_loader.threads",
    ],
)
def test_an_entry_about_threads_that_has_no_effect_gives_a_warning(key):
    with pytest.warns(UserWarning, match=key):
        session_of(MODEL, ferrule.Environment(threads=1, never_spin=True), {key: "1"})


def test_entries_that_are_honoured_give_none_and_malformed_ones_are_refused():
    entries = {
        "session.intra_op.allow_spinning": "0",
        "session.inter_op.allow_spinning": "0",
        "session.force_spinning_stop": "1",
    }
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        session_of(MODEL, None, entries, inter_op_num_threads=1)
    with pytest.raises(ferrule.errors.InvalidArgument, match=r'allow_spinning.*"no"'):
        session_of(MODEL, None, {"session.intra_op.allow_spinning": "no"})


def test_a_global_size_that_comes_too_late_gives_a_warning():
    code = """
        import ferrule
        ferrule.set_default_environment(ferrule.Environment(threads=2))
        ferrule.set_global_thread_pool_sizes(2)
        ferrule.set_global_thread_pool_sizes(4)
    """
    assert run_code(code).stderr.count("already has 2 threads") == 1
