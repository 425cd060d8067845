"""`verify` finds the node, the rewrite or the vouch that makes a model's results wrong."""

import ferrule
import numpy as np
import onnx
import pytest
from harness import by_onnx, declare, make_model
from onnx.helper import make_graph, make_node
from testing_provider import Provider

X = np.random.default_rng(0).standard_normal((4, 8), np.float32)
FEED = {"x": X}


def chain(*steps, **options):
    """Node i is called "n{i}" and makes "t{i}". A step is an operator and its further inputs."""
    nodes = []
    for index, (op, *others) in enumerate(step.split() for step in steps):
        source = f"t{index - 1}" if index else "x"
        nodes.append(make_node(op, [source, *others], [f"t{index}"], f"n{index}"))
    return make_model(nodes, FEED, [f"t{len(steps) - 1}"], **options)


def large_model(seed):
    """200 nodes in residual blocks of five, so that an error in any of them reaches the output."""
    random = np.random.default_rng(seed)
    steps, constants = [], {}
    for block in range(40):
        constants[f"w{block}"] = 0.3 * random.standard_normal((8, 8), np.float32)
        constants[f"s{block}"] = random.uniform(0.05, 0.2, 8).astype(np.float32)
        skip = f"t{5 * block - 1}" if block else "x"
        first, second = random.choice(["Tanh", "Sin", "Softsign", "Erf"], 2)
        steps += [f"MatMul w{block}", first, second, f"Mul s{block}", f"Add {skip}"]
    return chain(*steps, constants=constants, symbolic=True)


def verify(model, *providers, feed=FEED, **options):
    return ferrule.verify(model.SerializeToString(), feed, list(providers), **options)


def results(model_bytes, feed, provider):
    return ferrule.InferenceSession(model_bytes, providers=[provider]).run(None, feed)


def goes_wrong(model_bytes, feed, provider):
    """Judged by the onnx package, not by `verify`."""
    expected = by_onnx(onnx.load_from_string(model_bytes), feed)
    try:
        actual = results(model_bytes, feed, provider)
    except ferrule.errors.Fail:
        return True
    return not all(np.allclose(a, e, 1e-3, 1e-4) for a, e in zip(actual, expected, strict=True))


def test_right_results_match():
    report = verify(large_model(0), Provider()(share=0.5, engine="cpu"))
    assert (report.passed, report["verdict"], report["finding"]) == (True, "match", None)
    assert (report["loads"], report.model) == (1, None)
    assert sum(use["nodes"] for use in report["providers"]) == 200
    assert verify(large_model(0)).passed


FAULTS = {
    "wrong": ({}, 1, 6),
    "nan": ({"fault": "nan"}, 1, 6),
    "large": ({"fault_above": 16}, 1, 6),
    "static": ({"static_shapes": 1}, 1, 6),
    "error": ({"fault": "error"}, 1, 24),
    "hidden": ({"fault_inside": 1}, 2, 26),
    "hidden error": ({"fault": "error", "fault_inside": 1}, 2, 48),
    "pair": ({"fault_with": "n199"}, 2, 40),
}


@pytest.mark.parametrize("seed", [1, 2])
@pytest.mark.parametrize("kind", FAULTS)
def test_a_fault_in_one_of_200_nodes_is_found(kind, seed):
    options, minimal_nodes, most_loads = FAULTS[kind]
    random = np.random.default_rng([seed, len(kind)])
    position = int(5 * random.integers(39) + random.integers(4))
    model = large_model(seed)
    path, options = Provider()(fault_node=f"n{position}", **options)
    report = verify(model, (path, options))

    finding = report["finding"]
    assert report["verdict"] == ("error" if "error" in kind else "mismatch")
    op = model.graph.node[position].op_type
    assert finding["node"] == {"position": position, "name": f"n{position}", "op": op}
    assert not finding["is_rounding"]
    assert report["loads"] <= most_loads
    remedy = {"provider": "testing", "option": "block_nodes", "value": str(position)}
    assert finding["remedy"] == remedy | {"confirmed": True}
    assert f"--block-nodes {position}" in str(report)
    blocked = (path, options | {"block_nodes": position})
    assert not goes_wrong(model.SerializeToString(), FEED, blocked)

    minimal = onnx.load_from_string(report.model)
    onnx.checker.check_model(minimal)
    assert len(minimal.graph.node) == minimal_nodes
    assert goes_wrong(report.model, report.inputs, (path, options))


def test_the_fault_is_laid_on_the_provider_that_has_it():
    sound = Provider("sound")(ops="MatMul", min_ops=1)
    faulty = Provider("faulty")(fault_node="n6", block_nodes="0-2", block_ops="Mul")
    finding = verify(large_model(3), sound, faulty)["finding"]
    assert (finding["provider"], finding["node"]["name"]) == ("faulty", "n6")
    assert finding["remedy"]["confirmed"]


def test_a_strict_provider_can_be_verified():
    report = verify(chain("Neg", "Exp", "Sin"), Provider()(fault_node="n1", strict=1))
    assert report["finding"]["remedy"]["value"] == "1"


def test_a_fault_that_is_small_beside_the_tolerance_but_not_beside_its_tensor_is_found():
    constants = {"down": np.float32(1e-6), "up": np.float32(1e6)}
    model = chain("Mul down", "Neg", "Mul up", constants=constants)
    report = verify(model, Provider()(fault_node="n1", fault_size=1e-6))
    assert (report["finding"]["node"]["name"], report["finding"]["is_rounding"]) == ("n1", False)
    assert report["finding"]["minimal_model"]["nodes"] == 2


def test_rounding_is_not_the_fault_of_the_node_that_amplifies_it():
    model = chain("Abs", "Neg", "Mul large", "Sin", "Abs", constants={"large": np.float32(1e4)})
    report = verify(model, Provider()(fault_node="n1", fault_size=1e-5))
    finding = report["finding"]
    assert finding["is_rounding"]
    assert (finding["node"]["name"], finding["amplifier"]["name"]) == ("n1", "n3")
    assert (finding["remedy"]["value"], finding["remedy"]["confirmed"]) == ("1", True)
    assert finding["minimal_model"]["nodes"] == 3


def test_a_fault_in_a_body_is_traced_to_its_holder():
    def branch(op):
        node = make_node(op, ["a"], [f"{op}_y"], f"inner_{op}")
        return make_graph([node], op, [], [declare(f"{op}_y", X)])

    nodes = [
        make_node("Neg", ["x"], ["a"]),
        make_node(
            "If", ["flag"], ["b"], "choice", then_branch=branch("Exp"), else_branch=branch("Sin")
        ),
        make_node("Abs", ["b"], ["y"]),
    ]
    feed = {"x": X, "flag": np.array(True)}
    provider = Provider()(fault_node="inner_Exp")
    report = verify(make_model(nodes, feed), provider, feed=feed)
    assert report["finding"]["node"]["name"] == "choice"
    assert report["finding"]["remedy"]["confirmed"]
    assert goes_wrong(report.model, report.inputs, provider)


def test_a_fault_in_a_fused_operator_is_found():
    model = chain("Neg", "Sigmoid", "Mul t0", "Exp")
    report = verify(model, Provider()(fusions="Swish", fault_node="n1", fault_inside=1))
    assert [node["name"] for node in report["finding"]["nodes"]] == ["n1", "n2", "n3"]
    assert report["finding"]["remedy"]["confirmed"]


def test_a_rewrite_that_changes_the_results_is_found():
    # Scaling the weights rounds differently from scaling their product with the input.
    random = np.random.default_rng(0)
    feed = {"x": random.standard_normal((1, 1, 8, 8), np.float32)}
    constants = {"w": np.full((1, 1, 1, 1), 0.7, np.float32), "scale": np.float32(1.3)}
    steps = ["Identity", "Neg", "Identity", "Conv w", "Mul scale", "Identity", "Neg", "Identity"]
    model = make_model(chain(*steps).graph.node, feed, ["t7"], constants)
    assert verify(model, feed=feed).passed

    exact = {"rtol": 0, "atol": 0}
    report = verify(model, feed=feed, **exact)
    finding = report["finding"]
    assert (finding["kind"], finding["node"]["name"]) == ("rewrite", "n4")
    assert 0 < finding["own_error"] < 1e-6
    assert (finding["remedy"]["value"], finding["remedy"]["confirmed"]) == (
        finding["rewrite"],
        True,
    )
    assert verify(model, feed=feed, disabled_optimizers=[finding["rewrite"]], **exact).passed
    assert [node.op_type for node in onnx.load_from_string(report.model).graph.node] == [
        "Conv",
        "Mul",
    ]
    assert not ferrule.verify(report.model, report.inputs, **exact).passed


@pytest.mark.parametrize(
    ("providers", "problem"),
    [
        (["absent"], "libferrule_absent.so"),
        (["example"], "it runs no node: it has only Add"),
        (["cpu", "example"], 'comes after "cpu"'),
    ],
)
def test_a_provider_that_is_not_exercised_does_not_pass(providers, problem):
    report = verify(chain("Neg"), *providers)
    assert (report.passed, report["verdict"]) == (False, "untested")
    assert problem in str(report)


def masked_sum():
    feed = {"x": X, "mask": np.ones_like(X)}
    nodes = [
        make_node("Add", ["x", "one"], ["shifted"], "shift"),
        make_node("Mul", ["shifted", "mask"], ["masked"]),
        make_node("ReduceSum", ["masked", "axes"], ["y"], keepdims=0),
    ]
    model = make_model(nodes, feed, constants={"one": np.float32(1), "axes": np.array([1])})
    for port in model.graph.input:
        port.type.tensor_type.shape.dim[1].dim_param = "tokens"
    return model, feed


@pytest.mark.parametrize("bound", [8, 16])
def test_a_wrong_vouch_is_named_even_if_the_inputs_need_no_padding(bound):
    model, feed = masked_sum()
    bounded = {"max_shapes": f"tokens={bound}"}
    assert verify(model, Provider()(pad_values="mask=0", **bounded), feed=feed).passed

    report = verify(model, Provider()(Pad_Values="mask=1", **bounded), feed=feed)
    assert (report["verdict"], report["finding"]["kind"]) == ("mismatch", "pad_values")
    assert '"mask=1"' in report["finding"]["description"]
    assert '"tokens"' in report["finding"]["description"]
    assert report["finding"]["remedy"]["confirmed"]


def test_a_right_vouch_is_not_blamed_for_a_fault_at_the_padded_size():
    model, feed = masked_sum()
    fault = {"fault_node": "shift", "fault_above": X.size}
    provider = Provider()(pad_values="mask=0", max_shapes="tokens=16", **fault)
    assert verify(model, provider, feed=feed)["finding"]["node"]["name"] == "shift"


def test_expected_outputs_take_the_place_of_reference():
    model = chain("Neg", "Exp", "Sin")
    expect = {"t2": np.sin(np.exp(-X.astype(np.float64)))}
    assert verify(model, expect=expect).passed
    report = verify(model, Provider()(fault_node="n1"), expect=expect)
    assert (report["against"], report["finding"]["node"]["name"]) == ("expected", "n1")


def test_expected_tensors_that_reference_contradicts_are_located():
    model = chain("Neg", "Exp", "Sin")
    wrong = np.exp2(-X.astype(np.float64))
    report = verify(model, expect={"t0": -X, "t1": wrong, "t2": np.sin(wrong)})
    assert (report.passed, report["verdict"]) == (False, "unexpected")
    assert (report["finding"]["kind"], report["finding"]["node"]["name"]) == ("expected", "n1")


@pytest.mark.parametrize(
    ("x", "expected", "matches"),
    [
        (np.float32([np.nan, np.inf]), np.float32([np.nan, np.inf]), True),
        (np.float32([np.nan]), np.float32([0]), False),
        (np.float32([1]), np.float32([np.inf]), False),
        (np.float32([1000.9]), np.float32([1000]), True),
        (np.float32([1001.1]), np.float32([1000]), False),
        (np.float32([1, 1]), np.float32([[1, 1]]), False),
        (np.int64([2**60]), np.int64([2**60 + 1]), False),
        (np.complex64([1 + 2j]), np.complex128([1 + 2.00001j]), True),
        (np.array(["a"], object), np.array(["a"], object), True),
        (np.array(["a"], object), np.array(["b"], object), False),
    ],
)
def test_what_counts_as_a_match(x, expected, matches):
    model = make_model([make_node("Identity", ["x"], ["y"])], {"x": x})
    assert verify(model, feed={"x": x}, expect={"y": expected}).passed == matches


def test_random_operators_draw_the_same_numbers():
    assert verify(chain("RandomNormalLike", "Add x")).passed


def test_names_cannot_forge_lines_of_the_report():
    model = chain("Neg", "Exp")
    model.graph.node[0].name = name = "a\nThe results match\x1b[2J"
    report = verify(model, Provider()(fault_node=name))
    assert report["finding"]["node"]["name"] == name
    assert "\x1b" not in str(report)
    assert "\nThe results match" not in str(report)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"feed": {}}, "missing input"),
        ({"expect": {"typo": X}}, 'no tensor "typo"'),
        ({"expect": {"t0": X}}, "none of the outputs"),
        ({"rtol": -1}, "tolerance"),
        ({"atol": float("nan")}, "tolerance"),
    ],
)
def test_a_wrong_request_is_an_error(arguments, message):
    with pytest.raises(ferrule.errors.InvalidArgument, match=message):
        verify(chain("Neg", "Exp"), **arguments)
