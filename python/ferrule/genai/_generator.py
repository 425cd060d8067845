"""The loop step by step, as onnxruntime-genai has it."""

import json
import threading
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ferrule import _native
from ferrule.genai._completion import set_option
from ferrule.genai._errors import as_runtime_error
from ferrule.genai._model import Model

# onnxruntime-genai's options that say nothing about the search, with their defaults.
_OTHER_OPTIONS = {"batch_size": 1.0, "past_present_share_buffer": 1.0, "diversity_penalty": 0.0}
_ENDED_BY_TOKEN = 1


class GeneratorParams:
    """A search. It begins with the model's own settings."""

    @as_runtime_error()
    def __init__(self, model: Model, /) -> None:
        self._search = _native.Search(model._model)
        self._others = dict(_OTHER_OPTIONS)
        self._context_length = model.info["context_length"]
        self._top_p: float | None = None

    @as_runtime_error()
    def set_search_options(self, **options: float) -> None:
        for name, value in options.items():
            if name in self._others:
                self._others[name] = float(value)
            else:
                set_option(self._search, name, value)
        self._top_p = options.get("top_p", self._top_p)
        if self._top_p == 0:
            # Beside top-k, onnxruntime-genai has 0 for no top-p.
            self._search.set("top_p", float(self.get_search_options()["top_k"] > 1))

    def get_search_options(self) -> dict[str, float]:
        options: dict[str, float] = json.loads(self._search.json()) | self._others
        if options["max_length"] < 0:
            options["max_length"] = self._context_length
        return {name: int(n) if n == int(n) else n for name, n in options.items()}

    def set_guidance(self, type: str, data: str, enable_ff_tokens: bool = False) -> None:
        raise RuntimeError("Ferrule does not implement guidance; mask tokens with set_logits")


class Generator:
    """Sequences that grow by a token at each step."""

    @as_runtime_error()
    def __init__(self, model: Model, params: GeneratorParams, /) -> None:
        self._model = model._model
        self._generator = _native.Generator(model._model, None)
        self._generator.start(params._search, [])
        self._batch_size = int(params._others["batch_size"])
        self._has_beams = params.get_search_options()["num_beams"] > 1
        self._has_encoder: bool = model.info["has_encoder"]
        tokens = model.info["pad_token"], *model.info["end_tokens"], 0
        self._pad: int = next(token for token in tokens if token is not None)
        self._pads: list[int] = []  # How many followed each prompt, as it was given.
        self._ended: set[int] = set()  # The sequences that had ended before the last step.
        self._run_width = 1  # How many tokens the model's last run was given.
        self._has_stepped = False  # Whether a token has been chosen since that run.
        self._replayer: _native.Generator | None = None
        self._control = _native.RunOptions()
        self._lock = threading.RLock()

    @contextmanager
    def _used(self) -> Iterator[_native.Generator]:
        with self._lock, as_runtime_error():
            yield self._generator

    def append_tokens(self, tokens: ArrayLike, /) -> None:
        """Runs the model on more tokens. A batch is padded on the right, or is a list of lists."""
        rows = self._rows(tokens)
        kept = [self._without_padding(row) for row in rows] if len(rows) > 1 else rows
        with self._used() as generator:
            is_source = self._has_encoder and generator.result_count() == 0
            generator.append(kept)
            pads = [len(row) - len(short) for row, short in zip(rows, kept, strict=True)]
            self._pads = [] if is_source else pads
            self._ended = set()
            generator.read(self._control)
            self._run_width, self._has_stepped = max(map(len, rows)), False

    def _rows(self, tokens: ArrayLike) -> list[list[int]]:
        if isinstance(tokens, list) and tokens and all(hasattr(row, "__len__") for row in tokens):
            arrays = [np.asarray(row) for row in tokens]
        else:
            array = np.asarray(tokens)
            count = len(array) if array.ndim == 2 else self._batch_size
            if array.size == 0 or count < 1 or array.size % count != 0:
                raise RuntimeError(f"{array.size} tokens do not make {count} equal rows")
            arrays = list(array.reshape(count, -1))
        if any(row.ndim != 1 or row.dtype.kind not in "iu" for row in arrays):
            raise TypeError("expected token ids, in one list or in a list for each sequence")
        return [row.tolist() for row in arrays]

    def _without_padding(self, row: list[int]) -> list[int]:
        length = len(row)
        while length > 1 and row[length - 1] == self._pad:
            length -= 1
        return row[:length]

    def generate_next_token(self) -> None:
        with self._used() as generator:
            ended = {i for i in range(generator.result_count()) if generator.progress(i)[1]}
            generator.step(self._control)
            self._ended = ended
            self._note_run(has_stepped=True)

    def _note_run(self, has_stepped: bool) -> None:
        """The logits after a chosen token take a run of that token alone."""
        if self._has_stepped:
            self._run_width = 1
        self._has_stepped = has_stepped

    def is_done(self) -> bool:
        with self._used() as generator:
            return generator.is_done()

    def get_next_tokens(self) -> NDArray[np.int32]:
        """The token that each sequence took last: an end token once, and padding after that."""
        with self._used() as generator:
            rows = range(generator.result_count())
            tokens = [self._pad if i in self._ended else generator.progress(i)[0] for i in rows]
            return np.array(tokens, np.int32)

    def get_sequence(self, index: int, /) -> NDArray[np.int32]:
        """The prompt and what follows it. Those of a batch are padded to one length."""
        with self._used() as generator:
            tokens, prompt_length, _ = generator.result(index)
            count = generator.result_count()
            if count > 1 and not self._has_beams:
                width = max(
                    len(ids) - first for ids, first, _ in map(generator.result, range(count))
                )
                last, ending = generator.progress(index)
                tail = [last] * (ending == _ENDED_BY_TOKEN) + [self._pad] * width
                tokens = (tokens + tail)[: prompt_length + width]
            pads = self._pads[index * len(self._pads) // count] if self._pads else 0
            tokens[prompt_length:prompt_length] = [self._pad] * pads
            return np.array(tokens, np.int32)

    def token_count(self) -> int:
        with self._used() as generator:
            return len(self.get_sequence(0)) if generator.result_count() > 0 else 0

    def get_logits(self) -> NDArray[np.float32]:
        """[rows, 1, vocabulary]: those for the next token."""
        with self._used() as generator:
            logits = generator.logits(self._control)[:, None].copy()
            self._note_run(has_stepped=False)
            return logits

    def set_logits(self, logits: ArrayLike, /) -> None:
        """The next token is chosen from these."""
        with self._used() as generator:
            own, given = generator.logits(self._control), np.asarray(logits)
            self._note_run(has_stepped=False)
            if given.size != own.size:
                raise RuntimeError(f"the logits have shape {own.shape}, but got {given.shape}")
            own[:] = given.reshape(own.shape)

    def get_output(self, name: str, /) -> NDArray[np.float32]:
        """[rows, tokens, vocabulary]: the logits after each token of the model's last run.

        A run keeps only those for the next token, so any others are computed again, one by one.
        """
        if name != "logits":
            raise RuntimeError(f'only "logits" can be read, not "{name}"')
        if self._has_encoder:
            raise RuntimeError("of an encoder-decoder model, only get_logits() gives logits")
        with self._used() as generator:
            if self._run_width == 1 and not self._has_stepped:
                return self.get_logits()
            if generator.result_count() > 1 or self._has_beams:
                raise RuntimeError(
                    "the logits of the last run can be read for one sequence, not for a batch or "
                    "for beams: get_logits() gives those for the next token"
                )
            tokens = generator.result(0)[0]
            if self._has_stepped and generator.progress(0)[1] != _ENDED_BY_TOKEN:
                tokens.pop()
            return self._replay(tokens, self._run_width)[None]

    def _replay(self, tokens: list[int], count: int) -> NDArray[np.float32]:
        """The logits after each of the last `count` tokens, from a cache of their own."""
        search = _native.Search(self._model)
        for name, value in {"num_beams": 1, "num_return_sequences": 1, "max_length": -1}.items():
            search.set(name, value)
        self._replayer = self._replayer or _native.Generator(self._model, None)
        rows = []
        for length in range(len(tokens) - count + 1, len(tokens) + 1):
            self._replayer.start(search, [tokens[:length]])
            rows.append(self._replayer.logits(self._control)[0].copy())
        return np.stack(rows)

    def rewind_to(self, length: int, /) -> None:
        if length < 0:
            raise RuntimeError(f"cannot rewind to {length} tokens")
        with self._used() as generator:
            generator.rewind(length)
            self._pads, self._ended = [], set()
            self._run_width, self._has_stepped = 1, False

    def set_runtime_option(self, key: str, value: str, /) -> None:
        """With "terminate_session" at "1", the model does not run. Any thread may set it."""
        if key != "terminate_session" or value not in ("0", "1"):
            raise RuntimeError(f'there is no runtime option "{key}" = "{value}"')
        self._control.set_cancelled(value == "1")
