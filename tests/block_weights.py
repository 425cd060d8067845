"""Weights that are quantised in blocks, packed and decoded by their definition."""

import numpy as np
from onnx import helper


def pack(codes, bits):
    """Packs the last axis into bytes, low bits first. Each row starts at a whole byte."""
    per_byte = 8 // bits
    spare = -codes.shape[-1] % per_byte
    codes = np.pad(codes, [(0, 0)] * (codes.ndim - 1) + [(0, spare)])
    groups = codes.reshape(*codes.shape[:-1], -1, per_byte)
    return (groups << np.arange(0, 8, bits)).sum(-1).astype(np.uint8)


class BlockWeights:
    """A random [columns, depth] matrix. `zeros` is None, "packed" or "float"."""

    def __init__(self, columns, depth, bits=4, block=32, zeros=None, seed=0):
        random = np.random.default_rng([columns, depth, bits, block, seed])
        blocks = -(-depth // block)
        codes = random.integers(0, 1 << bits, (columns, blocks, block))
        points = random.integers(0, 1 << bits, (columns, blocks))
        self.codes = pack(codes, bits)
        self.scales = (random.uniform(-1, 1, (columns, blocks)) / (1 << bits)).astype(np.float32)
        self.zeros = pack(points, bits) if zeros == "packed" else None
        if zeros == "float":
            self.zeros = points = (points + 0.3).astype(np.float32)
        self.raw_codes = codes.reshape(columns, -1)[:, :depth]
        self.points = points if zeros else np.full_like(points, 1 << (bits - 1))
        self.attributes = {"K": depth, "N": columns, "bits": bits, "block_size": block}

    def decoded(self, groups=None):
        if groups is None:
            groups = np.arange(self.attributes["K"]) // self.attributes["block_size"]
        return (self.raw_codes - self.points[:, groups].astype(float)) * self.scales[:, groups]

    def constants(self, name):
        parts = {f"{name}_codes": self.codes, f"{name}_scales": self.scales}
        return parts | ({} if self.zeros is None else {f"{name}_zeros": self.zeros})

    def product(self, x, name, y, **attributes):
        inputs = [x, *self.constants(name)]
        attributes |= self.attributes
        return helper.make_node("MatMulNBits", inputs, [y], domain="com.microsoft", **attributes)

    def gather(self, indices, name, y):
        """Nodes that read the rows, as a model does whose output layer is tied to them."""
        codes, *others = self.constants(name)
        settings = {key: self.attributes[key] for key in ("bits", "block_size")}
        inputs = [f"{name}_rows", indices, *others]
        return [
            helper.make_node("Flatten", [codes], [f"{name}_rows"]),
            helper.make_node(
                "GatherBlockQuantized", inputs, [y], domain="com.microsoft", **settings
            ),
        ]
