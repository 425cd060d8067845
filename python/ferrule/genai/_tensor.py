"""The array that onnxruntime-genai's batch methods take and give."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray


class Tensor:
    """A NumPy array. Anything that takes an array takes this too."""

    def __init__(self, array: ArrayLike, /) -> None:
        self._array = np.asarray(array)

    def shape(self) -> list[int]:
        return list(self._array.shape)

    def as_numpy(self) -> NDArray[Any]:
        return self._array

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        if copy is None:  # NumPy 1 has no such value for it.
            return np.asarray(self._array, dtype)
        return np.array(self._array, dtype, copy=copy)
