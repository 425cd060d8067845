#!/usr/bin/env python3
"""Runs the fuzz targets one after another, each until its time is up or it has a finding."""

from __future__ import annotations

import argparse
import os
import subprocess
import sys
from pathlib import Path

FUZZ = Path(__file__).resolve().parents[1] / "tests/fuzz"
TARGETS = sorted(path.stem for path in (FUZZ / "targets").glob("*.cpp"))
SANITIZER_OPTIONS = {
    "ASAN_OPTIONS": "allocator_may_return_null=1:quarantine_size_mb=64",
    "UBSAN_OPTIONS": "halt_on_error=1:print_stacktrace=1",
}


def fuzz(target: str, build: Path, minutes: float) -> bool:
    """Goes on from the corpus of earlier runs, and returns whether nothing was found."""
    corpus, found = build / "corpus" / target, build / "found" / target
    corpus.mkdir(parents=True, exist_ok=True)
    found.mkdir(parents=True, exist_ok=True)
    seeds = [build / "seeds" / target, FUZZ / "findings" / target]
    command = [
        str(build / "bin" / f"fuzz_{target}"),
        f"-max_total_time={max(round(60 * minutes), 1)}",
        f"-artifact_prefix={found}/",
        # The entropic schedule takes far longer than the targets, which have so many features.
        "-entropic=0",
        "-max_len=16384",
        "-print_final_stats=1",
        *(str(folder) for folder in [corpus, *seeds] if folder.is_dir()),
    ]
    return subprocess.run(command, env=SANITIZER_OPTIONS | os.environ).returncode == 0


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("targets", nargs="*", metavar="TARGET", help=f"of {', '.join(TARGETS)}")
    parser.add_argument(
        "--build", type=Path, required=True, help="a FERRULE_SANITIZE=address build"
    )
    parser.add_argument("--minutes", type=float, default=15, help="for each target")
    arguments = parser.parse_args()
    for target in set(arguments.targets) - set(TARGETS):
        parser.error(f"there is no target {target}, only {', '.join(TARGETS)}")
    targets = arguments.targets or TARGETS
    failed = [name for name in targets if not fuzz(name, arguments.build, arguments.minutes)]
    for name in failed:
        print(f"fuzz: {name} failed on an input that is now in {arguments.build}/found/{name}")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
