"""Encoding matrices: for each type, a trainable row for each of its words.

Random tensors do not learn on real text, because a long product of them passes nothing on.
So a row is the sum of three parts, of which only the last is the word's alone at this type:

- a tensor shared by the words of the type, which starts as the copy tensor;
- a vector that the word shares among its types, added along that tensor's diagonal;
- the entry's own tensor.

An unseen word therefore means what its type's words have in common, and a known word at an
unseen type is the copy tensor plus its vector.
"""

from collections.abc import Sequence
from dataclasses import replace
from math import prod

import numpy as np
import torch
from torch import Tensor

from functorial.core import Arrows, Hints, Network, Recipe, ragged
from functorial.core.arrows import Dims
from functorial.core.embedding import Embedding
from functorial.core.memory import shortfall
from functorial.core.plan import Ints
from functorial.core.scratch import Memo, Numbering
from functorial.core.table import MISSING, Table
from functorial.core.vectors import Source
from functorial.errors import FunctorialError
from functorial.syntax import Box
from functorial.tensor.forms import FORMS, copy_positions

CHUNK = 8  # tensors of all sizes share a table by taking whole rows of this width
HUGE = 2**59  # stands for any larger size, which is refused before it is used
REMEDY = "factorise it with form='cp' or 'spider', or choose smaller dimensions"
SPREAD = 0.003  # of new weights: enough to break the copy tensor's symmetry
HOLES = Recipe(least_steps=600, least_rate=0.05, prior=0.25, noise=0.15)


class EncodingMatrices(Arrows):
    """The default arrow map. A box of over ``max_dense`` entries is factorised in its ``form``."""

    learning_rate = 0.001
    hints = Hints(holes=HOLES, few_holes=replace(HOLES, least_rate=0.1))

    def __init__(
        self, dims: Dims, form: str, rank: int | None, max_dense: int, vectors: Source | None
    ) -> None:
        super().__init__(dims)
        widest = max([dim for wire in dims.values() for dim in wire], default=1)
        self.form, self.rank, self.max_dense = form, rank or widest, max_dense
        self.words = Embedding(max(widest, self.rank), SPREAD, 0.02, vectors, 0.002)
        self.shared, self.own = Table(CHUNK), Table(CHUNK)
        self._own_rows: dict[Box, int] = {}
        self._shared_rows: dict[str, list[int]] = {}
        self._networks: Memo[str, Network] = Memo()
        self._shapes = _Shapes()

    def network(self, box: Box) -> Network:
        if box.signature not in self._networks:
            dense = self.dense(box)
            wide = len(dense.dims) > 1 and dense.size(0) > self.max_dense
            self._networks[box.signature] = FORMS[self.form](dense, self.rank) if wide else dense
        return self._networks[box.signature]

    def grow(self, boxes: Sequence[Box]) -> None:
        own = [_rows(self.network(box).size(0)) for box in boxes]
        if problem := shortfall(4.0 * CHUNK * sum(own), self._like.itemsize, self._like.device):
            widest = boxes[own.index(max(own))]
            raise FunctorialError(f"this vocabulary {problem}. Its widest is {widest}; {REMEDY}")
        self.words.grow(box.name for box in boxes)
        row = self.own.append(SPREAD * torch.randn(sum(own), CHUNK))
        rows, ones = 0, []
        for box, count in zip(boxes, own, strict=True):
            self._own_rows[box], row = row, row + count
            if box.signature not in self._shared_rows:
                network = self.network(box)
                firsts = self._shared_rows[box.signature] = []
                for node in range(len(network.nodes)):
                    firsts.append(self.shared.rows + rows)
                    ones += [CHUNK * rows + one for one in copy_positions(network.shape(node))]
                    rows += _rows(network.size(node))
        shared = SPREAD * torch.randn(rows, CHUNK)
        shared.view(-1)[ones] += 1
        self.shared.append(shared)

    def forget(self) -> None:
        super().forget()
        self._of_type: Memo[str, list[tuple[int, ...]]] = Memo()

    def addresses(self, box: Box) -> Sequence[tuple[int, ...]]:
        """The number of a node's shape, its type's row, its own row and its word's address."""
        (shape, shared, _, _), *others = self._of_type.get(box.signature) or self._type_addresses(
            box
        )
        return [
            (shape, shared, self._own_rows.get(box, MISSING), self.words.address(box.name)),
            *others,
        ]

    def _type_addresses(self, box: Box) -> list[tuple[int, ...]]:
        """Those of a box of this type that has no weights of its own."""
        network = self.network(box)
        shared = self._shared_rows.get(box.signature) or [MISSING] * len(network.nodes)
        self._of_type[box.signature] = [
            (self._shapes.number(network.shape(node)), row, MISSING, MISSING)
            for node, row in enumerate(shared)
        ]
        return self._of_type[box.signature]

    def tensors(self, addresses: Ints) -> tuple[Tensor, Ints]:
        shapes, shared, own, words = addresses.T
        rows, diagonals = self._shapes.describe(shapes, self.words.width)
        starts = CHUNK * ragged.starts(rows)
        flat = (self.shared.spans(shared, rows) + self.own.spans(own, rows)).flatten()
        unseen = torch.as_tensor(shared[:, None] == MISSING, device=flat.device)
        weights = (self.words(words) + unseen) * torch.as_tensor(diagonals >= 0, device=flat.device)
        places = torch.as_tensor(starts[:, None] + np.maximum(diagonals, 0), device=flat.device)
        return flat.index_add(0, places.flatten(), weights.flatten()), starts


class _Shapes(Numbering[tuple[int, ...]]):
    """The shapes of the tensors that have addresses."""

    def __init__(self) -> None:
        super().__init__()
        self._table = np.zeros((0, 0), np.int64)

    def describe(self, numbers: Ints, width: int) -> tuple[Ints, Ints]:
        """For each shape, its number of rows; and the position of each 1 in its copy tensor,
        filled up to ``width`` with -1."""
        if len(self._table) < len(self):
            self._table = np.full((len(self), 1 + width), -1)
            for row, shape in zip(self._table, self.things, strict=True):
                entries = [_rows(prod(shape)), *copy_positions(shape)]
                row[: len(entries)] = [min(entry, HUGE) for entry in entries]
        found = self._table[numbers]
        return found[:, 0], found[:, 1:]


def _rows(size: int) -> int:
    return -(-size // CHUNK)
