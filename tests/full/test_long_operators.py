"""No operator goes 100 ms without a chance for Ctrl-C, even on a single line or plane."""

import numpy as np
import pytest
from long_work import PROMISE, deafness_of_run, noise, one_node, ones, recurrence

N = 32_000_000
SIDE = 4000


def line(op, *more, **options):
    return lambda: one_node(op, [noise(N), *more], **options)


def plane(op, *more, **options):
    return lambda: one_node(op, [noise(1, 1, SIDE, SIDE), *more], **options)


def shuffled(count):
    return np.random.default_rng(0).permutation(count)


def words(count):
    return np.array(["Some Words to Cut"] * count, object)


CASES = {
    "Pow": line("Pow", np.float32(1.7)),
    "Cast": line("Cast", to=17),
    "CumSum": line("CumSum", 0),
    "ReduceLogSumExp": line("ReduceLogSumExp"),
    "ReduceLogSumExp, columns": lambda: one_node("ReduceLogSumExp", [noise(N // 8, 8), [0]]),
    "Softmax": line("Softmax"),
    "LogSoftmax": line("LogSoftmax"),
    "Hardmax": line("Hardmax"),
    "ArgMax": line("ArgMax"),
    "LpNormalization": line("LpNormalization"),
    "LayerNormalization": lambda: one_node("LayerNormalization", [noise(N), ones(N)]),
    "TopK": line("TopK", [N // 8], outputs=2),
    "Unique": lambda: one_node("Unique", [noise(N // 8)], outputs=4, sorted=0),
    "NonZero": line("NonZero"),
    "Compress": lambda: one_node("Compress", [noise(N), noise(N) > 0.5]),
    "Gather": lambda: one_node("Gather", [noise(N // 2), shuffled(N // 2)]),
    "ScatterElements": lambda: one_node(
        "ScatterElements", [noise(N // 2), shuffled(N // 2), noise(N // 2)], reduction="add"
    ),
    "OneHot": lambda: one_node("OneHot", [np.arange(SIDE), SIDE, np.float32([0, 1])]),
    "Tile": lambda: one_node("Tile", [ones(3), [N]]),
    "Pad": lambda: one_node("Pad", [ones(3), [N, N]], mode="wrap"),
    "Transpose": plane("Transpose"),
    "DynamicQuantizeLinear": line("DynamicQuantizeLinear", outputs=3),
    "RandomNormalLike": line("RandomNormalLike"),
    "Multinomial": lambda: one_node("Multinomial", [ones(1, 1000)], sample_size=N // 4),
    "DFT": lambda: one_node("DFT", [noise(1, 1 << 22, 2)]),
    "DFT, prime length": lambda: one_node("DFT", [noise(1, 1_000_003, 2)]),
    "HannWindow": lambda: one_node("HannWindow", [N]),
    "Det": lambda: one_node("Det", [noise(1500, 1500)]),
    "Einsum": lambda: one_node("Einsum", [noise(400, 400)] * 3, equation="ij,jk,ki->"),
    "MatMul, deep": lambda: one_node("MatMul", [ones(200, 200_000), ones(200_000, 190)]),
    "MatMul, deep, by weights": lambda: one_node(
        "MatMul", [ones(200, 200_000), ones(200_000, 190)], [1]
    ),
    "MatMul, float64": lambda: one_node(
        "MatMul", [ones(64, 200_000, dtype=float), ones(200_000, 128, dtype=float)]
    ),
    "MatMulInteger": lambda: one_node("MatMulInteger", [ones(2, SIDE, SIDE, dtype=np.uint8)] * 2),
    "Conv, depthwise": plane("Conv", ones(1, 1, 31, 31), constant=[1]),
    "Conv, 3-D": lambda: one_node("Conv", [ones(1, 1, 80, 80, 80), ones(1, 1, 40, 40, 40)], [1]),
    "Conv, Winograd": lambda: one_node("Conv", [ones(1, 128, 500, 500), ones(128, 128, 3, 3)], [1]),
    "ConvTranspose": lambda: one_node(
        "ConvTranspose", [ones(1, 1, 500, 500), ones(1, 1, 15, 15)], [1]
    ),
    "MaxPool": plane("MaxPool", kernel_shape=[300, 300]),
    "LpPool": plane("LpPool", kernel_shape=[300, 300], p=3),
    "GlobalLpPool": plane("GlobalLpPool", p=3),
    "InstanceNormalization": plane("InstanceNormalization", ones(1), ones(1)),
    "LRN": plane("LRN", size=3, beta=0.6),
    "Resize": plane(
        "Resize", np.float32([]), np.float32([1, 1, 0.001, 0.001]), mode="cubic", antialias=1
    ),
    "GridSample": plane("GridSample", noise(1, 2000, 2000, 2), mode="cubic"),
    "RoiAlign": plane(
        "RoiAlign", np.float32([[0, 0, SIDE, SIDE]]), [0], output_height=4, output_width=4
    ),
    "NonMaxSuppression": lambda: one_node(
        "NonMaxSuppression", [noise(1, 100_000, 4), noise(1, 1, 100_000), N, np.float32(0.99)]
    ),
    "GRU": lambda: recurrence("GRU", 3, 400_000, 8),
    "StringNormalizer": lambda: one_node(
        "StringNormalizer", [words(300_000)], case_change_action="UPPER"
    ),
    "StringSplit": lambda: one_node("StringSplit", [words(100_000)], outputs=2),
}


@pytest.mark.parametrize("name", CASES)
def test_it_listens(name):
    assert deafness_of_run(*CASES[name](), enough=0.6) < PROMISE
