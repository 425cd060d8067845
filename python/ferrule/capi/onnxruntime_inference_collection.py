"""Where onnxruntime defines its session and value classes."""

from ferrule import InferenceSession, IOBinding, OrtDevice, OrtValue, SparseTensor

__all__ = ["IOBinding", "InferenceSession", "OrtDevice", "OrtValue", "Session", "SparseTensor"]

Session = InferenceSession
