"""Products and gathers of weights that are quantised in blocks."""

import ml_dtypes
import numpy as np
import pytest
from block_weights import BlockWeights, pack
from harness import by_onnxruntime, check_operator
from operands import fails, full_range, ints, normal, uniform

PRODUCT = "com.microsoft.MatMulNBits"
GATHER = "com.microsoft.GatherBlockQuantized"
BNB = "com.microsoft.MatMulBnb4"


def multiplies(x, weights, expected, groups=None, bias=None, **options):
    inputs = [x, weights.codes, weights.scales, weights.zeros, groups, bias]
    options = {"attributes": weights.attributes, "atol": 2e-5} | options
    for constant in ((), range(1, 6)):
        check_operator(PRODUCT, inputs, expected, constant=constant, **options)


@pytest.mark.parametrize("bits", [2, 4, 8])
@pytest.mark.parametrize("zeros", [None, "packed", "float"])
@pytest.mark.parametrize(
    ("rows", "depth", "block"),
    [((), 96, 32), ((2, 2), 48, 16), ((3,), 200, 64), ((2, 9), 150, 32), ((0,), 32, 32)],
)
def test_products_follow_the_definition(bits, zeros, rows, depth, block):
    weights = BlockWeights(70, depth, bits, block, zeros)
    x, bias = normal(*rows, depth), normal(70)
    multiplies(x, weights, [(x @ weights.decoded().T + bias).astype(np.float32)], bias=bias)


@pytest.mark.parametrize(
    ("bits", "zeros"),
    [(2, None), (2, "packed"), (4, None), (4, "packed"), (4, "float"), (8, None), (8, "packed")],
)
def test_products_with_flat_scales_agree_with_onnxruntime(bits, zeros):
    weights = BlockWeights(20, 96, bits, 32, zeros)
    weights.scales = weights.scales.ravel()
    weights.zeros = weights.zeros.ravel() if zeros else None
    inputs = [normal(2, 3, 96), weights.codes, weights.scales, weights.zeros]
    options = {"attributes": weights.attributes, "constant": (1, 2, 3), "atol": 2e-5}
    check_operator(PRODUCT, inputs, by_onnxruntime, **options)


def test_g_idx_names_the_block_of_each_weight():
    weights, x = BlockWeights(9, 64, block=16, zeros="packed"), normal(3, 64)
    groups = np.random.default_rng(0).permutation(np.arange(64, dtype=np.int32) // 16)
    multiplies(x, weights, [(x @ weights.decoded(groups).T).astype(np.float32)], groups)
    inputs = [x, weights.codes, weights.scales, None, groups + 1]
    fails(PRODUCT, inputs, "g_idx names block 4", attributes=weights.attributes)


def test_half_precision_products():
    weights, x = BlockWeights(9, 64), normal(3, 64).astype(np.float16)
    weights.scales = weights.scales.astype(np.float16)
    multiplies(x, weights, [(x @ weights.decoded().T).astype(np.float16)], rtol=1e-3)


@pytest.mark.parametrize(
    ("changed", "message"),
    [
        ({"bits": 3}, "codes of 3 bits"),
        ({"block_size": 24}, "power of two"),
        ({"block_size": 64}, "elements of scales"),
        ({"N": 10}, "elements of weights"),
        ({"N": -1}, "N cannot be -1"),
        ({"K": 63}, "63"),
        ({"accuracy_level": 5}, "accuracy_level cannot be 5"),
        ({"weight_prepacked": 1}, "another runtime"),
    ],
)
def test_bad_products(changed, message):
    weights = BlockWeights(9, 64)
    inputs = [normal(3, 64), weights.codes, weights.scales]
    fails(PRODUCT, inputs, message, attributes=weights.attributes | changed)


@pytest.mark.parametrize("kind", [0, 1])
def test_bitsandbytes_products(kind):
    inputs = [normal(2, 3, 37), full_range(389, dtype=np.uint8), uniform(13, low=0)]
    attributes = {"K": 37, "N": 21, "block_size": 64, "quant_type": kind}
    check_operator(BNB, inputs, by_onnxruntime, attributes=attributes, constant=(1, 2), atol=1e-5)
    fails(BNB, inputs, "elements of absmax", attributes=attributes | {"block_size": 32})
    fails(BNB, inputs, "serves training", attributes=attributes | {"transB": 0})


@pytest.mark.parametrize("bits", [2, 4, 8])
@pytest.mark.parametrize("zeros", [None, "packed"])
def test_packed_gathers(bits, zeros):
    table, indices = BlockWeights(37, 96, bits, 32, zeros), ints(0, 36, -2, 17).reshape(2, 2)
    inputs = [table.codes.reshape(37, -1), indices, table.scales, table.zeros]
    attributes = {"bits": bits, "block_size": 32}
    for expected in ([table.decoded()[indices].astype(np.float32)], by_onnxruntime):
        check_operator(GATHER, inputs, expected, attributes=attributes, constant=(0, 2, 3))


def test_a_gather_out_of_range_gives_zeros():
    table = BlockWeights(5, 32)
    inputs = [table.codes.reshape(5, -1), np.array([5, -6, 1], np.int32), table.scales]
    expected = (table.decoded()[[0, 0, 1]] * [[0], [0], [1]]).astype(np.float32)
    check_operator(GATHER, inputs, [expected], attributes={"block_size": 32}, constant=(0, 2))


@pytest.mark.parametrize("dtype", [ml_dtypes.int4, ml_dtypes.uint4])
@pytest.mark.parametrize(("gathered", "quantized"), [(0, 2), (1, 1), (2, 1), (-2, -1)])
@pytest.mark.parametrize("has_zeros", [False, True])
def test_gathers_of_narrow_integers(dtype, gathered, quantized, has_zeros):
    shape, low = [3, 20, 35], int(ml_dtypes.iinfo(dtype).min)
    codes = full_range(*shape, dtype=np.int32) % 16 + low
    blocks = np.arange(shape[quantized]) // 16
    shape[quantized] = int(blocks[-1]) + 1
    scales = uniform(*shape, dtype=np.float16)
    zeros = (full_range(*shape, dtype=np.int32) % 16 + low) * has_zeros
    table = (codes - zeros.take(blocks, quantized)) * scales.take(blocks, quantized)
    inputs = [codes.astype(dtype), ints(2, -1), scales, zeros.astype(dtype) if has_zeros else None]
    attributes = {"gather_axis": gathered, "quantize_axis": quantized, "block_size": 16}
    expected = [table.take([2, -1], gathered).astype(np.float16)]
    check_operator(GATHER, inputs, expected, attributes=attributes, constant=(0, 2, 3))


def test_bad_gathers():
    codes, scales = pack(np.zeros((5, 64), int), 4), normal(5, 2)
    fails(GATHER, [codes, ints(1), scales], r"scales should have shape \[5,1\]")
    attributes = {"block_size": 32}
    fails(GATHER, [codes, ints(1), scales, codes], "zero points should", attributes=attributes)
    fails(GATHER, [codes, ints(1), scales], "along the last axis", attributes={"gather_axis": 1})
