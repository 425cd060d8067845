"""Builds small models, and checks Ferrule's results on them against values from elsewhere."""

import json
import tempfile
from pathlib import Path

import ferrule
import numpy as np
import onnx
import onnx.reference
from onnx import helper, numpy_helper

NEWEST_OPSET = onnx.defs.onnx_opset_version()
PROVIDERS = ("reference", "cpu")
OTHER_DOMAINS = {"com.microsoft": 1, "ai.onnx.ml": 3, "ai.onnx.preview": 1}


def declare(name, array, symbolic=False):
    """The declaration of an input like `array`, with fixed sizes or with named ones."""
    array = np.asarray(array)
    dtype = np.dtype(object) if array.dtype.kind in "US" else array.dtype
    shape = [f"{name}_{axis}" for axis in range(array.ndim)] if symbolic else array.shape
    return helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(dtype), shape)


def make_model(nodes, feeds, outputs=("y",), constants=None, opset=21, symbolic=False, **domains):
    """A model whose inputs are like `feeds` and whose outputs have no declared type."""
    graph = helper.make_graph(
        nodes,
        "test",
        [declare(name, array, symbolic) for name, array in feeds.items()],
        [helper.make_empty_tensor_value_info(name) for name in outputs],
        [numpy_helper.from_array(np.asarray(a), name) for name, a in (constants or {}).items()],
    )
    used = {node.domain for node in nodes}
    versions = {"": opset} | {d: v for d, v in OTHER_DOMAINS.items() if d in used} | domains
    imports = [helper.make_opsetid(domain, version) for domain, version in versions.items()]
    return helper.make_model(graph, opset_imports=imports, ir_version=10)


def load(model, provider="cpu", options=None):
    return ferrule.InferenceSession(model.SerializeToString(), options, providers=[provider])


def run(model, feeds, provider="cpu"):
    return load(model, provider).run(None, feeds)


def by_onnx(model, feeds):
    """The results of the onnx package's reference evaluator."""
    return onnx.reference.ReferenceEvaluator(model).run(None, feeds)


def by_onnxruntime(model, feeds):
    """A second opinion, for operators that the onnx package does not evaluate."""
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    options.log_severity_level = 3
    return onnxruntime.InferenceSession(model.SerializeToString(), options).run(None, feeds)


def assert_same(actual, expected, rtol=1e-5, atol=1e-6):
    """Equal kinds, types and shapes; equal values, within the tolerance for floats only."""
    if expected is None:
        assert actual is None
    elif isinstance(expected, list | tuple):
        assert len(actual) == len(expected)
        for actual_item, expected_item in zip(actual, expected, strict=True):
            assert_same(actual_item, expected_item, rtol, atol)
    elif isinstance(expected, dict):
        assert list(actual) == list(expected)
        assert_same(np.array(list(actual.values())), np.array(list(expected.values())), rtol, atol)
    else:
        _assert_same_array(actual, np.asarray(expected), rtol, atol)


def _assert_same_array(actual, expected, rtol, atol):
    assert actual.shape == expected.shape
    if expected.dtype.kind in "OUS":
        texts = [s.decode() if isinstance(s, bytes) else s for s in expected.ravel().tolist()]
        assert actual.ravel().tolist() == texts
        return
    assert actual.dtype == expected.dtype
    if "float" in expected.dtype.name:
        np.testing.assert_allclose(actual.astype(float), expected.astype(float), rtol, atol)
    else:
        np.testing.assert_array_equal(actual, expected)


def check(nodes, feeds, expected=by_onnx, *, rtol=1e-5, atol=1e-6, **model_options):
    """Checks every provider, with fixed and with symbolic sizes.

    `expected` is the list of results, or `by_onnx` or `by_onnxruntime`.
    """
    if callable(expected):
        expected = expected(make_model(nodes, feeds, **model_options), feeds)
    for symbolic in (False, True):
        model = make_model(nodes, feeds, symbolic=symbolic, **model_options)
        for provider in PROVIDERS:
            assert_same(run(model, feeds, provider), expected, rtol, atol)


def check_operator(
    op, inputs, expected=by_onnx, *, outputs=1, constant=(), attributes=None, **rest
):
    """`check` for one node. An input may be None; those at the positions `constant` are constants.

    `op` is "Add" or "com.microsoft.Gelu".
    """
    domain, _, op_type = op.rpartition(".")
    names = ["" if array is None else f"x{index}" for index, array in enumerate(inputs)]
    arrays = {name: np.asarray(array) for name, array in zip(names, inputs, strict=True) if name}
    constants = {names[index]: arrays.pop(names[index]) for index in constant if names[index]}
    results = [f"y{index}" for index in range(outputs)]
    node = helper.make_node(op_type, names, results, domain=domain, **(attributes or {}))
    check([node], arrays, expected, outputs=results, constants=constants, **rest)


def steps_of(model, feeds, provider="cpu"):
    """Runs the model, and returns its results and the (operators, kernel) of each step."""
    with tempfile.TemporaryDirectory() as folder:
        options = ferrule.SessionOptions()
        options.enable_profiling = True
        options.profile_file_prefix = f"{folder}/profile"
        session = load(model, provider, options)
        results = session.run(None, feeds)
        events = json.loads(Path(session.end_profiling()).read_text())
    steps = [event["args"] for event in events if event["cat"] == "Node"]
    return results, [(step["op_name"], step["kernel"]) for step in steps]
