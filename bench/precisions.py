"""Times models in int8 and float16 against the peers, and against Ferrule's own float32."""

from __future__ import annotations

import argparse
import sys
from statistics import median

from bench import compare, engines, machine
from bench.arguments import parse
from bench.engines import FERRULE, ONNX_RUNTIME, PEERS
from bench.models import model_path
from bench.report import markdown_table
from bench.workloads import WORKLOADS

FLOAT32 = "Ferrule, float32"
# One value that rounds the other way changes many after it, so engines agree only as far as each
# agrees with the original. Ferrule may stray this many times as far as ONNX Runtime does.
MOST_ERROR_RATIO = 2
MOST_ERROR = 0.4  # However far that is.

CASES = {
    f"{name}-{conversion}": (WORKLOADS[name], conversion)
    for name in ("minilm-128", "resnet50")
    for conversion in ("dynamic", "qdq", "float16")
}


def measure(name: str, threads: int, rounds: int) -> tuple[list[str], bool]:
    """The case's row of the table, and whether Ferrule's results are right."""
    workload, conversion = CASES[name]
    feeds, model = workload.feeds(1), model_path(f"{workload.model}-{conversion}")
    runners = {engine: engines.load(engine, model, feeds, threads) for engine in engines.MODULES}
    runners[FLOAT32] = engines.load(FERRULE, model_path(workload.model), feeds, threads)
    seconds = compare.time_in_turns(runners, rounds)

    original = engines.load(ONNX_RUNTIME, model_path(workload.model), feeds, threads)()
    own, *others = (compare.relative_error(runners[e](), original) for e in (FERRULE, *PEERS))
    ratios = {other: compare.speed_ratio(seconds[FERRULE], seconds[other]) for other in runners}
    row = [name, *(f"{median(times) * 1e3:.2f} ms" for times in seconds.values())]
    row += [f"{min(ratios[engine] for engine in PEERS):.2f}", f"{ratios[FLOAT32]:.2f}"]
    allowed = min(MOST_ERROR_RATIO * others[0] + compare.TOLERANCE, MOST_ERROR)
    return [*row, f"{own:.1e} ({others[0]:.1e}, {others[1]:.1e})"], own <= allowed


def main() -> int:
    parser = argparse.ArgumentParser(
        prog="python -m bench.precisions",
        description=__doc__,
        epilog='Example: make bench SUITE=precisions ARGS="resnet50-qdq"',
    )
    arguments = parse(parser, CASES)
    rows = [["Workload", *engines.MODULES, FLOAT32, "vs faster", "vs float32", "Error"]]
    mismatches = []
    for name in arguments.workloads:
        print(f"Timing {name}", file=sys.stderr)
        row, is_right = measure(name, arguments.threads, arguments.rounds)
        rows.append(row)
        if not is_right:
            mismatches.append(f"- **Mismatch.** {name} strays too far from the original.")
    print(*markdown_table(rows), "", sep="\n")
    print("- Ratios are of speed: above 1, Ferrule is faster.")
    print("- Error is from the original, over its largest output; in brackets, the two peers'.")
    print(f"- Threads: {arguments.threads}, paired rounds: {arguments.rounds} (medians).")
    print(f"- {machine.describe_hardware()}.", *mismatches, sep="\n")
    return 1 if mismatches else 0


if __name__ == "__main__":
    sys.exit(main())
