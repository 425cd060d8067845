"""Tree ensembles, against a plain walk of the same trees and against onnxruntime."""

import operator

import numpy as np
import pytest
from ferrule import errors
from harness import by_onnxruntime, check_operator
from onnx import numpy_helper

TESTS = {
    "BRANCH_LEQ": operator.le,
    "BRANCH_LT": operator.lt,
    "BRANCH_GTE": operator.ge,
    "BRANCH_GT": operator.gt,
    "BRANCH_EQ": operator.eq,
    "BRANCH_NEQ": operator.ne,
    "BRANCH_MEMBER": lambda x, members: x in members,
}
# Few values, so that features often equal thresholds.
VALUES = np.float32([-np.inf, -1, -0.0, 0, 1e-45, 0.5, 1, np.inf])
FEATURES = 4


def grow(random, depth, targets, modes):
    """A branch is (mode, feature, threshold, NaN is true, if true, if false); a leaf is a dict."""
    if depth == 0 or (depth < 4 and random.random() < 0.3):
        return {int(random.integers(targets)): float(random.integers(-8, 9)) / 4}
    mode = str(random.choice(modes))
    threshold = random.choice(VALUES, 3 if mode == "BRANCH_MEMBER" else None).tolist()
    children = [grow(random, depth - 1, targets, modes) for _ in range(2)]
    return (mode, int(random.integers(FEATURES)), threshold, int(random.integers(2)), *children)


def walk(tree, row):
    while isinstance(tree, tuple):
        mode, feature, threshold, nan_is_true, if_true, if_false = tree
        holds = TESTS[mode](row[feature], threshold) or (nan_is_true and np.isnan(row[feature]))
        tree = if_true if holds else if_false
    return tree


def predict(trees, rows, targets, aggregate):
    combine = {"SUM": sum, "MIN": min, "MAX": max, "AVERAGE": lambda v: sum(v) / len(trees)}
    results = np.zeros((len(rows), targets), rows.dtype)
    for index, row in enumerate(rows.tolist()):
        leaves = [walk(tree, row) for tree in trees]
        for target in range(targets):
            votes = [leaf[target] for leaf in leaves if target in leaf]
            results[index, target] = combine[aggregate](votes or [0])
    return results


def columns(prefix, names, rows):
    return {
        f"{prefix}_{n}": list(c)
        for n, c in zip(names.split(), zip(*rows, strict=True), strict=True)
    }


def numbered(trees, prefix):
    """The attributes of versions 1 and 3."""
    nodes, votes = [], []
    for tree_id, tree in enumerate(trees):
        queue = [tree]
        for node_id, node in enumerate(queue):
            if isinstance(node, dict):
                nodes.append((tree_id, node_id, "LEAF", 0, 0.0, 0, 0, 0))
                votes += [(tree_id, node_id, *vote) for vote in node.items()]
            else:
                nodes.append((tree_id, node_id, *node[:4], len(queue), len(queue) + 1))
                queue.extend(node[4:])
    names = (
        "treeids nodeids modes featureids values missing_value_tracks_true truenodeids falsenodeids"
    )
    return columns("nodes", names, nodes) | columns(prefix, "treeids nodeids ids weights", votes)


def listed(trees, dtype):
    """The attributes of version 5."""
    nodes, leaves, members = [], [], []

    def add(node):
        if isinstance(node, dict):
            leaves.extend(node.items())
            return len(leaves) - 1, 1
        mode, feature, threshold, nan_is_true, *children = node
        links = (*add(children[0]), *add(children[1]))
        if mode == "BRANCH_MEMBER":
            members.extend([*threshold, np.nan])
            threshold = 0
        nodes.append((list(TESTS).index(mode), feature, threshold, nan_is_true, *links))
        return len(nodes) - 1, 0

    result = {"tree_roots": [add(tree)[0] for tree in trees], "membership_values": members}
    names = "modes featureids splits missing_value_tracks_true"
    names += " truenodeids trueleafs falsenodeids falseleafs"
    result |= columns("nodes", names, nodes) | columns("leaf", "targetids weights", leaves)
    for name in ("nodes_splits", "leaf_weights", "membership_values", "nodes_modes"):
        array = np.array(result[name], np.uint8 if name == "nodes_modes" else dtype)
        result[name] = numpy_helper.from_array(array)
    return result


def sample_rows(random, count):
    return random.choice(np.append(VALUES, np.float32(np.nan)), (count, FEATURES))


@pytest.mark.parametrize("aggregate", ["SUM", "AVERAGE", "MIN", "MAX"])
@pytest.mark.parametrize(
    ("count", "rows", "targets"), [(1, 1, 1), (11, 0, 2), (19, 3, 1), (9, 700, 3)]
)
def test_regressor(aggregate, count, rows, targets):
    random = np.random.default_rng(count)
    trees = [grow(random, 6, targets, list(TESTS)[:6]) for _ in range(count)] + [{0: 1.0}]
    x = sample_rows(random, rows)
    attributes = numbered(trees, "target") | {
        "n_targets": targets,
        "aggregate_function": aggregate,
        "base_values": [10.0] * targets,
    }
    expected = predict(trees, x, targets, aggregate) + 10
    check_operator("ai.onnx.ml.TreeEnsembleRegressor", [x], [expected], attributes=attributes)


@pytest.mark.parametrize("dtype", [np.float32, np.float64, np.float16])
def test_version_5(dtype):
    random = np.random.default_rng(5)
    trees = [grow(random, 5, 2, list(TESTS)) for _ in range(10)]
    x = sample_rows(random, 200)
    if dtype == np.float16:
        trees = [("BRANCH_MEMBER", 0, [1, 0.5], 0, {0: 2}, ("BRANCH_LT", 1, 1, 1, {1: 3}, {0: 4}))]
    attributes = listed(trees, dtype) | {"n_targets": 2}
    expected = predict(trees, x, 2, "SUM").astype(dtype)
    options = {"attributes": attributes, "ai.onnx.ml": 5}
    check_operator("ai.onnx.ml.TreeEnsemble", [x.astype(dtype)], [expected], **options)


def stump(low, high):
    return ("BRANCH_LEQ", 0, 0.5, 0, low, high)


@pytest.mark.parametrize(
    "attributes",
    [
        numbered([stump({0: 0.25}, {0: 0.75})], "class"),
        numbered([stump({0: -1.0}, {0: 0.25})], "class"),
        numbered([stump({0: -1.0}, {0: 0.25})], "class")
        | {"post_transform": "LOGISTIC", "base_values": [0.5]},
        numbered([stump({1: 0.25}, {1: 0.75})], "class"),
        numbered([stump({0: 1.0, 1: -1.0}, {0: -2.0, 1: 2.0})], "class")
        | {"post_transform": "SOFTMAX"},
        numbered([stump({0: 1.0, 2: 2.0}, {1: 1.0})], "class")
        | {"classlabels_strings": ["a", "b", "c"], "post_transform": "SOFTMAX_ZERO"},
    ],
)
@pytest.mark.parametrize("dtype", [np.float32, np.int64])
def test_classifier(attributes, dtype):
    options = {"attributes": {"classlabels_strings": ["no", "yes"]} | attributes, "outputs": 2}
    x = np.array([[0], [1]], dtype)
    check_operator("ai.onnx.ml.TreeEnsembleClassifier", [x], by_onnxruntime, **options)


def test_a_tree_as_deep_as_it_is_large():
    tree = {0: -1.0}
    for level in reversed(range(20000)):
        tree = ("BRANCH_LEQ", 0, float(level), 0, {0: float(level)}, tree)
    x, expected = np.float32([[12345], [1e9]]), np.float32([[12345], [-1]])
    attributes = numbered([tree], "target") | {"n_targets": 1}
    check_operator("ai.onnx.ml.TreeEnsembleRegressor", [x], [expected], attributes=attributes)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"nodes_truenodeids": [0, 0, 0]}, "cycle"),
        ({"nodes_truenodeids": [7, 0, 0]}, "tree 0 has no node 7"),
        ({"nodes_nodeids": [0, 1, 1]}, "two nodes numbered 1"),
        ({"nodes_featureids": [1, 0, 0]}, "has 1 features, but the trees read 2"),
        ({"nodes_featureids": [-1, 0, 0]}, "reads feature -1"),
        ({"nodes_values": [0.5]}, '"nodes_values" should have 3 values'),
        ({"target_ids": [0, 1]}, "votes for target 1"),
        ({"n_targets": 0}, "cannot have 0 targets"),
        ({"base_values": [1.0, 2.0]}, "2 base values for 1"),
    ],
)
def test_broken_trees(change, message):
    attributes = numbered([stump({0: 1.0}, {0: 2.0})], "target") | {"n_targets": 1} | change
    with pytest.raises(errors.InvalidGraph, match=message):
        check_operator(
            "ai.onnx.ml.TreeEnsembleRegressor", [np.float32([[0]])], [], attributes=attributes
        )
