#!/usr/bin/env python3
"""Lists what the C API, the Python API and the command promise, and records what is new in them.

tests/released fails when a recorded line stops being true. This tool only adds lines.
"""

from __future__ import annotations

import argparse
import enum
import importlib
import inspect
import re
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
RECORDS = ROOT / "tests/released"
MODULES = ("", ".backend", ".compat", ".errors", ".genai", ".hub")
SPECIAL_METHODS = ("__init__", "__call__", "__iter__", "__dlpack__", "__enter__")


def _members(body: str) -> list[str]:
    declarations = [" ".join(part.split()) for part in body.split(";")]
    return [declaration for declaration in declarations if declaration]


def _printing_statements(headers: str) -> Iterator[str]:
    """Lines of C, each of which prints a fact that the compiler knows."""
    # Callers make arrays of the others, or pass them by value.
    may_grow = re.findall(r"added at the end[^/]*\*/\s*typedef struct (\w+)", headers)
    code = re.sub(r"/\*.*?\*/", "", headers, flags=re.S)
    for name, body in re.findall(r"typedef struct (\w+) \{(.*?)\}", code, re.S):
        if name not in may_grow and "struct_size" not in body:
            yield f'printf("struct {name} has %zu bytes\\n", sizeof({name}));'
        for member in _members(body):
            function = re.search(r"\(\*(\w+)\)", member)
            field = function[1] if function else re.findall(r"\w+", member)[-1]
            yield f'printf("struct {name} at %zu: {member}\\n", offsetof({name}, {field}));'
    for name in re.findall(r"^\s*(?:enum \{ )?(FERRULE_\w+) =", code, re.M):
        yield f'printf("{name} = %d\\n", (int){name});'
    for name, value in re.findall(r"^#define (FERRULE_\w+) ([\w.-]+)$", code, re.M):
        yield f'puts("{name} = {value}");'
    for declaration in re.findall(r"^typedef \w+ \(\*.*?;", code, re.M | re.S):
        yield f'puts("{" ".join(declaration.split())}");'


def c_interface(build: Path, include: Path = ROOT / "include") -> set[str]:
    paths = sorted(include.glob("ferrule/*.h"))
    statements = _printing_statements("".join(path.read_text("utf-8") for path in paths))
    includes = "".join(f'#include "{path}"\n' for path in ["stdio.h", *paths])
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "facts.c").write_text(f"{includes}int main(void) {{{''.join(statements)}}}")
        command = ["gcc", f"-I{include}", "facts.c", "-o", "facts", "-aux-info", "functions"]
        subprocess.run(command, cwd=folder, check=True)
        facts = subprocess.check_output(["./facts"], cwd=folder, text=True).splitlines()
        functions = re.findall(
            r"extern (.*\bferrule_\w+ \(.*);", Path(folder, "functions").read_text()
        )
    listing = subprocess.check_output(["nm", "-D", "--defined-only", build / "lib/libferrule.so"])
    exported = [f"exports {name}" for name in re.findall(r" T (\w+)", listing.decode())]
    return {*facts, *functions, *exported}


def _ways_to_call(name: str, function: Callable[..., object]) -> Iterator[str]:
    """One line for what must be given, and one for each thing that may be."""
    parameters = [p for p in inspect.signature(function).parameters.values() if p.name != "self"]
    required = []
    for position, parameter in enumerate(parameters):
        if parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
            yield f"{name} takes {'*' if parameter.kind == parameter.VAR_POSITIONAL else '**'}"
        elif parameter.default is parameter.empty:
            required.append("_" if parameter.kind == parameter.POSITIONAL_ONLY else parameter.name)
        else:
            place = "" if parameter.kind == parameter.KEYWORD_ONLY else f" at {position}"
            yield f"{name} takes {parameter.name}{place}"
    yield f"{name}({', '.join(required)})"


def _describe(name: str, thing: object) -> Iterator[str]:
    if inspect.isfunction(thing) or inspect.ismethod(thing):
        yield from _ways_to_call(name, thing)
    elif isinstance(thing, enum.Enum):
        yield f"{name} = {thing.value}"
    else:
        yield name
    if inspect.isclass(thing):
        for base in thing.__mro__:
            if base.__module__.startswith("ferrule"):
                for member in {*vars(base), *inspect.get_annotations(base)}:
                    if not member.startswith("_") or member in SPECIAL_METHODS:
                        found = getattr(thing, member, None)
                        yield from _describe(
                            f"{name}.{member}", None if inspect.isclass(found) else found
                        )


def python_interface(build: Path) -> set[str]:
    sys.path.insert(0, str(build / "python"))
    lines: set[str] = set()
    for suffix in MODULES:
        module = importlib.import_module(f"ferrule{suffix}")
        for name in module.__all__:
            lines.update(_describe(f"{module.__name__}.{name}", getattr(module, name)))
    return lines


def command_interface(build: Path) -> set[str]:
    def help_of(*words: str) -> str:
        return subprocess.check_output([build / "bin/ferrule", *words, "--help"], text=True)

    lines = set()
    for command in re.findall(r"^  ([a-z]+)  +[A-Z]", help_of(), re.M):
        for flags, value in re.findall(r"^  (-\S+)( [^\s]+)?", help_of(command), re.M):
            lines |= {
                f"ferrule {command} {flag}{' VALUE' * bool(value)}" for flag in flags.split(",")
            }
    return lines


INTERFACES: dict[str, Callable[[Path], set[str]]] = {
    "c.txt": c_interface,
    "python.txt": python_interface,
    "command.txt": command_interface,
}


def recorded(name: str) -> set[str]:
    return set((RECORDS / name).read_text("utf-8").splitlines())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=ROOT / "build/dev")
    build = parser.parse_args().build.absolute()
    for name, interface in INTERFACES.items():
        lines = sorted(recorded(name) | interface(build))
        (RECORDS / name).write_text("".join(f"{line}\n" for line in lines), "utf-8")


if __name__ == "__main__":
    main()
