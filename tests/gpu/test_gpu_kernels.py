"""The kernels at sizes past their tiles, fused with each other, and at the edges of numbers."""

import ferrule
import numpy as np
import pytest
from ferrule import errors
from gpus import NAME, OPTIONS, gpu
from harness import assert_same, by_onnx, by_onnxruntime, make_model, run
from offloading import offloaded
from onnx import TensorProto, helper
from random_graphs import random_graph, resized_feeds

RANDOM = np.random.default_rng(8)
INFINITY = np.inf


def node(op, inputs, outputs="y", **attributes):
    domain, _, name = op.rpartition(".")
    names = ["" if word == "_" else word for word in inputs.split()]
    return helper.make_node(name, names, outputs.split(), domain=domain, **attributes)


def noise(*shape, dtype=np.float32):
    return RANDOM.standard_normal(shape).astype(dtype)


def on_reference(model, feeds):
    return run(model, feeds, "reference")


def check(nodes, feeds, expected=by_onnx, *, rtol=1e-4, atol=1e-4, options=None, **rest):
    """Wholly on the GPU. Sizes are free unless `symbolic` says otherwise."""
    model = make_model(nodes, feeds, **{"symbolic": True, "opset": 24} | rest)
    session = offloaded(model, gpu(strict=1, **options or {}))
    with np.errstate(all="ignore"):
        wanted = expected(model, feeds) if callable(expected) else expected
    assert_same(session.run(None, feeds), wanted, rtol, atol)
    return session


def test_it_passes_the_conformance_kit():
    report = ferrule.check_provider(NAME, OPTIONS)
    assert report.passed, str(report)


@pytest.mark.parametrize("rows", [1, 4, 5, 67])
@pytest.mark.parametrize("transposed", [0, 1])
def test_products_with_an_epilogue(rows, transposed):
    weights = noise(131, 70)
    nodes = [
        node("Gemm", "x w b", "p", transB=transposed),
        node("Tanh", "p", "t"),
        node("MatMul", "t v", "q"),
        node("Add", "q x"),
    ]
    constants = {"w": weights.T if transposed else weights, "b": noise(70), "v": noise(70, 131)}
    check(nodes, {"x": noise(rows, 131) / 8}, constants=constants)


@pytest.mark.parametrize(
    ("left", "right"),
    [((2, 1, 66, 19), (3, 19, 65)), ((2, 3, 40), (2, 40, 33)), ((9,), (2, 9, 5)), ((6, 0), (0, 3))],
)
def test_products_of_batches(left, right):
    check([node("MatMul", "a b")], {"a": noise(*left), "b": noise(*right)})


def test_a_result_is_no_epilogue_where_broadcasting_may_widen_it():
    nodes = [node("MatMul", "x w", "p"), node("Add", "p z")]
    check(nodes, {"x": noise(1, 7), "z": noise(5, 3)}, constants={"w": noise(7, 3)})


@pytest.mark.parametrize("rows", [1, 9])
@pytest.mark.parametrize(("bits", "zeros"), [(4, None), (4, "packed"), (8, "packed"), (2, "float")])
def test_products_with_quantised_weights(rows, bits, zeros):
    depth, columns, blocks = 77, 67, 3
    constants = {
        "codes": RANDOM.integers(0, 256, (columns, blocks, 4 * bits), np.uint8),
        "scales": noise(columns, blocks) / 2**bits,
        "bias": noise(columns),
    }
    if zeros == "packed":
        constants["zeros"] = RANDOM.integers(0, 256, (columns, -(-blocks * bits // 8)), np.uint8)
    elif zeros:
        constants["zeros"] = noise(columns, blocks)
    inputs = f"x codes scales {'zeros' if zeros else '_'} _ bias"
    product = node(
        "com.microsoft.MatMulNBits", inputs, K=depth, N=columns, bits=bits, block_size=32
    )
    judge = on_reference if bits == 2 else by_onnxruntime
    check([product], {"x": noise(2, rows, depth)}, judge, constants=constants)


def test_gathering_quantised_rows():
    constants = {
        "codes": RANDOM.integers(0, 256, (11, 48), np.uint8),
        "scales": noise(11, 3),
        "zeros": RANDOM.integers(0, 256, (11, 2), np.uint8),
    }
    gather = node("com.microsoft.GatherBlockQuantized", "codes at scales zeros", block_size=32)
    check([gather], {"at": np.array([[3, -1], [0, 10]])}, by_onnxruntime, constants=constants)


@pytest.mark.parametrize(
    ("shape", "filters", "attributes"),
    [
        ((2, 5, 13, 11), (70, 5, 3, 3), {"pads": [1, 0, 2, 1], "strides": [1, 2]}),
        ((1, 6, 9, 9), (18, 3, 2, 3), {"group": 2, "dilations": [2, 1]}),
        ((2, 7, 9, 8), (14, 1, 3, 3), {"group": 7, "auto_pad": "SAME_LOWER", "strides": [2, 2]}),
        ((1, 2, 4, 5, 6), (9, 2, 2, 2, 3), {"pads": [1] * 6}),
    ],
)
def test_convolutions_with_an_epilogue(shape, filters, attributes):
    nodes = [node("Conv", "x w b", "c", **attributes), node("HardSwish", "c")]
    constants = {"w": noise(*filters), "b": noise(filters[0])}
    check(nodes, {"x": noise(*shape)}, by_onnxruntime, constants=constants, opset=21)


@pytest.mark.parametrize("shape", [(3, 1500), (70, 40), (300, 5), (2, 300, 3)])
@pytest.mark.parametrize("symbolic", [False, True])
def test_rows_of_every_length(shape, symbolic):
    nodes = [
        node("Softmax", "x", "soft", axis=1),
        node("LayerNormalization", "x one", "normal", axis=1),
        node("ReduceLogSumExp", "x axes", "total"),
        node("ArgMin", "x", "least", axis=1),
        node("TopK", "x four", "best places", axis=1),
    ]
    constants = {"one": np.ones(shape[1:], np.float32), "axes": [1], "four": [4]}
    outputs = ["soft", "normal", "total", "least", "best", "places"]
    feeds = {"x": noise(*shape).round(1)}
    check(nodes, feeds, by_onnxruntime, constants=constants, outputs=outputs, symbolic=symbolic)


@pytest.mark.parametrize(
    ("queries", "keys", "size", "attributes"),
    [
        (1, 150, 16, {}),
        (19, 70, 80, {"is_causal": 1}),
        (11, 131, 8, {"softcap": 2.0}),
    ],
)
def test_attention_over_several_tiles_of_keys(queries, keys, size, attributes):
    feeds = {
        "q": noise(2, 4, queries, size),
        "k": noise(2, 2, keys, size),
        "v": noise(2, 2, keys, size),
        "mask": np.where(RANDOM.random((2, 1, queries, keys)) < 0.2, -INFINITY, 0).astype("f"),
    }
    feeds["mask"][0, ..., :66] = -INFINITY
    feeds["mask"][1, ..., 0] = 0
    check([node("Attention", "q k v mask", **attributes)], feeds, on_reference, symbolic=False)


def test_64_bit_integers_lose_nothing():
    edges = [0, 1, -1, 2**31, -(2**31) - 1, 2**32 - 1, 2**32, 2**63 - 1, -(2**63), 3**39]
    a, b = np.array(edges)[:, None], np.array(edges)
    ops = ["Add", "Sub", "Mul", "Min", "Max", "Less", "GreaterOrEqual", "Equal"]
    nodes = [node(op, "a b", op) for op in ops] + [node("CumSum", "b zero", "sums")]
    expected = [a + b, a - b, a * b, np.minimum(a, b), np.maximum(a, b), a < b, a >= b, a == b]
    constants, outputs = {"zero": 0}, [*ops, "sums"]
    check(nodes, {"a": a, "b": b}, [*expected, b.cumsum()], constants=constants, outputs=outputs)


@pytest.mark.parametrize("to", ["INT64", "INT32", "UINT8", "BOOL", "FLOAT16"])
def test_casts_of_floats_are_those_of_the_cpu(to):
    edges = [0, 0.9, 2.5, 300, 2049, 2051, 65519, 65520, 6e-8, 2.9e-8, 6.1e-5, 2**31, 5e9, 2**63]
    x = np.array([*edges, INFINITY, np.nan], np.float32)
    nodes = [node("Cast", "x", to=getattr(TensorProto, to))]
    check(nodes, {"x": np.concatenate([x, -x])}, on_reference, rtol=0, atol=0)


def test_every_float16_is_read_and_written_exactly():
    x = np.arange(0, 1 << 16, 7, dtype=np.uint16).view(np.float16)
    nodes = [node("Cast", "x", "wide", to=TensorProto.FLOAT), node("Neg", "x", "negated")]
    with np.errstate(all="ignore"):
        check(nodes, {"x": x}, [x.astype("f"), -x], outputs=["wide", "negated"], rtol=0, atol=0)


FUNCTIONS = {
    "Sin": np.sin,
    "Cos": np.cos,
    "Tanh": np.tanh,
    "Exp": np.exp,
    "Log": np.log,
    "Sqrt": np.sqrt,
    "Sigmoid": lambda x: 1 / (1 + np.exp(-x)),
    "Softplus": lambda x: np.logaddexp(x, 0),
    "Relu": lambda x: np.maximum(x, 0),
}


@pytest.mark.parametrize("op", FUNCTIONS)
def test_functions_hold_over_a_wide_range(op):
    x = np.concatenate([np.geomspace(1e-6, 5e4, 500), [0, INFINITY, np.nan]]).astype(np.float32)
    x = np.concatenate([x, -x])
    with np.errstate(all="ignore"):
        expected = FUNCTIONS[op](x.astype(float)).astype(np.float32)
    check([node(op, "x")], {"x": x}, [expected], rtol=2e-5, atol=1e-6 if op in "SinCos" else 1e-37)


def test_long_formulas_are_split_to_fit_a_kernel():
    names = [f"x{index}" for index in range(23)]
    nodes = [node("Concat", " ".join(names), "joined", axis=1), node("Sum", " ".join(names), "sum")]
    check(nodes, {name: noise(2, 3) for name in names}, outputs=["joined", "sum"])


def test_an_empty_tensor_is_never_read():
    nodes = [node("Concat", "a b", "joined", axis=0), node("ReduceSum", "a", "total")]
    check(nodes, {"a": noise(0, 3), "b": noise(2, 3)}, outputs=["joined", "total"])


@pytest.mark.parametrize("dtype", [np.float32, np.int64])
def test_an_empty_value_pads_with_zeros(dtype):
    feeds = {"x": np.ones(2, dtype), "value": np.ones(0, dtype)}
    expected = [np.array([0, 1, 1, 0], dtype)]
    check([node("Pad", "x pads value")], feeds, expected, constants={"pads": [1, 1]})


def test_a_border_cannot_repeat_an_empty_axis():
    nodes = [node("Pad", "x pads", mode="edge")]
    session = check(nodes, {"x": noise(2)}, constants={"pads": [1, 1]})
    with pytest.raises(errors.InvalidArgument, match="nothing is left of axis 0"):
        session.run(None, {"x": noise(0)})


def test_whole_quotients_are_exact():
    a, b = np.arange(-500, 500, dtype="f")[:, None], np.arange(1, 200, dtype="f")
    check([node("Div", "a b", "q"), node("Floor", "q")], {"a": a, "b": b}, [a // b], rtol=0, atol=0)


def test_a_sort_is_left_to_the_cpu():
    nodes, feeds = [node("TopK", "x all", "y places")], {"x": noise(2000)}
    session = offloaded(make_model(nodes, feeds, constants={"all": [2000]}), gpu())
    assert "has no sort" in session.explain()["reasons"][0]["reason"]


def test_a_float16_model_is_computed_in_float32():
    nodes = [
        node("Mul", "x x", "huge"),
        node("Softmax", "x", "soft"),
        node("Add", "huge soft", "z"),
    ]
    nodes += [node("MatMul", "z w", "y"), node("MatMul", "z w", "again")]
    feeds = {"x": np.full((6, 4), 300, np.float16)}
    constants = {"w": np.full((4, 3), 2**-10, np.float16)}
    expected = [np.full((6, 3), 4 * 300**2 / 2**10, np.float16)] * 2
    check(nodes, feeds, expected, constants=constants, outputs=["y", "again"], rtol=1e-3)


def test_weights_are_kept_in_float16_on_request():
    weights, feeds = noise(40, 9), {"x": noise(6, 40, dtype=np.float16).astype("f")}
    expected = feeds["x"] @ weights.astype(np.float16).astype("f")
    assert np.abs(expected - feeds["x"] @ weights).max() > 1e-3
    options = {"precision": "f16"}
    check([node("MatMul", "x w")], feeds, [expected], constants={"w": weights}, options=options)


def test_weights_that_float16_cannot_hold_are_left_alone():
    constants, options = {"w": noise(4, 3) * 1e6}, {"precision": "f16"}
    check([node("MatMul", "x w")], {"x": noise(2, 4)}, constants=constants, options=options)


@pytest.mark.parametrize(
    ("op", "bad", "message"),
    [
        ("Gather", 4, "an index is out of range"),
        ("Gather", -5, "an index is out of range"),
        ("Gather", 2**32, "an index is out of range"),
        ("Div", 0, "an integer is divided by zero"),
    ],
)
def test_bad_data_fail_the_run_and_spare_the_session(op, bad, message):
    dtype = np.int32 if op == "Div" else np.int64
    feeds = {"x": np.arange(4, dtype=dtype), "at": np.array([1], dtype)}
    session = check([node(op, "x at", name="culprit")], feeds)
    with pytest.raises(errors.InvalidArgument, match=f'"culprit".*{message}'):
        session.run(None, feeds | {"at": np.array([bad], dtype)})
    assert_same(session.run(None, feeds), [feeds["x"] if op == "Div" else feeds["at"]])


def test_a_node_in_a_branch_that_cannot_run_is_declined():
    def branch(inner):
        return helper.make_graph([inner], "b", [], [helper.make_empty_tensor_value_info("z")])

    branches = {
        "then_branch": branch(node("Neg", "x", "z")),
        "else_branch": branch(node("Transpose", "x", "z", perm=[1, 0])),
    }
    feeds = {"flag": np.array(True), "x": noise(2, 3, 4)}
    model = make_model([node("If", "flag", **branches)], feeds)
    assert_same(offloaded(model, gpu()).run(None, feeds), [-feeds["x"]])


@pytest.mark.parametrize("seed", range(25))
def test_random_graphs_match_reference(seed, capfd):
    draft, model = random_graph(seed)
    session = offloaded(model, gpu())
    scale = max(np.abs(term.array.astype(float)).max(initial=1) for term in draft.terms)
    for feeds in (draft.feeds, resized_feeds(draft)):
        try:
            expected = on_reference(model, feeds)
        except errors.InvalidArgument:
            continue
        assert_same(session.run(None, feeds), expected, rtol=1e-4, atol=1e-4 * scale)
    assert "fall back" not in capfd.readouterr().err
