#!/usr/bin/env python3
"""Runs clang-format, clang-tidy, ruff and mypy on the whole project, or on the files named."""

from __future__ import annotations

import argparse
import os
import re
import subprocess
import sys
from pathlib import Path

from clang_tidy import ClangTidy

ROOT = Path(__file__).resolve().parents[1]
SOURCES = (".c", ".cpp")
HEADERS = (".h", ".hpp")
PYTHON = (".py", ".pyi")


def project_files(paths: list[Path]) -> list[Path]:
    """The files under `paths`, or in the whole checkout, that git does not ignore."""
    command = ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", "--"]
    listing = subprocess.check_output([*command, *(path.resolve() for path in paths)], cwd=ROOT)
    files = {ROOT / os.fsdecode(name) for name in listing.split(b"\0")}
    return sorted(path for path in files if path.is_file())


def with_suffix(files: list[Path], suffixes: tuple[str, ...]) -> list[Path]:
    return [path for path in files if path.suffix in suffixes]


def environment_python(build: Path) -> str:
    """The interpreter that has ruff and mypy: the one that the build uses, else this one."""
    cache = build / "CMakeCache.txt"
    text = cache.read_text(encoding="utf-8") if cache.exists() else ""
    found = re.search(r"^Python_EXECUTABLE:\w+=(.+)$", text, re.MULTILINE)
    return found[1] if found and Path(found[1]).exists() else sys.executable


def run_on(files: list[Path], *command: str) -> bool:
    names = [path.relative_to(ROOT) for path in files]
    return not files or subprocess.run([*command, *names], cwd=ROOT).returncode == 0


def reformat(files: list[Path], python: str) -> dict[str, bool]:
    scripts = with_suffix(files, PYTHON)
    return {
        "clang-format": run_on(with_suffix(files, SOURCES + HEADERS), "clang-format", "-i"),
        "ruff check": run_on(scripts, python, "-m", "ruff", "check", "-q", "--fix-only"),
        "ruff format": run_on(scripts, python, "-m", "ruff", "format", "-q"),
    }


def check_quickly(files: list[Path], python: str) -> dict[str, bool]:
    native = with_suffix(files, SOURCES + HEADERS)
    scripts = with_suffix(files, PYTHON)
    typed = [path for path in scripts if not path.is_relative_to(ROOT / "tests")]
    return {
        "clang-format": run_on(native, "clang-format", "--dry-run", "--Werror"),
        "ruff check": run_on(scripts, python, "-m", "ruff", "check", "-q"),
        "ruff format": run_on(scripts, python, "-m", "ruff", "format", "-q", "--diff"),
        "mypy": run_on(typed, python, "-m", "mypy"),
    }


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("paths", nargs="*", type=Path, metavar="PATH", help="a file or a folder")
    parser.add_argument("--build", type=Path, default=ROOT / "build/dev", help="a configured build")
    parser.add_argument("-j", "--jobs", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("--format", action="store_true", help="reformat instead of checking")
    arguments = parser.parse_args()
    for path in arguments.paths:
        if not path.exists() or not path.resolve().is_relative_to(ROOT):
            parser.error(f"there is no {path} in {ROOT}")
    if arguments.jobs < 1:
        parser.error("--jobs must be at least 1")
    return arguments


def main() -> int:
    arguments = parse_arguments()
    build = arguments.build.resolve()
    files = project_files(arguments.paths)
    results = (reformat if arguments.format else check_quickly)(files, environment_python(build))

    sources = with_suffix(files, SOURCES)
    # When every source is checked, so is every header that is in use.
    headers = with_suffix(files, HEADERS) if arguments.paths else []
    if not arguments.format and (sources or headers):
        if not (build / "build.ninja").exists():
            sys.exit(f"clang-tidy needs a configured build, and {build} is none: run `make lint`")
        results["clang-tidy"] = ClangTidy(ROOT, build).check(sources, headers, arguments.jobs)

    failed = [tool for tool, passed in results.items() if not passed]
    print(f"lint: failed in {', '.join(failed)}" if failed else "lint: clean")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
