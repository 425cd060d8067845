"""The tiny models' graphs mean what their NumPy says, by ONNX Runtime's account."""

import numpy as np
import onnxruntime
import pytest
from tiny_models import EXPORT_NAMES, EXPORTS


def run(path, tokens, start, pasts, model):
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 3
    session = onnxruntime.InferenceSession(path, options)
    empty = np.zeros((1, model.cache_heads, 0, model.head_size), np.float32)
    offered = {
        "input_ids": np.array([tokens]),
        "attention_mask": np.ones((1, start + len(tokens)), np.int64),
        "position_ids": start + np.arange(len(tokens))[None],
        "use_cache_branch": np.array([start > 0]),
        **pasts,
    }
    feeds = {port.name: offered.get(port.name, empty) for port in session.get_inputs()}
    names = [port.name.replace("present", "past_key_values") for port in session.get_outputs()]
    results = dict(zip(names, session.run(None, feeds), strict=True))
    return results.pop("logits")[0], results


@pytest.mark.parametrize(("model", "style"), EXPORTS, ids=EXPORT_NAMES)
def test_a_graph_gives_the_logits_of_the_oracle(tmp_path, model, style):
    files = sorted(model.save(tmp_path, style).glob("*.onnx"))
    tokens = [5, 90, 17, 17, 3, 41]
    prompt, pasts = run(files[0], tokens[:-1], 0, {}, model)
    step, _ = run(files[-1], tokens[-1:], len(tokens) - 1, pasts, model)
    np.testing.assert_allclose(np.vstack([prompt, step]), model.logits(tokens), atol=2e-4)
