"""Decoders on the test provider: opaque memory, deferred work, captures, and counters of it all."""

import numpy as np
import pytest
from decoder_driver import Decoder, DecoderError
from test_decoder import assert_follows, check_in_turns, some_tokens
from testing_provider import Provider
from tiny_models import TinyGpt2, TinyLlama

ATTENDS = {"fusions": "ferrule.Attention"}
EXPORTS = [(TinyLlama(), "optimum"), (TinyLlama(), "genai"), (TinyGpt2(), "merged")]


@pytest.fixture(scope="module", params=EXPORTS, ids=lambda export: export[1])
def saved(request, tmp_path_factory):
    model, style = request.param
    return model, model.save(tmp_path_factory.mktemp("model"), style)


def counted(provider, action):
    before = provider.counts()
    result = action()
    return result, {name: count - before[name] for name, count in provider.counts().items()}


def greedy_steps(provider, decoder, prompt, count):
    """The tokens, and what the provider did for each."""
    state = decoder.start().append(prompt)
    tokens, costs = [int(state.best()[0][0, 0])], []
    for _ in range(count):
        best, cost = counted(provider, lambda: state.append(tokens[-1:]).best())
        tokens.append(int(best[0][0, 0]))
        costs.append(cost)
    return tokens, costs


def is_warm(cost):
    return not any(cost[name] for name in ("compiles", "binds", "allocations", "captures", "runs"))


def test_between_doublings_a_greedy_step_only_replays(saved):
    model, folder = saved
    provider = Provider()
    decoder = Decoder(folder, [provider(strict=1, **ATTENDS)])
    assert (decoder.in_place, decoder.device) == (True, "testing"), decoder.why_not_in_place
    prompt = some_tokens(50)
    tokens, costs = greedy_steps(provider, decoder, prompt, 90)
    assert tokens == model.greedy(prompt, 91)
    cold = [len(prompt) + step for step, cost in enumerate(costs) if not is_warm(cost)]
    assert cold == [50, 64, 128]
    for cost in filter(is_warm, costs):
        assert (cost["replays"], cost["copies"]) == (2, 0)  # The model, and the selection.
        assert 0 < cost["bytes_up"] + cost["bytes_down"] < 1000


def test_a_later_generator_reuses_buffers_bindings_and_captures(saved):
    provider = Provider()
    decoder = Decoder(saved[1], [provider(strict=1, **ATTENDS)])
    greedy_steps(provider, decoder, some_tokens(5), 2)
    prompt = some_tokens(9, 1)
    tokens, costs = greedy_steps(provider, decoder, prompt, 4)
    assert tokens == saved[0].greedy(prompt, 5)
    assert all(map(is_warm, costs))


def test_beams_are_reordered_on_the_device(saved):
    model, folder = saved
    provider = Provider()
    state = Decoder(folder, [provider(strict=1, **ATTENDS)]).start().append([4, 5, 6])
    state.reorder([0, 0, 0])
    state.append([1], [2], [3]).best(6, with_sums=True)

    def step(sources):
        state.reorder(sources)
        state.append([7], [8], [9]).best(6, with_sums=True)

    _, forking = counted(provider, lambda: step([2, 0, 2]))
    _, permuting = counted(provider, lambda: step([1, 2, 0]))
    assert is_warm(forking) and forking["bytes_up"] + forking["bytes_down"] < 1000
    assert is_warm(permuting) and permuting["copies"] == 0 < forking["copies"]
    assert_follows(state, model, [[4, 5, 6, 1, 8, 7], [4, 5, 6, 3, 9, 8], [4, 5, 6, 3, 7, 9]])


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ({}, 'provider "testing" does not offer ferrule.Attention'),
        ({**ATTENDS, "decline_ops": "TensorScatter"}, "does not take both TensorScatter and"),
    ],
)
def test_a_provider_without_a_cache_in_place_runs_the_plain_graph(saved, options, reason):
    model, folder = saved
    provider = Provider()
    decoder = Decoder(folder, [provider(**options)])
    assert not decoder.in_place
    assert reason in decoder.why_not_in_place
    check_in_turns(decoder, model)
    assert provider.counts()["runs"] > 0


def test_the_plain_graph_keeps_its_cache_on_the_device(tmp_path):
    model, provider = TinyLlama(), Provider()
    decoder = Decoder(model.save(tmp_path), [provider(strict=1)])
    prompt = some_tokens(20)
    tokens, costs = greedy_steps(provider, decoder, prompt, 3)
    assert tokens == model.greedy(prompt, 4)
    assert all(cost["bytes_down"] < 100 and cost["bytes_up"] < 1000 for cost in costs)
    state = decoder.start().append(prompt)
    state.rewind(0, 7)
    assert_follows(state.append([3]), model, [[*prompt[:7], 3]])


@pytest.mark.parametrize(
    "options",
    [{"host_memory": 1}, {"static_shapes": 1}, {"decline_ops": "Sigmoid,Tanh,TopK"}],
    ids=lambda options: next(iter(options)),
)
def test_other_kinds_of_device_give_the_same(saved, options):
    model, folder = saved
    decoder = Decoder(folder, [Provider()(**ATTENDS, **options)])
    assert decoder.in_place, decoder.why_not_in_place
    check_in_turns(decoder, model)
    assert decoder.start().append([5, 6]).best()[0][0, 0] == np.argmax(model.logits([5, 6])[-1])


def test_a_lost_device_ends_its_generators_but_not_the_model(saved):
    model, folder = saved
    decoder = Decoder(folder, [Provider()(strict=1, lose_at_run=2, **ATTENDS)])
    state = decoder.start().append([1, 2, 3])
    with pytest.raises(DecoderError, match="unplugged"):
        state.append([4, 5]).logits()
    with pytest.raises(DecoderError, match="the device was lost"):
        state.append([4])
    del state
    fresh = decoder.start().append([6, 7])
    assert_follows(fresh, model, [[6, 7]])
    assert fresh.best()[0][0, 0] == np.argmax(model.logits([6, 7])[-1])


def test_nothing_is_left_on_the_device(saved):
    provider = Provider()
    decoder = Decoder(saved[1], [provider(**ATTENDS)])
    state = decoder.start().append([1, 2]).append([3])
    state.best()
    del decoder
    assert provider.live_objects()["live_captures"] == 2
    del state
    assert provider.live_objects() == {}
