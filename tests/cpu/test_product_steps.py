"""Which products share a step or their weights, and when they may round their input."""

import numpy as np
import pytest
from block_weights import BlockWeights
from ferrule import errors
from harness import assert_same, by_onnx, make_model, run, steps_of
from onnx.helper import make_node as node

random = np.random.default_rng(0)


def noise(*shape):
    return random.standard_normal(shape).astype(np.float32)


@pytest.mark.parametrize("rows", [0, 1, 9])
def test_products_of_one_input_share_a_step_unless_they_wait_for_a_residual(rows):
    nodes = [
        node("MatMul", ["x", "a"], ["first"]),
        node("Add", ["first", "bias"], ["biased"]),
        node("Relu", ["biased"], ["p"]),
        node("Neg", ["p"], ["late"]),
        node("MatMul", ["x", "b"], ["second"]),
        node("Add", ["second", "late"], ["q"]),
        node("Gemm", ["x", "c", "shift"], ["r"], transB=1, alpha=0.5),
        node("MatMul", ["x", "d"], ["s"]),
    ]
    shapes = {"a": (20, 30), "b": (20, 30), "c": (7, 20), "d": (20, 70), "bias": [30], "shift": [7]}
    feeds = {"x": noise(rows, 20)}
    model = make_model(nodes, feeds, "pqrs", {name: noise(*s) for name, s in shapes.items()})
    results, steps = steps_of(model, feeds)
    assert_same(results, by_onnx(model, feeds), atol=1e-5)
    if rows > 0:
        assert [ops for ops, _ in steps] == ["MatMul+Add+Relu+Gemm+MatMul", "Neg", "MatMul+Add"]


def test_a_product_may_be_read_before_the_chain_that_shares_its_step_ends():
    nodes = [
        node("MatMul", ["x", "a"], ["first"]),
        node("MatMul", ["x", "b"], ["second"]),
        node("Softmax", ["second"], ["y"]),
        node("Relu", ["first"], ["z"]),
    ]
    feeds = {"x": noise(3, 8)}
    model = make_model(nodes, feeds, "yz", {"a": noise(8, 5), "b": noise(8, 6)})
    results, steps = steps_of(model, feeds)
    assert_same(results, by_onnx(model, feeds), atol=1e-5)
    assert [ops for ops, _ in steps] == ["MatMul+Relu+MatMul", "Softmax"]


def test_more_products_than_a_step_takes():
    feeds, names = {"x": noise(2, 8)}, [f"y{index}" for index in range(6)]
    nodes = [node("MatMul", ["x", f"w{name}"], [name]) for name in names]
    model = make_model(nodes, feeds, names, {f"w{name}": noise(8, 5) for name in names})
    results, steps = steps_of(model, feeds)
    assert_same(results, by_onnx(model, feeds))
    assert len(steps) == 2


@pytest.mark.parametrize("bits", [4, 8])
@pytest.mark.parametrize("level", range(5))
def test_only_accuracy_level_4_rounds_the_input(bits, level):
    weights, x = BlockWeights(50, 96, bits), noise(3, 3, 32)
    product = weights.product("x", "w", "y", accuracy_level=level)
    feeds = {"x": x.reshape(3, 96)}
    if level == 4:
        step = np.abs(x).max(-1, keepdims=True) / 127
        x = np.rint(x / step) * step
    results = run(make_model([product], feeds, constants=weights.constants("w")), feeds)
    assert_same(results, [(x.reshape(3, 96) @ weights.decoded().T).astype(np.float32)], atol=1e-5)


@pytest.mark.parametrize("tied", [True, False])
def test_an_embedding_is_read_from_the_output_layer_only_if_they_are_equal(tied):
    table = noise(4100, 64)
    output_layer = table.T.copy()
    output_layer[-1, -1] += not tied
    nodes = [node("Gather", ["table", "ids"], ["x"]), node("MatMul", ["x", "output"], ["y"])]
    feeds = {"ids": np.array([[0, 4099, -3, 17]])}
    model = make_model(nodes, feeds, "xy", {"table": table, "output": output_layer})
    results, steps = steps_of(model, feeds)
    assert_same(results, by_onnx(model, feeds), atol=1e-4)
    assert steps[0] == ("Gather", "tied gather" if tied else "portable")
    with pytest.raises(errors.InvalidArgument, match="4100"):
        run(model, {"ids": feeds["ids"] + 1})


def test_a_product_reads_through_transposes():
    nodes = [
        node("Transpose", ["a"], ["left"], perm=[1, 0, 2]),
        node("Transpose", ["b"], ["right"]),
        node("MatMul", ["left", "right"], ["y"]),
    ]
    feeds = {"a": noise(5, 3, 20), "b": noise(7, 20)}
    model = make_model(nodes, feeds)
    results, steps = steps_of(model, feeds)
    assert_same(results, by_onnx(model, feeds), atol=1e-5)
    assert steps == [("Transpose+Transpose+MatMul", "matrix product")]


def test_products_are_made_side_by_side_in_an_output():
    nodes = [
        node("MatMul", ["a", "v"], ["left"]),
        node("MatMul", ["b", "w"], ["right"]),
        node("Concat", ["left", "right"], ["y"], axis=-1),
    ]
    feeds = {"a": noise(2, 3, 8), "b": noise(2, 3, 4)}
    model = make_model(nodes, feeds, constants={"v": noise(8, 5), "w": noise(4, 70)})
    results, steps = steps_of(model, feeds)
    assert_same(results, by_onnx(model, feeds), atol=1e-5)
    assert [ops for ops, _ in steps] == ["MatMul", "MatMul"]
