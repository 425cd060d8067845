"""ONNX's element types, by number, and the NumPy types that hold them."""

import functools
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from ferrule import _native, errors

Array = NDArray[Any]

UNDEFINED = 0
FLOAT32 = 1
INT64 = 7
STRING = 8

_NAMES = _native.element_type_names()
_NUMBERS = {name: number for number, name in _NAMES.items()}

_NARROW_BITS = {
    "int2": 2,
    "uint2": 2,
    "int4": 4,
    "uint4": 4,
    "float4_e2m1fn": 4,
    "float6_e2m3fn": 6,
    "float6_e3m2fn": 6,
}

# Where ONNX's name is not NumPy's without the underscore.
_ONNX_NAMES = {
    "float32": "float",
    "float64": "double",
    "float8_e8m0fnu": "float8e8m0",
    "float4_e2m1fn": "float4e2m1",
    "float6_e2m3fn": "float6e2m3",
    "float6_e3m2fn": "float6e3m2",
}


@functools.lru_cache(maxsize=64)
def element_type_of(dtype: np.dtype[Any]) -> int:
    """UNDEFINED if ONNX has no such type. Arrays of objects count as strings."""
    return STRING if dtype.kind in "OSUT" else _NUMBERS.get(dtype.name, UNDEFINED)


def to_dtype(element_type: int | DTypeLike) -> np.dtype[Any]:
    """The NumPy type for an ONNX number, or for anything that NumPy takes as a type."""
    number = (
        element_type if isinstance(element_type, int) else element_type_of(np.dtype(element_type))
    )
    if number not in _NAMES:
        raise errors.tagged(errors.InvalidArgument, f"ONNX has no element type {element_type}")
    return _native.dtype_of(number)


def onnx_name(element_type: int) -> str:
    name = _NAMES[element_type]
    return _ONNX_NAMES.get(name, name.replace("_", ""))


def narrow_bits(element_type: int) -> int | None:
    """The width of a type of under eight bits."""
    return _NARROW_BITS.get(_NAMES.get(element_type, ""))


def with_plain_layout(array: Array) -> Array:
    """The same values, aligned, row-major and in native byte order. Copies only if it must."""
    flags = array.flags
    if flags.c_contiguous and flags.aligned and array.dtype.isnative:
        return array
    return array.astype(array.dtype if array.dtype.isnative else array.dtype.newbyteorder(), "C")


def with_spare_bits_cleared(array: Array) -> Array:
    """The same values, with none of the bits that NumPy allows above a bool or a narrow type."""
    bits = 1 if array.dtype.kind == "b" else narrow_bits(element_type_of(array.dtype))
    if bits is None or int(array.view(np.uint8).max(initial=0)) >> bits == 0:
        return array
    codes = array.view(np.uint8)
    if "int" in array.dtype.name:
        cleared = codes & ((1 << bits) - 1)
    else:
        # Any high bit makes a bool true and a float negative.
        top = np.uint8(1 << (bits - 1))
        cleared = np.where(codes >= top, codes & (top - 1) | top, codes)
    return np.asarray(cleared, np.uint8).view(array.dtype)


def unpacked(packed: Array, element_type: int, bits: int) -> Array:
    """An array of the shape of `packed`, whose first bytes hold its elements as ONNX packs them."""
    stream = np.unpackbits(packed.reshape(-1).view(np.uint8), bitorder="little")
    codes = np.packbits(stream[: packed.size * bits].reshape(-1, bits), axis=1, bitorder="little")
    return codes.reshape(packed.shape).view(to_dtype(element_type))
