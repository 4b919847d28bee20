"""Encoding networks: a word's tensor computed from its vector and its type."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import log

import numpy as np
import torch
from torch import Tensor, nn

from functorial.core import Arrows, Hints, Network, Recipe, ragged
from functorial.core.arrows import Dims
from functorial.core.embedding import Embedding
from functorial.core.plan import Ints
from functorial.core.scratch import Memo, Numbering
from functorial.core.table import MISSING, Table
from functorial.core.vectors import Source, as_setting
from functorial.errors import check_count
from functorial.saved import saved
from functorial.syntax import Box
from functorial.tensor.forms import copy_positions
from functorial.tensor.roles import Roles, roles

WORD = -1  # in an address, in place of a role's shape
SPREAD = 0.007  # of a role's first weights; equal roles could not tell a subject from an object
LEAK, GAIN = 0.003, 30  # a positive matrix's first off-diagonal entries, and how fast they move
HOLES = Recipe(epochs=14, least_rate=0.003, dropout=0.35, anneal=True)


class Factorised(Arrows):
    """Words as vectors of size ``rank``, joined by matrices that types share: see `roles`.

    A subclass gives the vectors. An address is `WORD` and three numbers for it, or else the
    numbers of a shape and of a role's first row.
    """

    def __init__(self, dims: Dims, rank: int | None) -> None:
        super().__init__(dims)
        self.rank = rank or max([1, *(dim for wire in dims.values() for dim in wire)])
        self.maps, self.types = Table(self.rank, quiet=True), Table(self.rank, quiet=True)
        self._roles: Memo[str, Roles] = Memo()  # by signature
        self._type_rows: dict[str, int] = {}
        self._role_rows: dict[str, int] = {}
        self._shapes: Numbering[tuple[int, ...]] = Numbering()
        self._starts: Memo[tuple[int, torch.dtype, torch.device], Tensor] = Memo()

    def roles(self, box: Box) -> Roles:
        if box.signature not in self._roles:
            self._roles[box.signature] = roles(box, self.wires(box), self.rank)
        return self._roles[box.signature]

    def network(self, box: Box) -> Network:
        return self.roles(box).network

    def grow(self, boxes: Sequence[Box]) -> None:
        new = {box.signature: box for box in boxes if box.signature not in self._type_rows}
        first = self.types.append(torch.zeros(len(new), self.rank))
        self._type_rows.update(zip(new, range(first, first + len(new)), strict=True))
        rows = 0
        for network, names in map(self.roles, new.values()):
            for node, name in enumerate(names, start=1):
                if name not in self._role_rows:
                    self._role_rows[name] = self.maps.rows + rows
                    rows += -(-network.size(node) // self.rank)
        self.maps.append(SPREAD * torch.randn(rows, self.rank))

    def addresses(self, box: Box) -> Sequence[tuple[int, ...]]:
        network, names = self.roles(box)
        found = [(WORD, self._type_rows.get(box.signature, MISSING), *self.word_address(box))]
        for node, name in enumerate(names, start=1):
            shape = self._shapes.number(network.shape(node))
            found.append((shape, self._role_rows.get(name, MISSING), 0, 0))
        return found

    def word_address(self, box: Box) -> tuple[int, int]:
        raise NotImplementedError

    def vectors(self, types: Ints, first: Ints, second: Ints) -> Tensor:
        """[words, rank], from the rows of their types and the two numbers of `word_address`."""
        raise NotImplementedError

    def matrices(self, identities: Tensor, weights: Tensor) -> Tensor:
        """The entries of the roles' tensors, from those of their copy tensors and their weights."""
        raise NotImplementedError

    def tensors(self, addresses: Ints) -> tuple[Tensor, Ints]:
        is_word = addresses[:, 0] == WORD
        parts = [self.vectors(*addresses[is_word, 1:].T)]
        rows = np.ones(len(addresses), np.int64)
        if identities := [self._identity(shape) for shape in addresses[~is_word, 0]]:
            rows[~is_word] = [len(identity) for identity in identities]
            weights = self.maps.spans(addresses[~is_word, 1], rows[~is_word])
            parts.append(self.matrices(torch.cat(identities), weights))
        order = np.argsort(~is_word, kind="stable")
        starts = np.empty_like(rows)
        starts[order] = self.rank * ragged.starts(rows[order])
        return torch.cat(parts).flatten(), starts

    def _identity(self, number: int) -> Tensor:
        """The copy tensor of a shape, in whole rows."""
        if (key := (number, self._like.dtype, self._like.device)) not in self._starts:
            shape = self._shapes[number]
            rows = self._like.new_zeros(-(-int(np.prod(shape)) // self.rank), self.rank)
            rows.view(-1)[copy_positions(shape)] = 1
            self._starts[key] = rows
        return self._starts[key]


class Encoded(Factorised):
    """A word's vector departs from 1 by its embedding, its type's, and a hidden layer of both."""

    hints = Hints(
        texts=Recipe(noise=0.25), few_texts=Recipe(least_rate=0.003), holes=HOLES, few_holes=HOLES
    )

    def __init__(self, dims: Dims, settings: "EncodingNetwork") -> None:
        super().__init__(dims, settings.rank)
        self.positive = settings.positive
        self.learning_rate = 0.0005
        self.maps.learning_rate = 0.0005 if self.positive else 0.0002
        spread, projection_rate = (0.01, 0.01) if self.positive else (0.05, 0.005)
        self.words = Embedding(self.rank, spread, 0.03, settings.vectors, projection_rate)
        self.gates = Table(settings.hidden, quiet=True)
        generator = torch.Generator().manual_seed(0)
        self.inward = nn.Parameter(
            torch.randn(self.rank, settings.hidden, generator=generator) / self.rank**0.5
        )
        self.outward = nn.Parameter(torch.zeros(settings.hidden, self.rank))

    def grow(self, boxes: Sequence[Box]) -> None:
        super().grow(boxes)
        self.gates.append(0.1 * torch.randn(self.types.rows - self.gates.rows, self.gates.width))
        self.words.grow(box.name for box in boxes)

    def word_address(self, box: Box) -> tuple[int, int]:
        return self.words.address(box.name), 0

    def vectors(self, types: Ints, first: Ints, second: Ints) -> Tensor:
        distinct, places = ragged.distinct(types)
        index = torch.as_tensor(places, device=self._like.device)
        words = self.words(first)
        hidden = self.gates(distinct).index_select(0, index).addmm_(words, self.inward).relu_()
        shift = (self.types(distinct).index_select(0, index) + words).addmm_(hidden, self.outward)
        return shift.exp() if self.positive else 1 + shift

    def matrices(self, identities: Tensor, weights: Tensor) -> Tensor:
        if self.positive:
            return torch.where(identities > 0, weights, GAIN * weights + log(LEAK)).exp()
        return identities + weights


@saved("EncodingNetwork")
@dataclass(frozen=True)
class EncodingNetwork:
    """An ``ar`` for `TensorFunctor` whose weights are shared between words and between types.

    Its cost grows with the square of a wire's dimension, so that may be 128 and more.

    Args:
        rank: The size of a word's vector; by default the largest dimension.
        hidden: The size of the hidden layer.
        positive: Whether every entry is positive. That classifies better, and fills holes worse.
        vectors: The pretrained vectors that it starts from (see `Vectors.load`), or None.

    >>> from functorial import Grammar, TensorFunctor
    >>> F = TensorFunctor({"n": 128, "s": 128}, EncodingNetwork())
    >>> F(Grammar.load("animals").parse("owls that hoot live in woods")).shape
    torch.Size([128])
    """

    rank: int | None = None
    hidden: int = 64
    positive: bool = False
    vectors: Source | None = "english"

    def __post_init__(self) -> None:
        if self.rank is not None:
            object.__setattr__(self, "rank", check_count("rank", self.rank))
        object.__setattr__(self, "hidden", check_count("hidden", self.hidden))
        object.__setattr__(self, "vectors", as_setting(self.vectors))

    def arrows(self, dims: Dims) -> Arrows:
        return Encoded(dims, self)
