"""Over random graphs and random claims: no cycle, no lost node, no changed result."""

import ferrule
import numpy as np
import pytest
from draft import Draft
from harness import load
from offloading import offloaded
from random_graphs import REJECTED, assert_close, is_tame, random_graph, resized_feeds
from testing_provider import Provider

FUSIONS = "Gelu,Swish,HardSwish,LayerNormalization,RMSNormalization,ferrule.Attention"


@pytest.fixture(scope="module")
def providers():
    return Provider("first"), Provider("second")


def random_options(d, model):
    options = {"share": d.pick(0.3, 0.6, 0.9, 1), "seed": d.random.integers(1000)}
    options |= {"host_memory": d.chance(0.3), "min_ops": d.pick(1, 1, 2, 4)}
    if d.chance(0.4):
        options["fusions"] = FUSIONS
    if d.chance(0.3):
        options["block_nodes"] = d.random.integers(len(model.graph.node), size=2)
    if d.chance(0.15):
        options["fail_compile_ops"] = d.pick(*(node.op_type for node in model.graph.node))
    return options


def check_report(model, report, entries):
    nodes = report["nodes"]
    assert [(n["position"], n["op"]) for n in nodes if not n["graph"]] == list(
        enumerate(node.op_type for node in model.graph.node)
    )
    offloaded_nodes = [i for i, node in enumerate(nodes) if node["provider"] in ("first", "second")]
    assert sorted({i for part in report["partitions"] for i in part["nodes"]}) == offloaded_nodes
    assert all(node["reason"] for node in nodes if node["provider"] == "cpu")
    for index, stage in enumerate(report["stages"]):
        assert all(cut["from"] is None or cut["from"] < index for cut in stage["cuts"])
    for name, (_, options) in zip(("first", "second"), entries, strict=False):
        assert all(nodes[i]["provider"] != name for i in options.get("block_nodes", []))
        own = [part for part in report["partitions"] if part["provider"] == name]
        assert all(len(part["nodes"]) >= options["min_ops"] for part in own)


def check_placement(seed, providers):
    d, model = random_graph(seed)
    entries = [one(**random_options(d, model)) for one in providers[: d.pick(1, 1, 2)]]
    session, reference = offloaded(model, *entries), load(model, "reference")
    check_report(model, session.explain(d.feeds), entries)
    scale = max([1] + [np.abs(term.array).max() for term in d.terms if is_tame(term)])
    for feeds in (d.feeds, resized_feeds(d)):
        try:
            expected = reference.run(None, feeds)
        except REJECTED:
            continue
        for actual, wanted in zip(session.run(None, feeds), expected, strict=True):
            assert_close(actual, wanted, scale)


@pytest.mark.parametrize("first_seed", range(0, 400, 50))
def test_any_claims_give_a_sound_placement(first_seed, providers):
    for seed in range(first_seed, first_seed + 50):
        check_placement(seed, providers)


def tangle(d):
    """Nodes that each read any two earlier values, with those edges as pairs of positions."""
    terms, edges = [d.input(d.noise(3))], []
    for position in range(d.random.integers(4, 25)):
        sources = d.random.integers(max(0, len(terms) - d.pick(2, 5, 30)), len(terms), size=2)
        terms.append(d.Clip(d.Add(*(terms[s] for s in sources)), -9.0, 9.0))
        edges += [(2 * source - 1, 2 * position) for source in sources if source > 0]
        edges.append((2 * position, 2 * position + 1))
    return d.model(*terms[1:]), edges


def has_cycle(groups, edges):
    between = {(groups[a], groups[b]) for a, b in edges if groups[a] != groups[b]}
    while between:
        sources = {a for a, _ in between} - {b for _, b in between}
        if not sources:
            return True
        between = {(a, b) for a, b in between if a not in sources}
    return False


@pytest.mark.parametrize("seed", range(40))
def test_partitions_form_no_cycle_and_no_two_could_be_one(seed, providers):
    d = Draft(seed)
    model, edges = tangle(d)
    entry = providers[0](share=d.pick(0.5, 0.7, 0.9), seed=seed)
    nodes = offloaded(model, entry, options=unoptimised()).explain()["nodes"]
    groups = [n["partition"] if n["provider"] == "first" else f"{n['position']}" for n in nodes]
    assert not has_cycle(groups, edges)
    found = {group for group in groups if isinstance(group, int)}
    for a in found:
        for b in found - {a}:
            assert has_cycle([a if group == b else group for group in groups], edges)


def unoptimised():
    options = ferrule.SessionOptions()
    options.graph_optimization_level = ferrule.GraphOptimizationLevel.ORT_DISABLE_ALL
    return options
