"""Times models that are wholly offloaded against OpenVINO alone, and in a helper process."""

from __future__ import annotations

import argparse
import sys
from dataclasses import dataclass
from statistics import median

from bench import compare, machine
from bench.arguments import parse, require_built
from bench.engines import FERRULE, OPENVINO, Runner, engine_module, load_openvino, load_session
from bench.models import model_path
from bench.report import markdown_table
from bench.workloads import WORKLOADS, Workload

TARGET = 1.05


@dataclass(frozen=True)
class Case:
    workload: Workload
    fixed_shapes: bool = False
    # Then the baseline is the provider in this process, and otherwise OpenVINO alone.
    isolated: bool = False

    @property
    def title(self) -> str:
        shapes = "fixed" if self.fixed_shapes else "free"
        return f"{self.workload.title}, {'isolated' if self.isolated else f'{shapes} sizes'}"


CASES = {
    **{
        f"{name}{suffix}": Case(WORKLOADS[name], fixed_shapes=bool(suffix))
        for name in ("resnet50", "minilm-16", "minilm-128")
        for suffix in ("", "-fixed")
    },
    "resnet50-isolated": Case(WORKLOADS["resnet50"], isolated=True),
}


def load_both(case: Case, threads: int) -> dict[str, Runner]:
    model, feeds = model_path(case.workload.model), case.workload.feeds(1)
    options: dict[str, object] = {"strict": True, "max_partitions": 1}
    if case.fixed_shapes:
        shapes = (f"{name}={'x'.join(map(str, array.shape))}" for name, array in feeds.items())
        options["max_shapes"] = ",".join(shapes)

    def offload(**more: object) -> Runner:
        return load_session(FERRULE, model, feeds, threads, ("openvino", options | more))

    if case.isolated:
        return {"timed": offload(isolate=True), "baseline": offload()}
    return {"timed": offload(), "baseline": load_openvino(model, feeds, threads, case.fixed_shapes)}


def measure(case: Case, threads: int, rounds: int) -> tuple[list[str], float]:
    """The case's row of the table, and how far the two results differ."""
    runners = load_both(case, threads)
    seconds = compare.time_in_turns(runners, rounds)
    error = compare.relative_error(runners["timed"](), runners["baseline"]())
    times = [f"{median(seconds[runner]) * 1e3:.2f} ms" for runner in runners]
    ratio = 1 / compare.speed_ratio(seconds["timed"], seconds["baseline"])
    return [case.title, *times, f"{ratio:.3f}", f"{error:.0e}"], error


def main() -> int:
    parser = argparse.ArgumentParser(
        prog="python -m bench.offload",
        description=__doc__,
        epilog='Example: make bench SUITE=offload ARGS="resnet50 resnet50-isolated"',
    )
    arguments = parse(parser, CASES)
    require_built(parser, arguments.build, "lib/libferrule_openvino.so")
    versions = ", ".join(
        f"{name} {engine_module(name).__version__}" for name in (FERRULE, OPENVINO)
    )
    rows, mismatches = [["Workload", FERRULE, "Baseline", "Ratio", "Error"]], []
    for case in (CASES[name] for name in arguments.workloads):
        print(f"Timing {case.title}", file=sys.stderr)
        row, error = measure(case, arguments.threads, arguments.rounds)
        rows.append(row)
        if error > compare.TOLERANCE:
            mismatches.append(f"- **Mismatch.** {case.title}: the results differ by {error:.1e}.")
    print(*markdown_table(rows), "", sep="\n")
    print(f"- Ratios are of time, and the target is at most {TARGET}.")
    print("- The baseline is OpenVINO alone. If isolated, it is the provider in the same process.")
    print(f"- Threads: {arguments.threads}, paired rounds: {arguments.rounds} (medians).")
    print(f"- {machine.describe_hardware()}. {versions}.", *mismatches, sep="\n")
    return 1 if mismatches else 0


if __name__ == "__main__":
    sys.exit(main())
