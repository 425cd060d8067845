"""The names of providers, and the lists of them that sessions are given."""

import warnings
from collections.abc import Sequence
from typing import Any

from ferrule import _native

CPU = "CPUExecutionProvider"
_LONG_NAMES = {"cpu": CPU}

Providers = Sequence[str | tuple[str, dict[Any, Any]]]
ProviderOptions = Sequence[dict[Any, Any]]


def long_name(name: str) -> str:
    """onnxruntime's name for a provider, where it has one."""
    return _LONG_NAMES.get(name, name)


def get_all_providers() -> list[str]:
    return [long_name(name) for name in _native.provider_names()]


def get_available_providers() -> list[str]:
    """All but `reference`, which is slow: programs pass this whole list to their sessions."""
    return [name for name in get_all_providers() if name != "reference"]


def forgive(providers: Any, options: Any) -> tuple[Any, Any]:
    """Mends the slips that go unnoticed in onnxruntime, which falls back to the CPU on them."""
    if isinstance(providers, set | frozenset):
        providers = sorted(providers, key=str)
    match providers:
        case str() | (str(), dict() | None):
            providers = [providers]
    if isinstance(providers, list | tuple):
        providers = [
            entry[0] if isinstance(entry, tuple) and entry[1:] == (None,) else entry
            for entry in providers
        ]
    if isinstance(options, dict) or (isinstance(options, list) and options in ([], [None])):
        options = None
    return providers, options


def _names(providers: Providers, options: ProviderOptions | None) -> list[str]:
    if not isinstance(providers, Sequence) or isinstance(providers, str):
        raise ValueError(f"providers must be a list, not {providers!r}")
    entries: list[Any] = list(providers)
    if options is not None:
        if not isinstance(options, Sequence) or len(options) != len(providers):
            raise ValueError("provider_options must be a list with a dict for each provider")
        entries = list(zip(providers, options, strict=True))
    names = []
    for entry in entries:
        match entry:
            case str(name) | (str(name), dict()):
                names.append(name)
            case _:
                raise ValueError(f"a provider is a name or a (name, dict) pair, not {entry!r}")
    return names


def choose_providers(providers: Providers, options: ProviderOptions | None) -> list[str]:
    """The known providers among those asked for, or else the CPU.

    Options are checked for form and dropped: those of the CPU only tune onnxruntime's allocator.
    """
    known = get_all_providers()
    spellings = {name.lower(): long_name(name) for name in (*known, *_LONG_NAMES)}
    chosen: list[str] = []
    for given in _names(providers, options):
        name = spellings.get(given.lower())
        if name in chosen:
            warnings.warn(f"Duplicate provider '{given}' is ignored.", stacklevel=4)
        elif name is not None:
            chosen.append(name)
        else:
            # Programs filter this warning by its first words.
            warnings.warn(
                f"Specified provider '{given}' is not in available provider names, "
                f"so it is skipped. Ferrule has: {', '.join(known)}.",
                stacklevel=4,
            )
    return chosen or [CPU]
