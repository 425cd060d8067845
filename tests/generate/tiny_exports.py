"""The graphs of tiny_models.py, spelled as the real exporters spell them.

optimum  Today's: position ids, a mask of booleans, PyTorch's fused attention taken apart.
older    Positions from the length of the past, masks that are added, tables cut to length.
pair     Like "older", as a graph for prompts and one that was traced with a single new token.
merged   Those two as the branches of an If.
genai    The operators of onnxruntime-genai's builder.

Quirks: `keeps_logits` adds the input num_logits_to_keep, `half` makes the weights and the cache
float16, and `tamper(graph, x)` may change what goes into the output layer.
"""

import itertools

import numpy as np
from onnx import TensorProto, helper, numpy_helper

EPSILON = 1e-5
END = np.iinfo(np.int64).max


class Graph:
    """`graph.Add(x, 1.0)` adds a node and gives its output. Numbers become constants."""

    def __init__(self, model, prefix="", *, keeps_logits=False, half=False, tamper=None):
        self.model = model
        self.keeps_logits = keeps_logits
        self.tamper = tamper or (lambda graph, x: x)
        self.real = np.dtype(np.float16 if half else np.float32)
        self.real_type = helper.np_dtype_to_tensor_dtype(self.real)
        self.names = (f"{prefix}{number}" for number in itertools.count())
        self.nodes = []
        self.inputs = {}
        self.outputs = {}

    def __getattr__(self, op):
        def add(*inputs, outputs=1, **attributes):
            inputs = [x if isinstance(x, str) else self.constant(x) for x in inputs]
            names = [next(self.names) for _ in range(outputs)]
            self.nodes.append(helper.make_node(op, inputs, names, f"/{names[0]}", **attributes))
            return names[0] if outputs == 1 else names

        return add

    def constant(self, value):
        array = np.asarray(value)
        array = array.astype(self.real) if array.dtype == np.float64 else array
        return self.Constant(value=numpy_helper.from_array(array))

    def input(self, name, element, shape):
        self.inputs[name] = helper.make_tensor_value_info(name, element, shape)
        return name

    def output(self, name, value, shape):
        self.outputs[name] = (value, shape)

    def size(self, x, axis):
        return self.Gather(self.Shape(x), axis)

    def sizes(self, *sizes):
        parts = [self.Unsqueeze(x, [0]) if isinstance(x, str) else [x] for x in sizes]
        return self.Concat(*parts, axis=0)

    def cut(self, x, axis, begin, end):
        return self.Slice(x, self.sizes(begin), self.sizes(end), [axis])

    def cache_shape(self, length):
        return ["batch_size", self.model.cache_heads, length, self.model.head_size]

    def past(self, layer, kind):
        shape = self.cache_shape("past_sequence_length")
        return self.input(f"past_key_values.{layer}.{kind}", self.real_type, shape)

    def present(self, layer, kind, value):
        self.output(f"present.{layer}.{kind}", value, self.cache_shape("total_sequence_length"))

    def read_tokens(self):
        self.input("input_ids", TensorProto.INT64, ["batch_size", "sequence_length"])
        self.input("attention_mask", TensorProto.INT64, ["batch_size", "total_sequence_length"])
        return self.Gather("embedding", "input_ids")

    def write_logits(self, x):
        x = self.tamper(self, x)
        if self.keeps_logits:
            count = self.input("num_logits_to_keep", TensorProto.INT64, [])
            x = self.cut(x, 1, self.Neg(count), END)
        shape = ["batch_size", "sequence_length", self.model.vocabulary]
        self.output("logits", self.MatMul(x, self.Transpose("embedding")), shape)

    def declare(self, names, values):
        shapes = (shape for _, shape in self.outputs.values())
        for name, value in zip(names, values, strict=True):
            self.nodes.append(helper.make_node("Identity", [value], [name]))
        return [
            helper.make_tensor_value_info(name, self.real_type, shape)
            for name, shape in zip(names, shapes, strict=True)
        ]

    def as_branch(self):
        values = [value for value, _ in self.outputs.values()]
        outputs = self.declare([next(self.names) for _ in values], values)
        return helper.make_graph(self.nodes, "branch", [], outputs)

    def as_model(self):
        outputs = self.declare(self.outputs, [value for value, _ in self.outputs.values()])
        weights = [
            numpy_helper.from_array(array.astype(self.real), name)
            for name, array in self.model.weights.items()
        ]
        graph = helper.make_graph(self.nodes, "tiny", self.inputs.values(), outputs, weights)
        opsets = [helper.make_opsetid("", 18), helper.make_opsetid("com.microsoft", 1)]
        return helper.make_model(graph, opset_imports=opsets, ir_version=10)


class Traced(Graph):
    """What PyTorch's tracer makes of a model of transformers."""

    def trace(self, *, is_old, has_past=True, one_token=False):
        self.is_old, self.has_past = is_old, has_past
        x = self.read_tokens()
        self.batch, self.width = self.size(x, 0), self.size(x, 1)
        self.start = self.size(self.past(0, "key"), 2) if has_past else self.constant(0)
        self.total = self.Add(self.start, self.width)
        self.places = self.Range(self.start, self.total, 1)
        if is_old:
            self.positions = self.Unsqueeze(self.places, [0])
            self.mask = self.added_mask(one_token)
        else:
            shape = ["batch_size", "sequence_length"]
            self.positions = self.input("position_ids", TensorProto.INT64, shape)
            self.mask = self.boolean_mask()
        self.write_logits(self.gpt2(x) if self.model.type == "gpt2" else self.llama(x))
        return self

    def distances(self):
        return self.Sub(self.Unsqueeze(self.places, [1]), self.Range(0, self.total, 1))

    def causal(self):
        distances = self.distances()
        visible = self.GreaterOrEqual(distances, 0)
        window = self.model.window
        return self.And(visible, self.Less(distances, window)) if window else visible

    def boolean_mask(self):
        real = self.Unsqueeze(self.Cast("attention_mask", to=TensorProto.BOOL), [1, 2])
        shape = self.sizes(self.batch, 1, self.width, self.total)
        return self.Expand(self.And(self.causal(), real), shape)

    def added_mask(self, one_token):
        lowest = float(np.finfo(self.real).min)
        real = self.Cast(self.Unsqueeze("attention_mask", [1, 2]), to=self.real_type)
        padding = self.Mul(self.Sub(1.0, real), lowest)
        if self.model.type == "gpt2" or (one_token and not self.model.window):
            return padding
        return self.Where(self.causal(), padding, lowest)

    def split_heads(self, x):
        shape = self.sizes(self.batch, self.width, -1, self.model.head_size)
        return self.Transpose(self.Reshape(x, shape), perm=[0, 2, 1, 3])

    def extend(self, layer, kind, added):
        """The past and the new rows, with a head for each of the query's."""
        x = self.Concat(self.past(layer, kind), added, axis=2) if self.has_past else added
        self.present(layer, kind, x)
        group = self.model.heads // self.model.cache_heads
        if group == 1:
            return x
        batch, heads, length, size = (self.size(x, axis) for axis in range(4))
        x = self.Expand(self.Unsqueeze(x, [2]), self.sizes(batch, heads, group, length, size))
        return self.Reshape(x, self.sizes(batch, self.Mul(heads, group), length, size))

    def attend(self, layer, query, key, value):
        key, value = self.extend(layer, "key", key), self.extend(layer, "value", value)
        turned = self.Transpose(key, perm=[0, 1, 3, 2])
        length, root = self.size(key, 2), self.model.head_size**0.5
        if self.is_old:
            scores = self.Div(self.MatMul(query, turned), root)
        else:
            scores = self.MatMul(self.Mul(query, root**-0.5), self.Mul(turned, root**-0.5))
        if self.model.slope:
            distances = self.Cast(self.distances(), to=self.real_type)
            scores = self.Add(scores, self.Mul(distances, -float(self.model.slope)))
        if self.is_old and self.model.type == "gpt2":
            triangle = np.tri(self.model.context, dtype=bool)
            triangle &= ~np.tri(
                self.model.context, k=-(self.model.window or len(triangle)), dtype=bool
            )
            rows = self.cut(triangle[None, None], 2, self.Sub(length, self.width), length)
            scores = self.Where(self.cut(rows, 3, 0, length), scores, -1e4)
        if self.is_old:
            weights = self.Softmax(self.Add(scores, self.mask), axis=-1)
        else:
            mask = self.Where(self.cut(self.mask, 3, 0, length), 0.0, -np.inf)
            weights = self.Softmax(self.Add(scores, mask), axis=-1)
            weights = self.Where(self.IsNaN(weights), 0.0, weights)
        result = self.Transpose(self.MatMul(weights, value), perm=[0, 2, 1, 3])
        return self.Reshape(result, self.sizes(self.batch, self.width, -1))

    def gpt2(self, x):
        def norm(x, name, n=""):
            operands = (x, f"{name}_gain{n}", f"{name}_shift{n}")
            return self.LayerNormalization(*operands, epsilon=EPSILON)

        def linear(x, name, n):
            flat = self.Reshape(x, self.sizes(-1, self.size(x, 2)))
            columns = self.model.weights[name + n].shape[1]
            shape = self.sizes(self.size(x, 0), self.size(x, 1), columns)
            return self.Reshape(self.Gemm(flat, name + n, f"{name}_bias{n}"), shape)

        x = self.Add(x, self.Gather("position_embedding", self.positions))
        for layer in range(self.model.layers):
            n = f".{layer}"
            packed = linear(norm(x, "first", n), "qkv", n)
            parts = self.Split(packed, [self.model.width] * 3, axis=2, outputs=3)
            x = self.Add(linear(self.attend(layer, *map(self.split_heads, parts)), "out", n), x)
            up = linear(norm(x, "second", n), "up", n)
            inner = self.Mul(
                self.Add(up, self.Mul(self.Pow(up, 3.0), 0.044715)), (2 / np.pi) ** 0.5
            )
            gelu = self.Mul(self.Mul(up, 0.5), self.Add(self.Tanh(inner), 1.0))
            x = self.Add(x, linear(gelu, "down", n))
        return norm(x, "final")

    def angles(self):
        """Cosines and sines, as [batch, 1, width, head size]."""
        frequencies = self.model.frequencies
        if self.is_old:
            table = np.outer(np.arange(self.model.context), np.tile(frequencies, 2))
            tables = (self.cut(f(table), 0, 0, self.total) for f in (np.cos, np.sin))
            return [self.Unsqueeze(self.Gather(table, self.positions), [1]) for table in tables]
        column = frequencies.astype(np.float32)[None, :, None]
        column = self.Expand(column, self.sizes(self.size(self.positions, 0), 1, 1))
        row = self.Cast(self.Unsqueeze(self.positions, [1]), to=TensorProto.FLOAT)
        half = self.Transpose(self.MatMul(column, row), perm=[0, 2, 1])
        whole = self.Concat(half, half, axis=-1)
        results = (self.Cast(f(whole), to=self.real_type) for f in (self.Cos, self.Sin))
        return [self.Unsqueeze(result, [1]) for result in results]

    def llama(self, x):
        cos, sin = self.angles()

        def norm(x, gain):
            x = self.Cast(x, to=TensorProto.FLOAT)
            mean = self.ReduceMean(self.Pow(x, np.float32(2)), [-1])
            root = self.Sqrt(self.Add(mean, np.float32(EPSILON)))
            scaled = self.Mul(x, self.Div(np.float32(1), root))
            return self.Mul(gain, self.Cast(scaled, to=self.real_type))

        def turned(x):
            middle = self.Div(self.size(x, 3), 2)
            first, second = self.cut(x, 3, 0, middle), self.cut(x, 3, middle, END)
            swapped = self.Concat(self.Neg(second), first, axis=-1)
            return self.Add(self.Mul(x, cos), self.Mul(swapped, sin))

        for layer in range(self.model.layers):
            n = f".{layer}"
            y = norm(x, "first_gain" + n)
            products = (self.MatMul(y, name + n) for name in ("query", "key", "value"))
            query, key, value = map(self.split_heads, products)
            y = self.attend(layer, turned(query), turned(key), value)
            x = self.Add(x, self.MatMul(y, "out" + n))
            x = self.Add(x, gated(self, norm(x, "second_gain" + n), n))
        return norm(x, "final_gain")


def gated(graph, x, n):
    gate = graph.MatMul(x, "gate" + n)
    product = graph.Mul(graph.Mul(gate, graph.Sigmoid(gate)), graph.MatMul(x, "up" + n))
    return graph.MatMul(product, "down" + n)


class Built(Graph):
    """What onnxruntime-genai's builder makes of a Llama."""

    def cache_shape(self, length):
        return [*super().cache_shape(length)[:3], "kv_cache_dim"]

    def add_and_norm(self, x, skip, gain):
        node = self.SkipSimplifiedLayerNormalization
        normed, _, _, total = node(
            x, skip, gain, epsilon=EPSILON, domain="com.microsoft", outputs=4
        )
        self.nodes[-1].output[1:3] = ["", ""]
        return normed, total

    def build(self):
        model = self.model
        x = self.read_tokens()
        ones = self.ReduceSum("attention_mask", [1], keepdims=0)
        last = self.Cast(self.Sub(ones, [1]), to=TensorProto.INT32)
        total = self.Cast(self.size("attention_mask", 1), to=TensorProto.INT32)
        table = np.outer(np.arange(model.context), model.frequencies)
        tables = [self.constant(f(table)) for f in (np.cos, np.sin)]
        y = self.SimplifiedLayerNormalization(x, "first_gain.0", epsilon=EPSILON, axis=-1)
        for layer in range(model.layers):
            n = f".{layer}"
            packed = np.hstack([model.weights[name + n] for name in ("query", "key", "value")])
            pasts = [self.past(layer, kind) for kind in ("key", "value")]
            y, keys, values = self.GroupQueryAttention(
                *(self.MatMul(y, packed.astype(self.real)), "", "", *pasts, last, total, *tables),
                num_heads=model.heads,
                kv_num_heads=model.cache_heads,
                scale=model.head_size**-0.5,
                local_window_size=model.window or -1,
                do_rotary=1,
                rotary_interleaved=0,
                domain="com.microsoft",
                outputs=3,
            )
            self.present(layer, "key", keys)
            self.present(layer, "value", values)
            y, x = self.add_and_norm(x, self.MatMul(y, "out" + n), "second_gain" + n)
            gain = f"first_gain.{layer + 1}" if layer + 1 < model.layers else "final_gain"
            y, x = self.add_and_norm(x, gated(self, y, n), gain)
        self.write_logits(y)
        return self


def export(model, style, **quirks):
    """ONNX models, by the stems of their files."""
    if style == "genai":
        return {"model": Built(model, **quirks).build().as_model()}
    if style in ("optimum", "older"):
        return {"model": Traced(model, **quirks).trace(is_old=style == "older").as_model()}
    first = Traced(model, "first.", **quirks).trace(is_old=True, has_past=False)
    later = Traced(model, "later.", **quirks).trace(is_old=True, one_token=True)
    if style == "pair":
        later.input("input_ids", TensorProto.INT64, ["batch_size", 1])
        return {"decoder_model": first.as_model(), "decoder_with_past_model": later.as_model()}
    assert style == "merged"
    return {"decoder_model_merged": merged(first, later, **quirks)}


def merged(first, later, **quirks):
    whole = Graph(later.model, **quirks)
    whole.inputs = first.inputs | later.inputs
    results = whole.If(
        whole.input("use_cache_branch", TensorProto.BOOL, [1]),
        then_branch=later.as_branch(),
        else_branch=first.as_branch(),
        outputs=len(later.outputs),
    )
    for result, (name, (_, shape)) in zip(results, later.outputs.items(), strict=True):
        whole.output(name, result, shape)
    return whole.as_model()
