"""Models with the structure of real ones, and ways to look at the process that runs them."""

import os
import time
from pathlib import Path

import ferrule
import numpy as np
from harness import make_model
from onnx import helper


class Sketch:
    """Collects nodes, and seeded weights."""

    def __init__(self):
        self.nodes, self.weights = [], {}
        self.random = np.random.default_rng(0)

    def constant(self, array):
        name = f"constant{len(self.weights)}"
        self.weights[name] = np.asarray(array)
        return name

    def weight(self, *shape, fan_in=1):
        return self.constant(self.random.standard_normal(shape, np.float32) / fan_in**0.5)

    def add(self, op, *inputs, **attributes):
        name = f"value{len(self.nodes)}"
        self.nodes.append(helper.make_node(op, inputs, [name], name=name, **attributes))
        return name

    def convolve(self, x, channels, filters, size, stride=1, group=1):
        shape = (filters, channels // group, size, size)
        weights = self.weight(*shape, fan_in=int(np.prod(shape[1:])))
        settings = {"pads": [size // 2] * 4, "strides": [stride] * 2, "group": group}
        return self.add("Conv", x, weights, self.weight(filters), **settings)

    def linear(self, x, depth, columns):
        product = self.add("MatMul", x, self.weight(depth, columns, fan_in=depth))
        return self.add("Add", product, self.weight(columns))

    def model(self, feeds, *outputs):
        model = make_model(self.nodes, feeds, outputs, self.weights)
        for port in model.graph.input:
            port.type.tensor_type.shape.dim[0].dim_param = "batch"
        return model, feeds


def convolutional_network():
    """A stem, a residual block, an inverted bottleneck, an inception block and a classifier."""
    s = Sketch()
    x = s.add("Relu", s.convolve("x", 3, 32, 7, stride=2))
    x = s.add("MaxPool", x, kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4)
    inner = s.convolve(s.add("Relu", s.convolve(x, 32, 32, 3)), 32, 32, 3)
    x = s.add("Relu", s.add("Add", x, inner))
    wide = s.add("HardSwish", s.convolve(x, 32, 96, 1))
    wide = s.add("HardSwish", s.convolve(wide, 96, 96, 3, group=96))
    gate = s.add("Sigmoid", s.convolve(s.add("GlobalAveragePool", wide), 96, 96, 1))
    x = s.convolve(s.add("Mul", wide, gate), 96, 32, 1)
    pooled = s.add("AveragePool", x, kernel_shape=[3, 3], pads=[1] * 4)
    branches = [s.convolve(source, 32, 16, size) for source, size in ((x, 3), (x, 3), (pooled, 1))]
    x = s.add("Flatten", s.add("GlobalAveragePool", s.add("Concat", *branches, axis=1)))
    scores = s.add("Softmax", s.add("Gemm", x, s.weight(10, 48, fan_in=48), s.weight(10), transB=1))
    return s.model({"x": s.random.standard_normal((1, 3, 96, 96), np.float32)}, scores)


def transformer(width=128, heads=4, layers=2, tokens=32):
    """BERT as PyTorch exports it, with sizes that come from Shape and a mask for padding."""
    s = Sketch()

    def normalize(x):
        return s.add("LayerNormalization", x, s.weight(width), s.weight(width))

    x = s.add("Add", s.add("Gather", s.weight(200, width), "ids"), s.weight(tokens, width))
    x = normalize(x)
    hidden = s.add("Sub", s.constant(np.float32(1)), s.add("Cast", "mask", to=1))
    bias = s.add(
        "Mul", s.add("Unsqueeze", hidden, s.constant([1, 2])), s.constant(np.float32(-1e4))
    )
    sizes = s.add("Shape", "ids")
    split = s.add("Concat", sizes, s.constant([heads, width // heads]), axis=0)
    joined = s.add("Concat", sizes, s.constant([width]), axis=0)
    for _ in range(layers):
        query, key, value = (
            s.add("Transpose", s.add("Reshape", s.linear(x, width, width), split), perm=order)
            for order in ([0, 2, 1, 3], [0, 2, 3, 1], [0, 2, 1, 3])
        )
        scale = s.constant(np.float32((width // heads) ** 0.5))
        scores = s.add("Add", s.add("Div", s.add("MatMul", query, key), scale), bias)
        mixed = s.add(
            "Transpose", s.add("MatMul", s.add("Softmax", scores), value), perm=[0, 2, 1, 3]
        )
        x = normalize(s.add("Add", x, s.linear(s.add("Reshape", mixed, joined), width, width)))
        inner = s.add("Gelu", s.linear(x, width, 4 * width))
        x = normalize(s.add("Add", x, s.linear(inner, 4 * width, width)))
    mask = (np.arange(tokens) < tokens - 3).astype(np.int64)[None]
    return s.model({"ids": s.random.integers(0, 200, (1, tokens)), "mask": mask}, x)


def dense_layers(width=1024, layers=4):
    """Nearly all weights: 4 MiB for each layer of width 1024."""
    s, x = Sketch(), "x"
    for _ in range(layers):
        x = s.add("Tanh", s.add("MatMul", x, s.weight(width, width, fan_in=width)))
    return s.model({"x": s.random.standard_normal((4, width), np.float32)}, x)


def spreading(megabytes):
    """Takes a MiB of scratch for each element of its input, which it returns."""
    s = Sketch()
    spread = s.add("Expand", "x", s.constant([1, 1 << 18]))
    y = s.add("ReduceMax", spread, s.constant([1]))
    return s.model({"x": np.arange(megabytes, dtype=np.float32)[:, None]}, y)


def session_of(model, environment=None, entries=None, **settings):
    options = ferrule.SessionOptions()
    options.environment = environment
    for name, value in settings.items():
        setattr(options, name, value)
    for key, value in (entries or {}).items():
        options.add_session_config_entry(key, value)
    return ferrule.InferenceSession(
        model if isinstance(model, bytes) else model.SerializeToString(), options
    )


def _of_task(task, file):
    try:
        return Path(f"/proc/self/task/{task}/{file}").read_text()
    except (FileNotFoundError, ProcessLookupError):
        return ""


def tasks():
    return set(map(int, os.listdir("/proc/self/task")))


def workers(count, others=frozenset()):
    """The threads named "ferrule" that are not among `others`, of which there should be `count`."""

    def found():
        return {task for task in tasks() - others if _of_task(task, "comm") == "ferrule\n"}

    wait_until(lambda: len(found()) == count)
    return found()


def cpu_nanoseconds(task):
    return int(_of_task(task, "schedstat").split()[0])


def is_asleep(task):
    return _of_task(task, "stat").rpartition(")")[2].split()[0] == "S"


def megabytes(field):
    """A field of smaps_rollup, such as Rss."""
    lines = Path("/proc/self/smaps_rollup").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith(f"{field}:")) / 1024


def wait_until(condition):
    """For far longer than a loaded machine needs."""
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.002)


def takes_part(threads, run):
    """Calls `run` until each of `threads` has used two milliseconds more."""
    before = {thread: cpu_nanoseconds(thread) for thread in threads}
    wait_until(lambda: run() and all(cpu_nanoseconds(t) > before[t] + 2e6 for t in threads))
