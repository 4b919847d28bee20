"""Pregroup types: rows of basic types and their adjoints.

>>> n, s = Type("n"), Type("s")
>>> verb = n.r @ s @ n.l
>>> print(verb)
n.r s n.l
>>> assert verb.l.r == verb == verb.r.l and (n @ s).r == s.r @ n.r
"""

from __future__ import annotations

import re
from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

from functorial.errors import FunctorialError, brief

_ATOM = re.compile(r"([^\s.@/\\()]+)((?:\.[lr])*)")


class Atom(NamedTuple):
    """The type of one wire: a basic type, ``z`` right adjoints away (left ones count down)."""

    name: str
    z: int = 0

    @property
    def l(self) -> Atom:
        return Atom(self.name, self.z - 1)

    @property
    def r(self) -> Atom:
        return Atom(self.name, self.z + 1)

    def __str__(self) -> str:
        return self.name + ".l" * -self.z + ".r" * self.z


class Type(str):
    """A pregroup type. It is the string that spells it, so it serves as a key as it is.

    >>> Type("n.r @ s") == "n.r s", Type("n.r s").atoms
    (True, (Atom(name='n', z=1), Atom(name='s', z=0)))
    """

    atoms: tuple[Atom, ...]

    def __new__(cls, text: str = "") -> Type:
        if isinstance(text, Type):
            return text
        if not isinstance(text, str):
            raise FunctorialError(f"a type is a string such as 'n.r s', not {brief(text)}")
        return _read(text)

    @staticmethod
    def of(atoms: Iterable[Atom]) -> Type:
        """The type of these wires, side by side."""
        return _read(" ".join(map(str, atoms)))

    @property
    def l(self) -> Type:
        return Type.of(atom.l for atom in reversed(self.atoms))

    @property
    def r(self) -> Type:
        return Type.of(atom.r for atom in reversed(self.atoms))

    def __matmul__(self, other: str) -> Type:
        return _read(f"{self} {other}")

    def __reduce__(self) -> tuple[type, tuple[str]]:
        return Type, (str(self),)


@lru_cache(maxsize=1 << 14)
def _read(text: str) -> Type:
    atoms = []
    for piece in text.replace("@", " ").split():
        match = _ATOM.fullmatch(piece)
        if not match:
            raise FunctorialError(
                f"cannot read {brief(piece)} in the type {brief(text)}: write basic types "
                "with their adjoints, between spaces, as in 'n.r s n.l'"
            )
        atoms.append(Atom(match[1], match[2].count("r") - match[2].count("l")))
    result = str.__new__(Type, " ".join(map(str, atoms)))
    result.atoms = tuple(atoms)
    return result


UNIT, SENTENCE = Type(), Type("s")
