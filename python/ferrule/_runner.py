"""A loaded model, and the one path that every kind of run takes."""

from collections.abc import Iterable, Mapping
from typing import Any

from ferrule import _native, errors
from ferrule._description import Role, metadata_of, ports_of
from ferrule._explanation import Explanation
from ferrule._inputs import to_native
from ferrule._options import RunOptions
from ferrule._profiler import Profiler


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
        options = None if run_options is None else _handle_of(run_options)
        if (profiler := self.profiler) is not None:
            options = profiler.options_for(run_options)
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

    def _converted(self, feed: Mapping[str, Any]) -> dict[str, _native.Value]:
        if not hasattr(feed, "items"):
            raise TypeError(f"the inputs must be a dict by name, not a {type(feed).__name__}")
        values = dict.fromkeys(self._optional) | dict(feed.items())
        return {
            name: to_native(value, name, self.inputs.get(name)) for name, value in values.items()
        }


def _handle_of(run_options: object) -> _native.RunOptions:
    if not isinstance(run_options, RunOptions):
        raise TypeError(f"run_options must be a RunOptions, not {run_options!r}")
    return run_options._handle
