"""The test provider does what its options say, since other tests rely on it."""

import ferrule
import numpy as np
import pytest
from harness import assert_same, make_model
from onnx.helper import make_node
from testing_provider import Provider

X = np.linspace(-1, 1, 6, dtype=np.float32).reshape(2, 3)
NODES = [make_node("Neg", ["x"], ["a"], "first"), make_node("Exp", ["a"], ["y"], "second")]
MODEL = make_model(NODES, {"x": X}, symbolic=True).SerializeToString()


def load(*providers):
    return ferrule.InferenceSession(MODEL, providers=list(providers))


def result(*providers):
    return load(*providers).run(None, {"x": X})[0]


@pytest.mark.parametrize("options", [{}, {"static_shapes": 1}, {"engine": "cpu"}])
def test_it_runs_a_partition_behind_its_own_memory(options):
    provider = Provider()
    assert_same(result(provider(strict=1, **options)), np.exp(-X))
    counts = provider.counts()
    assert [counts[name] for name in ("compiles", "runs", "uploads", "downloads")] == [1, 1, 1, 1]
    assert counts["bytes_up"] == counts["bytes_down"] == X.nbytes
    assert provider.live_objects() == {}


def test_with_the_hosts_memory_nothing_is_transferred():
    provider = Provider()
    assert_same(result(provider(host_memory=1)), np.exp(-X))
    assert (provider.counts()["runs"], provider.counts()["allocations"]) == (1, 0)


def test_copies_are_providers_of_their_own():
    one, two = Provider("one"), Provider("two")
    session = load(one(ops="Exp"), two())
    assert [node["provider"] for node in session.explain()["nodes"]] == ["two", "one"]
    assert one.live_objects()["live_executables"] == 1


@pytest.mark.parametrize(
    ("options", "error"),
    [
        ({}, 1),
        ({"fault_size": 0.25}, 0.25),
        ({"fault": "nan"}, np.nan),
        ({"fault_above": 5}, 1),
        ({"fault_above": 6}, 0),
        ({"fault_with": "second"}, 1),
        ({"fault_with": "second", "ops": "Neg"}, 0),
        ({"fault_inside": 1}, 1),
        ({"fault_inside": 1, "ops": "Neg"}, 0),
    ],
)
def test_a_planted_fault_shows_when_it_should(options, error):
    assert_same(result(Provider()(fault_node="first", **options)), np.exp(np.float32(error) - X))


def test_a_lost_device_fails_one_run():
    session = load(Provider()(lose_at_run=1))
    with pytest.raises(Exception, match="unplugged"):
        session.run(None, {"x": X})
    assert_same(session.run(None, {"x": X})[0], np.exp(-X))


@pytest.mark.parametrize("options", [{"fail_compile_ops": "Exp"}, {"fail_compile_from": 1}])
def test_it_fails_to_compile_on_request(options):
    with pytest.raises(Exception, match="it was told"):
        load(Provider()(strict=1, **options))
