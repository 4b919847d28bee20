"""The boxes that diagrams are made of."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from functools import lru_cache
from typing import TYPE_CHECKING, Literal, NamedTuple

from functorial.errors import FunctorialError, brief
from functorial.syntax.types import UNIT, Atom, Type

if TYPE_CHECKING:
    from torch import Tensor

    from functorial.syntax.parse import Parse

HOLE = "___"
STRUCTURAL = COERCE, MERGE, START = "<coerce>", "<merge>", "<start>"
"""The boxes that grammars add, which have a value even where a user's functor gives none."""
BLANK = ""
"""The name of a word that says nothing, which has such a value too."""
Kind = Literal["word", "box", "spider", "conjugate", "bubble", "context"]


class Box(NamedTuple):
    """A box from ``dom`` to ``cod``. Its legs are the wires of ``dom``, then those of ``cod``.

    A *word* is a token of the text, and a plain *box* is any other operation that a functor
    gives a value. A *spider* forces all its legs to agree. A *conjugate* is the complex
    conjugate of the box with the same name and type, which is how a dagger is stored.
    A *bubble* holds a diagram and a function ``inside``, and is that function of its value.
    A *context* is a word with its own tensor taken out: its last leg is where that would plug in.
    """

    name: str
    cod: Type
    dom: Type = UNIT
    kind: Kind = "word"
    inside: tuple[Parse, Callable[[Tensor], Tensor]] | None = None

    @staticmethod
    @lru_cache(maxsize=1 << 17)
    def word(name: str, cod: str) -> Box:
        """A word. The parses of a corpus share these, which keeps them small."""
        if not isinstance(name, str):
            raise FunctorialError(f"a word is a string, not {brief(name)}")
        return Box(name, Type(cod))

    @staticmethod
    def spider(dom: Iterable[Atom], cod: Iterable[Atom]) -> Box:
        return Box("", Type.of(cod), Type.of(dom), "spider")

    @property
    def legs(self) -> tuple[Atom, ...]:
        return self.dom.atoms + self.cod.atoms

    @property
    def signature(self) -> str:
        """``cod`` alone, or ``dom -> cod`` for a box with inputs."""
        return f"{self.dom} -> {self.cod}".rstrip() if self.dom else self.cod

    def __str__(self) -> str:
        return f"{brief(self.name)} of type {self.signature!r}"
