"""Networks with seeded weights, so that nothing has to be downloaded.

Each is written once against `Layers`, which either builds an ONNX model or computes in PyTorch.
"""

from __future__ import annotations

import abc
import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from onnx import ModelProto, TensorProto, helper, numpy_helper


class Layers(abc.ABC):
    """Its tensors are whatever the subclass likes. Every subclass draws the same weights."""

    def __init__(self) -> None:
        self._random = np.random.default_rng(0)

    def _draw(self, shape: tuple[int, ...], inputs: int) -> NDArray[np.float32]:
        return self._random.standard_normal(shape, np.float32) / np.float32(math.sqrt(inputs))

    @abc.abstractmethod
    def weight(self, shape: tuple[int, ...], inputs: int) -> Any:
        """Scaled for a sum over that many inputs."""

    @abc.abstractmethod
    def apply(self, op: str, *inputs: Any, **attributes: Any) -> Any:
        """An operator of ONNX."""

    def convolve(
        self, x: Any, channels: tuple[int, int], size: int, stride: int = 1, group: int = 1
    ) -> Any:
        inputs, outputs = channels[0] // group, channels[1]
        filters = self.weight((outputs, inputs, size, size), inputs * size * size)
        window = {"pads": [size // 2] * 4, "strides": [stride] * 2, "group": group}
        return self.apply("Conv", x, filters, self.weight((outputs,), 100), **window)

    def linear(self, x: Any, inputs: int, outputs: int) -> Any:
        product = self.apply("MatMul", x, self.weight((inputs, outputs), inputs))
        return self.apply("Add", product, self.weight((outputs,), 100))


class OnnxLayers(Layers):
    def __init__(self) -> None:
        super().__init__()
        self._nodes: list[Any] = []
        self._weights: list[TensorProto] = []

    def weight(self, shape: tuple[int, ...], inputs: int) -> str:
        name = f"w{len(self._weights)}"
        self._weights.append(numpy_helper.from_array(self._draw(shape, inputs), name))
        return name

    def apply(self, op: str, *inputs: Any, **attributes: Any) -> str:
        name = f"t{len(self._nodes)}"
        self._nodes.append(helper.make_node(op, inputs, [name], **attributes))
        return name

    def model(self, network: Network) -> ModelProto:
        output = helper.make_empty_tensor_value_info(network.forward(self, "x"))
        x = helper.make_tensor_value_info("x", TensorProto.FLOAT, ["batch", *network.shape])
        graph = helper.make_graph(self._nodes, "seeded", [x], [output], self._weights)
        return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 23)], ir_version=11)


class TorchLayers(Layers):
    """The first pass makes the weights, and later ones find them in the same order."""

    def __init__(self, device: str) -> None:
        super().__init__()
        import torch

        self._torch, self._device = torch, device
        self._weights: list[Any] = []
        self._next = 0

    def weight(self, shape: tuple[int, ...], inputs: int) -> Any:
        if self._next == len(self._weights):
            self._weights.append(self._torch.from_numpy(self._draw(shape, inputs)).to(self._device))
        self._next += 1
        return self._weights[self._next - 1]

    def apply(self, op: str, *inputs: Any, **attributes: Any) -> Any:
        functions, x = self._torch.nn.functional, inputs[0]
        match op:
            case "Conv":
                window = attributes["strides"], attributes["pads"][:2], 1, attributes["group"]
                return functions.conv2d(*inputs, *window)
            case "MaxPool":
                return functions.max_pool2d(x, attributes["kernel_shape"], attributes["strides"])
            case "GlobalAveragePool":
                return x.mean((2, 3), keepdim=True)
            case "LayerNormalization":
                return functions.layer_norm(x, x.shape[-1:], inputs[1])
            case "Attention":
                split = (t.unflatten(2, (attributes["q_num_heads"], -1)) for t in inputs)
                heads = functions.scaled_dot_product_attention(*(t.transpose(1, 2) for t in split))
                return heads.transpose(1, 2).flatten(2)
            case "Add" | "MatMul":
                return getattr(self._torch, op.lower())(*inputs)
        return getattr(functions, op.lower())(x)

    def run(self, network: Network, x: NDArray[np.float32]) -> NDArray[Any]:
        self._next = 0
        with self._torch.inference_mode():
            y = network.forward(self, self._torch.from_numpy(x).to(self._device))
        return np.asarray(y.cpu())


def _residual_network(layers: Layers, x: Any) -> Any:
    x = layers.apply("Relu", layers.convolve(x, (3, 64), 7, 2))
    x, before = layers.apply("MaxPool", x, kernel_shape=[2, 2], strides=[2, 2]), 64
    for width in (64, 64, 128, 128, 256, 256, 512, 512):
        stride = width // before
        inner = layers.apply("Relu", layers.convolve(x, (before, width), 3, stride))
        short = x if stride == 1 else layers.convolve(x, (before, width), 1, stride)
        x = layers.apply("Add", layers.convolve(inner, (width, width), 3), short)
        x, before = layers.apply("Relu", x), width
    return layers.apply("GlobalAveragePool", x)


def _inverted_residuals(layers: Layers, x: Any) -> Any:
    x, before = layers.convolve(x, (3, 16), 3, 2), 16
    for width, blocks in ((24, 2), (32, 3), (64, 4), (160, 3)):
        for stride in (2, *[1] * (blocks - 1)):
            wide = 6 * before
            inner = layers.apply("Relu", layers.convolve(x, (before, wide), 1))
            inner = layers.apply("Relu", layers.convolve(inner, (wide, wide), 3, stride, wide))
            inner = layers.convolve(inner, (wide, width), 1)
            x, before = layers.apply("Add", inner, x) if stride == 1 else inner, width
    return layers.apply("GlobalAveragePool", x)


def _encoder(layers: Layers, x: Any, width: int = 384, heads: int = 12) -> Any:
    def add_and_normalise(first: Any, second: Any) -> Any:
        total = layers.apply("Add", first, second)
        return layers.apply("LayerNormalization", total, layers.weight((width,), 1))

    for _ in range(6):
        projected = [layers.linear(x, width, width) for _ in "qkv"]
        mixed = layers.apply("Attention", *projected, q_num_heads=heads, kv_num_heads=heads)
        x = add_and_normalise(layers.linear(mixed, width, width), x)
        inner = layers.apply("Gelu", layers.linear(x, width, 4 * width))
        x = add_and_normalise(layers.linear(inner, 4 * width, width), x)
    return x


@dataclass(frozen=True)
class Network:
    forward: Callable[[Layers, Any], Any]
    shape: tuple[int, ...]  # Of one input.


NETWORKS = {
    "resnet18": Network(_residual_network, (3, 224, 224)),
    "inverted-residuals": Network(_inverted_residuals, (3, 224, 224)),
    "encoder": Network(_encoder, (128, 384)),
}
