"""A picture of a text circuit: time runs down its wires."""

from collections.abc import Iterable, Sequence
from itertools import accumulate, pairwise

from functorial.errors import FunctorialError
from functorial.syntax.drawing import Drawing
from functorial.syntax.drawing.scripts import text_width
from functorial.syntax.drawing.shading import shades
from functorial.syntax.drawing.shapes import Picture, Point, Rectangle

FONT, MARGIN = 13, 12
ROW, BOX, OVERHANG = 34, 20, 14
LEAST_SPACING = 44
WHITE = 255, 255, 255


def draw_circuit(
    entities: Sequence[str],
    sentences: Sequence[tuple[str, Sequence[int]]],
    weights: Iterable[float] | None,
) -> Drawing:
    """Each sentence is a box with its text beside it, and a dot on each wire that it takes.

    The other wires cross the box with no dot.
    """
    fills = [WHITE] * len(sentences) if weights is None else shades(weights)
    if len(fills) != len(sentences):
        raise FunctorialError(f"there are {len(fills)} weights for {len(sentences)} sentences")
    widths = [max(LEAST_SPACING, text_width(name, FONT) + MARGIN) for name in entities]
    edges = list(accumulate(widths, initial=float(MARGIN)))
    columns = [(left + right) / 2 for left, right in pairwise(edges)]
    top = 2 * MARGIN + FONT
    bottom = top + ROW * len(sentences) + MARGIN
    longest = max([text_width(text, FONT) for text, _ in sentences], default=0)
    picture = Picture(complex(edges[-1] + longest + 2 * MARGIN, bottom + MARGIN))

    for name, x in zip(entities, columns, strict=True):
        picture.write(complex(x, MARGIN + FONT), name, FONT)
    reached = [float(top - MARGIN // 2)] * len(entities)  # how far down each wire is drawn
    for row, ((text, wires), fill) in enumerate(zip(sentences, fills, strict=True)):
        y = top + ROW * row + MARGIN
        first, last = min(wires), max(wires)
        size = complex(columns[last] - columns[first] + 2 * OVERHANG, BOX)
        picture.rectangles.append(Rectangle(complex(columns[first] - OVERHANG, y), size, fill))
        picture.dots += [complex(columns[wire], y + BOX / 2) for wire in wires]
        picture.write(complex(edges[-1] + MARGIN, y + (BOX + FONT) / 2 - 2), text, FONT, "left")
        for wire in wires:
            picture.wires.append(_line(columns[wire], reached[wire], y))
            reached[wire] = y + BOX
    picture.wires += [_line(x, y, bottom) for x, y in zip(columns, reached, strict=True)]
    return Drawing(picture)


def _line(x: float, start: float, stop: float) -> list[Point]:
    return [complex(x, start), complex(x, start), complex(x, stop), complex(x, stop)]
