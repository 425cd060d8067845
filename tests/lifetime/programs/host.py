"""host.py SCENARIO MODEL PROVIDER OPTIONS: a Python program that ends in some awkward way.

The model is that of subjects.py, and the options are JSON. Where a scenario reads a line, it waits
for the test.
"""

import json
import os
import signal
import sys
import threading
import time
from pathlib import Path

import ferrule
import numpy as np

scenario, model, provider, options = *sys.argv[1:4], json.loads(sys.argv[4])
X = np.linspace(-3, 3, 40_000, dtype=np.float32)


def load():
    return ferrule.InferenceSession(model, providers=[(provider, options | {"strict": True})])


def run(session):
    assert np.array_equal(session.run(None, {"x": X})[0], np.maximum(X + 1, 0))


def plan(text):
    Path(options["plan"]).write_text(text)


def in_daemons(work):
    """Returns once three daemon threads have begun to repeat `work` for ever."""
    turns = threading.Semaphore(0)

    def repeat():
        while True:
            work()
            turns.release()

    for _ in range(3):
        threading.Thread(target=repeat, daemon=True).start()
    for _ in range(6):
        turns.acquire()


def daemons_running():
    session = load()
    in_daemons(lambda: run(session))


def daemons_loading():
    in_daemons(lambda: run(load()))


def daemons_logging():
    """Needs the faulty provider. Sessions also log as they are released."""
    messages = []
    ferrule.set_default_logger_callback(lambda *message: messages.append(time.sleep(0.001)), 0)
    plan("run log")
    session = load()
    in_daemons(lambda: run(session))
    plan("release_executable log")
    in_daemons(lambda: run(load()))
    assert messages


def daemon_in_first_load():
    """Needs the faulty provider, whose ledger tells how far the load has come."""
    threading.Thread(target=lambda: run(load()), daemon=True).start()
    while f"call {os.environ['STEP']}" not in Path(options["ledger"]).read_text():
        time.sleep(0.001)


def hang_with_a_forked_child():
    """The thread that loads ends, a child outlives this process, and the helper hangs."""
    sessions = []
    loader = threading.Thread(target=lambda: sessions.append(load()))
    loader.start()
    loader.join()
    run(sessions[0])
    if os.fork() == 0:
        sys.stdin.read()
        os._exit(0)
    plan("run hang")
    run(sessions[0])


def crash_with_odd_signals():
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    session = load()
    for fault in ("crash", "exit"):
        plan(f"run {fault}")
        try:
            run(session)
        except ferrule.errors.EPFail as error:
            print(error)
        plan("")
        run(session)
    helper = int(Path(options["ledger"]).read_text().splitlines()[-1].split()[0])
    os.kill(helper, signal.SIGKILL)
    while Path(f"/proc/{helper}").exists():
        time.sleep(0.001)
    try:
        run(session)
    except ferrule.errors.EPFail as error:
        print(error)
    run(session)


def interrupted():
    session = load()
    plan("run linger")
    try:
        run(session)
    except KeyboardInterrupt:
        print("interrupted")
    plan("")
    run(session)


def forked():
    """The fork comes in the middle of another thread's run."""
    session = load()
    plan("run linger")
    runner = threading.Thread(target=run, args=[session])
    runner.start()
    while "call run" not in Path(options["ledger"]).read_text():
        time.sleep(0.001)
    child = os.fork()
    plan("")
    run(session)
    if child != 0:
        runner.join()
        assert os.waitpid(child, 0)[1] == 0
        run(session)


def without_standard_streams():
    for descriptor in range(3):
        os.close(descriptor)
    session = load()
    assert not any(os.path.exists(f"/proc/self/fd/{descriptor}") for descriptor in range(3))
    run(session)


globals()[scenario]()
