"""Random operators. They are seeded, so each statistical check has one fixed outcome."""

import statistics
from concurrent.futures import ThreadPoolExecutor

import ferrule
import numpy as np
import pytest
from ferrule import errors
from harness import check_operator, load, make_model, run
from onnx import TensorProto, helper

COUNT = 1_000_000


def one_node(op, inputs=(), outputs=("y",), **attributes):
    feeds = {f"x{index}": np.asarray(array) for index, array in enumerate(inputs)}
    return make_model([helper.make_node(op, feeds, outputs, **attributes)], feeds, outputs), feeds


def draw(op, *inputs, **attributes):
    return run(*one_node(op, inputs, seed=1.0, **attributes))[0]


def assert_frequencies(counts, chances):
    """Each count is within five standard deviations of its mean."""
    means = np.sum(counts) * np.asarray(chances)
    assert np.all(np.abs(counts - means) <= 5 * np.sqrt(means))


@pytest.mark.parametrize(("element", "dtype"), [(1, np.float32), (11, np.float64)])
def test_normal_values_follow_the_bell_curve_into_its_tails(element, dtype):
    values = draw("RandomNormal", shape=[4, COUNT], mean=3.0, scale=2.0, dtype=element)
    assert (values.shape, values.dtype) == ((4, COUNT), dtype)
    edges = [-np.inf, *np.linspace(-6, 12, 91), np.inf]
    chances = np.diff([statistics.NormalDist(3, 2).cdf(edge) for edge in edges])
    assert_frequencies(np.histogram(values, edges)[0], chances)
    assert abs(np.corrcoef(values[0, 1:], values[0, :-1])[0, 1]) < 5 / COUNT**0.5


def test_uniform_values_fill_their_range():
    values = draw("RandomUniform", shape=[COUNT], low=-2.0, high=6.0)
    counts = np.histogram(values, 50, (-2, 6))[0]
    assert counts.sum() == COUNT
    assert_frequencies(counts, [1 / 50] * 50)


@pytest.mark.parametrize("op", ["RandomNormalLike", "RandomUniformLike"])
def test_like_takes_the_shape_and_by_default_the_type(op):
    for like, attributes, dtype in (
        (np.zeros((2, 3), np.float16), {}, np.float16),
        (np.zeros((0, 3)), {}, np.float64),
        (np.zeros((), np.int8), {"dtype": TensorProto.FLOAT}, np.float32),
    ):
        values = draw(op, like, **attributes)
        assert (values.shape, values.dtype) == (like.shape, dtype)
        assert len(np.unique(values)) == like.size


def test_each_run_draws_anew_even_from_a_constant():
    node = helper.make_node("RandomNormalLike", ["k"], ["y"])
    session = load(make_model([node], {}, constants={"k": np.zeros(8)}))
    assert session.run(None, {})[0].tolist() != session.run(None, {})[0].tolist()


def test_bernoulli():
    chances = np.float32([0, 0.1, 0.5, 1])
    values = draw("Bernoulli", np.tile(chances, (100_000, 1)), dtype=TensorProto.BOOL)
    assert values.dtype == bool
    for ones, chance in zip(values.sum(0), chances, strict=True):
        assert_frequencies([len(values) - ones, ones], [1 - chance, chance])


def test_multinomial():
    chances = np.array([[0.1, 0, 0.6, 0.3, 0], [0, 0.5, 0, 0, 0.5]])
    with np.errstate(divide="ignore"):
        values = draw("Multinomial", np.log(chances) + 1000, sample_size=100_000)
    assert values.dtype == np.int32
    for row, expected in zip(values, chances, strict=True):
        assert_frequencies(np.bincount(row, minlength=5), expected)


def test_a_seed_fixes_the_sequence_of_runs_on_any_thread_count_and_provider():
    def two_runs(provider="cpu", threads=0, **seed):
        options = ferrule.SessionOptions()
        options.intra_op_num_threads = threads
        session = load(one_node("RandomNormal", shape=[100_000], **seed)[0], provider, options)
        return [session.run(None, {})[0].tobytes() for _ in range(2)]

    first = two_runs(seed=0.0)
    assert first == two_runs("reference", 1, seed=0.0)
    assert len({*first, *two_runs(seed=0.5), *two_runs(), *two_runs()}) == 8


def test_threads_that_share_a_session_share_out_its_sequence():
    model = one_node("RandomUniform", shape=[8], seed=2.0)[0]
    alone, shared = load(model), load(model)
    expected = {alone.run(None, {})[0].tobytes() for _ in range(200)}
    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(lambda _: shared.run(None, {})[0].tobytes(), range(200))) == expected
    assert len(expected) == 200


def test_equal_random_nodes_are_not_merged():
    nodes = [helper.make_node("RandomUniform", [], [name], shape=[8]) for name in "ab"]
    a, b = run(make_model(nodes, {}, "ab"), {})
    assert a.tolist() != b.tolist()


X = np.float32([[1, -2, np.nan]])


@pytest.mark.parametrize("constant", [(), (1, 2)])
def test_dropout_in_inference_mode_keeps_everything(constant):
    inputs = [X, np.float32(0.9), np.array(False)]
    check_operator("Dropout", inputs, [X, np.ones((1, 3), bool)], outputs=2, constant=constant)


@pytest.mark.parametrize(("opset", "mask"), [(7, np.float32), (10, bool)])
def test_old_dropout(opset, mask):
    expected = [X, np.ones((1, 3), mask)]
    check_operator("Dropout", [X], expected, outputs=2, opset=opset, attributes={"ratio": 0.3})


def test_dropout_in_training_mode():
    x = np.arange(1, 100_001, dtype=np.float32)
    y, mask = run(*one_node("Dropout", [x, np.float32(0.75), True], ["y", "mask"], seed=3))
    assert_frequencies(np.bincount(mask), [0.75, 0.25])
    np.testing.assert_array_equal(y, x * mask * 4)


@pytest.mark.parametrize(
    ("op", "inputs", "attributes", "message"),
    [
        ("RandomNormal", [], {}, '"shape" is missing'),
        ("RandomNormal", [], {"shape": [-1]}, r"shape \[-1\]"),
        ("RandomUniformLike", [np.int64([1])], {}, "draws floats, not int64"),
        ("Multinomial", [X], {}, "NaN"),
        ("Multinomial", [X[:, :0]], {}, "gives no class a chance"),
        ("Dropout", [X, np.float32(1), True], {}, "below 1"),
    ],
)
def test_bad_input(op, inputs, attributes, message):
    with pytest.raises((errors.InvalidGraph, errors.InvalidArgument, errors.Fail), match=message):
        run(*one_node(op, inputs, **attributes))
