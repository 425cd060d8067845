"""Padded runs equal exact ones, whether or not the model mixes along the padded axes."""

import numpy as np
import pytest
from draft import Draft
from harness import load
from offloading import offloaded
from random_graphs import REJECTED, assert_close
from testing_provider import Provider


def axis_of(d, x):
    return int(d.random.integers(-x.rank, x.rank))


def length_of(d, x):
    return d.Gather(d.Shape(x), np.array([axis_of(d, x)]))


def reduction(d, x):
    op = d.pick("ReduceMean", "ReduceSum", "ReduceL2", "ReduceLogSumExp")
    axes = d.pick(None, *[np.array([axis_of(d, x)])] * 4)
    reduced = d.node(op, x, axes)
    return d.Sub(x, reduced) if d.chance(0.7) else reduced


def slicing(d, x):
    start, end, step = d.pick((0, -1, 1), (1, 99, 1), (-2, 99, 1), (0, 99, 2), (-1, -99, -1))
    return d.Slice(x, *(np.array([n]) for n in (start, end, axis_of(d, x), step)))


def reshaping(d, x):
    return d.pick(
        lambda: d.Reshape(x, np.array(d.pick([-1], [0, -1], [-1, x.shape[-1]], [0, 1, -1]))),
        lambda: d.Flatten(x, axis=axis_of(d, x)),
        lambda: d.Unsqueeze(x, np.array([axis_of(d, x)])),
        lambda: d.Reshape(d.Exp(d.Transpose(x)), d.Shape(x)),
    )()


def product(d, x):
    flipped = d.Transpose(x, perm=[*range(x.rank - 2), x.rank - 1, x.rank - 2])
    return d.pick(
        lambda: d.MatMul(x, flipped),
        lambda: d.MatMul(flipped, x),
        lambda: d.MatMul(x, d.noise(x.shape[-1], 2)),
        lambda: d.Gemm(x, x, transA=(side := d.pick(0, 1)), transB=1 - side),
    )()


def positions(d, x):
    end = d.Squeeze(d.Gather(d.Shape(x), np.array([-1])))
    steps = d.Range(np.array(0), end, np.array(1))
    return d.Add(x, d.Cast(steps if d.chance(0.6) else d.Sub(end, steps), to=1))


def windows(d, x):
    return d.pick(
        lambda: d.Conv(x, d.noise(2, x.shape[1], 2), pads=[0, 1]),
        lambda: d.AveragePool(x, kernel_shape=[2], pads=[0, 1]),
        lambda: d.GlobalAveragePool(x),
        lambda: d.Resize(x, None, np.array([d.pick(1.0, 2.0), 1, 2]), mode="linear"),
    )()


STEPS = (
    lambda d, x: d.Tanh(x),
    lambda d, x: d.Mul(x, d.Sin(x)),
    lambda d, x: d.node(d.pick("Softmax", "LogSoftmax"), x, axis=axis_of(d, x)),
    lambda d, x: d.LayerNormalization(x, np.array(1.0), axis=axis_of(d, x), epsilon=0.1),
    lambda d, x: d.Transpose(x, perm=d.random.permutation(x.rank).tolist()),
    lambda d, x: d.Concat(x, d.Neg(x), axis=axis_of(d, x)),
    lambda d, x: d.Split(x, axis=axis_of(d, x), num_outputs=2, outputs=2)[d.pick(0, 1)],
    lambda d, x: d.CumSum(x, np.array(axis_of(d, x)), reverse=d.pick(0, 1)),
    lambda d, x: d.Gather(x, np.array([d.pick(0, -2)]), axis=axis_of(d, x)),
    lambda d, x: d.Pad(x, d.random.integers(0, 5, 2 * x.rank) // 4),
    lambda d, x: d.Tile(x, 1 + d.random.integers(0, 4, x.rank) // 3),
    lambda d, x: d.Div(x, d.Cast(length_of(d, x), to=1)),
    lambda d, x: d.Add(x, d.Expand(np.array(0.5), d.Shape(x))),
    lambda d, x: d.Add(x, d.Transpose(x)),
    lambda d, x: d.TopK(x, np.array([2]), axis=axis_of(d, x), outputs=2)[0],
    lambda d, x: d.Trilu(x),
    reduction,
    slicing,
    reshaping,
    product,
    positions,
    windows,
)


def random_model(d, bound):
    x = d.input(d.noise(*bound))
    for _ in range(d.pick(1, 1, 2, 3, 4)):
        node_count = len(d.nodes)
        try:
            y = d.pick(*STEPS)(d, x)
        except (*REJECTED, IndexError, ValueError):
            y = None
        if y is not None and y.rank > 0 and 0 < y.array.size < 2000:
            x = y
        else:
            del d.nodes[node_count:]
    return d.model(d.Neg(x), symbolic=True)


def check_padding(seed, provider):
    """Returns how many runs were served by padding, and how many by compiling exactly."""
    d = Draft(seed)
    bound = [d.pick(2, 3, 4, 4) for _ in range(d.pick(2, 3))]
    model = random_model(d, bound)
    (name,) = d.feeds
    entry = provider(max_shapes={name: bound}, share=d.pick(1, 1, 0.7), seed=seed)
    session, reference = offloaded(model, entry), load(model, "reference")
    compiled_exactly = []
    for axis in (*range(len(bound)), None):
        shape = [d.random.integers(1, n) if axis in (a, None) else n for a, n in enumerate(bound)]
        feeds = {name: d.noise(*shape)}
        try:
            (expected,) = reference.run(None, feeds)
        except REJECTED:
            continue
        before = provider.counts()["compiles"]
        assert_close(session.run(None, feeds)[0], expected, np.abs(expected).max(initial=1))
        compiled_exactly.append(provider.counts()["compiles"] > before)
    return compiled_exactly.count(False), compiled_exactly.count(True)


@pytest.mark.parametrize("first_seed", range(0, 600, 100))
def test_padding_never_changes_a_result(first_seed):
    provider = Provider()
    counts = [check_padding(seed, provider) for seed in range(first_seed, first_seed + 100)]
    padded, exact = np.sum(counts, axis=0)
    assert padded > 50 and exact > 50
