"""Ways to confirm that Ferrule is what runs a program's models."""

import atexit
import os
import platform
import sys
from dataclasses import dataclass

import numpy as np

from ferrule import _native
from ferrule._environment import shared_environment
from ferrule._providers import get_all_providers

REPORT_VARIABLE = "FERRULE_REPORT"

_sessions = 0
_inherited_runs = 0


@dataclass(frozen=True)
class Usage:
    sessions: int
    runs: int


def usage() -> Usage:
    """How many models this process has loaded or inherited, and how many runs it has completed."""
    return Usage(_sessions, _native.completed_runs() - _inherited_runs)


def _note_fork() -> None:
    global _inherited_runs
    _inherited_runs = _native.completed_runs()


os.register_at_fork(after_in_child=_note_fork)


def _say(message: str) -> None:
    if os.environ.get(REPORT_VARIABLE, "0") not in ("", "0"):
        print(f"ferrule {_native.version()}: {message}", file=sys.stderr, flush=True)


def note_session(model: str, providers: list[str]) -> None:
    global _sessions
    _sessions += 1
    _say(f"loaded {model} on {', '.join(providers)}")


@atexit.register
def _summarise() -> None:
    _say(f"sessions: {_sessions}, runs: {usage().runs}")


def get_version_string() -> str:
    return _native.version()


def get_build_info() -> str:
    return f"Ferrule {_native.version()}"


def print_debug_info() -> None:
    environment = shared_environment()
    print(f"{get_build_info()} in {os.path.dirname(__file__)}")
    print(f"Python {platform.python_version()}, NumPy {np.__version__}, {platform.platform()}")
    print(f"providers: {', '.join(get_all_providers())}")
    print(f"instruction set: {environment.instruction_set()}, threads: {environment.threads()}")


def get_prefix() -> str:
    """The folder with the `include` and `lib` of an installed package, for CMAKE_PREFIX_PATH."""
    return os.path.dirname(__file__)
