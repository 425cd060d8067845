"""A provider in a helper process: the same results, and no way to take the host down."""

import os
import shutil
import signal
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import ferrule
import numpy as np
import pytest
from ferrule.errors import EPFail
from harness import assert_same, by_onnx, make_model
from onnx import numpy_helper
from onnx.helper import make_node
from subjects import EXAMPLE, OPENVINO, TESTING, wait_until

X = np.linspace(-3, 3, 12, dtype=np.float32)
KINDS = {
    "own memory": (EXAMPLE, {}),
    "queued": (TESTING, {}),
    "host memory": (TESTING, {"host_memory": 1}),
    "static shapes": (TESTING, {"static_shapes": 1}),
    "openvino": (OPENVINO, {}),
}


def isolated(model, provider, options):
    options = {"isolate": True, "strict": True} | options
    return ferrule.InferenceSession(model, providers=[(str(provider), options)])


def check_run(session, x=X, run_options=None):
    assert_same(session.run(None, {"x": x}, run_options)[0], np.maximum(x + 1, 0))


def exists(process):
    """Also as a zombie."""
    return Path(f"/proc/{process}").exists()


@pytest.fixture
def session(model, faults):
    return isolated(model, *faults.around(EXAMPLE, {}))


@pytest.fixture
def log():
    messages = []
    ferrule.set_default_logger_callback(lambda level, *rest: messages.append((level, rest[-1])))
    yield messages
    ferrule.set_default_logger_callback(None)


@pytest.mark.parametrize("kind", KINDS)
def test_weights_and_tensors_of_any_size_cross_over(kind):
    # Each is larger than what is passed in one piece.
    random = np.random.default_rng(0)
    weight, x = random.standard_normal((2, 1_200_000), np.float32)
    nodes = [make_node("Mul", ["x", "w"], ["a"]), make_node("Relu", ["a"], ["y"])]
    model = make_model(nodes, {"x": x}, ["a", "y"], {"w": weight})
    results = isolated(model.SerializeToString(), *KINDS[kind]).run(None, {"x": x})
    assert_same(results, [x * weight, np.maximum(x * weight, 0)])


@pytest.mark.parametrize("kind", ["own memory", "host memory", "openvino"])
def test_sizes_may_change_and_be_zero(model, kind):
    session = isolated(model, *KINDS[kind])
    for length in (12, 0, 1, 5, 12):
        check_run(session, X[:length])


@pytest.mark.parametrize("kind", KINDS)
def test_it_places_nodes_as_it_does_in_process(kind):
    x = X.reshape(3, 4)
    nodes = [
        make_node("LeakyRelu", ["x"], ["a"], alpha=0.25),
        make_node("Transpose", ["a"], ["b"], perm=[1, 0]),
        make_node("Tanh", ["b"], ["c"]),
        make_node("Shape", ["c"], ["s"]),
        make_node("ConstantOfShape", ["s"], ["d"], value=numpy_helper.from_array(X[:1])),
        make_node("Add", ["c", "d"], ["e"]),
        make_node("Pad", ["e", "pads"], ["y"], mode="edge"),
    ]
    model = make_model(nodes, {"x": x}, constants={"pads": np.array([1, 0, 0, 1])})
    provider, options = KINDS[kind]
    inside, outside = (
        isolated(model.SerializeToString(), provider, options | {"isolate": on, "strict": False})
        for on in (False, True)
    )
    assert_same(outside.run(None, {"x": x}), by_onnx(model, {"x": x}))
    assert outside.get_providers() == inside.get_providers()
    assert outside.explain()["nodes"] == inside.explain()["nodes"]
    assert any(node["provider"] != "cpu" for node in outside.explain()["nodes"])


def test_the_host_never_loads_the_library(model, tmp_path):
    copy = shutil.copy(EXAMPLE, tmp_path / "libferrule_é x.so")
    check_run(isolated(model, copy, {}))
    assert str(copy) not in Path("/proc/self/maps").read_text()


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ("crash", r"was killed by signal 11 \(SIGSEGV\)"),
        ("abort", r"was killed by signal 6 \(SIGABRT\)"),
        ("exit", "exited with status 3"),
        ("hang_up", "stopped talking"),
    ],
)
def test_a_crash_fails_one_run_and_the_next_starts_a_new_helper(session, faults, fault, cause):
    faults.plan(f"run {fault}")
    with pytest.raises(EPFail, match=f'provider "faulty" .* {cause}'):
        check_run(session)
    faults.plan("")
    check_run(session)
    first, second = faults.processes()
    assert not exists(first)
    assert exists(second)
    assert second != os.getpid()


def test_a_helper_that_is_killed_while_idle_leaves_no_zombie(session, faults):
    check_run(session)
    (helper,) = faults.processes()
    os.kill(helper, signal.SIGKILL)
    wait_until(lambda: not exists(helper))
    with pytest.raises(EPFail, match="SIGKILL"):
        check_run(session)
    check_run(session)


def test_a_restart_that_fails_is_tried_again_from_any_folder(model, faults, tmp_path, monkeypatch):
    wrapper, options = faults.around(EXAMPLE, {})
    library = Path(shutil.copy(wrapper, tmp_path / "libferrule_near.so"))
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("FERRULE_PROVIDER_PATH", ".")
    session = isolated(model, "near", options | {"strict": False})
    monkeypatch.chdir("/")
    faults.plan("run crash")
    with pytest.raises(EPFail):
        check_run(session)
    faults.plan("")
    moved = library.rename(tmp_path / "away")
    with pytest.raises(Exception, match=r"there is no file .*libferrule_near\.so"):
        check_run(session)
    moved.rename(library)
    check_run(session)
    assert [part["provider"] for part in session.explain()["partitions"]] == ["faulty"]


def test_sessions_share_a_helper_and_all_recover(model, session, faults):
    other = isolated(model, *faults.around(EXAMPLE, {}))
    faults.plan("run crash")
    with pytest.raises(EPFail):
        check_run(session)
    faults.plan("")
    check_run(other)
    check_run(session)
    assert len(faults.processes()) == 2


@pytest.mark.parametrize("plan", ["run hang", "run chatter"])
def test_a_hang_ends_at_the_options_deadline(model, faults, plan):
    session = isolated(model, *faults.around(EXAMPLE, {"isolate_timeout": 2}))
    faults.plan(plan)
    begin = time.monotonic()
    with pytest.raises(EPFail, match=r'provider "faulty" .* deadline of 2 s .*isolate_timeout'):
        check_run(session)
    assert time.monotonic() - begin >= 2
    faults.plan("")
    check_run(session)
    assert not exists(faults.processes()[0])


def cancel_at(step, session, faults):
    """Runs the session, and cancels it once the provider has come to the step."""
    options = ferrule.RunOptions()
    with ThreadPoolExecutor(1) as pool:
        run = pool.submit(check_run, session, X, options)
        wait_until(lambda: step in faults.calls())
        options.terminate = True
        run.result()


@pytest.mark.parametrize("step", ["run", "download"])
def test_a_hang_ends_soon_after_a_cancellation(session, faults, step):
    faults.plan(f"{step} hang")
    with pytest.raises(EPFail, match=r'provider "faulty" .* after the run was cancelled'):
        cancel_at(step, session, faults)
    faults.plan("")
    check_run(session)


def test_a_hang_ends_soon_after_the_runs_deadline(session, faults):
    options = ferrule.RunOptions()
    options.timeout = 0.5
    faults.plan("run hang")
    with pytest.raises(EPFail, match=r'provider "faulty" .* passed its deadline of 0\.5 s'):
        check_run(session, X, options)
    faults.plan("")
    check_run(session)


def test_a_cancellation_that_is_heeded_costs_no_restart(session, faults):
    faults.plan("run linger")
    with pytest.raises(Exception, match="the run was cancelled") as caught:
        cancel_at("run", session, faults)
    assert not isinstance(caught.value, EPFail)
    faults.plan("")
    check_run(session)
    assert len(faults.processes()) == 1


def test_threads_are_in_the_provider_at_once_and_a_crash_tells_each(session, faults):
    with ThreadPoolExecutor(4) as pool:
        for round_, is_killed in enumerate((False, True), 1):
            faults.plan("run linger")
            runs = [pool.submit(check_run, session, X + index) for index in range(4)]
            wait_until(lambda count=4 * round_: faults.calls().count("run") == count)
            if is_killed:
                os.kill(faults.processes()[0], signal.SIGKILL)
            else:
                faults.plan("")
            for run in runs:
                assert "SIGKILL" in str(run.exception()) if is_killed else run.result() is None
    faults.plan("")
    check_run(session)


def test_an_unknown_code_is_a_plain_failure(session, faults):
    faults.plan("run odd_code")
    with pytest.raises(ferrule.errors.Fail, match="could not run: it gave no reason"):
        check_run(session)


def test_what_the_provider_logs_reaches_the_host(session, faults, log):
    faults.plan("run log")
    check_run(session)
    assert (2, "from the call") in log
    wait_until(lambda: (3, "from aside") in log)


def test_nothing_is_left_after_crashes_and_release(model, faults):
    def holdings():
        shared = Path("/proc/self/maps").read_text().count("memfd:ferrule")
        return len(os.listdir("/proc/self/fd")), shared

    before = holdings()
    session = isolated(model, *faults.around(TESTING, {"host_memory": 1}))
    for _ in range(3):
        faults.plan("run crash")
        with pytest.raises(EPFail):
            check_run(session)
        faults.plan("")
        check_run(session)
    assert holdings() > before
    del session
    assert holdings() == before
    assert [exists(process) for process in faults.processes()] == [False] * 4


def test_the_helper_holds_none_of_the_hosts_descriptors(model, faults, tmp_path):
    with open(tmp_path / "private", "w") as file:
        os.set_inheritable(file.fileno(), True)
        session = isolated(model, *faults.around(EXAMPLE, {}))
    check_run(session)
    held = [os.readlink(link) for link in Path(f"/proc/{faults.processes()[0]}/fd").iterdir()]
    assert "/dev/null" in held
    assert file.name not in held


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"isolate": "perhaps"}, "isolate.*perhaps"),
        ({"isolate_timeout": "0"}, "isolate_timeout.*seconds"),
        ({"isolate_timeout": "nan"}, "isolate_timeout.*seconds"),
        ({"isolate_timeout": "5s"}, "isolate_timeout.*seconds"),
        ({"isolate": False, "isolate_timeout": 5}, "no effect without isolate"),
        ({"colour": "red"}, "no options, but got colour=red"),
    ],
)
def test_a_wrong_option_is_named(model, options, message):
    with pytest.raises(ferrule.errors.InvalidArgument, match=message):
        isolated(model, EXAMPLE, options | {"strict": False})


def test_a_library_that_does_not_load_says_why(model, tmp_path):
    broken = tmp_path / "libferrule_broken.so"
    broken.write_text("no library")
    with pytest.raises(Exception, match=r'provider "broken" .* cannot be loaded'):
        isolated(model, broken, {})
