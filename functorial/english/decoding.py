"""The best dependency tree and the best bracketing of a sentence, by dynamic programming.

Both return what they chose as pairs of words, numbered from 1 with 0 for the root. They are
written with scalars alone, since Numba takes seconds to compile array expressions.
"""

import numpy as np
from numpy.typing import NDArray

from functorial.jit import exact_kernel

Scores = NDArray[np.float32]
Pairs = NDArray[np.int64]


def best_arcs(scores: Scores) -> Pairs:
    """The (dependent, head) pairs of the projective tree with one root and the highest score.

    `scores[d, h]` is the score of giving word `d` the head `h`.

    >>> best_arcs(np.array([[0, 0, 0], [1, 0, 5], [2, 3, 0]], dtype=np.float32)).tolist()
    [[1, 2], [2, 0]]
    """
    size = len(scores)
    chart = np.zeros((2, size, size), np.float32)
    splits = np.zeros((2, size, size), np.int64)
    _eisner(np.ascontiguousarray(scores), chart, splits)
    root = 1 + int((chart[0, 1:, 1] + chart[0, 1:, -1] + scores[1:, 0]).argmax())
    arcs, waiting = [(root, 0)], [(root, 1), (root, size - 1)]
    while waiting:
        head, end = waiting.pop()
        if head != end:
            dependent = splits.item(0, head, end)
            last = splits.item(1, head, dependent)
            arcs.append((dependent, head))
            left, right = sorted((head, dependent))
            waiting += (dependent, end), (left, last), (right, last + 1)
    return np.array(sorted(arcs), np.int64)


@exact_kernel
def _eisner(scores: Scores, chart: Scores, splits: Pairs) -> None:
    """Fill Eisner's chart, noting where the best item of each cell splits.

    `chart[0, h, e]` is the best subtree of `h` that covers the words from `h` to `e`, and
    `chart[1, h, d]` the best way to cover the words from `h` to `d` under an arc between them.
    """
    size = len(scores)
    for width in range(1, size):
        for i in range(1, size - width):
            j = i + width
            best, split = -np.inf, i
            for k in range(i, j):
                if chart[0, i, k] + chart[0, j, k + 1] > best:
                    best, split = chart[0, i, k] + chart[0, j, k + 1], k
            for head, end in ((i, j), (j, i)):
                chart[1, head, end], splits[1, head, end] = best + scores[end, head], split
                chart[0, head, end], splits[0, head, end] = -np.inf, end
                for k in range(i + (head == i), j + (head == i)):
                    if chart[1, head, k] + chart[0, k, end] > chart[0, head, end]:
                        chart[0, head, end] = chart[1, head, k] + chart[0, k, end]
                        splits[0, head, end] = k


def best_spans(scores: Scores) -> Pairs:
    """The (first, last) pairs of the bracketing with the highest score, in preorder.

    `scores[i, j]` is the score of a bracket around the words `i` to `j`. The whole sentence
    always has one.

    >>> scores = np.full((4, 4), -1, dtype=np.float32)
    >>> scores[1, 2], scores[2, 3] = 1, 2
    >>> best_spans(scores).tolist()
    [[1, 3], [2, 3]]
    """
    size = len(scores)
    splits = np.zeros((size, size), np.int64)
    _cky(np.maximum(scores, 0), splits)
    spans: list[tuple[int, int]] = []
    waiting = [(1, size - 1)]
    while waiting:
        first, last = waiting.pop()
        if not spans or scores.item(first, last) > 0:
            spans.append((first, last))
        if first < last:
            split = splits.item(first, last)
            waiting += (split + 1, last), (first, split)
    return np.array(spans, np.int64)


@exact_kernel
def _cky(chart: Scores, splits: Pairs) -> None:
    """Add to each span's score that of the best binary tree below it, noting where it splits."""
    size = len(chart)
    for width in range(1, size):
        for i in range(1, size - width):
            j = i + width
            best, splits[i, j] = -np.inf, i
            for k in range(i, j):
                if chart[i, k] + chart[k + 1, j] > best:
                    best, splits[i, j] = chart[i, k] + chart[k + 1, j], k
            chart[i, j] += best
