"""Finding and loading providers, and what a session holds on to."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import ferrule
import numpy as np
import onnx
import pytest
from ferrule import errors
from harness import assert_same, by_onnx, make_model
from offloading import X, chain, checked, offloaded, partitions
from onnx.helper import make_node
from testing_provider import EXAMPLE, Provider

INCLUDE = Path(__file__).resolve().parents[2] / "include"
RELU = chain("Relu")


def compile_library(path, source, *flags):
    command = ["cc", "-shared", "-fPIC", f"-I{INCLUDE}", "-x", "c", "-", "-o", path, *flags]
    subprocess.run(command, input=source, text=True, check=True)
    return str(path)


def with_table(fields):
    return f"""#include <ferrule/provider.h>
        static const ferrule_provider table = {{.struct_size = sizeof table, {fields}}};
        const ferrule_provider* ferrule_provider_entry(void) {{ return &table; }}"""


def problem_with(provider, capfd):
    """Why it does not load: an error if it is strict, and otherwise a warning and the CPU."""
    with pytest.raises(errors.NoSuchFile) as raised:
        offloaded(RELU, (provider, {"strict": True}))
    message = errors.untagged(raised.value)
    session = checked(RELU, {"x": X}, provider)
    assert session.get_providers() == ["CPUExecutionProvider"]
    assert f"warning: {message}" in capfd.readouterr().err
    assert session.explain()["providers"][0]["problem"] == message
    return message


def test_a_missing_file_is_named(tmp_path, capfd):
    assert f"there is no file {tmp_path}/gone.so" in problem_with(f"{tmp_path}/gone.so", capfd)


def test_a_missing_dependency_is_named(tmp_path, capfd):
    needed = compile_library(tmp_path / "libdriver.so", "int f(void) { return 0; }")
    source = "int f(void); int g(void) { return f(); }"
    path = compile_library(tmp_path / "libferrule_x.so", source, f"-L{tmp_path}", "-ldriver")
    os.remove(needed)
    assert "libferrule_x.so needs libdriver.so, which was not found" in problem_with(path, capfd)


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (with_table(".version = 7"), "version 7 of the provider interface, but .* has version 1"),
        (with_table(".version = 1"), "lacks what every provider needs: name, open, .*, run"),
        ("int f(void) { return 0; }", "does not export ferrule_provider_entry"),
        ("void* ferrule_provider_entry(void) { return 0; }", "gives no table"),
    ],
)
def test_a_library_that_is_no_provider_of_this_version_is_refused(tmp_path, capfd, source, message):
    path = compile_library(tmp_path / "libferrule_x.so", source)
    assert re.search(f"libferrule_x.so .*{message}", problem_with(path, capfd))


def test_a_file_that_is_no_library_is_refused(tmp_path, capfd):
    (tmp_path / "text.so").write_text("not a library " * 100)
    assert "text.so cannot be loaded" in problem_with(str(tmp_path / "text.so"), capfd)


def test_an_unknown_name_fails_only_if_it_is_strict():
    with pytest.raises(errors.NoSuchFile, match=r"libferrule_quantum.so.*FERRULE_PROVIDER_PATH"):
        offloaded(RELU, ("QuantumExecutionProvider", {"strict": 1}))
    with pytest.warns(UserWarning, match="'quantum' is not in available"):
        checked(RELU, {"x": X}, "quantum")


@pytest.mark.parametrize("name", ["example", "Example", "ExampleExecutionProvider", EXAMPLE])
def test_a_provider_beside_the_library_is_found(name):
    assert partitions(checked(RELU, {"x": X}, name)) == [[0]]


def test_a_provider_on_the_path_is_found_and_loaded_only_when_asked_for(tmp_path, monkeypatch):
    folder = tmp_path / "odd földer"
    folder.mkdir()
    path = shutil.copy(EXAMPLE, folder / "libferrule_mine.so")
    monkeypatch.setenv("FERRULE_PROVIDER_PATH", f":{tmp_path}/absent:{folder}/")

    def is_loaded():
        return str(path) in Path("/proc/self/maps").read_text()

    assert "mine" in ferrule.get_all_providers()
    checked(RELU, {"x": X}, "cpu")
    assert not is_loaded()
    assert partitions(checked(RELU, {"x": X}, "mine")) == [[0]]
    assert is_loaded()


def test_a_provider_after_the_cpu_is_not_ignored_in_silence(capfd):
    assert partitions(checked(RELU, {"x": X}, "cpu", "example")) == []
    assert '"example" comes after "cpu"' in capfd.readouterr().err


def test_sessions_share_a_device_if_their_own_options_agree():
    provider = Provider()
    entries = provider(), provider(min_ops=2), provider(ops="Relu")
    sessions = [offloaded(RELU, entry) for entry in entries]
    assert provider.counts()["live_devices"] == 2
    sessions.clear()
    assert provider.live_objects() == {}


def test_the_run_after_a_lost_device_compiles_again():
    provider = Provider()
    model = chain("Relu", "Tanh")
    session = checked(model, {"x": X}, provider(lose_at_run=2))
    with pytest.raises(errors.EPFail, match='provider "testing"'):
        session.run(None, {"x": X})
    assert_same(session.run(None, {"x": X}), by_onnx(model, {"x": X}))
    counts = provider.counts()
    assert (counts["compiles"], counts["runs"], counts["live_devices"]) == (2, 3, 1)


GROWTH = """
import sys, ferrule
def resident():
    return int(open("/proc/self/statm").read().split()[1]) * 4096
before = resident()
session = ferrule.InferenceSession(sys.argv[1], providers=[("example", {"strict": 1})])
print(resident() - before)
"""


def test_the_host_keeps_no_copy_of_weights_that_only_a_provider_reads(tmp_path):
    weights = np.ones((4, 4 << 20), np.float32)
    model = make_model([make_node("MatMul", ["x", "w"], ["y"])], {"x": X}, constants={"w": weights})
    onnx.save(model, tmp_path / "model.onnx")
    growth = int(subprocess.check_output([sys.executable, "-c", GROWTH, tmp_path / "model.onnx"]))
    # The example provider's own copy is in this process too.
    assert 0.9 * weights.nbytes < growth < 1.3 * weights.nbytes
