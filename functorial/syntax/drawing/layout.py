"""Where everything goes.

Boxes without inputs stand in a row, along with a bare wire for each input of the diagram.
Cups, and then the other boxes, hang below what they join, narrowest first, so that they nest.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from heapq import heappop, heappush
from itertools import accumulate, count
from math import inf

from functorial.syntax.drawing.scripts import text_width
from functorial.syntax.drawing.shapes import Colour, Picture, Point, Rectangle, cup, descent
from functorial.syntax.parse import Parse
from functorial.syntax.types import Atom

NAME, TYPE = 14, 10  # font sizes
BOX, GAP, LEVEL, LEG, STUB = 26, 8, 10, 22, 20  # STUB is the wire beside a type's label
FILLS: dict[str, Colour] = {"word": (232, 240, 251), "bubble": (255, 252, 240)}
GREY: Colour = 243, 243, 243


class Skyline:
    """How far down the picture is taken, at each x: ``depths[i]`` from ``xs[i]`` on."""

    def __init__(self) -> None:
        self.xs, self.depths = [-inf], [0.0]

    def depth(self, left: float, right: float) -> float:
        return max(self.depths[bisect_right(self.xs, left) - 1 : bisect_left(self.xs, right)])

    def take(self, left: float, right: float, depth: float) -> None:
        """Lower a stretch. This forgets its steps, so each step is looked at only once."""
        i, j = bisect_left(self.xs, left), bisect_right(self.xs, right)
        self.xs[i:j], self.depths[i:j] = [left, right], [depth, self.depths[j - 1]]


class Layout:
    """A parse's picture, with the x of its ``inputs``, ``outputs`` and boxes' ``extents``."""

    def __init__(self, parse: Parse, fills: Sequence[Colour] = ()) -> None:
        self.boxes = parse.boxes
        self.fills = fills or [FILLS.get(box.kind, GREY) for box in self.boxes]
        self.extents = [(0.0, 0.0)] * len(self.boxes)
        self._drawn, self._skyline, self._left, self._right = Picture(), Skyline(), 0.0, 0.0
        self._firsts = parse.first_legs
        self._insides = {i: Layout(b.inside[0]) for i, b in enumerate(self.boxes) if b.inside}
        self._ends: dict[int, Point] = {}
        """Where each loose wire points down: by its leg, or by a negative number if it is bare."""
        self._joins: list[tuple[int | None, list[int]]] = []
        """What hangs: a box, or None for a cup, and the ends that it takes."""
        tops = self._row(parse)
        self._hang()

        depth = max(self._skyline.depths)
        outputs = self._straighten([self._ends[leg] for leg in parse.outputs], depth, depth + LEG)
        inputs = self._straighten(tops, 0, -LEG)
        corner = complex(self._left, -LEG if tops else 0)
        self.picture = Picture(complex(self._right, depth + LEG * bool(outputs)) - corner)
        self.picture.paste(self._drawn, -corner)
        self.inputs, self.outputs = ([x - self._left for x in xs] for xs in (inputs, outputs))
        self.extents = [(left - self._left, right - self._left) for left, right in self.extents]

    def _straighten(self, ends: list[Point], turn: float, edge: float) -> list[float]:
        """Lead open wires to an edge of the picture, in the order of the diagram's type."""
        xs = sorted(end.real for end in ends)
        self._drawn.wires += [
            descent(end, turn, complex(x, edge)) for end, x in zip(ends, xs, strict=True)
        ]
        return xs

    def _width(self, i: int) -> float:
        box = self.boxes[i]
        name = LEG if box.kind == "spider" else text_width(box.name, NAME) + 1.5 * GAP
        inner = self._insides[i].picture.size.real + 2 * GAP if box.inside else 0
        return max(name, inner, sum(map(_pitch, box.cod.atoms)), LEG)

    def _row(self, parse: Parse) -> list[Point]:
        """Draw the top row and list the joins. Returns where the diagram's inputs begin."""
        partner = parse.partners
        shares: dict[int, float] = {}  # the room that an end needs for the box that it feeds
        for i in range(len(self.boxes)):
            if inputs := self._inputs(i):
                share = self._width(i) / len(inputs)
                shares |= {partner.get(leg, -1): share for leg in inputs}
        tops = dict.fromkeys(parse.inputs, 0j)
        for i, box in enumerate(self.boxes):
            first, inputs, feeds = self._firsts[i], self._inputs(i), []
            for leg, atom in enumerate(box.legs, start=first):
                if leg in tops:
                    tops[leg] = self._ends[~leg] = self._bare(atom)
                    if leg not in inputs:
                        self._joins.append((None, [~leg, leg]))
                elif leg in inputs and partner.get(leg, first) >= first:
                    # Nothing above feeds this input, so a cap turns it to point down.
                    ends = [end + BOX * 1j for end in (self._bare(), self._bare(atom))]
                    self._ends[leg], self._ends[~leg] = ends
                    self._drawn.wires.append(cup(ends[0], ends[1], BOX / 2))
                if leg in inputs and ~leg in self._ends:
                    feeds.append(~leg)
                elif leg in inputs:
                    feeds.append(partner.pop(leg))
                    del partner[feeds[-1]]
            if feeds:
                self._joins.append((i, feeds))
            else:
                room = sum(shares.get(leg, 0) for leg in range(first, self._firsts[i + 1]))
                room += sum(map(_pitch, box.cod.atoms)) - LEG  # the end may be off centre
                width = self._width(i)
                left = self._advance(max(width, room)) - width / 2
                self._box(i, left, left + width, 0, [])
        self._joins += [(None, [i, j]) for i, j in partner.items() if i < j]
        return list(tops.values())

    def _inputs(self, i: int) -> range:
        return range(self._firsts[i], self._firsts[i] + len(self.boxes[i].dom.atoms))

    def _advance(self, width: float) -> float:
        """Make room at the end of the row, and return its middle."""
        self._right += width + GAP
        return self._right - (width + GAP) / 2

    def _bare(self, atom: Atom | None = None) -> Point:
        x = self._advance(LEG if atom is None else 2 * _pitch(atom))
        self._skyline.take(x - GAP, x + GAP, BOX + STUB)
        if atom is not None:
            self._drawn.write(complex(x + 3, BOX + 12), str(atom), TYPE, "left")
        return complex(x, 0)

    def _hang(self) -> None:
        """Draw each join once all its ends are there."""
        waiting = [sum(end not in self._ends for end in ends) for _, ends in self._joins]
        taker = {end: join for join, (_, ends) in enumerate(self._joins) for end in ends}
        ready: list[tuple[bool, float, int]] = []

        def offer(join: int) -> None:
            if not waiting[join]:
                box, ends = self._joins[join]
                xs = [self._ends[end].real for end in ends]
                heappush(ready, (box is not None, max(xs) - min(xs), join))

        for join in range(len(self._joins)):
            offer(join)
        while ready:
            i, taken = self._joins[heappop(ready)[-1]]
            ends = [self._ends[end] for end in taken]
            if i is None:
                self._cup(*sorted(ends, key=lambda end: end.real))
                continue
            self._below(i, ends)
            for leg in range(self._inputs(i).stop, self._firsts[i + 1]):
                if leg in taker:
                    waiting[taker[leg]] -= 1
                    offer(taker[leg])

    def _cup(self, left: Point, right: Point) -> None:
        low = self._skyline.depth(left.real - 1, right.real + 1) + LEVEL
        self._skyline.take(left.real - 1, right.real + 1, low)
        self._drawn.wires.append(cup(left, right, low))

    def _below(self, i: int, ends: list[Point]) -> None:
        """Hang a box across the ends that it takes."""
        xs = sorted(end.real for end in ends)
        middle, half = (xs[0] + xs[-1]) / 2, max(self._width(i), xs[-1] - xs[0] + LEG) / 2
        left, right = middle - half, middle + half
        turn = self._skyline.depth(left, right)
        if self.boxes[i].kind == "spider":
            drop = min(half / 3, 3 * BOX)
        else:
            drop = LEG if self.boxes[i].inside or xs != [end.real for end in ends] else GAP
        for end, port in zip(ends, self._box(i, left, right, turn + drop, xs), strict=True):
            self._drawn.wires.append(descent(end, turn, port))

    def _box(self, i: int, left: float, right: float, top: float, xs: list[float]) -> list[Point]:
        """Draw a box whose inputs come from ``xs``, and return where they enter it."""
        box, drawn, middle, bottom = self.boxes[i], self._drawn, (left + right) / 2, top + BOX
        edges = list(accumulate(map(_pitch, box.cod.atoms), initial=0.0))
        outputs = [middle - edges[-1] / 2 + edge + GAP for edge in edges[:-1]]
        outputs = [middle] if len(outputs) == 1 else outputs
        ports = [complex(x, top) for x in xs]
        if box.kind == "spider":
            drawn.dots.append(dot := complex(middle, top + BOX / 2))
            drawn.wires += [descent(dot, dot.imag, complex(x, bottom)) for x in outputs]
            ports = [dot] * len(xs)
        elif box.inside:
            inner = self._insides[i]
            corner = complex(middle - inner.picture.size.real / 2, top + BOX)
            bottom += inner.picture.size.imag + GAP * (not inner.outputs)
            ports = [complex(corner.real + x, top) for x in inner.inputs]
            if (dropped := len(inner.outputs) - len(outputs)) >= 0:  # the last wires go on
                outputs = [corner.real + x for x in inner.outputs[dropped:]]
        if box.kind != "spider":
            size = complex(right - left, bottom - top)
            drawn.rectangles.append(Rectangle(complex(left, top), size, self.fills[i]))
            name = box.name + "†" * (box.kind == "conjugate")
            if box.inside:
                drawn.write(complex(left + GAP, top + 18), name, NAME, "left")
            else:
                drawn.write(complex(middle, top + 18), name, NAME)
        if box.inside:
            drawn.paste(inner.picture, corner)
            drawn.wires += [descent(port, top, port + BOX * 1j) for port in ports]
        for leg, atom, x in zip(count(self._inputs(i).stop), box.cod.atoms, outputs):
            self._ends[leg] = complex(x, bottom)
            drawn.write(complex(x + 3, bottom + 12), str(atom), TYPE, "left")
            self._right = max(self._right, x + _pitch(atom) - GAP) if xs else self._right
        self.extents[i] = left, right
        self._left, self._right = min(self._left, left), max(self._right, right)
        self._skyline.take(left, right, bottom + STUB * bool(outputs))
        return ports


def _pitch(atom: Atom) -> float:
    """The room for a wire and its label."""
    return max(LEG, text_width(str(atom), TYPE) + GAP)
