"""Every one of the onnx package's node tests passes, with whatever the GPU claims of it there."""

import copy
import functools

import pytest
from gpus import NAME, gpu
from node_suite import REFUSALS, check_case, matches, node_cases
from offloading import offloaded
from onnx import numpy_helper


@pytest.fixture(scope="module")
def loadable(pytestconfig):
    return {n: case for n, case in node_cases(pytestconfig).items() if not matches(n, REFUSALS)}


def pytest_generate_tests(metafunc):
    if "name" in metafunc.fixturenames:
        names = node_cases(metafunc.config)
        metafunc.parametrize("name", [name for name in names if not matches(name, REFUSALS)])


def test_node(loadable, name, capfd):
    session = offloaded(loadable[name][0], gpu())
    check_case(name, loadable[name], functools.partial(session.run, None))
    assert "fall back" not in capfd.readouterr().err


def test_reductions_with_their_axes_as_constants(loadable):
    """The suite gives the axes as inputs, which the GPU declines."""
    claimed = 0
    for name, (model, data_sets, rtol, atol) in loadable.items():
        ((inputs, expected), *_) = data_sets
        if matches(name, ["test_reduce_*", "test_cumsum_*"]) and len(inputs) == 2:
            fixed = copy.deepcopy(model)
            axes = fixed.graph.input.pop()
            fixed.graph.initializer.append(numpy_helper.from_array(inputs[1], axes.name))
            session = offloaded(fixed, gpu())
            case = (fixed, [(inputs[:1], expected)], rtol, atol)
            check_case(name, case, functools.partial(session.run, None))
            claimed += bool(session.explain()["partitions"])
    assert claimed >= 100


def test_it_claims_the_whole_of_many(loadable):
    def is_whole(model):
        places = {node["provider"] for node in offloaded(model, gpu()).explain()["nodes"]}
        return NAME in places and "cpu" not in places

    assert sum(is_whole(case[0]) for case in loadable.values()) >= 1100
