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
MODULES = (
    "",
    ".backend",
    ".capi",
    ".capi.onnxruntime_inference_collection",
    ".compat",
    ".errors",
    ".genai",
)
SPECIAL_METHODS = ("__init__", "__call__", "__iter__", "__dlpack__", "__enter__")
# Programs only receive these, or get them from a static method, so their constructors may change.
RECEIVED = {
    *("Diagnosis", "Explanation", "NodeArg", "OrtDevice", "OrtValue", "Usage"),
    *("Segment", "TokenizerStream", "Transcript", "Word"),
}


def _plain(declaration: str) -> str:
    """On one line, and without the names of parameters, which no program can depend on."""
    return re.sub(r"(?<=[\w*]) \w+(?=[,)])", "", " ".join(declaration.split()))


def _struct_statements(name: str, body: str, may_grow: bool) -> Iterator[str]:
    field = "the start"
    for member in filter(None, map(_plain, body.split(";"))):
        function = re.search(r"\(\*(\w+)\)", member)
        before, field = field, function[1] if function else re.findall(r"\w+", member)[-1]
        place = f"offsetof({name}, {field})"
        yield f'printf("struct {name} at %3zu, after {before}: {member}\\n", {place});'
    if "struct_size" in body:
        # A new field could hide in padding, where an older program has left any bits.
        end = f"{place} + sizeof((({name}*)0)->{field})"
        yield f'printf("struct {name} ends in %zu bytes of padding\\n", sizeof({name}) - ({end}));'
    elif not may_grow:  # Callers make arrays of it, or pass it by value.
        yield f'printf("struct {name} has %zu bytes\\n", sizeof({name}));'


def _printing_statements(headers: str) -> Iterator[str]:
    """Lines of C, each of which prints a fact that the compiler knows."""
    may_grow = re.findall(r"added at the end[^/]*\*/\s*typedef struct (\w+)", headers)
    code = re.sub(r"/\*.*?\*/|\\\n", "", headers, flags=re.S)
    for name, body in re.findall(r"typedef struct (\w+) \{(.*?)\}", code, re.S):
        yield from _struct_statements(name, body, name in may_grow)
    for name in re.findall(r"^\s*(?:enum \{ )?(FERRULE_\w+) =", code, re.M):
        yield f'printf("{name} = %d\\n", (int){name});'
    for name, value in re.findall(r"^#define (FERRULE_\w+) ([\w.-]+)$", code, re.M):
        yield f'puts("{name} = {value}");'
    for macro in re.findall(r"^#define FERRULE_\w+\(.*", code, re.M):
        yield f'puts("{" ".join(macro.split())}");'
    for declaration in re.findall(r"^typedef \w+ \(\*.*?;", code, re.M | re.S):
        yield f'puts("{_plain(declaration)}");'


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
    """A line for each number of positional arguments that will do, and one for each default."""
    parameters = [p for p in inspect.signature(function).parameters.values() if p.name != "self"]
    positional, keywords, fewest = [], [], 0
    for parameter in parameters:
        is_required = parameter.default is parameter.empty
        if parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
            yield f"{name} takes {'*' if parameter.kind == parameter.VAR_POSITIONAL else '**'}"
            continue
        if parameter.kind != parameter.KEYWORD_ONLY:
            positional.append(
                "_" if parameter.kind == parameter.POSITIONAL_ONLY else parameter.name
            )
            fewest += is_required
        elif is_required:
            keywords.append(f"{parameter.name}=")
        if not is_required:
            is_plain = isinstance(parameter.default, int | float | str | tuple | None)
            yield f"{name} takes {parameter.name}={repr(parameter.default) if is_plain else '...'}"
    for count in range(fewest, len(positional) + 1):
        yield f"{name}({', '.join(positional[:count] + keywords)})"


def _describe(name: str, thing: object) -> Iterator[str]:
    if inspect.isfunction(thing) or inspect.ismethod(thing):
        yield from _ways_to_call(name, thing)
    elif isinstance(thing, enum.Enum):
        yield f"{name} = {thing.value}"
    else:
        yield name
    if inspect.isclass(thing):
        special = set(SPECIAL_METHODS) - ({"__init__"} if thing.__name__ in RECEIVED else set())
        for base in thing.__mro__:
            if base.__module__.startswith("ferrule"):
                for member in {*vars(base), *inspect.get_annotations(base)}:
                    if not member.startswith("_") or member in special:
                        found = getattr(thing, member, None)
                        yield from _describe(
                            f"{name}.{member}", None if inspect.isclass(found) else found
                        )


def python_interface(build: Path) -> set[str]:
    sys.path.insert(0, str(build / "python"))
    lines: set[str] = set()
    for suffix in MODULES:
        module = importlib.import_module(f"ferrule{suffix}")
        for name in {*module.__all__, *{"__version__"} & set(vars(module))}:
            # Those in capi are other names for what the package itself has.
            thing = None if suffix.startswith(".capi") else getattr(module, name)
            lines.update(_describe(f"{module.__name__}.{name}", thing))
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
