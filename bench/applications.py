"""Times the inference of whole onnxruntime programs on Ferrule and ONNX Runtime, in turns."""

from __future__ import annotations

import argparse
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

from bench import compare, machine
from bench.arguments import parse
from bench.engines import FERRULE, ONNX_RUNTIME, engine_module
from bench.programs import COMMANDS
from bench.recording import Recording, record
from bench.report import markdown_table

ENGINES = (FERRULE, ONNX_RUNTIME)


def time_first_passes(recording: Recording, threads: int, rounds: int) -> dict[str, list[float]]:
    """Each engine's seconds in each round, for sessions that have not run before."""
    seconds: dict[str, list[float]] = {engine: [] for engine in ENGINES}
    for index in range(rounds):
        for engine in reversed(ENGINES) if index % 2 else ENGINES:
            replay = recording.load(engine, threads)
            compare.pause()
            start = time.perf_counter()
            replay()
            seconds[engine].append(time.perf_counter() - start)
    return seconds


def measure(workload: str, threads: int, rounds: int) -> list[str]:
    """The workload's row of the table."""
    with tempfile.TemporaryDirectory() as folder:
        recording = record(COMMANDS[workload](Path(folder)), Path(folder))
    first = time_first_passes(recording, threads, rounds)
    runners = {engine: recording.load(engine, threads) for engine in ENGINES}
    warm = compare.time_in_turns(runners, rounds)
    times = [f"{median(warm[engine]) * 1e3:.1f} ms" for engine in ENGINES]
    ratios = [compare.speed_ratio(each[FERRULE], each[ONNX_RUNTIME]) for each in (warm, first)]
    return [workload, str(len(recording.runs)), *times, *(f"{ratio:.2f}" for ratio in ratios)]


def main() -> None:
    parser = argparse.ArgumentParser(
        prog="python -m bench.applications",
        description=__doc__,
        epilog='Example: make bench SUITE=applications ARGS="piper silero-vad"',
    )
    arguments = parse(parser, COMMANDS)
    versions = ", ".join(f"{engine} {engine_module(engine).__version__}" for engine in ENGINES)
    rows = [["Workload", "Runs", *ENGINES, "Ratio, warm", "Ratio, first"]]
    for workload in arguments.workloads:
        print(f"Timing {workload}", file=sys.stderr)
        rows.append(measure(workload, arguments.threads, arguments.rounds))
    print(*markdown_table(rows), "", sep="\n")
    print("- Ratios are of speed: above 1, Ferrule is faster. Times are of a warm pass.")
    print(f"- Threads: {arguments.threads}, paired rounds: {arguments.rounds} (medians).")
    print(f"- {machine.describe_hardware()}. {versions}.")


if __name__ == "__main__":
    main()
