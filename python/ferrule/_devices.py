"""Descriptions of devices and memory."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from ferrule import _native
from ferrule._enums import (
    OrtAllocatorType,
    OrtDeviceMemoryType,
    OrtHardwareDeviceType,
    OrtMemType,
)
from ferrule._providers import CPU


def provider_of(device_type: str) -> str | None:
    """A device is named after its provider. None stands for the host."""
    name, installed = device_type.lower(), _native.provider_names()
    if name not in installed:
        raise RuntimeError(f'Ferrule has no device "{device_type}"; it has {", ".join(installed)}')
    return None if name == "cpu" else name


def require_cpu(device_type: str) -> None:
    if provider_of(device_type):
        raise RuntimeError(
            f'memory of "{device_type}" has no address or descriptor here; bind an OrtValue'
        )


@dataclass(frozen=True)
class OrtDevice:
    _id: int = 0

    @staticmethod
    def make(ort_device_name: str, device_id: int, vendor_id: int = -1) -> "OrtDevice":
        require_cpu(ort_device_name)
        return OrtDevice(device_id)

    def device_id(self) -> int:
        return self._id

    def device_type(self) -> int:
        return int(OrtHardwareDeviceType.CPU)

    def device_vendor_id(self) -> int:
        return 0

    def device_mem_type(self) -> int:
        return int(OrtDeviceMemoryType.DEFAULT)


@dataclass(frozen=True)
class OrtMemoryInfo:
    name: str = "Cpu"
    allocator_type: OrtAllocatorType = OrtAllocatorType.ORT_DEVICE_ALLOCATOR
    device_id: int = 0
    mem_type: OrtMemType = OrtMemType.DEFAULT
    device_mem_type: OrtDeviceMemoryType = OrtDeviceMemoryType.DEFAULT
    device_vendor_id: int = 0


class OrtArenaCfg:
    """Settings for onnxruntime's allocator, as a dict or as four numbers. They have no effect."""

    def __init__(self, *settings: int | Mapping[str, int]) -> None:
        self.max_mem = 0
        self.arena_extend_strategy = -1
        self.initial_chunk_size_bytes = -1
        self.max_dead_bytes_per_chunk = -1
        self.initial_growth_chunk_size_bytes = -1
        self.max_power_of_two_extend_bytes = -1
        for name, setting in zip(list(vars(self)), settings, strict=False):
            vars(self).update(setting if isinstance(setting, Mapping) else {name: setting})


@dataclass
class OrtHardwareDevice:
    type: OrtHardwareDeviceType = OrtHardwareDeviceType.CPU
    vendor: str = ""
    vendor_id: int = 0
    device_id: int = 0
    metadata: dict[str, str] = field(default_factory=dict)


@dataclass
class OrtEpDevice:
    """A provider, and a device that it runs on."""

    ep_name: str = CPU
    ep_vendor: str = "Ferrule"
    ep_metadata: dict[str, str] = field(default_factory=lambda: {"version": _native.version()})
    ep_options: dict[str, str] = field(default_factory=dict)
    device: OrtHardwareDevice = field(default_factory=OrtHardwareDevice)

    def memory_info(self, memory_type: OrtDeviceMemoryType) -> OrtMemoryInfo:
        return OrtMemoryInfo(device_mem_type=memory_type)


def get_ep_devices() -> list[OrtEpDevice]:
    return [OrtEpDevice()]


def get_device() -> str:
    return "CPU"
