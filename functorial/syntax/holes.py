"""The ways in which people mark a hole."""

import regex

from functorial.errors import FunctorialError, brief
from functorial.syntax.box import HOLE

_MARK = regex.compile(r"_{3,}|\[mask\]|<mask>", regex.IGNORECASE)
_QUESTION_MARK = regex.compile(r"(?<!\S)\?(?=[.,!?]?(?:\s|$))")


def mark_holes(text: str) -> str:
    """The text with each hole as ``___``. In one with no mark, a ``?`` standing alone is the hole.

    >>> mark_holes("? eat fish"), mark_holes("Where is the [MASK] ?"), mark_holes("<mask> ____.")
    ('___ eat fish', 'Where is the ___ ?', '___ ___ .')
    """
    marked, holes = _MARK.subn(f" {HOLE} ", text)
    if not holes:
        marked, holes = _QUESTION_MARK.subn(HOLE, text)
        if holes != 1:
            raise FunctorialError(f"{brief(text)} has {holes} holes; mark a word with {HOLE}")
    return " ".join(marked.split())
