"""The onnx package's tests of single operators. Each passes, or is a listed refusal."""

import pytest
from ferrule.capi import onnxruntime_pybind11_state as errors
from harness import PROVIDERS, run
from node_suite import REFUSALS, check_case, matches, node_cases


def pytest_generate_tests(metafunc):
    cases = node_cases(metafunc.config)
    metafunc.parametrize(("name", "case"), list(cases.items()), ids=list(cases))


@pytest.mark.parametrize("provider", PROVIDERS)
def test_node(name, case, provider):
    def run_model(feeds):
        return run(case[0], feeds, provider)

    if matches(name, REFUSALS):
        with pytest.raises((errors.NotImplemented, errors.InvalidGraph)):
            check_case(name, case, run_model)
    else:
        check_case(name, case, run_model)
