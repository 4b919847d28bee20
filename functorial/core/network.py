"""Tensor networks, and the lowering of a diagram to one.

A network is an einsum: each tensor lists its indices, and any number of tensors may share one.
So cups, caps, swaps and spiders disappear into the naming of indices, and cost nothing.
"""

from collections.abc import Iterable, Sequence
from math import prod
from typing import NamedTuple

from functorial.syntax import Parse

Indices = tuple[int, ...]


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


def lower(parse: Parse, pieces: Iterable[Network], mirrored: Sequence[bool]) -> Network:
    """The network of a diagram, given that of each box.

    A piece's legs list a compound wire's indices in the order of the basic type, so a cup joins
    them one to one. ``mirrored`` says which open wires are adjoints, whose order is reversed.
    """
    dims: list[int] = []
    nodes: list[list[int]] = []
    legs: list[list[int]] = []
    for piece in pieces:
        shift = len(dims).__add__
        dims += piece.dims
        nodes += [list(map(shift, node)) for node in piece.nodes]
        legs += [list(map(shift, leg)) for leg in piece.legs]

    parent = list(range(len(dims)))

    def find(index: int) -> int:
        while parent[index] != index:
            parent[index] = parent[parent[index]]
            index = parent[index]
        return index

    for this, that in parse.cups:
        for i, j in zip(legs[this], legs[that], strict=True):
            parent[find(j)] = find(i)
    numbers: dict[int, int] = {}
    renamed = [numbers.setdefault(find(index), len(numbers)) for index in range(len(dims))]
    rename = renamed.__getitem__
    return Network(
        tuple([dims[root] for root in numbers]),
        tuple([tuple(map(rename, node)) for node in nodes]),
        tuple(
            tuple(map(rename, legs[leg][:: -1 if mirror else 1]))
            for leg, mirror in zip(parse.ends, mirrored, strict=False)
        ),
    )
