"""Checks both GPU providers on this machine's devices, and times them beside PyTorch.

It downloads nothing, and needs only a build, NumPy and onnx. It uses pytest, with what the tests
need, and PyTorch if they are installed.
"""

from __future__ import annotations

import argparse
import importlib.util
import os
import subprocess
import sys
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np

from bench import compare
from bench.arguments import parse, positive
from bench.engines import FERRULE, Outputs, Runner, engine_module
from bench.gpu.networks import NETWORKS, Network, OnnxLayers, TorchLayers
from bench.report import markdown_table

Options = dict[str, Any]
PROVIDERS = ("cuda", "webgpu")
TOLERANCES = {"f32": 1e-3, "f16": 3e-2}


def usable_providers(options: Options) -> list[str]:
    report = engine_module(FERRULE).describe_providers([(n, options) for n in PROVIDERS])
    print(report)
    return [entry["name"] for entry in report["providers"] if not entry["problem"]]


def can_test() -> bool:
    return all(map(importlib.util.find_spec, ("pytest", "onnxruntime", "tokenizers")))


def left_out(providers: list[str], checks: bool) -> list[str]:
    gaps = [f"{name}, which is unusable here" for name in PROVIDERS if name not in providers]
    if not checks:
        return [*gaps, "the conformance kit and the tests"]
    return gaps if can_test() else [*gaps, "the tests, which need requirements/dev.txt"]


def passes_checks(provider: str, options: Options, build: Path) -> bool:
    """The conformance kit, and then the tests if they can run."""
    report = engine_module(FERRULE).check_provider(provider, options)
    print(report, flush=True)
    if not can_test():
        return bool(report.passed)
    settings = {"FERRULE_TEST_GPU": provider, "FERRULE_BUILD": str(build.resolve())}
    settings["PYTHONPATH"] = str(build.resolve() / "python")
    command = [sys.executable, "-m", "pytest", "-q", "tests/gpu", "tests/lifetime", "-k", "gpu"]
    tests = subprocess.run(command, cwd=Path(__file__).parents[2], env=os.environ | settings)
    return bool(report.passed) and tests.returncode == 0


def torch_runners(network: Network, x: Any) -> dict[str, Runner]:
    if not importlib.util.find_spec("torch"):
        return {}
    import torch

    torch.backends.cudnn.allow_tf32 = False  # For equal precision.
    device = "cuda" if torch.cuda.is_available() else "cpu"
    layers = TorchLayers(device)
    return {f"PyTorch on {device}, f32": lambda: [layers.run(network, x)]}


def time_network(
    name: str, providers: list[str], options: Options, arguments: argparse.Namespace
) -> list[list[str]]:
    """A row for each engine. The last cell says whether its result is the CPU's."""
    network = NETWORKS[name]
    model = OnnxLayers().model(network).SerializeToString()
    x = np.random.default_rng(1).standard_normal((arguments.batch, *network.shape), np.float32)

    def runner_on(provider: Any) -> Runner:
        session = engine_module(FERRULE).InferenceSession(model, providers=[provider])
        return partial(session.run, None, {"x": x})

    runners = {"cpu, f32": runner_on("cpu")} | torch_runners(network, x)
    for provider in providers:
        for precision in TOLERANCES:
            entry = (provider, options | {"strict": 1, "precision": precision})
            runners[f"{provider}, {precision}"] = runner_on(entry)
    expected: Outputs = runners["cpu, f32"]()
    errors = {engine: compare.relative_error(run(), expected) for engine, run in runners.items()}
    seconds = compare.time_in_turns(runners, arguments.rounds)
    return [
        [
            name,
            engine,
            f"{median(seconds[engine]) * 1e3:.2f} ms",
            f"{error:.0e}",
            "yes" if error <= TOLERANCES[engine[-3:]] else "NO",
        ]
        for engine, error in errors.items()
    ]


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m bench.gpu", description=__doc__)
    add = parser.add_argument
    add("-b", "--batch", type=positive, default=1, help="default: 1")
    add("--language-model", type=Path, metavar="FOLDER", help="time its tokens too")
    add("--no-checks", action="store_true", help="only time")
    add("--allow-software", action="store_true", help="to try this command with no GPU")
    arguments = parse(parser, NETWORKS)
    options: Options = {"allow_software": int(arguments.allow_software)}
    providers = usable_providers(options)
    if not providers:
        sys.exit("no GPU provider can be used here")

    checked = [] if arguments.no_checks else providers
    failed = [name for name in checked if not passes_checks(name, options, arguments.build)]
    rows = [
        r for name in arguments.workloads for r in time_network(name, providers, options, arguments)
    ]
    print(*markdown_table([["Network", "Engine", "Time", "Error", "Right"], *rows]), sep="\n")
    print(
        f"\n- Batch: {arguments.batch}. Times include the copies to and from the host.", flush=True
    )
    for provider in providers if arguments.language_model else []:
        command = [arguments.build / "bin/ferrule", "bench", arguments.language_model]
        flags = [
            f"--provider={provider}",
            f"--provider-option=allow_software={options['allow_software']}",
        ]
        failed += [provider] * (subprocess.run([*command, *flags]).returncode != 0)
    failed += [f"{row[1]} on {row[0]}" for row in rows if row[-1] == "NO"]
    print(f"Failed: {'; '.join(failed)}" if failed else "Nothing failed.")
    if gaps := left_out(providers, not arguments.no_checks):
        print(f"Not checked: {'; '.join(gaps)}.")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
