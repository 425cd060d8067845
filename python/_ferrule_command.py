"""The console script `ferrule`. It lies outside the package so that it starts without NumPy."""

import importlib.util
import os
import signal
import sys


def main() -> None:
    """Replaces this process with the command that the wheel carries."""
    package = importlib.util.find_spec("ferrule")
    folders = package.submodule_search_locations if package else None
    for folder in folders or ():
        command = os.path.join(folder, "bin", "ferrule")
        if os.path.isfile(command):
            # Python ignores these signals, and a new program would inherit that.
            for ignored in (signal.SIGPIPE, signal.SIGXFSZ):
                signal.signal(ignored, signal.SIG_DFL)
            python = os.environ.get("FERRULE_PYTHON") or sys.executable
            environment = {**os.environ, "FERRULE_PYTHON": python}
            os.execve(command, ["ferrule", *sys.argv[1:]], environment)
    sys.exit("ferrule: the package holds no bin/ferrule. Install it again.")
