"""Signed weights as colours: on boxes, and on bands above runs of them."""

from collections.abc import Iterable, Sequence
from math import isfinite
from operator import index
from typing import SupportsFloat

from functorial.errors import FunctorialError, brief
from functorial.syntax.drawing.layout import GAP, TYPE, Skyline
from functorial.syntax.drawing.scripts import text_width
from functorial.syntax.drawing.shapes import Colour, Picture, Rectangle

Span = tuple[int, int, float]
NEGATIVE, POSITIVE = (239, 138, 98), (103, 169, 207)  # told apart with any colour vision
BAND = 20


def shades(weights: Iterable[SupportsFloat]) -> list[Colour]:
    """White for zero, and full colour for the weight furthest from it.

    >>> shades([0, -2]) == [(255, 255, 255), NEGATIVE]
    True
    """
    try:
        numbers = [float(weight) for weight in weights]
    except (TypeError, ValueError):
        raise FunctorialError(f"weights must be numbers, not {brief(weights)}") from None
    if not all(map(isfinite, numbers)):
        raise FunctorialError(f"weights must be finite, not {brief(numbers)}")
    largest = max(map(abs, numbers), default=0) or 1
    colours = []
    for number in numbers:
        full = POSITIVE if number > 0 else NEGATIVE
        red, green, blue = (round(255 + (c - 255) * abs(number) / largest) for c in full)
        colours.append((red, green, blue))
    return colours


def bands(spans: Iterable[Span], extents: Sequence[tuple[float, float]]) -> Picture:
    """Bands that rise from the height 0 over the boxes' extents, the shorter ones lowest."""
    rows = sorted((_checked(span, len(extents)) for span in spans), key=lambda s: s[1] - s[0])
    picture, skyline = Picture(), Skyline()
    for (first, stop, weight), fill in zip(rows, shades([row[2] for row in rows]), strict=True):
        lefts, rights = zip(*extents[first:stop], strict=True)
        left, right = min(lefts), max(rights)
        height = skyline.depth(left, right) + BAND
        skyline.take(left, right, height)
        at, size = complex(left, -height), complex(right - left, BAND - 4)
        picture.rectangles.append(Rectangle(at, size, fill, outlined=min(fill) > 235))
        if text_width(number := f"{float(weight):+.2g}", TYPE) < size.real + GAP:
            picture.write(at + size / 2 + 3.5j, number, TYPE)
    picture.size = max(skyline.depths) * 1j
    return picture


def _checked(span: Span, boxes: int) -> Span:
    try:
        first, stop, weight = span
        if 0 <= index(first) < index(stop) <= boxes:
            return index(first), index(stop), weight
    except (TypeError, ValueError):
        pass
    raise FunctorialError(
        f"a span is (first box, stop box, weight) within 0 to {boxes}, not {brief(span)}"
    )
