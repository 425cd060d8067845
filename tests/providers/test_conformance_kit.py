"""Providers are described, and the conformance kit passes sound ones and fails broken ones."""

import ferrule
import pytest
from installing import ROOT, run
from testing_provider import EXAMPLE, Provider

FEW = {"ops": "Add,Relu"}


def groups(report, result):
    return {check["group"] for check in report["checks"] if check["result"] == result}


def failures(report):
    return [check["name"] for check in report["checks"] if check["result"] == "failed"]


def test_all_providers_are_described():
    report = ferrule.describe_providers()
    entries = {entry["name"]: entry for entry in report["providers"]}
    assert [entries[name]["path"] for name in ("cpu", "reference")] == [None, None]
    assert entries["example"]["path"] == str(EXAMPLE.resolve())
    assert (entries["example"]["device"], entries["example"]["host_memory"]) == (
        "Main memory",
        False,
    )
    assert "testing" not in entries
    assert "Main memory" in str(report)


def test_a_provider_is_described_with_its_options():
    report = ferrule.describe_providers([Provider("npu")(static_shapes=1, fusions="Gelu")])
    (entry,) = report["providers"]
    assert report.passed
    assert (entry["name"], entry["static_shapes"], entry["fusions"]) == ("npu", True, ["Gelu"])


def test_an_unusable_provider_comes_with_the_reason(tmp_path):
    (tmp_path / "libferrule_junk.so").write_text("not a library")
    report = ferrule.describe_providers([tmp_path / "libferrule_junk.so", "absent", "cpu"])
    assert not report.passed
    assert [entry["usable"] for entry in report["providers"]] == [False, False, True]
    assert "libferrule_junk.so" in report["providers"][0]["problem"]
    assert "FERRULE_PROVIDER_PATH" in str(report)


@pytest.mark.parametrize("provider", ["example", "cpu"])
def test_the_projects_providers_conform(provider):
    report = ferrule.check_provider(provider)
    assert report.passed, str(report)
    assert (report["counts"]["declined"] > 0) == (provider == "example")


def test_a_provider_that_takes_everything_passes_every_check():
    provider = Provider()
    report = ferrule.check_provider(*provider(fusions="ferrule.Attention"))
    assert report["counts"]["passed"] == len(report["checks"]) > 300, str(report)
    assert provider.counts()["replays"] == 3
    assert provider.live_objects() == {}


@pytest.mark.parametrize("options", [{"host_memory": 1}, {"static_shapes": 1}])
def test_other_kinds_of_device_conform(options):
    report = ferrule.check_provider(*Provider()(**FEW, **options))
    assert report.passed, str(report)


@pytest.mark.parametrize(
    ("defect", "check"),
    [
        ("wide_upload", "an upload touches only its range"),
        ("wide_zero", "zeroing touches only its range"),
        ("copy_from_start", "a copy touches only its range"),
        ("late_upload", "an upload's source is free once it returns"),
        ("unordered", "work takes effect in order"),
        ("early_release", "a buffer outlives its release while work is queued"),
        ("stale_sizes", "Relu x[n,67] (float32, dynamic sizes)"),
        ("stale_capture", "a replay reads what its buffers hold by then"),
        ("one_thread", "several threads run one session"),
        ("leak", "sessions come and go on one device"),
        ("open_once", "the device is opened and closed with each session"),
    ],
)
def test_a_breach_of_the_interface_fails_its_check(defect, check):
    report = ferrule.check_provider(*Provider()(defect=defect, **FEW))
    assert not report.passed
    assert check in failures(report)
    assert "FAILED" in str(report)


@pytest.mark.parametrize("fault", [{"fault_size": 0.05}, {"fault": "nan"}, {"fault": "error"}])
def test_a_wrong_operator_fails(fault):
    report = ferrule.check_provider(*Provider()(ops="Exp", fault_node=0, **fault))
    assert "Exp x[n,9] (float32, static sizes)" in failures(report)
    assert groups(report, "failed") == {"operators"}


def example_with(folder, old, new):
    source = (ROOT / "providers/example/example.c").read_text()
    assert old in source
    (folder / "a.c").write_text(source.replace(old, new))
    run("cc", "-shared", "-fPIC", f"-I{ROOT}/include", "a.c", "-lm", "-o", "a.so", cwd=folder)
    return folder / "a.so"


@pytest.mark.parametrize("sigmoid", ["expf(a) / (1 + expf(a))", "1 / (1 + expf(-fminf(a, 5)))"])
def test_a_fault_at_large_values_alone_is_found(sigmoid, tmp_path):
    report = ferrule.check_provider(example_with(tmp_path, "1 / (1 + expf(-a))", sigmoid))
    assert "Sigmoid z[n,67] (float32, dynamic sizes)" in failures(report)


@pytest.mark.parametrize(("function", "definition"), [("bind", "bind_sizes"), ("zero", "zero")])
def test_a_missing_function_is_named(function, definition, tmp_path):
    library = example_with(tmp_path, f".{function} = {definition},", "")
    (entry,) = ferrule.describe_providers([library])["providers"]
    assert not entry["usable"]
    assert function in entry["problem"].replace(str(tmp_path), "").replace(",", "").split()


def test_a_fault_at_larger_sizes_alone_is_found():
    report = ferrule.check_provider(*Provider()(ops="Log", fault_node=0, fault_above=100))
    assert failures(report) == ["Log p[n,9] (float32, dynamic sizes)"]


def test_a_provider_that_claims_nothing_is_told_so():
    report = ferrule.check_provider(*Provider()(share=0))
    assert not report.passed
    assert failures(report) == []
    assert "takes none" in report["summary"]


def test_a_provider_that_does_not_load_fails():
    report = ferrule.check_provider("absent")
    assert not report.passed
    assert groups(report, "failed") == {"set-up"}


def test_a_wrong_option_is_an_error():
    with pytest.raises(ferrule.errors.InvalidArgument, match="colour"):
        ferrule.check_provider("example", {"colour": "red"})
