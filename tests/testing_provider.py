"""The provider for tests, whose options are in providers/testing/options.h.

provider = Provider()
session = ferrule.InferenceSession(model, providers=[provider(ops="Add,Mul", min_ops=2)])
assert provider.counts()["compiles"] == 1
"""

import ctypes
import itertools
import os
import shutil
import tempfile
from pathlib import Path

BUILD = Path(os.environ.get("FERRULE_BUILD", Path(__file__).resolve().parents[1] / "build/dev"))
LIBRARY = BUILD / "testing/libferrule_testing.so"
EXAMPLE = BUILD / "lib/libferrule_example.so"

_COPIES = tempfile.TemporaryDirectory(prefix="ferrule-providers-")


class Provider:
    """A copy of the library under a name of choice. Its counts start at zero."""

    def __init__(self, name="testing"):
        self.name = name
        self.path = os.path.join(tempfile.mkdtemp(dir=_COPIES.name), f"libferrule_{name}.so")
        shutil.copy(LIBRARY, self.path)

    def __call__(self, **options):
        """An entry for a session's list of providers."""
        return (self.path, options)

    def counts(self):
        """All that providers/testing/counters.cpp names, in this process."""
        read = ctypes.CDLL(self.path).ferrule_testing_counter
        read.restype = ctypes.c_char_p
        value = ctypes.c_int64()
        names = (read(ctypes.c_size_t(index), ctypes.byref(value)) for index in itertools.count())
        return {name.decode(): value.value for name in itertools.takewhile(bool, names)}

    def live_objects(self):
        """The kinds of object that have not been released, with their numbers."""
        return {name: n for name, n in self.counts().items() if name.startswith("live_") and n}
