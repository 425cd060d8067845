"""The exceptions. As in onnxruntime, each derives directly from `Exception`."""

from collections.abc import Iterator
from contextlib import contextmanager

from ferrule import _native

__all__ = [
    "DeviceReset",
    "EPFail",
    "EngineError",
    "Fail",
    "InvalidArgument",
    "InvalidGraph",
    "InvalidProtobuf",
    "ModelLoadCanceled",
    "ModelLoaded",
    "ModelRequiresCompilation",
    "NoModel",
    "NoSuchFile",
    "NotFound",
    "NotImplemented",
    "RuntimeException",
]


class Fail(Exception):
    """An operator or a system call failed, memory ran out, or the run was told to terminate."""


class InvalidArgument(Exception):
    """A wrong option, or a wrong input name, type or shape."""


class NoSuchFile(Exception):
    """A file that is not there or cannot be opened."""


class InvalidProtobuf(Exception):
    """Bytes that are damaged or are not ONNX."""


class InvalidGraph(Exception):
    """A model that breaks the rules of ONNX, or has an unknown operator."""


class NotImplemented(Exception):
    """A valid model or option that Ferrule does not implement."""


class EPFail(Exception):
    """A provider crashed, or its device was lost."""


class ModelLoadCanceled(Exception):
    """The options' load cancellation flag was set, or their `load_timeout` passed."""


# Ferrule never raises the rest. They exist for the programs that catch them.


class NoModel(Exception):
    pass


class EngineError(Exception):
    pass


class RuntimeException(Exception):
    pass


class ModelLoaded(Exception):
    pass


class ModelRequiresCompilation(Exception):
    pass


class NotFound(Exception):
    pass


class DeviceReset(Exception):
    pass


# Programs match on these, so they are spelled as onnxruntime spells them.
_STATUSES: dict[type[Exception], str] = {
    Fail: "1 : FAIL",
    InvalidArgument: "2 : INVALID_ARGUMENT",
    NoSuchFile: "3 : NO_SUCHFILE",
    InvalidProtobuf: "7 : INVALID_PROTOBUF",
    NotImplemented: "9 : NOT_IMPLEMENTED",
    InvalidGraph: "10 : INVALID_GRAPH",
    EPFail: "11 : EP_FAIL",
    ModelLoadCanceled: "12 : MODEL_LOAD_CANCELED",
}

# By `ferrule_code`. Any other is a `Fail`.
_CLASSES: dict[int, type[Exception]] = {
    1: InvalidArgument,
    2: NoSuchFile,
    3: InvalidProtobuf,
    4: InvalidGraph,
    5: NotImplemented,
    9: EPFail,
}
_CANCELLED = 7


def tagged(kind: type[Exception], message: str) -> Exception:
    """An exception whose message starts with the tag of its class."""
    return kind(f"[ONNXRuntimeError] : {_STATUSES[kind]} : {message}")


def untagged(error: Exception) -> str:
    """The message of any exception, without the tag that `tagged` adds."""
    return str(error).split(" : ", 3)[-1] if type(error) in _STATUSES else str(error)


def unsupported(what: str) -> Exception:
    return tagged(NotImplemented, f"Ferrule does not implement {what}")


def from_native(error: _native.Error, loading: bool = False) -> Exception:
    code, message = error.args
    if code == _CANCELLED and loading:
        return tagged(ModelLoadCanceled, message)
    if code == _CANCELLED and message.endswith("was cancelled"):
        message = f"the terminate flag is set: {message}"
    return tagged(_CLASSES.get(code, Fail), message)


@contextmanager
def translated(loading: bool = False) -> Iterator[None]:
    """Turns the library's failures into the classes above."""
    try:
        yield
    except _native.Error as error:
        raise from_native(error, loading) from None
