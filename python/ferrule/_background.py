"""Keeps Python from exiting before the callbacks of `run_async` have run."""

import atexit
import os
import threading

_unfinished: set[threading.Event] = set()
_exiting = False

os.register_at_fork(after_in_child=_unfinished.clear)


def begin() -> threading.Event | None:
    """What to pass to `end`, or None if it is too late to leave work to another thread."""
    run = threading.Event()
    _unfinished.add(run)
    if not _exiting:
        return run
    end(run)
    return None


def end(run: threading.Event) -> None:
    _unfinished.discard(run)
    run.set()


@atexit.register
def _wait() -> None:
    global _exiting
    _exiting = True
    for run in _unfinished.copy():
        run.wait()
