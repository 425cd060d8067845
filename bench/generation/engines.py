"""The engines, behind the few calls that the measurements need."""

from __future__ import annotations

import json
from collections.abc import Sequence
from pathlib import Path
from types import ModuleType
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

# Room for the longest prompt that is measured, and for what follows it.
CONTEXT = 2176


class Engine(Protocol):
    def reset(self) -> None:
        """Forgets all tokens."""

    def read(self, tokens: Sequence[int]) -> None:
        """Runs the model on more tokens."""

    def generate(self, count: int) -> None:
        """Chooses the likeliest token and runs the model on it, `count` times."""

    def logits(self) -> NDArray[np.float32]: ...


class Genai:
    """`module` is onnxruntime_genai or ferrule.genai."""

    def __init__(self, module: ModuleType, folder: Path, threads: int, **options: str) -> None:
        config = module.Config(str(folder), **options)
        if module.__name__ == "onnxruntime_genai":  # Ferrule goes by FERRULE_THREADS.
            session = {"session_options": {"intra_op_num_threads": threads}}
            config.overlay(json.dumps({"model": {"decoder": session}}))
        self._module = module
        self._model = module.Model(config)
        self._generator: Any = None

    def reset(self) -> None:
        params = self._module.GeneratorParams(self._model)
        params.set_search_options(do_sample=False, min_length=CONTEXT, max_length=CONTEXT)
        self._generator = None
        self._generator = self._module.Generator(self._model, params)

    def read(self, tokens: Sequence[int]) -> None:
        self._generator.append_tokens(np.array(tokens, np.int32))

    def generate(self, count: int) -> None:
        # The first call only chooses, and each later one runs the token before.
        for _ in range(count + 1):
            self._generator.generate_next_token()

    def logits(self) -> NDArray[np.float32]:
        return np.asarray(self._generator.get_logits(), np.float32).reshape(-1)


class LlamaCpp:
    """Through llama.cpp's C API, so that no Python class adds to its time."""

    def __init__(self, file: Path, threads: int) -> None:
        import llama_cpp

        self._api: Any = llama_cpp
        self._silence = llama_cpp.llama_log_callback(lambda level, text, user: None)
        llama_cpp.llama_log_set(self._silence, None)
        llama_cpp.llama_backend_init()
        self._model = llama_cpp.llama_model_load_from_file(
            bytes(file), llama_cpp.llama_model_default_params()
        )
        if not self._model:
            raise RuntimeError(f"llama.cpp cannot load {file}")
        params = llama_cpp.llama_context_default_params()
        params.n_ctx = params.n_batch = CONTEXT
        params.n_threads = params.n_threads_batch = threads
        self._context = llama_cpp.llama_init_from_model(self._model, params)
        self._size = llama_cpp.llama_vocab_n_tokens(llama_cpp.llama_model_get_vocab(self._model))

    def reset(self) -> None:
        self._api.llama_memory_clear(self._api.llama_get_memory(self._context), False)

    def read(self, tokens: Sequence[int]) -> None:
        ids = (self._api.llama_token * len(tokens))(*tokens)
        if self._api.llama_decode(self._context, self._api.llama_batch_get_one(ids, len(tokens))):
            raise RuntimeError("llama.cpp failed to run the model")
        self._api.llama_synchronize(self._context)

    def generate(self, count: int) -> None:
        for _ in range(count):
            self.read([int(self.logits().argmax())])

    def logits(self) -> NDArray[np.float32]:
        pointer = self._api.llama_get_logits_ith(self._context, -1)
        return np.ctypeslib.as_array(pointer, (self._size,))
