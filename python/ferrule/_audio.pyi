"""Samples come as the bytes of float32, in one channel at 16 kHz."""

import numpy as np
from numpy.typing import NDArray

class AudioFile:
    def __init__(self, path: bytes, /) -> None: ...
    def read(self) -> bytes:
        """Empty at the end."""
    def damage(self) -> str: ...

class Resampler:
    def __init__(self, rate: float, channels: int, /) -> None: ...
    def convert(self, frames: NDArray[np.float32], /) -> bytes:
        """Takes [frames, channels]. With no frames, it gives what it has held back."""
