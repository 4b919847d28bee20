"""Parses as DisCoPy diagrams."""

from collections.abc import Sequence
from itertools import count

from discopy import rigid
from discopy.grammar import pregroup

from functorial.errors import FunctorialError
from functorial.syntax.box import Box
from functorial.syntax.parse import Parse
from functorial.syntax.types import Atom


def to_discopy(parse: Parse) -> pregroup.Diagram:
    """The diagram of a parse: its boxes in order, with swaps only where wires cross."""
    return _Sheet(parse).diagram()


def _ty(*atoms: Atom) -> pregroup.Ty:
    return pregroup.Ty(*(rigid.Ob(*atom) for atom in atoms))


def _box(box: Box) -> pregroup.Box:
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
    """A diagram drawn from the top. ``scan`` holds the wires that cross the current height, each
    as its type and the end that it must reach. The boundary's ends are numbered after the legs."""

    def __init__(self, parse: Parse) -> None:
        self.parse = parse
        boundary = enumerate(parse.inputs + parse.outputs, start=len(parse.ends))
        self.goal = {i: j for pair in (*parse.cups, *boundary) for i, j in (pair, pair[::-1])}
        self.scan = list(zip(parse.dom.atoms, parse.inputs, strict=True))
        self.layers: list[tuple[pregroup.Box, int]] = []

    def diagram(self) -> pregroup.Diagram:
        legs = count()
        for box in self.parse.boxes:
            inputs = [next(legs) for _ in box.dom.atoms]
            offset = self.prepare(inputs, box.dom.atoms) if inputs else len(self.scan)
            self.add(_box(box), offset, [(atom, self.goal[next(legs)]) for atom in box.cod.atoms])
        self.prepare([self.goal[leg] for leg in self.parse.outputs], self.parse.cod.atoms)
        return pregroup.Diagram.decode(_ty(*self.parse.dom.atoms), self.layers)

    def add(self, box: pregroup.Box, offset: int, outputs: list[tuple[Atom, int]]) -> None:
        self.layers.append((box, offset))
        self.scan[offset : offset + len(box.dom)] = outputs

    def ends(self) -> list[int]:
        return [end for _, end in self.scan]

    def prepare(self, ends: list[int], atoms: Sequence[Atom]) -> int:
        """Bring wires of these types to these ends side by side, and return where they start."""
        self.close()
        for end, atom in zip(ends, atoms, strict=True):
            if end not in self.ends():  # its wire comes from below, so bend it up
                cap = [(atom, end), (atom.l, self.goal[end])]
                self.add(pregroup.Cap(_ty(atom), _ty(atom.l)), len(self.scan), cap)
        offset = self.gather(ends)
        for place, atom in enumerate(atoms, start=offset):
            self.twist(place, {atom})
        return offset

    def close(self) -> None:
        """Draw the cups whose two wires are there, the shortest first."""
        place = {end: i for i, end in enumerate(self.ends())}
        cups = [(i, j) for i in place if place.get(j := self.goal[i], -1) > place[i]]
        for cup in sorted(cups, key=lambda cup: place[cup[1]] - place[cup[0]]):
            offset = self.gather(list(cup))
            right = self.scan[offset + 1][0]
            self.twist(offset, {right.l, right.r})
            self.add(pregroup.Cup(_ty(self.scan[offset][0]), _ty(right)), offset, [])

    def gather(self, ends: list[int]) -> int:
        offset = min((self.ends().index(end) for end in ends), default=0)
        for place, end in enumerate(ends, start=offset):
            for i in reversed(range(place, self.ends().index(end))):
                left, right = self.scan[i : i + 2]
                self.add(pregroup.Swap(_ty(left[0]), _ty(right[0])), i, [right, left])
        return offset

    def twist(self, place: int, wanted: set[Atom]) -> None:
        """Change a wire's type by double adjoints, each a snake, until it is a wanted one."""
        while (wire := self.scan[place])[0] not in wanted:
            atom, end = wire
            middle, new = (atom.r, atom.r.r) if atom < min(wanted) else (atom.l, atom.l.l)
            self.add(pregroup.Cap(_ty(middle), _ty(new)), place + 1, [(middle, end), (new, end)])
            self.add(pregroup.Cup(_ty(atom), _ty(middle)), place, [])
