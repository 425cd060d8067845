"""The threads behind `run_async`."""

import functools
import os
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

from ferrule._environment import shared_environment


@functools.cache
def _executor() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(shared_environment().threads(), thread_name_prefix="ferrule")


os.register_at_fork(after_in_child=_executor.cache_clear)


def _reporting_errors(task: Callable[[], None]) -> None:
    try:
        task()
    except Exception:
        sys.excepthook(*sys.exc_info())


def start(task: Callable[[], None]) -> None:
    """Runs `task` on another thread. Python waits for it before it exits."""
    try:
        _executor().submit(_reporting_errors, task)
    except RuntimeError:
        # Executors take no work once the main thread has ended, though other threads may go on.
        _reporting_errors(task)
