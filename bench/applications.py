"""Times the inference of whole onnxruntime programs on Ferrule and on its peers, in turns."""

from __future__ import annotations

import argparse
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

from bench import compare, machine
from bench.arguments import parse
from bench.engines import FERRULE, MODULES, ONNX_RUNTIME, OPENVINO, Runner, engine_module
from bench.ocr_sizes import RECORDINGS
from bench.programs import COMMANDS
from bench.recording import Recording, record
from bench.report import markdown_table

Seconds = dict[str, list[float]]

# In a model of less precision, one value that rounds the other way changes many after it.
TOLERANCE = 1e-3
LOOSE_TOLERANCE = 0.3
LESS_PRECISE = ("8bit", "dynamic", "float16", "qdq", "qoperator")


def time_first_passes(recording: Recording, order: list[str], threads: int, rounds: int) -> Seconds:
    """Each engine's seconds in each round, for sessions that have not run before."""
    seconds: Seconds = {engine: [] for engine in order}
    for _ in range(rounds):
        for engine in order:
            replay = recording.load(engine, threads)
            compare.pause()
            start = time.perf_counter()
            replay()
            seconds[engine].append(time.perf_counter() - start)
        order.append(order.pop(0))
    return seconds


def load_engines(recording: Recording, threads: int) -> dict[str, Runner]:
    """OpenVINO is left out where it cannot run the models."""
    runners = {engine: recording.load(engine, threads) for engine in (FERRULE, ONNX_RUNTIME)}
    try:
        (replay := recording.load(OPENVINO, threads))()
    except RuntimeError as error:
        print(f"Without {OPENVINO}: {str(error).strip().splitlines()[-1]}", file=sys.stderr)
        return runners
    return runners | {OPENVINO: replay}


def against_faster(seconds: Seconds) -> str:
    peers = (times for engine, times in seconds.items() if engine != FERRULE)
    return f"{min(compare.speed_ratio(seconds[FERRULE], times) for times in peers):.2f}"


def measure(workload: str, threads: int, rounds: int) -> tuple[list[str], bool]:
    """The workload's row of the table, and whether Ferrule's results are right."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        make = RECORDINGS.get(workload)
        recording = make(folder) if make else record(COMMANDS[workload](folder), folder)
    runners = load_engines(recording, threads)
    error = compare.relative_error(runners[FERRULE](), runners[ONNX_RUNTIME]())
    first = time_first_passes(recording, list(runners), threads, rounds)
    warm = compare.time_in_turns(runners, rounds)
    times = [f"{median(warm[e]) * 1e3:.1f} ms" if e in warm else "cannot" for e in MODULES]
    ratios = [against_faster(warm), against_faster(first)]
    is_right = error <= (LOOSE_TOLERANCE if workload.endswith(LESS_PRECISE) else TOLERANCE)
    return [workload, str(len(recording.runs)), *times, *ratios, f"{error:.0e}"], is_right


def main() -> int:
    parser = argparse.ArgumentParser(
        prog="python -m bench.applications",
        description=__doc__,
        epilog='Example: make bench SUITE=applications ARGS="piper silero-vad"',
    )
    arguments = parse(parser, [*RECORDINGS, *COMMANDS])
    versions = ", ".join(f"{engine} {engine_module(engine).__version__}" for engine in MODULES)
    rows = [["Workload", "Runs", *MODULES, "vs faster, warm", "vs faster, first", "Error"]]
    mismatches = []
    for workload in arguments.workloads:
        print(f"Timing {workload}", file=sys.stderr)
        row, is_right = measure(workload, arguments.threads, arguments.rounds)
        rows.append(row)
        if not is_right:
            mismatches.append(f"- **Mismatch.** {workload} differs from {ONNX_RUNTIME}.")
    print(*markdown_table(rows), "", sep="\n")
    print("- Ratios are of speed: above 1, Ferrule is faster. Times are of a warm pass.")
    print(f"- Error is Ferrule's worst difference from {ONNX_RUNTIME}, over the largest output.")
    print(f"- Threads: {arguments.threads}, paired rounds: {arguments.rounds} (medians).")
    print(f"- {machine.describe_hardware()}. {versions}.", *mismatches, sep="\n")
    return 1 if mismatches else 0


if __name__ == "__main__":
    sys.exit(main())
