"""The shared library shows the world its C API and nothing else."""

import os
import re
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
LIBRARY = Path(os.environ.get("FERRULE_BUILD", ROOT / "build/dev")) / "lib/libferrule.so"


def exported_symbols():
    listing = subprocess.check_output(["nm", "--dynamic", "--defined-only", LIBRARY], text=True)
    symbols = [line.split()[1:] for line in listing.splitlines()]
    # Kind "A" marks the name of a symbol version, which is neither code nor data.
    return {name.partition("@")[0] for kind, name in symbols if kind != "A"}


def declared_functions():
    # The one function of provider.h is for providers to define.
    headers = [path for path in (ROOT / "include/ferrule").glob("*.h") if path.name != "provider.h"]
    header = "".join(path.read_text("utf-8") for path in headers)
    code = re.sub(r"/\*.*?\*/", "", header, flags=re.S)
    return set(re.findall(r"\b(ferrule_\w+)\(", code))


def test_only_ferrule_symbols_are_exported():
    assert {name for name in exported_symbols() if not name.startswith("ferrule_")} == set()


def test_the_exports_are_exactly_the_functions_of_the_header():
    assert "ferrule_session_run" in declared_functions()
    assert exported_symbols() == declared_functions()
