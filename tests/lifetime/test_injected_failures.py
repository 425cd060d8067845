"""A failure at each call into a provider in turn, from opening its device to closing it."""

import pytest
from subjects import EXAMPLE, OPENVINO, SUBJECTS, TESTING, teardown_output

DEVICE_LOST = 9
STEPS = {
    "open",
    "claim",
    "compile",
    "bind",
    "run",
    "release_instance",
    "release_executable",
    "close",
}
MEMORY_STEPS = {"allocate", "upload", "download", "release_buffer"}

INNER = {
    "example": (EXAMPLE, {}, STEPS | MEMORY_STEPS),
    "queued": (TESTING, {}, STEPS | MEMORY_STEPS),
    "host memory": (TESTING, {"host_memory": 1}, STEPS),
}
CASES = [(name, 0, how) for name in INNER for how in ("fail", "lose")]
CASES += [("example", 1, "fail"), ("host memory", 1, "lose")]
if "openvino" in SUBJECTS:
    INNER["openvino"] = (OPENVINO, {}, STEPS)
    CASES.append(("openvino", 0, "fail"))
if "gpu" in SUBJECTS:
    INNER["gpu"] = (*SUBJECTS["gpu"], STEPS | MEMORY_STEPS)
    CASES += [("gpu", 0, "fail"), ("gpu", 0, "lose")]


def each_failure(model, faults, name, isolate, plan):
    """Yields each step, and the lines of programs/teardown.cpp's report when that goes wrong."""
    inner, options, steps = INNER[name]
    provider = faults.around(inner, options | {"isolate": isolate})
    assert teardown_output("report", model, *provider) == "load 0 \nrun 0 \nrun 0 \n"
    calls = faults.calls()
    assert set(calls) == steps
    for number, step in enumerate(calls, 1):
        faults.reset()
        faults.plan(f"{number} {plan}")
        yield step, teardown_output("report", model, *provider).splitlines()


def is_clean_up(step):
    return step.startswith("release") or step == "close"


def assert_reported_once(step, lines, cause):
    """In the status if there is one, and else as an error in the log. A later run works."""
    (line,) = [line for line in lines if cause in line]
    assert 'provider "faulty"' in line
    assert line.startswith("log 3 " if is_clean_up(step) else ("load ", "run ")), step
    assert not lines[0].startswith("load 0") or "run 0 " in lines


@pytest.mark.parametrize(("name", "isolate", "how"), CASES)
def test_each_resource_is_released_once_and_the_cause_is_told(model, faults, name, isolate, how):
    for step, lines in each_failure(model, faults, name, isolate, how):
        assert_reported_once(step, lines, f"planted in {step}")
        faults.assert_each_released_once()


@pytest.mark.parametrize("name", ["example", "host memory"])
def test_an_isolated_provider_may_crash_at_any_step(model, faults, name):
    for step, lines in each_failure(model, faults, name, 1, "crash"):
        assert_reported_once(step, lines, "was killed by signal 11 (SIGSEGV)")
        assert is_clean_up(step) or any(line.split()[1] == str(DEVICE_LOST) for line in lines)


@pytest.mark.parametrize("step", ["open", "claim", "run", "close"])
@pytest.mark.parametrize("noise", ["short", "long", "zeros"])
def test_nonsense_from_the_helper_ends_it(model, faults, step, noise):
    faults.plan(f"{step} babble_{noise}")
    lines = teardown_output("report", model, *faults.around(EXAMPLE, {"isolate": 1})).splitlines()
    assert_reported_once(step, lines, "sent a malformed message, and was killed")
