"""Trainable rows that grow in blocks."""

import math
from typing import cast

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import embedding

from functorial.core import ragged
from functorial.core.noise import gaussian
from functorial.core.plan import Ints
from functorial.core.spans import MISSING, Spans, worth_compiling

__all__ = ["MISSING", "Table"]


class Table(nn.Module):
    """Rows of one width. Each `append` is a new parameter, so none is ever replaced or resized.

    >>> table = Table(2)
    >>> table.append(torch.ones(1, 2)), table(np.array([0, MISSING])).tolist()
    (0, [[1.0, 1.0], [0.0, 0.0]])
    """

    _like: Tensor
    learning_rate: float

    def __init__(self, width: int, settling: float = math.inf, quiet: bool = False) -> None:
        super().__init__()
        self.width = width
        self.settling = settling
        """The number of updates after which training slows a row down."""
        self.quiet = quiet
        """Whether it goes without training noise."""
        self.late = False
        """Whether it waits out a `Recipe`'s first stage."""
        self.still = False
        """Whether it is doing so now. The training loop sets this."""
        self.sparse = False
        """Whether gradients hold only the rows that were read. The training loop sets this."""
        self.noise: tuple[float, int] | None = None
        """The size and the choice of noise on rows as they are read. The loop sets this too."""
        self.rows = 0
        self.register_buffer("_like", torch.empty(0), persistent=False)

    def append(self, rows: Tensor) -> int:
        """Add rows, and return the number of the first."""
        if len(rows):
            self.register_parameter(str(len(self._parameters)), nn.Parameter(rows.to(self._like)))
            self.rows += len(rows)
        return self.rows - len(rows)

    @property
    def _blocks(self) -> list[Tensor]:
        return cast(list[Tensor], list(self._parameters.values()))

    def forward(self, rows: Ints) -> Tensor:
        """These rows, and zeros for the `MISSING` ones."""
        parts, first = [], 0
        for block in self._blocks:
            inside = (first <= rows) & (rows < first + len(block))
            if len(rows) and inside.all():
                return self._read(block, rows, first)
            if inside.any():
                parts.append((inside.nonzero()[0], self._read(block, rows[inside], first)))
            first += len(block)
        result = self._like.new_zeros(len(rows), self.width)
        for places, found in parts:
            result.index_copy_(0, self._index(places), found)
        return result

    def _read(self, block: Tensor, rows: Ints, first: int) -> Tensor:
        """These rows, from the block that starts at the row ``first``."""
        found = self._select(block, self._index(rows - first))
        if not self.noise or self.quiet:
            return found
        size, choice = self.noise
        return found.add(gaussian(rows, found, choice), alpha=size)

    def spans(self, firsts: Ints, counts: Ints) -> Tensor:
        """``counts`` rows from each of ``firsts``, end to end; zeros for a missing first."""
        blocks = self._blocks
        as_they_are = len(blocks) == 1 and not (self.sparse or self.still or self.noise)
        if as_they_are and worth_compiling(blocks[0], counts.sum()):
            return Spans.apply(blocks[0], firsts, counts)
        rows = ragged.ranges(np.where(firsts == MISSING, -counts, firsts), counts)
        return self(np.maximum(rows, MISSING))

    def _select(self, block: Tensor, index: Tensor) -> Tensor:
        if self.still:
            return block.detach().index_select(0, index)
        if self.sparse:
            return embedding(index, block, sparse=True)
        if worth_compiling(block):  # for its gradient alone
            return Spans.apply(block, index.numpy(), np.ones(len(index), np.int64))
        return block.index_select(0, index)

    def _index(self, numbers: Ints) -> Tensor:
        return torch.as_tensor(numbers, device=self._like.device)
