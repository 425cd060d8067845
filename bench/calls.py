"""Times one call of a model of one node, from Python and from C, against ONNX Runtime."""

from __future__ import annotations

import argparse
import json
import subprocess
import tempfile
from functools import partial
from pathlib import Path
from statistics import median

import numpy as np
import onnx
from onnx import TensorProto, helper

from bench import compare, machine
from bench.arguments import parse, require_built
from bench.engines import FERRULE, ONNX_RUNTIME, Outputs, Runner, engine_module, load_session
from bench.report import markdown_table

ENGINES = (FERRULE, ONNX_RUNTIME)
CALLS_PER_READING = 100  # One call is too short for the clock.

Seconds = dict[str, list[float]]


def write_model(path: Path) -> None:
    """The one that call_cost.cpp expects."""
    x, y = (helper.make_tensor_value_info(name, TensorProto.FLOAT, [4]) for name in "xy")
    graph = helper.make_graph([helper.make_node("Relu", ["x"], ["y"])], "one", [x], [y])
    opsets = [helper.make_opsetid("", 21)]
    onnx.save(helper.make_model(graph, opset_imports=opsets, ir_version=10), path)


def repeat(runner: Runner) -> Outputs:
    for _ in range(CALLS_PER_READING - 1):
        runner()
    return runner()


def from_python(model: Path, arguments: argparse.Namespace) -> Seconds:
    x = np.array([-1, 2, -3, 4], np.float32)
    runners: dict[str, Runner] = {
        engine: partial(repeat, load_session(engine, model, {"x": x}, arguments.threads))
        for engine in ENGINES
    }
    if any(compare.relative_error(run(), [np.maximum(x, 0)]) for run in runners.values()):
        raise SystemExit("an engine's result is wrong")
    seconds = compare.time_in_turns(runners, arguments.rounds)
    return {engine: [one / CALLS_PER_READING for one in seconds[engine]] for engine in ENGINES}


def from_c(model: Path, arguments: argparse.Namespace) -> Seconds:
    package = Path(engine_module(ONNX_RUNTIME).__file__).parent
    library = next(package.glob("capi/libonnxruntime.so*"))
    command = [arguments.build / "bin/call_cost", model, library, str(arguments.rounds)]
    rounds = [json.loads(line) for line in subprocess.check_output(command).splitlines()]
    return {engine: [one[index] for one in rounds] for index, engine in enumerate(ENGINES)}


CALLERS = {"python": from_python, "c": from_c}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.calls", description=__doc__)
    arguments = parse(parser, CALLERS)
    require_built(parser, arguments.build, "bin/call_cost")
    rows = [["From", *ENGINES, "Ratio"]]
    with tempfile.TemporaryDirectory() as folder:
        write_model(model := Path(folder) / "one.onnx")
        for name in arguments.workloads:
            seconds = CALLERS[name](model, arguments)
            times = [f"{median(seconds[engine]) * 1e6:.2f} µs" for engine in ENGINES]
            rows.append([name, *times, f"{compare.speed_ratio(*seconds.values()):.2f}"])
    print(*markdown_table(rows), "", sep="\n")
    print("- Ratios are of speed: above 1, Ferrule is faster.")
    print(f"- Paired rounds: {arguments.rounds} (medians). {machine.describe_hardware()}.")


if __name__ == "__main__":
    main()
