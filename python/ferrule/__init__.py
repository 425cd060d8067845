"""Ferrule, an ONNX inference runtime, under onnxruntime's names.

session = ferrule.InferenceSession("model.onnx")
(scores,) = session.run(None, {"image": image})
"""

from ferrule import errors as errors
from ferrule._absent import (
    AdapterFormat,
    LoraAdapter,
    ModelCompiler,
    SparseTensor,
    create_and_register_allocator,
    create_and_register_allocator_v2,
    disable_telemetry_events,
    enable_telemetry_events,
    has_collective_ops,
    preload_dlls,
    register_execution_provider_library,
    set_default_logger_verbosity,
    unregister_execution_provider_library,
)
from ferrule._binding import IOBinding
from ferrule._description import ModelMetadata, NodeArg
from ferrule._devices import (
    OrtArenaCfg,
    OrtDevice,
    OrtEpDevice,
    OrtHardwareDevice,
    OrtMemoryInfo,
    get_device,
    get_ep_devices,
)
from ferrule._diagnose import Diagnosis, check_provider, describe_providers, verify
from ferrule._enums import (
    ExecutionMode,
    ExecutionOrder,
    GraphOptimizationLevel,
    OrtAllocatorType,
    OrtDeviceMemoryType,
    OrtExecutionProviderDevicePolicy,
    OrtHardwareDeviceType,
    OrtMemoryInfoDeviceType,
    OrtMemType,
)
from ferrule._environment import (
    Environment,
    MemoryUse,
    get_default_environment,
    set_default_environment,
    set_default_logger_callback,
    set_default_logger_severity,
    set_global_thread_pool_sizes,
    set_seed,
)
from ferrule._explanation import Explanation
from ferrule._options import RunOptions, SessionOptions
from ferrule._providers import get_all_providers, get_available_providers
from ferrule._report import get_build_info, get_prefix, get_version_string, print_debug_info
from ferrule._session import InferenceSession
from ferrule._value import OrtValue, copy_tensors

__all__ = [
    "AdapterFormat",
    "Diagnosis",
    "Environment",
    "ExecutionMode",
    "ExecutionOrder",
    "Explanation",
    "GraphOptimizationLevel",
    "IOBinding",
    "InferenceSession",
    "LoraAdapter",
    "MemoryUse",
    "ModelCompiler",
    "ModelMetadata",
    "NodeArg",
    "OrtAllocatorType",
    "OrtArenaCfg",
    "OrtDevice",
    "OrtDeviceMemoryType",
    "OrtEpDevice",
    "OrtExecutionProviderDevicePolicy",
    "OrtHardwareDevice",
    "OrtHardwareDeviceType",
    "OrtMemType",
    "OrtMemoryInfo",
    "OrtMemoryInfoDeviceType",
    "OrtValue",
    "RunOptions",
    "SessionIOBinding",
    "SessionOptions",
    "SparseTensor",
    "check_provider",
    "copy_tensors",
    "create_and_register_allocator",
    "create_and_register_allocator_v2",
    "describe_providers",
    "disable_telemetry_events",
    "enable_telemetry_events",
    "get_all_providers",
    "get_available_providers",
    "get_build_info",
    "get_default_environment",
    "get_device",
    "get_ep_devices",
    "get_prefix",
    "get_version_string",
    "has_collective_ops",
    "preload_dlls",
    "print_debug_info",
    "register_execution_provider_library",
    "set_default_environment",
    "set_default_logger_callback",
    "set_default_logger_severity",
    "set_default_logger_verbosity",
    "set_global_thread_pool_sizes",
    "set_seed",
    "unregister_execution_provider_library",
    "verify",
]

__version__ = get_version_string()

SessionIOBinding = IOBinding

# It re-exports the names above, so it comes last.
from ferrule import capi as capi  # noqa: E402
