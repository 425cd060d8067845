"""Branches, loops, sequences and optionals."""

import threading

import ferrule
import numpy as np
import pytest
from harness import PROVIDERS, assert_same, check, load, make_model, run
from onnx import TensorProto, helper
from onnx.helper import make_node
from operands import REJECTED, distinct, ints


def body(inputs, outputs, *nodes):
    """A subgraph. A port is a name without a type, or a declaration."""

    def ports(names):
        return [helper.make_empty_tensor_value_info(n) if isinstance(n, str) else n for n in names]

    return helper.make_graph(nodes, "body", ports(inputs), ports(outputs))


def node(op, inputs, outputs, **attributes):
    """The names are separated by spaces, and "_" leaves one out."""
    names = [["" if name == "_" else name for name in s.split()] for s in (inputs, outputs)]
    return make_node(op, *names, **attributes)


def rejects(nodes, feeds, message, **options):
    with pytest.raises(REJECTED, match=message):
        run(make_model(nodes, feeds, **options), feeds)


def branch(then_node, else_node):
    bodies = {
        "then_branch": body([], then_node.output, then_node),
        "else_branch": body([], else_node.output, else_node),
    }
    return node("If", "c", "y", **bodies)


X = distinct((2, 3))
WORDS = distinct((3, 2), object)
TRUE = np.array(True)


@pytest.mark.parametrize("condition", [True, False, [True]])
@pytest.mark.parametrize("is_constant", [False, True])
@pytest.mark.parametrize(
    ("other", "otherwise"),
    [(node("Transpose", "x", "b"), X.T), (node("Unsqueeze", "x axes", "b"), X[None])],
)
def test_branches_may_give_different_shapes(condition, is_constant, other, otherwise):
    nodes = [branch(node("Neg", "x", "a"), other), node("Shape", "y", "shape")]
    feeds, constants = {"x": X}, {"axes": ints(0)}
    (constants if is_constant else feeds)["c"] = np.array(condition)
    y = -X if condition else otherwise
    check(nodes, feeds, [y, ints(*y.shape)], outputs=("y", "shape"), constants=constants)


def test_a_branch_that_cannot_work_fails_only_if_it_is_taken():
    nodes = [branch(node("Neg", "x", "a"), node("Squeeze", "x axes", "b"))]
    constants = {"axes": ints(0)}
    check(nodes, {"x": X, "c": TRUE}, [-X], constants=constants)
    rejects(nodes, {"x": X, "c": ~TRUE}, "cannot squeeze", constants=constants)


def test_branches_nested_twenty_deep():
    inner = node("Neg", "x", "y20")
    for depth in reversed(range(20)):
        other = node("Abs", "x", f"other{depth}")
        inner = branch(inner, other)
        inner.output[0] = f"y{depth}"
    check([inner], {"x": X, "c": TRUE}, [-X], outputs=("y0",))


def test_bad_branches_are_named():
    good = [branch(node("Neg", "x", "a"), node("Abs", "x", "b"))]
    rejects(good, {"x": X, "c": np.ones(2, bool)}, "should be one bool")
    mixed = [branch(node("Neg", "x", "a"), node("Shape", "x", "b"))]
    rejects(mixed, {"x": X, "c": TRUE}, "float32 in one place, and a tensor of int64")
    uneven = [branch(node("Neg", "x", "a"), node("Split", "x", "b d", num_outputs=2))]
    rejects(uneven, {"x": X, "c": TRUE}, "should have 1 outputs, but has 2")
    rejects([node("If", "c", "y")], {"c": TRUE}, "then_branch")


DOUBLING = body(
    ["turn", "going", "v"],
    ["go_on", "doubled", "turn"],
    node("Concat", "v v", "doubled", axis=0),
    node("Less", "turn last", "go_on"),
)


@pytest.mark.parametrize(
    ("count", "condition", "turns"),
    [
        (2, True, 2),
        (9, True, 4),
        (None, True, 4),
        (None, None, 4),
        (6, None, 6),
        (0, True, 0),
        (-1, None, 0),
        (9, False, 0),
    ],
)
@pytest.mark.parametrize("x", [X, WORDS], ids=["numbers", "strings"])
def test_loop_ends_by_count_or_condition(count, condition, turns, x):
    given = {"count": count, "condition": condition, "x": x}
    feeds = {name: np.array(value) for name, value in given.items() if value is not None}
    inputs = " ".join(name if name in feeds else "_" for name in given)
    nodes = [node("Loop", inputs, "y turns", body=DOUBLING)]
    expected = [np.tile(x, (2**turns, 1)), np.arange(turns)]
    check(nodes, feeds, expected, outputs=("y", "turns"), constants={"last": np.int64(3)})


@pytest.mark.parametrize("turns", [0, 3])
def test_loop_stacks_results_made_from_captured_values(turns):
    each = body(
        ["i", "c"],
        ["c", "row", "text"],
        node("Gather", "x i", "row"),
        node("StringConcat", "w w", "text"),
    )
    nodes = [node("Loop", "n _", "rows texts", body=each)]
    constants = {"x": X.T, "w": WORDS}
    expected = [X.T[:turns], np.tile(WORDS + WORDS, (turns, 1, 1))]
    check(nodes, {"n": np.int64(turns)}, expected, outputs=("rows", "texts"), constants=constants)


def test_carried_values_may_swap_places():
    nodes = [node("Loop", "n _ a b", "y z", body=body(["i", "c", "p", "q"], ["c", "q", "p"]))]
    check(nodes, {"n": np.int64(3), "a": X, "b": X[0]}, [X[0], X], outputs=("y", "z"))


@pytest.mark.parametrize("count", [2, 7])
def test_a_change_of_shape_may_take_many_turns_to_reach_a_carried_value(count):
    """Each turn hands the values one place on, and only the last is longer than the others."""
    names = [f"v{index}" for index in range(count)]
    each = body(["i", "c", *names], ["c", *names[1:], "v0", "size"], node("Size", "v0", "size"))
    feeds = {f"x{index}": np.zeros(1 + (index == count - 1), np.float32) for index in range(count)}
    loop = make_node("Loop", ["n", "", *feeds], [*[""] * count, "y"], body=each)
    check([loop], {"n": np.int64(count), **feeds}, [ints(*[1] * (count - 1), 2)])


def test_a_body_may_declare_its_turn_as_a_list():
    turn = helper.make_tensor_value_info("i", TensorProto.INT64, [1])
    each = body([turn, "c", "v"], ["c", "longer"], node("Concat", "v i", "longer", axis=0))
    check([node("Loop", "n _ x", "y", body=each)], {"n": ints(2), "x": ints(7)}, [ints(7, 0, 1)])


def test_a_loop_builds_a_sequence():
    each = body(
        ["i", "c", "items"],
        ["c", "more"],
        node("Gather", "x i", "row"),
        node("Neg", "row", "item"),
        node("SequenceInsert", "items item", "more"),
    )
    nodes = [node("SequenceEmpty", "", "none"), node("Loop", "n _ none", "y", body=each)]
    check(nodes, {"n": np.int64(2), "x": X}, [list(-X)])


def test_bad_loops_are_named():
    feeds = {"n": np.int64(2), "x": X}
    growing = body(["i", "c", "v"], ["c", "w", "w"], node("Concat", "v v", "w", axis=0))
    rejects([node("Loop", "n _ x", "z y", body=growing)], feeds, r"cannot stack shapes \[4,3\]")
    retyping = body(["i", "c", "v"], ["c", "i"])
    rejects([node("Loop", "n _ x", "y", body=retyping)], feeds, "carried value 0")
    rejects([node("Loop", "n _ x", "y", body=body(["i", "c", "v"], ["c"]))], feeds, "2 outputs")
    rejects([node("Loop", "n _ x", "y", body=body([], ["x"]))], feeds, "3 inputs")


def test_an_endless_loop_can_be_cancelled():
    feeds = {"go": TRUE, "x": X}
    endless = node("Loop", "_ go x", "y", body=body(["i", "c", "v"], ["c", "v"]))
    session = load(make_model([endless], feeds))
    options = ferrule.RunOptions()
    threading.Timer(0.05, setattr, (options, "terminate", True)).start()
    with pytest.raises(Exception, match=r"cancel|terminate"):
        session.run(None, feeds, options)


SUMMING = body(["sum", "item"], ["next", "next"], node("Add", "sum item", "next"))


@pytest.mark.parametrize("steps", [0, 4])
@pytest.mark.parametrize(("read", "write"), [(0, 0), (1, 0), (0, 1)])
def test_scan_along_any_axis_in_either_direction(steps, read, write):
    x = distinct((3, steps))
    scan = node(
        "Scan",
        "start x",
        "total sums",
        body=SUMMING,
        num_scan_inputs=1,
        scan_input_axes=[-1],
        scan_output_axes=[1],
        scan_input_directions=[read],
        scan_output_directions=[write],
    )
    sums = x[:, :: 1 - 2 * read].cumsum(1)[:, :: 1 - 2 * write]
    feeds = {"start": np.zeros(3, np.float32), "x": x}
    for provider in PROVIDERS:
        actual = run(make_model([scan], feeds, ("total", "sums")), feeds, provider)
        assert_same(actual, [x.sum(1), sums])


@pytest.mark.parametrize("lengths", [(3, 3), (0, 2), (0, 0)])
def test_scan_of_opset_8_pads_short_samples_with_zeros(lengths):
    x = distinct((2, 3, 2))
    sums = np.zeros_like(x)
    for sample, length in enumerate(lengths):
        sums[sample, :length] = x[sample, :length][::-1].cumsum(0)
    scan = node("Scan", "n start x", "total sums", body=SUMMING, num_scan_inputs=1, directions=[1])
    feeds = {"n": ints(*lengths), "start": np.zeros((2, 2), np.float32), "x": x}
    model = make_model([scan], feeds, ("total", "sums"), opset=8)
    assert_same(run(model, feeds), [sums.max(1), sums])


def test_bad_scans_are_named():
    scan = [node("Scan", "a b", "y z", body=SUMMING, num_scan_inputs=1)]
    rejects(scan, {"a": X[0, :1], "b": X}, "state 0 changes shape")
    zipped = [node("Scan", "a b", "y z", body=SUMMING, num_scan_inputs=2)]
    rejects(zipped, {"a": X[:1], "b": X}, "lengths 1 and 2")
    too_many = [node("Scan", "a b", "y z", body=SUMMING, num_scan_inputs=3)]
    rejects(too_many, {"a": X, "b": X}, "num_scan_inputs is 3")


@pytest.mark.parametrize("position", [-2, -1, 0, 1])
@pytest.mark.parametrize("x", [X, WORDS.T], ids=["numbers", "strings"])
def test_positions_in_a_sequence(position, x):
    nodes = [
        node("SplitToSequence", "x", "rows", keepdims=0),
        node("SequenceInsert", "rows x p", "longer"),
        node("SequenceErase", "rows p", "shorter"),
        node("SequenceAt", "rows p", "row"),
        node("SequenceLength", "longer", "length"),
        node("ConcatFromSequence", "rows", "stacked", axis=-1, new_axis=1),
    ]
    longer, shorter = list(x), list(x)
    longer.insert(position, x)
    del shorter[position]
    expected = [longer, shorter, x[position], np.int64(3), x.T]
    outputs = ("longer", "shorter", "row", "length", "stacked")
    check(nodes, {"x": x, "p": np.int32(position)}, expected, outputs=outputs)


@pytest.mark.parametrize("lengths", [np.int64(2), np.int32(9), ints(1, 0, 2)])
def test_split_to_sequence_by_lengths(lengths):
    nodes = [node("SplitToSequence", "x lengths", "y", axis=-1)]
    cuts = lengths.cumsum()[:-1] if lengths.ndim else range(lengths, 3, lengths)
    check(nodes, {"x": X, "lengths": lengths}, [np.split(X, cuts, 1)])


@pytest.mark.parametrize("x", [X, X[:0]])
def test_sequence_map_gives_each_turn_the_same_tensors(x):
    each = body(["row", "other"], ["sum"], node("Add", "row other", "sum"))
    nodes = [node("SplitToSequence", "x", "rows"), node("SequenceMap", "rows b", "y", body=each)]
    check(nodes, {"x": x, "b": X}, [[row + X for row in x]])


def test_optionals():
    nothing = helper.make_tensor_type_proto(TensorProto.FLOAT, [2])
    nodes = [
        node("Optional", "x", "full"),
        node("Optional", "", "empty", type=nothing),
        node("OptionalHasElement", "full", "yes"),
        node("OptionalHasElement", "empty", "no"),
        node("OptionalGetElement", "full", "held"),
        node("Neg", "held", "y"),
    ]
    check(nodes, {"x": X}, [TRUE, ~TRUE, -X, None], outputs=("yes", "no", "y", "empty"))
    rejects([nodes[1], node("OptionalGetElement", "empty", "y")], {}, "the optional is empty")


@pytest.mark.parametrize(
    ("last", "message"),
    [
        (node("SequenceAt", "rows p", "y"), "position 3 is out of range for a sequence of 2"),
        (node("SequenceInsert", "rows x p", "y"), "position 3 is out of range"),
        (node("SequenceInsert", "rows p", "y"), "one element type"),
        (node("SequenceErase", "none", "y"), "sequence of 0"),
        (node("SequenceLength", "x", "y"), "should be a sequence"),
        (node("SequenceConstruct", "rows", "y"), "should be a tensor"),
        (node("ConcatFromSequence", "none", "y", axis=0), "no tensors"),
        (node("SplitToSequence", "x zero", "y"), "length 0"),
        (node("SplitToSequence", "x wrong", "y"), "do not add up to 2"),
        (node("SequenceMap", "rows none", "y", body=body(["a", "b"], ["a"])), "input 1 has 0"),
    ],
)
def test_bad_sequence_operations_are_named(last, message):
    nodes = [node("SplitToSequence", "x", "rows"), node("SequenceEmpty", "", "none"), last]
    feeds = {"x": X, "p": np.int64(3), "zero": np.int64(0), "wrong": ints(3, -1)}
    rejects(nodes, feeds, message)
