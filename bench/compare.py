"""Times engines against one another, and checks that they compute the same thing."""

from __future__ import annotations

import math
import time
from collections.abc import Callable, Mapping
from statistics import median

import numpy as np

from bench.engines import Outputs

TOLERANCE = 1e-4

WARM_UP_SECONDS = 0.06
TIMED_SECONDS = 0.25

IDLE_SECONDS = 0.03
LONGEST_PAUSE_SECONDS = 2.0


def relative_error(actual: Outputs, expected: Outputs) -> float:
    """The worst difference, as a share of the largest value that its output should hold.

    It is infinite if the outputs differ in number, shape or type, or if one is not finite.
    """
    if [(a.shape, a.dtype) for a in actual] != [(e.shape, e.dtype) for e in expected]:
        return math.inf
    with np.errstate(all="ignore"):
        errors = [
            0.0 if np.array_equal(a, e) else float(np.abs(a - e).max() / np.abs(e).max())
            for a, e in zip(actual, expected, strict=True)
        ]
    return max(errors) if all(map(math.isfinite, errors)) else math.inf


def time_in_turns(
    runners: Mapping[str, Callable[[], object]], rounds: int
) -> dict[str, list[float]]:
    """Each engine's median seconds per run in each round. The first turn rotates among them."""
    order = list(runners)
    seconds: dict[str, list[float]] = {engine: [] for engine in runners}
    for _ in range(rounds):
        for engine in order:
            pause()
            _repeat(runners[engine], WARM_UP_SECONDS)
            seconds[engine].append(median(_repeat(runners[engine], TIMED_SECONDS)))
        order.append(order.pop(0))
    return seconds


def speed_ratio(own_seconds: list[float], peer_seconds: list[float]) -> float:
    """How many times as fast as the peer. Pairing the rounds cancels the machine's slow drifts."""
    return median(peer / own for own, peer in zip(own_seconds, peer_seconds, strict=True))


def pause() -> None:
    """Waits until this process is idle: workers spin after a run, and would slow the next turn."""
    deadline = time.monotonic() + LONGEST_PAUSE_SECONDS
    while time.monotonic() < deadline:
        before = time.process_time()
        time.sleep(IDLE_SECONDS)
        if time.process_time() - before < IDLE_SECONDS / 20:
            return
    raise RuntimeError(f"an engine still uses the processor {LONGEST_PAUSE_SECONDS} s after a run")


def _repeat(runner: Callable[[], object], least_seconds: float) -> list[float]:
    seconds: list[float] = []
    deadline = time.perf_counter() + least_seconds
    while not seconds or time.perf_counter() < deadline:
        start = time.perf_counter()
        runner()
        seconds.append(time.perf_counter() - start)
    return seconds
