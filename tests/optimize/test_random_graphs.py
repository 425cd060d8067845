import pytest
from harness import steps_of
from random_graphs import check_seed, random_graph


@pytest.mark.parametrize("seed", range(600))
def test_optimised_results_equal_the_reference(seed):
    check_seed(seed)


def test_the_graphs_reach_every_fusion():
    """Were there only near misses, the comparison would prove little."""
    fused = {"Gelu", "Swish", "HardSwish", "LayerNormalization", "RMSNormalization"}
    fused.add("ferrule.Attention")
    for seed in range(600):
        d, model = random_graph(seed)
        written = {node.op_type for node in model.graph.node}
        for operators, _ in steps_of(model, d.feeds)[1]:
            fused -= set(operators.split("+")) - written
        if not fused:
            break
    assert not fused
