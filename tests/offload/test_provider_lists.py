"""The ways in which Python programs list providers and their options."""

import pickle
import shutil

import ferrule
import pytest
from ferrule import errors
from offloading import X, chain, checked, offloaded, partitions
from testing_provider import EXAMPLE

CPU = "CPUExecutionProvider"
MODEL = chain("Relu", "Tanh")


@pytest.mark.parametrize("options", [{"block_ops": "Tanh"}, {"example": {"block_ops": "Tanh"}}])
def test_one_dict_of_options_is_not_lost(options):
    session = ferrule.InferenceSession(MODEL.SerializeToString(), None, ["example", CPU], options)
    assert partitions(session) == [[0]]


def test_none_leaves_an_option_out():
    session = offloaded(MODEL, ("example", {"max_partitions": None}))
    assert session.get_provider_options() == {"example": {}, CPU: {}}


def test_a_provider_may_come_again_with_other_options():
    entries = [("example", {"block_ops": op}) for op in ("Tanh", "Relu")]
    assert partitions(checked(MODEL, {"x": X}, *entries)) == [[0], [1]]


def test_strict_may_be_in_any_letter_case():
    with pytest.raises(errors.NoSuchFile, match="nope"):
        offloaded(MODEL, ("nope", {"Strict": True}))


@pytest.mark.parametrize("before", [[], [("./gone.so", {"min_ops": 7})]])
def test_options_are_listed_under_the_providers_own_name(tmp_path, before):
    path = shutil.copy(EXAMPLE, tmp_path / "libferrule_mine.so")
    session = offloaded(MODEL, *before, (path, {"min_ops": 1}))
    assert session.get_provider_options() == {"example": {"min_ops": "1"}, CPU: {}}


def test_a_relative_path_is_unpickled_in_another_folder(tmp_path, monkeypatch):
    shutil.copy(EXAMPLE, tmp_path / "mine.so")
    monkeypatch.chdir(tmp_path)
    pickled = pickle.dumps(offloaded(MODEL, "./mine.so"))
    monkeypatch.chdir("/")
    assert pickle.loads(pickled).get_providers() == ["example", CPU]
