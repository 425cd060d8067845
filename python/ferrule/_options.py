"""`SessionOptions` and `RunOptions`."""

import copy
import operator
import os
import weakref
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Generic, TypeVar

from ferrule import _native, errors
from ferrule._devices import OrtEpDevice
from ferrule._enums import (
    ExecutionMode,
    ExecutionOrder,
    GraphOptimizationLevel,
    OrtExecutionProviderDevicePolicy,
)
from ferrule._environment import Environment
from ferrule._locks import ProcessLock
from ferrule._value import OrtValue

T = TypeVar("T")


class _Option(Generic[T]):
    """An attribute that converts what it is given to the type of its default, or raises."""

    def __init__(self, default: T) -> None:
        converters: dict[type, Callable[[Any], Any]] = {int: operator.index, str: os.fsdecode}
        self._default = default
        self._convert = converters.get(type(default), type(default))

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, options: "_Options | None", owner: type) -> T:
        value: T = options._values.get(self._name, self._default) if options else self._default
        return value

    def __set__(self, options: "_Options", value: T) -> None:
        try:
            options._values[self._name] = self._convert(value)
        except (TypeError, ValueError):
            kind = type(self._default).__name__
            raise TypeError(f"{self._name} takes a value of type {kind}, not {value!r}") from None


class _Options:
    """What both kinds have. Slots make a misspelt option an error."""

    __slots__ = ("__weakref__", "_entries", "_values")

    # All sessions share one logger, so these have no effect. See `set_default_logger_severity`.
    logid = _Option("")
    log_severity_level = _Option(-1)
    log_verbosity_level = _Option(0)

    def __init__(self) -> None:
        self._values: dict[str, Any] = {}
        self._entries: dict[str, str] = {}

    def _add_entry(self, key: str, value: str) -> None:
        if not isinstance(key, str) or not isinstance(value, str):
            raise TypeError(f"a configuration entry is two strings, not {key!r} and {value!r}")
        if not key:
            raise RuntimeError("the key of a configuration entry is empty")
        self._entries[key] = value

    def _entry(self, key: str) -> str:
        if key not in self._entries:
            raise RuntimeError(f"{type(self).__name__} has no configuration entry {key!r}")
        return self._entries[key]


class SessionOptions(_Options):
    """How to load a model. A session takes a copy, so later changes do not reach it."""

    __slots__ = (
        "_denotations",
        "_dimensions",
        "_environment",
        "_external_files",
        "_initializers",
        "_load_control",
        "_providers",
        "_slice",
    )

    intra_op_num_threads = _Option(0)
    """Caps the session's share of the thread pool. With 0 it may use all."""
    private_pool = _Option(False)
    """Gives the session a pool of its own, of `intra_op_num_threads` if that is set."""
    execution_mode = _Option(ExecutionMode.ORT_SEQUENTIAL)
    inter_op_num_threads = _Option(0)
    """With `ORT_PARALLEL`, the most operators that run at once; 0 for as many as threads."""
    load_timeout = _Option(0.0)
    """Seconds after which a load ends in `ModelLoadCanceled`; 0 for never."""
    graph_optimization_level = _Option(GraphOptimizationLevel.ORT_ENABLE_ALL)
    enable_profiling = _Option(False)
    profile_file_prefix = _Option("onnxruntime_profile_")
    optimized_model_filepath = _Option("")
    """Receives the model as it is: Ferrule optimises while it loads."""

    # These tune onnxruntime's internals, and have no effect.
    execution_order = _Option(ExecutionOrder.DEFAULT)
    enable_cpu_mem_arena = _Option(True)
    enable_mem_pattern = _Option(True)
    enable_mem_reuse = _Option(True)
    use_per_session_threads = _Option(True)
    use_deterministic_compute = _Option(False)

    def __init__(self) -> None:
        super().__init__()
        self._dimensions: dict[str, int] = {}
        self._denotations: dict[str, int] = {}
        self._initializers: dict[str, OrtValue] = {}
        self._external_files: dict[str, memoryview] = {}
        self._providers: list[tuple[str, dict[Any, Any]]] = []
        self._slice: tuple[tuple[str, ...], tuple[str, ...]] = ((), ())
        self._environment: Environment | None = None
        self._load_control = RunOptions()

    def __getstate__(self) -> dict[str, Any]:
        state = self._settings()
        state["_external_files"] = {
            name: bytes(data) for name, data in self._external_files.items()
        }
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        SessionOptions.__init__(self)
        for name, value in state.items():
            setattr(self, name, value)
        self._external_files = {
            name: memoryview(data) for name, data in self._external_files.items()
        }

    def __copy__(self) -> "SessionOptions":
        duplicate = SessionOptions.__new__(SessionOptions)
        duplicate.__setstate__(self._settings())
        return duplicate

    def _settings(self) -> dict[str, Any]:
        names = ("_values", "_entries", *SessionOptions.__slots__)
        own = (name for name in names if name not in ("_environment", "_load_control"))
        copies = {name: copy.copy(getattr(self, name)) for name in own}
        return copies | {"_environment": self._environment}

    @property
    def environment(self) -> Environment | None:
        """Whose threads and memory the session uses. With None, the default environment's."""
        return self._environment

    @environment.setter
    def environment(self, environment: Environment | None) -> None:
        if not isinstance(environment, Environment | None):
            raise TypeError(f"environment takes an Environment or None, not {environment!r}")
        self._environment = environment

    def add_session_config_entry(self, key: str, value: str, /) -> None:
        self._add_entry(key, value)

    def get_session_config_entry(self, key: str, /) -> str:
        return self._entry(key)

    def add_free_dimension_override_by_name(self, name: str, size: int, /) -> None:
        self._dimensions[name] = operator.index(size)

    def add_free_dimension_override_by_denotation(self, denotation: str, size: int, /) -> None:
        self._denotations[denotation] = operator.index(size)

    def add_initializer(self, name: str, value: OrtValue, /) -> None:
        """Replaces the initializer or input of that name, or defines a missing tensor."""
        self._initializers[name] = value

    def set_slice(self, inputs: Sequence[str] = (), outputs: Sequence[str] = ()) -> None:
        """Runs only what lies between these tensors. An empty list is the model's own."""
        if isinstance(inputs, str) or isinstance(outputs, str):
            raise TypeError("inputs and outputs must be lists of names")
        self._slice = (tuple(inputs), tuple(outputs))

    def add_external_initializers(
        self, names: Sequence[str], values: Sequence[OrtValue], /
    ) -> None:
        if len(names) != len(values):
            raise RuntimeError(f"got {len(names)} names for {len(values)} initializers")
        self._initializers.update(zip(names, values, strict=True))

    def add_external_initializers_from_files_in_memory(
        self, names: Sequence[str], buffers: Sequence[Any], lengths: Sequence[int], /
    ) -> None:
        """Supplies the external data files that the model calls `names`."""
        if not len(names) == len(buffers) == len(lengths):
            raise RuntimeError("names, buffers and lengths must be lists of one length")
        for name, buffer, length in zip(names, buffers, lengths, strict=True):
            data = memoryview(buffer).cast("B")
            if not 0 <= length <= len(data):
                raise RuntimeError(f'the buffer for "{name}" has {len(data)} bytes, not {length}')
            self._external_files[name] = data[:length]

    def add_provider(self, name: str, options: Mapping[str, str], /) -> None:
        """Appends to the providers of sessions that are given none themselves."""
        self._providers.append((name, dict(options)))

    def add_provider_for_devices(
        self, devices: Sequence[OrtEpDevice], options: Mapping[str, str], /
    ) -> None:
        for name in dict.fromkeys(device.ep_name for device in devices):
            self.add_provider(name, options)

    def has_providers(self) -> bool:
        return bool(self._providers)

    def set_provider_selection_policy(self, policy: OrtExecutionProviderDevicePolicy, /) -> None:
        """Every policy selects the CPU, the only device that `get_ep_devices` lists."""

    def set_provider_selection_policy_delegate(self, delegate: Callable[..., Any], /) -> None:
        """The delegate is not asked: `get_ep_devices` lists only the CPU."""

    def set_load_cancellation_flag(self, cancel: bool, /) -> None:
        """While set, a load with these options ends in `ModelLoadCanceled`."""
        self._load_control.terminate = cancel

    def register_custom_ops_library(self, path: str, /) -> None:
        raise errors.unsupported(f'libraries of custom operators, such as "{path}"')


class RunOptions(_Options):
    """Any number of runs, of any sessions, may share one."""

    __slots__ = ("_handle", "_handles", "_lock", "_terminate", "_timeout")

    only_execute_path_to_fetches = _Option(False)

    def __init__(self) -> None:
        super().__init__()
        self._terminate = False
        self._timeout = 0.0
        self._lock = ProcessLock()
        self._handles: weakref.WeakSet[_native.RunOptions] = weakref.WeakSet()
        self._handle = self._new_handle()

    @property
    def terminate(self) -> bool:
        """While set, runs with these options end in `Fail`. Any thread may set it."""
        return self._terminate

    @terminate.setter
    def terminate(self, terminate: bool) -> None:
        with self._lock.held():
            self._terminate = bool(terminate)
            for handle in self._handles:
                handle.set_cancelled(self._terminate)

    @property
    def timeout(self) -> float:
        """Seconds after which each run with these options ends in `Fail`; 0 for never."""
        return self._timeout

    @timeout.setter
    def timeout(self, seconds: float) -> None:
        with self._lock.held(), errors.translated():
            for handle in self._handles:
                handle.set_timeout(float(seconds))
            self._timeout = float(seconds)

    def add_run_config_entry(self, key: str, value: str, /) -> None:
        self._add_entry(key, value)

    def get_run_config_entry(self, key: str, /) -> str:
        return self._entry(key)

    def add_active_adapter(self, adapter: object, /) -> None:
        raise errors.unsupported("LoRA adapters")

    def _new_handle(self) -> _native.RunOptions:
        """Options of the library that follow these. A profiled run needs some of its own."""
        handle = _native.RunOptions()
        with self._lock.held():
            self._handles.add(handle)
            handle.set_cancelled(self._terminate)
            handle.set_timeout(self._timeout)
        return handle
