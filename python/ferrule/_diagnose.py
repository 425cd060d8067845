"""The tools that check providers and results."""

import json
import os
from collections.abc import Iterable, Mapping
from typing import Any

from ferrule import _loading, _native, errors
from ferrule._inputs import to_native
from ferrule._options import SessionOptions
from ferrule._providers import Providers, choose_providers, forgive


class Diagnosis(dict[str, Any]):
    """The fields that `ferrule/diagnose.h` lists for a tool. It prints as a report.

    After `verify`, `model` may hold the bytes of a small model that shows the fault on `inputs`.
    """

    passed: bool
    model: bytes | None
    inputs: dict[str, Any]

    def __init__(
        self, passed: bool, fields: str, text: str, model: bytes | None, inputs: dict[str, Any]
    ) -> None:
        super().__init__(json.loads(fields))
        self.passed = passed
        self.model = model
        self.inputs = inputs
        self._text = text

    def __bool__(self) -> bool:
        return self.passed

    def __str__(self) -> str:
        return self._text


def verify(
    model: str | bytes | os.PathLike[str],
    inputs: Mapping[str, Any],
    providers: Providers | None = None,
    *,
    sess_options: SessionOptions | None = None,
    disabled_optimizers: Iterable[str] = (),
    expect: Mapping[str, Any] | None = None,
    rtol: float = _native.VERIFY_RTOL,
    atol: float = _native.VERIFY_ATOL,
) -> Diagnosis:
    """Compares a model's results with those of `reference`, or with `expect`, and finds the cause
    of a difference. The model and the options are as for `InferenceSession`.
    """
    options = sess_options or SessionOptions()
    if expect is not None and not expect:
        raise ValueError("expect is empty: give it at least one output, or leave it out")
    with errors.translated():
        environment, native_options = _settings(options, providers, disabled_optimizers)
        source = _loading.native_source(_loading.locate(model), options)
        feed, expected = _values(inputs), _values(expect or {})
        return Diagnosis(
            *_native.verify(environment, source, native_options, feed, expected, rtol, atol)
        )


def describe_providers(providers: Providers | None = None) -> Diagnosis:
    """The devices of these providers, or of all that are installed, and why any is unusable."""
    with errors.translated():
        return Diagnosis(*_native.describe_providers(*_settings(SessionOptions(), providers)))


def check_provider(
    provider: str | os.PathLike[str], options: dict[Any, Any] | None = None
) -> Diagnosis:
    """Runs the conformance kit on a provider."""
    with errors.translated():
        settings = _settings(SessionOptions(), [(provider, options or {})])
        return Diagnosis(*_native.check_provider(*settings))


def _settings(
    options: SessionOptions, providers: Providers | None, disabled: Iterable[str] = ()
) -> tuple[_native.Environment, _native.SessionOptions]:
    chosen = choose_providers(*forgive(providers or options._providers, None), keep_missing=True)
    return _loading.prepare(options, chosen, disabled)


def _values(given: Mapping[str, Any]) -> dict[str, _native.Value]:
    def convert(value: Any, name: str) -> _native.Value:
        if isinstance(value, list) and all(
            hasattr(v, "shape") or hasattr(v, "keys") for v in value
        ):
            return _native.Value.sequence([to_native(item, name) for item in value])
        return to_native(value, name)

    return {name: convert(value, name) for name, value in given.items()}
