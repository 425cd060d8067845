"""The parts of onnxruntime's interface that have nothing behind them in Ferrule.

Those that only tune its internals do nothing. Those that would change results raise.
"""

from typing import Any, ClassVar

from ferrule import errors


def enable_telemetry_events() -> None:
    """Ferrule has no telemetry."""


def disable_telemetry_events() -> None:
    """Ferrule has no telemetry."""


def set_default_logger_verbosity(verbosity: int, /) -> None:
    """The log has no levels of verbosity, only of severity."""


def create_and_register_allocator(memory_info: object, arena_config: object, /) -> None:
    """Sessions always share their memory."""


def create_and_register_allocator_v2(
    provider: str, memory_info: object, provider_options: object, arena_config: object, /
) -> None:
    """Sessions always share their memory."""


def preload_dlls(
    cuda: bool = True, cudnn: bool = True, msvc: bool = True, directory: str | None = None
) -> None:
    """A provider loads its vendor's libraries itself."""


def has_collective_ops() -> bool:
    return False


def register_execution_provider_library(name: str, path: str, /) -> None:
    raise errors.unsupported(f'onnxruntime\'s provider libraries, such as "{path}"')


def unregister_execution_provider_library(name: str, /) -> None:
    raise errors.tagged(errors.Fail, f'no provider library "{name}" is registered')


class _Refusing(type):
    """Makes a class that annotations and `isinstance` may name, but that raises when used."""

    _feature: str

    def __call__(cls, *args: Any, **kwargs: Any) -> Any:
        raise errors.unsupported(cls._feature)

    def __getattr__(cls, name: str) -> Any:
        """Every static method is a way to make one."""
        if name.startswith("_"):
            raise AttributeError(name)
        return cls


class LoraAdapter(metaclass=_Refusing):
    _feature: ClassVar[str] = "LoRA adapters"


class AdapterFormat(metaclass=_Refusing):
    _feature: ClassVar[str] = "LoRA adapter files"


class ModelCompiler(metaclass=_Refusing):
    _feature: ClassVar[str] = "compiling a model to a file"


class SparseTensor(metaclass=_Refusing):
    _feature: ClassVar[str] = "sparse inputs and outputs"
