import os
import sys

# ONNX Runtime and OpenVINO's Python package otherwise report their use to their makers.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
sys.modules["openvino_telemetry"] = None
