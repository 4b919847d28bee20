"""Encoding matrices: for each type, a trainable row for each of its words.

Random tensors do not learn on real text, because a long product of them passes nothing on.
So a row is the sum of three parts, of which only the last is the word's alone at this type:

- a tensor shared by the words of the type, which starts as the copy tensor, with `Gates`;
- a vector that the word shares among its types, added along that tensor's diagonal;
- the entry's own tensor.

An unseen word therefore means what its type's words have in common, and a known word at an
unseen type is the copy tensor plus its vector.
"""

from collections.abc import Sequence
from dataclasses import replace
from itertools import accumulate
from math import prod
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from functorial.core import Arrows, Hints, Network, Recipe, ragged
from functorial.core.arrows import Dims
from functorial.core.embedding import Embedding
from functorial.core.hints import TOY
from functorial.core.memory import shortfall
from functorial.core.plan import Ints
from functorial.core.scratch import Memo, Numbering
from functorial.core.spans import gather
from functorial.core.table import MISSING, Table
from functorial.core.vectors import Source
from functorial.errors import FunctorialError
from functorial.syntax import Box
from functorial.tensor.forms import FORMS, copy_positions
from functorial.tensor.gates import Catalogue, Gates, Shape

CHUNK = 8  # tensors of all sizes share a table by taking whole rows of this width
HUGE = 2**59  # stands for any larger size, which is refused before it is used
REMEDY = "factorise it with form='cp' or 'spider', or choose smaller dimensions"
SPREAD = 0.003  # of new weights: enough to break the copy tensor's symmetry
HOLES = Recipe(least_steps=600, least_rate=0.05, prior=0.25, noise=0.15)


class _Node(NamedTuple):
    """A tensor that the words of one type share."""

    shape: Shape
    row: int
    """Its first, among the shared rows."""
    gate: int
    """Its first, among the gates."""
    gated: bool
    """Words are. A box that merges sentences is not, or a long text would forget its start."""

    @property
    def gated_shape(self) -> Shape:
        return self.shape if self.gated else ()


class EncodingMatrices(Arrows):
    """The default arrow map. A box of over ``max_dense`` entries is factorised in its ``form``."""

    learning_rate = 0.001
    hints = Hints(
        texts=Recipe(first_stage=8),
        few_texts=replace(TOY, first_stage=12),
        holes=HOLES,
        few_holes=replace(HOLES, least_rate=0.1),
    )

    def __init__(
        self,
        dims: Dims,
        form: str,
        rank: int | None,
        max_dense: int,
        vectors: Source | None,
        leak: float,
    ) -> None:
        super().__init__(dims)
        widest = max([dim for wire in dims.values() for dim in wire], default=1)
        self.form, self.rank, self.max_dense = form, rank or widest, max_dense
        self.words = Embedding(max(widest, self.rank), SPREAD, 0.03, vectors, 0.002)
        self.shared, self.own, self.gates = Table(CHUNK), Table(CHUNK), Gates(leak)
        # On real text these two overfit at once, so the words' vectors and the gates go first.
        self.shared.late = self.own.late = True
        self._own_rows: dict[Box, int] = {}
        self._trained: dict[str, list[_Node]] = {}  # by signature
        self._networks: Memo[str, Network] = Memo()
        self.forget()

    def network(self, box: Box) -> Network:
        if box.signature not in self._networks:
            dense = self.dense(box)
            wide = len(dense.dims) > 1 and dense.size(0) > self.max_dense
            self._networks[box.signature] = FORMS[self.form](dense, self.rank) if wide else dense
        return self._networks[box.signature]

    def grow(self, boxes: Sequence[Box]) -> None:
        counts = [_rows(self.network(box).size(0)) for box in boxes]
        if problem := shortfall(4.0 * CHUNK * sum(counts), self._like.itemsize, self._like.device):
            widest = boxes[counts.index(max(counts))]
            raise FunctorialError(f"this vocabulary {problem}. Its widest is {widest}; {REMEDY}")
        self.words.grow(box.name for box in boxes)
        first = self.own.append(SPREAD * torch.randn(sum(counts), CHUNK))
        self._own_rows.update(zip(boxes, accumulate(counts, initial=first), strict=False))
        self._grow_types(
            {box.signature: box for box in boxes if box.signature not in self._trained}
        )

    def _grow_types(self, new: dict[str, Box]) -> None:
        """Add the nodes of new types, which start as copy tensors."""
        nodes = [(name, node) for name, box in new.items() for node in self._untrained(box)]
        gates = self.gates.grow([node.gated_shape for _, node in nodes])
        rows, ones = 0, []
        for (name, node), gate in zip(nodes, gates, strict=True):
            self._trained.setdefault(name, []).append(
                node._replace(row=self.shared.rows + rows, gate=gate)
            )
            ones += [CHUNK * rows + one for one in copy_positions(node.shape)]
            rows += _rows(prod(node.shape))
        shared = SPREAD * torch.randn(rows, CHUNK)
        shared.view(-1)[ones] += 1
        self.shared.append(shared)

    def _untrained(self, box: Box) -> list[_Node]:
        network = self.network(box)
        shapes = map(network.shape, range(len(network.nodes)))
        return [_Node(shape, MISSING, MISSING, gated=not box.dom) for shape in shapes]

    def forget(self) -> None:
        super().forget()
        self._nodes = _Nodes()
        self._of_type: Memo[str, list[tuple[int, int, int]]] = Memo()

    def addresses(self, box: Box) -> Sequence[tuple[int, ...]]:
        """The number of the type's node; for the first, also the own row and the word's address."""
        (node, _, _), *others = self._of_type.get(box.signature) or self._type_addresses(box)
        return [(node, self._own_rows.get(box, MISSING), self.words.address(box.name)), *others]

    def _type_addresses(self, box: Box) -> list[tuple[int, int, int]]:
        nodes = self._trained.get(box.signature) or self._untrained(box)
        self._of_type[box.signature] = [(self._nodes.number(n), MISSING, MISSING) for n in nodes]
        return self._of_type[box.signature]

    def tensors(self, addresses: Ints) -> tuple[Tensor, Ints]:
        numbers, own, words = addresses.T
        distinct, places = ragged.distinct(numbers)
        counts, firsts, gates, shapes, diagonals = self._nodes.describe(distinct, self.words.width)
        rows, shared = ragged.starts(counts), self.shared.spans(firsts, counts).flatten()
        shared = self.gates(shared, CHUNK * rows, gates, shapes, self._nodes.shapes)

        counts, diagonals, untrained = counts[places], diagonals[places], firsts[places] == MISSING
        of_types = gather(shared.view(-1, CHUNK), rows[places], counts)
        flat = of_types.flatten() + self.own.spans(own, counts).flatten()
        starts = CHUNK * ragged.starts(counts)
        along = (self.words(words) + self._index(untrained[:, None])) * self._index(diagonals >= 0)
        on_diagonal = self._index(starts[:, None] + np.maximum(diagonals, 0))
        return flat.index_add_(0, on_diagonal.flatten(), along.flatten()), starts

    def _index(self, array: np.ndarray) -> Tensor:
        return torch.as_tensor(array, device=self._like.device)


class _Nodes(Numbering[_Node]):
    """The nodes that have addresses."""

    def __init__(self) -> None:
        super().__init__()
        self.shapes = Catalogue()
        self._table = np.zeros((0, 0), np.int64)

    def describe(self, numbers: Ints, width: int) -> tuple[Ints, Ints, Ints, Ints, Ints]:
        """For each node: its number of rows, its first row, its first gate, the number of its
        gated shape, and the position of each 1 in its copy tensor, filled up to ``width`` with -1.
        """
        if waiting := self.things[len(self._table) :]:
            new = np.full((len(waiting), 4 + width), -1)
            for line, node in zip(new, waiting, strict=True):
                rows, gated = _rows(prod(node.shape)), self.shapes.number(node.gated_shape)
                entries = [rows, node.row, node.gate, gated, *copy_positions(node.shape)]
                line[: len(entries)] = [min(entry, HUGE) for entry in entries]
            self._table = np.vstack([self._table.reshape(-1, 4 + width), new])
        found = self._table[numbers]
        return found[:, 0], found[:, 1], found[:, 2], found[:, 3], found[:, 4:]


def _rows(size: int) -> int:
    return -(-size // CHUNK)
