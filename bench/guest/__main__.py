"""Measures Ferrule with its defaults against ONNX Runtime tuned for sharing a machine."""

from __future__ import annotations

import argparse
from importlib import metadata

from bench import machine
from bench.arguments import parse, positive
from bench.guest.parts import EARLY_PAGE, PARTS, Settings


def main() -> None:
    parser = argparse.ArgumentParser(
        prog="python -m bench.guest",
        description=__doc__,
        epilog='Example: make bench SUITE=guest ARGS="memory first-result"',
    )
    parser.add_argument("--pages", type=positive, default=300, help="for rapidocr (default: 300)")
    arguments = parse(parser, PARTS)
    if arguments.pages <= EARLY_PAGE:
        parser.error(f"--pages must be above {EARLY_PAGE}")
    settings = Settings(arguments.threads, arguments.rounds, arguments.pages)
    print(f"{machine.describe_hardware()}. ONNX Runtime {metadata.version('onnxruntime')}.")
    print(f"Threads: {settings.threads}, paired rounds: {settings.rounds} (medians).\n", flush=True)
    for name in arguments.workloads:
        for line in PARTS[name](settings):
            print(line, flush=True)


if __name__ == "__main__":
    main()
