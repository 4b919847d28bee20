"""The best dependency tree and the best bracketing of a sentence, by dynamic programming.

Both return what they chose as pairs of words, numbered from 1 with 0 for the root. They are
written with scalars alone, since Numba takes seconds to compile array expressions.
"""

import numpy as np
from numpy.typing import NDArray

from functorial.jit import exact_kernel

Scores = NDArray[np.float32]
Pairs = NDArray[np.int64]


@exact_kernel
def best_arcs(scores: Scores) -> Pairs:
    """The (dependent, head) pairs of the projective tree with one root and the highest score.

    `scores[d, h]` is the score of giving word `d` the head `h`. This is Eisner's algorithm.

    >>> best_arcs(np.array([[0, 0, 0], [1, 0, 5], [2, 3, 0]], dtype=np.float32)).tolist()
    [[1, 2], [2, 0]]
    """
    size = len(scores)
    # [h, e]: the best subtree of h that covers the words from h to e, and h's last dependent in it.
    subtrees, lasts = np.zeros((size, size), np.float32), np.zeros((size, size), np.int64)
    # [h, d]: the best cover of the words from h to d under their arc, and where its left part ends.
    covers, splits = np.zeros((size, size), np.float32), np.zeros((size, size), np.int64)
    for width in range(1, size):
        for i in range(1, size - width):
            j = i + width
            best, split = np.float32(-np.inf), i
            for k in range(i, j):
                if subtrees[i, k] + subtrees[j, k + 1] > best:
                    best, split = subtrees[i, k] + subtrees[j, k + 1], k
            covers[i, j], covers[j, i] = best + scores[j, i], best + scores[i, j]
            splits[i, j] = splits[j, i] = split
            for head, end, first in ((i, j, i + 1), (j, i, i)):
                best, last = np.float32(-np.inf), end
                for k in range(first, first + width):
                    if covers[head, k] + subtrees[k, end] > best:
                        best, last = covers[head, k] + subtrees[k, end], k
                subtrees[head, end], lasts[head, end] = best, last

    best, root = np.float32(-np.inf), 1
    for word in range(1, size):
        total = subtrees[word, 1] + subtrees[word, size - 1] + scores[word, 0]
        if total > best:
            best, root = total, word

    arcs = np.zeros((size - 1, 2), np.int64)
    arcs[root - 1, 0] = root
    waiting = [(root, 1), (root, size - 1)]
    while waiting:
        head, end = waiting.pop()
        if head != end:
            dependent = lasts[head, end]
            arcs[dependent - 1, 0], arcs[dependent - 1, 1] = dependent, head
            waiting.append((dependent, end))
            waiting.append((min(head, dependent), splits[head, dependent]))
            waiting.append((max(head, dependent), splits[head, dependent] + 1))
    return arcs


@exact_kernel
def best_spans(scores: Scores) -> Pairs:
    """The (first, last) pairs of the bracketing with the highest score, in preorder.

    `scores[i, j]` is the score of a bracket around the words `i` to `j`. The whole sentence
    always has one. This is the CKY algorithm.

    >>> scores = np.full((4, 4), -1, dtype=np.float32)
    >>> scores[1, 2], scores[2, 3] = 1, 2
    >>> best_spans(scores).tolist()
    [[1, 3], [2, 3]]
    """
    size = len(scores)
    # [i, j]: the best binary tree over the words from i to j, and where its left part ends.
    trees, splits = np.zeros((size, size), np.float32), np.zeros((size, size), np.int64)
    for width in range(size):
        for i in range(1, size - width):
            j = i + width
            best, split = np.float32(0), i
            for k in range(i, j):
                if trees[i, k] + trees[k + 1, j] > best:
                    best, split = trees[i, k] + trees[k + 1, j], k
            trees[i, j], splits[i, j] = best + max(scores[i, j], np.float32(0)), split

    spans, count = np.zeros((2 * size, 2), np.int64), 0
    waiting = [(1, size - 1)]
    while waiting:
        first, last = waiting.pop()
        if count == 0 or scores[first, last] > 0:
            spans[count, 0], spans[count, 1] = first, last
            count += 1
        if first < last:
            waiting.append((splits[first, last] + 1, last))
            waiting.append((first, splits[first, last]))
    return spans[:count]
