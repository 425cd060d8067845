"""The profile of a session that has `enable_profiling` set."""

import json
import os
import time
import weakref
from datetime import datetime
from pathlib import Path

from ferrule import _native, errors
from ferrule._files import replacing
from ferrule._options import RunOptions
from ferrule._providers import long_name


class Profiler:
    """Records runs, and writes them as a Chrome trace when it is ended, dropped or at exit."""

    def __init__(self, prefix: str) -> None:
        self.start_time_ns = time.time_ns()
        stamp = datetime.now().strftime("%Y-%m-%d_%H-%M-%S_%f")
        self._name = f"{prefix}_{stamp}.json"
        self._profile = _native.Profile()
        self._path = Path(self._name).absolute()
        # A long recording must not be lost to a mistake that shows now.
        if not os.access(self._path.parent, os.W_OK):
            message = f'cannot write a profile in "{self._path.parent}"; check profile_file_prefix'
            raise errors.tagged(errors.Fail, message)
        self._finalizer = weakref.finalize(
            self, _write_if_ours, self._profile, self._path, os.getpid()
        )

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
    events = json.loads(profile.trace_json())
    for event in events:
        # Tools written for onnxruntime's profiles select events by these spellings.
        if event["cat"] == "Node":
            event["name"] += "_kernel_time"
            event["args"]["provider"] = long_name(event["args"]["provider"])
    with replacing(path) as draft:
        draft.write_text("[\n" + ",\n".join(map(json.dumps, events)) + "\n]\n", encoding="ascii")


def _write_if_ours(profile: _native.Profile, path: Path, owner: int) -> None:
    """A forked child must not overwrite its parent's file as it exits."""
    if os.getpid() == owner:
        _write(profile, path)
