"""The memory that is kept for a provider's next run goes back, and makes way under a limit."""

import time

import ferrule
import numpy as np
import pytest
from ferrule import errors
from harness import assert_same
from offloading import chain, offloaded
from testing_provider import Provider

MIB = 1 << 20
RELU = chain("Relu", symbolic=True)


def session_in(environment, *providers):
    options = ferrule.SessionOptions()
    options.environment = environment
    return offloaded(RELU, *providers, options=options)


def check_run(session, mebibytes):
    x = np.ones((int(mebibytes * 256), 1024), np.float32)
    assert_same(session.run(None, {"x": x})[0][-1], x[-1])


def wait_until(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def test_a_devices_buffers_go_back_after_a_spike():
    provider = Provider()
    session = session_in(ferrule.Environment(threads=1), provider())
    check_run(session, 17)
    # The input and the output go. The provider's scratch is small, and may stay.
    wait_until(lambda: provider.counts()["live_buffers"] <= provider.counts()["allocations"] - 2)
    check_run(session, 1)


def test_growing_sizes_leave_no_trail_of_buffers():
    provider = Provider()
    session = session_in(ferrule.Environment(threads=1), provider())
    check_run(session, 17)
    first = provider.counts()
    for rows in range(1, 4):
        check_run(session, 17 + rows / 256)
    assert provider.counts()["allocations"] <= 2 * first["allocations"]
    for mebibytes in (19, 21, 23):
        check_run(session, mebibytes)
    assert provider.counts()["live_buffers"] <= first["allocations"]


def test_memory_shared_with_a_helper_is_held_to_the_limit_and_makes_way():
    environment = ferrule.Environment(threads=1, memory_limit=10 * MIB)
    session = session_in(environment, Provider()(isolate=True, host_memory=True))
    check_run(session, 2)
    assert environment.memory().scratch >= 4 * MIB
    check_run(session_in(environment), 9)
    with pytest.raises(errors.Fail, match="memory limit"):
        check_run(session, 6)
    check_run(session, 2)


@pytest.mark.parametrize("host_memory", [False, True])
def test_padding_makes_way_for_other_sessions(host_memory):
    environment = ferrule.Environment(threads=1, memory_limit=10 * MIB)
    entry = Provider()(max_shapes="x=1024x1024", host_memory=host_memory)
    padded, other = session_in(environment, entry), session_in(environment)
    for _ in range(3):
        check_run(padded, 0.25)
        check_run(other, 9)
    assert padded.explain()["partitions"][0]["compiled_since"] == 0
