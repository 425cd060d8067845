"""The command line that the benchmark's suites share."""

from __future__ import annotations

import argparse
import os
import sys
from collections.abc import Collection
from pathlib import Path

from bench import machine


def positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number above 0")
    return int(text)


def parse(parser: argparse.ArgumentParser, workloads: Collection[str]) -> argparse.Namespace:
    """Adds the shared options and parses. From then on `ferrule` is the chosen build."""
    add = parser.add_argument
    add("workloads", nargs="*", metavar="WORKLOAD", help=f"{', '.join(workloads)} (default: all)")
    add("-t", "--threads", type=positive, default=machine.usable_cores(), help="default: the cores")
    add("-r", "--rounds", type=positive, default=7, help="default: 7")
    add(
        "--build",
        type=Path,
        default=os.environ.get("FERRULE_BUILD") or Path(__file__).parents[1] / "build/dev",
        help="the build to time (default: $FERRULE_BUILD, else build/dev)",
    )

    arguments = parser.parse_args()
    for name in arguments.workloads:
        if name not in workloads:
            parser.error(f"unknown workload {name!r}; the workloads are {', '.join(workloads)}")
    arguments.workloads = arguments.workloads or list(workloads)
    if arguments.threads > machine.usable_threads():
        parser.error(f"this process can run only {machine.usable_threads()} threads at once")
    require_built(parser, arguments.build, "python/ferrule")
    sys.path.insert(0, str(arguments.build / "python"))
    os.environ["FERRULE_THREADS"] = str(arguments.threads)
    return arguments


def require_built(parser: argparse.ArgumentParser, build: Path, part: str) -> None:
    if not (build / part).exists():
        parser.error(f"there is no {part} in {build}: run `make bench`")
