"""What a picture needs to know of a script: how wide it is, which way it runs, and its fonts."""

import warnings
from contextlib import suppress
from unicodedata import category, east_asian_width

import regex

from functorial.errors import listing

_RIGHT_TO_LEFT = regex.compile(r"[\p{Bidi_Class=R}\p{Bidi_Class=AL}]")
_LEFT_TO_RIGHT = regex.compile(r"\p{Bidi_Class=L}")
_WIDEST = regex.compile(r"[\p{Emoji_Presentation}\p{Tamil}\p{Malayalam}\p{Sinhala}\p{Myanmar}]")
_INVISIBLE = {"Mn", "Me", "Cf"}  # accents, and marks of direction or joining


def text_width(text: str, size: int) -> float:
    """A generous estimate, since the font is the viewer's."""
    return size * sum(map(_ems, text))


def _ems(letter: str) -> float:
    if category(letter) in _INVISIBLE:
        return 0.0
    if _WIDEST.match(letter):
        return 1.25
    if east_asian_width(letter) in "WF" or letter in "mwMW@%—":
        return 1.0
    if letter in "fijlrtI.,:;'!| ":
        return 0.38
    return 0.64 if letter.islower() else 0.78


def runs_leftwards(text: str, otherwise: bool = False) -> bool:
    """Whether most letters are of a script that is written from right to left.

    >>> runs_leftwards("שלום, Al"), runs_leftwards("cats"), runs_leftwards("(", otherwise=True)
    (True, False, True)
    """
    lead = len(_RIGHT_TO_LEFT.findall(text)) - len(_LEFT_TO_RIGHT.findall(text))
    return lead > 0 if lead else otherwise


def fonts_for(text: str) -> list[str]:
    """Matplotlib's own font, then installed ones for the letters that it lacks."""
    from matplotlib.font_manager import findfont, findSystemFonts, fontManager, get_font

    fonts = ["DejaVu Sans"]
    missing = {ord(letter) for letter in text if category(letter) != "Cf"}
    missing -= get_font(findfont(fonts[0])).get_charmap().keys()
    if not missing:
        return fonts
    # Matplotlib lists the fonts once, and would miss one that was installed for this picture.
    for path in sorted(set(findSystemFonts()) - {font.fname for font in fontManager.ttflist}):
        with suppress(OSError, RuntimeError):  # a font of bitmaps, or a damaged one
            fontManager.addfont(path)
    for font in sorted(fontManager.ttflist, key=lambda font: ("Sans" not in font.name, font.name)):
        if missing and (font.style, font.weight) == ("normal", 400) and "Resort" not in font.name:
            covered = missing & get_font(font.fname).get_charmap().keys()
            fonts += [font.name] * bool(covered)
            missing -= covered
    if missing:
        warnings.warn(
            f"no installed font has {listing(map(chr, sorted(missing)))}, so they are drawn as "
            "boxes: install one, such as Noto Sans for that script, or save as SVG",
            stacklevel=4,
        )
    return fonts
