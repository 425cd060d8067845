"""Compares each tuned kernel with the portable one over random shapes, in this process's
instruction set, and prints the names of the kernels that it reached."""

import json

import ferrule
import numpy as np
from block_weights import BlockWeights
from harness import assert_same, load, make_model, run, steps_of
from ml_dtypes import bfloat16
from onnx.helper import make_node as node

random = np.random.default_rng(0)


def size(low, high):
    return int(random.integers(low, high + 1))


def pick(*choices):
    return choices[random.integers(len(choices))]


def noise(*shape, deviation=1.0):
    return (deviation * random.standard_normal(shape)).astype(np.float32)


def activation(source):
    op = pick("Relu", "Sigmoid", "Tanh", "Gelu", "HardSwish", "HardSigmoid", "LeakyRelu", "Erf")
    return node(op, [source], ["y"])


def linear():
    rows, depth, columns = pick(1, size(2, 70)), size(1, 500), size(1, 100)
    nodes = [
        node("MatMul", ["x", "w"], ["m"]),
        node("Add", ["m", "b"], ["biased"]),
        node("Add", ["biased", "r"], ["sum"]),
        activation("sum"),
    ]
    constants = {"w": noise(depth, columns, deviation=depth**-0.5), "b": noise(columns)}
    return nodes, {"x": noise(rows, depth), "r": noise(rows, columns)}, constants


def matmul():
    rows, depth, columns = size(1, 40), size(1, 300), size(1, 70)
    a, b = noise(pick(1, 2), 3, rows, depth), noise(2, pick(1, 3), depth, columns)
    return [node("MatMul", ["a", "b"], ["y"])], {"a": a, "b": b * np.float32(depth**-0.5)}, {}


def narrow_linear():
    """With weights that 16 bits hold."""
    rows, depth, columns = pick(1, 2, size(3, 40)), size(300, 800), size(220, 300)
    weights = noise(depth, columns, deviation=depth**-0.5).astype(pick(np.float16, bfloat16))
    nodes = [node("MatMul", ["x", "w"], ["m"]), activation("m")]
    return nodes, {"x": noise(rows, depth)}, {"w": weights.astype(np.float32)}


def transposed_matmul():
    rows, depth, columns = pick(1, size(2, 40)), size(1, 300), pick(1, size(2, 300))
    operands = {"a": noise(pick(1, 2), 3, rows, depth), "b": noise(2, pick(1, 3), depth, columns)}
    nodes, feeds = [], {}
    for name, operand in operands.items():
        order = random.permutation(4)
        feeds[f"stored_{name}"] = operand.transpose(np.argsort(order)) * np.float32(depth**-0.25)
        nodes.append(node("Transpose", [f"stored_{name}"], [name], perm=order.tolist()))
    return [*nodes, node("MatMul", ["a", "b"], ["y"])], feeds, {}


def convolve(channels, filters, groups, kernel, image, op="Conv", **attributes):
    leading = (filters, channels // groups) if op == "Conv" else (channels, filters // groups)
    deviation = (channels // groups * np.prod(kernel)) ** -0.5
    constants = {"w": noise(*leading, *kernel, deviation=deviation), "b": noise(filters)}
    nodes = [node(op, ["x", "w", "b"], ["c"], group=groups, **attributes), activation("c")]
    return nodes, {"x": noise(size(1, 2), channels, *image)}, constants


def window(spatial):
    def each(low, high, count=spatial):
        return [size(low, high) for _ in range(count)]

    attributes = {"strides": each(1, 3), "dilations": each(1, 2), "pads": each(0, 1, 2 * spatial)}
    return each(2, 4), each(8, 20), attributes


def convolution():
    groups = pick(1, 1, 2, 3)
    kernel, image, attributes = window(pick(1, 2, 2))
    kernel = pick(kernel, [1] * len(kernel))
    return convolve(groups * size(1, 20), groups * size(1, 40), groups, kernel, image, **attributes)


def depthwise():
    channels = size(2, 70)
    kernel, image, attributes = window(pick(1, 2, 2))
    return convolve(channels, channels, channels, kernel, image, **attributes)


def several_filters():
    channels = size(2, 30)
    kernel, image, attributes = window(pick(1, 2, 2))
    return convolve(channels, channels * size(2, 9), channels, kernel, image, **attributes)


def narrow_groups():
    members, groups = pick(2, 4, 8, 16), size(2, 9)
    kernel, image, attributes = window(pick(1, 2, 2))
    if pick(True, False):
        kernel, attributes["dilations"] = [3] * len(kernel), [1] * len(kernel)
    return convolve(members * groups, members * groups, groups, kernel, image, **attributes)


def winograd():
    channels, image = pick((size(32, 70), size(9, 30)), (size(250, 300), size(5, 7)))
    return convolve(channels, channels + 1, 1, [3, 3], [image, image + 1], pads=[1] * 4)


def transposed():
    kernel, image, attributes = window(pick(1, 2))
    return convolve(size(1, 20), size(1, 20), 1, kernel, image, "ConvTranspose", **attributes)


def grouped_transposed():
    kernel, image, attributes = window(pick(1, 2))
    groups = size(2, 20)
    inputs, outputs = pick((1, 1), (size(1, 9), size(1, 9)))
    sizes = (groups * inputs, groups * outputs, groups)
    return convolve(*sizes, kernel, image, "ConvTranspose", **attributes)


def few_filters():
    kernel = [size(2, 5) for _ in range(pick(1, 2))]
    image = [size(6, 90) for _ in kernel] if len(kernel) == 2 else [size(6, 9000)]
    pads = [size(0, 3) for _ in kernel * 2]
    return convolve(size(16, 40), 1, 1, kernel, image, pads=pads)


def large_transposed():
    """Of several tiles."""
    kernel, _, attributes = window(pick(1, 2, 2))
    image = [size(20, 50) for _ in kernel] if len(kernel) == 2 else [size(500, 2000)]
    return convolve(size(1, 9), size(1, 40), 1, kernel, image, "ConvTranspose", **attributes)


def inverted_residual():
    """Large enough, at times, to be made in bands."""
    narrow, wide = size(5, 24), size(24, 100)
    kernel, _, attributes = window(2)
    if keeps_shape := pick(True, False):
        kernel, attributes = [3, 3], {"pads": [1] * 4}
    nodes = [
        node("Conv", ["x", "expand", "b1"], ["wide"]),
        node("Relu", ["wide"], ["positive"]),
        node("Conv", ["positive", "taps", "b2"], ["mixed"], group=wide, **attributes),
        node("HardSwish", ["mixed"], ["gated"]),
        node("Conv", ["gated", "project"], ["narrow"]),
        node("Add", ["narrow", "x"], ["y"]) if keeps_shape else activation("narrow"),
    ]
    constants = {
        "expand": noise(wide, narrow, 1, 1, deviation=narrow**-0.5),
        "taps": noise(wide, 1, *kernel, deviation=0.3),
        "project": noise(narrow, wide, 1, 1, deviation=wide**-0.5),
        "b1": noise(wide),
        "b2": noise(wide),
    }
    return nodes, {"x": noise(size(1, 3), narrow, size(8, 90), size(8, 70))}, constants


def squeeze_excite():
    narrow, wide = size(5, 24), size(24, 100)
    nodes = [
        node("Conv", ["x", "expand"], ["wide"]),
        node("Conv", ["wide", "taps"], ["mixed"], group=wide, pads=[1] * 4),
        node("HardSwish", ["mixed"], ["image"]),
        node("GlobalAveragePool", ["image"], ["means"]),
        node("Conv", ["means", "excite"], ["scores"]),
        node("HardSigmoid", ["scores"], ["gate"]),
        node("Mul", pick(["image", "gate"], ["gate", "image"]), ["gated"]),
        node("Conv", ["gated", "project"], ["narrow"]),
        node("Add", ["narrow", "x"], ["y"]),
    ]
    constants = {
        "expand": noise(wide, narrow, 1, 1, deviation=narrow**-0.5),
        "taps": noise(wide, 1, 3, 3, deviation=0.3),
        "excite": noise(wide, wide, 1, 1),
        "project": noise(narrow, wide, 1, 1, deviation=wide**-0.5),
    }
    return nodes, {"x": noise(size(1, 3), narrow, size(8, 90), size(8, 70))}, constants


def joined():
    """Parts of each kind of kernel, along any axis, in a join that may be part of another."""
    channels, axis = size(16, 40), pick(1, 1, 1, 0, 2, 3)
    makers = {
        "direct": lambda name: node("Conv", ["x", "points"], [name]),
        "window": lambda name: node("Conv", ["x", "windows"], [name], pads=[1] * 4),
        "depthwise": lambda name: node("Conv", ["x", "taps"], [name], pads=[1] * 4, group=channels),
        "transposed": lambda name: node("ConvTranspose", ["x", "windows"], [name], pads=[1] * 4),
        "formula": lambda name: node("Tanh", ["x"], [name]),
    }
    names = [str(name) for name in random.permutation(list(makers))]
    nodes = [makers[name](name) for name in names] + [
        node("Concat", names[:3], ["inner"], axis=axis),
        node("Concat", [names[3], "inner", pick("x", *names)], ["outer"], axis=axis),
        pick(activation("outer"), node("Transpose", ["outer"], ["y"], perm=[0, 2, 3, 1])),
    ]
    constants = {
        "points": noise(channels, channels, 1, 1, deviation=0.2),
        "windows": noise(channels, channels, 3, 3, deviation=0.05),
        "taps": noise(channels, 1, 3, 3),
    }
    return nodes, {"x": noise(size(1, 2), channels, size(1, 20), size(1, 20))}, constants


def formula():
    """A random tree, which may be too large for one step."""
    shape = [size(1, 3), size(1, 4), size(1, 40), pick(size(1, 40), size(1000, 2100))]
    nodes, feeds = [], {}

    def grow(budget, whole):
        name = f"v{len(nodes)}_{len(feeds)}_{budget}"
        if budget == 0:
            feeds[name] = noise(*(n if whole else pick(n, 1) for n in shape[0 if whole else 1 :]))
            return name
        op = pick("Add", "Sub", "Mul", "Tanh", "Relu")
        left = budget - 1 if op in ("Tanh", "Relu") else size(0, budget - 1)
        operands = [grow(left, True)]
        if op not in ("Tanh", "Relu"):
            operands.insert(pick(0, 1), grow(budget - 1 - left, pick(True, False)))
        nodes.append(node(op, operands, [name]))
        return name

    grow(size(2, 20), True)
    nodes[-1].output[0] = "y"
    return nodes, feeds, {}


def pool():
    kernel, image, attributes = window(pick(1, 2, 2))
    nodes, feeds, constants = convolve(size(1, 8), size(1, 70), 1, [1] * len(kernel), image)
    attributes |= {"kernel_shape": kernel, "ceil_mode": size(0, 1)}
    nodes[1] = pick(
        node("MaxPool", ["c"], ["y"], **attributes),
        node("AveragePool", ["c"], ["y"], count_include_pad=size(0, 1), **attributes),
        node("GlobalAveragePool", ["c"], ["y"]),
    )
    return nodes, feeds, constants


def reduction():
    """Of a plain tensor or a channels-last one, with a NaN in it."""
    image = [size(1, 12), pick(size(1, 12), size(60, 140))]
    nodes, feeds, constants = convolve(size(1, 70), size(1, 70), 1, [1, 1], image)
    feeds["x"].flat[size(0, feeds["x"].size - 1)] = np.nan
    constants["axes"] = np.array(pick([1], [2], [-1], [2, 3], [3, 1], [0], [0, 2, 3], [1, 2, 3]))
    op, source = pick("ReduceSum", "ReduceMean", "ReduceMax"), pick("x", "c", "c")
    nodes[1] = node(op, [source, "axes"], ["y"], keepdims=size(0, 1))
    return nodes, feeds, constants


def volume():
    kernel, _, attributes = window(3)
    groups, image = pick(1, 1, 2), [size(8, 11) for _ in kernel]
    return convolve(groups * size(1, 12), groups * size(1, 20), groups, kernel, image, **attributes)


def group_norm():
    groups, members = size(1, 5), size(1, 12)
    image = [size(2, 14) for _ in range(pick(1, 2))]
    nodes, feeds, constants = convolve(size(1, 8), groups * members, 1, [1] * len(image), image)
    constants |= {"scale": noise(groups * members), "shift": noise(groups * members)}
    norm = pick(
        node("GroupNormalization", ["c", "scale", "shift"], ["n"], num_groups=groups),
        node("InstanceNormalization", ["c", "scale", "shift"], ["n"], epsilon=0.1),
    )
    nodes[1:] = [norm, node("Add", ["n", "c"], ["sum"]), activation(pick("n", "sum"))]
    return nodes, feeds, constants


def rows():
    columns = size(2, 300)
    chosen = pick(
        node("Softmax", ["x"], ["y"]),
        node("LogSoftmax", ["x"], ["y"]),
        node("LayerNormalization", ["x", "s", "b"], ["y"]),
        node("RMSNormalization", ["x", "s"], ["y"]),
    )
    constants = {"s": noise(columns), "b": noise(columns)}
    return [chosen], {"x": noise(size(1, 200), columns, deviation=3)}, constants


def elementwise():
    shape = [size(1, 5), size(1, 60), size(1, 200)]
    a, b = (noise(*(pick(n, n, 1) for n in shape)) for _ in range(2))
    nodes = [node(pick("Add", "Sub", "Mul", "Div"), ["a", "b"], ["c"]), activation("c")]
    return nodes, {"a": a, "b": b}, {}


def attention():
    batch, heads, queries, keys, width = (
        size(1, 2),
        size(1, 3),
        size(1, 80),
        size(2, 600),
        size(1, 70),
    )
    feeds = {
        "q": noise(batch, heads, queries, width, deviation=width**-0.5),
        "k": noise(batch, heads, width, keys),
        "v": noise(batch, heads, keys, size(1, 70)),
        "mask": noise(batch, 1, pick(1, queries), keys),
    }
    nodes = [
        node("MatMul", ["q", "k"], ["scores"]),
        node("Add", ["scores", "mask"], ["masked"]),
        node("Softmax", ["masked"], ["weights"]),
        node("MatMul", ["weights", "v"], ["y"]),
    ]
    return nodes, feeds, {}


def block_weights():
    """An embedding, a product, and an output layer that is tied to the embedding."""
    bits, block, zeros = pick(4, 8), pick(16, 32, 64), pick(None, "packed")
    width, words = block * size(1, 4), size(1, 150)
    table = BlockWeights(words, width, bits, block, zeros)
    inner = BlockWeights(width, width, pick(4, 8), pick(16, 32, 128), pick(None, "float"))
    nodes = [
        *table.gather("ids", "table", "x"),
        inner.product("x", "inner", "p"),
        node("Add", ["p", "x"], ["h"]),
        table.product("h", "table", "logits"),
        activation("logits"),
    ]
    feeds = {"ids": random.integers(-words, words, (size(1, 2), pick(1, 2, size(3, 40))))}
    return nodes, feeds, table.constants("table") | inner.constants("inner")


def main():
    one_thread = ferrule.SessionOptions()
    one_thread.intra_op_num_threads = 1
    cases = (linear, matmul, convolution, depthwise, winograd, transposed, pool, rows)
    cases += (
        reduction,
        reduction,
        reduction,
        volume,
        narrow_groups,
        few_filters,
        large_transposed,
        grouped_transposed,
        inverted_residual,
        formula,
        narrow_linear,
        transposed_matmul,
        several_filters,
        squeeze_excite,
        joined,
    )
    kernels = set()
    for case in (*cases, group_norm, elementwise, attention, block_weights) * 12:
        nodes, feeds, constants = case()
        model = make_model(nodes, feeds, constants=constants, opset=23)
        results, steps = steps_of(model, feeds)
        assert_same(results, run(model, feeds, "reference"), rtol=1e-4, atol=1e-4)
        assert_same(results, load(model, "cpu", one_thread).run(None, feeds), rtol=0, atol=0)
        kernels |= {kernel for _, kernel in steps}
    print(json.dumps(sorted(kernels)))


if __name__ == "__main__":
    main()
