"""Gates: how much of what its wires carry a type lets through.

A diagram of copy tensors is a bag of words, since every wire must agree with every other. A gate
gives some weight to the entries in which certain wires disagree with the rest. That weakens what
comes along those wires, and past a weight of 1 reverses it. A gate treats all of a wire's values
alike, so it cannot favour a class, and a few thousand sentences are enough to learn it.
"""

from functools import lru_cache
from math import prod
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from functorial.core import ragged
from functorial.core.plan import Ints
from functorial.core.scratch import Numbering
from functorial.core.table import Table

MAX_GATED = 4096  # entries in a tensor
WIDEST_OPENING = 2.0
Shape = tuple[int, ...]


class _Patterns(NamedTuple):
    """The gates of a tensor: one for each set of axes that may disagree with the rest."""

    positions: Ints
    """[entries]: those off the copy tensor's diagonal."""
    gates: Ints
    """[entries]: the gate of each."""
    disagreeing: np.ndarray
    """[gates]: how many axes it opens."""
    shares: np.ndarray
    """[gates]: the part of its weight that each of its entries gets."""


@lru_cache(maxsize=1024)
def patterns(shape: Shape) -> _Patterns:
    """An entry is compared with the diagonal entry that it has most in common with.

    >>> patterns((2, 2, 2)).positions.tolist(), patterns((2, 2, 2)).gates.tolist()
    ([1, 2, 3, 4, 5, 6], [2, 1, 0, 0, 1, 2])
    """
    if len(shape) < 2 or prod(shape) > MAX_GATED:
        return _Patterns(*np.zeros((2, 0), np.int64), *np.zeros((2, 0)))
    sizes, entries = np.array(shape), np.indices(shape).reshape(len(shape), -1).T
    diagonal = np.arange(max(shape))[:, None] % sizes
    differs = entries[:, None] != diagonal  # [entries, diagonal entries, axes]
    # The fewest axes first; of equally many, a choice that depends on the axes alone.
    codes = differs @ (2 ** len(shape) + 2 ** np.arange(len(shape)))
    nearest = differs[np.arange(len(entries)), codes.argmin(axis=1)]
    positions = np.flatnonzero(nearest.any(axis=1))
    code = codes.min(axis=1)[positions]
    _, examples, gates = np.unique(code, return_index=True, return_inverse=True)
    opened = nearest[positions[examples]]  # [gates, axes]
    return _Patterns(
        positions, gates, opened.sum(axis=1), 1 / np.where(opened, sizes - 1, 1).prod(1)
    )


class Catalogue(Numbering[Shape]):
    """Some shapes, with their patterns end to end."""

    def __init__(self) -> None:
        super().__init__()
        self._spans, self._patterns = np.zeros((0, 4), np.int64), patterns(())

    def laid_out(self) -> tuple[Ints, _Patterns]:
        """For each shape, its first entry, their number, its first gate and their number; and
        the patterns that those are counted in."""
        if len(self._spans) < len(self):
            each = list(map(patterns, self.things))
            sizes, counts = np.array([(len(own.positions), len(own.shares)) for own in each]).T
            firsts = ragged.starts(sizes), ragged.starts(counts)
            self._spans = np.column_stack([firsts[0], sizes, firsts[1], counts])
            self._patterns = _Patterns(*map(np.concatenate, zip(*each, strict=True)))
        return self._spans, self._patterns


class Gates(nn.Module):
    """The gates of many tensors. One that opens n wires starts at the weight ``leak`` to the n."""

    def __init__(self, leak: float) -> None:
        super().__init__()
        self.leak = leak
        self.table = Table(1, quiet=True)
        self.table.learning_rate = 0.025

    def grow(self, shapes: list[Shape]) -> list[int]:
        """Add the gates of tensors of these shapes, and return the first row of each."""
        counts = np.array([len(patterns(shape).shares) for shape in shapes], np.int64)
        first = self.table.append(torch.zeros(counts.sum() if self.leak else 0, 1))
        return (first + ragged.starts(counts)).tolist()

    def forward(
        self, flat: Tensor, starts: Ints, firsts: Ints, shapes: Ints, catalogue: Catalogue
    ) -> Tensor:
        """Add their gates, from the rows ``firsts``, to the tensors at ``starts`` in ``flat``.

        ``shapes`` are their numbers in the catalogue.
        """
        if not self.leak:
            return flat
        spans, known = catalogue.laid_out()
        first_entries, sizes, first_gates, counts = spans[shapes].T
        gates = ragged.ranges(first_gates, counts)
        opened = self.leak ** known.disagreeing[gates] / WIDEST_OPENING
        start, widest = flat.new_tensor(
            np.array([np.log(opened / (1 - opened)), WIDEST_OPENING * known.shares[gates]])
        )
        weights = widest * (start + self.table.spans(firsts, counts).flatten()).sigmoid()
        places = ragged.shifted(known.positions, first_entries, sizes, starts)
        sources = ragged.shifted(known.gates, first_entries, sizes, ragged.starts(counts))
        into, picked = (torch.as_tensor(i, device=flat.device) for i in (places, sources))
        return flat.index_add(0, into, weights.index_select(0, picked))
