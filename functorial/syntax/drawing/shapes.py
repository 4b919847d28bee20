"""What a picture is made of, in pixels from its top left corner."""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

import regex

from functorial.syntax.drawing.scripts import runs_leftwards

Colour = tuple[int, int, int]
Point = complex
"""``x + yj``, so that moving a point is adding to it."""
Anchor = Literal["left", "center", "right"]

INK: Colour = 51, 51, 51
STROKE, CORNER, DOT = 1.2, 4, 4.5
OPPOSITE: dict[Anchor, Anchor] = {"left": "right", "center": "center", "right": "left"}
_UNPRINTABLE = regex.compile(r"[\p{Cc}\p{Cs}\p{Zl}\p{Zp}\ufffe\uffff]")


class Rectangle(NamedTuple):
    at: Point
    size: Point
    fill: Colour
    outlined: bool = True


class Label(NamedTuple):
    """A line of text. ``at`` is on its baseline, at the ``anchor``."""

    at: Point
    text: str
    size: int
    anchor: Anchor
    leftwards: bool
    """Whether it is read from the right, which also turns its brackets round."""


@dataclass
class Picture:
    """Shapes, in the order in which they are painted."""

    size: Point = 0j
    rectangles: list[Rectangle] = field(default_factory=list)
    wires: list[list[Point]] = field(default_factory=list)
    """Each is a start, then two control points and an end for each Bézier curve."""
    dots: list[Point] = field(default_factory=list)
    labels: list[Label] = field(default_factory=list)

    def write(self, at: Point, text: str, size: int, anchor: Anchor = "center") -> None:
        text = _UNPRINTABLE.sub("\ufffd", text)
        self.labels.append(Label(at, text, size, anchor, runs_leftwards(text)))

    def paste(self, other: "Picture", at: Point) -> None:
        self.rectangles += [shape._replace(at=shape.at + at) for shape in other.rectangles]
        self.wires += [[point + at for point in wire] for wire in other.wires]
        self.dots += [dot + at for dot in other.dots]
        self.labels += [label._replace(at=label.at + at) for label in other.labels]

    def mirrored(self) -> "Picture":
        """The picture for a reader who starts at the right. Its letters are not mirrored."""

        def across(point: Point) -> Point:
            return self.size.real - point.conjugate()

        return Picture(
            self.size,
            [shape._replace(at=across(shape.at + shape.size.real)) for shape in self.rectangles],
            [list(map(across, wire)) for wire in self.wires],
            list(map(across, self.dots)),
            [
                # A lone bracket is turned round with the sentence, and a weight's sign is not.
                Label(across(at), text, size, OPPOSITE[anchor], runs_leftwards(text, not text[1:]))
                for at, text, size, anchor, _ in self.labels
            ],
        )


def descent(top: Point, turn: float, bottom: Point) -> list[Point]:
    """A wire that runs straight down to the height ``turn``, then bends to its end."""
    bend, middle = complex(top.real, turn), (turn + bottom.imag) / 2
    return [top, top, bend, bend, complex(top.real, middle), complex(bottom.real, middle), bottom]


def cup(left: Point, right: Point, low: float) -> list[Point]:
    """A wire between two ends that turns at the height ``low``; above them, it is a cap."""
    across = min(12.0, (right.real - left.real) / 2)
    up = (across if low < left.imag else -across) * 1j
    points = [left]
    a, b = complex(left.real, low), complex(right.real, low)
    for start, corner, end in (a + up, a, a + across), (b - across, b, b + up):
        points += points[-1], start, start
        points += start + 0.55 * (corner - start), end + 0.55 * (corner - end), end  # near a circle
    return [*points, points[-1], right, right]
