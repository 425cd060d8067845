"""Independent branches that run side by side."""

import itertools
import json
from pathlib import Path

import ferrule
import numpy as np
import pytest
from guest_models import (
    Sketch,
    convolutional_network,
    session_of,
    tasks,
    transformer,
    wait_until,
    workers,
)
from harness import assert_same, by_onnxruntime

PARALLEL = {"execution_mode": ferrule.ExecutionMode.ORT_PARALLEL}


def tangle(seed):
    """Steps that could work in place, and views, over values that many of them read."""
    s, values = Sketch(), ["x"]
    random = np.random.default_rng(seed)
    for _ in range(40):
        a, b = (values[index] for index in random.integers(-min(len(values), 8), 0, 2))
        makers = (
            lambda a=a: s.add("Tanh", a),
            lambda a=a, b=b: s.add("Sub", a, b),
            lambda a=a, b=b: s.add("Max", a, b),
            lambda a=a: s.add("Softmax", a),
            lambda a=a: s.linear(a, 128, 128),
            lambda a=a: s.add(
                "Reshape", s.add("Cos", s.add("Flatten", a, axis=0)), s.constant([-1, 128])
            ),
        )
        values.append(makers[random.integers(len(makers))]())
    outputs = sorted({*values[-6:], values[random.integers(1, 30)]})
    return s.model({"x": random.standard_normal((192, 128), np.float32)}, *outputs)


@pytest.mark.parametrize(
    "make",
    [convolutional_network, transformer, *(lambda seed=seed: tangle(seed) for seed in range(12))],
)
def test_the_bits_are_those_of_one_thread(make):
    model, feeds = make()
    expected = session_of(model, ferrule.Environment(threads=1)).run(None, feeds)
    assert_same(expected, by_onnxruntime(model, feeds), 1e-3, 1e-3)
    for threads in (2, 7):
        session = session_of(model, ferrule.Environment(threads=threads), **PARALLEL)
        for _ in range(3):
            assert_same(session.run(None, feeds), expected, 0, 0)


def three_branches():
    s = Sketch()
    ends = [s.add("CumSum", s.add(op, "x"), s.constant(0)) for op in ("Sin", "Cos", "Atan")]
    return s.model(
        {"x": np.linspace(0, 9, 1 << 18, dtype=np.float32)}, s.add("Concat", *ends, axis=0)
    )


def most_steps_at_once(folder, **settings):
    model, feeds = three_branches()
    profiling = {"enable_profiling": True, "profile_file_prefix": str(folder / "profile")}
    others = tasks()
    session = session_of(model, ferrule.Environment(threads=4), **profiling, **settings)
    for _ in range(5):
        session.run(None, feeds)
    assert len(workers(3, others)) == len(tasks() - others)
    steps = [e for e in json.loads(Path(session.end_profiling()).read_text()) if e["cat"] == "Node"]
    # The trace rounds its times, so a step counts from a little after its start.
    starts = [(step["ts"] + 2, 1) for step in steps if step["dur"] > 2]
    ends = [(step["ts"] + step["dur"], -1) for step in steps if step["dur"] > 2]
    return max(itertools.accumulate(change for _, change in sorted(starts + ends)))


def test_branches_overlap_on_the_same_pool_as_far_as_the_options_allow(tmp_path):
    assert most_steps_at_once(tmp_path) == 1
    assert most_steps_at_once(tmp_path, inter_op_num_threads=1, **PARALLEL) == 1
    assert most_steps_at_once(tmp_path, inter_op_num_threads=2, **PARALLEL) <= 2
    assert most_steps_at_once(tmp_path, intra_op_num_threads=2, **PARALLEL) <= 2
    wait_until(lambda: most_steps_at_once(tmp_path, **PARALLEL) > 1)


def test_a_branch_that_fails_is_named_and_the_session_goes_on():
    s = Sketch()
    table = s.weight(50, 64)
    model, feeds = s.model(
        {"a": np.zeros(2000, np.int64), "b": np.ones(2000, np.int64)},
        s.add("Concat", s.add("Gather", table, "a"), s.add("Gather", table, "b"), axis=0),
    )
    session = session_of(model, ferrule.Environment(threads=2), **PARALLEL)
    with pytest.raises(ferrule.errors.InvalidArgument, match="value1"):
        session.run(None, feeds | {"b": feeds["b"] * 99})
    assert_same(session.run(None, feeds), [s.weights[table][np.repeat([0, 1], 2000)]])
