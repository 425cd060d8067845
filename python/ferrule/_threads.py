"""What a session's options say about threads. Each is honoured, or else gives a warning."""

import re
import warnings

from ferrule import _native, errors
from ferrule._enums import ExecutionMode
from ferrule._environment import Environment, settings
from ferrule._options import SessionOptions

_ABOUT_THREADS = re.compile("thread|spin|parallel|dynamic_block")
_SPINNING = "session.intra_op.allow_spinning"
_BRANCH_SPINNING = "session.inter_op.allow_spinning"

# Ferrule never spins between runs, and a pool is private only on request.
_ALWAYS_SATISFIED = ("session.force_spinning_stop", "session.use_per_session_threads")


def apply(
    options: SessionOptions, environment: Environment, result: _native.SessionOptions
) -> None:
    unread = {key: value for key, value in options._entries.items() if key not in _ALWAYS_SATISFIED}

    def number(key: str, default: int = 0) -> int:
        value = unread.pop(key, str(default))
        if not value.isdecimal():
            message = f'the configuration entry "{key}" takes a number, not "{value}"'
            raise errors.tagged(errors.InvalidArgument, message)
        return int(value)

    threads = _first_set(
        options.intra_op_num_threads,
        number("session.intra_op_num_threads"),
        settings.threads if options.environment is None else 0,
    )
    branches = _first_set(
        options.inter_op_num_threads, number("session.inter_op_num_threads"), settings.branches
    )
    is_parallel = options.execution_mode == ExecutionMode.ORT_PARALLEL
    result.set_threads(threads)
    result.set_private_pool(options.private_pool)
    result.set_branches(branches if is_parallel else 1)
    result.set_flush_denormals(bool(number("session.set_denormal_as_zero")))

    may_spin, branches_may_spin = number(_SPINNING, 1), number(_BRANCH_SPINNING, 1)
    result.set_never_spin(not may_spin or (is_parallel and not branches_may_spin))
    if may_spin and _SPINNING in options._entries and environment._options["never_spin"]:
        unread[_SPINNING] = options._entries[_SPINNING]

    for key in filter(_ABOUT_THREADS.search, unread):
        warnings.warn(
            f'The configuration entry "{key}" has no effect: the threads are those of a '
            "ferrule.Environment, which has options of its own.",
            stacklevel=6,
        )


def _first_set(*counts: int) -> int:
    return next((count for count in counts if count > 0), 0)
