"""Python objects as the library's values: all that the extension does not take as it is."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ferrule import _element_types as types
from ferrule import _native, errors
from ferrule._description import Kind, NodeArg
from ferrule._value import OrtValue


def to_native(value: Any, name: str, port: NodeArg | None = None) -> _native.Value:
    """Converts the input called `name`. Objects with no element type take that of `port`.

    An array is never cast: whether it suits the model is for the library to say.
    """
    if isinstance(value, OrtValue):
        value = value._content
    if value is None:
        return _native.Value.none()
    if port and port._kind == Kind.SEQUENCE and isinstance(value, list | tuple):
        return _native.Value.sequence([_tensor_or_map(item, name, port) for item in value])
    return _tensor_or_map(value, name, port)


def _tensor_or_map(value: Any, name: str, port: NodeArg | None) -> _native.Value:
    element_type = port._element_type if port else types.UNDEFINED
    if not isinstance(value, Mapping):
        return _tensor(_array(value, name, element_type), name)
    if value:
        named = all(isinstance(key, str | bytes) for key in value)
    else:
        named = port is not None and "map(string" in port.type
    keys = _array(list(value), name, types.STRING if named else types.INT64)
    values = _array(list(value.values()), name, element_type or types.FLOAT32)
    return _native.Value.map(_tensor(keys, name), _tensor(values, name))


def _array(value: Any, name: str, element_type: int) -> types.Array:
    if hasattr(value, "__array__"):
        return np.asarray(value)
    if not isinstance(value, list | tuple | int | float | complex | str | bytes):
        raise RuntimeError(f'input "{name}" is a {type(value).__name__}; pass an array or a list')
    try:
        return np.array(value, types.to_dtype(element_type) if element_type else None)
    except (ValueError, TypeError, OverflowError) as error:
        raise RuntimeError(f'input "{name}" does not make a tensor: {error}') from None


def _tensor(array: types.Array, name: str) -> _native.Value:
    element_type = types.element_type_of(array.dtype)
    if element_type == types.UNDEFINED:
        message = f'input "{name}" holds {array.dtype}, which is not an element type of ONNX'
        raise errors.tagged(errors.InvalidArgument, message)
    if element_type == types.STRING:
        items = array.ravel().tolist()
        texts = [item if isinstance(item, str | bytes) else str(item) for item in items]
        return _native.Value.strings(array.shape, texts)
    plain = types.with_spare_bits_cleared(types.with_plain_layout(array))
    return _native.Value.tensor(plain, element_type)
