"""`InferenceSession`."""

import copy
import os
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from numpy.typing import DTypeLike

from ferrule import _loading, _report, errors
from ferrule._binding import IOBinding
from ferrule._description import ModelMetadata, NodeArg
from ferrule._devices import OrtEpDevice, OrtMemoryInfo
from ferrule._explanation import Explanation
from ferrule._options import RunOptions, SessionOptions
from ferrule._profiler import Profiler
from ferrule._providers import (
    CPU,
    ProviderOptions,
    Providers,
    choose_providers,
    forgive,
    options_in_use,
)
from ferrule._runner import Runner
from ferrule._value import OrtValue

_MADE_BY_LOADING = (
    "_sess",
    "_inputs_meta",
    "_outputs_meta",
    "_overridable_initializers",
    "_model_meta",
)


class InferenceSession:
    """A loaded model. Any number of threads may run it at once.

    `path_or_bytes` is a path, the bytes of a file, or `hf:OWNER/REPO[/FILE]`. The keyword
    `disabled_optimizers` lists rewrites to leave out. Others tune onnxruntime's internals, and have
    no effect.

    The attributes that start with an underscore have onnxruntime's names, because programs read
    them.
    """

    def __init__(
        self,
        path_or_bytes: str | bytes | os.PathLike[str],
        sess_options: SessionOptions | None = None,
        providers: Providers | None = None,
        provider_options: ProviderOptions | None = None,
        **kwargs: Any,
    ) -> None:
        if not isinstance(sess_options, SessionOptions | None):
            raise TypeError(f"sess_options must be a SessionOptions, not {sess_options!r}")
        model = _loading.locate(path_or_bytes)
        self._model_path = model if isinstance(model, str) else None
        self._model_bytes = model if isinstance(model, bytes) else None
        self._enable_fallback = bool(int(kwargs.get("enable_fallback", True)))
        self._fallback_providers = [CPU]
        self._disabled_optimizers = list(kwargs.get("disabled_optimizers") or ())
        self._sess_options_initial = sess_options
        # What is loaded again must be what is loaded now, wherever the working folder is by then.
        self._source = str(Path(model).absolute()) if isinstance(model, str) else model
        self._fingerprint = ""
        if self._enable_fallback:
            providers, provider_options = forgive(providers, provider_options)
        self._create_inference_session(providers, provider_options)

    def _create_inference_session(
        self, providers: Providers | None, provider_options: ProviderOptions | None
    ) -> None:
        options = self._sess_options_initial or SessionOptions()
        if not providers:
            providers, provider_options = options._providers, None
        chosen = choose_providers(providers, provider_options)
        model = self._source if self._fingerprint or self._model_path is None else self._model_path
        session = _loading.load(model, options, chosen, self._disabled_optimizers)
        if self._fingerprint not in ("", session.fingerprint()):
            subject = f'"{model}" or its data' if isinstance(model, str) else "the external data"
            raise errors.tagged(errors.Fail, f"{subject} has changed since the session was made")
        profiler = Profiler(options.profile_file_prefix) if options.enable_profiling else None

        self._sess = Runner(session, profiler)
        self._fingerprint = session.fingerprint()
        self._chosen_providers = chosen
        self._sess_options = copy.copy(options)
        self._inputs_meta = list(self._sess.inputs_meta)
        self._outputs_meta = list(self._sess.outputs_meta)
        self._overridable_initializers = list(self._sess.overridable_initializers)
        self._model_meta = self._sess.model_meta
        self._provider_options = options_in_use(
            chosen, session.providers(), lambda: self._sess.explain({})
        )
        self._providers = list(self._provider_options)
        self._profiling_start_time_ns = profiler.start_time_ns if profiler else 0
        _report.note_session(self._model_path or f"a model of {len(model)} bytes", self._providers)

    def __getstate__(self) -> dict[str, Any]:
        """What it takes to load the model again, and the attributes of a subclass."""
        state = {name: value for name, value in vars(self).items() if name not in _MADE_BY_LOADING}
        return state | {"_sess_options_initial": self._sess_options}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._create_inference_session(self._chosen_providers, None)

    # Running

    def run(
        self,
        output_names: Sequence[str] | None,
        input_feed: Mapping[str, Any],
        run_options: RunOptions | None = None,
    ) -> list[Any]:
        """Returns the named outputs, or with None all of them.

        A tensor is an array, a sequence a list, a map a dict, and an empty optional None.
        """
        return self._sess.run(output_names, input_feed, run_options)

    def run_with_ort_values(
        self,
        output_names: Sequence[str] | None,
        input_dict_ort_values: Mapping[str, OrtValue],
        run_options: RunOptions | None = None,
    ) -> list[OrtValue]:
        runner = self._sess
        names = runner.select_outputs(output_names)
        results = runner.run(names, input_dict_ort_values, run_options)
        return [
            OrtValue(result, runner.output_types[name])
            for name, result in zip(names, results, strict=True)
        ]

    def run_async(
        self,
        output_names: Sequence[str] | None,
        input_feed: Mapping[str, Any],
        callback: Callable[[list[Any], Any, str], object],
        user_data: Any,
        run_options: RunOptions | None = None,
    ) -> None:
        """Returns at once. A thread of the pool then calls `callback(outputs, user_data, error)`.

        `error` is empty on success. The arrays that were fed must not change until then.
        """
        self._sess.run_async(
            output_names,
            input_feed,
            run_options,
            lambda results, error: callback(results, user_data, error),
        )

    def io_binding(self) -> IOBinding:
        return IOBinding(self)

    def run_with_iobinding(
        self, iobinding: IOBinding, run_options: RunOptions | None = None
    ) -> None:
        iobinding._run(self._sess, run_options)

    def create_ortvalue_from_shape_and_type(
        self,
        shape: Sequence[int],
        element_type: int | DTypeLike,
        device_type: str,
        device_id: int = 0,
        vendor_id: int = -1,
    ) -> OrtValue:
        return OrtValue.ortvalue_from_shape_and_type(shape, element_type, device_type, device_id)

    # The model

    def get_inputs(self) -> list[NodeArg]:
        return self._inputs_meta

    def get_outputs(self) -> list[NodeArg]:
        return self._outputs_meta

    def get_overridable_initializers(self) -> list[NodeArg]:
        """The inputs that have an initializer, and so may be left out."""
        return self._overridable_initializers

    def get_modelmeta(self) -> ModelMetadata:
        return self._model_meta

    def get_session_options(self) -> SessionOptions:
        return self._sess_options

    # Profiling

    def end_profiling(self) -> str:
        """Stops recording and returns the name of the trace file, or "" if nothing was recorded."""
        profiler, self._sess.profiler = self._sess.profiler, None
        return profiler.end() if profiler else ""

    def get_profiling_start_time_ns(self) -> int:
        return self._profiling_start_time_ns

    # Providers and devices

    def explain(self, input_feed: Mapping[str, Any] | None = None) -> Explanation:
        """Where each node runs and why: a dict, which prints as a report.

        Work and bytes are counted for the shapes in `input_feed`, or else for assumed ones.
        """
        return self._sess.explain(input_feed or {})

    def get_providers(self) -> list[str]:
        return self._providers

    def get_provider_options(self) -> dict[str, dict[str, str]]:
        return self._provider_options

    def set_providers(
        self, providers: Providers | None = None, provider_options: ProviderOptions | None = None
    ) -> None:
        """Loads the model again. If that fails, the session stays as it was."""
        self._create_inference_session(providers, provider_options)

    def enable_fallback(self) -> None:
        self._enable_fallback = True

    def disable_fallback(self) -> None:
        self._enable_fallback = False

    def get_input_memory_infos(self) -> list[OrtMemoryInfo]:
        return [OrtMemoryInfo() for _ in self._inputs_meta]

    def get_output_memory_infos(self) -> list[OrtMemoryInfo]:
        return [OrtMemoryInfo() for _ in self._outputs_meta]

    def get_input_epdevices(self) -> list[OrtEpDevice]:
        return [OrtEpDevice() for _ in self._inputs_meta]

    def set_ep_dynamic_options(self, options: Mapping[str, str]) -> None:
        """The CPU provider has none."""

    def get_tuning_results(self) -> list[dict[str, Any]]:
        """Empty: the CPU provider keeps none."""
        return []

    def set_tuning_results(
        self, results: Sequence[Mapping[str, Any]], *, error_on_invalid: bool = False
    ) -> None:
        if results and error_on_invalid:
            raise RuntimeError("no provider of Ferrule takes tuning results")
