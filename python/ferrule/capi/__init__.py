"""The modules inside `onnxruntime.capi` from which programs import."""

from ferrule.capi import onnxruntime_inference_collection, onnxruntime_pybind11_state

__all__ = ["onnxruntime_inference_collection", "onnxruntime_pybind11_state"]
