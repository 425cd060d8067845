"""A decoder's state gives the oracle's logits, whatever is done to its rows."""

import numpy as np
import pytest
from decoder_driver import Decoder, DecoderError
from tiny_models import EXPORT_NAMES, EXPORTS, TinyGpt2, TinyLlama


def some_tokens(count, seed=0):
    return np.random.default_rng(seed).integers(0, 96, count).tolist()


def assert_follows(state, model, rows, tolerance=3e-4):
    assert state.lengths() == [len(row) for row in rows]
    expected = [model.logits(row)[-1] for row in rows]
    np.testing.assert_allclose(state.logits(), expected, atol=tolerance)


@pytest.fixture(scope="module", params=EXPORTS, ids=EXPORT_NAMES)
def saved(request, tmp_path_factory):
    model, style = request.param
    return model, model.save(tmp_path_factory.mktemp("model"), style)


@pytest.fixture(scope="module", params=[True, False], ids=["in_place", "plain"])
def loaded(request, saved):
    decoder = Decoder(saved[1], in_place=request.param)
    assert decoder.in_place == request.param, decoder.why_not_in_place
    return saved[0], decoder


@pytest.fixture(scope="module", params=[True, False], ids=["in_place", "plain"])
def gpt2(request, tmp_path_factory):
    model = TinyGpt2(context=70)
    return model, Decoder(model.save(tmp_path_factory.mktemp("gpt2")), in_place=request.param)


def test_steps_go_on_past_doublings_of_the_cache(loaded):
    model, decoder = loaded
    tokens = some_tokens(135)
    state = decoder.start().append(tokens[:1])
    steps = [state.logits()[0]] + [state.append([token]).logits()[0] for token in tokens[1:]]
    np.testing.assert_allclose(steps, model.logits(tokens), atol=3e-4)


@pytest.mark.parametrize("chunk_size", [0, 1, 7])
def test_unequal_prompts_are_read_in_chunks(loaded, chunk_size):
    model, decoder = loaded
    rows = [some_tokens(count, count) for count in (3, 22, 1, 14)]
    state = decoder.start(4, chunk_size).append(*rows)
    assert_follows(state, model, rows)
    more = [some_tokens(count, 9) for count in (9, 1, 4, 2)]
    assert_follows(state.append(*more), model, [a + b for a, b in zip(rows, more, strict=True)])


def test_any_mix_of_appending_rewinding_and_forking(loaded):
    model, decoder = loaded
    random = np.random.default_rng(1)
    rows = [some_tokens(40)]
    state = decoder.start(1, 16).append(*rows)
    for turn in range(24):
        count = len(rows) if turn % 4 else int(random.integers(1, 5))
        sources = random.integers(0, len(rows), count).tolist()
        state.reorder(sources)
        rows = [list(rows[source]) for source in sources]
        assert_follows(state, model, rows)
        if turn % 3 == 2:
            row = int(random.integers(len(rows)))
            del rows[row][random.integers(len(rows[row]) // 2, len(rows[row]) + 1) :]
            state.rewind(row, len(rows[row]))
        more = [random.integers(0, 3, random.choice([1, 1, 12])).tolist() for _ in rows]
        state.append(*more)
        rows = [a + b for a, b in zip(rows, more, strict=True)]
        assert_follows(state, model, rows)


def test_a_row_may_sit_a_turn_out(gpt2):
    model, decoder = gpt2
    state = decoder.start(3).append([4, 5], [6], [])
    state.append([], [7, 8, 9], [])
    assert_follows(state.append([1], [2], [3]), model, [[4, 5, 1], [6, 7, 8, 9, 2], [3]])


def test_padding_may_run_past_the_context(gpt2):
    model, decoder = gpt2
    long, short = some_tokens(70), some_tokens(30, 1)
    state = decoder.start(2).append(long[:-1], short[:1]).append(long[-1:], short[1:])
    assert_follows(state, model, [long, short])


def test_rows_fork_before_anything_is_read(gpt2):
    model, decoder = gpt2
    state = decoder.start()
    state.reorder([0, 0])
    assert_follows(state.append([3], [4, 5]), model, [[3], [4, 5]])


def test_a_row_rewinds_to_nothing(gpt2):
    model, decoder = gpt2
    state = decoder.start().append([9, 8, 7])
    state.rewind(0, 0)
    with pytest.raises(DecoderError, match="no logits until tokens are appended"):
        state.logits()
    assert_follows(state.append([1, 2]), model, [[1, 2]])


@pytest.mark.parametrize("count", [1, 5, 1000])
def test_the_best_tokens_follow_their_rows(gpt2, count):
    model, decoder = gpt2
    rows = [[1, 2], [3], [4, 5, 6]]
    state = decoder.start(3).append(*rows)
    state.reorder([2, 0, 2])
    expected = np.array([model.logits(rows[source])[-1] for source in (2, 0, 2)])
    tokens, logits, sums = state.best(count, with_sums=True)
    np.testing.assert_array_equal(tokens, np.argsort(-expected)[:, :count])
    np.testing.assert_allclose(logits, -np.sort(-expected)[:, :count], atol=3e-4)
    np.testing.assert_allclose(sums, np.logaddexp.reduce(expected, axis=1), atol=3e-4)
    assert state.best(count)[2].size == 0


def test_states_of_one_decoder_do_not_mix(gpt2):
    model, decoder = gpt2
    decoder.start().append(some_tokens(50))  # Its buffers go to the next.
    one, two = decoder.start().append([1, 2]), decoder.start().append([3])
    assert_follows(one.append([4]), model, [[1, 2, 4]])
    assert_follows(two.append([5]), model, [[3, 5]])


@pytest.mark.parametrize(
    ("tokens", "options", "message"),
    [
        ([[1] * 68, [1]], {}, "would have 71 tokens, but the model's context holds 70"),
        ([[1], [96]], {}, "no token 96: the model's vocabulary has 96"),
        ([[-1], [1]], {}, "no token -1"),
        ([[], []], {}, "no tokens to append"),
        ([[1]], {}, "2 sequences, but tokens for 1"),
        ([[1, 2], [3]], {"cancelled": True}, "cancelled"),
    ],
)
def test_a_failed_append_loses_nothing(gpt2, tokens, options, message):
    model, decoder = gpt2
    state = decoder.start(2).append([7, 8, 9], [5])
    with pytest.raises(DecoderError, match=message):
        state.append(*tokens, **options)
    assert_follows(state.append([1], [2]), model, [[7, 8, 9, 1], [5, 2]])


def test_rows_and_lengths_are_checked(gpt2):
    state = gpt2[1].start(2).append([7, 8, 9], [5])
    with pytest.raises(DecoderError, match="cannot rewind to 2 tokens from 1"):
        state.rewind(1, 2)
    with pytest.raises(DecoderError, match="no sequence 2 among 2"):
        state.reorder([0, 2])


def check_in_turns(decoder, model, tolerance=3e-4):
    rows = [some_tokens(21), some_tokens(9, 1)]
    state = (
        decoder.start(2, 8).append(rows[0][:15], rows[1][:2]).append(rows[0][15:-1], rows[1][2:-1])
    )
    assert_follows(state.append(rows[0][-1:], rows[1][-1:]), model, rows, tolerance)


@pytest.mark.parametrize("style", TinyLlama.styles)
@pytest.mark.parametrize(
    ("sizes", "quirks"),
    [({"window": 5}, {}), ({"cache_heads": 1}, {}), ({}, {"keeps_logits": True})],
    ids=["window", "one_cache_head", "keeps_logits"],
)
def test_other_shapes_of_model_reach_the_cache(tmp_path, style, sizes, quirks):
    model = TinyLlama(**sizes)
    decoder = Decoder(model.save(tmp_path, style, **quirks))
    assert decoder.in_place, decoder.why_not_in_place
    check_in_turns(decoder, model)


@pytest.mark.parametrize("in_place", [True, False])
@pytest.mark.parametrize("style", ["optimum", "merged", "genai"])
def test_float16_exports_run(tmp_path, style, in_place):
    model = TinyLlama()
    decoder = Decoder(model.save(tmp_path, style, half=True), in_place=in_place)
    assert decoder.in_place == in_place, decoder.why_not_in_place
    check_in_turns(decoder, model, 0.2)  # Logits spread over ±15, and float16 has 11 bits.


@pytest.mark.parametrize("options", [{"optimization": 0}, {"providers": [("reference", {})]}])
def test_the_rewrite_needs_no_later_optimisation(saved, options):
    decoder = Decoder(saved[1], **options)
    assert decoder.in_place, decoder.why_not_in_place
    check_in_turns(decoder, saved[0])


def test_a_bias_in_the_scores_keeps_the_plain_graph(tmp_path):
    model = TinyLlama(slope=0.25)
    decoder = Decoder(model.save(tmp_path))
    assert not decoder.in_place
    assert "adds a bias to the scores" in decoder.why_not_in_place
    check_in_turns(decoder, model)


def scale_by_length(graph, x):
    """Only from 200 tokens on, as models that stretch their positions do."""
    is_long = graph.Greater(graph.size("attention_mask", 1), 200)
    return graph.Mul(x, graph.Where(is_long, 2.0, 1.0))


def add_sum_of_past(graph, x):
    return graph.Add(x, graph.ReduceSum("past_key_values.0.value", keepdims=0))


def test_what_depends_on_the_length_keeps_the_plain_graph(tmp_path):
    model = TinyLlama()
    decoder = Decoder(model.save(tmp_path, tamper=scale_by_length))
    assert "depends on the length of the past" in decoder.why_not_in_place
    tokens = some_tokens(201)
    logits = decoder.start().append(tokens[:-1]).append(tokens[-1:]).logits()[0]
    np.testing.assert_allclose(logits, 2 * model.logits(tokens)[-1], atol=1e-3)


def test_another_reader_of_the_past_keeps_the_plain_graph(tmp_path):
    decoder = Decoder(TinyLlama().save(tmp_path, tamper=add_sum_of_past))
    assert 'other than attention reads "past_key_values.0.value"' in decoder.why_not_in_place


@pytest.mark.parametrize(
    ("method", "spelling", "reason"),
    [
        # Each token sees only those of its block of 128.
        (
            "causal",
            lambda g: g.And(
                g.GreaterOrEqual(g.distances(), 0),
                g.LessOrEqual(g.distances(), g.Unsqueeze(g.Mod(g.places, 128), [1])),
            ),
            "its mask is not causal",
        ),
        ("causal", lambda g: g.GreaterOrEqual(g.distances(), -1), "its mask is not causal"),
        # Query head h reads cache head h % 2, and not h // 2.
        (
            "extend",
            lambda g, layer, kind, added: g.Tile(appended(g, layer, kind, added), [1, 2, 1, 1]),
            "rearranges the cache",
        ),
    ],
    ids=["blocks", "one_ahead", "tiled_heads"],
)
def test_near_misses_keep_the_plain_graph(tmp_path, monkeypatch, method, spelling, reason):
    monkeypatch.setattr(f"tiny_exports.Traced.{method}", spelling)
    decoder = Decoder(TinyLlama().save(tmp_path))
    assert not decoder.in_place
    assert reason in decoder.why_not_in_place


def appended(graph, layer, kind, added):
    whole = graph.Concat(graph.past(layer, kind), added, axis=2)
    graph.present(layer, kind, whole)
    return whole
