"""Operators on inputs that keep one of their loops going for long, and how well they listen."""

import itertools
import signal
import time

import ferrule
import numpy as np
from guest_models import session_of
from harness import make_model
from onnx import helper

PROMISE = 0.1


def ones(*shape, dtype=np.float32):
    return np.ones(shape, dtype)


def noise(*shape):
    return np.random.default_rng(0).random(shape, np.float32)


def one_node(op, inputs, constant=(), outputs=1, opset=23, **attributes):
    """A model and its feeds. The inputs at the positions `constant` are weights."""
    arrays = {f"x{index}": np.asarray(array) for index, array in enumerate(inputs)}
    results = [f"y{index}" for index in range(outputs)]
    node = helper.make_node(op, list(arrays), results, **attributes)
    weights = {f"x{index}": arrays.pop(f"x{index}") for index in constant}
    return make_model([node], arrays, results, weights, opset), arrays


class EnoughError(Exception):
    pass


def longest_deafness(work, enough=np.inf):
    """The most CPU seconds between two chances for Ctrl-C, in the first `enough` of `work`.

    It is the thread's own time, so other load on the machine adds nothing.
    """
    times = [time.thread_time()]

    def note(*_):
        times.append(time.thread_time())
        if times[-1] - times[0] > enough:
            signal.setitimer(signal.ITIMER_REAL, 0)
            signal.signal(signal.SIGALRM, signal.SIG_IGN)
            raise EnoughError

    previous = signal.signal(signal.SIGALRM, note)
    signal.setitimer(signal.ITIMER_REAL, 0.005, 0.005)
    try:
        result = work()
        times.append(time.thread_time())
        del result
    except EnoughError:
        times.append(time.thread_time())
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, previous)
    return max(later - earlier for earlier, later in itertools.pairwise(times))


def deafness_of_run(model, feeds, enough=np.inf):
    session = session_of(model, ferrule.Environment(threads=1))
    # A virtual machine's first touch of a page can take long, and counts as the thread's own time.
    first = longest_deafness(lambda: session.run(None, feeds), enough)
    return first if first < PROMISE else longest_deafness(lambda: session.run(None, feeds), enough)


def recurrence(op, gates, steps, hidden):
    weights = [ones(2, gates * hidden, 1) / 9, ones(2, gates * hidden, hidden) / hidden]
    attributes = {"hidden_size": hidden, "direction": "bidirectional"}
    return one_node(op, [ones(steps, 1, 1), *weights], (1, 2), **attributes)


# Small inputs and much work.
COMPUTING = {
    "MatMul": lambda: one_node("MatMul", [ones(3000, 3000), ones(3000, 3000)]),
    "MatMul by weights": lambda: one_node("MatMul", [ones(8000, 1500), ones(1500, 1500)], [1]),
    "Conv": lambda: one_node("Conv", [ones(1, 16, 500, 500), ones(64, 16, 15, 15)], [1]),
    "Conv, one long filter": lambda: one_node(
        "Conv", [ones(1, 1, 1_020_000), ones(1, 1, 1_000_000)]
    ),
    "Attention": lambda: one_node(
        "Attention", [ones(1, 1, n, 64) for n in (2000, 150_000, 150_000)]
    ),
    "AveragePool": lambda: one_node(
        "AveragePool", [ones(1, 1, 100_000, dtype=float)], kernel_shape=[50_000]
    ),
    "MaxPool": lambda: one_node(
        "MaxPool", [ones(1, 1, 900, 900)], outputs=2, kernel_shape=[400, 400]
    ),
    "LSTM": lambda: recurrence("LSTM", 4, 40_000, 128),
    "TopK": lambda: one_node("TopK", [noise(3_000_000), [3_000_000]], [1], outputs=2),
    "Unique": lambda: one_node("Unique", [noise(2_000_000)]),
}
