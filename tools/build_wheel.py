#!/usr/bin/env python3
"""Builds the wheel, and has auditwheel copy into it the libraries that a system may lack."""

from __future__ import annotations

import argparse
import os
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]

# The providers take these from the packages that the extras install.
LEFT_OUT = ("libopenvino*", "libtbb*", "libwgpu_native*")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="where the wheel goes")
    folder = parser.parse_args().folder
    with tempfile.TemporaryDirectory() as scratch:
        build = [sys.executable, "-m", "pip", "wheel", "--no-deps", "--wheel-dir", scratch]
        subprocess.run([*build, ROOT], check=True)
        (plain,) = Path(scratch).glob("*.whl")
        repair = [sys.executable, "-m", "auditwheel", "repair", str(plain), "-w", str(folder)]
        repair += [f"--exclude={pattern}" for pattern in LEFT_OUT]
        with_patchelf = os.pathsep.join([sysconfig.get_path("scripts"), os.environ["PATH"]])
        subprocess.run(repair, env=os.environ | {"PATH": with_patchelf}, check=True)


if __name__ == "__main__":
    main()
