"""The counts and the mishaps of stand_ins/tally.h, for the GPU under test."""

import contextlib
import ctypes

import gpus
from testing_provider import BUILD

COUNTS = ["compiles", "allocations", "preparations", "launches", "library_products"]
COUNTS += ["bytes_up", "bytes_down", "live_buffers"]
MISHAPS = [None, "out_of_memory", "loss", "spoiled_capture"]

if gpus.NAME == "webgpu":
    _LIBRARY = ctypes.CDLL(str(BUILD / "testing/libwebgpu_spy.so"), ctypes.RTLD_GLOBAL)
else:
    _LIBRARY = ctypes.CDLL(str(BUILD / "testing/libcuda_emulator.so"))
_LIBRARY.stand_in_count.restype = ctypes.c_int64


def counts():
    return {name: _LIBRARY.stand_in_count(index) for index, name in enumerate(COUNTS)}


def counted(action):
    """Its result, and how the counts changed."""
    before = counts()
    result = action()
    return result, {name: count - before[name] for name, count in counts().items()}


@contextlib.contextmanager
def mishap(name):
    _LIBRARY.stand_in_plan(MISHAPS.index(name))
    try:
        yield
    finally:
        _LIBRARY.stand_in_plan(0)
