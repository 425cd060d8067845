"""Stands in for `onnxruntime.backend`."""

from ferrule.backend import *  # noqa: F403
