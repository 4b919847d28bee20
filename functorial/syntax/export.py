"""Parses as DisCoPy diagrams."""

from typing import Any

from discopy import rigid
from discopy.grammar import pregroup

from functorial.errors import FunctorialError
from functorial.syntax.parse import Box, Parse
from functorial.syntax.types import Atom


def to_discopy(parse: Parse) -> Any:
    """The diagram of a parse: its boxes in order, with swaps only where wires cross."""
    return _Sheet(parse).diagram()


def _ty(*atoms: Atom) -> Any:
    return pregroup.Ty(*(rigid.Ob(*atom) for atom in atoms))


def _box(box: Box) -> Any:
    dom, cod = _ty(*box.dom.atoms), _ty(*box.cod.atoms)
    if box.kind == "word":
        return pregroup.Word(box.name, cod)
    if box.kind == "box":
        return pregroup.Box(box.name, dom, cod)
    if box.kind == "conjugate":
        raise FunctorialError(f"the dagger of {box} cannot be written back to DisCoPy")
    if len(set(box.legs)) == 1:
        return pregroup.Spider(len(dom), len(cod), _ty(box.legs[0]))
    return pregroup.Cap(cod[:1], cod[1:])


class _Sheet:
    """A diagram drawn from the top. ``scan`` holds the wires that cross the current height,
    each as its type and the end that it must reach: a leg, or ``~i`` for output ``i``."""

    def __init__(self, parse: Parse) -> None:
        self.parse = parse
        self.goal = dict(parse.cups) | {j: i for i, j in parse.cups}
        self.goal |= {leg: ~i for i, leg in enumerate(parse.outputs)}
        self.scan = list(zip(parse.dom.atoms, parse.inputs, strict=True))
        self.layers: list[tuple[Any, int]] = []

    def diagram(self) -> Any:
        first = 0
        for box in self.parse.boxes:
            self.place(box, range(first, first + len(box.legs)))
            first += len(box.legs)
        self.close(first)
        self.gather([~i for i in range(len(self.parse.outputs))])
        return pregroup.Diagram.decode(_ty(*self.parse.dom.atoms), self.layers)

    def place(self, box: Box, legs: range) -> None:
        inputs, outputs = legs[: len(box.dom.atoms)], legs[len(box.dom.atoms) :]
        if inputs:
            self.close(legs.start)
        for atom, leg in zip(box.dom.atoms, inputs, strict=True):
            if leg not in self.ends():  # its wire comes from below, so bend it up
                self.layers.append((pregroup.Cap(_ty(atom), _ty(atom.l)), len(self.scan)))
                self.scan += (atom, leg), (atom.l, self.goal[leg])
        offset = self.gather(list(inputs))
        self.layers.append((_box(box), offset))
        self.scan[offset : offset + len(inputs)] = [
            (atom, self.goal.get(leg, leg))
            for atom, leg in zip(box.cod.atoms, outputs, strict=True)
        ]

    def ends(self) -> list[int]:
        return [end for _, end in self.scan]

    def close(self, placed: int) -> None:
        """Draw the cups among the first ``placed`` legs, the shortest first."""
        cups = [(i, self.goal.get(i, -1)) for i in self.ends() if 0 <= i < placed]
        for i, j in sorted((c for c in cups if 0 <= c[1] < c[0]), key=lambda c: c[0] - c[1]):
            offset = self.gather([i, j])
            if self.scan[offset][0].z > self.scan[offset + 1][0].z:
                self.swap(offset)
            (left, _), (right, _) = self.scan[offset : offset + 2]
            self.layers.append((pregroup.Cup(_ty(left), _ty(right)), offset))
            del self.scan[offset : offset + 2]

    def gather(self, ends: list[int]) -> int:
        """Swap the wires to these ends until they are neighbours in order; return where."""
        offset = min((self.ends().index(end) for end in ends), default=len(self.scan))
        for place, end in enumerate(ends, start=offset):
            for i in reversed(range(place, self.ends().index(end))):
                self.swap(i)
        return offset

    def swap(self, i: int) -> None:
        left, right = self.scan[i : i + 2]
        self.layers.append((pregroup.Swap(_ty(left[0]), _ty(right[0])), i))
        self.scan[i : i + 2] = right, left
