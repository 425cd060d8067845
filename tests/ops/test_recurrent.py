"""RNN, GRU and LSTM. The onnx package ignores most attributes, so ONNX Runtime judges."""

import numpy as np
import pytest
from harness import by_onnx, by_onnxruntime, check, check_operator, make_model, steps_of
from onnx import helper
from operands import fails

GATES = {"RNN": 1, "GRU": 3, "LSTM": 4}
OUTPUTS = {"RNN": 2, "GRU": 2, "LSTM": 3}
DIRECTIONS = ["forward", "reverse", "bidirectional"]


def operands(op, direction="forward", steps=5, batch=3, width=6, hidden=7, lengths=None):
    """Every input that the operator can take."""
    ways = 2 if direction == "bidirectional" else 1
    rows = GATES[op] * hidden
    state = (ways, batch, hidden)
    shapes = [(steps, batch, width), (ways, rows, width), (ways, rows, hidden), (ways, 2 * rows)]
    shapes += [state, state, (ways, 3 * hidden)] if op == "LSTM" else [state]
    random = np.random.default_rng(0)
    inputs = [random.uniform(-1, 1, shape).astype(np.float32) for shape in shapes]
    inputs[2] /= np.float32(hidden**0.5)
    inputs.insert(4, None if lengths is None else np.array(lengths, np.int32))
    return inputs


def check_network(op, inputs, expected=by_onnxruntime, opset=14, **attributes):
    """With weights that come at run time, and with constant ones, which the CPU packs."""
    attributes = {"hidden_size": inputs[2].shape[2]} | attributes
    for constant in ((), (1, 2)):
        options = {"outputs": OUTPUTS[op], "constant": constant, "opset": opset, "atol": 1e-5}
        check_operator(op, inputs, expected, attributes=attributes, **options)


@pytest.mark.parametrize("op", GATES)
@pytest.mark.parametrize("direction", DIRECTIONS)
@pytest.mark.parametrize("lengths", [None, [5, 2, 4], [3, 0, 1]])
def test_directions_and_lengths(op, direction, lengths):
    check_network(op, operands(op, direction, lengths=lengths), direction=direction)


@pytest.mark.parametrize("op", GATES)
@pytest.mark.parametrize("opset", [7, 22])
def test_only_the_required_inputs(op, opset):
    check_network(op, operands(op)[:3], opset=opset)


@pytest.mark.parametrize(
    ("op", "attributes"),
    [
        ("RNN", {"clip": 0.4}),
        ("GRU", {"clip": 0.4}),
        ("LSTM", {"clip": 0.4}),
        ("LSTM", {"input_forget": 1}),
        ("GRU", {"linear_before_reset": 1}),
        ("GRU", {"linear_before_reset": 1, "clip": 0.4}),
        ("RNN", {"activations": ["Relu", "Softsign"]}),
        ("RNN", {"activations": ["Softplus", "Elu"], "activation_alpha": [0.7]}),
        ("GRU", {"activations": ["hardsigmoid", "TANH", "Sigmoid", "LeakyRelu"]}),
        (
            "LSTM",
            {
                "activations": ["HardSigmoid", "Tanh", "Affine", "Sigmoid", "ScaledTanh", "Elu"],
                "activation_alpha": [0.3, 0.8, 1.2, 0.6],
                "activation_beta": [0.4, 0.1, 0.9],
            },
        ),
        ("RNN", {"activations": ["ThresholdedRelu", "Tanh"], "activation_alpha": [0.25]}),
    ],
)
def test_attributes(op, attributes):
    inputs = operands(op, "bidirectional", lengths=[5, 2, 4])
    check_network(op, inputs, direction="bidirectional", **attributes)


@pytest.mark.parametrize("op", GATES)
def test_batch_first_layout(op):
    inputs = operands(op, "bidirectional")
    for index in (0, 5, 6)[: OUTPUTS[op]]:
        inputs[index] = inputs[index].transpose(1, 0, 2)
    check_network(op, inputs, by_onnx, direction="bidirectional", layout=1)


@pytest.mark.parametrize("op", GATES)
@pytest.mark.parametrize(("batch", "hidden"), [(1, 130), (40, 100)])
def test_sizes_that_are_threaded(op, batch, hidden):
    inputs = operands(op, "bidirectional", steps=4, batch=batch, width=20, hidden=hidden)
    check_network(op, inputs, direction="bidirectional")


def test_float64():
    inputs = [None if x is None else x.astype(np.float64) for x in operands("LSTM")]
    attributes = {"hidden_size": 7}
    check_operator("LSTM", inputs, outputs=3, attributes=attributes, rtol=1e-12, atol=1e-12)


@pytest.mark.parametrize("outputs", [["", "h"], ["", "", "c"], ["y"], ["y", "", "c"]])
def test_outputs_left_out(outputs):
    x, w, r = operands("LSTM")[:3]
    node = helper.make_node("LSTM", ["x", "w", "r"], outputs, hidden_size=7)
    names = [name for name in outputs if name]
    options = {"outputs": names, "constants": {"w": w, "r": r}}
    check([node], {"x": x}, by_onnxruntime, atol=1e-5, **options)
    _, steps = steps_of(make_model([node], {"x": x}, **options), {"x": x})
    assert steps == [("LSTM", "packed recurrence")]


@pytest.mark.parametrize(("steps", "batch"), [(0, 3), (5, 0)])
def test_empty_input(steps, batch):
    expected = [np.zeros(shape, np.float32) for shape in [(steps, 1, batch, 7), (1, batch, 7)]]
    check_network("GRU", operands("GRU", steps=steps, batch=batch)[:4], expected)


@pytest.mark.parametrize(
    ("changes", "attributes", "message"),
    [
        ({4: np.array([5, 6, 1], np.int32)}, {}, "sequence length is 6"),
        ({4: np.array([5, -1, 1], np.int32)}, {}, "sequence length is -1"),
        ({1: np.zeros((1, 28, 5), np.float32)}, {}, "W should have shape"),
        ({6: np.zeros((1, 2, 7), np.float32)}, {}, "initial_c should have shape"),
        ({}, {"direction": "bidirectional"}, "W should have shape"),
        ({}, {"hidden_size": 2**62}, "shape|range"),
        ({}, {"activations": ["Tanh"]}, "3 activations"),
        ({}, {"activations": ["Tanh", "Tanh", "Mish"]}, "Mish"),
        ({}, {"clip": -1.0}, "clip"),
    ],
)
def test_bad_networks(changes, attributes, message):
    inputs = [changes.get(index, x) for index, x in enumerate(operands("LSTM"))]
    fails("LSTM", inputs, message, attributes=attributes)


@pytest.mark.parametrize("dtype", [np.int8, np.uint8])
@pytest.mark.parametrize("per_channel", [False, True])
@pytest.mark.parametrize("lengths", [None, [4, 2, 3]])
def test_quantized_lstm(dtype, per_channel, lengths):
    inputs = operands("LSTM", "bidirectional", lengths=lengths)
    random = np.random.default_rng(1)
    shape = (2, 28) if per_channel else (2,)
    zero = 0 if dtype == np.int8 else 128
    for index in (1, 2):
        # Seven bits, with which ONNX Runtime's sums cannot saturate.
        weights = np.round(inputs[index].transpose(0, 2, 1) * 60) + zero
        inputs[index] = weights.astype(dtype)
        inputs += [random.uniform(0.01, 0.02, shape).astype(np.float32)]
        inputs += [np.full(shape, zero, dtype)]
    for constant in ((), (1, 2, 8, 9, 10, 11)):
        check_operator(
            "com.microsoft.DynamicQuantizeLSTM",
            inputs,
            by_onnxruntime,
            outputs=3,
            constant=constant,
            attributes={"hidden_size": 7, "direction": "bidirectional"},
            atol=1e-5,
        )
