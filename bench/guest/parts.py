"""The parts of the suite. Each yields its lines of the report as they are measured."""

from __future__ import annotations

import multiprocessing
import os
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from bench import compare
from bench.engines import FERRULE
from bench.guest import child
from bench.guest.chains import CHAINS, WIDTH, make_chain
from bench.guest.child import CONTENDERS, PEERS, Model
from bench.models import model_path
from bench.workloads import WORKLOADS

# How often each runs in a pass from four threads, so that they end at about the same time.
FOUR_MODELS = {"resnet18": 4, "mobilenetv2": 12, "minilm-128": 4, "resnet50": 2}
REQUESTS_IN_A_ROUND = 10
IDLE_SECONDS = 3.0
EARLY_PAGE = 50
MEGABYTE = 1e6
CHAIN_LENGTHS = (10_000, 100_000)

Figures = Mapping[str, Sequence[float]]  # Each contender's, in each round.


@dataclass(frozen=True)
class Settings:
    threads: int
    rounds: int
    pages: int


@dataclass(frozen=True)
class Line:
    title: str
    result: str
    goal: str
    met: bool

    def __str__(self) -> str:
        return (
            f"- {self.title}: {self.result}. Goal: {self.goal}, {'met' if self.met else 'MISSED'}."
        )


def _model(name: str) -> Model:
    return Model(model_path(WORKLOADS[name].model), WORKLOADS[name].feeds(1))


def _process(contender: str, settings: Settings) -> ProcessPoolExecutor:
    """Each has its own: ONNX Runtime's global pool cannot be undone, and memory must not mix."""
    spawn = multiprocessing.get_context("spawn")
    return ProcessPoolExecutor(1, spawn, child.start, (contender, settings.threads))


def _once(contender: str, settings: Settings, function: Callable[..., Any], *arguments: Any) -> Any:
    with _process(contender, settings) as process:
        return process.submit(function, *arguments).result()


@contextmanager
def _loaded(names: Sequence[str], settings: Settings) -> Iterator[Callable[..., Any]]:
    """Gives `call(function, contender)`, for contenders that have the models and agree on them."""
    models = [_model(name) for name in names]
    with ExitStack() as stack:
        processes = {name: stack.enter_context(_process(name, settings)) for name in CONTENDERS}

        def call(function: Callable[[], Any], contender: str) -> Any:
            return processes[contender].submit(function).result()

        outputs = {name: call(partial(child.load_and_run, models), name) for name in CONTENDERS}
        for name, own, peers in zip(names, outputs[FERRULE], outputs[PEERS[0]], strict=True):
            if (error := compare.relative_error(own, peers)) > compare.TOLERANCE:
                raise RuntimeError(f"the outputs of {name} differ from ONNX Runtime's by {error}")
        yield call


def _in_turns(measure: Callable[[str], float], rounds: int) -> Figures:
    order = list(CONTENDERS)
    figures: dict[str, list[float]] = {name: [] for name in order}
    for _ in range(rounds):
        for name in order:
            figures[name].append(measure(name))
        order.append(order.pop(0))
    return figures


def share_of_best_peer(title: str, seconds: Figures, goal: float) -> Line:
    """Ferrule's time over that of the configuration against which it does worst."""
    share = 1 / min(compare.speed_ratio([*seconds[FERRULE]], [*seconds[peer]]) for peer in PEERS)
    times = "; ".join(f"{name} {median(seconds[name]) * 1e3:.1f} ms" for name in CONTENDERS)
    result = f"{share:.2f} of ONNX Runtime's best ({times})"
    return Line(title, result, f"at most {goal:.2f}", share <= goal)


def four_models(settings: Settings) -> Iterator[Line]:
    with _loaded(list(FOUR_MODELS), settings) as call:
        seconds = _in_turns(partial(call, child.seconds_in_turn), settings.rounds)
        yield share_of_best_peer("Four models in turn", seconds, 1)

        at_once = partial(child.seconds_at_once, list(FOUR_MODELS.values()))
        seconds = _in_turns(partial(call, at_once), settings.rounds)
        yield share_of_best_peer("Four models from four threads", seconds, 1)

        workers = {name: call(child.worker_threads, name) for name in CONTENDERS}
        result = "; ".join(f"{name} {count}" for name, count in workers.items())
        goal = f"fewer than {settings.threads}"
        yield Line("Worker threads", result, goal, workers[FERRULE] < settings.threads)


def few_requests(settings: Settings) -> Iterator[Line]:
    with _loaded(["mobilenetv2"], settings) as call:
        serve = partial(child.cpu_seconds_per_request, REQUESTS_IN_A_ROUND)
        seconds = _in_turns(partial(call, serve), settings.rounds)
        yield share_of_best_peer("CPU time per request, MobileNetV2 at 10 a second", seconds, 1)

        idle = call(partial(child.idle_cpu_seconds, IDLE_SECONDS), FERRULE)
        yield Line(
            f"CPU time in {IDLE_SECONDS:.0f} idle seconds",
            f"{idle * 1e3:.3f} ms",
            "none",
            idle == 0,
        )


def first_result(settings: Settings) -> Iterator[Line]:
    model = _model("bert")
    model.path.read_bytes()  # Every turn finds the file in the page cache.

    def back_to_back(contender: str) -> float:
        """The second of two new processes, which loads as soon as the first has ended."""
        with _process(contender, settings) as first, _process(contender, settings) as second:
            for started in [process.submit(int) for process in (first, second)]:
                started.result()
            first.submit(child.seconds_to_first_result, model).result()
            first.submit(os._exit, 0).exception()
            first.shutdown()
            return second.submit(child.seconds_to_first_result, model).result()

    def after_a_pause(contender: str) -> float:
        time.sleep(IDLE_SECONDS)
        return float(_once(contender, settings, child.seconds_to_first_result, model))

    # A virtual machine may hand idle memory back to its host, and is then slow to touch it again.
    for title, measure in (("back to back", back_to_back), ("after a pause", after_a_pause)):
        seconds = _in_turns(measure, settings.rounds)
        yield share_of_best_peer(f"BERT-base, loading and first result, {title}", seconds, 1 / 3)


def memory(settings: Settings) -> Iterator[Line]:
    model = _model("bert")
    size = model.path.stat().st_size
    first, peak, second = _once(FERRULE, settings, child.bytes_of_two_sessions, model)
    peer_first, _, peer_second = _once(PEERS[0], settings, child.bytes_of_two_sessions, model)
    result = (
        f"{first / size:.2f} times the file's {size / MEGABYTE:.0f} MB, and {peak / size:.2f} "
        f"at the peak (ONNX Runtime {peer_first / size:.2f})"
    )
    yield Line("BERT-base in memory", result, "at most 1.15", peak <= 1.15 * size)
    result = f"{second / MEGABYTE:.1f} MB (ONNX Runtime {peer_second / MEGABYTE:.0f} MB)"
    yield Line("A second session of it", result, "under 25 MB", second < 25 * MEGABYTE)


def pages(settings: Settings) -> Iterator[Line]:
    resident = _once(FERRULE, settings, child.bytes_while_reading, settings.pages)
    early, last = resident[EARLY_PAGE - 1], resident[-1]
    result = (
        f"{last / early:.2f} times as much after {settings.pages} as after {EARLY_PAGE} "
        f"({last / MEGABYTE:.0f} and {early / MEGABYTE:.0f} MB; the most after any page was "
        f"{max(resident) / MEGABYTE:.0f} MB)"
    )
    title = "rapidocr's memory over pages of mixed sizes"
    yield Line(title, result, "within 10%", abs(last - early) <= 0.1 * early)


def long_chains(settings: Settings) -> Iterator[Line]:
    feeds = {"v0": np.ones((2, WIDTH), np.float32)}
    for kind in CHAINS:
        with TemporaryDirectory() as folder:
            models = [Model(Path(folder, f"{length}.onnx"), feeds) for length in CHAIN_LENGTHS]
            for model, length in zip(models, CHAIN_LENGTHS, strict=True):
                model.path.write_bytes(make_chain(kind, length))
            rounds = [
                [_once(FERRULE, settings, child.seconds_to_first_result, model) for model in models]
                for _ in range(settings.rounds)
            ]
        short, long = (median(seconds) for seconds in zip(*rounds, strict=True))
        result = (
            f"{CHAIN_LENGTHS[1]:,} nodes take {long / short:.1f} times as long as "
            f"{CHAIN_LENGTHS[0]:,} ({long * 1e3:.0f} and {short * 1e3:.0f} ms)"
        )
        # Linear work gives 10, and more once the graph outgrows the caches. Quadratic gives 100.
        title = f"A chain of {kind} nodes, loading and first result"
        yield Line(title, result, "at most 20", long <= 20 * short)


PARTS: dict[str, Callable[[Settings], Iterator[Line]]] = {
    "four-models": four_models,
    "few-requests": few_requests,
    "first-result": first_result,
    "memory": memory,
    "pages": pages,
    "long-chains": long_chains,
}
