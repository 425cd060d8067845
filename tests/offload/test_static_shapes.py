"""Bounds, buckets and padding, for devices that must know every size when they compile."""

import re

import ferrule
import numpy as np
import onnx
import pytest
from ferrule import errors
from harness import assert_same, by_onnx, make_model
from offloading import X, body, chain, offloaded, partitions
from onnx.helper import make_node
from testing_provider import Provider

ROWS = np.random.default_rng(0).standard_normal((8, 4)).astype(np.float32)
W = ROWS[:4].copy()


@pytest.fixture
def provider():
    return Provider()


def batched(nodes, **constants):
    model = make_model(nodes, {"x": X}, constants={k: np.asarray(v) for k, v in constants.items()})
    model.graph.input[0].type.tensor_type.shape.dim[0].dim_param = "batch"
    return model


DENSE = batched([make_node("MatMul", ["x", "w"], ["a"]), make_node("Softmax", ["a"], ["y"])], w=W)


def check_batches(session, model, batches=range(1, 9)):
    for batch in batches:
        feeds = {"x": ROWS[:batch]}
        assert_same(session.run(None, feeds), by_onnx(model, feeds), rtol=1e-5, atol=1e-5)


def padding_of(session):
    return [item for part in session.explain()["partitions"] for item in part["padding"]]


@pytest.mark.parametrize("host_memory", [False, True])
@pytest.mark.parametrize(
    ("options", "compiles"),
    [
        ({"max_shapes": "batch=8"}, 1),
        ({"max_shapes": "x = 8 x 4"}, 1),
        ({"buckets": "batch=1|4|8"}, 3),
        ({"buckets": {"batch": [4, 2]}, "max_shapes": {"batch": 8}}, 3),
        ({"buckets": "x=2x4|8x4"}, 2),
    ],
)
def test_every_batch_runs_on_what_was_compiled_at_load(provider, options, compiles, host_memory):
    session = offloaded(DENSE, provider(static_shapes=True, host_memory=host_memory, **options))
    assert provider.counts()["compiles"] == compiles
    check_batches(session, DENSE, range(9))
    assert provider.counts()["compiles"] == compiles
    assert [item["padded"] for item in padding_of(session)] == ["proved"]


def test_an_input_is_padded_to_the_nearest_bucket(provider):
    session = offloaded(DENSE, provider(buckets="batch=1|4|8"))
    for batch, bucket in [(1, 1), (2, 4), (4, 4), (5, 8)]:
        before = provider.counts()["bytes_down"]
        session.run(None, {"x": ROWS[:batch]})
        assert provider.counts()["bytes_down"] - before == ROWS[:bucket].nbytes


def test_an_input_over_the_bound_is_an_error_with_both_sizes(provider):
    session = offloaded(DENSE, provider(max_shapes="batch=4"))
    with pytest.raises(errors.InvalidArgument, match=r'"x".*batch is 5, but its bound is 4'):
        session.run(None, {"x": ROWS[:5]})
    check_batches(session, DENSE, [3])


MIXERS = {
    "ReduceMean": batched([make_node("ReduceMean", ["x", "axes"], ["y"])], axes=[0]),
    "Softmax": batched([make_node("Softmax", ["x"], ["y"], axis=0)]),
    "MatMul": batched([make_node("Transpose", ["x"], ["t"]), make_node("MatMul", ["t", "x"], "y")]),
    "Div": batched(
        [
            make_node("Size", ["x"], ["count"]),
            make_node("Cast", ["count"], ["scale"], to=1),
            make_node("Div", ["x", "scale"], ["y"]),
        ]
    ),
}


@pytest.mark.parametrize("op", MIXERS)
def test_a_model_that_mixes_rows_is_compiled_exactly_and_the_report_says_so(provider, op):
    session = offloaded(MIXERS[op], provider(max_shapes="batch=8"))
    check_batches(session, MIXERS[op], [8, 3, 5, 3, 8])
    report = session.explain()
    (partition,) = report["partitions"]
    assert (partition["compiled_at_load"], partition["compiled_since"]) == (1, 2)
    assert provider.counts()["compiles"] == 3
    assert partition["padding"][0]["padded"] == "no"
    assert re.search(rf"batch is not padded.*\({op}\)", str(report))


def test_a_partition_is_padded_though_the_cpu_then_mixes_its_rows(provider):
    model = batched([make_node("Exp", ["x"], ["a"]), make_node("Softmax", ["a"], ["y"], axis=0)])
    session = offloaded(model, provider(max_shapes="batch=8", block_ops="Softmax"))
    check_batches(session, model)
    assert provider.counts()["compiles"] == 1


def test_one_axis_is_padded_while_another_is_compiled_exactly(provider):
    model = chain("Softmax", symbolic=True)
    session = offloaded(model, provider(max_shapes="x_0=8,x_1=4"))
    for rows in range(1, 9):
        feeds = {"x": ROWS[:rows, :3]}
        assert_same(session.run(None, feeds), by_onnx(model, feeds))
    assert [item["padded"] for item in padding_of(session)] == ["proved", "no"]
    assert provider.counts()["compiles"] == 2


def test_the_exact_sizes_that_are_kept_are_bounded(provider):
    model = chain("Relu", symbolic=True)
    session = offloaded(model, provider(static_shapes=True))
    assert provider.counts()["compiles"] == 0
    for length in range(1, 41):
        assert session.run(None, {"x": np.ones((1, length), np.float32)})[0].sum() == length
    assert provider.counts()["compiles"] == 40
    assert provider.counts()["live_executables"] <= 16


COUNT = [
    make_node("Size", ["i"], ["n"]),
    make_node("Range", ["zero", "n", "one"], ["count"]),
]


@pytest.mark.parametrize(
    ("nodes", "bound", "padded"),
    [
        ([*COUNT, make_node("Add", ["i", "count"], ["at"])], 4, "no"),
        ([*COUNT, make_node("Identity", ["count"], ["at"])], 8, "no"),
        ([*COUNT, make_node("Identity", ["count"], ["at"])], 4, "proved"),
        ([make_node("Add", ["i", "one"], ["at"])], 8, "proved"),
    ],
)
def test_indices_are_padded_only_if_they_stay_in_range(provider, nodes, bound, padded):
    feeds = {"i": np.array([2, 2])}
    constants = {"w": W, "zero": np.array(0), "one": np.array(1)}
    nodes = [*nodes, make_node("Gather", ["w", "at"], ["y"])]
    model = make_model(nodes, feeds, constants=constants, symbolic=True)
    session = offloaded(model, provider(max_shapes={"i": bound}))
    assert_same(session.run(None, feeds), by_onnx(model, feeds))
    assert [item["padded"] for item in padding_of(session)] == [padded]


def masked_mean():
    nodes = [
        make_node("Cast", ["mask"], ["m"], to=1),
        make_node("Exp", ["x"], ["e"]),
        make_node("Mul", ["e", "m"], ["kept"]),
        make_node("ReduceSum", ["kept", "axes"], ["total"]),
        make_node("Div", ["kept", "total"], ["y"]),
    ]
    model = make_model(nodes, {"x": X, "mask": X.astype(int)}, constants={"axes": np.array([1])})
    for declared in model.graph.input:
        sizes = declared.type.tensor_type.shape.dim
        sizes[0].dim_param, sizes[1].dim_param = "batch", "tokens"
    return model


@pytest.mark.parametrize("blocked", ["", "Cast"])
def test_pad_values_vouch_for_what_cannot_be_proved(provider, blocked):
    model = masked_mean()
    entry = provider(max_shapes="batch=8,tokens=4", pad_values="mask=0", block_ops=blocked)
    session = offloaded(model, entry)
    for rows, tokens in [(1, 1), (3, 2), (8, 3), (8, 4), (0, 2)]:
        feeds = {"x": ROWS[:rows, :tokens], "mask": np.ones((rows, tokens), int)}
        assert_same(session.run(None, feeds), by_onnx(model, feeds))
    assert provider.counts()["compiles"] == 1
    assert [item["padded"] for item in padding_of(session)] == ["vouched", "vouched"]


def test_the_value_that_is_given_is_the_padding(provider):
    session = offloaded(masked_mean(), provider(max_shapes="batch=1,tokens=4", pad_values="mask=2"))
    feeds = {"x": np.zeros((1, 1), np.float32), "mask": np.ones((1, 1), int)}
    assert_same(session.run(None, feeds), [np.full((1, 1), 1 / 7, np.float32)])


def test_branches_are_compiled_ahead_too(provider):
    then = body([make_node("MatMul", ["x", "w"], ["t"])], "t")
    otherwise = body([make_node("Neg", ["x"], ["e"])], "e")
    nodes = [
        make_node("If", ["c"], ["b"], then_branch=then, else_branch=otherwise),
        make_node("Exp", ["b"], ["y"]),
    ]
    model = batched(nodes, w=W)
    model.graph.input.append(onnx.helper.make_tensor_value_info("c", onnx.TensorProto.BOOL, []))
    session = offloaded(model, provider(max_shapes="batch=8"))
    assert provider.counts()["compiles"] == 3
    for condition in (True, False):
        feeds = {"x": ROWS[:3], "c": np.array(condition)}
        assert_same(session.run(None, feeds), by_onnx(model, feeds))
    assert provider.counts()["compiles"] == 3


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"max_shapes": "batch"}, '"batch" should be like batch=32'),
        ({"max_shapes": "batch=0"}, '"batch=0": a size is from 1'),
        ({"max_shapes": "batch=big"}, '"big" is not a size'),
        ({"max_shapes": "batch=1|2"}, '"1|2" is not a size'),
        ({"max_shapes": "rows=8"}, '"rows=8" names no free dimension and no input'),
        ({"max_shapes": "x=8"}, '"x=8" should give 2 sizes'),
        ({"max_shapes": "x=8x5"}, '"x=8x5": the model fixes axis 1 at 4'),
        ({"max_shapes": "batch=2,batch=3"}, '"batch" is given twice'),
        ({"max_shapes": "batch=2", "buckets": "batch=4"}, "also given the larger size 4"),
        ({"buckets": {"batch": range(1, 300)}}, "more than 256 combinations"),
        ({"pad_values": "x=0"}, "no effect without max_shapes"),
        ({"max_shapes": "batch=2", "pad_values": "mask=0"}, 'no input "mask"'),
    ],
)
def test_wrong_bounds_are_errors_that_quote_the_item(provider, options, message):
    with pytest.raises(errors.InvalidArgument, match=re.escape(message)):
        offloaded(DENSE, provider(**options))


def test_compiling_late_fails_clearly_once_the_file_has_changed(provider, tmp_path):
    path = tmp_path / "model.onnx"
    onnx.save(DENSE, path)
    session = ferrule.InferenceSession(path, providers=[provider(static_shapes=True)])
    check_batches(session, DENSE, [2])
    other = batched(list(DENSE.graph.node), w=W + 1)
    onnx.save(other, path)
    check_batches(session, DENSE, [2])
    with pytest.raises(errors.Fail, match=r"model\.onnx.* has changed since it was loaded"):
        session.run(None, {"x": ROWS[:3]})
    onnx.save(DENSE, path)
    check_batches(session, DENSE, [3])


def test_a_partition_that_does_not_compile_late_falls_back_then(provider, capfd):
    session = offloaded(DENSE, provider(static_shapes=True, fail_compile_from=2))
    check_batches(session, DENSE, [2])
    assert partitions(session) == [[0, 1]]
    check_batches(session, DENSE, [3, 2])
    assert partitions(session) == []
    assert "could not compile" in capfd.readouterr().err
