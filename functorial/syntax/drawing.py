"""Parses as SVG: words in a row, cups beneath them, and other boxes below their inputs."""

import re
from html import escape
from statistics import fmean
from typing import NamedTuple
from unicodedata import east_asian_width

from functorial.syntax.parse import Box, Parse

LETTER, LEG, GAP, BOX, LEVEL = 8.5, 34, 12, 28, 13  # widths and heights, in pixels
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


class _End(NamedTuple):
    x: float
    y: float


def to_svg(parse: Parse) -> str:
    """A picture of the parse."""
    picture = _Picture()
    partner = dict(parse.cups) | {j: i for i, j in parse.cups}
    ends: dict[int, _End] = {}
    first, later = 0, []
    for box in parse.boxes:
        legs = range(first, first + len(box.legs))
        first = legs.stop
        if box.dom:
            later.append((box, legs))
        else:
            ends |= zip(legs, picture.box(box, picture.width, GAP), strict=True)

    def join(cups: list[tuple[int, int]]) -> None:
        for i, j in sorted(cups, key=lambda cup: abs(ends[cup[0]].x - ends[cup[1]].x)):
            picture.cup(ends[i], ends[j])

    join([(i, j) for i, j in parse.cups if i in ends and j in ends])
    for box, legs in later:
        inputs = legs[: len(box.dom.atoms)]
        above = [ends[partner[leg]] for leg in inputs if partner.get(leg) in ends]
        centre = fmean(end.x for end in above) if above else picture.width + _width(box) / 2
        placed = picture.box(box, max(GAP, centre - _width(box) / 2), picture.height + 2 * GAP)
        for leg, end in zip(legs, placed, strict=True):
            if (other := ends.get(partner.get(leg, -1))) is not None:
                (picture.wire if leg in inputs else picture.cup)(other, end)
            ends[leg] = end
    bottom = picture.height + GAP
    for leg in parse.inputs:
        picture.wire(_End(ends[leg].x, 0), ends[leg])
    for leg in parse.outputs:
        picture.wire(ends[leg], _End(ends[leg].x, bottom))
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {picture.width:g} {bottom:g}" '
        f'width="{picture.width:g}" style="max-width:100%;background:#fff" '
        'font-family="sans-serif" font-size="14">'
        f'<path d="{" ".join(picture.wires)}" fill="none" stroke="#333" stroke-width="1.2"/>'
        f"{''.join(picture.shapes)}</svg>"
    )


def _width(box: Box) -> float:
    letters = sum(2 if east_asian_width(letter) in "WF" else 1 for letter in box.name)
    wires = 1 if box.kind == "spider" else max(len(box.dom.atoms), len(box.cod.atoms))
    return max(LETTER * letters + GAP, LEG * wires)


class _Picture:
    def __init__(self) -> None:
        self.width: float = GAP
        self.height: float = GAP
        self.wires: list[str] = []
        self.shapes: list[str] = []
        self._cups: list[tuple[float, float, float]] = []  # left, right and lowest point

    def box(self, box: Box, left: float, top: float) -> list[_End]:
        """Draw a box and return where its legs are."""
        width, bottom = _width(box), top + BOX
        centre = _End(left + width / 2, top + BOX / 2)
        self.width = max(self.width, left + width + GAP)
        self.height = max(self.height, bottom + 2 * GAP)
        if box.kind == "spider":
            self.shapes.append(f'<circle cx="{centre.x:g}" cy="{centre.y:g}" r="5" fill="#333"/>')
            return [centre] * len(box.legs)
        self.shapes.append(
            f'<rect x="{left:g}" y="{top:g}" width="{width:g}" height="{BOX}" rx="5" '
            f'fill="{"#e8f0fb" if box.kind == "word" else "#f3f3f3"}" stroke="#333"/>'
        )
        self.text(box.name, centre.x, centre.y + 5, 'text-anchor="middle"')
        ends = [
            _End(left + width * (i + 0.5) / len(side.atoms), y)
            for side, y in ((box.dom, top), (box.cod, bottom))
            for i in range(len(side.atoms))
        ]
        for atom, end in zip(box.cod.atoms, ends[len(box.dom.atoms) :], strict=True):
            self.text(str(atom), end.x + 3, end.y + 12, 'font-size="11" fill="#555"')
        return ends

    def text(self, text: str, x: float, y: float, style: str) -> None:
        safe = escape(_NOT_XML.sub("\ufffd", text))
        self.shapes.append(f'<text x="{x:g}" y="{y:g}" {style}>{safe}</text>')

    def wire(self, top: _End, bottom: _End) -> None:
        turn = bottom.y - 2 * GAP
        self.wires.append(
            f"M{top.x:g},{top.y:g} V{max(turn, top.y):g} "
            f"C{top.x:g},{bottom.y - GAP / 2:g} {bottom.x:g},{turn:g} {bottom.x:g},{bottom.y:g}"
        )

    def cup(self, one: _End, other: _End) -> None:
        """Draw a cup, below those drawn before that it overlaps."""
        left, right = sorted((one, other))
        inner = [low for start, stop, low in self._cups if start < right.x and left.x < stop]
        low = max([left.y + GAP * 1.5, right.y + GAP * 1.5, *inner]) + LEVEL
        r = min(LEVEL, (right.x - left.x) / 2)
        self._cups.append((left.x, right.x, low))
        self.height = max(self.height, low)
        self.wires.append(
            f"M{left.x:g},{left.y:g} V{low - r:g} q0,{r:g} {r:g},{r:g} "
            f"H{right.x - r:g} q{r:g},0 {r:g},{-r:g} V{right.y:g}"
        )


class Drawing(NamedTuple):
    svg: str


def draw(parse: Parse, weights: object = None) -> Drawing:
    return Drawing(to_svg(parse))
