"""A lock that the child of a fork does not inherit."""

from __future__ import annotations

import os
import threading


class ProcessLock:
    """Reentrant, since signal handlers may use what it guards."""

    def __init__(self) -> None:
        self._locks: dict[int, threading.RLock] = {}

    def held(self) -> threading.RLock:
        """For a `with` statement."""
        return self._locks.setdefault(os.getpid(), threading.RLock())
