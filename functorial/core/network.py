"""Tensor networks, and the lowering of a diagram to one.

A network is an einsum: each tensor lists its indices, and any number of tensors may share one.
So cups, caps, swaps and spiders disappear into the naming of indices, and cost nothing.
"""

from array import array
from collections.abc import Sequence
from functools import lru_cache
from itertools import chain
from math import prod
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from functorial.jit import kernel, subroutine

Indices = tuple[int, ...]
Ints = NDArray[np.integer]


class Network(NamedTuple):
    """Tensors that share numbered indices.

    >>> Network.dense([(2,), (3,)])  # a matrix
    Network(dims=(2, 3), nodes=((0, 1),), legs=((0,), (1,)))
    """

    dims: tuple[int, ...]
    """The size of each index."""
    nodes: tuple[Indices, ...]
    """The indices of each tensor, in the order of its axes."""
    legs: tuple[Indices, ...]
    """The indices of each open wire: several, where its dimension is compound."""

    @staticmethod
    def dense(wires: Sequence[Sequence[int]]) -> "Network":
        """One tensor, given the dimensions of each of its wires."""
        dims = tuple(dim for wire in wires for dim in wire)
        indices = iter(range(len(dims)))
        legs = tuple(tuple(next(indices) for _ in wire) for wire in wires)
        return Network(dims, (tuple(range(len(dims))),), legs)

    def shape(self, node: int) -> tuple[int, ...]:
        return tuple(self.dims[index] for index in self.nodes[node])

    def size(self, node: int) -> int:
        return prod(self.shape(node))


@lru_cache(maxsize=1 << 14)
def pack(network: Network) -> bytes:
    """A network as 64-bit numbers: its three counts, its dimensions, and then each node and each
    leg, as a number of indices followed by them.

    >>> array("q", pack(Network.dense([(5,), (7,)]))).tolist()
    [2, 1, 2, 5, 7, 2, 0, 1, 1, 0, 1, 1]
    """
    rows = ((len(row), *row) for row in network.nodes + network.legs)
    return array("q", [*map(len, network), *network.dims, *chain(*rows)]).tobytes()


def piece(packed: bytes, leaves: Sequence[int]) -> bytes:
    """What a box adds to a diagram: its packed network, then a number for each node."""
    return packed + array("q", leaves).tobytes()


def leaves_of(piece: bytes) -> "array[int]":
    """The numbers of a piece's tensors."""
    numbers = array("q", piece)
    return numbers[len(numbers) - numbers[1] :]


@kernel
def lower(pieces: Ints, ends: Ints, mirrored: bytes) -> tuple[Ints, Ints, Ints, Ints, Ints]:
    """The network of a diagram, from its boxes' pieces, end to end, and its ``ends``.

    A piece's legs list a compound wire's indices in the order of the basic type, so a cup joins
    them one to one. ``mirrored`` says which open wires are adjoints, whose order is reversed.
    Returns ``dims, bounds, indices, leaves, firsts``: each node in turn and then each open wire has
    the indices between two neighbouring bounds; each node has a leaf, and each box a first node.
    """
    dims = np.empty(len(pieces), np.int64)
    leaves, firsts = np.empty(len(pieces), np.int32), np.empty(len(pieces), np.int32)
    # A row is where a node's or a leg's indices start in ``pieces``, their number, and an offset.
    nodes, legs = np.empty((len(pieces), 3), np.int64), np.empty((len(ends), 3), np.int64)
    at = count = boxes = stored = wires = 0
    while at < len(pieces):
        own_dims, own_nodes, own_legs = pieces[at], pieces[at + 1], pieces[at + 2]
        for i in range(own_dims):
            dims[count + i] = pieces[at + 3 + i]
        at += 3 + own_dims
        for row in range(stored, stored + own_nodes):
            nodes[row, 0], nodes[row, 1], nodes[row, 2] = at + 1, pieces[at], count
            at += 1 + pieces[at]
        for row in range(wires, wires + own_legs):
            legs[row, 0], legs[row, 1], legs[row, 2] = at + 1, pieces[at], count
            at += 1 + pieces[at]
        for i in range(own_nodes):
            leaves[stored + i] = pieces[at + i]
        firsts[boxes] = stored
        at, count, boxes = at + own_nodes, count + own_dims, boxes + 1
        stored, wires = stored + own_nodes, wires + own_legs

    parent = np.arange(count)
    for cup in range(len(mirrored), len(ends), 2):
        this, width, offset = _row(legs, ends[cup])
        that, _, other_offset = _row(legs, ends[cup + 1])
        for i in range(width):
            root = _find(offset + pieces[this + i], parent)
            parent[_find(other_offset + pieces[that + i], parent)] = root
    numbers, distinct = np.full(count, -1), 0
    for index in range(count):
        if numbers[_find(index, parent)] < 0:
            numbers[_find(index, parent)], dims[distinct] = distinct, dims[index]
            distinct += 1

    bounds = np.zeros(stored + len(mirrored) + 1, np.int64)
    indices = np.empty(len(pieces), np.int64)
    for row in range(len(bounds) - 1):
        wire = row - stored
        start, width, offset = _row(nodes, row) if wire < 0 else _row(legs, ends[wire])
        for i in range(width):
            place = start + (width - 1 - i if wire >= 0 and mirrored[wire] else i)
            indices[bounds[row] + i] = numbers[_find(offset + pieces[place], parent)]
        bounds[row + 1] = bounds[row] + width
    return dims[:distinct], bounds, indices[: bounds[-1]], leaves[:stored], firsts[:boxes]


@subroutine(inline="always")
def _row(table: Ints, row: int) -> tuple[int, int, int]:
    return table[row, 0], table[row, 1], table[row, 2]


@subroutine(inline="always")
def _find(index: int, parent: Ints) -> int:
    """The index that stands for all those that are joined to this one."""
    while parent[index] != index:
        parent[index] = parent[parent[index]]
        index = parent[index]
    return index
