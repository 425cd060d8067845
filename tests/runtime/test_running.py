"""Binding, segments and memory: what happens between the API and the kernels."""

import os
from concurrent.futures import ThreadPoolExecutor

import ferrule
import numpy as np
import pytest
from ferrule import errors
from harness import PROVIDERS, assert_same, load, make_model
from onnx.helper import make_node as node

RANDOM = np.random.default_rng(0)


def noise(*shape):
    return RANDOM.standard_normal(shape).astype(np.float32)


@pytest.fixture(params=PROVIDERS)
def provider(request):
    return request.param


def test_threads_run_one_session_with_more_shapes_than_are_cached(provider):
    weights = noise(64, 64)
    nodes = [node("MatMul", ["x", "w"], ["m"]), node("Relu", ["m"], ["r"])]
    nodes.append(node("MatMul", ["r", "w"], ["y"]))
    model = make_model(nodes, {"x": noise(1, 64)}, constants={"w": weights}, symbolic=True)
    session = load(model, provider)

    def check(x):
        expected = np.maximum(x @ weights, 0) @ weights
        assert_same(session.run(None, {"x": x}), [expected], rtol=1e-4, atol=1e-3)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(check, [noise(rows % 50, 64) for rows in range(0, 2000, 7)]))


def test_sizes_that_depend_on_data_are_bound_when_they_are_known(provider):
    nodes = [
        node("ReduceMax", ["counts"], ["most"]),
        node("Tile", ["x", "most"], ["tiled"]),
        node("NonZero", ["tiled"], ["places"]),
        node("Shape", ["places"], ["size"]),
        node("Expand", ["most", "size"], ["y"]),
    ]
    x = np.float32([1, 0, 2])
    session = load(make_model(nodes, {"x": x, "counts": np.array([0, 0])}), provider)
    for most in (2, 3, 0, 2):
        feeds = {"x": x, "counts": np.array([most, 0])}
        assert_same(session.run(None, feeds), [np.full((1, 2 * most), most)])


def test_results_share_no_memory_and_inputs_are_left_alone(provider):
    nodes = [
        node("Identity", ["x"], ["same"]),
        node("Identity", ["c"], ["constant"]),
        node("Shape", ["x"], ["size"]),
        node("Neg", ["x"], ["y"]),
        node("Identity", ["y"], ["again"]),
        node("Flatten", ["y"], ["flat"], axis=0),
    ]
    x, c = noise(2, 3), noise(4)
    outputs = ["same", "constant", "size", "y", "again", "flat"]
    session = load(make_model(nodes, {"x": x}, outputs, {"c": c}, symbolic=True), provider)
    expected = [x.copy(), c, np.array([2, 3]), -x, -x, -x.reshape(1, 6)]
    for _ in range(2):
        for result, wanted in zip(session.run(None, {"x": x}), expected, strict=True):
            assert_same(result, wanted)
            result[...] = 7


def test_a_failed_run_names_the_node_and_leaves_the_session_usable(provider):
    nodes = [node("Relu", ["a"], ["r"]), node("Add", ["r", "b"], ["y"], name="/encoder/Add_2")]
    session = load(make_model(nodes, {"a": noise(1, 1), "b": noise(1, 1)}, symbolic=True), provider)
    message = r'node 1 "/encoder/Add_2" \(Add\): cannot broadcast \[2,128\] with \[2,64\]'
    with pytest.raises(errors.InvalidArgument, match=message):
        session.run(None, {"a": noise(2, 128), "b": noise(2, 64)})
    ones = np.ones((2, 3), np.float32)
    assert_same(session.run(None, {"a": ones, "b": ones}), [2 * ones])


def test_every_problem_of_a_model_is_reported_at_once():
    nodes = [
        node("Frobnicate", ["x"], ["a"]),
        node("Relu", ["a"], ["b"], slope=2.0),
        node("Add", ["x", "c"], ["y"]),
    ]
    with pytest.raises(errors.InvalidGraph) as caught:
        load(make_model(nodes, {"x": noise(2)}, ["b", "y"], {"c": noise(3)}))
    for cause in ('unknown operator "Frobnicate"', 'attribute "slope"', "cannot broadcast"):
        assert cause in str(caught.value)


def test_a_result_too_large_for_memory_is_an_error():
    model = make_model([node("ConstantOfShape", ["size"], ["y"])], {"size": np.array([1, 1])})
    with pytest.raises(Exception, match="out of memory"):
        load(model).run(None, {"size": np.array([2**25, 2**25])})
    with pytest.raises(errors.InvalidArgument, match="too large"):
        load(model).run(None, {"size": np.array([2**40, 2**40])})


def test_sessions_share_one_pool_and_their_weights(tmp_path):
    def threads_and_megabytes():
        with open("/proc/self/statm") as sizes:
            pages = int(sizes.read().split()[1])
        return len(os.listdir("/proc/self/task")), pages * os.sysconf("SC_PAGE_SIZE") / 2**20

    feeds = {"x": noise(8, 2048)}
    model = make_model(
        [node("MatMul", ["x", "w"], ["y"])], feeds, constants={"w": noise(2048, 4096)}
    )
    (tmp_path / "model.onnx").write_bytes(model.SerializeToString())
    sessions = [ferrule.InferenceSession(tmp_path / "model.onnx")]
    expected = sessions[0].run(None, feeds)
    threads, megabytes = threads_and_megabytes()
    sessions += [ferrule.InferenceSession(tmp_path / "model.onnx") for _ in range(4)]
    del sessions[0]
    for session in sessions:
        assert_same(session.run(None, feeds), expected, rtol=0, atol=0)
    assert threads_and_megabytes()[0] <= threads
    assert threads_and_megabytes()[1] < megabytes + 16  # One more copy would be 32.
