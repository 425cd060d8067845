"""The library's `Decoder` and `DecoderState`, through driver/driver.cpp."""

import ctypes
import functools
import itertools
import json

import numpy as np
from testing_provider import BUILD

_IDS = itertools.count(1)


class DecoderError(Exception):
    pass


@functools.cache
def _entry():
    entry = ctypes.CDLL(str(BUILD / "testing/libdecoder_driver.so")).ferrule_drive_decoder
    entry.restype = ctypes.c_char_p
    entry.argtypes = [ctypes.c_char_p, ctypes.c_void_p]
    return entry


def call(verb, address=None, **arguments):
    request = json.dumps({"verb": verb, **arguments}, default=lambda array: array.tolist())
    reply = json.loads(_entry()(request.encode(), address))
    if "error" in reply:
        raise DecoderError(reply["error"])
    return reply["result"]


def mel_features(samples, bands, frames):
    memory = np.zeros(max(len(samples), bands * frames), np.float32)
    memory[: len(samples)] = samples
    call("mel", memory.ctypes.data, count=len(samples), bands=bands, frames=frames)
    return memory[: bands * frames].reshape(bands, frames)


class Handle:
    def __init__(self):
        self.id = next(_IDS)

    def __del__(self):
        call("release", id=self.id)


class Decoder(Handle):
    """Its settings and its report are attributes."""

    def __init__(self, path, providers=(), **options):
        super().__init__()
        providers = [(name, {k: str(v) for k, v in given.items()}) for name, given in providers]
        vars(self).update(call("load", id=self.id, path=str(path), providers=providers, **options))

    def start(self, rows=1, chunk_size=0):
        return State(self, rows, chunk_size)


class State(Handle):
    def __init__(self, decoder, rows, chunk_size):
        super().__init__()
        self.vocabulary = decoder.vocabulary
        call("start", id=self.id, decoder=decoder.id, rows=rows, chunk_size=chunk_size)

    def lengths(self):
        return call("lengths", id=self.id)

    def append(self, *tokens, cancelled=False):
        """Takes a list for each row."""
        call("append", id=self.id, tokens=tokens, cancelled=cancelled)
        return self

    def rewind(self, row, length):
        call("rewind", id=self.id, row=row, length=length)

    def reorder(self, sources):
        call("reorder", id=self.id, sources=sources)

    def logits(self):
        logits = np.empty((len(self.lengths()), self.vocabulary), np.float32)
        call("logits", logits.ctypes.data, id=self.id)
        return logits

    def best(self, count=1, with_sums=False):
        """The tokens and their logits as [rows, count], and the rows' log-sum-exps."""
        tokens, logits, sums = call("best", id=self.id, count=count, with_sums=with_sums)
        shape = (-1, min(count, self.vocabulary))
        return np.reshape(tokens, shape), np.reshape(logits, shape), np.array(sums)
