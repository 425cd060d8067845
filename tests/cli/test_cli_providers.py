"""`ferrule providers`, and the placement options and reports of `ferrule explain`."""

import html
import os
from pathlib import Path

import pytest
from command import as_json, build, error_of, put, shown, tensor, write
from onnx.helper import make_node
from testing_provider import LIBRARY


def listed(*arguments, **options):
    providers = as_json("providers", *arguments, **options)["providers"]
    return {provider["name"]: provider for provider in providers}


def test_the_list_has_those_built_in_and_those_beside_the_library():
    providers = listed()
    assert all(providers[name]["usable"] for name in ("cpu", "reference", "example"))
    assert "example" in shown("providers")


def test_an_unusable_provider_is_listed_with_the_reason_and_fails_only_if_named():
    put("libferrule_broken.so", "not a library")
    variables = os.environ | {"FERRULE_PROVIDER_PATH": str(Path.cwd())}
    broken = listed(env=variables)["broken"]
    assert not broken["usable"]
    assert "libferrule_broken.so" in broken["problem"]
    assert list(listed("broken", env=variables, status=1)) == ["broken"]


@pytest.mark.parametrize("isolation", [[], ["--isolate"]])
def test_the_example_passes_the_check(isolation):
    report = as_json("providers", "--check", "example", *isolation)
    assert report["passed"]
    assert report["counts"]["passed"] > 10


def test_mistakes_are_usage_errors():
    assert "only one" in error_of("providers", "cpu", "--check", "example", status=2)
    assert "no --provider" in error_of("providers", "--provider-option", "a=b", status=2)


@pytest.fixture
def model():
    ops = ["Tanh", "Sin", "Exp", "Neg", "Abs"]
    nodes = [make_node(op, [f"t{i}"], [f"t{i + 1}"], f"<b>{op}") for i, op in enumerate(ops)]
    return write(build(nodes, [tensor("t0", shape=["n"])], [tensor("t5")]))


@pytest.mark.parametrize(
    ("flags", "partitions"),
    [
        ([], [[0, 1, 2, 3, 4]]),
        (["--block-nodes", "0-1, 4-"], [[2, 3]]),
        (["--block-ops", "Sin", "--block-ops", "Neg"], [[0], [2], [4]]),
        (["--block-tensors", "t1", "--min-ops", "3"], [[2, 3, 4]]),
    ],
)
def test_explain_shows_what_the_options_do(model, flags, partitions):
    report = as_json("explain", model, "--provider", LIBRARY, *flags)
    assert [partition["positions"] for partition in report["partitions"]] == partitions
    offloaded = {position for positions in partitions for position in positions}
    for node in report["nodes"]:
        assert (node["provider"] == "testing") == (node["position"] in offloaded)
        assert bool(node["reason"]) != (node["position"] in offloaded)


def test_a_limit_that_is_passed_names_the_node(model):
    for limit in (["--strict"], ["--max-partitions", "1"]):
        flags = ["--provider", LIBRARY, "--block-ops", "Exp", *limit]
        assert "<b>Exp" in error_of("explain", model, *flags)


def test_the_page_keeps_names_as_text(model):
    shown("explain", model, "--provider", LIBRARY, "--html", "page.html")
    page = Path("page.html").read_text()
    assert "<b>Tanh" in html.unescape(page)
    assert "<b>Tanh" not in page
