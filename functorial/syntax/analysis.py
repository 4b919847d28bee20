"""What a grammar finds in a text besides its diagram."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from functorial.syntax.languages import common_language
from functorial.syntax.spans import Span

if TYPE_CHECKING:
    from functorial.syntax.ccg import Derivation
    from functorial.syntax.parse import Parse


@dataclass(frozen=True)
class Analysis:
    """What a grammar found besides the diagram; None for what it does not give."""

    tokens: Sequence[str] | None = None
    offsets: Sequence[tuple[int, int]] | None = None
    """Where each token starts and stops in the text."""
    tags: Sequence[str] | None = None
    heads: Sequence[int] | None = None
    """Each token's head, numbered from 1, and 0 for a root, as in CoNLL-U."""
    relations: Sequence[str] | None = None
    constituents: Sequence[Span] | None = None
    """Parents before their children."""
    derivation: Derivation | None = None
    """Blank leaves stand for the tokens in turn, so that texts can share one."""
    weight: float = 1.0
    """This parse's probability among those of its text."""
    others: Sequence[Parse] = ()
    """The text's other parses, where it is ambiguous."""
    language: str | None = None
    """The text's language, as a code such as "en", or "und" if it could be any."""
    parts: Sequence[tuple[int, Parse]] = ()
    """The analysed parses that ``@`` and ``>>`` put into the diagram, each after the position of
    its first box."""


UNANALYSED = Analysis()


def language_of(*parses: Parse) -> Analysis:
    """The analysis of a diagram made from these, which keeps only their language."""
    return Analysis(language=common_language(parse.language for parse in parses))


def composed(first: Parse, second: Parse) -> Analysis:
    """The analysis of a diagram of one parse's boxes and then another's."""
    parts = []
    for before, parse in (0, first), (len(first.boxes), second):
        own = parse.analysis.parts if parse.analysis.tokens is None else [(0, parse)]
        parts += [(before + position, part) for position, part in own]
    return Analysis(language=language_of(first, second).language, parts=tuple(parts))
