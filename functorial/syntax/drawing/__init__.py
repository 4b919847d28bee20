"""Pictures of parses: words in a row, cups beneath them, and other boxes below their inputs."""

from collections.abc import Iterable
from dataclasses import dataclass
from os import PathLike
from pathlib import Path

from functorial.errors import FunctorialError, check_choice
from functorial.syntax.drawing.formats import to_image, to_svg, to_tikz
from functorial.syntax.drawing.layout import GAP, Layout
from functorial.syntax.drawing.scripts import runs_leftwards, text_width
from functorial.syntax.drawing.shading import Span, bands, shades
from functorial.syntax.drawing.shapes import Picture
from functorial.syntax.parse import Parse

__all__ = ["SUFFIXES", "Drawing", "draw"]

SUFFIXES = ".svg", ".png", ".pdf", ".tikz", ".tex"
TITLE = 15  # the size of its letters


@dataclass(frozen=True, repr=False)
class Drawing:
    """A picture that a notebook displays, and that is the same in every format."""

    picture: Picture

    @property
    def svg(self) -> str:
        return to_svg(self.picture)

    @property
    def tikz(self) -> str:
        """A ``tikzpicture``, which needs no TikZ library."""
        return to_tikz(self.picture)

    def titled(self, title: str) -> "Drawing":
        """The same picture under a line of text."""
        size, heading = self.picture.size, TITLE + GAP
        width = max(size.real, text_width(title, TITLE) + 2 * GAP)
        picture = Picture(complex(width, size.imag + heading))
        picture.write(complex(GAP, heading), title, TITLE, "left")
        picture.paste(self.picture, heading * 1j)
        return Drawing(picture)

    def save(self, path: str | PathLike[str]) -> None:
        """Write a file in the format that its suffix names, one of `SUFFIXES`."""
        file = Path(path).expanduser()
        check_choice("a drawing's suffix", suffix := file.suffix.lower(), SUFFIXES)
        if suffix in (".png", ".pdf"):
            data = to_image(self.picture, suffix[1:])
        else:
            data = (self.svg if suffix == ".svg" else self.tikz).encode()
        try:
            file.write_bytes(data)
        except OSError as error:
            raise FunctorialError(f"cannot write {file}: {error.strerror}") from None

    def _repr_svg_(self) -> str:
        return self.svg

    def __repr__(self) -> str:
        return f"<Drawing of {self.picture.size.real:.0f} by {self.picture.size.imag:.0f} pixels>"


def draw(
    parse: Parse, weights: Iterable[float] | None = None, spans: Iterable[Span] | None = None
) -> Drawing:
    """A picture of a parse, shaded blue where weights are positive and red where negative.

    ``weights`` has a number for each box. Each of the ``spans``, (first box, stop box, weight),
    is a band above those boxes. Words of a script that runs from the right are drawn from there.

    >>> parse = Parse(["cats", "nap"], ["n", "n.r s"], [(0, 1)])
    >>> ">cats</text>" in draw(parse, weights=[0.5, -1], spans=[(0, 2, -0.5)]).svg
    True
    """
    fills = [] if weights is None else shades(weights)
    if weights is not None and len(fills) != len(parse.boxes):
        raise FunctorialError(f"there are {len(fills)} weights for {len(parse.boxes)} boxes")
    try:
        layout = Layout(parse, fills)
    except RecursionError:
        raise FunctorialError("these bubbles are nested too deeply to draw") from None
    above, margin = bands(() if spans is None else spans, layout.extents), complex(GAP, GAP)
    picture = Picture(layout.picture.size + above.size + 2 * margin)
    for part in above, layout.picture:
        picture.paste(part, margin + above.size)
    return Drawing(picture.mirrored() if runs_leftwards(_words(parse)) else picture)


def _words(parse: Parse) -> str:
    insides = (_words(box.inside[0]) for box in parse.boxes if box.inside)
    return " ".join([*parse.words, *insides])
