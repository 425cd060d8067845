"""Makes `import onnxruntime` yield Ferrule, whether or not the real package is installed.

    import ferrule.compat
    ferrule.compat.install()

Or, with no change to the program: `python -m ferrule.compat SCRIPT`. `onnxruntime_genai` likewise
yields `ferrule.genai`.
"""

import importlib
import os
import sys
import warnings

from ferrule._report import Usage, usage

__all__ = ["ONNXRUNTIME_VERSION", "Usage", "install", "is_installed", "usage"]

ONNXRUNTIME_VERSION = "1.32.0"
"""The release whose interface Ferrule follows. The stand-in gives it as its own version."""

IMPORT_PATH = os.path.join(os.path.dirname(os.path.abspath(__file__)), "import_path")


def is_installed() -> bool:
    """Whether the `onnxruntime` that this process has imported is Ferrule."""
    return hasattr(sys.modules.get("onnxruntime"), "__ferrule_version__")


def install() -> None:
    """Takes effect in this process and in the Python processes that it starts from now on.

    It puts a folder first on `sys.path` and on PYTHONPATH. The folder holds a package called
    `onnxruntime` and its distribution metadata, so every way of looking for one finds it.
    The metadata is an .egg-info folder, because a wheel cannot carry a second .dist-info.
    """
    sys.path[:] = [IMPORT_PATH, *(entry for entry in sys.path if entry != IMPORT_PATH)]
    inherited = os.environ.get("PYTHONPATH")
    others = (
        [entry for entry in inherited.split(os.pathsep) if entry != IMPORT_PATH]
        if inherited
        else []
    )
    os.environ["PYTHONPATH"] = os.pathsep.join([IMPORT_PATH, *others])
    if is_installed():
        return
    if sys.modules.get("onnxruntime") is not None:
        warnings.warn(
            "onnxruntime was imported before ferrule.compat.install(). "
            "The modules that imported it go on using it, not Ferrule.",
            stacklevel=2,
        )
    for name in list(sys.modules):
        if name.partition(".")[0] in ("onnxruntime", "onnxruntime_genai"):
            del sys.modules[name]
    importlib.import_module("onnxruntime")
