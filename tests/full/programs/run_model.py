"""run_model.py RESULTS.npz MODEL INPUTS.npz...: runs a model on each file of inputs."""

import sys

import numpy as np
import onnxruntime

results_file, model, *input_files = sys.argv[1:]
options = onnxruntime.SessionOptions()
# Without this, ONNX Runtime's 8-bit products may saturate on processors that lack VNNI.
options.add_session_config_entry("session.x64quantprecision", "1")
session = onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
names = [output.name for output in session.get_outputs()]

results = {}
for index, input_file in enumerate(input_files):
    outputs = session.run(names, dict(np.load(input_file)))
    results |= {f"{index}/{name}": output for name, output in zip(names, outputs, strict=True)}
np.savez(results_file, **results)
