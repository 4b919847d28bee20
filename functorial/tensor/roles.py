"""The shape of a word's network when wires are wide: a tree, so that no step is cubic.

A word is a vector on one central index. Its *head* leg is that index, and each *argument* leg
reaches it through a matrix. A leg that hands something to an argument, such as an auxiliary's
subject to its verb, would close a loop. So where the type is a modifier's it is joined straight to
the leg that it mirrors, and otherwise it ends in a vector of its own.
"""

from typing import NamedTuple

from functorial.core import Network
from functorial.syntax import Box
from functorial.syntax.types import Atom


class Roles(NamedTuple):
    network: Network
    names: list[str]
    """What each node after the word's own does. Types with the same role share its tensor."""


def roles(box: Box, wires: list[tuple[int, ...]], rank: int) -> Roles:
    """
    >>> roles(Box.word("will", "n.r s s.l n"), [(4,)] * 4, rank=4)
    Roles(network=Network(dims=(4, 4, 4), nodes=((0,), (0, 2)), legs=((1,), (0,), (2,), (1,))), ...)
    """
    atoms = [atom.r for atom in box.dom.atoms] + list(box.cod.atoms)
    gives = [i for i, atom in enumerate(atoms) if atom.z % 2 == 0]
    head = min(gives, key=lambda i: (i < len(box.dom.atoms), abs(atoms[i].z), i), default=None)
    mirror: dict[int, int] = {}
    for leg in gives:
        if leg != head and (other := _mirror(atoms, leg, mirror)) is not None:
            mirror |= {leg: other, other: leg}
    arguments = [i for i in range(len(atoms)) if i not in gives and i not in mirror]
    kind = f"{'' if head is None else atoms[head].name}/{len(arguments)}{'>' * bool(box.dom)}"

    dims, names = [rank], []
    nodes: list[tuple[int, ...]] = [(0,)]
    legs: list[tuple[int, ...]] = []
    for leg, (atom, wire) in enumerate(zip(atoms, wires, strict=True)):
        if mirror.get(leg, leg) < leg:
            legs.append(legs[mirror[leg]])
        elif leg == head and wire == (rank,):
            legs.append((0,))
        else:
            legs.append(tuple(range(len(dims), len(dims) + len(wire))))
            dims += wire
            if leg == head or leg in arguments:
                nodes.append((0, *legs[-1]))
                names.append(f"{kind} {atom} {atoms[:leg].count(atom)}")
            elif leg not in mirror:
                nodes.append(legs[-1])
                names.append(f"{kind} {atom} end")
    return Roles(Network(tuple(dims), tuple(nodes), tuple(legs)), names)


def _mirror(atoms: list[Atom], leg: int, taken: dict[int, int]) -> int | None:
    """The nearest leg that is adjoint to this one, with only nested adjoint pairs between."""
    sides = (1, -1) if atoms[leg].z > 0 else (-1, 1)
    for other in (leg + side * distance for distance in range(1, len(atoms), 2) for side in sides):
        if 0 <= other < len(atoms) and other not in taken:
            span = atoms[min(leg, other) : max(leg, other) + 1]
            if all(b in (a.l, a.r) for a, b in zip(span, reversed(span), strict=True)):
                return other
    return None
