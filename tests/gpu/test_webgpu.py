"""What is WebGPU's own: the choice of an adapter, and its limits."""

import os
import subprocess
import sys

import ferrule
import numpy as np
import pytest
from ferrule import errors
from gpus import gpu
from harness import make_model
from offloading import X, chain, offloaded
from onnx.helper import make_node

(DESCRIBED,) = ferrule.describe_providers([gpu()])["providers"]
IS_SOFTWARE = "llvmpipe" in DESCRIBED["device"]


def test_a_software_adapter_is_used_only_when_asked_for():
    (unasked,) = ferrule.describe_providers(["WebGpuExecutionProvider"])["providers"]
    assert ("allow_software" in (unasked["problem"] or "")) == IS_SOFTWARE


def test_an_adapter_is_chosen_by_number_or_by_part_of_its_name():
    for wanted in (0, DESCRIBED["device"][1:6].upper()):
        session = offloaded(chain("Neg"), gpu(device=wanted, strict=1))
        np.testing.assert_array_equal(session.run(None, {"x": X})[0], -X)
    with pytest.raises(errors.NoSuchFile, match=r'no device "99".*there are: '):
        offloaded(chain("Neg"), gpu(device=99, strict=1))


def test_more_groups_than_fit_in_one_dimension():
    x = np.arange(65536 * 256 + 300, dtype=np.int32)
    session = offloaded(make_model([make_node("Neg", ["x"], ["y"])], {"x": x}), gpu(strict=1))
    np.testing.assert_array_equal(session.run(None, {"x": x})[0], -x)


def test_a_tensor_past_the_limit_of_a_binding_is_declined_or_fails_its_run():
    nodes = [make_node("Expand", ["x", "shape"], ["wide"]), make_node("Neg", ["wide"], ["y"])]
    feeds, constants = {"x": np.ones((1, 1), np.float32)}, {"shape": [1, 1 << 40]}
    fixed = offloaded(make_model(nodes, feeds, constants=constants), gpu())
    assert "larger than the device's limit" in fixed.explain()["reasons"][0]["reason"]
    nodes = [make_node("Add", ["x", "z"], ["y"])]
    feeds = {"x": np.ones((1 << 16, 1), np.float32), "z": np.ones(1 << 16, np.float32)}
    free = offloaded(make_model(nodes, feeds, symbolic=True), gpu(strict=1))
    with pytest.raises(errors.NotImplemented, match="too large for its 32-bit"):
        free.run(None, feeds)


def test_a_loop_that_the_software_driver_cuts_short_is_an_error():
    x = np.ones(70000, np.float32)
    model = make_model([make_node("CumSum", ["x", "axis"], ["y"])], {"x": x}, constants={"axis": 0})
    try:
        assert offloaded(model, gpu(strict=1)).run(None, {"x": x})[0][-1] == len(x)
    except errors.InvalidArgument as error:
        assert IS_SOFTWARE and "longer than this software driver allows" in str(error)


SHORT_OF_MEMORY = """
import resource
import numpy as np
from ferrule import errors
from gpus import gpu
from offloading import X, chain, offloaded

session = offloaded(chain("Neg", symbolic=True), gpu(strict=1))
session.run(None, {"x": X})
x = np.ones((25, 1 << 20), np.float32)
used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
for spare in (50, 220):  # Too little for the buffers, and then for staging the upload.
    resource.setrlimit(resource.RLIMIT_AS, (used + (spare << 20), -1))
    try:
        session.run(None, {"x": x})
    except (errors.Fail, errors.EPFail) as error:
        print("Not enough memory" in str(error))
resource.setrlimit(resource.RLIMIT_AS, (-1, -1))
print(session.run(None, {"x": x})[0].max())
"""


@pytest.mark.skipif(not IS_SOFTWARE, reason="only a software driver's memory is the process's")
def test_the_session_works_again_after_memory_has_really_run_out():
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    printed = subprocess.check_output([sys.executable, "-c", SHORT_OF_MEMORY], env=environment)
    assert printed.split() == [b"True", b"True", b"-1.0"]


LOST_IN_THE_DRIVER = """
import ctypes, sys
from testing_provider import BUILD

vulkan = ctypes.CDLL(str(BUILD / "testing/libfailing_vulkan.so"))

from ferrule import errors
from gpus import gpu
from offloading import X, chain, offloaded

session = offloaded(chain("Neg"), gpu(strict=1))
for _ in range(2):
    print((session.run(None, {"x": X})[0] == -X).all())
    vulkan.lose_device(["submitting", "waiting"].index(sys.argv[1]) + 1)
    try:
        session.run(None, {"x": X})
    except errors.EPFail as error:
        print("lost" in str(error))
"""


@pytest.mark.parametrize("moment", ["submitting", "waiting"])
def test_the_process_and_the_session_outlive_a_loss_that_vulkan_reports(moment):
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    command = [sys.executable, "-c", LOST_IN_THE_DRIVER, moment]
    assert subprocess.check_output(command, env=environment, timeout=60).split() == [b"True"] * 4
