"""What either of PyTorch's exporters writes gives the same results as on ONNX Runtime."""

import pytest
from side_by_side import run_program

from bench import programs
from bench.exports import EXPORTERS


@pytest.mark.parametrize("exporter", EXPORTERS)
@pytest.mark.parametrize("model", programs.EXPORTED)
def test_an_export_agrees_at_two_shapes(model, exporter, tmp_path):
    comparison = run_program(*programs.run_variant(f"{model}-{exporter}", tmp_path))
    assert (comparison.sessions, comparison.runs) == (1, 2)
    comparison.assert_agrees()
