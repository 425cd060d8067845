"""A graph under construction that knows the value of every tensor in it."""

from dataclasses import dataclass

import numpy as np
from harness import make_model, run
from onnx import helper

OPSET = 20


@dataclass(frozen=True)
class Term:
    name: str
    array: np.ndarray

    @property
    def shape(self):
        return self.array.shape

    @property
    def rank(self):
        return self.array.ndim


class Draft:
    """`draft.Add(x, 1.0)` adds a node. Numbers and arrays become constants."""

    def __init__(self, seed=0):
        self.random = np.random.default_rng(seed)
        self.nodes = []
        self.feeds = {}
        self.constants = {}
        self.terms = []
        self._count = 0

    def chance(self, probability):
        return self.random.random() < probability

    def pick(self, *choices):
        return choices[self.random.integers(len(choices))]

    def usually(self, right, *near_misses):
        """What a pattern wants, or now and then something close to it."""
        return self.pick(*near_misses) if self.chance(0.12) else right

    def noise(self, *shape):
        return self.random.standard_normal(shape).astype(np.float32)

    def name(self):
        self._count += 1
        return f"v{self._count}"

    def input(self, array):
        term = Term(self.name(), np.asarray(array))
        self.feeds[term.name] = term.array
        return term

    def constant(self, value):
        if value is None or isinstance(value, Term):
            return value
        array = np.asarray(value)
        term = Term(self.name(), array.astype(np.float32) if array.dtype == float else array)
        self.constants[term.name] = term.array
        return term

    def node(self, op, *operands, outputs=1, **attributes):
        """Raises if the reference provider rejects the node."""
        inputs = [self.constant(operand) for operand in operands]
        names = [self.name() for _ in range(outputs)]
        node = helper.make_node(op, [term.name if term else "" for term in inputs], names)
        node.attribute.extend(helper.make_attribute(*item) for item in attributes.items())
        feeds = {term.name: term.array for term in inputs if term}
        arrays = run(make_model([node], feeds, names, opset=OPSET), feeds, "reference")
        self.nodes.append(node)
        terms = [Term(name, array) for name, array in zip(names, arrays, strict=True)]
        self.terms += terms
        return terms[0] if outputs == 1 else terms

    def either_way(self, op, a, b):
        return self.node(op, a, b) if self.chance(0.5) else self.node(op, b, a)

    def __getattr__(self, op):
        return lambda *operands, **attributes: self.node(op, *operands, **attributes)

    def model(self, *outputs, symbolic=False):
        names = [term.name for term in outputs]
        return make_model(self.nodes, self.feeds, names, self.constants, OPSET, symbolic)
