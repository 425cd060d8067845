"""Ferrule, standing in for onnxruntime. See `ferrule.compat`."""

import sys

import ferrule
from ferrule import *  # noqa: F403
from ferrule import capi, compat
from ferrule.compat import _offline_tools, _pybind_state

# Programs compare the version with onnxruntime's releases to learn what they may call.
__version__ = version = compat.ONNXRUNTIME_VERSION
__ferrule_version__ = ferrule.__version__
package_name = "onnxruntime"
cuda_version = ""


def get_version_string() -> str:  # type: ignore[no-redef]
    return __version__


vars(capi)["_pybind_state"] = _pybind_state
sys.modules[f"{__name__}.capi"] = capi
sys.modules.update(
    (f"{__name__}.capi.{name}", vars(capi)[name]) for name in (*capi.__all__, "_pybind_state")
)
sys.meta_path.append(_offline_tools.ToolFinder)
