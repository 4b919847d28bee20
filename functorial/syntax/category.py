r"""The categories of combinatory categorial grammar, and their pregroup types.

>>> verb = Category(r"S[dcl]\NP/NP")
>>> print(verb, verb.argument, verb.type, sep=", ")
(S[dcl]\NP)/NP, NP, n.r s n.l
"""

from __future__ import annotations

import re
from collections.abc import Callable
from functools import lru_cache

from functorial.errors import FunctorialError, brief
from functorial.syntax.types import Type

MAX_CATEGORY_LENGTH = 400
_TYPES = {"N": "n", "NP": "n", "np": "n", "S": "s", "PP": "p"}
_BASIC = re.compile(r"([^\s.@/\\()\[\]]+)(?:\[([\w,=+-]+)\])?")


class Category(str):
    """A basic category, with a ``name`` and perhaps a ``feature``, or ``result/argument``.

    It is read in CCGbank's notation, in which slashes associate to the left. Like a `Type`, it
    is the string that spells it, so it serves as a key as it is.
    """

    name = feature = slash = ""
    result: Category
    argument: Category
    type: Type
    """N and NP become ``n``, PP ``p``, and S with any feature ``s``."""
    wires: int

    def __new__(cls, text: str) -> Category:
        if not isinstance(text, str):
            raise FunctorialError(f"a category is a string such as 'S/NP', not {brief(text)}")
        if len(text) > MAX_CATEGORY_LENGTH:
            raise FunctorialError(f"{brief(text)} is over {MAX_CATEGORY_LENGTH} characters long")
        return _read(text)

    def over(self, argument: Category) -> Category:
        """``self/argument``, which takes its argument from the right."""
        return taking(self, argument, True)

    def under(self, argument: Category) -> Category:
        r"""``self\argument``, which takes its argument from the left."""
        return taking(self, argument, False)

    def spelled(self, basic: Callable[[Category], str]) -> str:
        """The category in writing, given how to write the basic ones."""
        if not self.slash:
            return basic(self)
        return self.slash.join(
            f"({part.spelled(basic)})" if part.slash else basic(part)
            for part in (self.result, self.argument)
        )

    def __reduce__(self) -> tuple[Callable[[str], Category], tuple[str]]:
        return _read, (str(self),)

    def __repr__(self) -> str:
        return f"Category({str(self)!r})"


@lru_cache(maxsize=1 << 14)
def taking(result: Category, argument: Category, forward: bool) -> Category:
    """The functor that looks for its argument on the right if `forward`, or else on the left."""
    slash = "/" if forward else "\\"
    parts = [f"({part})" if part.slash else part for part in (result, argument)]
    type_ = result.type @ argument.type.l if forward else argument.type.r @ result.type
    category = _new(slash.join(parts), type_)
    category.result, category.slash, category.argument = result, slash, argument
    return category


def _basic(text: str, name: str, feature: str) -> Category:
    category = _new(text, Type(_TYPES.get(name, name)))
    category.name, category.feature = name, feature
    return category


def _new(text: str, type_: Type) -> Category:
    category = str.__new__(Category, text)
    category.type, category.wires = type_, len(type_.atoms)
    return category


@lru_cache(maxsize=1 << 14)
def _read(text: str) -> Category:
    problem = FunctorialError(rf"cannot read the CCG category {text}: write it as in (S\NP)/NP")
    tokens = ["", *reversed(re.findall(r"[/\\()]|[^\s/\\()]+", text))]

    def term() -> Category:
        token = tokens.pop()
        if match := _BASIC.fullmatch(token):
            return _basic(token, match[1], match[2] or "")
        if token != "(":
            raise problem
        return expression(until=")")

    def expression(until: str) -> Category:
        category = term()
        while (token := tokens.pop()) in ("/", "\\"):
            category = taking(category, term(), token == "/")
        if token != until:
            raise problem
        return category

    return expression(until="")
