"""The names of providers, and the lists of them that sessions are given."""

import os
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import takewhile
from pathlib import Path
from typing import Any

from ferrule import _native

CPU = "CPUExecutionProvider"
_LONG_NAMES = {
    "cpu": CPU,
    "cuda": "CUDAExecutionProvider",
    "openvino": "OpenVINOExecutionProvider",
    "webgpu": "WebGpuExecutionProvider",
}
_BUILT_IN = (CPU, "reference")

Providers = Sequence[str | os.PathLike[str] | tuple[str | os.PathLike[str], dict[Any, Any]]]
ProviderOptions = Sequence[dict[Any, Any]]
# By name or absolute path, in order, each with its options as the library takes them.
Chosen = list[tuple[str, dict[str, str]]]


def long_name(name: str) -> str:
    """onnxruntime's name for a provider, where it has one."""
    return _LONG_NAMES.get(name, name)


def get_all_providers() -> list[str]:
    return [long_name(name) for name in _native.provider_names()]


def get_available_providers() -> list[str]:
    """Only the CPU: programs take any provider in this list unasked, or pass the whole of it on.

    `get_all_providers` has the others that are installed, and any of those can be asked for.
    """
    return [CPU]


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
    if isinstance(options, dict) and options and providers:
        return _with_options(_entries(providers, None), options), None
    if isinstance(options, dict) or (isinstance(options, list) and options in ([], [None])):
        options = None
    return providers, options


def _with_options(entries: list[tuple[str, dict[Any, Any]]], options: dict[Any, Any]) -> Providers:
    """One dict in place of a list: by provider, as `get_provider_options` gives, or the first's."""
    names = {long_name(name) for name, _ in entries}
    by_name = {long_name(key): own for key, own in options.items() if isinstance(own, dict)}
    if names & by_name.keys():
        return [(name, own | by_name.get(long_name(name), {})) for name, own in entries]
    (name, own), *others = entries
    return [(name, own | options), *others]


def _entries(
    providers: Providers, options: ProviderOptions | None
) -> list[tuple[str, dict[Any, Any]]]:
    if not isinstance(providers, Sequence) or isinstance(providers, str):
        raise ValueError(f"providers must be a list, not {providers!r}")
    entries: list[Any] = list(providers)
    if options is not None:
        if not isinstance(options, Sequence) or len(options) != len(providers):
            raise ValueError("provider_options must be a list with a dict for each provider")
        entries = list(zip(providers, options, strict=True))
    pairs: list[tuple[str, dict[Any, Any]]] = []
    for entry in entries:
        match entry:
            case str() | os.PathLike():
                pairs.append((os.fspath(entry), {}))
            case (str() | os.PathLike() as name, dict(own)):
                pairs.append((os.fspath(name), own))
            case _:
                raise ValueError(f"a provider is a name or a (name, dict) pair, not {entry!r}")
    return pairs


# What joins the levels of a nested value: {"batch": [1, 4]} is "batch=1|4" as `buckets`.
_SEPARATORS = {"buckets": ",|x", "max_shapes": ",x"}


def _spelled(value: object, separators: str) -> str:
    if isinstance(value, Mapping):
        value = [f"{name}={_spelled(item, separators[1:])}" for name, item in value.items()]
    if isinstance(value, Iterable) and not isinstance(value, str | bytes):
        return (separators[:1] or ",").join(_spelled(item, separators[1:]) for item in value)
    return os.fsdecode(value) if isinstance(value, bytes | os.PathLike) else str(value)


def choose_providers(
    providers: Providers, options: ProviderOptions | None, keep_missing: bool = False
) -> Chosen:
    """Those of the providers asked for that are there, or that are strict and so must be.

    The CPU's options are dropped: they only tune onnxruntime's allocator. So is any that is None.
    """
    installed = _native.provider_names()
    spellings = {
        spelling: long_name(name)
        for name in installed
        for spelling in (name, f"{name}executionprovider")
    }
    chosen: Chosen = []
    for given, own in _entries(providers, options):
        name = spellings.get(given.lower(), given)
        texts = {
            str(key): _spelled(value, _SEPARATORS.get(str(key).lower(), ","))
            for key, value in own.items()
            if value is not None
        }
        is_path = os.sep in name or name.endswith(".so")
        is_strict = any(
            key.lower() == "strict" and text.strip().lower() not in ("0", "false", "no", "off")
            for key, text in texts.items()
        )
        entry = (str(Path(name).absolute()) if is_path else name, texts if name != CPU else {})
        if entry in chosen:
            warnings.warn(f"Duplicate provider '{given}' is ignored.", stacklevel=4)
        elif given.lower() in spellings or is_path or is_strict or keep_missing:
            chosen.append(entry)
        else:
            # Programs filter this warning by its first words.
            warnings.warn(
                f"Specified provider '{given}' is not in available provider names, "
                f"so it is skipped. Ferrule has: {', '.join(map(long_name, installed))}.",
                stacklevel=4,
            )
    return chosen


def options_in_use(
    chosen: Chosen, in_use: Sequence[str], explain: Callable[[], Mapping[str, Any]]
) -> dict[str, dict[str, str]]:
    """The options of the providers that a session uses, under the names that it gives them.

    Only their order tells which is which, since a library names its provider as it likes. Of two
    with one name, the first counts.
    """
    *libraries, host = map(long_name, in_use)
    asked = [own for _, own in takewhile(lambda entry: entry[0] not in _BUILT_IN, chosen)]
    if 0 < len(libraries) < len(asked):
        reports = explain()["providers"]
        asked = [own for own, report in zip(asked, reports, strict=False) if not report["problem"]]
    options: dict[str, dict[str, str]] = {}
    for name, own in [*zip(libraries, asked, strict=False), (host, dict(chosen).get(host, {}))]:
        options.setdefault(name, own)
    return options
