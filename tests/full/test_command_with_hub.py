"""The command on a model that it really fetches."""

import json
import os
import subprocess
import sys

import numpy as np
import onnxruntime
from huggingface_hub import hf_hub_download

REPOSITORY = "Xenova/all-MiniLM-L6-v2"


def ferrule(*arguments):
    command = [os.environ["FERRULE_COMMAND"], *arguments, "--json"]
    return json.loads(
        subprocess.check_output(command, env={**os.environ, "FERRULE_PYTHON": sys.executable})
    )


def test_minilm_from_the_hub_matches_onnxruntime(tmp_path):
    ids = np.array([[101, 7592, 2088, 102], [101, 7592, 102, 0]])
    feeds = {"input_ids": ids, "attention_mask": np.sign(ids), "token_type_ids": 0 * ids}
    np.savez(tmp_path / "tokens.npz", **feeds)
    [output] = ferrule("run", f"hf:{REPOSITORY}", tmp_path / "tokens.npz")["outputs"]

    peer = onnxruntime.InferenceSession(hf_hub_download(REPOSITORY, "onnx/model.onnx"))
    [expected] = peer.run(None, feeds)
    np.testing.assert_allclose(output["data"], expected, rtol=0, atol=1e-4 * abs(expected).max())


def test_minilm_runs_on_made_up_inputs():
    report = ferrule("bench", f"hf:{REPOSITORY}", "--shape", "input_ids=2x16", "--runs", "2")
    assert [entry["shape"] for entry in report["inputs"]] == [[2, 16]] * 3
