"""A complete parser for pregroup grammars.

The words' entries form a lattice whose edges are wires. A path through it is grammatical when
it cancels, followed by the right adjoint of the target, and a path cancels when it is empty or
``x``, a cancelling path, ``x.r``, a cancelling path. The chart holds, for each node, the set of
nodes that it reaches by a cancelling path, as the bits of an integer.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from heapq import nlargest
from itertools import islice
from operator import itemgetter
from typing import NamedTuple

from functorial.syntax.types import Atom, Type

Weighted = Sequence[tuple[Type, float]]
"""A word's entries, with the logarithms of their weights."""


class Reduction(NamedTuple):
    """A type for each word, and the cups among their wires."""

    types: tuple[Type, ...]
    cups: tuple[tuple[int, int], ...]


class _Edge(NamedTuple):
    start: int
    stop: int
    atom: Atom
    word: int
    entry: Type
    weight: float


_Cups = tuple[_Edge, _Edge, "_Cups", "_Cups"] | None
"""A cancelling path: the two ends of its first cup, the cups inside that, and those after it."""


def reductions(
    entries: Sequence[Weighted], target: Type, k: int = 1
) -> list[tuple[float, Reduction]]:
    """The ``k`` reductions to the target whose entries weigh most, with their log weights.

    Among equals, earlier entries and shorter cups come first.

    >>> [(_, found)] = reductions([[(Type(t), 0)] for t in ("s n.l", "n", "n.r n")], Type("s"))
    >>> found.cups
    ((1, 4), (2, 3))
    """
    leaving = _lattice([*entries, [(target.r, 0.0)]] if target else entries)
    last = len(leaving) - 1
    sources: dict[Atom, int] = defaultdict(int)  # the nodes that an edge with this atom leaves
    for edges in leaving:
        for edge in edges:
            sources[edge.atom] |= 1 << edge.start
    reach = [1 << node for node in range(len(leaving))]

    def cups_from(node: int) -> Iterator[tuple[_Edge, _Edge]]:
        for left in leaving[node]:
            if left.word < len(entries):  # the target's wires close cups, but open none
                partner = left.atom.r
                for middle in _bits(reach[left.stop] & sources[partner]):
                    yield from ((left, e) for e in leaving[middle] if e.atom == partner)

    for node in reversed(range(last)):
        for _, right in cups_from(node):
            reach[node] |= reach[right.stop]
    if not reach[0] >> last & 1:
        return []

    # The spans that some reduction uses, each with the first cups that it can have.
    any_will_do = k == 1 and len({weight for row in entries for _, weight in row}) < 2
    cups: dict[tuple[int, int], list[tuple[_Edge, _Edge]]] = {}
    waiting = [(0, last)]
    while waiting:
        start, stop = span = waiting.pop()
        if start != stop and span not in cups:
            fitting = (cup for cup in cups_from(start) if reach[cup[1].stop] >> stop & 1)
            cups[span] = list(islice(fitting, 1 if any_will_do else None))
            waiting += [s for a, b in cups[span] for s in ((a.stop, b.start), (b.stop, stop))]
    best: dict[tuple[int, int], list[tuple[float, _Cups]]] = defaultdict(lambda: [(0.0, None)])
    for start, stop in sorted(cups, key=lambda span: span[1] - span[0]):
        ways = (
            (left.weight + right.weight + x + y, (left, right, inside, after))
            for left, right in cups[start, stop]
            for x, inside in best[left.stop, right.start]
            for y, after in best[right.stop, stop]
        )
        best[start, stop] = nlargest(k, ways, key=itemgetter(0))
    return [(weight, _read_off(tree, len(entries))) for weight, tree in best[0, last]]


def _read_off(tree: _Cups, words: int) -> Reduction:
    pairs, waiting = [], [tree]
    while waiting:
        if node := waiting.pop():
            pairs.append(node[:2])
            waiting += node[2:]
    path = sorted(edge for pair in pairs for edge in pair if edge.word < words)
    position = {edge: i for i, edge in enumerate(path)}
    cups = sorted((position[left], position[right]) for left, right in pairs if right in position)
    return Reduction(tuple({edge.word: edge.entry for edge in path}.values()), tuple(cups))


def _lattice(entries: Sequence[Weighted]) -> list[list[_Edge]]:
    """The edges that leave each node. Nodes are numbered so that edges lead upwards."""
    leaving: list[list[_Edge]] = [[]]
    for word, types in enumerate(entries):
        first = len(leaving) - 1
        last = first + 1 + sum(len(entry.atoms) - 1 for entry, _ in types)
        inner = iter(range(first + 1, last))
        leaving += [[] for _ in range(last - first)]
        for entry, weight in types:
            nodes = [first, *(next(inner) for _ in entry.atoms[1:]), last]
            for i, atom in enumerate(entry.atoms):
                edge = _Edge(nodes[i], nodes[i + 1], atom, word, entry, 0.0 if i else weight)
                leaving[nodes[i]].append(edge)
    return leaving


def _bits(number: int) -> Iterator[int]:
    while number:
        lowest = number & -number
        yield lowest.bit_length() - 1
        number ^= lowest


def remainder(types: Sequence[Type]) -> Type:
    """What is left of these types when neighbours cancel greedily, to explain a failure."""
    stack: list[Atom] = []
    for atom in (atom for entry in types for atom in entry.atoms):
        if stack and stack[-1].r == atom:
            stack.pop()
        else:
            stack.append(atom)
    return Type.of(stack)
