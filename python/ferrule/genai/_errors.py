"""As in onnxruntime-genai, each failure of the library is a `RuntimeError`."""

from collections.abc import Iterator
from contextlib import contextmanager

from ferrule import _native


@contextmanager
def as_runtime_error() -> Iterator[None]:
    """Also a decorator."""
    try:
        yield
    except _native.Error as error:
        raise RuntimeError(error.args[1]) from None
