"""What is measured. Each function runs in a process that holds one engine in one configuration."""

from __future__ import annotations

import gc
import os
import re
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from typing import Any

from bench import compare
from bench.engines import FERRULE, ONNX_RUNTIME, Outputs, Runner, engine_module
from bench.guest.pages import make_page
from bench.workloads import Feeds

NO_SPINNING = "ONNX Runtime, spinning off"
GLOBAL_POOL = "ONNX Runtime, global pool"
PEERS = (NO_SPINNING, GLOBAL_POOL)
CONTENDERS = (FERRULE, *PEERS)

REQUEST_INTERVAL = 0.1


@dataclass(frozen=True)
class Model:
    path: Path
    feeds: Feeds


_load: Callable[[Model], Runner]
_runners: list[Runner] = []
_threads_at_start = 0


def start(contender: str, threads: int) -> None:
    """Imports the engine. Ferrule keeps its defaults, and ONNX Runtime is tuned."""
    global _load, _threads_at_start
    module = engine_module(FERRULE if contender == FERRULE else ONNX_RUNTIME)
    _threads_at_start = len(os.listdir("/proc/self/task"))
    options = module.SessionOptions()
    if contender == NO_SPINNING:
        options.intra_op_num_threads = threads
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    elif contender == GLOBAL_POOL:
        module.set_global_thread_pool_sizes(threads, 1)
        options.use_per_session_threads = False

    def load(model: Model) -> Runner:
        session = module.InferenceSession(str(model.path), options, ["CPUExecutionProvider"])
        return lambda: session.run(None, model.feeds)

    _load = load


def load_and_run(models: Sequence[Model]) -> list[Outputs]:
    _runners[:] = map(_load, models)
    return [run() for run in _runners]


def worker_threads() -> int:
    return len(os.listdir("/proc/self/task")) - _threads_at_start


def _median_seconds(work: Callable[[], object]) -> float:
    seconds = []
    for _ in range(4):
        begin = time.perf_counter()
        work()
        seconds.append(time.perf_counter() - begin)
    compare.pause()
    return median(seconds[1:])


def seconds_in_turn() -> float:
    return _median_seconds(lambda: [run() for run in _runners])


def seconds_at_once(repeats: Sequence[int]) -> float:
    """Each model has a thread, which runs it as often as `repeats` says."""

    def repeat(run: Runner, times: int) -> None:
        for _ in range(times):
            run()

    with ThreadPoolExecutor(len(_runners)) as callers:
        return _median_seconds(lambda: list(callers.map(repeat, _runners, repeats)))


def cpu_seconds_per_request(requests: int) -> float:
    """Of all threads, the pause after each request included."""
    (run,) = _runners
    begin, cpu_at_begin = time.monotonic(), time.process_time()
    for request in range(1, requests + 1):
        run()
        time.sleep(max(begin + request * REQUEST_INTERVAL - time.monotonic(), 0))
    return (time.process_time() - cpu_at_begin) / requests


def idle_cpu_seconds(seconds: float) -> float:
    """What the engine's threads use in `seconds`, from a request's interval after a run."""

    def of_other_threads() -> int:
        others = set(os.listdir("/proc/self/task")) - {str(os.getpid())}
        files = (Path(f"/proc/self/task/{thread}/schedstat") for thread in others)
        return sum(int(file.read_text().split()[0]) for file in files)

    _runners[0]()
    time.sleep(REQUEST_INTERVAL)
    before = of_other_threads()
    time.sleep(seconds)
    return (of_other_threads() - before) / 1e9


def seconds_to_first_result(model: Model) -> float:
    begin = time.perf_counter()
    load_and_run([model])
    return time.perf_counter() - begin


def _resident_bytes(field: str = "VmRSS") -> int:
    gc.collect()
    (kilobytes,) = re.findall(rf"{field}:\s*(\d+) kB", Path("/proc/self/status").read_text())
    return int(kilobytes) * 1024


def bytes_of_two_sessions(model: Model) -> tuple[int, int, int]:
    """What a first session adds after a run, the most that it adds, and what a second adds."""
    before = _resident_bytes()
    _runners.append(_load(model))
    _runners[-1]()
    first, peak = _resident_bytes(), _resident_bytes("VmHWM")
    _runners.append(_load(model))
    _runners[-1]()
    return first - before, peak - before, _resident_bytes() - first


def bytes_while_reading(pages: int) -> list[int]:
    """The resident memory after each page that rapidocr has read on Ferrule."""
    from ferrule import compat

    compat.install()
    from rapidocr import RapidOCR

    reader: Any = RapidOCR(params={"Global.log_level": "error"})
    resident, blank = [], 0
    for number in range(pages):
        blank += not reader(make_page(number)).txts
        resident.append(_resident_bytes())
    if blank > pages // 20:  # Its detector misses the odd page on ONNX Runtime too.
        raise RuntimeError(f"rapidocr found no text on {blank} of {pages} pages")
    return resident
