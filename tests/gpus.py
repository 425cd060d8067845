"""The GPU provider under test, which FERRULE_TEST_GPU names.

By default it is WebGPU, on a software driver if there is no other. `make test-cuda` runs the same
tests on CUDA's emulator, and `make bench SUITE=gpu` on real devices.
"""

import os

from testing_provider import BUILD

NAME = os.environ.get("FERRULE_TEST_GPU", "webgpu")
LIBRARY = BUILD / f"lib/libferrule_{NAME}.so"
OPTIONS = {"allow_software": 1}
IS_EMULATED = NAME == "cuda" and "testing/cuda" in os.environ.get("LD_LIBRARY_PATH", "")

# Mesa's Vulkan layer otherwise complains on standard error.
os.environ.setdefault("XDG_RUNTIME_DIR", "/nonexistent")


def gpu(**options):
    """An entry for a session's list of providers."""
    return (str(LIBRARY), OPTIONS | options)
