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
from functorial.core.table import MISSING, Table

MAX_GATED = 4096  # entries in a tensor
WIDEST_OPENING = 2.0
Shape = tuple[int, ...]


class _Patterns(NamedTuple):
    """For each entry of a tensor off its copy tensor's diagonal."""

    positions: Ints
    gates: Ints
    """The number of its gate: one for each set of axes that disagree."""
    disagreeing: np.ndarray
    """How many axes those are."""
    shares: np.ndarray
    """The part of the gate's weight that it gets."""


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
    _, gates = np.unique(codes.min(axis=1)[positions], return_inverse=True)
    others = np.where(nearest[positions], sizes - 1, 1).prod(axis=1)
    return _Patterns(positions, gates, nearest[positions].sum(axis=1), 1 / others)


class Gates(nn.Module):
    """The gates of many tensors. One that opens n wires starts at the weight ``leak`` to the n."""

    def __init__(self, leak: float) -> None:
        super().__init__()
        self.leak = leak
        self.table = Table(1, quiet=True)
        self.table.learning_rate = 0.025

    def grow(self, shapes: list[Shape]) -> list[int]:
        """Add the gates of tensors of these shapes, and return the first row of each."""
        counts = np.array([patterns(shape).gates.max(initial=-1) + 1 for shape in shapes], np.int64)
        first = self.table.append(torch.zeros(counts.sum() if self.leak else 0, 1))
        return (first + ragged.starts(counts)).tolist()

    def forward(self, flat: Tensor, starts: Ints, shapes: list[Shape], firsts: Ints) -> Tensor:
        """Add their gates, from the rows ``firsts``, to the tensors at ``starts`` in ``flat``."""
        if not self.leak:
            return flat
        each = [patterns(shape) for shape in shapes]
        counts = [len(own.positions) for own in each]
        positions, gates, disagreeing, shares = map(np.concatenate, zip(*each, strict=True))
        firsts = firsts.repeat(counts)
        learnt = self.table(np.where(firsts == MISSING, MISSING, firsts + gates))[:, 0]
        start = flat.new_tensor(self.leak**disagreeing / WIDEST_OPENING).logit()
        weights = flat.new_tensor(WIDEST_OPENING * shares) * (start + learnt).sigmoid()
        places = torch.as_tensor(starts.repeat(counts) + positions, device=flat.device)
        return flat.index_add(0, places, weights)
