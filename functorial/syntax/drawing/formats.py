"""One picture as SVG, as TikZ, and through matplotlib as PNG or PDF."""

import warnings
from html import escape
from io import BytesIO
from math import sqrt

from functorial.errors import FunctorialError
from functorial.syntax.drawing.scripts import fonts_for
from functorial.syntax.drawing.shapes import (
    CORNER,
    DOT,
    INK,
    OPPOSITE,
    STROKE,
    Colour,
    Label,
    Picture,
    Point,
)

POINTS = 0.75  # in a pixel
MAX_TEX = 16_000  # points; TeX has no larger lengths
MAX_PIXELS = 100_000_000
RIGHT_TO_LEFT_MARK = "\u200f"
_SVG_ANCHORS = {"left": "start", "center": "middle", "right": "end"}
_TIKZ_ANCHORS = {"left": "base west", "center": "base", "right": "base east"}
_TEX = {ord(symbol): rf"\{symbol}" for symbol in "#$%&_{}"} | str.maketrans(
    {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        '"': r"\texttt{\char34}",
        "†": r"\dag{}",
        "\ufffd": "?",
        **{symbol: f"{{{symbol}}}{{}}" for symbol in "-`',"},  # which would form ligatures
    }
)


def _pair(point: Point) -> str:
    return f"{point.real:.1f},{point.imag:.1f}"


def _hex(colour: Colour) -> str:
    return "#" + bytes(colour).hex()


def to_svg(picture: Picture) -> str:
    width, height, ink = round(picture.size.real), round(picture.size.imag), _hex(INK)
    wires = (f"M{_pair(start)}C{' '.join(map(_pair, rest))}" for start, *rest in picture.wires)
    lines = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" width="{width}" '
        f'height="{height}" style="max-width:100%;height:auto" font-family="sans-serif" '
        f'fill="{ink}" stroke-width="{STROKE}">',
        f'<rect width="{width}" height="{height}" fill="#fff"/>',
        *(
            f'<rect x="{at.real:.1f}" y="{at.imag:.1f}" width="{size.real:.1f}" '
            f'height="{size.imag:.1f}" rx="{CORNER}" fill="{_hex(fill)}" '
            f'stroke="{ink if outlined else "none"}"/>'
            for at, size, fill, outlined in picture.rectangles
        ),
        f'<path d="{"".join(wires)}" fill="none" stroke="{ink}"/>',
        *(f'<circle cx="{at.real:.1f}" cy="{at.imag:.1f}" r="{DOT}"/>' for at in picture.dots),
        *map(_svg_text, picture.labels),
        "</svg>\n",
    ]
    return "\n".join(lines)


def _svg_text(label: Label) -> str:
    at, text, size, anchor, leftwards = label
    side = _SVG_ANCHORS[OPPOSITE[anchor] if leftwards else anchor]  # its "start" is the reader's
    direction = ' direction="rtl"' if leftwards else ""
    return (
        f'<text x="{at.real:.1f}" y="{at.imag:.1f}" font-size="{size}" '
        f'text-anchor="{side}"{direction}>{escape(text)}</text>'
    )


def to_tikz(picture: Picture) -> str:
    if POINTS * max(picture.size.real, picture.size.imag) > MAX_TEX:
        raise FunctorialError("this drawing is too large for TeX; use SVG, or draw each sentence")

    def rgb(colour: Colour) -> str:
        return "{{rgb,255:red,{};green,{};blue,{}}}".format(*colour)

    lines = [
        rf"\begin{{tikzpicture}}[x={POINTS}pt, y=-{POINTS}pt, line width={STROKE * POINTS:g}pt, "
        f"draw={rgb(INK)}, inner sep=0]"
    ]
    for at, size, fill, outlined in picture.rectangles:
        lines.append(
            rf"\path[{'draw, ' * outlined}fill={rgb(fill)}, rounded corners={CORNER * POINTS:g}pt] "
            f"({_pair(at)}) rectangle ({_pair(at + size)});"
        )
    for start, *rest in picture.wires:
        curves = " .. controls ({}) and ({}) .. ({})" * (len(rest) // 3)
        lines.append(rf"\draw ({_pair(start)}){curves.format(*map(_pair, rest))};")
    lines += [rf"\fill ({_pair(at)}) circle[radius={DOT * POINTS:g}pt];" for at in picture.dots]
    for at, text, pixels, anchor, _ in picture.labels:
        font = rf"\sffamily\fontsize{{{pixels * POINTS:g}}}{{{pixels}}}\selectfont"
        lines.append(
            rf"\node[anchor={_TIKZ_ANCHORS[anchor]}, font={font}] "
            f"at ({_pair(at)}) {{{text.translate(_TEX)}}};"
        )
    return "\n".join([*lines, "\\end{tikzpicture}\n"])


def to_image(picture: Picture, format: str) -> bytes:
    """A "png" or a "pdf". A PNG has two dots to a pixel, or fewer if it would be too large."""
    from matplotlib import style
    from matplotlib.collections import PatchCollection
    from matplotlib.figure import Figure
    from matplotlib.patches import Circle, FancyBboxPatch, PathPatch
    from matplotlib.path import Path

    width, height, ink = picture.size.real, picture.size.imag, _hex(INK)
    scale = min(2.0, sqrt(MAX_PIXELS / (width * height)), (2**16 - 1) / max(width, height))
    if format == "png" and scale < 1:
        raise FunctorialError("this drawing is too large for a PNG; use SVG or PDF")
    line, corners = {"linewidth": STROKE * POINTS}, f"round,pad=0,rounding_size={CORNER}"
    patches: list = [
        FancyBboxPatch(
            (at.real, at.imag),
            size.real,
            size.imag,
            corners,
            facecolor=_hex(fill),
            edgecolor=ink if outlined else "none",
            **line,
        )
        for at, size, fill, outlined in picture.rectangles
    ]
    for wire in picture.wires:
        codes = [Path.MOVETO] + [Path.CURVE4] * (len(wire) - 1)
        path = Path([(point.real, point.imag) for point in wire], codes)
        patches.append(PathPatch(path, facecolor="none", edgecolor=ink, **line))
    patches += [Circle((at.real, at.imag), DOT, color=ink) for at in picture.dots]

    fonts = fonts_for("".join(label.text for label in picture.labels))
    settings = {"text.parse_math": False, "pdf.fonttype": 42, "font.family": fonts}
    with style.context(["default", settings]):  # a user's style may hand text to TeX
        figure = Figure(figsize=(width / 96, height / 96))
        axes = figure.add_axes((0, 0, 1, 1), xlim=(0, width), ylim=(height, 0))
        axes.set_axis_off()
        axes.add_collection(PatchCollection(patches, match_original=True))
        for at, text, size, anchor, leftwards in picture.labels:
            marked = RIGHT_TO_LEFT_MARK + text if leftwards else text
            axes.text(at.real, at.imag, marked, size=size * POINTS, ha=anchor, color=ink)
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph")  # `fonts_for` has named them all at once
            figure.savefig(file := BytesIO(), format=format, dpi=96 * scale)
    return file.getvalue()
