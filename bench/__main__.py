"""Times Ferrule, ONNX Runtime and OpenVINO in turns, and checks that their outputs agree."""

from __future__ import annotations

import argparse
import os
import sys
from pathlib import Path

from bench import chart, compare, engines, machine
from bench.arguments import parse, positive, require_built
from bench.flops import count_flops
from bench.models import model_path, weights_origin
from bench.report import Report, Result
from bench.workloads import WORKLOADS, Workload


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="python -m bench",
        description=__doc__,
        epilog='Example: make bench ARGS="resnet18 minilm-128 --threads 1"',
    )
    add = parser.add_argument
    add("-b", "--batch", type=positive, default=1, help="default: 1")
    add("--json", type=Path, metavar="FILE", help="also save the results, with every round's time")
    add("--markdown", type=Path, metavar="FILE", help="also save the table")
    add("--chart", type=Path, metavar="FILE", help="also save a chart, as SVG")

    arguments = parse(parser, WORKLOADS)
    for path in filter(None, (arguments.json, arguments.markdown, arguments.chart)):
        if path.is_dir() or not os.access(path.parent, os.W_OK):
            parser.error(f"cannot write {path}")
    require_built(parser, arguments.build, "bin/fma_peak")
    return arguments


def measure(workload: Workload, threads: int, batch: int, rounds: int) -> Result:
    model, feeds = model_path(workload.model), workload.feeds(batch)
    flops = count_flops(model, feeds)
    runners = {engine: engines.load(engine, model, feeds, threads) for engine in engines.MODULES}

    # An engine's first run and its warm runs may take different paths, so both are checked.
    expected = runners[engines.ONNX_RUNTIME]()
    first = {engine: compare.relative_error(run(), expected) for engine, run in runners.items()}
    seconds = compare.time_in_turns(runners, rounds)
    last = {engine: compare.relative_error(run(), expected) for engine, run in runners.items()}
    errors = {engine: max(first[engine], last[engine]) for engine in runners}
    return Result(workload.title, weights_origin(workload.model), flops, seconds, errors)


def save(path: Path | None, text: str) -> None:
    if path:
        partial = path.with_name(f".{path.name}.partial")
        partial.write_text(text + "\n", encoding="utf-8")
        partial.replace(path)


def main() -> int:
    arguments = parse_arguments()
    threads, batch, rounds = arguments.threads, arguments.batch, arguments.rounds
    versions = {engine: engines.engine_module(engine).__version__ for engine in engines.MODULES}

    workloads = [WORKLOADS[name] for name in arguments.workloads]
    for workload in workloads:
        model_path(workload.model)

    results, peaks = [], []
    for workload in workloads:
        print(f"Timing {workload.title}", file=sys.stderr)
        results.append(measure(workload, threads, batch, rounds))
        compare.pause()
        peaks.append(machine.measure_peak(arguments.build / "bin/fma_peak", threads))

    hardware = machine.describe_hardware()
    report = Report(hardware, versions, threads, batch, rounds, max(peaks), results)
    print(report.to_markdown())
    save(arguments.json, report.to_json())
    save(arguments.markdown, report.to_markdown())
    save(arguments.chart, chart.to_svg(report))
    return 1 if report.mismatches() else 0


if __name__ == "__main__":
    sys.exit(main())
