"""Ferrule, standing in for onnxruntime-genai. See `ferrule.compat`."""

import ferrule
from ferrule import disable_telemetry_events, enable_telemetry_events  # noqa: F401
from ferrule.genai import *  # noqa: F403

# The release whose interface Ferrule follows.
__version__ = "0.18.0"
__ferrule_version__ = ferrule.__version__


def _is_installed(provider: str) -> bool:
    return provider in ferrule._native.provider_names()


def is_cuda_available() -> bool:
    return _is_installed("cuda")


def is_dml_available() -> bool:
    return _is_installed("dml")


def is_openvino_available() -> bool:
    return _is_installed("openvino")


def is_qnn_available() -> bool:
    return _is_installed("qnn")


def is_webgpu_available() -> bool:
    return _is_installed("webgpu")


def set_log_options(**options: object) -> None:
    """They choose among onnxruntime-genai's own traces, and have no effect."""
