"""The benchmark's own arithmetic and checks, on which every published figure rests."""

import json
import math

import numpy as np
import onnx
import pytest

from bench.compare import relative_error, speed_ratio
from bench.engines import FERRULE, ONNX_RUNTIME, OPENVINO
from bench.flops import count_flops
from bench.machine import Peak
from bench.report import Report, Result


def test_flops_are_twice_the_multiply_adds(tmp_path):
    text = """
        <ir_version: 10, opset_import: ["": 18]>
        sample (float[N, 4, 8, 8] image, float[6, 2, 3, 3] filters, float[3, 5] columns,
                float[7, 2] left, float[7, 9] right) => (float[N, 6, 3, 5] y, float[2, 9] z) {
            features = Conv <group = 2, strides = [2, 2]> (image, filters)
            y = MatMul(features, columns)
            z = Gemm <transA = 1> (left, right)
        }"""
    onnx.save(onnx.parser.parse_model(text), tmp_path / "model.onnx")
    shapes = dict(
        image=(2, 4, 8, 8), filters=(6, 2, 3, 3), columns=(3, 5), left=(7, 2), right=(7, 9)
    )
    feeds = {name: np.ones(shape, np.float32) for name, shape in shapes.items()}

    convolution = (2 * 6 * 3 * 3) * (2 * 3 * 3)
    products = (2 * 6 * 3 * 5) * 3 + (2 * 9) * 7
    assert count_flops(tmp_path / "model.onnx", feeds) == 2 * (convolution + products)


@pytest.mark.parametrize(
    ("actual", "error"),
    [
        ([[1.0, -8.0], [0.0]], 0),
        ([[3.0, -8.0], [0.0]], 0.25),
        ([[1.0, -8.0], [math.nan]], math.inf),
        ([[1.0, -8.0], [1.0]], math.inf),
        ([[[1.0, -8.0]], [0.0]], math.inf),
        ([[1.0, -8.0]], math.inf),
    ],
)
def test_the_error_is_a_share_of_the_largest_output(actual, error):
    expected = [np.array([1.0, -8.0]), np.array([0.0])]
    assert relative_error([np.array(output) for output in actual], expected) == error


def test_a_ratio_pairs_the_rounds():
    # Unpaired, the medians would give 6 / 2.
    assert speed_ratio([1.0, 2.0, 3.0], [2.0, 20.0, 6.0]) == 2


@pytest.mark.parametrize(("error", "mismatches"), [(9e-5, 0), (2e-4, 1), (math.inf, 1)])
def test_a_report_compares_with_the_faster_peer_and_names_mismatches(error, mismatches):
    seconds = {FERRULE: [0.02], ONNX_RUNTIME: [0.04], OPENVINO: [0.01]}
    result = Result("Net", "somewhere", 10**9, seconds, {FERRULE: error})
    report = Report("A machine", {}, 2, 1, 1, Peak(200, "avx2"), [result])

    (entry,) = json.loads(report.to_json())["results"]
    assert entry["ratios"] == {ONNX_RUNTIME: 2, OPENVINO: 0.5, "faster": 0.5}
    assert entry["share_of_peak"][FERRULE] == pytest.approx(0.25)
    assert len(report.mismatches()) == report.to_markdown().count("Mismatch") == mismatches
