"""A complete parser for pregroup grammars.

The words' entries form a lattice whose edges are wires. A path through it is grammatical when
it cancels, followed by the right adjoint of the target, and a path cancels when it is empty or
``x``, a cancelling path, ``x.r``, a cancelling path. The chart holds, for each node, the set of
nodes that it reaches by a cancelling path, as the bits of an integer.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from functorial.syntax.types import Atom, Type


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


def reduce(entries: Sequence[Sequence[Type]], target: Type) -> Reduction | None:
    """A reduction to the target, if any. Earlier entries and shorter cups are preferred.

    >>> reduce([[Type("s n.l")], [Type("n")], [Type("n.r n")]], Type("s")).cups
    ((1, 4), (2, 3))
    """
    leaving = _lattice([*entries, [target.r]] if target else entries)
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
        return None

    pairs, spans = [], [(0, last)]
    while spans:
        start, stop = spans.pop()
        if start != stop:
            left, right = next(cup for cup in cups_from(start) if reach[cup[1].stop] >> stop & 1)
            pairs.append((left, right))
            spans += (left.stop, right.start), (right.stop, stop)
    path = sorted(edge for pair in pairs for edge in pair if edge.word < len(entries))
    position = {edge: i for i, edge in enumerate(path)}
    cups = sorted((position[left], position[right]) for left, right in pairs if right in position)
    return Reduction(tuple({edge.word: edge.entry for edge in path}.values()), tuple(cups))


def _lattice(entries: Sequence[Sequence[Type]]) -> list[list[_Edge]]:
    """The edges that leave each node. Nodes are numbered so that edges lead upwards."""
    leaving: list[list[_Edge]] = [[]]
    for word, types in enumerate(entries):
        first = len(leaving) - 1
        last = first + 1 + sum(len(entry.atoms) - 1 for entry in types)
        inner = iter(range(first + 1, last))
        leaving += [[] for _ in range(last - first)]
        for entry in types:
            nodes = [first, *(next(inner) for _ in entry.atoms[1:]), last]
            for i, atom in enumerate(entry.atoms):
                leaving[nodes[i]].append(_Edge(nodes[i], nodes[i + 1], atom, word, entry))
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
