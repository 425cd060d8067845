"""The providers and programs under test. It needs no Python extension, as sanitizers build none."""

import os
import re
import subprocess
import time
from pathlib import Path

import gpus
import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

BUILD = Path(os.environ.get("FERRULE_BUILD", Path(__file__).resolve().parents[2] / "build/dev"))
SANITIZER = re.search("FERRULE_SANITIZE:STRING=(.*)", (BUILD / "CMakeCache.txt").read_text())[1]
SANITIZED = SANITIZER != ""
LIBRARY = BUILD / "lib/libferrule.so"
EXAMPLE = BUILD / "lib/libferrule_example.so"
OPENVINO = BUILD / "lib/libferrule_openvino.so"
TESTING = BUILD / "testing/libferrule_testing.so"
FAULTY = BUILD / "testing/libferrule_faulty.so"

# A provider and its options. ThreadSanitizer cannot see how OpenVINO's threads wait for each other.
SUBJECTS = {"cpu": ("cpu", {}), "example": (EXAMPLE, {}), "isolated": (EXAMPLE, {"isolate": 1})}
if SANITIZER != "thread":
    SUBJECTS["openvino"] = (OPENVINO, {})
# `make test-cuda` puts AddressSanitizer over the GPU's code in its own way.
if not SANITIZED:
    SUBJECTS["gpu"] = (gpus.LIBRARY, gpus.OPTIONS)

# OpenVINO's TBB otherwise loads its parts with RTLD_DEEPBIND, which AddressSanitizer refuses.
if SANITIZED:
    os.environ["TBB_ENABLE_SANITIZERS"] = "1"

PATIENCE = 120


def write_model(path):
    """y = Relu(x + 1), for a list of any length."""
    x, y = (helper.make_tensor_value_info(name, TensorProto.FLOAT, ["n"]) for name in "xy")
    nodes = [
        helper.make_node("Add", ["x", "one"], ["sum"]),
        helper.make_node("Relu", ["sum"], ["y"]),
    ]
    one = numpy_helper.from_array(np.ones(1, np.float32), "one")
    graph = helper.make_graph(nodes, "lifetime", [x], [y], [one])
    onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 21)]), path)
    return path


def output_of(*command):
    """What a program prints. It must end well, and with nothing on standard error."""
    done = subprocess.run(
        [str(word) for word in command], capture_output=True, text=True, timeout=PATIENCE
    )
    assert (done.returncode, done.stderr) == (0, ""), f"{done.returncode}: {done.stderr}"
    return done.stdout


def teardown_output(scenario, model, provider, options):
    pairs = [f"{key}={value}" for key, value in options.items()]
    return output_of(BUILD / "testing/teardown", scenario, model, provider, *pairs)


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.002)


class Faults:
    """Directs the provider of programs/faulty_provider.cpp, and reads its ledger."""

    def __init__(self, folder):
        self.plan_file = folder / "plan"
        self.ledger_file = folder / "ledger"
        self.reset()

    def reset(self):
        self.plan("")
        self.ledger_file.write_text("")

    def plan(self, text):
        self.plan_file.write_text(text)

    def around(self, inner, options):
        """The provider and options that wrap another's."""
        files = {"inner": inner, "plan": self.plan_file, "ledger": self.ledger_file}
        return str(FAULTY), {key: str(value) for key, value in (files | options).items()}

    def entries(self):
        return [line.split() for line in self.ledger_file.read_text().split("\n")[:-1]]

    def calls(self):
        return [entry[2] for entry in self.entries() if entry[1] == "call"]

    def processes(self):
        """Those that the provider has run in, in order."""
        return list(dict.fromkeys(int(entry[0]) for entry in self.entries()))

    def assert_each_released_once(self, within=None):
        """Each object is released once, and before what it came from."""
        alive = set()
        for process, event, kind, *identity in self.entries():
            key = (process, kind, *identity)
            if within not in (None, int(process)):
                continue
            if event == "+":
                assert key not in alive
                alive.add(key)
            elif event == "-":
                alive.remove(key)
                kinds = {other[1] for other in alive if other[0] == process}
                assert "instance" not in kinds or "executable" in kinds
                assert not kinds or "device" in kinds
        assert alive == set()
