"""Matrix products: MatMul, Gemm, Einsum and their kin."""

import re

import ml_dtypes
import numpy as np
import pytest
from harness import by_onnxruntime, check, check_operator
from onnx import helper
from operands import fails, full_range, uniform, whole


@pytest.mark.parametrize(
    ("a", "b"),
    [
        ((5,), (5,)),
        ((5,), (2, 5, 3)),
        ((2, 3, 5), (5,)),
        ((3, 1, 4, 5), (2, 5, 6)),
        ((4, 5), (2, 1, 5, 6)),
        ((16, 0), (0, 16)),
        ((0, 3, 4), (4, 2)),
        ((1, 3, 4), (0, 4, 2)),
        ((131, 259), (259, 75)),
        ((3, 1, 300), (3, 300, 129)),
    ],
)
def test_matmul_follows_numpy(a, b):
    a, b = whole(*a), whole(*b, seed=1)
    check_operator("MatMul", [a, b], [a @ b])


@pytest.mark.parametrize("dtype", [np.int32, np.int64, np.uint32, np.uint64])
def test_integer_matmul_is_exact_and_wraps(dtype):
    a, b = full_range(9, 140, dtype=dtype), full_range(140, 11, dtype=dtype)
    check_operator("MatMul", [a, b], [a @ b])


@pytest.mark.parametrize("dtype", [np.float64, np.float16, ml_dtypes.bfloat16])
def test_matmul_of_other_floats(dtype):
    a, b = whole(6, 9), whole(9, 7)
    check_operator("MatMul", [a.astype(dtype), b.astype(dtype)], [(a @ b).astype(dtype)])


@pytest.mark.parametrize("trans_a", [0, 1])
@pytest.mark.parametrize("trans_b", [0, 1])
@pytest.mark.parametrize(
    ("a", "c"), [((7, 130), ()), ((7, 130), (7, 1)), ((2, 7, 130), (70,)), ((130,), (70,))]
)
def test_gemm(a, c, trans_a, trans_b):
    a, b, c = whole(*a), whole(130, 70), whole(*c)
    inputs = [a.mT.copy() if trans_a and a.ndim > 1 else a, b.T.copy() if trans_b else b, c]
    attributes = {"transA": trans_a, "transB": trans_b, "alpha": 0.5, "beta": -2.0}
    expected = [0.5 * (a @ b) - 2 * c]
    check_operator("Gemm", inputs, expected, attributes=attributes, opset=29, constant=[1, 2])


def test_gemm_does_not_read_c_when_beta_is_zero():
    a, b = whole(2, 3), whole(3, 4)
    c = np.full(4, np.nan, np.float32)
    check_operator("Gemm", [a, b, c], [2 * (a @ b)], attributes={"alpha": 2.0, "beta": 0.0})


def test_integer_gemm():
    a, b, c = (np.array([[value]]) for value in (2**40 + 1, 2**20 + 1, 7))
    check_operator("Gemm", [a, b, c], [c - 2 * a @ b], attributes={"alpha": -2.0})
    check_operator("Gemm", [b, c, c], [(b @ c + 2 * c) // 2], attributes={"alpha": 0.5})


EQUATIONS = [
    ("ij,jk", [(3, 4), (4, 5)]),
    ("bhqd,bhkd->bhqk", [(2, 3, 4, 5), (2, 3, 6, 5)]),
    ("bqc,bchw->bqhw", [(2, 3, 4), (2, 4, 5, 6)]),
    ("abcd,dcef->feab", [(2, 3, 4, 5), (5, 4, 2, 3)]),
    ("i,i", [(4,), (4,)]),
    ("i,j->ji", [(3,), (4,)]),
    ("ij,ij->i", [(3, 4), (3, 4)]),
    ("ijk,jl->l", [(2, 3, 4), (3, 5)]),
    (" ij , jk , kl -> li ", [(2, 3), (3, 4), (4, 5)]),
    ("ij,k,ij->k", [(2, 3), (4,), (2, 3)]),
    ("bA,Ac,aD", [(2, 3), (3, 4), (5, 2)]),
    ("...ij,...jk", [(2, 1, 3, 4), (5, 4, 2)]),
    ("i...j->j...", [(2, 3, 4, 5)]),
    (",ij", [(), (2, 3)]),
    ("ij->ij", [(2, 3)]),
    ("ii", [(4, 4)]),
    ("iji,jk->ki", [(30, 40, 30), (40, 20)]),
    ("ijk,jkl->il", [(2, 0, 3), (0, 3, 4)]),
    ("iij->i", [(2, 2, 0)]),
]


@pytest.mark.parametrize(("equation", "shapes"), EQUATIONS)
def test_einsum_follows_numpy(equation, shapes):
    inputs = [whole(*shape, seed=seed) for seed, shape in enumerate(shapes)]
    expected = [np.einsum(equation, *inputs)]
    check_operator("Einsum", inputs, expected, attributes={"equation": equation})


@pytest.mark.parametrize("equation", ["ij,jk", "ii,ik->k"])
@pytest.mark.parametrize("dtype", [np.int8, np.uint16, np.int32, np.uint64])
def test_integer_einsum_wraps(dtype, equation):
    inputs = [full_range(4, 4, dtype=dtype), full_range(4, 3, dtype=dtype)]
    expected = [np.einsum(equation, *inputs)]
    check_operator("Einsum", inputs, expected, attributes={"equation": equation})


def test_einsum_broadcasts_a_summed_axis_whose_size_is_known_to_be_one():
    inputs = [whole(3, 1), whole(4, 5)]
    expected = [np.einsum("ij,jk", *inputs)]
    check_operator("Einsum", inputs, expected, attributes={"equation": "ij,jk"}, constant=[0])


def test_einsum_of_unknown_rank():
    x, w = whole(2, 1, 3, 4), whole(4, 5)
    nodes = [
        helper.make_node("Squeeze", ["x"], ["squeezed"]),
        helper.make_node("Einsum", ["squeezed", "w"], ["y"], equation="...i,ij->...j"),
    ]
    check(nodes, {"x": x, "w": w}, [x.squeeze() @ w])


@pytest.mark.parametrize("transposed", [0, 1])
def test_grouped_matmul(transposed):
    x, w, bias = whole(40, 9), whole(5, 9, 70), whole(5, 70)
    groups = whole(40, 3, dtype=np.uint8).astype(np.int32)
    expected = [np.einsum("mk,mskn->msn", x, w[groups]) + bias[groups]]
    inputs = [x, w.mT.copy() if transposed else w, groups, bias]
    check_operator("GroupedMatMul", inputs, expected, attributes={"transB": transposed}, opset=29)


@pytest.mark.parametrize(
    "x", [uniform(3, 2, 9, 9, dtype=np.float64), np.eye(3)[::-1], np.ones((3, 3)), np.ones((0, 0))]
)
def test_det(x):
    check_operator("Det", [x], [np.linalg.det(x)])


@pytest.mark.parametrize(
    ("a", "b", "attributes"),
    [
        ((2, 4, 3), (2, 5, 4), {"transA": 1, "transB": 1, "alpha": 0.25}),
        ((3, 2, 6, 4), (4, 2, 6, 5), {"transBatchA": 1, "transBatchB": 1}),
        ((4, 2, 3), (5, 2, 4), {"transBatchA": 1, "transA": 1, "transBatchB": 1, "transB": 1}),
        ((4,), (5, 4), {"transA": 1, "transB": 1}),
    ],
)
def test_fused_matmul(a, b, attributes):
    inputs = [whole(*a), whole(*b)]
    check_operator("com.microsoft.FusedMatMul", inputs, by_onnxruntime, attributes=attributes)


@pytest.mark.parametrize(
    "attributes",
    [
        {"activation": "Relu", "alpha": 2.0},
        {"activation": "LeakyRelu", "activation_alpha": 0.25},
        {"activation": "HardSigmoid", "activation_alpha": 0.125, "activation_beta": 0.25},
    ],
)
def test_fused_gemm(attributes):
    inputs = [whole(3, 4), whole(4, 5), whole(5)]
    check_operator("com.microsoft.FusedGemm", inputs, by_onnxruntime, attributes=attributes)


@pytest.mark.parametrize(
    ("op", "inputs", "attributes", "message"),
    [
        ("MatMul", [whole(2, 3), whole(4, 2)], {}, "cannot multiply shapes [2,3] and [4,2]"),
        ("MatMul", [whole(), whole(1)], {}, "cannot multiply"),
        ("MatMul", [whole(2, 1, 3), whole(4, 3, 2)], {}, "cannot broadcast"),
        ("Gemm", [whole(1, 3), whole(3, 2), whole(5, 2)], {}, "does not broadcast"),
        ("Det", [whole(2, 3)], {}, "square"),
        ("Einsum", [whole(2, 3)], {"equation": "i1"}, "should be letters"),
        ("Einsum", [whole(2, 3)], {"equation": "ij->k"}, "no operand has it"),
        ("Einsum", [whole(2, 3)], {"equation": "ij,jk"}, "has 2 operands"),
        ("Einsum", [whole(2, 3)], {"equation": "ijk"}, "does not fit"),
        ("Einsum", [whole(2, 3)], {"equation": "ii"}, "has size 3"),
        ("GroupedMatMul", [whole(1, 2), whole(3, 2, 2), [[-1]]], {}, "index -1 is out of range"),
        ("com.microsoft.FusedGemm", [whole(1, 1)] * 2, {"activation": "Shape"}, '"Shape" is not'),
    ],
)
def test_bad_input_is_named(op, inputs, attributes, message):
    fails(op, inputs, re.escape(message), attributes=attributes, opset=29)
