"""Ferrule, standing in for onnxruntime-genai. See `ferrule.compat`."""

from typing import ClassVar

import ferrule
from ferrule import (  # noqa: F401
    disable_telemetry_events,
    enable_telemetry_events,
    register_execution_provider_library,
    unregister_execution_provider_library,
)
from ferrule._absent import _Refusing
from ferrule.genai import *  # noqa: F403

# The release whose interface Ferrule follows.
__version__ = "0.18.0"
__ferrule_version__ = ferrule.__version__


class Images(metaclass=_Refusing):
    _feature: ClassVar[str] = "generating from images"


class Audios(metaclass=_Refusing):
    _feature: ClassVar[str] = "generating from audio"


class NamedTensors(metaclass=_Refusing):
    _feature: ClassVar[str] = "generating from named tensors"


class MultiModalProcessor(metaclass=_Refusing):
    _feature: ClassVar[str] = "generating from images and audio"


class Adapters(metaclass=_Refusing):
    _feature: ClassVar[str] = "LoRA adapters"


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
