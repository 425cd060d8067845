"""Stands in for `onnxruntime.capi._pybind_state`, from which the offline tools import."""

from ferrule.capi.onnxruntime_pybind11_state import *  # noqa: F403
from ferrule.compat._offline_tools import native_helper

__getattr__ = native_helper
