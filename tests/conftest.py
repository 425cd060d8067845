import os

# ONNX Runtime, the second opinion in tests, otherwise reports its use to its makers.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
