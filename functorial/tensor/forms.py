"""Factorisations: a wide word as a small network.

A dense word with k wires has d^k entries. In each form here the word enters through the first
node alone, and the other nodes belong to its type. So a sentence stays linear in each word, and
a hole's context cannot leak the word that was there.
"""

from collections.abc import Callable
from math import prod

from functorial.core import Network


def copy_positions(shape: tuple[int, ...]) -> list[int]:
    """The flat positions of the ones in the copy tensor, whose shorter axes wrap around.

    >>> copy_positions((2, 2)), copy_positions((3, 2))
    ([0, 3], [0, 3, 4])
    """
    strides = [prod(shape[axis + 1 :]) for axis in range(len(shape))]
    return [
        sum(i % dim * stride for dim, stride in zip(shape, strides, strict=True))
        for i in range(max(shape, default=1))
    ]


def spider(dense: Network, rank: int) -> Network:
    """A vector copied to every wire. A narrower wire is reached through a matrix."""
    widest = max(dense.dims)
    centre = len(dense.dims)
    rename = [centre if dim == widest else index for index, dim in enumerate(dense.dims)]
    narrow = [index for index in rename if index != centre]
    numbers = {index: number for number, index in enumerate([centre, *narrow])}
    return Network(
        dims=(widest, *(dense.dims[index] for index in narrow)),
        nodes=((0,), *((0, numbers[index]) for index in narrow)),
        legs=tuple(tuple(numbers[rename[index]] for index in leg) for leg in dense.legs),
    )


def cp(dense: Network, rank: int) -> Network:
    """A vector of ``rank`` numbers, copied to a matrix on each wire."""
    centre = len(dense.dims)
    nodes = (centre,), *((centre, index) for index in range(centre))
    return Network((*dense.dims, rank), nodes, dense.legs)


def mps(dense: Network, rank: int) -> Network:
    """A chain of cores, one on each wire, with bonds of size ``rank``. The word is the middle."""
    n = len(dense.dims)
    cores = [((n + i - 1,) if i else ()) + (i,) + ((n + i,) if i < n - 1 else ()) for i in range(n)]
    nodes = cores.pop(n // 2), *cores
    return Network(dense.dims + (rank,) * (n - 1), nodes, dense.legs)


FORMS: dict[str, Callable[[Network, int], Network]] = {
    "cp": cp,
    "mps": mps,
    "spider": spider,
    "dense": lambda dense, rank: dense,
}
