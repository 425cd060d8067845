"""A loaded model, and the one path that every kind of run takes."""

import sys
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from ferrule import _background, _native, errors
from ferrule._description import Role, metadata_of, ports_of
from ferrule._device_tensor import DeviceTensor
from ferrule._explanation import Explanation
from ferrule._inputs import to_native
from ferrule._options import RunOptions
from ferrule._profiler import Profiler
from ferrule._value import OrtValue


class Runner:
    def __init__(self, session: _native.Session, profiler: Profiler | None) -> None:
        self._session = session
        self.profiler = profiler
        self.inputs_meta = ports_of(session, Role.INPUT)
        self.outputs_meta = ports_of(session, Role.OUTPUT)
        self.overridable_initializers = ports_of(session, Role.DEFAULTED_INPUT)
        self.model_meta = metadata_of(session)

        self.inputs = {port.name: port for port in self.inputs_meta + self.overridable_initializers}
        self.output_types = {port.name: port.type for port in self.outputs_meta}
        self._all_outputs = [port.name for port in self.outputs_meta]
        self._optional = [p.name for p in self.inputs_meta if p.type.startswith("optional")]
        self._required = [p.name for p in self.inputs_meta if p.name not in self._optional]

    def run(
        self,
        output_names: Iterable[str] | None,
        feed: Mapping[str, Any],
        run_options: RunOptions | None = None,
        targets: list[_native.Value | None] | None = None,
    ) -> list[Any]:
        """An output that has an entry in `targets` is written there, and returned as None."""
        names = self.select_outputs(output_names)
        options = self._native_options(run_options)
        try:
            # A dict of plain arrays goes straight through. Anything else comes back as None.
            results = None if self._optional else self._session.run(names, feed, options, targets)
            if results is None:
                results = self._session.run(names, self._converted(feed), options, targets)
                assert results is not None
        except _native.Error as error:
            self.check_complete(feed)
            raise errors.from_native(error) from None
        return results

    def run_async(
        self,
        output_names: Iterable[str] | None,
        feed: Mapping[str, Any],
        run_options: RunOptions | None,
        callback: Callable[[list[Any], str], object],
    ) -> None:
        """Calls `callback(results, error)` from a thread of the pool, or from this one at exit."""
        names, options = self.select_outputs(output_names), self._native_options(run_options)
        self.check_complete(feed)
        with errors.translated():
            values = self._converted(feed)
        if (run := _background.begin()) is None:
            _call_back(lambda: self.run(names, values, run_options), callback)
            return

        def finish(finished: _native.FinishedRun) -> None:
            try:
                _call_back(finished.results, callback)
            finally:
                _background.end(run)

        try:
            with errors.translated():
                self._session.run_async(names, values, options, finish)
        except BaseException:
            _background.end(run)
            raise

    def explain(self, feed: Mapping[str, Any]) -> Explanation:
        with errors.translated():
            values = self._converted(feed)
            return Explanation(lambda form: self._session.explain(form, values))

    def select_outputs(self, names: Iterable[str] | None) -> list[str]:
        if not names:
            return self._all_outputs
        if isinstance(names, str):
            raise TypeError(f"output_names must be a list of names, such as [{names!r}]")
        return list(names)

    def check_complete(self, feed: Mapping[str, Any]) -> None:
        if missing := [name for name in self._required if name not in feed]:
            # Programs match on this wording.
            raise ValueError(
                f"Required inputs ({missing}) are missing from input feed ({list(feed)})."
            ) from None

    def _native_options(self, run_options: RunOptions | None) -> _native.RunOptions | None:
        handle = None if run_options is None else _handle_of(run_options)
        return handle if (profiler := self.profiler) is None else profiler.options_for(run_options)

    def _converted(self, feed: Mapping[str, Any]) -> dict[str, _native.Value]:
        if not hasattr(feed, "items"):
            raise TypeError(f"the inputs must be a dict by name, not a {type(feed).__name__}")
        values = dict.fromkeys(self._optional) | dict(feed.items())
        return {name: self.native(value, name) for name, value in values.items()}

    def native(self, value: Any, name: str) -> _native.Value:
        content = value._content if isinstance(value, OrtValue) else value
        if isinstance(content, DeviceTensor):
            return content.value_for(self._session)
        return to_native(content, name, self.inputs.get(name))


def _call_back(
    results_of_run: Callable[[], list[Any]], callback: Callable[[list[Any], str], object]
) -> None:
    try:
        with errors.translated():
            results, message = results_of_run(), ""
    except Exception as error:
        results, message = [], errors.untagged(error) or repr(error)
    try:
        callback(results, message)
    except Exception:
        sys.excepthook(*sys.exc_info())


def _handle_of(run_options: object) -> _native.RunOptions:
    if not isinstance(run_options, RunOptions):
        raise TypeError(f"run_options must be a RunOptions, not {run_options!r}")
    return run_options._handle
