"""What a picture is made of, in pixels from its top left corner."""

from dataclasses import dataclass, field
from typing import NamedTuple
from unicodedata import combining, east_asian_width

import regex

Colour = tuple[int, int, int]
Point = complex
"""``x + yj``, so that moving a point is adding to it."""

INK: Colour = 51, 51, 51
STROKE, CORNER, DOT = 1.2, 4, 4.5
_UNPRINTABLE = regex.compile(r"[\p{Cc}\p{Cs}\p{Zl}\p{Zp}\ufffe\uffff]")


class Rectangle(NamedTuple):
    at: Point
    size: Point
    fill: Colour
    outlined: bool = True


class Label(NamedTuple):
    """A line of text. ``at`` is on its baseline: at its middle if centred, or else at its start."""

    at: Point
    text: str
    size: int
    centred: bool = True


@dataclass
class Picture:
    """Shapes, in the order in which they are painted."""

    size: Point = 0j
    rectangles: list[Rectangle] = field(default_factory=list)
    wires: list[list[Point]] = field(default_factory=list)
    """Each is a start, then two control points and an end for each Bézier curve."""
    dots: list[Point] = field(default_factory=list)
    labels: list[Label] = field(default_factory=list)

    def write(self, at: Point, text: str, size: int, centred: bool = True) -> None:
        self.labels.append(Label(at, _UNPRINTABLE.sub("\ufffd", text), size, centred))

    def paste(self, other: "Picture", at: Point) -> None:
        self.rectangles += [shape._replace(at=shape.at + at) for shape in other.rectangles]
        self.wires += [[point + at for point in wire] for wire in other.wires]
        self.dots += [dot + at for dot in other.dots]
        self.labels += [label._replace(at=label.at + at) for label in other.labels]


def text_width(text: str, size: int) -> float:
    """A generous estimate, since the font is the viewer's."""
    return size * sum(map(_ems, text))


def _ems(letter: str) -> float:
    if east_asian_width(letter) in "WF" or letter in "mwMW@%—":
        return 1.0
    if combining(letter):
        return 0.0
    return 0.38 if letter in "fijlrtI.,:;'!| " else 0.64 if letter.islower() else 0.78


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
