"""Every one of the onnx package's node tests passes, with whatever the GPU claims of it there."""

import copy
import functools
import re
from pathlib import Path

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


def with_constants(case):
    """The same, with every input but the first as a constant."""
    model, ((inputs, expected), *_), rtol, atol = case
    fixed = copy.deepcopy(model)
    for value in reversed(inputs[1:]):
        fixed.graph.initializer.append(numpy_helper.from_array(value, fixed.graph.input.pop().name))
    return fixed, [(inputs[:1], expected)], rtol, atol


def is_claimed_and_right(name, case):
    session = offloaded(case[0], gpu())
    check_case(name, case, functools.partial(session.run, None))
    return bool(session.explain()["partitions"])


def test_reductions_with_their_axes_as_constants(loadable):
    """The suite gives the axes as inputs, which the GPU declines."""
    names = [name for name in loadable if matches(name, ["test_reduce_*", "test_cumsum_*"])]
    names = [name for name in names if len(loadable[name][0].graph.input) == 2]
    assert sum(is_claimed_and_right(name, with_constants(loadable[name])) for name in names) >= 100


def test_one_case_of_each_operator_in_the_tables(loadable):
    """For where the whole suite is too slow. Ferrule's own operators have other tests."""
    sources = Path(__file__).parents[2].glob("providers/gpu/common/kernels/*.cpp")
    row = re.compile(r'^ +\{"([A-Z]\w+)",', re.MULTILINE)
    waiting = {op for path in sources for op in row.findall(path.read_text())}
    assert len(waiting) > 100
    for name, case in loadable.items():
        (first, *others) = case[0].graph.node
        if first.op_type in waiting and not others:
            needs_axes = matches(name, ["test_reduce_*", "test_cumsum_*", "test_*squeeze*"])
            if is_claimed_and_right(name, with_constants(case) if needs_axes else case):
                waiting.remove(first.op_type)
    assert not waiting


def test_a_gemm_of_batches_is_declined(loadable):
    report = offloaded(loadable["test_gemm_high_rank_transpose"][0], gpu()).explain()
    assert "takes only matrices" in report["reasons"][0]["reason"]


def test_it_claims_the_whole_of_many(loadable):
    def is_whole(model):
        places = {node["provider"] for node in offloaded(model, gpu()).explain()["nodes"]}
        return NAME in places and "cpu" not in places

    assert sum(is_whole(case[0]) for case in loadable.values()) >= 1100
