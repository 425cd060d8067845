"""The operators that ONNX Runtime's optimiser puts in encoders, against ONNX Runtime."""

import numpy as np
import pytest
from harness import by_onnxruntime, check, check_operator, make_model, steps_of
from onnx import helper
from operands import fails, full_range, normal

X = normal(2, 5, 12)
WEIGHTS = normal(12, 36) / 3
PADDING = np.array([[1, 1, 1, 0, 0], [0, 1, 1, 1, 1]], np.int32)
MASKS = {
    "none": None,
    "ends": np.array([3, 5], np.int32),
    "ends_and_starts": np.array([4, 5, 0, 2], np.int32),
    "padding": PADDING,
    "per_query": (normal(2, 5, 5) > -0.5).astype(np.int32),
}


def agrees(op, inputs, attributes=None, atol=1e-5, **options):
    op = f"com.microsoft.{op}"
    check_operator(op, inputs, by_onnxruntime, attributes=attributes, atol=atol, **options)


@pytest.mark.parametrize("mask", MASKS)
@pytest.mark.parametrize("attributes", [{}, {"scale": 0.2, "mask_filter_value": -2.0}])
def test_attention_masks(mask, attributes):
    inputs = [X, WEIGHTS, normal(36), MASKS[mask]]
    agrees("Attention", inputs, attributes | {"num_heads": 3}, constant=(1, 2))


@pytest.mark.parametrize("mask", ["none", "ends"])
@pytest.mark.parametrize("bias", [(2, 3, 5, 5), (1, 1, 5, 5)])
def test_attention_bias_widths_and_direction(mask, bias):
    inputs = [X, WEIGHTS, normal(36), MASKS[mask], None, normal(*bias)]
    attributes = {"num_heads": 3, "qkv_hidden_sizes": [9, 9, 18], "unidirectional": 1}
    agrees("Attention", inputs, attributes)


def test_attention_reaches_the_tuned_kernels():
    node = helper.make_node("Attention", list("xwb"), ["y"], domain="com.microsoft", num_heads=3)
    model = make_model([node], {"x": X}, constants={"w": WEIGHTS, "b": normal(36)})
    _, steps = steps_of(model, {"x": X})
    kernels = [kernel for _, kernel in steps]
    assert "packed product" in kernels
    assert "portable" not in kernels


def test_attention_over_nothing_but_padding():
    # Scores near -10,000 are rounded to a thousandth.
    inputs = [X, WEIGHTS, normal(36), np.array([0, 5], np.int32)]
    agrees("Attention", inputs, {"num_heads": 3}, atol=5e-3)


def test_attention_with_past():
    inputs = [X, WEIGHTS, normal(36), np.array([7, 6], np.int32), normal(2, 2, 3, 2, 4)]
    agrees("Attention", inputs, {"num_heads": 3, "unidirectional": 1}, outputs=2)


@pytest.mark.parametrize(
    ("rest", "attributes", "message"),
    [
        ([], {"do_rotary": 1}, "do_rotary"),
        ([], {"past_present_share_buffer": 1}, "past_present_share_buffer"),
        ([], {"num_heads": 5}, "5 heads"),
        ([], {"qkv_hidden_sizes": [18, 18]}, "3 values"),
        ([np.ones(8, np.int32)], {}, "8 bounds"),
        ([np.ones((2, 1, 5, 5), np.int32)], {}, "mask of shape"),
        ([None, None, None, np.int32(0)], {}, "7 inputs"),
    ],
)
def test_attention_refusals(rest, attributes, message):
    inputs = [X, WEIGHTS, normal(36), *rest]
    fails("com.microsoft.Attention", inputs, message, attributes={"num_heads": 3} | attributes)


@pytest.mark.parametrize("mask", ["none", "ends", "padding"])
@pytest.mark.parametrize("columns", [(), (36,)])
def test_quantized_attention(mask, columns):
    random = np.random.default_rng(0)
    inputs = [
        random.integers(0, 256, X.shape, np.uint8),
        random.integers(-64, 64, WEIGHTS.shape, np.int8),  # ONNX Runtime saturates on more.
        normal(36),
        np.float32(0.01),
        random.uniform(0.005, 0.01, columns).astype(np.float32),
        MASKS[mask],
        np.uint8(120),
        random.integers(-3, 4, columns, np.int8),
    ]
    agrees("QAttention", inputs, {"num_heads": 3}, constant=(1, 2, 4, 7))


@pytest.mark.parametrize("mask", ["none", "ends", "padding", "per_query"])
def test_multi_head_self_attention(mask):
    inputs = [X, X[::-1], normal(2, 5, 6), normal(30), MASKS[mask], normal(1, 3, 5, 5)]
    agrees("MultiHeadAttention", inputs, {"num_heads": 3}, constant=(3,))


@pytest.mark.parametrize("keys", [(2, 7, 12), (2, 3, 7, 4)])
@pytest.mark.parametrize("bias", [None, normal(36)])
def test_multi_head_cross_attention(keys, bias):
    agrees("MultiHeadAttention", [X, normal(*keys), normal(*keys)[::-1], bias], {"num_heads": 3})


def test_multi_head_attention_with_past():
    past = normal(2, 3, 2, 4)
    inputs = [X, X[::-1], X[:, ::-1], None, None, None, past, past[::-1]]
    agrees("MultiHeadAttention", inputs, {"num_heads": 3, "unidirectional": 1}, outputs=3)


def test_multi_head_attention_refuses_packed_operands():
    inputs = [normal(2, 5, 3, 3, 4)]
    fails("com.microsoft.MultiHeadAttention", inputs, "packed", attributes={"num_heads": 3})


@pytest.mark.parametrize("skip", [X[::-1], X[:1], X[0]])
@pytest.mark.parametrize(
    ("op", "extras"),
    [
        ("SkipLayerNormalization", []),
        ("SkipLayerNormalization", ["beta", "bias"]),
        ("SkipSimplifiedLayerNormalization", []),
        ("SkipSimplifiedLayerNormalization", ["bias"]),
    ],
)
def test_skip_normalization(op, extras, skip):
    constants = dict(zip(["gamma", *extras], normal(3, 12), strict=False))
    names = ["x", "skip", *constants]
    node = helper.make_node(op, names, ["y", "", "", "sum"], domain="com.microsoft", epsilon=0.01)
    feeds = {"x": X, "skip": skip}
    check([node], feeds, by_onnxruntime, outputs=["y", "sum"], constants=constants, atol=1e-5)


@pytest.mark.parametrize("segments", [False, True])
@pytest.mark.parametrize("mask", [None, PADDING])
@pytest.mark.parametrize("positions", [None, np.array([[4, 0, 7, 1, 1]], np.int32)])
def test_embed_normalization(segments, mask, positions):
    ids = np.random.default_rng(0).integers(0, 20, (2, 5), np.int32)
    segment_ids, segment_table = (ids % 2, normal(2, 12)) if segments else (None, None)
    tables = [normal(20, 12), normal(8, 12), segment_table, *normal(3, 12)[:2]]
    inputs = [ids, segment_ids, *tables, mask, positions]
    agrees("EmbedLayerNormalization", inputs, {"epsilon": 0.01}, outputs=3, constant=range(2, 7))


@pytest.mark.parametrize("dtype", [np.int8, np.uint8])
def test_quantized_embed_normalization(dtype):
    ids = np.random.default_rng(0).integers(0, 20, (2, 5), np.int32)
    shapes = [(20, 12), (8, 12), (2, 12), (12,), (12,)]
    tables = [full_range(*shape, dtype=dtype, seed=seed) for seed, shape in enumerate(shapes)]
    scales = np.linspace(0.005, 0.015, 5, dtype=np.float32)
    inputs = [ids, ids % 2, *tables, PADDING, *scales, *np.arange(20, 120, 20, dtype=dtype)]
    agrees("QEmbedLayerNormalization", inputs, outputs=2, constant=range(2, 7))
