"""Text to token ids and back."""

import json
import os
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ferrule import _hub, _native
from ferrule.genai._errors import as_runtime_error
from ferrule.genai._tensor import Tensor

if TYPE_CHECKING:
    from ferrule.genai._model import Model

_Objects = str | Sequence[Mapping[str, Any]]
_FLAGS = {"true": True, "1": True, "false": False, "0": False}


def _ids(tokens: ArrayLike) -> list[int]:
    array = np.asarray(tokens)
    if array.ndim != 1 or (array.size > 0 and array.dtype.kind not in "iu"):
        raise TypeError(f"expected a list of token ids, got {array.dtype} of shape {array.shape}")
    return list(array.tolist())


def _as_json(value: _Objects) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _texts(texts: str | Sequence[str]) -> Sequence[str]:
    return [texts] if isinstance(texts, str) else texts


def _padded(rows: Sequence[Sequence[int]], filler: int, dtype: type) -> NDArray[Any]:
    array: NDArray[Any] = np.full((len(rows), max(map(len, rows), default=0)), filler, dtype)
    for index, row in enumerate(rows):
        array[index, : len(row)] = row
    return array


class TokenizerStream:
    """Decodes tokens one at a time, into whole characters. `Tokenizer.create_stream` makes one."""

    def __init__(self, stream: _native.TokenStream) -> None:
        self._stream = stream

    @as_runtime_error()
    def decode(self, token: int | np.integer[Any], /) -> str:
        """The text that this token settles, which may be none."""
        return self._stream.push(int(token))

    @as_runtime_error()
    def finish(self) -> str:
        """The text that was held back. The stream then takes no more tokens."""
        return self._stream.finish()

    @property
    def stopped(self) -> bool:
        """Whether a stop string has occurred."""
        return self._stream.stopped()


class Tokenizer:
    """A model's tokenizer: a Hugging Face tokenizer.json, with the settings beside it.

    As in onnxruntime-genai, encoding adds no special tokens and decoding skips them, until
    `update_options` says otherwise.
    """

    @as_runtime_error()
    def __init__(self, source: "Model | str | os.PathLike[str]", /) -> None:
        """`source` is a model, its folder, the file or `hf:OWNER/REPO`."""
        self._info: dict[str, Any] = (
            {"folder": source} if isinstance(source, str | os.PathLike) else source.info
        )
        path = os.fsdecode(self._info["folder"])
        local = _hub.resolve_tokenizer(path) if path.startswith(_hub.PREFIX) else path
        self._tokenizer = _native.Tokenizer(os.fsencode(local))
        self._options = {"add_special_tokens": False, "skip_special_tokens": True}

    def update_options(self, **options: bool | str) -> None:
        """Sets `add_special_tokens` or `skip_special_tokens`, to a bool or to "true" or "false"."""
        for name, value in options.items():
            if name not in self._options:
                raise RuntimeError(f'the option "{name}" is not one of {", ".join(self._options)}')
            if str(value).lower() not in _FLAGS:
                raise RuntimeError(f'the option "{name}" must be true or false, got {value!r}')
            self._options[name] = _FLAGS[str(value).lower()]

    def _special_id(self, *names: str) -> int:
        ids = (self._tokenizer.special_id(name) for name in names)
        return next((token for token in ids if token is not None), -1)

    @property
    def bos_token_id(self) -> int:
        """-1 if there is none."""
        return self._special_id("bos_token")

    @property
    def eos_token_ids(self) -> NDArray[np.int32]:
        token = self._special_id("eos_token")
        return np.array(self._info.get("end_tokens") or [token] * (token >= 0), np.int32)

    @property
    def pad_token_id(self) -> int:
        """That of the padding token, or else of the end token, or else 0."""
        own = self._info.get("pad_token"), *self._info.get("end_tokens", ())
        tokens = *own, self._special_id("pad_token", "eos_token"), 0
        return next(int(token) for token in tokens if token is not None and token >= 0)

    @property
    def vocab_size(self) -> int:
        """One more than the highest id."""
        return self._tokenizer.size()

    def to_token_id(self, token: str, /) -> int:
        """-1 for a token that is not in the vocabulary."""
        found = self._tokenizer.find(token)
        return -1 if found is None else found

    def to_token(self, token_id: int | np.integer[Any], /) -> str | None:
        """A token as the vocabulary spells it."""
        return self._tokenizer.token(int(token_id))

    @as_runtime_error()
    def encode(self, text: str | bytes, /) -> NDArray[np.int32]:
        ids, _ = self._tokenizer.encode(text, None, 0, self._options["add_special_tokens"])
        return np.array(ids, np.int32)

    def encode_batch(self, texts: Sequence[str], /) -> Tensor:
        """One row for each text, padded on the right."""
        rows = [self.encode(text).tolist() for text in _texts(texts)]
        return Tensor(_padded(rows, self.pad_token_id, np.int32))

    @as_runtime_error()
    def encode_inputs(
        self,
        texts: str | Sequence[str],
        pairs: str | Sequence[str] | None = None,
        *,
        max_length: int | None = None,
    ) -> dict[str, NDArray[np.int64]]:
        """What an encoder such as BERT takes: `input_ids`, `attention_mask` and `token_type_ids`.

        Each row has its special tokens, is cut to `max_length` (by default the model's, and with 0
        not at all) and is padded on the right.
        """
        firsts = _texts(texts)
        seconds: Sequence[str | None] = [None] * len(firsts) if pairs is None else _texts(pairs)
        if len(seconds) != len(firsts):
            raise ValueError(f"there are {len(firsts)} texts but {len(seconds)} pairs")
        limit = self._tokenizer.max_length() if max_length is None else max_length
        rows = [
            self._tokenizer.encode(*two, limit, True) for two in zip(firsts, seconds, strict=True)
        ]
        return {
            "input_ids": _padded([ids for ids, _ in rows], self.pad_token_id, np.int64),
            "attention_mask": _padded([[1] * len(ids) for ids, _ in rows], 0, np.int64),
            "token_type_ids": _padded([types for _, types in rows], 0, np.int64),
        }

    @as_runtime_error()
    def decode(self, tokens: ArrayLike, /) -> str:
        return self._tokenizer.decode(_ids(tokens), not self._options["skip_special_tokens"])

    def decode_batch(self, tokens: ArrayLike, /) -> list[str]:
        return [self.decode(row) for row in np.asarray(tokens)]

    @as_runtime_error()
    def create_stream(
        self, *, stop: str | Sequence[str] = (), context: ArrayLike = ()
    ) -> TokenizerStream:
        """The text ends before the first `stop` string. `context` holds the tokens that came
        before, such as a prompt: a first word keeps the space that parts it from them."""
        keep = not self._options["skip_special_tokens"]
        return TokenizerStream(
            _native.TokenStream(self._tokenizer, keep, list(_texts(stop)), _ids(context))
        )

    @as_runtime_error()
    def apply_chat_template(
        self,
        messages: _Objects,
        *,
        template_str: str | None = None,
        tools: _Objects | None = None,
        add_generation_prompt: bool = True,
        **variables: object,
    ) -> str:
        """Renders a conversation as `transformers` does. `messages` and `tools` are lists, or the
        same as JSON. Other keywords, such as `enable_thinking`, go to the template."""
        return self._tokenizer.render_chat(
            _as_json(messages),
            "" if tools is None else _as_json(tools),
            json.dumps(variables, ensure_ascii=False),
            template_str or "",
            add_generation_prompt,
        )
