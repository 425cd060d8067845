"""Python programs that exit, die, fork or meddle with signals: see programs/host.py."""

import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from subjects import EXAMPLE, OPENVINO, PATIENCE, SUBJECTS, TESTING, output_of, wait_until

HOST = Path(__file__).with_name("programs") / "host.py"


def host(scenario, model, provider, options):
    # Newer Pythons warn of a fork while there are threads.
    quiet = ["-W", "ignore::DeprecationWarning"]
    return [sys.executable, *quiet, HOST, scenario, model, str(provider), json.dumps(options)]


def is_running(process):
    """An orphan stays a zombie where the first process reaps none."""
    try:
        return Path(f"/proc/{process}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except (FileNotFoundError, ProcessLookupError):
        return False


@pytest.mark.parametrize("scenario", ["daemons_running", "daemons_loading"])
@pytest.mark.parametrize("subject", SUBJECTS)
def test_python_exits_well_with_daemon_threads(model, subject, scenario):
    assert output_of(*host(scenario, model, *SUBJECTS[subject])) == ""


@pytest.mark.parametrize("subject", ["example", "isolated", "openvino"])
def test_python_exits_well_with_a_log_callback_too(model, faults, subject):
    assert output_of(*host("daemons_logging", model, *faults.around(*SUBJECTS[subject]))) == ""


@pytest.mark.parametrize("step", ["open", "claim", "compile"])
def test_python_exits_well_while_openvino_is_first_used(model, faults, step, monkeypatch):
    monkeypatch.setenv("STEP", step)
    assert output_of(*host("daemon_in_first_load", model, *faults.around(OPENVINO, {}))) == ""


@pytest.mark.parametrize("is_stopped", [False, True])
def test_a_hung_helper_dies_with_a_host_that_is_killed(model, faults, is_stopped):
    command = host("hang_with_a_forked_child", model, *faults.around(EXAMPLE, {"isolate": 1}))
    with subprocess.Popen(command, stdin=subprocess.PIPE) as process:
        try:
            wait_until(lambda: faults.calls().count("run") == 2)
            (helper,) = faults.processes()
            if is_stopped:
                os.kill(helper, signal.SIGSTOP)
            assert is_running(helper)
        finally:
            process.kill()
        wait_until(lambda: not is_running(helper))


def test_the_host_may_ignore_sigchld_and_die_of_sigpipe(model, faults):
    command = host("crash_with_odd_signals", model, *faults.around(EXAMPLE, {"isolate": 1}))
    crash, exit_, kill = output_of(*command).splitlines()
    assert "signal 11 (SIGSEGV)" in crash
    assert "exited with status 3" in exit_
    assert "ignores SIGCHLD" in kill


def test_ctrl_c_stops_the_run_and_spares_the_helper(model, faults):
    command = host("interrupted", model, *faults.around(EXAMPLE, {"isolate": 1}))
    with subprocess.Popen(
        command,
        stdout=subprocess.PIPE,
        text=True,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        try:
            wait_until(lambda: "run" in faults.calls())
            os.killpg(process.pid, signal.SIGINT)  # As a terminal does.
            assert process.communicate(timeout=PATIENCE)[0] == "interrupted\n"
        finally:
            process.kill()
    assert process.returncode == 0
    assert len(faults.processes()) == 1


@pytest.mark.parametrize("inner", [EXAMPLE, TESTING, OPENVINO], ids=lambda path: path.stem)
def test_the_child_of_a_fork_starts_a_helper_of_its_own(model, faults, inner):
    assert output_of(*host("forked", model, *faults.around(inner, {"isolate": 1}))) == ""
    parents, _ = faults.processes()
    # In the child, the thread that the fork left behind holds the session for ever.
    faults.assert_each_released_once(within=parents)


def test_no_socket_takes_the_place_of_a_closed_standard_stream(model):
    assert output_of(*host("without_standard_streams", model, EXAMPLE, {"isolate": 1})) == ""
