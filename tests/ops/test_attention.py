"""The standard's attention operators, in what the node suite leaves out."""

import numpy as np
import pytest
from harness import by_onnx, check, check_operator
from onnx import TensorProto, helper
from operands import fails, ints, normal

QUERY, KEY, VALUE = normal(2, 4, 3, 8), normal(2, 2, 5, 8), normal(2, 2, 5, 6)
PAST = [normal(2, 2, 4, 8), normal(2, 2, 4, 6)]
HEADS = {"q_num_heads": 4, "kv_num_heads": 2}


def packed(heads):
    batch, count, rows, size = heads.shape
    return heads.transpose(0, 2, 1, 3).reshape(batch, rows, count * size)


@pytest.mark.parametrize("softcap", [0.0, 2.0], ids=["fused", "spelled_out"])
@pytest.mark.parametrize(
    ("rest", "attributes"),
    [
        ([], {"is_causal": 1}),
        ([normal(3, 5) > 0.5], {}),
        ([normal(4, 3, 4)], {"scale": 0.3}),
        ([normal(2, 1, 3, 9), *PAST], {"is_causal": 1}),
        ([None, *PAST], {"left_window_size": 2, "right_window_size": 1}),
        ([None, None, None, ints(2, 5)], {"is_causal": 1, "left_window_size": 1}),
        ([normal(3, 4), None, None, ints(0, 4)], {}),
    ],
)
def test_attention(rest, attributes, softcap):
    attributes = attributes | {"softcap": softcap}
    options = {"opset": 25, "outputs": 3, "atol": 1e-5}
    check_operator("Attention", [QUERY, KEY, VALUE, *rest], attributes=attributes, **options)
    operands = [packed(x) for x in (QUERY, KEY, VALUE)]
    check_operator("Attention", operands + rest, attributes=attributes | HEADS, **options)


@pytest.mark.parametrize("softcap", [0.0, 2.0])
@pytest.mark.parametrize(("batch", "queries", "keys"), [(0, 3, 5), (2, 0, 5), (2, 3, 0)])
def test_empty_attention(batch, queries, keys, softcap):
    heads = [QUERY[:batch, :, :queries], KEY[:batch, :, :keys], VALUE[:batch, :, :keys]]
    expected = [np.zeros((batch, queries, 24), np.float32)]
    attributes = HEADS | {"is_causal": 1, "softcap": softcap}
    operands = [packed(x) for x in heads]
    check_operator("Attention", operands, expected, attributes=attributes, opset=25)


@pytest.mark.parametrize(
    ("inputs", "attributes", "message"),
    [
        ([QUERY[:, :3], KEY, VALUE], {}, "3 heads cannot share 2"),
        ([QUERY[:, :3], KEY, VALUE], {"softcap": 1.0}, "3 heads cannot share 2"),
        ([QUERY, KEY, VALUE, normal(3, 6)], {}, "broadcast"),
        ([QUERY, KEY, VALUE, None, PAST[0]], {}, "together"),
        ([QUERY, KEY, VALUE], {"left_window_size": -2}, "left_window_size"),
        ([QUERY, KEY, VALUE], {"qk_matmul_output_mode": 4}, "qk_matmul_output_mode"),
        ([packed(QUERY)] * 3, {"q_num_heads": 0, "kv_num_heads": 4}, "q_num_heads"),
        ([packed(QUERY)] * 3, {"q_num_heads": 5, "kv_num_heads": 5}, "5 heads"),
    ],
)
def test_bad_attention(inputs, attributes, message):
    fails("Attention", inputs, message, attributes=attributes, opset=25)


def test_flex_attention_bodies_read_outer_values():
    def body(op, outer):
        ports = [[helper.make_tensor_value_info(name, TensorProto.FLOAT, None)] for name in "ab"]
        return helper.make_graph([helper.make_node(op, ["a", outer], ["b"])], op, *ports)

    bodies = {"score_mod": body("Add", "bias"), "prob_mod": body("Mul", "factor")}
    node = helper.make_node("FlexAttention", list("qkv"), ["y"], domain="ai.onnx.preview", **bodies)
    bias, factor = normal(3, 5), normal(5)
    key, value = (np.repeat(x, 2, axis=1) for x in (KEY, VALUE))
    weights = np.exp(QUERY @ key.swapaxes(2, 3) / 8**0.5 + bias)
    expected = (weights / weights.sum(-1, keepdims=True) * factor) @ value
    feeds = {"q": QUERY, "k": KEY, "v": VALUE, "bias": bias}
    check([node], feeds, [expected], constants={"factor": factor}, opset=25, atol=1e-5)


@pytest.mark.parametrize("interleaved", [0, 1])
@pytest.mark.parametrize("x", [QUERY, packed(QUERY)], ids=["heads", "packed"])
def test_rotary_embedding_shares_positions_over_the_batch(x, interleaved):
    angles = normal(9, 3)
    inputs = [x, np.cos(angles), np.sin(angles), ints(8, 0, 4)[None]]
    attributes = {"interleaved": interleaved, "num_heads": 4, "rotary_embedding_dim": 6}
    check_operator("RotaryEmbedding", inputs, attributes=attributes, opset=23)


@pytest.mark.parametrize(
    ("columns", "positions", "turned", "message"),
    [
        (4, [0, 1, 9], 0, "position 9"),
        (4, [0, 1, -1], 0, "position -1"),
        (4, [0, 1], 0, "broadcast"),
        (3, [0, 1, 2], 0, "4 columns"),
        (5, [0, 1, 2], 10, "cannot turn 10"),
    ],
)
def test_bad_rotary_embedding(columns, positions, turned, message):
    inputs = [QUERY, normal(9, columns), normal(9, columns), ints(*positions)[None]]
    fails("RotaryEmbedding", inputs, message, attributes={"rotary_embedding_dim": turned}, opset=23)


@pytest.mark.parametrize("steps", [0, 5])
@pytest.mark.parametrize(
    ("query_heads", "state_heads", "attributes"), [(4, 2, {}), (2, 6, {"v_num_heads": 6})]
)
def test_linear_attention(steps, query_heads, state_heads, attributes):
    inputs = [
        normal(2, steps, query_heads * 4),
        normal(2, steps, 8)[::-1] / 2,
        normal(2, steps, state_heads * 3),
        normal(2, state_heads, 4, 3),
        -np.abs(normal(2, steps, state_heads * 4)),
        np.abs(normal(2, steps, 1)) / 2,
    ]
    attributes = attributes | {"q_num_heads": query_heads, "kv_num_heads": 2}
    check_operator("LinearAttention", inputs, outputs=3, attributes=attributes, opset=29, atol=1e-5)
    inputs[3] = inputs[3][:1]
    fails("LinearAttention", inputs, "past_state should have", attributes=attributes, opset=29)


@pytest.mark.parametrize(("length", "taps"), [(0, 3), (2, 3), (9, 3), (4, 1)])
def test_causal_convolution(length, taps):
    inputs = [normal(2, 5, length), normal(5, 1, taps), normal(5), normal(2, 5, 2 * taps - 2)]
    attributes = {"dilation": 2, "activation": "silu"}
    op = "CausalConvWithState"
    check_operator(op, inputs, by_onnx, outputs=2, attributes=attributes, opset=29, atol=1e-5)


@pytest.mark.parametrize("dilation", [0, 2**62])
def test_bad_causal_convolution(dilation):
    inputs = [normal(2, 5, 4), normal(5, 1, 4)]
    fails("CausalConvWithState", inputs, "dilation", attributes={"dilation": dilation}, opset=29)
