"""The profile of a session that has `enable_profiling` set."""

import os
import time
import weakref
from datetime import datetime
from pathlib import Path

from ferrule import _native
from ferrule._files import replacing
from ferrule._options import RunOptions


class Profiler:
    """Records runs, and writes them as a Chrome trace when it is ended, dropped or at exit."""

    def __init__(self, prefix: str) -> None:
        self.start_time_ns = time.time_ns()
        stamp = datetime.now().strftime("%Y-%m-%d_%H-%M-%S_%f")
        self._name = f"{prefix}_{stamp}.json"
        self._profile = _native.Profile()
        path = Path(self._name).absolute()
        self._finalizer = weakref.finalize(self, _write_if_ours, self._profile, path, os.getpid())
        self._path = path

    def options_for(self, run_options: RunOptions | None) -> _native.RunOptions:
        handle = _native.RunOptions() if run_options is None else run_options._new_handle()
        handle.set_profile(self._profile)
        return handle

    def end(self) -> str:
        """Writes the file and returns its name."""
        self._finalizer.detach()
        _write(self._profile, self._path)
        return self._name


def _write(profile: _native.Profile, path: Path) -> None:
    with replacing(path) as draft:
        draft.write_text(profile.trace_json(), encoding="utf-8", errors="replace")


def _write_if_ours(profile: _native.Profile, path: Path, owner: int) -> None:
    """A forked child must not overwrite its parent's file as it exits."""
    if os.getpid() == owner:
        _write(profile, path)
