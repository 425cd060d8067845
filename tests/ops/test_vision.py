"""Resampling, regions of interest and non-maximum suppression."""

import re

import numpy as np
import pytest
from harness import by_onnxruntime, check_operator, load, make_model
from onnx import helper
from onnx.reference import ReferenceEvaluator
from onnx.reference.ops import op_resize
from operands import fails, full_range, uniform, whole

PLACEMENTS = [
    "half_pixel",
    "half_pixel_symmetric",
    "pytorch_half_pixel",
    "align_corners",
    "asymmetric",
]


class Resize(op_resize.Resize):
    """The onnx package's, with float64 cubic weights: its float32 ones are off by 2e-6."""

    op_domain = ""

    def _run(self, *inputs, cubic_coeff_a, **attributes):
        return super()._run(*inputs, cubic_coeff_a=float(cubic_coeff_a), **attributes)


def by_precise_onnx(model, feeds):
    return ReferenceEvaluator(model, new_ops=[Resize]).run(None, feeds)


@pytest.mark.parametrize("placement", PLACEMENTS)
@pytest.mark.parametrize(
    "attributes",
    [
        {"mode": "nearest"},
        {"mode": "nearest", "nearest_mode": "round_prefer_ceil"},
        {"mode": "linear"},
        {"mode": "linear", "antialias": 1},
        {"mode": "cubic", "exclude_outside": 1, "cubic_coeff_a": -0.5},
        {"mode": "cubic", "antialias": 1},
    ],
)
def test_resize(placement, attributes):
    options = {"attributes": attributes | {"coordinate_transformation_mode": placement}}
    options["expected"] = by_precise_onnx
    x = uniform(2, 3, 17, 10, 3)
    check_operator("Resize", [x, None, np.float32([1, 1, 0.25, 2.75, 1])], constant=[2], **options)
    check_operator("Resize", [x, None, None, [1, 3, 34, 4, 6]], **options)


@pytest.mark.parametrize("mode", ["nearest", "linear"])
def test_resize_in_several_threads(mode):
    inputs = [uniform(1, 5, 61, 50), None, np.float32([1, 1, 3, 2])]
    check_operator("Resize", inputs, attributes={"mode": mode}, constant=[2])


@pytest.mark.parametrize("mode", ["nearest", "linear", "cubic"])
def test_resize_fills_what_lies_outside_a_crop(mode):
    inputs = [uniform(2, 9, 9), np.float32([-0.25, 0.25, 0.75, 1.25]), None, [5, 9]]
    attributes = {"coordinate_transformation_mode": "tf_crop_and_resize", "axes": [-1, 1]}
    check_operator(
        "Resize", inputs, attributes=attributes | {"mode": mode, "extrapolation_value": 7.0}
    )


@pytest.mark.parametrize("dtype", [np.uint8, np.int8, np.int32])
def test_interpolated_integers_are_rounded_and_saturate(dtype):
    inputs = [full_range(6, 7, dtype=dtype), None, None, [12, 14]]
    check_operator("Resize", inputs, attributes={"mode": "cubic"})


@pytest.mark.parametrize(
    "x", [np.array(["a", "", "bc"], object), np.int64([2**62 + 1, 3]), np.array([True, False])]
)
def test_nearest_resize_moves_any_element(x):
    check_operator("Resize", [x, None, np.float32([2])], [x.repeat(2)])


@pytest.mark.parametrize("mode", ["nearest", "linear"])
@pytest.mark.parametrize("constant", [(), (1,)])
def test_resize_of_old_opsets(mode, constant):
    x, options = uniform(1, 2, 10, 5), {"attributes": {"mode": mode}, "constant": constant}
    check_operator("Resize", [x, np.float32([1, 1, 0.7, 1.5])], by_onnxruntime, opset=10, **options)
    check_operator("Upsample", [x, np.float32([1, 1, 2, 1.5])], by_onnxruntime, opset=9, **options)


def test_resize_with_empty_inputs_for_those_left_out():
    x, empty = whole(2, 3), np.float32([])
    check_operator("Resize", [x, empty, empty, [2, 6]], [x.repeat(2, 1)], opset=11)
    check_operator("Upsample", [x], [x.repeat(3, 0)], attributes={"scales": [3.0, 1.0]}, opset=7)


def test_whole_scales_give_sizes_at_load():
    nodes = [helper.make_node("Resize", ["x", "", "scales"], ["y"])]
    model = make_model(nodes, {"x": whole(3, 10)}, constants={"scales": np.float32([2, 0.5])})
    assert load(model).get_outputs()[0].shape == [6, 5]


@pytest.mark.parametrize("mode", ["linear", "nearest", "cubic"])
@pytest.mark.parametrize("padding", ["zeros", "border", "reflection"])
@pytest.mark.parametrize("align_corners", [0, 1])
def test_grid_sample(mode, padding, align_corners):
    # Multiples of 1/64 keep the coordinates exact in float32.
    inputs = [uniform(2, 3, 5, 6), np.round(uniform(2, 20, 21, 2) * 200) / 64]
    attributes = {"mode": mode, "padding_mode": padding, "align_corners": align_corners}
    check_operator("GridSample", inputs, by_onnxruntime, attributes=attributes, opset=20)


def test_grid_sample_of_other_ranks_types_and_opsets():
    check_operator("GridSample", [uniform(1, 2, 7), uniform(1, 9, 1, dtype=np.float64)])
    check_operator("GridSample", [np.int32([[[0, 5]]]), np.float16([[[0]]])], [np.int32([[[2]]])])
    inputs = [uniform(1, 1, 3, 4), uniform(1, 2, 2, 2)]
    check_operator("GridSample", inputs, attributes={"mode": "bicubic"}, opset=16)


@pytest.mark.parametrize(("padding", "expected"), [("zeros", [0, 0, 0]), ("border", [2, 1, 2])])
def test_grid_sample_far_outside(padding, expected):
    inputs = [np.float32([[[1, 2]]]), np.float32([[[np.inf], [-1e30], [1e30]]])]
    attributes = {"padding_mode": padding}
    check_operator("GridSample", inputs, [np.float32([[expected]])], attributes=attributes)


@pytest.mark.parametrize("align_corners", [0, 1])
@pytest.mark.parametrize("size", [[2, 3, 4, 5], [2, 1, 3, 2, 4]])
def test_affine_grid(size, align_corners):
    inputs = [uniform(2, len(size) - 2, len(size) - 1), size]
    check_operator("AffineGrid", inputs, attributes={"align_corners": align_corners})


REGIONS = np.float32(
    [[0, 0, 15, 13], [2, 3, 9, 5], [-40, -20, 8, 60], [6, 6, 6, 6], [90, 0, 96, 6]]
)


@pytest.mark.parametrize("mode", ["avg", "max"])
@pytest.mark.parametrize("samples", [0, 2])
@pytest.mark.parametrize("opset", [10, 16])
def test_roi_align(mode, samples, opset):
    inputs = [uniform(2, 3, 7, 8), REGIONS, [0, 1, 1, 0, 1]]
    attributes = {"mode": mode, "sampling_ratio": samples, "spatial_scale": 0.5}
    attributes |= {"output_height": 2, "output_width": 4}
    check_operator("RoiAlign", inputs, by_onnxruntime, attributes=attributes, opset=opset)


def test_a_huge_region_costs_no_more_than_its_image():
    inputs = [uniform(1, 1, 4, 4), np.float32([[-1e12, -1e12, 1e12, 1e12]]), [0]]
    check_operator("RoiAlign", inputs, [np.zeros((1, 1, 1, 1), np.float32)])


def test_max_roi_pool():
    inputs = [uniform(2, 3, 7, 8), np.hstack([np.float32([[0], [1], [1], [0], [1]]), REGIONS])]
    attributes = {"pooled_shape": [2, 3], "spatial_scale": 0.5}
    check_operator("MaxRoiPool", inputs, by_onnxruntime, attributes=attributes)


@pytest.mark.parametrize("centred", [0, 1])
@pytest.mark.parametrize(
    "limits", [[], [[9]], [[500], np.float32([0.3])], [5, np.float32(0.5), np.float32(2)]]
)
def test_non_max_suppression(centred, limits):
    inputs = [uniform(2, 300, 4, low=0), whole(2, 3, 300), *limits]
    attributes = {"center_point_box": centred}
    check_operator("NonMaxSuppression", inputs, by_onnxruntime, attributes=attributes)


def test_non_max_suppression_of_no_boxes():
    check_operator("NonMaxSuppression", [whole(1, 0, 4), whole(1, 2, 0), [3]], by_onnxruntime)


X = whole(1, 1, 2, 2)


@pytest.mark.parametrize(
    ("op", "inputs", "attributes", "message"),
    [
        ("Resize", [X], {}, "either scales or sizes"),
        ("Resize", [X, None, np.float32([2, 2])], {}, "2 scales for 4 axes"),
        ("Resize", [X, None, np.float32([1, 1, 1, np.nan])], {}, "should be positive"),
        ("Resize", [X, None, np.float32([1, 1, 1, 1e30])], {}, "too large"),
        ("Resize", [X, None, None, [1, 1, -2, 2]], {}, "[1,1,-2,2]"),
        ("Resize", [X, None, None, [3, 3]], {"axes": [3, -1]}, "twice"),
        ("Resize", [whole(0), None, None, [3]], {}, "cannot resize [0] to [3]"),
        ("Resize", [["a"], None, None, [3]], {"mode": "linear"}, "cannot be interpolated"),
        ("GridSample", [X, whole(1, 2, 2, 3)], {}, "does not fit"),
        ("AffineGrid", [whole(1, 2, 3), [2, 1, 4, 4]], {}, "do not fit"),
        ("RoiAlign", [X, REGIONS[:1], [1]], {}, "is in image 1"),
        ("RoiAlign", [X, REGIONS[:1] * np.nan, [0]], {}, "has a corner at"),
        ("RoiAlign", [X, REGIONS[:1], [0]], {"sampling_ratio": 2**40}, "the limit is"),
        ("MaxRoiPool", [X, REGIONS], {"pooled_shape": [1, 1]}, "should have 5 values"),
        ("NonMaxSuppression", [whole(1, 3, 4), whole(1, 1, 2)], {}, "do not fit"),
    ],
)
def test_bad_input_is_named(op, inputs, attributes, message):
    fails(op, inputs, re.escape(message), attributes=attributes)
