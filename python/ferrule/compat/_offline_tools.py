"""onnxruntime's tools for editing models, which the stand-in borrows from the real package."""

import functools
import importlib.util
import os
import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec, PathFinder
from types import ModuleType
from typing import Any

_TOOLS = {f"onnxruntime.{name}" for name in ("datasets", "quantization", "tools", "transformers")}


def _real_package(needed_for: str) -> str:
    """The folder of the real onnxruntime, which unlike the stand-in has `capi` on disk."""
    for entry in sys.path:
        folder = os.path.join(entry, "onnxruntime")
        if os.path.isdir(os.path.join(folder, "capi")):
            return folder
    raise ModuleNotFoundError(
        f"{needed_for} is one of onnxruntime's offline tools, which Ferrule does not replace. "
        "Install the real package beside it: pip install onnxruntime",
        name="onnxruntime",
    )


class ToolFinder:
    """An entry for `sys.meta_path`."""

    @staticmethod
    def find_spec(
        name: str, path: Sequence[str] | None = None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        return PathFinder.find_spec(name, [_real_package(name)]) if name in _TOOLS else None


@functools.cache
def _real_extension(folder: str) -> ModuleType:
    spec = PathFinder.find_spec(f"{__name__}.onnxruntime_pybind11_state", [f"{folder}/capi"])
    if spec is None or spec.loader is None:
        raise ImportError(f"the onnxruntime in {folder} has no extension for this Python")
    extension = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(extension)
    return extension


def native_helper(name: str) -> Any:
    """One of the functions in the real extension that the quantisers call."""
    if not name.startswith("quantize_") and name != "get_shape_inference_function":
        raise AttributeError(f"Ferrule's stand-in for onnxruntime has no {name!r}")
    return getattr(_real_extension(_real_package(name)), name)
