"""The patterns that rewrites and fused kernels look for, each with ways to narrowly miss it.

A motif extends a draft from a float32 tensor and returns another. It may build an invalid node,
which raises.
"""

import math

import numpy as np
from onnx import TensorProto, helper


def scalar(d, value, x):
    """The number, now and then slightly off or in a shape that broadcasts."""
    value = d.usually(value, value * 1.01, -value)
    return np.full(d.usually((), (1,), (1,) * (x.rank + 1), x.shape[-1:]), value, np.float32)


def scaled(d, x, factor):
    if d.chance(0.5):
        return d.Div(x, scalar(d, 1 / factor, x))
    return d.either_way("Mul", x, scalar(d, factor, x))


def twin(d, x):
    """x, or now and then something of its shape that a rule must not take for it."""
    return d.Neg(x) if d.chance(0.06) else x


def operand(d, shape):
    array = d.noise(*shape)
    return d.input(array) if d.chance(0.3) else array


def broadcastable(d, shape):
    sizes = [size if d.chance(0.5) else 1 for size in shape]
    return sizes[d.random.integers(len(sizes) + 1) :]


def with_rank(d, x, rank):
    while x.rank < rank:
        x = d.Unsqueeze(x, [d.random.integers(x.rank + 1)])
    return x if x.rank == rank else d.Reshape(x, [-1, *x.shape[x.rank - rank + 1 :]])


def gated(d, x, gate, factor):
    order = d.pick("x", "gate", "product")
    x = scaled(d, twin(d, x), factor) if order == "x" else twin(d, x)
    product = d.either_way("Mul", x, scaled(d, gate, factor) if order == "gate" else gate)
    return scaled(d, product, factor) if order == "product" else product


def gelu(d, x):
    if d.chance(0.5):
        curve = d.node(d.usually("Erf", "Tanh"), scaled(d, x, 1 / math.sqrt(2)))
    else:
        cube = d.Pow(x, scalar(d, 3, x)) if d.chance(0.5) else d.Mul(d.Mul(x, twin(d, x)), x)
        inner = d.either_way("Add", twin(d, x), scaled(d, cube, 0.044715))
        curve = d.Tanh(scaled(d, inner, math.sqrt(2 / math.pi)))
    return gated(d, x, d.either_way(d.usually("Add", "Sub"), curve, scalar(d, 1, x)), 0.5)


def swish(d, x):
    if d.chance(0.3):
        low, high = d.usually(0.0, -1.0, None), d.usually(6.0, 5.0, None)
        return gated(d, x, d.Clip(d.either_way("Add", x, scalar(d, 3, x)), low, high), 1 / 6)
    if d.chance(0.4):
        gate = d.HardSigmoid(x, alpha=d.usually(1 / 6, 0.2), beta=d.usually(0.5, 0.4))
    else:
        gate = d.Sigmoid(scaled(d, x, 1.702) if d.chance(0.5) else x)
    return gated(d, x, gate, 2) if d.chance(0.2) else d.either_way("Mul", twin(d, x), gate)


def activation(d, x):
    op = d.pick("Relu", "Sigmoid", "Tanh", "HardSwish", "Gelu", "LeakyRelu", "Clip", "Abs", "PRelu")
    if op == "Clip":
        bound = d.pick(0.5, None, d.input(np.float32(0.7)))
        return d.Clip(x, d.pick(-0.5, None, 1.0), bound)
    return d.PRelu(x, d.noise(*broadcastable(d, x.shape))) if op == "PRelu" else d.node(op, x)


def norm(d, x):
    x = with_rank(d, x, max(x.rank, 2))
    axes = d.pick([-1], [x.rank - 1], [-2, -1])

    def mean(term):
        return d.ReduceMean(term, d.usually(axes, [0], [-2], [-1]), keepdims=d.usually(1, 0))

    if d.chance(0.2):
        row = x.shape[axes[0] :]
        y = d.LayerNormalization(x, operand(d, d.usually(row, (1,))), axis=axes[0], epsilon=0.01)
    else:
        centred = d.Sub(twin(d, x), mean(x)) if d.chance(0.7) else x
        square = d.Pow(centred, d.usually(2.0, 4.0)) if d.chance(0.5) else d.Mul(centred, centred)
        root = d.Sqrt(d.either_way("Add", mean(square), np.full(d.usually((), x.shape[-1:]), 0.01)))
        if d.chance(0.5):
            y = d.Div(twin(d, centred), root)
        else:
            inverse = d.Reciprocal(root) if d.chance(0.5) else d.Div(scalar(d, 1, root), root)
            y = d.either_way("Mul", centred, inverse)
    for op in d.usually(("Mul", "Add"), ("Add", "Mul"), ("Mul", "Mul"), ("Add", "Add")):
        row = y.shape[-len(axes) :]
        shape = d.usually(row, (1,), (1, *row), y.shape, (2,) + (1,) * y.rank, (*row, 1))
        y = d.either_way(op, y, operand(d, shape))
    return y


def epilogue(d, y, bias_shape):
    for _ in range(d.random.integers(4)):
        choice = d.pick("bias", "residual", "activation", "scale")
        if choice == "activation":
            y = activation(d, y)
        elif choice == "residual":
            alike = [term for term in d.terms if term.shape == y.shape and term.array.dtype == "f"]
            y = d.either_way("Add", y, d.pick(*alike, operand(d, y.shape)))
        else:
            wider = (2,) + (1,) * y.rank
            shape = d.usually(bias_shape, broadcastable(d, y.shape), wider, (*bias_shape, 1))
            y = d.either_way(
                d.usually("Add", "Sub") if choice == "bias" else "Mul", y, operand(d, shape)
            )
    return y


def linear(d, x):
    columns = d.pick(1, 3, 8, 17)
    if d.chance(0.6):
        x = with_rank(d, x, max(x.rank, 1))
        shape = d.usually((x.shape[-1], columns), x.shape[-1:], (2, x.shape[-1], columns))
        return epilogue(d, d.MatMul(x, operand(d, shape)), (columns,))
    x = with_rank(d, x, 2)
    flags = {"transA": d.usually(0, 1), "transB": d.pick(0, 1)}
    rows, depth = x.shape[::-1] if flags["transA"] else x.shape
    weights = operand(d, (columns, depth) if flags["transB"] else (depth, columns))
    bias = operand(d, d.usually((columns,), (), (rows, 1), (1, columns), (rows, columns)))
    factors = {"alpha": d.usually(1.0, 0.5), "beta": d.usually(1.0, 0.0, 2.0)}
    return epilogue(d, d.Gemm(x, weights, d.pick(bias, None), **flags, **factors), (columns,))


def window(d, spatial):
    def sizes(*choices):
        return [d.pick(*choices) for _ in range(spatial)]

    return {"kernel_shape": sizes(1, 2, 3, 3), "strides": sizes(1, 1, 2), "pads": sizes(0, 1) * 2}


def convolution(d, x):
    x = with_rank(d, x, d.pick(3, 4, 4, 4))
    spatial, channels = x.rank - 2, x.shape[1]
    if d.chance(0.3):
        margins = [d.usually(0, 1), d.usually(0, 1), *(d.usually(1, -1, 2) for _ in range(spatial))]
        value = d.usually(None, 0.0, 1.0)
        x = d.Pad(x, margins * 2, value, mode=d.usually("constant", "edge"))
        channels = x.shape[1]
    attributes = window(d, spatial)
    if d.chance(0.15):
        attributes.pop("pads")
        attributes["auto_pad"] = d.pick("SAME_UPPER", "SAME_LOWER", "VALID")
    groups = d.pick(1, 1, 1, channels)
    filters = groups * d.pick(1, 1, 2) if groups > 1 else d.pick(1, 4, 9, channels)
    op = d.pick("Conv", "Conv", "ConvTranspose")
    leading = (filters, channels // groups) if op == "Conv" else (channels, filters // groups)
    weights = operand(d, (*leading, *attributes["kernel_shape"]))
    y = d.node(op, x, weights, d.pick(None, operand(d, (filters,))), group=groups, **attributes)
    y = batch_norm(d, y) if d.chance(0.3) else y
    return epilogue(d, y, (filters,) + (1,) * spatial)


def batch_norm(d, x):
    scale, bias, mean = (operand(d, x.shape[1:2]) for _ in range(3))
    return d.BatchNormalization(
        x, scale, bias, mean, np.abs(d.noise(x.shape[1])) + 0.5, epsilon=0.1
    )


def group_norm(d, x):
    x = convolution(d, x) if d.chance(0.6) else with_rank(d, x, d.pick(3, 4))
    batch, channels = x.shape[:2]
    groups = d.pick(*(n for n in range(1, channels + 1) if channels % n == 0))
    sizes = d.usually([0, groups, -1], [1, groups, -1], [0, 2, -1], [batch, groups, 1, -1])
    parameters = (operand(d, (sizes[1],)) for _ in range(2))
    y = d.InstanceNormalization(d.Reshape(x, sizes), *parameters, epsilon=0.1)
    y = d.Reshape(y, d.usually(d.Shape(x), [batch, channels, -1], x.shape[::-1]))
    return epilogue(d, y, (channels,) + (1,) * (x.rank - 2))


def pool(d, x):
    x = with_rank(d, x, d.pick(3, 4, 4))
    choice = d.pick("MaxPool", "AveragePool", "GlobalAveragePool", "ReduceMean", "Resize")
    if choice == "ReduceMean":
        axes = d.usually(list(range(2, x.rank)), [-1], [1, 2], [-1, -2])
        return d.ReduceMean(x, axes, keepdims=d.pick(0, 1))
    if choice == "Resize":
        scales = np.array([1, d.usually(1, 2)] + [d.pick(1, 2, 1.5)] * (x.rank - 2), np.float32)
        return d.Resize(x, None, scales, mode=d.pick("nearest", "linear"))
    if choice == "GlobalAveragePool":
        return d.GlobalAveragePool(x)
    attributes = window(d, x.rank - 2) | {"ceil_mode": d.pick(0, 1)}
    attributes["kernel_shape"] = [size + 1 for size in attributes["kernel_shape"]]
    if choice == "AveragePool":
        attributes["count_include_pad"] = d.pick(0, 1)
    return d.node(choice, x, **attributes)


def attention(d, x):
    query = with_rank(d, x, d.pick(3, 4, 4))
    rows_first = query.rank == 4 and d.chance(0.6)
    query = d.Transpose(query, perm=d.usually([0, 2, 1, 3], [2, 0, 1, 3])) if rows_first else query
    *batch, queries, size = query.shape
    keys = d.pick(1, 2, 5, queries)

    def other(columns, transposed):
        shape = [*(d.usually(n, 1, 2) for n in batch), keys, columns]
        axes = list(range(len(shape)))
        stored = [0, 2, 1, 3] if rows_first else axes
        term = d.input(d.noise(*(shape[axis] for axis in stored)))
        wanted = [*axes[:-2], axes[-1], axes[-2]] if transposed else axes
        return d.Transpose(term, perm=[stored[axis] for axis in wanted])

    def maybe_scaled(term):
        return scaled(d, term, 0.6) if d.chance(0.4) else term

    scores = maybe_scaled(d.MatMul(maybe_scaled(query), maybe_scaled(other(size, True))))
    shape = d.usually(broadcastable(d, scores.shape), (2, 1, 1, 1), (2, 1, 1, 1, 1), (3, 1), (3,))
    hidden = d.random.random(shape) < 0.3
    fill = np.float32(d.pick(-3e38, -np.inf, -1e4, -1.0))
    guarded = d.chance(0.3) or fill == -np.inf
    if d.chance(0.4):
        scores = d.either_way(
            "Add", scores, d.input(np.where(hidden, max(fill, -30), 0).astype("f"))
        )
    elif d.chance(0.5):
        choices = (fill, scores) if d.chance(0.5) else (scores, fill)
        scores = d.Where(d.input(hidden), *choices)
    weights = d.Softmax(scores, axis=d.usually(-1, -2, 0, scores.rank - 1))
    if guarded:
        weights = d.Where(d.IsNaN(weights), scalar(d, d.usually(0, 0.5), weights), weights)
    y = d.MatMul(weights, maybe_scaled(other(d.pick(size, 3), False)))
    return d.Transpose(y, perm=d.usually([0, 2, 1, 3], [1, 0, 2, 3])) if y.rank == 4 else y


def size_of(d, x, axis):
    if d.chance(0.5):
        return d.Shape(x, start=axis, end=axis + 1)
    return d.Unsqueeze(d.Gather(d.Shape(x), np.int64(axis)), [0])


def reshape(d, x):
    x = with_rank(d, x, max(x.rank, 2))
    sizes = [size_of(d, x, axis) for axis in range(x.rank)]
    at = d.random.integers(x.rank - 1)
    change = d.pick("merge", "swap", "same", "insert")
    if change == "merge":
        sizes[at : at + 2] = [d.Mul(sizes[at], sizes[at + 1])]
    elif change == "swap":
        sizes[at : at + 2] = [sizes[at + 1], sizes[at]]
    elif change == "insert":
        sizes.insert(at, d.constant([1]))
    for index, size in enumerate(sizes):
        sizes[index] = d.pick(size, size, size, size.array, d.usually(size, [0], [-1]))
    if d.chance(0.4):
        sizes[d.random.integers(len(sizes))] = [-1]
    return d.Reshape(x, d.Concat(*sizes, axis=0), allowzero=d.pick(0, 1))


def flattened_transpose(d, x):
    x = with_rank(d, x, max(x.rank, 2))
    *stack, rows, columns = (size_of(d, x, axis) for axis in range(x.rank))
    flat = d.Reshape(x, d.Concat([-1], *d.usually((rows, columns), (columns, rows)), axis=0))
    flat = d.Transpose(flat, perm=d.usually([0, 2, 1], [2, 0, 1], [1, 0, 2]))
    sizes = (*d.usually(stack, stack[::-1]), *d.usually((columns, rows), (rows, columns)))
    return d.Reshape(flat, d.Concat(*sizes, axis=0))


def size_arithmetic(d, x):
    """A number that follows from sizes, through what inference tracks symbolically."""
    x = with_rank(d, x, max(x.rank, 1))
    value = size_of(d, x, d.random.integers(x.rank))
    for _ in range(d.random.integers(1, 5)):
        other = d.pick([1], [2], [-3], [7], size_of(d, x, d.random.integers(x.rank)))
        op = d.pick("Add", "Sub", "Mul", "Div", "Mod", "Min", "Max", "Equal", "Less")
        result = d.either_way(op, value, other)
        value = d.Where(result, value, [4]) if result.array.dtype == bool else result
    if d.chance(0.5):
        x = d.Slice(x, d.pick([0], value), d.pick([2**63 - 1], value, [-1]), [-1], d.pick([1], [2]))
    return d.Add(x, d.Tanh(d.Cast(d.Add(value, size_of(d, x, x.rank - 1)), to=TensorProto.FLOAT)))


def movement(d, x):
    x = with_rank(d, x, max(x.rank, 1))
    axis = int(d.random.integers(-x.rank, x.rank))
    choice = d.pick("transposes", "layout", "slice", "pad", "expand", "parts", "views", "softmax")
    if choice == "transposes":
        first = d.random.permutation(x.rank)
        second = d.pick(np.argsort(first), d.random.permutation(x.rank))
        return d.Transpose(d.Transpose(x, perm=first.tolist()), perm=second.tolist())
    if choice == "layout":
        last = x.rank - 1
        return d.Transpose(x, perm=d.pick([0, *range(2, x.rank), 1], [0, last, *range(1, last)]))
    if choice == "slice":
        start, end, step = d.pick((0, 2**63 - 1, 1), (-1, -(2**63), -1), (1, 99, 1), (0, 99, 2))
        return d.Slice(x, [start], [end], [axis], [step])
    if choice == "pad":
        return d.Pad(x, d.pick([0, 0], [1, -1], [0, 1]), None, [axis])
    if choice == "expand":
        return d.Expand(x, d.pick([1], [1] * (x.rank + 1), d.Shape(x), [2, *[1] * x.rank]))
    if choice == "parts":
        joined = d.Concat(x, d.pick(x, d.Relu(x), operand(d, x.shape)), axis=axis)
        return d.pick(joined, *d.Split(joined, axis=axis, num_outputs=2, outputs=2))
    if choice == "softmax":
        return d.Softmax(x, axis=axis)
    flat = d.Flatten(x, axis=axis)
    return d.Reshape(flat, d.pick([0, -1], [-1, 0], [-1], d.Shape(x)), allowzero=d.usually(0, 1))


def arithmetic(d, x):
    op = d.pick("Add", "Sub", "Mul", "Div", "Max")
    if d.chance(0.5):
        shape = d.usually(broadcastable(d, x.shape), (2, *x.shape), (1,) * (x.rank + 1))
        neutral = np.full(shape, d.usually(op in ("Mul", "Div"), 1, 2), np.float32)
        return d.node(op, x, neutral) if op == "Div" else d.either_way(op, x, neutral)
    earlier = d.pick(*(term for term in [x, *d.terms] if term.array.dtype == np.float32))
    other = d.pick(earlier, operand(d, broadcastable(d, x.shape)))
    return d.either_way("Sub" if op == "Div" else op, x, other)


def casts(d, x):
    """Roundings are steps, so they get an input of their own, which no rewrite can perturb."""
    value = d.input(3 * d.noise(*broadcastable(d, x.shape)))
    for _ in range(d.random.integers(1, 4)):
        types = (TensorProto.INT32, TensorProto.BOOL, TensorProto.FLOAT16, TensorProto.DOUBLE)
        value = d.Cast(value, to=d.pick(*types, TensorProto.FLOAT))
    return d.Add(x, d.Cast(value, to=TensorProto.FLOAT))


def branch(d, x):
    """Two motifs as the branches of an If, which read the outer graph's values and weights."""
    taken = d.chance(0.5)
    condition = d.pick(d.constant(np.bool_(taken)), d.input(np.bool_(taken)))
    graphs, results = [], []
    for _ in range(2):
        outer_nodes, outer_terms, d.nodes = d.nodes, list(d.terms), []
        try:
            results.append(d.Identity(d.pick(*MOTIFS)(d, x)))
            output = helper.make_empty_tensor_value_info(results[-1].name)
            graphs.append(helper.make_graph(d.nodes, "branch", [], [output]))
        finally:
            d.nodes, d.terms = outer_nodes, outer_terms
    y = type(x)(d.name(), results[0 if taken else 1].array)
    branches = {"then_branch": graphs[0], "else_branch": graphs[1]}
    d.nodes.append(helper.make_node("If", [condition.name], [y.name], **branches))
    return y


MOTIFS = (
    *(gelu, swish, activation, batch_norm, group_norm, pool, reshape),
    *(flattened_transpose, size_arithmetic, casts, branch),
    *(norm, linear, attention, movement, arithmetic) * 2,
    *(convolution,) * 3,
)
