"""Running a generator to its end, for `Model.generate` and `Model.chat`."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np

from ferrule import _native
from ferrule.genai._errors import as_runtime_error

# By `ferrule_ending`.
_ENDINGS = ("", "end_token", "stop_string", "length")


class Completion(str):
    """The text that follows a prompt."""

    tokens: list[int]
    """Its ids, without an end token."""
    ending: str
    """One of "end_token", "stop_string" and "length"."""
    score: float
    """In a beam search, its log-probability with the length penalty."""


def set_option(search: _native.Search, name: str, value: object) -> None:
    if name == "early_stopping" and value == "never":
        value = 2
    if not isinstance(value, int | float | np.number | np.bool_):
        raise TypeError(f"the search option {name} takes a number, not {value!r}")
    search.set(name, float(value))


def make_search(model: _native.LanguageModel, options: Mapping[str, Any]) -> _native.Search:
    given = {name: value for name, value in options.items() if value is not None}
    search = _native.Search(model)
    stops = given.pop("stop", ())
    for stop in [stops] if isinstance(stops, str) else stops:
        search.add_stop_string(stop)
    if "eos_token_id" in given:
        search.set_end_tokens(np.ravel(given.pop("eos_token_id")).tolist())
    if "seed" in given:
        given["random_seed"] = given.pop("seed")
    # Whoever sets one of these means it, whichever the model would do by itself.
    if given.keys() & {"temperature", "top_k", "top_p", "min_p"}:
        given.setdefault("do_sample", True)
    elif given.get("num_beams", 1) != 1:
        given.setdefault("do_sample", False)
    for name, value in given.items():
        set_option(search, name, value)
    return search


def complete(generator: _native.Generator) -> list[Completion]:
    while generator.result_count() > 0 and not generator.is_done():
        generator.step(None)
    completions = []
    for index in range(generator.result_count()):
        completion = Completion(generator.text(index, 0).decode())
        tokens, prompt_length, completion.score = generator.result(index)
        completion.tokens = tokens[prompt_length:]
        completion.ending = _ENDINGS[generator.progress(index)[1]]
        completions.append(completion)
    return completions


def stream_text(
    generator: _native.Generator, has_beams: bool, when_over: Callable[[], None]
) -> Iterator[str]:
    """With beams, nothing is settled before the end."""
    given_out = 0
    try:
        while not generator.is_done():
            with as_runtime_error():
                generator.step(None)
            piece = generator.text(0, given_out) if generator.is_done() or not has_beams else b""
            given_out += len(piece)
            if piece:
                yield piece.decode()
    finally:
        when_over()
