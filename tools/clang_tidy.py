"""Runs clang-tidy on a build's sources, and remembers which ones it found clean.

A clean result holds while the source, every header that it includes, its flags, the configuration
and clang-tidy stay the same. The records name no checkout, so all checkouts share them:

    ~/.cache/ferrule/clang-tidy/<digest of source, flags and tool>/<digest of headers>

Such a file lists the headers, so a look-up runs no preprocessor.
"""

from __future__ import annotations

import functools
import hashlib
import json
import os
import re
import shlex
import subprocess
import tempfile
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "ferrule" / "clang-tidy"

# The flags were written for the build's compiler, which may know options that clang does not.
EXTRA_FLAGS = ("-Werror", "-Wno-unknown-warning-option", "-Wno-ignored-optimization-argument")


@dataclass(frozen=True)
class Unit:
    """How the build compiles one source, which in a unity build includes a folder's sources."""

    source: Path
    compiler: str
    flags: tuple[str, ...]
    folder: Path


@functools.cache
def _file_digest(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest() if path.is_file() else "missing"


def _digest(parts: Iterable[str]) -> str:
    return hashlib.sha256("\0".join(parts).encode()).hexdigest()[:32]


def _members(source: Path) -> list[Path]:
    """The sources that one of CMake's unity files includes; else the source itself."""
    if source.parent.name != "Unity":
        return [source]
    names = re.findall(r'^#include "(.+)"$', source.read_text(encoding="utf-8"), re.MULTILINE)
    return [Path(name).resolve() for name in names]


def _read_units(build: Path) -> dict[Path, Unit]:
    """Each source's unit: the last, where a source is compiled once per instruction set."""
    units: dict[Path, Unit] = {}
    for entry in json.loads((build / "compile_commands.json").read_text(encoding="utf-8")):
        compiler, *flags = shlex.split(entry["command"])
        for option in ("-o", "-c"):
            del flags[flags.index(option) : flags.index(option) + 2]
        source = Path(entry["file"]).resolve()
        kept = tuple(flag for flag in flags if flag != "-Werror")
        unit = Unit(source, compiler, kept, Path(entry["directory"]))
        units |= dict.fromkeys(_members(source), unit)
    return units


@functools.cache
def _included_files(unit: Unit) -> tuple[Path, ...]:
    """Everything that the unit reads; empty if it cannot be preprocessed."""
    command = [unit.compiler, *unit.flags, "-M", str(unit.source)]
    result = subprocess.run(command, cwd=unit.folder, capture_output=True, text=True)
    if result.returncode != 0:
        return ()
    _target, *names = re.findall(r"(?:\\.|[^\s\\])+", result.stdout)
    return tuple((unit.folder / re.sub(r"\\(.)", r"\1", name)).resolve() for name in names)


class ClangTidy:
    def __init__(self, root: Path, build: Path) -> None:
        self._root = root
        self._build = build
        self._configuration = root / ".clang-tidy"
        self._places = {"<build>": str(build), "<root>": str(root)}
        self._generate_headers()
        self._units = _read_units(build)
        banner = subprocess.check_output(["clang-tidy", "--version"], text=True)
        self._version = " ".join(line for line in banner.splitlines() if "version" in line)

    def check(self, sources: list[Path], headers: list[Path], jobs: int) -> bool:
        """Prints the findings. A header is checked through a source that includes it."""
        found = {source: self._units.get(source) for source in sources}
        found |= {header: self._unit_that_includes(header) for header in headers}
        unbuilt = [path for path, unit in found.items() if unit is None]
        for path in unbuilt:
            print(f"{path}: the build in {self._build} does not compile this file")

        units = list(dict.fromkeys(unit for unit in found.values() if unit))
        pending = [unit for unit in units if not self._known_clean(unit)]
        print(f"clang-tidy: {len(pending)} to check, {len(units) - len(pending)} known to be clean")
        with ThreadPoolExecutor(jobs) as pool:
            results = list(pool.map(self._run, pending))
        return all(results) and not unbuilt

    def _generate_headers(self) -> None:
        """Brings the list of sources up to date, and makes the headers that the build generates."""
        ninja = ["ninja", "-C", str(self._build)]
        subprocess.run([*ninja, "build.ninja"], check=True, stdout=subprocess.DEVNULL)
        targets = subprocess.check_output([*ninja, "-t", "targets", "all"], text=True)
        if headers := re.findall(r"^(.+\.(?:h|hpp|inc)): CUSTOM_COMMAND$", targets, re.MULTILINE):
            subprocess.run([*ninja, *headers], check=True)

    def _unit_that_includes(self, header: Path) -> Unit | None:
        def likelihood(source: Path) -> tuple[bool, bool]:
            text = source.read_text(encoding="utf-8", errors="replace")
            return source.stem == header.stem, f"{header.parent.name}/{header.name}" in text

        own = (source for source in self._units if source.is_relative_to(self._root))
        candidates = (self._units[source] for source in sorted(own, key=likelihood, reverse=True))
        return next((unit for unit in candidates if header in _included_files(unit)), None)

    def _portable(self, text: str) -> str:
        for mark, place in self._places.items():
            text = text.replace(place, mark)
        return text

    def _local(self, text: str) -> Path:
        for mark, place in self._places.items():
            text = text.replace(mark, place)
        return Path(text)

    def _records(self, unit: Unit) -> Path:
        text = self._portable(unit.source.read_text(encoding="utf-8", errors="replace"))
        command = [self._portable(part) for part in (str(unit.source), *unit.flags, *EXTRA_FLAGS)]
        return CACHE / _digest([self._version, *command, text, _file_digest(self._configuration)])

    def _known_clean(self, unit: Unit) -> bool:
        for record in self._records(unit).glob("[0-9a-f]*"):
            names = record.read_text(encoding="utf-8").splitlines()
            if record.name == _digest(_file_digest(self._local(name)) for name in names):
                return True
        return False

    def _run(self, unit: Unit) -> bool:
        # Hashed first, so that an edit made during the check is never recorded as clean.
        files = [file for file in _included_files(unit) if file != unit.source]
        record = self._records(unit) / _digest(map(_file_digest, files))

        options = ("--quiet", f"--config-file={self._configuration}")
        command = ["clang-tidy", *options, str(unit.source), "--", *unit.flags, *EXTRA_FLAGS]
        result = subprocess.run(command, cwd=unit.folder, capture_output=True, text=True)
        if result.returncode != 0:
            print(result.stdout or result.stderr, end="", flush=True)
            return False

        if files:
            record.parent.mkdir(parents=True, exist_ok=True)
            handle, partial = tempfile.mkstemp(dir=record.parent, prefix="partial-")
            with open(handle, "w", encoding="utf-8") as output:
                output.writelines(f"{self._portable(str(file))}\n" for file in files)
            os.replace(partial, record)
        return True
