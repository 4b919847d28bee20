"""The decoders against enumeration."""

from itertools import combinations, product

import numpy as np
import pytest

from functorial.english.decoding import best_arcs, best_spans


def cross(one, other):
    (a, b), (c, d) = sorted([sorted(one), sorted(other)])
    return a < c < b < d


def projective_trees(n):
    for heads in product(range(n + 1), repeat=n):
        arcs = list(enumerate(heads, 1))
        ancestors = list(heads)
        for _ in range(n):
            ancestors = [word and heads[word - 1] for word in ancestors]
        is_tree = heads.count(0) == 1 and not any(ancestors)
        if is_tree and not any(cross(*pair) for pair in combinations(arcs, 2)):
            yield arcs


def bracketings(n):
    parts = [(i, j) for i in range(1, n + 1) for j in range(i, n + 1) if (i, j) != (1, n)]
    for size in range(len(parts) + 1):
        for spans in combinations(parts, size):
            if not any(cross((a, b + 1), (c, d + 1)) for (a, b), (c, d) in combinations(spans, 2)):
                yield sorted([(1, n), *spans], key=lambda span: (span[0], -span[1]))


@pytest.mark.parametrize("n", range(1, 6))
@pytest.mark.parametrize(
    ("decode", "enumerate_"), [(best_arcs, projective_trees), (best_spans, bracketings)]
)
def test_the_decoder_finds_the_best_structure(decode, enumerate_, n):
    candidates = list(enumerate_(n))
    for scores in np.random.default_rng(n).normal(size=(20, n + 1, n + 1)).astype(np.float32):
        before, table = scores.copy(), scores.tolist()
        best = max(candidates, key=lambda pairs: sum(table[i][j] for i, j in pairs))
        assert list(map(tuple, decode(scores).tolist())) == best
        assert (scores == before).all()


@pytest.mark.parametrize("decode", [best_arcs, best_spans])
def test_python_and_numba_break_ties_and_round_alike(decode, monkeypatch):
    monkeypatch.setattr("functorial.jit._ExactKernel.patience", 0)
    for scores in np.random.default_rng(0).integers(-3, 4, (50, 12, 12)).astype(np.float32) / 10:
        assert decode(scores).tolist() == decode.__wrapped__(scores).tolist()
