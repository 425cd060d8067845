"""Where onnxruntime keeps its exceptions, beside most of its other names."""

from ferrule import *  # noqa: F403
from ferrule.errors import *  # noqa: F403
