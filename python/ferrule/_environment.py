"""The environment that all sessions share, and the functions that set it up.

It is made when the first model loads, so importing the package starts no threads.
"""

import atexit
import operator
import sys
import threading
from collections.abc import Callable
from dataclasses import dataclass

from ferrule import _native, errors

LogCallback = Callable[[int, str, str, str, str], None]

# onnxruntime's five severities are numbered as `ferrule_log_level`.
_WARNING = 2
_SEVERITIES = range(5)


@dataclass
class _Settings:
    threads: int = 0
    seed: int | None = None
    severity: int = _WARNING
    log_callback: LogCallback | None = None


settings = _Settings()
_environment: _native.Environment | None = None
_forwarding_log = False
_lock = threading.RLock()


def shared_environment() -> _native.Environment:
    global _environment
    if _environment is None:
        with _lock, errors.translated():
            _environment = _environment or _native.Environment(settings.threads)
            _apply_log_settings()
    return _environment


def _apply_log_settings() -> None:
    global _forwarding_log
    if _environment is None:
        return
    _environment.set_log_level(settings.severity)
    # The library's callback is set once and stays, so that a user's may replace itself.
    if settings.log_callback and not _forwarding_log:
        _forwarding_log = True
        _environment.set_log_callback(_forward_log)
        atexit.register(_environment.set_log_callback, None)


def _forward_log(severity: int, message: str) -> None:
    if callback := settings.log_callback:
        callback(severity, "ferrule", "", "", message)
    else:
        print(f"ferrule: {message}", file=sys.stderr)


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
    """Sizes the thread pool. Once a model has loaded, it caps the share of later sessions."""
    settings.threads = max(operator.index(intra_op_num_threads), 0)


def set_seed(seed: int, /) -> None:
    """Seeds the random operators of the sessions that are created from now on."""
    settings.seed = operator.index(seed)
