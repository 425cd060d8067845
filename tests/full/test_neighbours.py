"""The wheel shares a process with libraries that bring their own protobuf, threads and codecs."""

import itertools
import os
import subprocess
import sys

import pytest
from installing import ROOT, run

USES = {
    "ferrule": """
import ferrule, ferrule._audio, os
assert ferrule.__file__.startswith(os.getcwd())
results.append(ferrule.InferenceSession(path).run(None, {"image": image})[0])
""",
    "onnxruntime": """
import onnxruntime
results.append(onnxruntime.InferenceSession(path).run(None, {"image": image})[0])
""",
    "torch": """
import torch
assert (torch.ones(300, 300) @ torch.ones(300, 300)).max() == 300
""",
    "protobuf": """
import google.protobuf.descriptor_pb2, onnx
onnx.checker.check_model(onnx.load(path))
""",
}
START = f"""
import numpy as np
path, results = {str(ROOT / "examples/digits/model.onnx")!r}, []
image = np.random.default_rng(0).random((2, 1, 8, 8), np.float32)
"""
END = "np.testing.assert_allclose(results[1:], results[:-1], atol=1e-5)"


@pytest.fixture(scope="module")
def packages(tmp_path_factory, wheel):
    folder = tmp_path_factory.mktemp("packages")
    run(sys.executable, "-m", "zipfile", "--extract", wheel, folder, cwd=folder)
    return folder


@pytest.mark.parametrize("order", list(itertools.permutations(USES)), ids=" ".join)
def test_in_any_order(packages, order):
    code = START + 2 * "".join(USES[name] for name in order) + END
    environment = os.environ | {"PYTHONPATH": str(packages)}
    subprocess.run(
        [sys.executable, "-c", code], cwd=packages, env=environment, check=True, timeout=300
    )
