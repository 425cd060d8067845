"""Which provider runs which node, and the options that steer that."""

import re

import numpy as np
import pytest
from ferrule import errors
from harness import assert_same, by_onnx, make_model, steps_of
from offloading import X, body, chain, checked, loop, offloaded, partitions
from onnx import helper
from onnx.helper import make_node
from testing_provider import Provider

TEN = chain("Relu", "Tanh", "Neg", "Abs", "Sin", "Tanh", "Cos", "Exp", "Sigmoid", "Erf")


@pytest.fixture
def provider():
    return Provider()


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, [list(range(10))]),
        ({"block_nodes": "0-3,5,9-"}, [[4], [6, 7, 8]]),
        ({"block_nodes": " 1 - 2 , node7, "}, [[0], [3, 4, 5, 6], [8, 9]]),
        ({"block_nodes": [0, "node9"]}, [list(range(1, 9))]),
        ({"block_ops": "Tanh, Mul"}, [[0], [2, 3, 4], [6, 7, 8, 9]]),
        ({"block_ops": ["tanh"], "min_ops": 4}, [[6, 7, 8, 9]]),
        ({"block_tensors": "x, t5"}, [[1, 2, 3, 4], [6, 7, 8, 9]]),
        ({"block_tensors": "y", "strict": True, "max_partitions": 1}, [list(range(10))]),
        ({"min_ops": 11}, []),
    ],
)
def test_options_keep_nodes_off_a_provider(provider, options, expected):
    assert partitions(checked(TEN, {"x": X}, provider(**options))) == expected
    assert provider.counts()["compiles"] == len(expected)


def test_a_name_with_commas_can_be_blocked(provider):
    model = chain("Relu", "Tanh", "Neg", "Exp")
    model.graph.node[1].name = "split, 99,b"
    entry = provider(block_nodes=["split, 99,b", 3])
    assert partitions(checked(model, {"x": X}, entry)) == [[0], [2]]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"block_nodes": "1, 5-3"}, 'the range "5-3" is reversed'),
        ({"block_nodes": "10"}, '"10" is past the end: the file has 10 nodes'),
        ({"block_nodes": "8-12"}, '"8-12" is past the end'),
        ({"block_nodes": "10-"}, '"10-" is past the end'),
        ({"block_nodes": "9" * 30}, "is past the end"),
        ({"block_nodes": "node77"}, '"node77" is neither a position'),
        ({"block_nodes": "-3"}, '"-3" is neither a position'),
        ({"block_ops": "Tanh, Tahn"}, '"Tahn" is not an operator'),
        ({"block_tensors": "t1,t99"}, 'no tensor "t99"'),
        ({"min_ops": "-1"}, 'min_ops: "-1" is not a count'),
        ({"max_partitions": "two"}, 'max_partitions: "two" is not a count'),
        ({"strict": "maybe"}, 'strict: "maybe" is neither true nor false'),
        ({"colour": "red"}, "there is no option colour"),
    ],
)
def test_a_wrong_option_is_an_error_that_quotes_it(provider, options, message):
    with pytest.raises(errors.InvalidArgument, match=re.escape(message)):
        offloaded(TEN, provider(**options))


def test_max_partitions_fails_before_compiling_and_names_what_splits(provider):
    with pytest.raises(errors.NotImplemented) as raised:
        offloaded(TEN, provider(decline_ops="Relu,Neg,Erf", block_nodes="6", max_partitions=2))
    assert str(raised.value).splitlines()[1:] == [
        '  node 2 "node2" (Neg): it was told not to take this operator',
        '  node 6 "node6" (Cos): blocked by block_nodes',
    ]
    assert "3 partitions, but max_partitions is 2" in str(raised.value)
    assert provider.counts()["compiles"] == 0


def test_strict_fails_if_a_node_would_fall_back(provider):
    with pytest.raises(errors.NotImplemented, match=r'node 7 "node7" \(Exp\): it was told not'):
        offloaded(TEN, provider(decline_ops="Exp", strict=True))


def with_shape_arithmetic():
    nodes = [
        make_node("Relu", ["x"], ["a"]),
        make_node("Shape", ["a"], ["shape"]),
        make_node("Gather", ["shape", "order"], ["swapped"]),
        make_node("Reshape", ["a", "swapped"], ["b"]),
        make_node("Size", ["b"], ["count"]),
        make_node("Cast", ["count"], ["scale"], to=1),
        make_node("Div", ["b", "scale"], ["y"]),
    ]
    return make_model(nodes, {"x": X}, constants={"order": np.array([1, 0])}, symbolic=True)


def test_shape_arithmetic_neither_splits_a_partition_nor_offends_strict(provider):
    entry = provider(ops="Relu,Reshape,Div", strict=True)
    session = checked(with_shape_arithmetic(), {"x": X}, entry)
    assert partitions(session) == [[0, 3, 6]]


def test_a_size_that_depends_on_data_ends_a_partition(provider):
    nodes = [make_node("Abs", ["n"], ["size"]), make_node("Reshape", ["x", "size"], ["y"])]
    feeds = {"x": X, "n": np.array([-2, 6])}
    model = make_model(nodes, feeds)
    assert partitions(checked(model, feeds, provider())) == [[0], [1]]
    with pytest.raises(errors.NotImplemented, match=r"node 1 \(Reshape\): the size .* on data"):
        offloaded(model, provider(max_partitions=1))


def test_a_partition_is_cut_where_it_would_form_a_cycle(provider):
    nodes = [
        make_node("Relu", ["x"], ["a"]),
        make_node("Tanh", ["a"], ["b"]),
        make_node("Add", ["a", "b"], ["y"]),
    ]
    session = checked(make_model(nodes, {"x": X}), {"x": X}, provider(decline_ops="Tanh"))
    assert partitions(session) == [[0], [2]]


def test_nodes_that_alternate_only_in_the_file_make_one_partition(provider):
    nodes = [
        make_node("Relu", ["x"], ["a"]),
        make_node("Tanh", ["x"], ["b"]),
        make_node("Sin", ["a"], ["c"]),
        make_node("Tanh", ["b"], ["d"]),
        make_node("Add", ["c", "d"], ["y"]),
    ]
    session = checked(make_model(nodes, {"x": X}), {"x": X}, provider(decline_ops="Tanh"))
    assert partitions(session) == [[0, 2, 4]]


def test_providers_are_tried_in_order():
    first, second = Provider("first"), Provider("second")
    session = checked(TEN, {"x": X}, first(ops="Tanh"), second(decline_ops="Erf"))
    nodes = session.explain()["nodes"]
    expected = ["second", "first", *["second"] * 3, "first", *["second"] * 3, "cpu"]
    assert [node["provider"] for node in nodes] == expected
    assert re.fullmatch("first: .*; second: .*", nodes[9]["reason"])
    assert session.get_providers() == ["first", "second", "CPUExecutionProvider"]


def test_one_provider_is_not_interrupted_for_another_that_could_go_first():
    nodes = [
        make_node("Relu", ["x"], ["a"]),
        make_node("Tanh", ["x"], ["b"]),
        make_node("Add", ["a", "b"], ["y"]),
    ]
    entries = Provider("first")(ops="Relu,Add"), Provider("second")(ops="Tanh")
    assert partitions(checked(make_model(nodes, {"x": X}), {"x": X}, *entries)) == [[1], [0, 2]]


def test_a_partition_that_does_not_compile_falls_back_with_a_warning(provider, capfd):
    entry = provider(block_ops="Sin", fail_compile_ops="Exp")
    session = checked(TEN, {"x": X}, entry)
    assert partitions(session) == [[0, 1, 2, 3]]
    assert "could not compile" in session.explain()["nodes"][7]["reason"]
    assert re.search(r'warning: .*could not compile.*node 5 "node5"', capfd.readouterr().err)
    with pytest.raises(errors.Fail, match=r"could not compile.*strict"):
        offloaded(TEN, provider(fail_compile_ops="Exp", strict=True))


def test_it_falls_back_to_the_next_provider():
    entries = Provider("first")(fail_compile_ops="Exp"), Provider("second")()
    report = checked(TEN, {"x": X}, *entries).explain()
    assert [partition["provider"] for partition in report["partitions"]] == ["second"]


def test_half_precision_reaches_a_provider_as_it_is_and_can_fall_back(provider):
    feeds = {"x": X.astype(np.float16)}
    model = make_model([make_node("Sin", ["x"], ["a"]), make_node("Exp", ["a"], ["y"])], feeds)
    for options, expected in ({}, [[0, 1]]), ({"fail_compile_ops": "Exp"}, []):
        session = offloaded(model, provider(ops="Sin,Exp", **options))
        assert partitions(session) == expected
        assert_same(session.run(None, feeds), by_onnx(model, feeds), rtol=2e-3)


def conv_and_norm():
    random = np.random.default_rng(0)
    constants = {name: random.random(2, np.float32) + 1 for name in "sbmv"}
    constants["w"] = random.random((2, 1, 2, 2), np.float32)
    nodes = [
        make_node("Conv", ["x", "w"], ["a"]),
        make_node("BatchNormalization", ["a", *"sbmv"], ["y"]),
    ]
    return make_model(nodes, {"x": X[None, None]}, constants=constants), {"x": X[None, None]}


def test_min_ops_counts_the_files_nodes_though_they_are_merged(provider):
    assert partitions(checked(*conv_and_norm(), provider(ops="Conv", min_ops=2))) == [[0, 1]]
    assert partitions(checked(*conv_and_norm(), provider(ops="Conv", min_ops=3))) == []


@pytest.mark.parametrize(("blocked", "expected"), [("0", [[1]]), ("1", [[0]])])
def test_no_rewrite_merges_a_blocked_node_with_another(provider, blocked, expected):
    assert partitions(checked(*conv_and_norm(), provider(block_nodes=blocked))) == expected


SWISH = make_model(
    [make_node("Sigmoid", ["x"], ["gate"]), make_node("Mul", ["x", "gate"], ["y"])], {"x": X}
)


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"ops": "Swish", "fusions": "Swish"}, [[0, 1]]),
        ({"ops": "Swish"}, []),
        ({"ops": "Mul", "fusions": "Swish"}, [[1]]),
        ({"ops": "Swish,Mul", "fusions": "Swish", "block_nodes": "0"}, [[1]]),
    ],
    ids=["fused", "not asked for", "declined, so in parts again", "not across a block"],
)
def test_a_provider_meets_only_the_fusions_that_it_lists(provider, options, expected):
    assert partitions(checked(SWISH, {"x": X}, provider(**options))) == expected


def test_what_falls_back_is_still_fused_for_the_cpu(provider):
    _, steps = steps_of(SWISH, {"x": X}, provider(fail_compile_ops="Mul"))
    assert [op for op, _ in steps] == ["Swish"]


def with_branches():
    then = body([make_node("Sin", ["a"], ["s"], name="inner"), make_node("Neg", ["s"], ["t"])], "t")
    otherwise = body([make_node("Mul", ["a", "w"], ["e"])], "e")
    nodes = [
        make_node("Relu", ["x"], ["a"]),
        make_node("If", ["c"], ["b"], then_branch=then, else_branch=otherwise),
        make_node("Exp", ["b"], ["y"]),
    ]
    return make_model(nodes, {"x": X, "c": np.array(True)}, constants={"w": X[0]})


def test_bodies_are_partitioned_too(provider):
    for condition in (True, False):
        feeds = {"x": X, "c": np.array(condition)}
        report = checked(with_branches(), feeds, provider(strict=True)).explain()
    found = {(p["graph"], tuple(p["positions"])) for p in report["partitions"]}
    assert found == {("", (0,)), ("", (2,)), ("1/then_branch", (0, 1)), ("1/else_branch", (0,))}
    assert (report["nodes"][1]["provider"], report["nodes"][1]["reason"]) == (
        "host",
        "control flow",
    )


@pytest.mark.parametrize(
    ("options", "on_cpu"),
    [
        ({"block_nodes": "1"}, ["Mul", "Sin", "Neg"]),
        ({"block_nodes": "inner"}, ["Sin"]),
        ({"block_tensors": "w"}, ["Mul"]),
    ],
)
def test_blocks_reach_into_bodies(provider, options, on_cpu):
    feeds = {"x": X, "c": np.array(True)}
    nodes = checked(with_branches(), feeds, provider(**options)).explain()["nodes"]
    assert [node["op"] for node in nodes if node["provider"] == "cpu"] == on_cpu


def test_blocks_reach_into_functions(provider):
    inner = [make_node("Tanh", ["p"], ["q"]), make_node("Neg", ["q"], ["r"])]
    model = chain("Relu", "Twice", "Sin")
    model.graph.node[1].domain = "local"
    model.opset_import.append(helper.make_opsetid("local", 1))
    model.functions.append(
        helper.make_function("local", "Twice", ["p"], ["r"], inner, model.opset_import[:1])
    )
    for blocked in ("Tanh", "Twice"):
        assert partitions(checked(model, {"x": X}, provider(block_ops=blocked))) == [[0], [2]]


def transfers(provider, session, feeds):
    """The bytes that one warm run moves up and down."""
    session.run(None, feeds)
    before = provider.counts()
    session.run(None, feeds)
    after = provider.counts()
    return tuple(after[name] - before[name] for name in ("bytes_up", "bytes_down"))


def test_a_value_is_copied_once_to_each_device_that_reads_it(provider):
    nodes = [
        make_node("Relu", ["x"], ["a"]),
        make_node("Tanh", ["a"], ["b"]),
        make_node("Sum", ["a", "b", "x"], ["c"]),
        make_node("Pow", ["c", "a"], ["y"]),
    ]
    feeds = {"x": np.abs(X)}
    session = checked(make_model(nodes, feeds), feeds, provider(decline_ops="Tanh,Pow"))
    assert transfers(provider, session, feeds) == (2 * X.nbytes, 2 * X.nbytes)  # x, b; a, c


def test_values_stay_on_the_device_through_a_branch(provider):
    session = offloaded(with_branches(), provider())
    assert transfers(provider, session, {"x": X, "c": np.array(True)}) == (X.nbytes, X.nbytes)


def test_values_stay_on_the_device_through_a_loop(provider):
    turn = [make_node("Add", ["state", "x"], ["sum"]), make_node("Sin", ["sum"], ["next"])]
    nodes = [make_node("Relu", ["start"], ["a"]), loop(turn, "turns", "a", "y")]
    feeds = {"x": X, "start": X, "turns": np.array(9)}
    model = make_model(nodes, feeds, constants={"true": np.array(True)})
    session = checked(model, feeds, provider(strict=True))
    assert transfers(provider, session, feeds) == (2 * X.nbytes, X.nbytes)


def test_a_value_passes_between_two_devices_through_the_host():
    first, second = Provider("first"), Provider("second")
    session = checked(chain("Relu", "Tanh"), {"x": X}, first(ops="Relu"), second())
    for one in (first, second):
        assert transfers(one, session, {"x": X}) == (X.nbytes, X.nbytes)


def test_a_provider_is_not_troubled_with_empty_results(provider):
    session = checked(chain("Relu", "Tanh", symbolic=True), {"x": X[:0]}, provider())
    assert partitions(session) == [[0, 1]]
    assert provider.counts()["runs"] == 0


@pytest.mark.parametrize("grows", [False, True])
def test_a_provider_knows_the_sizes_that_a_loop_keeps(grows):
    turn = [make_node("MatMul", ["state", "w"], ["a"])]
    turn.append(make_node("Concat", ["a", "x"] if grows else ["a"], ["next"], axis=0))
    constants = {"true": np.array(True), "w": np.eye(4, dtype=np.float32)[::-1]}
    feeds = {"x": X, "turns": np.array(3)}
    model = make_model([loop(turn, "turns", "x", "y")], feeds, constants=constants)
    # The example provider takes a product only if it knows that both operands are matrices.
    session = checked(model, feeds, "example")
    assert [part["graph"] for part in session.explain()["partitions"]] == ["0/body"]
