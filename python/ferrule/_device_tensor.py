"""Tensors that stay on a provider's device from run to run."""

import numpy as np
from numpy.typing import DTypeLike

from ferrule import _element_types as types
from ferrule import _native, errors


class DeviceTensor:
    """onnxruntime makes these with no session, but here a session's options choose its device.

    So the elements wait on the host, and move when a session that has the provider first uses them.
    """

    def __init__(self, provider: str, held: types.Array | _native.Value) -> None:
        self.provider = provider
        self._held = held
        self.shape = held.shape if isinstance(held, np.ndarray) else tuple(held.shape())
        self.dtype = (
            held.dtype if isinstance(held, np.ndarray) else types.to_dtype(held.element_type())
        )
        if self.dtype.hasobject or self.dtype.kind in "US":
            raise RuntimeError("only the host holds strings")

    def value_for(self, session: _native.Session) -> _native.Value:
        if not isinstance(held := self._held, np.ndarray):
            return held
        if self.provider not in session.providers():
            return _wrapped(held)
        with errors.translated():
            moved = session.create_tensor(
                self.provider, types.element_type_of(held.dtype), self.shape
            )
            moved.copy_from(_wrapped(held))
        self._held = moved
        return moved

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> types.Array:
        if copy is False:
            raise ValueError("a tensor on a device cannot be read without a copy")
        return np.asarray(self.copy(), dtype)

    def copy(self) -> types.Array:
        """The elements, on the host."""
        if isinstance(self._held, np.ndarray):
            return self._held.copy()
        array = np.empty(self.shape, self.dtype)
        with errors.translated():
            _wrapped(array).copy_from(self._held)
        return array

    def overwrite(self, source: "types.Array | DeviceTensor") -> None:
        """With as many elements of the same type."""
        if isinstance(self._held, np.ndarray):
            self._held[...] = np.asarray(source).reshape(self.shape)
            return
        held = source._held if isinstance(source, DeviceTensor) else source
        if isinstance(held, np.ndarray) or source.shape != self.shape:
            held = _wrapped(types.with_plain_layout(np.asarray(source).reshape(self.shape)))
        with errors.translated():
            self._held.copy_from(held)


def _wrapped(array: types.Array) -> _native.Value:
    return _native.Value.tensor(array, types.element_type_of(array.dtype))
