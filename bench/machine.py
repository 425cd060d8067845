"""Facts about the machine that the benchmark runs on."""

from __future__ import annotations

import json
import os
import platform
import re
import subprocess
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True, order=True)
class Peak:
    gflops: float
    instruction_set: str


def measure_peak(program: Path, threads: int) -> Peak:
    """Runs the build of fma_peak.cpp."""
    return Peak(**json.loads(subprocess.check_output([str(program), str(threads)])))


def usable_threads() -> int:
    return len(os.sched_getaffinity(0))


def usable_cores() -> int:
    """Hardware threads that share a core count once."""
    files = [
        Path(f"/sys/devices/system/cpu/cpu{cpu}/topology/thread_siblings_list")
        for cpu in os.sched_getaffinity(0)
    ]
    return len({file.read_text() if file.exists() else file for file in files})


def describe_hardware() -> str:
    found = re.search(r"^model name\s*: (.+)$", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    processor = f"{found[1]}, " if found else ""
    system = f"{platform.system()} {platform.release()} on {platform.machine()}"
    return f"{processor}{usable_cores()} cores, {system}"
