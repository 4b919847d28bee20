"""What a grammar finds in a text besides its diagram."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, TypeVar

from functorial.errors import FunctorialError
from functorial.syntax.languages import common_language
from functorial.syntax.spans import Span, to_nltk

if TYPE_CHECKING:
    import lambeq
    import nltk

    from functorial.syntax.ccg import Derivation
    from functorial.syntax.parse import Parse

T = TypeVar("T")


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


class Analysed:
    """The part of a `Parse` that tells of its text: tokens, tags and trees."""

    __slots__ = ("analysis",)
    analysis: Analysis

    @property
    def words(self) -> tuple[str, ...]:
        raise NotImplementedError

    @property
    def tokens(self) -> Sequence[str]:
        """The text's tokens: its words, unless the grammar or a rewrite dropped some."""
        return self.words if self.analysis.tokens is None else self.analysis.tokens

    @property
    def language(self) -> str | None:
        """The text's language, as a code such as "en"; None if its grammar does not say."""
        return self.analysis.language

    @property
    def offsets(self) -> Sequence[tuple[int, int]]:
        """Where each token starts and stops in the text."""
        return self._given(self.analysis.offsets, "token offsets")

    @property
    def tags(self) -> Sequence[str]:
        """Each token's part of speech."""
        return self._given(self.analysis.tags, "part-of-speech tags")

    @property
    def heads(self) -> Sequence[int]:
        """Each token's head, numbered from 1, and 0 for a root."""
        return self._given(self.analysis.heads, "dependency heads")

    @property
    def relations(self) -> Sequence[str]:
        """Each token's relation to its head."""
        return self._given(self.analysis.relations, "dependency relations")

    @property
    def constituents(self) -> Sequence[Span]:
        """The (label, start, stop) spans of the constituency tree, parents first."""
        return self._given(self.analysis.constituents, "constituency trees")

    @property
    def derivation(self) -> Derivation:
        """The CCG derivation."""
        return self._given(self.analysis.derivation, "CCG derivations").worded(self.tokens)

    @property
    def ccg(self) -> lambeq.CCGTree:
        """The derivation, as a ``lambeq.CCGTree``."""
        return self.derivation.to_lambeq()

    @property
    def tree(self) -> nltk.Tree:
        """The constituency tree, as an ``nltk.Tree``."""
        return to_nltk(self.tokens, self.analysis.tags, self.constituents)

    def _given(self, layer: T | None, name: str) -> T:
        if layer is None:
            raise FunctorialError(f"the grammar that gave {self!r} does not give {name}")
        return layer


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
