"""GroupQueryAttention, the vendor's RotaryEmbedding, and attention over a cache in place."""

import ferrule
import numpy as np
import pytest
from harness import PROVIDERS, assert_same, by_onnxruntime, check_operator, load, make_model
from onnx import helper
from operands import fails, ints, normal, uniform

OP = "com.microsoft.GroupQueryAttention"
HEADS = {"num_heads": 6, "kv_num_heads": 2}
SIZE = 32


def tables(pairs):
    angles = uniform(400, pairs, low=-3, high=3)
    return [np.cos(angles), np.sin(angles)]


def operands(lengths, width, past, packed=False):
    """`lengths` count the new tokens, and `past` is the room in the past, or None for no past."""
    batch = len(lengths)
    new = [uniform(batch, width, count * SIZE, seed=seed) for seed, count in enumerate((6, 2, 2))]
    if packed:
        new = [np.concatenate(new, 2), None, None]
    cache = [None if past is None else uniform(batch, 2, past, SIZE, seed=s) for s in (3, 4)]
    return [*new, *cache, np.array(lengths, np.int32) - 1, np.array(max(lengths), np.int32)]


def agrees(inputs, attributes, outputs=3):
    attributes = HEADS | attributes
    check_operator(OP, inputs, by_onnxruntime, outputs=outputs, attributes=attributes, atol=1e-5)


@pytest.mark.parametrize(
    ("lengths", "width", "past"), [([5, 5], 5, None), ([5], 5, 0), ([300], 40, 260), ([9, 9], 1, 8)]
)
@pytest.mark.parametrize("packed", [False, True])
@pytest.mark.parametrize(
    "attributes", [{}, {"scale": 0.9, "softcap": 1.5}, {"local_window_size": 3}]
)
def test_prompts_and_steps(lengths, width, past, packed, attributes):
    agrees(operands(lengths, width, past, packed), attributes)


@pytest.mark.parametrize("interleaved", [0, 1])
@pytest.mark.parametrize("pairs", [8, 16])
@pytest.mark.parametrize(("lengths", "width", "past"), [([7], 4, 3), ([3, 8], 1, 12)])
def test_rotary_positions_follow_each_rows_length(interleaved, pairs, lengths, width, past):
    inputs = operands(lengths, width, past, packed=True) + tables(pairs)
    # What the present holds after a row's length is not specified.
    outputs = 3 if len(lengths) == 1 else 1
    results = [f"y{index}" for index in range(3)]
    names = [f"x{index}" if array is not None else "" for index, array in enumerate(inputs)]
    feeds = {name: array for name, array in zip(names, inputs, strict=True) if name}
    attributes = HEADS | {"do_rotary": 1, "rotary_interleaved": interleaved}
    node = helper.make_node(
        "GroupQueryAttention", names, results, domain="com.microsoft", **attributes
    )
    constants = {name: feeds.pop(name) for name in names[-2:]}
    model = make_model([node], feeds, results[:outputs], constants)
    for provider in PROVIDERS:
        assert_same(load(model, provider).run(None, feeds), by_onnxruntime(model, feeds), atol=1e-5)


def test_given_positions_and_bias():
    inputs = [*operands([6, 6], 1, 5), *tables(16), ints(30, 2).reshape(2, 1), normal(2, 1, 1, 6)]
    agrees(inputs, {"do_rotary": 1})


def by_definition(query, keys, values, window=0):
    """[rows, heads, size] against [key heads, length, size]. The last query is at the last key."""
    group, length = query.shape[1] // len(keys), keys.shape[1]
    scores = np.einsum("qhs,hks->hqk", query.astype(float), keys.repeat(group, 0)) / SIZE**0.5
    behind = np.arange(length - len(query), length)[:, None] - np.arange(length)
    weights = np.exp(scores) * ((behind >= 0) & (behind < (window or length)))
    weights /= weights.sum(-1, keepdims=True)
    return np.einsum("hqk,hks->qhs", weights, values.repeat(group, 0)).astype(np.float32)


def test_queries_and_keys_are_normalised_head_by_head():
    inputs = operands([4], 4, None) + [None] * 7 + [uniform(SIZE), uniform(SIZE, seed=1)]
    query, key, value = (x.reshape(4, -1, SIZE) for x in inputs[:3])
    query, key = (
        x / np.sqrt((x * x).mean(-1, keepdims=True) + 0.1) * weight
        for x, weight in zip((query, key), inputs[-2:], strict=True)
    )
    expected = by_definition(query, key.swapaxes(0, 1), value.swapaxes(0, 1)).reshape(1, 4, -1)
    check_operator(OP, inputs, [expected], attributes=HEADS | {"qk_norm_epsilon": 0.1})


@pytest.mark.parametrize(
    ("extra", "attributes", "message"),
    [
        ([None] * 4 + [normal(6)], {}, "head_sink"),
        ([], {"smooth_softmax": 1}, "smooth_softmax"),
        ([], {"k_quant_type": "PER_TENSOR"}, "quantised cache"),
        ([], {"sliding_window_cache": 1}, "sliding_window_cache"),
        ([], {"causal": 0}, "not causal"),
        ([], {"do_rotary": 1}, "input 7 is missing"),
        ([], {"kv_num_heads": 4}, "6 heads cannot share 4"),
        ([], {"local_window_size": 0}, "local_window_size cannot be 0"),
    ],
)
def test_what_is_not_implemented_is_refused(extra, attributes, message):
    fails(OP, operands([4], 1, 3) + extra, message, attributes=HEADS | attributes)


def test_a_length_beyond_the_total_is_an_error():
    inputs = operands([4], 1, 3)
    inputs[5] += 1
    fails(OP, inputs, "cannot write 1 positions at 4 in a cache of 4", attributes=HEADS)


@pytest.mark.parametrize("positions", [ints(7), ints(3, 9, 1, 0, 5, 2).reshape(2, 3)])
@pytest.mark.parametrize(
    ("shape", "pairs", "attributes"),
    [
        ((2, 3, 64), 8, {}),
        ((2, 4, 3, 16), 8, {"interleaved": 1}),
        ((2, 3, 64), 4, {"num_heads": 4, "rotary_embedding_dim": 8}),
    ],
)
def test_the_vendors_rotary_embedding(positions, shape, pairs, attributes):
    inputs = [normal(*shape), positions, *tables(pairs)]
    check_operator("com.microsoft.RotaryEmbedding", inputs, by_onnxruntime, attributes=attributes)


@pytest.mark.parametrize("provider", PROVIDERS)
@pytest.mark.parametrize("window", [0, 5])
def test_a_cache_in_place_takes_padded_chunks_of_unequal_rows(provider, window):
    caches = {name: np.full((2, 2, 16, SIZE), np.nan, np.float32) for name in ("keys", "values")}
    settings = {"causal": "length", "grouped": 1, "scale": SIZE**-0.5, "window": window}
    nodes = [
        helper.make_node("TensorScatter", ["keys", "k", "starts"], ["keys_"]),
        helper.make_node("TensorScatter", ["values", "v", "starts"], ["values_"]),
        helper.make_node(
            "Attention", ["q", "keys_", "values_", "", "ends"], ["y"], domain="ferrule", **settings
        ),
    ]
    q, k, v = (uniform(2, heads, 16, SIZE, seed=seed) for seed, heads in enumerate((6, 2, 2)))
    starts = ints(0, 0)
    like = caches | {"q": q, "k": k, "v": v, "starts": starts, "ends": starts}
    model = make_model(nodes, like, ["y", "keys_", "values_"], opset=24, symbolic=True, ferrule=1)
    session = load(model, provider)
    for counts in (ints(6, 2), ints(1, 4), ints(1, 1), ints(1, 1)):
        width = counts.max()
        feeds = {"starts": starts, "ends": starts + width}
        for name, whole in {"q": q, "k": k, "v": v}.items():
            feeds[name] = np.full((*whole.shape[:2], width, SIZE), 9, np.float32)
            for row, (start, count) in enumerate(zip(starts, counts, strict=True)):
                feeds[name][row, :, :count] = whole[row, :, start : start + count]
        binding = session.io_binding()
        for name, array in feeds.items():
            binding.bind_cpu_input(name, array)
        binding.bind_output("y")
        for name, cache in caches.items():
            shared = ferrule.OrtValue.ortvalue_from_numpy(cache)
            binding.bind_ortvalue_input(name, shared)
            binding.bind_ortvalue_output(f"{name}_", shared)
        session.run_with_iobinding(binding)
        y = binding.copy_outputs_to_cpu()[0]
        for row, (start, end) in enumerate(zip(starts, starts + counts, strict=True)):
            query = q[row, :, start:end].swapaxes(0, 1)
            expected = by_definition(query, k[row, :, :end], v[row, :, :end], window)
            assert_same(y[row, :, : end - start].swapaxes(0, 1), expected)
        starts = starts + counts
    assert np.array_equal(caches["keys"][0, :, :9], k[0, :, :9])
    assert np.isnan(caches["keys"][:, :, 10:]).all()
