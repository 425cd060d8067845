"""A loaded language model, and the calls that generate in one line."""

import copy
import json
import operator
import os
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any, Literal, overload

from ferrule import _hub, _loading, _native
from ferrule._options import SessionOptions
from ferrule._providers import Providers, choose_providers
from ferrule.genai._completion import Completion, complete, make_search, stream_text
from ferrule.genai._config import Config
from ferrule.genai._errors import as_runtime_error
from ferrule.genai._tokenizer import Tokenizer
from ferrule.genai._transcript import (
    SAMPLE_RATE,
    Audio,
    Segment,
    Transcript,
    collect,
    set_options,
    stream_segments,
)

Prompt = str | Sequence[int]
Messages = Sequence[Mapping[str, Any]]


def _check_prompt(prompt: object) -> None:
    """Refuses what would otherwise pass for a list of ids or of texts."""
    if isinstance(prompt, bytes | bytearray):
        raise TypeError("a prompt is a str or a list of token ids, not bytes: decode it first")
    if isinstance(prompt, Mapping):
        raise TypeError("a prompt is a str or a list of token ids: give messages to Model.chat")


class Model:
    """A language model. Any number of threads and generators may use it at once.

    `source` is a `Config`, or the arguments of one. `providers` and `sess_options` are as for an
    `InferenceSession`.
    """

    info: dict[str, Any]
    """What was loaded and why, as generate.h lists it."""

    @as_runtime_error()
    def __init__(
        self,
        source: Config | str | os.PathLike[str],
        /,
        *,
        variant: str | None = None,
        weights: str | None = None,
        providers: Providers | None = None,
        sess_options: SessionOptions | None = None,
    ) -> None:
        config = copy.copy(source) if isinstance(source, Config) else Config(source)
        variant, weights = variant or config.variant or "", weights or config.weights or ""
        if providers is None:
            providers = [
                (name, config._provider_options.get(name, {})) for name in config._providers
            ] or (sess_options._providers if sess_options else [])
        environment, options = _loading.prepare(
            sess_options or SessionOptions(), choose_providers(providers, None)
        )
        path, choice = config.path, {}
        if path.startswith(_hub.PREFIX):
            files = _hub.list_files(path)
            choice = json.loads(_native.choose_variant_json(files, variant, weights, options, path))
            path, variant = str(_hub.fetch_files(path, choice["files"])), choice["graph"]
        self._model = _native.LanguageModel(
            environment, os.fsencode(path), variant, weights, options, config._overlays
        )
        self.info = json.loads(self._model.json())
        self.info["variant_reason"] = choice.get("reason", self.info["variant_reason"])
        self._idle: list[_native.Generator] = []

    @property
    def type(self) -> str:
        return str(self.info["type"])

    @property
    def device_type(self) -> str:
        return "CPU" if self.info["device"] in ("cpu", "host") else str(self.info["device"])

    @cached_property
    def tokenizer(self) -> Tokenizer:
        return Tokenizer(self)

    @overload
    def generate(
        self, prompt: Prompt, *, stream: Literal[True], **options: Any
    ) -> Iterator[str]: ...
    @overload
    def generate(self, prompt: Prompt | Sequence[Prompt], **options: Any) -> Any: ...
    @as_runtime_error()
    def generate(
        self, prompt: Prompt | Sequence[Prompt], *, stream: bool = False, **options: Any
    ) -> Completion | list[Completion] | Iterator[str]:
        """Continues a text or a list of token ids, and returns what follows it.

        That is a list for a list of prompts or with `num_return_sequences`, and with `stream` an
        iterator over pieces. `options` are those of the search, `stop`, `seed` and `eos_token_id`.
        """
        _check_prompt(prompt)
        is_batch = not isinstance(prompt, str) and all(hasattr(one, "__len__") for one in prompt)
        prompts: Sequence[Any] = prompt if is_batch else [prompt]
        rows = [self._encode(one) for one in prompts]
        return self._answer(rows, make_search(self._model, options), stream, is_batch)

    @overload
    def chat(
        self, messages: str | Messages, *, stream: Literal[True], **options: Any
    ) -> Iterator[str]: ...
    @overload
    def chat(self, messages: str | Messages, **options: Any) -> Any: ...
    @as_runtime_error()
    def chat(
        self,
        messages: str | Messages,
        *,
        stream: bool = False,
        tools: Messages | None = None,
        template_variables: Mapping[str, Any] | None = None,
        **options: Any,
    ) -> Completion | list[Completion] | Iterator[str]:
        """Answers a conversation, or one message from the user. The rest is as for `generate`.

        The turns that the last call has read are not read again.
        """
        if isinstance(messages, str):
            messages = [{"role": "user", "content": messages}]
        text = self.tokenizer.apply_chat_template(messages, tools=tools, **template_variables or {})
        ids, _ = self.tokenizer._tokenizer.encode(text, None, 0, False)
        # Some models name the end of a turn only in their tokenizer's settings.
        turn_end = self.tokenizer._tokenizer.special_id("eos_token")
        ends = {end for end in (*self.info["end_tokens"], turn_end) if end is not None}
        search = make_search(self._model, {"eos_token_id": sorted(ends)} | options)
        return self._answer([ids], search, stream, is_batch=False)

    @overload
    def transcribe(
        self, audio: Audio, *, stream: Literal[True], **options: Any
    ) -> Iterator[Segment]: ...
    @overload
    def transcribe(self, audio: Audio, **options: Any) -> Any: ...
    @as_runtime_error()
    def transcribe(
        self,
        audio: Audio,
        *,
        sample_rate: float = SAMPLE_RATE,
        stream: bool = False,
        **options: Any,
    ) -> Transcript | Iterator[Segment]:
        """With Whisper, turns a WAV, FLAC, MP3 or Ogg file, or an array of samples, into text.

        With `stream`, the segments come as they are found. docs/speech.md lists the `options`.
        """
        transcriber = _native.Transcriber(self._model, self.tokenizer._tokenizer)
        set_options(transcriber, options)
        segments = stream_segments(transcriber, audio, sample_rate)
        return segments if stream else collect(segments)

    def _encode(self, prompt: Prompt) -> list[int]:
        _check_prompt(prompt)
        if not isinstance(prompt, str):
            return [operator.index(token) for token in prompt]
        ids, _ = self.tokenizer._tokenizer.encode(prompt, None, 0, True)
        begin = self.info["begin_token"]
        return ids or ([] if begin is None else [begin])

    def _answer(
        self, prompts: list[list[int]], search: _native.Search, stream: bool, is_batch: bool
    ) -> Completion | list[Completion] | Iterator[str]:
        try:
            generator = self._idle.pop()
        except IndexError:
            generator = _native.Generator(self._model, self.tokenizer._tokenizer)
        generator.start(search, prompts)
        if stream and generator.result_count() != 1:
            raise ValueError("only one sequence can be streamed")

        def keep() -> None:
            self._idle[:] = [generator]

        if stream:
            return stream_text(generator, json.loads(search.json())["num_beams"] > 1, keep)
        results = complete(generator)
        keep()
        return results if is_batch or len(results) > 1 else results[0]
