"""Environments, the default one, and the settings that hold for all.

The default is made when the first model loads, so importing the package starts no threads.
"""

import atexit
import operator
import os
import sys
import threading
import warnings
import weakref
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

from ferrule import _native, errors
from ferrule._locks import ProcessLock

LogCallback = Callable[[int, str, str, str, str], None]
StartThread = Callable[[Callable[[], None]], threading.Thread]

# onnxruntime's five severities are numbered as `ferrule_log_level`.
_WARNING = 2
_SEVERITIES = range(5)


@dataclass
class _Settings:
    threads: int = 0
    branches: int = 0
    seed: int | None = None
    severity: int = _WARNING
    log_callback: LogCallback | None = None


settings = _Settings()
_default: "Environment | None" = None
_lock = ProcessLock()
# Each environment that is alive, and whether its messages come to `_forward_log`.
_forwarding_log: weakref.WeakKeyDictionary[_native.Environment, bool] = weakref.WeakKeyDictionary()
# By a token that survives pickling, so that sessions that shared an environment share one again.
_by_token: "weakref.WeakValueDictionary[bytes, Environment]" = weakref.WeakValueDictionary()


class MemoryUse(NamedTuple):
    """Bytes of host memory, in the order of `ferrule_memory_counter`."""

    weights: int
    scratch: int
    caches: int
    tensors: int
    peak: int


class Environment:
    """What sessions share: a thread pool, weights and scratch memory. See docs/threads.md.

    `start_thread(work)` returns a daemon thread that it has started, and that calls `work()`.
    """

    def __init__(
        self,
        *,
        threads: int = 0,
        never_spin: bool = False,
        cpus: Iterable[int] | None = None,
        flush_denormals: bool = False,
        memory_limit: int = 0,
        start_thread: StartThread | None = None,
    ) -> None:
        cpus = None if cpus is None else [operator.index(cpu) for cpu in cpus]
        if cpus == []:
            raise errors.tagged(errors.InvalidArgument, "cpus is empty; None allows all")
        self._options: dict[str, Any] = {
            "threads": threads,
            "never_spin": never_spin,
            "cpus": cpus,
            "flush_denormals": flush_denormals,
            "memory_limit": memory_limit,
            "start_thread": start_thread,
        }
        with errors.translated():
            self._handle = _native.Environment(
                _count("threads", threads),
                cpus or [],
                bool(never_spin),
                bool(flush_denormals),
                _count("memory_limit", memory_limit),
                None if start_thread is None else partial(_start_or_warn, start_thread),
            )
        self._token = os.urandom(16)
        with _lock.held():
            _forwarding_log[self._handle] = False
            _by_token[self._token] = self
        _apply_log_settings()

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpickle, (type(self), self._token, self._options)

    @property
    def threads(self) -> int:
        """The most that work at once, callers included."""
        return self._handle.threads()

    def memory(self) -> MemoryUse:
        return MemoryUse(*map(self._handle.memory, range(len(MemoryUse._fields))))


def _unpickle(kind: type[Environment], token: bytes, options: dict[str, Any]) -> Environment:
    with _lock.held():
        environment = _by_token.get(token)
        if environment is None:
            environment = kind(**options)
            del _by_token[environment._token]
            environment._token = token
            _by_token[token] = environment
        return environment


def _count(name: str, value: int) -> int:
    if operator.index(value) < 0:
        raise errors.tagged(errors.InvalidArgument, f"{name} cannot be {value}")
    return operator.index(value)


def _start_or_warn(start_thread: StartThread, work: Callable[[], None]) -> threading.Thread | None:
    try:
        return start_thread(work)
    except Exception as error:
        warnings.warn(f"start_thread failed: {error!r}", RuntimeWarning, stacklevel=1)
        return None


def get_default_environment() -> Environment:
    """That of the sessions whose options name none."""
    global _default
    with _lock.held():
        _default = _default or Environment(threads=settings.threads)
        return _default


def set_default_environment(environment: Environment, /) -> None:
    """Takes effect for the sessions that are created from now on."""
    global _default
    if not isinstance(environment, Environment):
        raise TypeError(f"expected an Environment, not {environment!r}")
    _default = environment
    settings.threads = 0


def shared_environment() -> _native.Environment:
    return get_default_environment()._handle


def _environments() -> list[tuple[_native.Environment, bool]]:
    with _lock.held():
        return list(_forwarding_log.items())


def _apply_log_settings() -> None:
    for environment, is_forwarding in _environments():
        environment.set_log_level(settings.severity)
        # The library's callback is set once and stays, so that a user's may replace itself.
        if settings.log_callback and not is_forwarding:
            _forwarding_log[environment] = True
            environment.set_log_callback(_forward_log)


@atexit.register
def _stop_forwarding_log() -> None:
    for environment, is_forwarding in _environments():
        if is_forwarding:
            environment.set_log_callback(None)


def _forward_log(severity: int, message: str) -> None:
    if callback := settings.log_callback:
        callback(severity, "ferrule", "", "", message)
    else:
        level = ("debug", "info", "warning", "error")[severity]
        print(f"ferrule: {level}: {message}", file=sys.stderr)


def set_default_logger_severity(severity: int, /) -> None:
    """0 logs everything, 1 information, 2 warnings (the default), 3 errors, and 4 nothing."""
    if severity not in _SEVERITIES:
        raise RuntimeError(f"a log severity is from 0 (verbose) to 4 (fatal), not {severity!r}")
    settings.severity = int(severity)
    _apply_log_settings()


def set_default_logger_callback(callback: LogCallback | None, severity: int = _WARNING) -> None:
    """Sends messages to `callback(severity, category, logid, location, message)`.

    With None they go to standard error again, and the severity stays as it is.
    """
    if callback is not None and not callable(callback):
        raise TypeError(f"the log callback must be callable or None, not {callback!r}")
    settings.log_callback = callback
    set_default_logger_severity(severity if callback else settings.severity)


def set_global_thread_pool_sizes(
    intra_op_num_threads: int = 0, inter_op_num_threads: int = 0
) -> None:
    """Sizes the default environment. Once that exists, it caps the share of later sessions.

    The second number is the default for the option of its name.
    """
    settings.threads = max(operator.index(intra_op_num_threads), 0)
    settings.branches = max(operator.index(inter_op_num_threads), 0)
    if _default is not None and settings.threads > _default.threads:
        warnings.warn(
            f"The pool already has {_default.threads} threads, and cannot grow.", stacklevel=2
        )


def set_seed(seed: int, /) -> None:
    """Seeds the random operators of the sessions that are created from now on."""
    settings.seed = operator.index(seed)
