"""From a model and onnxruntime's options to a session of the library."""

import os
import warnings
from collections.abc import Iterable
from pathlib import Path

from ferrule import _environment, _native, _threads, errors
from ferrule._enums import GraphOptimizationLevel
from ferrule._files import replacing
from ferrule._inputs import to_native
from ferrule._options import SessionOptions
from ferrule._providers import Chosen

# Numbered as `ferrule_optimization`.
_OPTIMIZE_NONE, _OPTIMIZE_BASIC, _OPTIMIZE_ALL = range(3)
_OPTIMIZATION = {
    GraphOptimizationLevel.ORT_DISABLE_ALL: _OPTIMIZE_NONE,
    GraphOptimizationLevel.ORT_ENABLE_BASIC: _OPTIMIZE_BASIC,
}

_DATA_FOLDER_ENTRY = "session.model_external_initializers_file_folder_path"

# Entries that change what a session does, each with the one value that Ferrule implements.
# All others tune onnxruntime's internals.
_FIXED_ENTRIES = {
    "ep.context_enable": "0",
    "session.compile_only": "0",
    "session.disable_cpu_ep_fallback": "0",
    "session.gqa_value_layout": "BNSH",
    "session.load_model_format": "ONNX",
    "session.save_model_format": "ONNX",
}


def locate(model: object) -> str | bytes:
    """A path as a string, or the bytes of a file."""
    if isinstance(model, str) and model.startswith("hf:"):
        from ferrule import _hub

        return str(_hub.resolve(model))
    if isinstance(model, str | os.PathLike):
        return os.fsdecode(model)
    if isinstance(model, bytes):
        return model
    hint = "; call its SerializeToString()" if hasattr(model, "SerializeToString") else ""
    raise TypeError(f"a model is a path or bytes, not a {type(model).__name__}{hint}")


def load(
    model: str | bytes, options: SessionOptions, providers: Chosen, disabled: Iterable[str]
) -> _native.Session:
    """Loads `model`, which is a path or the bytes of a file."""
    for key, implemented in _FIXED_ENTRIES.items():
        if (value := options._entries.get(key) or implemented).upper() != implemented:
            raise errors.unsupported(f'the configuration entry "{key}" = "{value}"')
    with errors.translated(loading=True):
        environment, native_options = prepare(options, providers, disabled)
        # Only a file can change between now and a later load, such as that of a pickle.
        native_options.set_fingerprinting(
            isinstance(model, str) or _DATA_FOLDER_ENTRY in options._entries
        )
        control = options._load_control._new_handle()
        control.set_timeout(options.load_timeout)
        native_options.stop_with(control)
        session = _native.Session(environment, native_source(model, options), native_options)
    if options.optimized_model_filepath:
        _save_copy(model, options)
    return session


def native_source(model: str | bytes, options: SessionOptions) -> _native.Source:
    if isinstance(model, str):
        source = _native.Source.from_path(os.fsencode(model))
    else:
        source = _native.Source.from_memory(memoryview(model))
        if folder := options._entries.get(_DATA_FOLDER_ENTRY):
            source.set_data_folder(os.fsencode(folder))
    for location, data in options._external_files.items():
        source.add_external_data(location, data)
    for name, value in options._initializers.items():
        source.add_initializer(name, to_native(value, name))
    inputs, outputs = options._slice
    for name in inputs:
        source.add_input(name)
    for name in outputs:
        source.add_output(name)
    return source


def prepare(
    options: SessionOptions, providers: Chosen, disabled: Iterable[str] = ()
) -> tuple[_native.Environment, _native.SessionOptions]:
    """The environment to load a model in, and the options as the library takes them."""
    environment = options.environment or _environment.get_default_environment()
    settings = _environment.settings
    result = _native.SessionOptions()
    _threads.apply(options, environment, result)
    result.set_optimization(_OPTIMIZATION.get(options.graph_optimization_level, _OPTIMIZE_ALL))
    if settings.seed is not None:
        result.set_seed(settings.seed)
    for provider, own in providers:
        result.add_provider(os.fsencode(provider), {key: os.fsencode(own[key]) for key in own})
    for rewrite in disabled:
        # onnxruntime's own optimisers have names in capitals, and Ferrule has none of them.
        if rewrite.islower():
            result.disable_rewrite(rewrite)
    for name, size in options._dimensions.items():
        result.fix_dimension(name, size)
    for denotation, size in options._denotations.items():
        result.fix_denotation(denotation, size)
    return environment._handle, result


def _save_copy(model: str | bytes, options: SessionOptions) -> None:
    """Serves `optimized_model_filepath` with the model itself, where that means the same."""
    path = Path(options.optimized_model_filepath)
    if path.suffix.lower() == ".ort":
        raise errors.unsupported("saving a model in the .ort format")
    if options._initializers or options._dimensions or options._denotations or any(options._slice):
        raise errors.unsupported("optimized_model_filepath with options that change the model")
    try:
        with replacing(path) as draft:
            draft.write_bytes(Path(model).read_bytes() if isinstance(model, str) else model)
            _check_loads(draft)
    except OSError as error:
        raise errors.tagged(errors.Fail, f'cannot write "{path}": {error.strerror}') from None
    warnings.warn(f'Ferrule optimises as it loads, so "{path}" is a plain copy.', stacklevel=5)


def _check_loads(copy: Path) -> None:
    options = _native.SessionOptions()
    options.add_provider(b"reference", {})
    source = _native.Source.from_path(os.fsencode(copy))
    try:
        _native.Session(_environment.shared_environment(), source, options)
    except _native.Error:
        raise errors.unsupported(
            "optimized_model_filepath away from a model's external data"
        ) from None
