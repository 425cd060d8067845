"""The instruction set is chosen once in a process, so each is tested in a process of its own."""

import json
import os
import platform
import subprocess
import sys
from pathlib import Path

import pytest

TESTS = Path(__file__).parents[1]

TUNED_KERNELS = {
    "packed product",
    "block product",
    "block gather",
    "matrix product",
    "direct convolution",
    "depthwise convolution",
    "scattered convolution",
    "convolution chain",
    "transposed convolution",
    "Winograd F(2,3)",
    "Winograd F(4,3)",
    "pool",
    "reduction",
    "softmax",
    "norm",
    "group norm",
    "formula",
    "attention",
    "to channels last",
    "to channels first",
}


def instruction_sets():
    flags = set(Path("/proc/cpuinfo").read_text().split())
    if platform.machine() == "aarch64":
        return ["neon", "neon-dot"] if "asimddp" in flags else ["neon"]
    needs = {
        "baseline": set(),
        "ssse3": {"ssse3"},
        "avx2": {"avx2", "fma", "f16c", "bmi2"},
        "avx2-vnni": {"avx2", "avx_vnni"},
        "avx512-vnni": {"avx512vl", "avx512_vnni"},
        "avx512": {"avx512f", "avx512vl", "avx512dq", "avx512bw"},
    }
    return [name for name, needed in needs.items() if needed <= flags]


def python_with(instruction_set, *arguments):
    path = os.pathsep.join([str(TESTS), os.environ.get("PYTHONPATH", "")])
    settings = {"FERRULE_ISA": instruction_set, "FERRULE_THREADS": "3", "PYTHONPATH": path}
    command = [sys.executable, *arguments]
    return subprocess.run(command, env=os.environ | settings, capture_output=True, text=True)


@pytest.mark.parametrize("name", instruction_sets())
def test_tuned_kernels_match_portable_ones_on_any_number_of_threads(name):
    result = python_with(name, TESTS / "cpu/tuned_cases.py")
    assert result.returncode == 0, result.stderr
    unused = {"scattered convolution"} if name == "baseline" else set()  # It needs vectors.
    assert set(json.loads(result.stdout)) >= TUNED_KERNELS - unused


def test_an_unknown_instruction_set_is_an_error_that_lists_the_known_ones():
    result = python_with("mmx", TESTS / "cpu/tuned_cases.py")
    message = result.stderr.splitlines()[-1]
    assert all(name in message for name in ["FERRULE_ISA", "mmx", *instruction_sets()])
