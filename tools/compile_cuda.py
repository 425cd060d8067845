#!/usr/bin/env python3
"""Compiles with NVRTC every CUDA kernel that the tests have run. It needs no GPU."""

from __future__ import annotations

import argparse
import ctypes
import os
import re
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ARCHITECTURES = ("sm_80", "sm_90")


def load_nvrtc(build: Path) -> ctypes.CDLL:
    """The one that belongs to the headers of the build."""
    cache = (build / "CMakeCache.txt").read_text(encoding="utf-8")
    headers = re.search(r"^CUDA_INCLUDE_DIR:\w+=(.+)$", cache, re.MULTILINE)
    found = sorted(Path(headers[1]).parent.glob("lib*/libnvrtc.so.*")) if headers else []
    return ctypes.CDLL(str(found[0]) if found else "libnvrtc.so")


def complaint(nvrtc: ctypes.CDLL, kernel: Path, architecture: str) -> str:
    """Empty if it compiles."""
    passed = kernel.with_suffix(f".{architecture}")
    if passed.exists():  # A kernel's name is the hash of its text.
        return ""
    program, size = ctypes.c_void_p(), ctypes.c_size_t()
    text, name = kernel.read_bytes(), os.fsencode(kernel)
    nvrtc.nvrtcCreateProgram(ctypes.byref(program), text, name, 0, None, None)
    options = (ctypes.c_char_p * 1)(f"--gpu-architecture={architecture}".encode())
    status = nvrtc.nvrtcCompileProgram(program, 1, options)
    nvrtc.nvrtcGetProgramLogSize(program, ctypes.byref(size))
    log = ctypes.create_string_buffer(size.value + 1)
    nvrtc.nvrtcGetProgramLog(program, log)
    nvrtc.nvrtcDestroyProgram(ctypes.byref(program))
    if status:
        return f"{kernel} for {architecture}, status {status}:\n{log.value.decode()}"
    passed.touch()
    return ""


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="the build folder")
    build = parser.parse_args().build
    kernels = sorted((build / "testing/kernels").glob("*.cu"))
    if not kernels:
        sys.exit("there are no kernels yet: run `make test-cuda`")
    nvrtc = load_nvrtc(build)
    jobs = [(kernel, architecture) for kernel in kernels for architecture in ARCHITECTURES]
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        complaints = [text for text in pool.map(lambda job: complaint(nvrtc, *job), jobs) if text]
    print(*complaints, sep="\n", end="")
    print(f"{len(kernels)} kernels for {' and '.join(ARCHITECTURES)}: {len(complaints)} complaints")
    return 1 if complaints else 0


if __name__ == "__main__":
    sys.exit(main())
