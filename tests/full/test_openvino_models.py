"""Pretrained models on the OpenVINO provider give the CPU's answers, whole, split and padded."""

import functools

import ferrule
import numpy as np
import onnx
import pytest

from bench.compare import TOLERANCE, relative_error
from bench.models import SENTENCES, model_path, tokenize
from bench.workloads import WORKLOADS

WHOLE = {"strict": True, "max_partitions": 1}


@functools.cache
def on_cpu(model):
    return ferrule.InferenceSession(model_path(model), providers=["cpu"])


def on_openvino(model, **options):
    return ferrule.InferenceSession(model_path(model), providers=[("openvino", options)])


def assert_matches_cpu(session, model, feeds):
    assert relative_error(session.run(None, feeds), on_cpu(model).run(None, feeds)) <= TOLERANCE


def samples(model):
    if model == "minilm":
        return [tokenize(SENTENCES[:1]), tokenize(SENTENCES)]
    return [WORKLOADS[model].feeds(batch) for batch in (1, 2)]


@functools.cache
def nodes_of(model):
    """The position, name, operator and inputs of each node."""
    nodes = onnx.load(model_path(model)).graph.node
    return [(at, node.name, node.op_type, list(node.input)) for at, node in enumerate(nodes)]


def positions_of(model, op):
    return [position for position, _, node_op, _ in nodes_of(model) if node_op == op]


def partitions_of(session):
    return [partition["positions"] for partition in session.explain()["partitions"]]


HEAVY = {"resnet50": "Conv", "minilm": "MatMul"}
CUTS = {"resnet50": "Add", "minilm": "Softmax"}  # Every path, or every layer, crosses these.


@pytest.mark.parametrize("model", HEAVY)
def test_a_model_runs_wholly_on_openvino(model):
    session = on_openvino(model, **WHOLE)
    (partition,) = partitions_of(session)
    assert set(positions_of(model, HEAVY[model])) <= set(partition)
    for feeds in samples(model):
        assert_matches_cpu(session, model, feeds)


def split_by(option, model):
    """Options that split the model, and positions that they must keep off the provider."""
    cuts = positions_of(model, CUTS[model])
    _, name, _, inputs = nodes_of(model)[cuts[3]]
    if option == "positions":
        return {"block_nodes": f"{cuts[1]}-{cuts[2]}, {cuts[-1]}-"}, [cuts[1], cuts[2], cuts[-1]]
    if option == "name":
        return {"block_nodes": name}, [cuts[3]]
    if option == "block_ops":
        return {"block_ops": CUTS[model]}, cuts
    if option == "block_tensors":
        return {"block_tensors": inputs[0]}, [cuts[3]]
    # The stretch between two cuts that are near each other is too short.
    first, second = cuts[3], cuts[4]
    between = [at for at in positions_of(model, HEAVY[model]) if first < at < second]
    span = len([at for at, _, op, _ in nodes_of(model)[first:second] if op != "Constant"])
    return {"block_nodes": f"{first},{second}", "min_ops": span + 1}, [first, second, between[0]]


@pytest.mark.parametrize("option", ["positions", "name", "block_ops", "block_tensors", "min_ops"])
@pytest.mark.parametrize("model", HEAVY)
def test_a_model_that_is_split_gives_the_same_results(model, option):
    options, kept_off = split_by(option, model)
    session = on_openvino(model, **options)
    partitions = partitions_of(session)
    assert len(partitions) >= 2
    assert not set(kept_off) & {position for partition in partitions for position in partition}
    for feeds in samples(model):
        assert_matches_cpu(session, model, feeds)


@pytest.mark.parametrize("limit", [{"strict": True}, {"max_partitions": 1}])
@pytest.mark.parametrize("model", HEAVY)
def test_a_limit_names_the_node_that_splits_a_model(model, limit):
    cut = positions_of(model, CUTS[model])[3]
    with pytest.raises(Exception, match=f"node {cut} "):
        on_openvino(model, block_nodes=str(cut), **limit)


def compilations(session):
    (partition,) = session.explain()["partitions"]
    return partition["compiled_at_load"], partition["compiled_since"]


@pytest.mark.parametrize(
    ("options", "buckets"), [({"max_shapes": "batch=8"}, 1), ({"buckets": "batch=1|4|8"}, 3)]
)
def test_resnet_runs_batches_1_to_8_at_static_shapes(options, buckets):
    session = on_openvino("resnet18", **WHOLE, **options)
    for batch in range(1, 9):
        assert_matches_cpu(session, "resnet18", WORKLOADS["resnet18"].feeds(batch))
    assert compilations(session) == (buckets, 0)


def ragged_tokens(batch, length):
    """Each row but the first ends in padding of its own."""
    random = np.random.default_rng([batch, length])
    ids = random.integers(2000, 29000, (batch, length))
    lengths = np.r_[length, random.integers(1, length + 1, batch - 1)]
    mask = (np.arange(length) < lengths[:, None]).astype(np.int64)
    return {"input_ids": ids, "attention_mask": mask, "token_type_ids": ids % 2}


def test_minilm_runs_batches_1_to_8_and_lengths_1_to_128_at_static_shapes():
    options = {
        "max_shapes": "batch_size=8,sequence_length=128",
        "buckets": "batch_size=2|8,sequence_length=32|128",
        "pad_values": "attention_mask=0",
    }
    session = on_openvino("minilm", **WHOLE, **options)
    sizes = [(batch, length) for batch in range(1, 9) for length in (1, 32, 33, 128)]
    for batch, length in sizes + [(1 + length % 2, length) for length in range(1, 129)]:
        assert_matches_cpu(session, "minilm", ragged_tokens(batch, length))
    assert compilations(session) == (4, 0)
    with pytest.raises(ferrule.errors.InvalidArgument, match=r"129.*128"):
        session.run(None, ragged_tokens(1, 129))


def test_minilms_batch_is_padded_with_no_one_vouching_for_it():
    session = on_openvino("minilm", **WHOLE, max_shapes="batch_size=8,sequence_length=16")
    for batch in range(1, 9):
        assert_matches_cpu(session, "minilm", ragged_tokens(batch, 16))
    assert compilations(session) == (1, 0)
