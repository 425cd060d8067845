"""Forks at any moment. Each scenario runs in an interpreter of its own."""

import os
import signal
import sys
import threading
import traceback
from pathlib import Path

import ferrule
import numpy as np
import pytest
from guest_models import dense_layers, megabytes, session_of, takes_part, transformer, workers
from small_models import countdown, python


def in_child(check):
    if (child := os.fork()) == 0:
        signal.signal(signal.SIGALRM, signal.SIG_DFL)
        signal.alarm(60)
        try:
            check()
        except BaseException:
            traceback.print_exc()
            os._exit(1)
        os._exit(0)
    assert os.waitpid(child, 0)[1] == 0


def in_background(*works):
    def repeat(work):
        while True:
            work()

    for work in works:
        threading.Thread(target=repeat, args=(work,), daemon=True).start()


def run_async(session, feeds):
    done = threading.Event()
    results = []
    session.run_async(None, feeds, lambda outputs, *_: (results.extend(outputs), done.set()), None)
    done.wait()
    return results


def amid_runs_loads_and_messages():
    ferrule.set_default_logger_callback(lambda *_: None, 0)
    environment, options = ferrule.Environment(threads=3), ferrule.RunOptions()
    model, feeds = transformer(width=64)
    model = model.SerializeToString()
    session = session_of(model, environment)
    expected = session.run(None, feeds)
    in_background(
        lambda: session.run(None, feeds, options),
        lambda: run_async(session, feeds),
        lambda: session_of(model, environment),
        lambda: (ferrule.Environment(threads=1), setattr(options, "terminate", False)),
    )

    def check():
        options.terminate = False
        np.testing.assert_array_equal(session.run(None, feeds, options), expected)
        np.testing.assert_array_equal(run_async(session, feeds), expected)
        np.testing.assert_array_equal(session_of(model, environment).run(None, feeds), expected)
        np.testing.assert_array_equal(session_of(model).run(None, feeds), expected)

    for _ in range(25):
        in_child(check)
    ferrule.set_default_logger_severity(2)


def on_all_threads_and_with_the_parents_weights():
    environment = ferrule.Environment(threads=3)
    model, feeds = dense_layers(layers=8)
    model = model.SerializeToString()
    sessions = [session_of(model, environment), session_of(model, environment, private_pool=True)]
    expected = sessions[0].run(None, feeds)
    weights = environment.memory().weights
    in_background(lambda: sessions[0].run(None, feeds))

    def check(depth=1):
        before = megabytes("Rss") - megabytes("Shared_Dirty")
        pools = set()
        for session in sessions:
            np.testing.assert_array_equal(session.run(None, feeds), expected)
            pool = workers(2, pools)
            takes_part(pool, lambda session=session: session.run(None, feeds))
            pools |= pool
        sessions.append(session_of(model, environment))
        assert environment.memory().weights == weights
        assert megabytes("Rss") - megabytes("Shared_Dirty") - before < 16  # The weights are 32.
        sessions.pop()
        if depth:
            in_child(lambda: check(depth - 1))

    in_child(check)


def a_child_that_releases_everything_and_exits_as_usual():
    session = session_of(countdown(), ferrule.Environment(threads=3))
    options = ferrule.RunOptions()
    session.run_async(None, {"trips": 2**62, "x": [1]}, lambda *_: print("parent"), None, options)
    idle = session_of(countdown(), ferrule.Environment(threads=3))
    if (child := os.fork()) == 0:
        signal.alarm(60)
        del idle
        sys.exit(0)  # It does not wait for the parent's run.
    assert os.waitpid(child, 0)[1] == 0
    options.terminate = True


SCENARIOS = {
    amid_runs_loads_and_messages: "",
    on_all_threads_and_with_the_parents_weights: "",
    a_child_that_releases_everything_and_exits_as_usual: "parent\n",
}


@pytest.mark.parametrize("scenario", SCENARIOS)
def test_fork(scenario):
    here = Path(__file__).parent
    code = f"import test_fork; test_fork.{scenario.__name__}()"
    result = python("-W", "ignore::DeprecationWarning", "-c", code, path=[here, here.parent])
    assert (result.stdout, result.stderr) == (SCENARIOS[scenario], "")
