"""Compares the optimised CPU provider with `reference` on seeded random graphs.

PYTHONPATH=build/dev/python:tests python tests/optimize/random_graphs.py --minutes 20
"""

import argparse
import itertools
import time

import numpy as np
from draft import Draft
from ferrule import errors
from harness import load
from motifs import MOTIFS

REJECTED = (errors.InvalidArgument, errors.InvalidGraph)

# Of the largest value in the graph, since a sum that cancels keeps the error of its terms.
TOLERANCE = 1e-4


def is_tame(term):
    array = term.array
    return 0 < array.size <= 4096 and array.ndim <= 5 and np.all(np.abs(array) < 30)


def random_graph(seed):
    d = Draft(seed)
    x = d.input(d.noise(*(d.pick(1, 2, 3, 4, 5, 8) for _ in range(d.pick(1, 2, 3, 4, 4, 4)))))
    for _ in range(d.random.integers(1, 7)):
        node_count, term_count = len(d.nodes), len(d.terms)
        try:
            y = d.pick(*MOTIFS)(d, x)
        except (*REJECTED, IndexError):
            y = None
        if y is not None and is_tame(y):
            x = y
        else:
            del d.nodes[node_count:], d.terms[term_count:]
    # A value that is needed elsewhere must survive the fusion of its readers.
    also = [term for term in d.terms if d.chance(0.04)]
    return d, d.model(d.Identity(x), *also, symbolic=d.chance(0.6))


def resized_feeds(d):
    """Inputs in which one size has become another, in all of them or only in some."""
    old, new = d.pick(1, 2, 3, 4, 5, 8), d.pick(0, 1, 1, 2, 6)
    share = d.pick(1, 1, 0.5)

    def resized(array):
        return np.resize(array, [new if n == old and d.chance(share) else n for n in array.shape])

    return {name: resized(array) for name, array in d.feeds.items()}


def assert_close(actual, expected, scale):
    assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
    if expected.dtype.kind == "f":
        np.testing.assert_allclose(actual, expected, rtol=TOLERANCE, atol=TOLERANCE * scale)
    else:
        np.testing.assert_array_equal(actual, expected)


def check_seed(seed):
    d, model = random_graph(seed)
    scale = max([1] + [np.abs(term.array).max() for term in d.terms if is_tame(term)])
    reference, optimised = load(model, "reference"), load(model, "cpu")
    for feeds in (d.feeds, resized_feeds(d), resized_feeds(d)):
        try:
            expected = reference.run(None, feeds)
        except REJECTED:
            assert feeds is not d.feeds
            continue
        for actual, wanted in zip(optimised.run(None, feeds), expected, strict=True):
            assert_close(actual, wanted, scale)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=20)
    parser.add_argument("--first-seed", type=int, default=0)
    arguments = parser.parse_args()
    deadline = time.monotonic() + 60 * arguments.minutes
    failures = 0
    for seed in itertools.count(arguments.first_seed):
        if time.monotonic() > deadline:
            break
        try:
            check_seed(seed)
        except Exception as error:
            failures += 1
            print(f"seed {seed}: {error!r:.300}", flush=True)
    print(f"{seed - arguments.first_seed - failures} passed, {failures} failed")
    return 1 if failures else 0


if __name__ == "__main__":
    raise SystemExit(main())
