"""Quantising a float decoder as it loads."""

import dataclasses

import numpy as np
import onnx
import pytest
from command import ferrule
from decoder_driver import Decoder, DecoderError
from onnx import helper, numpy_helper
from speaking import save_speaking
from test_decoder import some_tokens
from testing_provider import Provider
from tiny_models import EXPORT_NAMES, EXPORTS, TinyGpt2, TinyLlama

BLOCK = 32
TOKENS = some_tokens(12)


def on_the_grid(model):
    """A like model whose matrices 4 bits hold exactly, so that only activations are rounded."""
    model = dataclasses.replace(model)
    for name, array in model.weights.items():
        if array.ndim == 2:
            matrix = array.T if name == "embedding" else array
            step = np.float32(2 ** np.round(np.log2(array.std() / 3)))
            codes = np.clip(np.round(matrix / step), -7, 7)
            codes[::BLOCK] = np.where(np.indices(codes[::BLOCK].shape)[1] % 2, -8, 8)
            matrix[:] = codes * step
    return model


def error_of(decoder, model):
    """Of a prompt's logits and of some steps', as a share of their spread."""
    state = decoder.start().append(TOKENS[:6])
    logits = [state.logits()[0]] + [state.append([token]).logits()[0] for token in TOKENS[6:]]
    expected = model.logits(TOKENS)[5:]
    return np.sqrt(np.mean((logits - expected) ** 2)) / expected.std()


@pytest.mark.parametrize("half", [False, True], ids=["float32", "float16"])
@pytest.mark.parametrize(("model", "style"), EXPORTS, ids=EXPORT_NAMES)
def test_logits_stay_near_in_every_style(tmp_path, model, style, half):
    model = on_the_grid(model)
    folder = model.save(tmp_path, style, half=half)
    for bits in (4, 8):
        for in_place in (True, False):
            decoder = Decoder(folder, weight_bits=bits, in_place=in_place)
            assert decoder.in_place == in_place, decoder.why_not_in_place
            # An 8-bit activation is off by about 0.5%, in each of nine products in a row.
            assert error_of(decoder, model) < 0.08


@pytest.mark.parametrize("in_place", [True, False])
@pytest.mark.parametrize(("model", "style"), EXPORTS, ids=EXPORT_NAMES)
def test_each_width_costs_its_share_of_accuracy(tmp_path, model, style, in_place):
    folder = model.save(tmp_path, style)
    exact, eight, four = (
        error_of(Decoder(folder, weight_bits=bits, in_place=in_place), model) for bits in (0, 8, 4)
    )
    assert 100 * exact < eight < 0.08 and 4 * eight < four < 0.7


@pytest.mark.parametrize(("model", "style"), [(TinyLlama(), "genai"), (TinyGpt2(), "merged")])
def test_every_product_becomes_one_with_blocks(tmp_path, model, style):
    def load_declining(ops, bits):
        provider = Provider()(strict=1, fusions="ferrule.Attention", decline_ops=ops)
        return Decoder(folder, [provider], weight_bits=bits)

    folder = model.save(tmp_path, style)
    assert load_declining("MatMul,Gemm", 4).in_place
    with pytest.raises(DecoderError, match="told not to take"):
        load_declining("MatMul,Gemm", 0)
    with pytest.raises(DecoderError, match="told not to take"):
        load_declining("com.microsoft.MatMulNBits", 4)


@pytest.mark.parametrize("style", ["optimum", "merged"])
def test_the_layer_after_a_loud_channel_keeps_eight_bits(tmp_path, style):
    model = on_the_grid(TinyGpt2())
    # As in GPT-2: the channel adds much the same to every logit, unless its weights are coarse.
    model.weights["final_gain"][5] = 15
    model.weights["embedding"][:] = TinyGpt2().weights["embedding"]
    model.weights["embedding"][:, 5] = 0.1
    assert error_of(Decoder(model.save(tmp_path, style), weight_bits=4), model) < 0.08


def test_a_model_that_is_quantised_already_stays_as_it_is(tmp_path):
    folder = save_speaking(TinyLlama(), tmp_path, "genai")
    arguments = "generate", folder, "Once", "-n", 8
    assert b"changes nothing" not in ferrule(*arguments, "--weights", "int4").stderr

    proto = onnx.load(folder / "model.onnx")
    proto.graph.initializer.append(numpy_helper.from_array(np.float32(1 / 32), "step"))
    nodes = []
    for node in proto.graph.node:
        if node.op_type == "MatMul":
            codes, rounded = f"{node.name}.codes", f"{node.name}.rounded"
            nodes += [
                helper.make_node(
                    "QuantizeLinear", [node.input[1], "step"], [codes], output_dtype=3
                ),
                helper.make_node("DequantizeLinear", [codes, "step"], [rounded]),
            ]
            node.input[1] = rounded
        nodes.append(node)
    graph = proto.graph
    graph = helper.make_graph(nodes, "rounded", graph.input, graph.output, graph.initializer)
    opsets = [helper.make_opsetid("", 21), helper.make_opsetid("com.microsoft", 1)]
    onnx.save(helper.make_model(graph, opset_imports=opsets, ir_version=10), folder / "model.onnx")
    result = ferrule(*arguments, "--weights", "int4")
    assert b"weights=int4 changes nothing" in result.stderr
    assert result.stdout == ferrule(*arguments).stdout
