"""Whatever is released in whatever order, or not at all, a C++ program ends well and in silence."""

import os
import re
import shutil

import gpus
import pytest
from subjects import (
    BUILD,
    EXAMPLE,
    LIBRARY,
    OPENVINO,
    SANITIZED,
    SANITIZER,
    SUBJECTS,
    TESTING,
    output_of,
    teardown_output,
)

PROVIDERS = [name for name in SUBJECTS if name != "cpu"]
IN_PROCESS = [name for name in PROVIDERS if name != "isolated"]
EXITS = ["never_released", "in_static_objects", "exit_during_runs", "exit_during_loads"]


@pytest.fixture
def leaks_at_exit(monkeypatch):
    """Once a process exits, no provider's objects are released, and a pool may be half stopped."""
    options = {"ASAN_OPTIONS": "detect_leaks=0", "TSAN_OPTIONS": "report_thread_leaks=0"}
    for name, option in options.items():
        monkeypatch.setenv(name, f"{os.environ.get(name, '')}:{option}")


@pytest.mark.parametrize("subject", SUBJECTS)
def test_handles_may_be_released_in_every_order(model, subject):
    assert teardown_output("every_order", model, *SUBJECTS[subject]) == "24 orders\n"


@pytest.mark.parametrize("subject", SUBJECTS)
def test_threads_load_run_and_release_at_once(model, subject):
    assert teardown_output("concurrent_runs", model, *SUBJECTS[subject]) == ""


# ThreadSanitizer cannot see that runs have begun if it is a helper process that says so.
@pytest.mark.parametrize("subject", IN_PROCESS if SANITIZER == "thread" else PROVIDERS)
def test_every_handle_may_be_released_during_runs(model, faults, subject):
    assert teardown_output("release_during_runs", model, *faults.around(*SUBJECTS[subject])) == ""
    assert faults.calls().count("run") == 3
    faults.assert_each_released_once()


@pytest.mark.parametrize("scenario", EXITS)
@pytest.mark.parametrize("subject", SUBJECTS)
@pytest.mark.usefixtures("leaks_at_exit")
def test_the_process_exits_well(model, subject, scenario):
    assert teardown_output(scenario, model, *SUBJECTS[subject]) == ""


@pytest.mark.parametrize("scenario", [*EXITS, "exit_during_first_run"])
@pytest.mark.parametrize("subject", IN_PROCESS)
@pytest.mark.usefixtures("leaks_at_exit")
def test_no_call_meets_a_providers_destroyed_statics(model, faults, subject, scenario):
    assert teardown_output(scenario, model, *faults.around(*SUBJECTS[subject])) == ""
    assert "compile" in faults.calls()


@pytest.mark.skipif(SANITIZED, reason="sanitizers cannot join the main thread")
def test_providers_work_after_the_main_thread_has_ended(model):
    assert teardown_output("main_thread_ends_first", model, EXAMPLE, {}) == ""


@pytest.mark.usefixtures("leaks_at_exit")
def test_a_thread_that_exit_waits_for_gets_an_error(model, faults):
    printed = teardown_output("exit_joining_a_thread", model, *faults.around(EXAMPLE, {}))
    assert "the process is exiting" in printed


@pytest.mark.parametrize("isolate", [0, 1])
def test_work_that_a_cancelled_run_left_queued_spoils_nothing(model, faults, isolate):
    provider = faults.around(TESTING, {"isolate": isolate})
    assert teardown_output("cancel_with_work_queued", model, *provider) == ""
    assert faults.calls().count("open") == 1
    faults.assert_each_released_once()


@pytest.mark.parametrize("subject", PROVIDERS)
def test_no_log_callback_runs_after_its_removal(model, faults, subject):
    assert teardown_output("remove_log_callback", model, *faults.around(*SUBJECTS[subject])) == ""


def test_a_message_from_a_helper_may_cause_its_release(model, faults):
    provider = faults.around(EXAMPLE, {"isolate": 1})
    assert teardown_output("release_in_log_callback", model, *provider) == ""
    assert len(faults.processes()) == 2
    faults.assert_each_released_once()


def test_the_helper_is_looked_for_beside_the_library(model, tmp_path, monkeypatch):
    shutil.copy(LIBRARY.resolve(), tmp_path)
    monkeypatch.setenv("LD_LIBRARY_PATH", str(tmp_path))
    missing = teardown_output("report", model, *SUBJECTS["isolated"])
    assert f"cannot start {tmp_path}/ferrule-isolate: No such file" in missing
    shutil.copy(LIBRARY.with_name("ferrule-isolate"), tmp_path)
    assert teardown_output("report", model, *SUBJECTS["isolated"]) == "load 0 \nrun 0 \nrun 0 \n"


# AddressSanitizer would take a minute over OpenVINO's hundred loads.
@pytest.mark.parametrize("subject", [n for n in SUBJECTS if n != "openvino" or not SANITIZED])
def test_the_library_can_be_unloaded_a_hundred_times(model, subject, monkeypatch):
    # Otherwise the C library's own caches come and go in the figures.
    tunables = ["malloc.arena_max=1", "malloc.tcache_count=0", "pthread.stack_cache_size=0"]
    monkeypatch.setenv("GLIBC_TUNABLES", ":".join(f"glibc.{tunable}" for tunable in tunables))
    provider, options = SUBJECTS[subject]
    pairs = [word for pair in options.items() for word in pair]
    lines = output_of(BUILD / "testing/unload", LIBRARY, model, provider, *pairs).splitlines()
    mapped, threads, descriptors, address_space, heap = zip(
        *([int(number) for number in line.split()] for line in lines), strict=True
    )
    assert mapped == (0,) * 101
    assert set(descriptors) == {descriptors[0]}
    # Vendors' libraries stay loaded, with their threads. ThreadSanitizer starts one too.
    is_vendors = subject in ("openvino", "gpu")
    settled = slice(5, 15) if is_vendors or SANITIZED else slice(0, 1)
    # A thread is listed for a moment after it has been joined.
    assert min(threads[-10:]) <= max(threads[settled])
    if not SANITIZED:  # There, LeakSanitizer judges.
        assert address_space[-1] - address_space[10] < 4 << 20
        assert heap[-1] - heap[10] < 90 * (1024 if is_vendors else 128)


@pytest.mark.skipif(SANITIZED, reason="sanitizers add constructors and destructors of their own")
@pytest.mark.parametrize(
    "library", [LIBRARY, EXAMPLE, OPENVINO, gpus.LIBRARY], ids=lambda path: path.name
)
def test_no_static_object_has_a_destructor(library):
    """The compiler would register it by calling __cxa_atexit, as only the exit guard may."""
    code = output_of("objdump", "-d", "--no-show-raw-insn", "--section=.text", library)
    callers = set()
    for call in re.finditer(r"<__cxa_(thread_)?atexit", code):
        if "ios_base4InitD1Ev" in code[call.start() - 300 : call.start()]:
            continue  # What <iostream> adds to any source that includes it only lowers a count.
        end = code.rindex(">:\n", 0, call.start())
        callers.add(code[code.rindex("<", 0, end) + 1 : end])
    guard = {name for name in callers if name == "atexit" or "close_gate_early" in name}
    assert callers == guard
    assert len(guard) == (2 if library == LIBRARY else 0)
