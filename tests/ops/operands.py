"""Inputs for the tests of operators, and the check that bad ones fail."""

import zlib

import ml_dtypes
import numpy as np
import pytest
from ferrule import errors
from harness import check_operator

INT64_MIN = -(2**63)
INT64_MAX = 2**63 - 1

WIDTHS = [np.uint8, np.int16, np.float32, np.int64, np.complex128]
DTYPES = [
    *WIDTHS,
    np.bool_,
    np.float16,
    np.uint64,
    np.complex64,
    object,
    ml_dtypes.bfloat16,
    ml_dtypes.float8_e5m2,
    ml_dtypes.int4,
]

REJECTED = (errors.InvalidArgument, errors.InvalidGraph, errors.NotImplemented)


def ints(*values):
    return np.array(values, np.int64)


def distinct(shape, dtype=np.float32):
    """Random elements, so that one in the wrong place shows."""
    values = np.random.default_rng(0).integers(1, 30_000, shape)
    if dtype is object:
        return values.astype(str).astype(object)
    if np.dtype(dtype).itemsize == 1:
        values = values % {np.bool_: 2, np.uint8: 256}.get(dtype, 8)
    return np.asarray(values).astype(dtype)


def normal(*shape):
    return np.random.default_rng(shape).standard_normal(shape).astype(np.float32)


def _generator(*key):
    return np.random.default_rng(zlib.crc32(repr(key).encode()))


def whole(*shape, dtype=np.float32, seed=0):
    """Small whole numbers, whose sums of products are exact in any order."""
    low = 0 if np.dtype(dtype).kind == "u" else -3
    return _generator(shape, seed).integers(low, 4, shape).astype(dtype)


def uniform(*shape, low=-1.0, high=1.0, dtype=np.float32, seed=0):
    return _generator(shape, seed).uniform(low, high, shape).astype(dtype)


def full_range(*shape, dtype, seed=0):
    limits = np.iinfo(dtype)
    return _generator(shape, seed).integers(limits.min, limits.max, shape, dtype, endpoint=True)


def fails(op, inputs, message, **options):
    """The node is rejected, whether its inputs come at run time or are constants."""
    for constant in ((), range(1, len(inputs))):
        with pytest.raises(REJECTED, match=message):
            check_operator(op, inputs, [], constant=constant, **options)
