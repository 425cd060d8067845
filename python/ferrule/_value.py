"""`OrtValue`: a handle on an input or output."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from ferrule import _element_types as types
from ferrule import _native
from ferrule._device_tensor import DeviceTensor
from ferrule._devices import OrtMemoryInfo, provider_of

_DLPACK_CPU = 1

Content = types.Array | DeviceTensor | list[Any] | dict[Any, Any] | None


class OrtValue:
    """A tensor, a sequence, a map or an empty optional. Make one with the class methods."""

    def __init__(self, content: "Content | OrtValue", declared_type: object = None) -> None:
        """Programs also wrap another's `_ortvalue`, with an array to keep alive beside it."""
        if isinstance(content, OrtValue):
            declared_type = content._declared_type
            content = content._content
        self._content: Content = content
        self._declared_type: str | None = declared_type if isinstance(declared_type, str) else None

    @classmethod
    def ortvalue_from_numpy(
        cls,
        array: types.Array,
        /,
        device_type: str = "cpu",
        device_id: int = 0,
        vendor_id: int = -1,
    ) -> "OrtValue":
        """Shares the array's memory if it is row-major and stays on the CPU. Else it is copied."""
        provider = provider_of(device_type)
        if not isinstance(array, np.ndarray | np.generic):
            raise RuntimeError(f"an OrtValue is made from an array, not a {type(array).__name__}")
        types.to_dtype(array.dtype)
        plain = types.with_plain_layout(np.asarray(array))
        return cls(DeviceTensor(provider, plain.copy()) if provider else plain)

    @classmethod
    def ortvalue_from_numpy_with_onnx_type(
        cls, data: types.Array, /, onnx_element_type: int
    ) -> "OrtValue":
        """Reads the array's bytes as another type of the same size.

        For a type of under eight bits, an array of bytes starts with the packed elements.
        """
        dtype = types.to_dtype(onnx_element_type)
        if dtype.itemsize != data.itemsize or dtype.hasobject:
            raise RuntimeError(f"cannot read elements of {data.dtype} as {dtype}")
        data = types.with_plain_layout(data)
        bits = types.narrow_bits(onnx_element_type)
        if bits and data.dtype != dtype:
            return cls(types.unpacked(data, onnx_element_type, bits))
        return cls(data.view(dtype))

    @classmethod
    def ortvalue_from_shape_and_type(
        cls,
        shape: Sequence[int],
        element_type: int | DTypeLike,
        device_type: str = "cpu",
        device_id: int = 0,
        vendor_id: int = -1,
        memory_info: OrtMemoryInfo | None = None,
    ) -> "OrtValue":
        """A tensor of zeros, or of empty strings."""
        provider = provider_of(memory_info.name if memory_info else device_type)
        dtype = types.to_dtype(element_type)
        array = np.full(shape, "", dtype) if dtype.hasobject else np.zeros(shape, dtype)
        return cls(DeviceTensor(provider, array) if provider else array)

    @classmethod
    def from_dlpack(cls, data: Any, /) -> "OrtValue":
        """Shares the memory of a row-major host tensor: a capsule, or an object that makes one."""
        try:
            return cls(types.with_plain_layout(_native.from_dlpack(data)))
        except TypeError:
            raise RuntimeError(
                f"this {type(data).__name__} is not a writable, row-major DLPack tensor on the CPU"
            ) from None

    def __dlpack__(self, **options: Any) -> Any:
        return _native.dlpack_exporter(self._on_host(), self.element_type()).__dlpack__(**options)

    def __dlpack_device__(self) -> tuple[int, int]:
        return _DLPACK_CPU, 0

    def to_dlpack(self) -> Any:
        return self.__dlpack__()

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> types.Array:
        tensor = self._tensor()
        return np.asarray(tensor, dtype) if copy is None else np.array(tensor, dtype, copy=copy)

    def numpy(self) -> Any:
        """An array that shares the tensor's memory, or a copy of one that is on a device; or the
        list, dict or None that the value is.
        """
        if isinstance(self._content, DeviceTensor):
            return self._content.copy()
        return self._content.view() if isinstance(self._content, np.ndarray) else self._content

    def shape(self) -> list[int]:
        return list(self._tensor().shape)

    def data_type(self) -> str:
        if self._declared_type and not self.is_tensor():
            return self._declared_type
        return f"tensor({types.onnx_name(self.element_type())})"

    def element_type(self) -> int:
        """ONNX's number for the type of the tensor's elements."""
        return types.element_type_of(self._tensor().dtype)

    def data_ptr(self) -> int:
        tensor = self._on_host()
        return tensor.ctypes.data if tensor.size else 0

    def device_name(self) -> str:
        return self._content.provider if isinstance(self._content, DeviceTensor) else "cpu"

    def tensor_size_in_bytes(self) -> int:
        return math.prod(self.shape()) * self._tensor().dtype.itemsize

    def has_value(self) -> bool:
        return self._content is not None

    def is_tensor(self) -> bool:
        return isinstance(self._content, np.ndarray | DeviceTensor)

    def is_tensor_sequence(self) -> bool:
        return isinstance(self._content, list) and "map(" not in (self._declared_type or "")

    def is_sparse_tensor(self) -> bool:
        return False

    def update_inplace(self, data: "types.Array | OrtValue") -> None:
        """Overwrites the tensor with as many elements of the same type."""
        if not isinstance(data, np.ndarray | OrtValue):
            raise TypeError(f"data must be an array or an OrtValue, not a {type(data).__name__}")
        source = data._tensor() if isinstance(data, OrtValue) else np.asarray(data)
        target = self._tensor()
        is_as_long = math.prod(source.shape) == math.prod(target.shape)
        if not is_as_long or types.element_type_of(source.dtype) != self.element_type():
            raise RuntimeError(
                f"cannot overwrite {target.dtype}{list(target.shape)} "
                f"with {source.dtype}{list(source.shape)}"
            )
        if isinstance(target, DeviceTensor):
            target.overwrite(source)
        else:
            target[...] = np.asarray(source).reshape(target.shape)

    @property
    def _ortvalue(self) -> "OrtValue":
        """Programs reach `to_dlpack` through this name."""
        return self

    def _on_host(self) -> types.Array:
        if isinstance(tensor := self._tensor(), DeviceTensor):
            raise RuntimeError(f'this tensor is on "{tensor.provider}"; numpy() copies it out')
        return tensor

    def _tensor(self) -> types.Array | DeviceTensor:
        if not isinstance(self._content, np.ndarray | DeviceTensor):
            raise RuntimeError(f"this OrtValue holds no tensor; its type is {self._declared_type}")
        return self._content


def copy_tensors(src: Sequence[OrtValue], dst: Sequence[OrtValue], stream: object = None) -> None:
    if len(src) != len(dst):
        raise RuntimeError(f"cannot copy {len(src)} tensors into {len(dst)}")
    for source, target in zip(src, dst, strict=True):
        target.update_inplace(source)
