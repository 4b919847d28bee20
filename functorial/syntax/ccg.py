r"""Combinatory categorial grammar, and the functor from its derivations to diagrams.

>>> print(Category.parse(r"(S[dcl]\NP)/NP").type)
n.r s n.l
>>> cats, nap = Derivation.leaf("cats", "NP"), Derivation.leaf("nap", r"S\NP")
>>> Derivation("BA", Category.parse("S"), (cats, nap)).to_parse().cups
((0, 1),)
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache
from typing import Any, NamedTuple, TypeVar

from functorial.errors import FunctorialError, brief
from functorial.syntax.box import Box
from functorial.syntax.parse import Analysis, Parse
from functorial.syntax.types import Type
from functorial.syntax.wiring import Wiring

T = TypeVar("T")
MAX_CATEGORY_LENGTH = 400
_BASIC = {"N": "n", "NP": "n", "np": "n", "S": "s", "PP": "p"}
_NAME = re.compile(r"([^\s.@/\\()\[\]]+)(?:\[(\w+)\])?")


class Category(NamedTuple):
    """A basic category, with a ``name`` and perhaps a ``feature``, or ``result/argument``."""

    name: str = ""
    feature: str = ""
    result: Any = None
    slash: str = ""
    argument: Any = None

    @staticmethod
    def parse(text: str) -> Category:
        r"""Read CCGbank's notation, in which slashes associate to the left."""
        if not isinstance(text, str):
            raise FunctorialError(f"a category is a string such as 'S/NP', not {brief(text)}")
        return Category._read(text)

    @staticmethod
    @lru_cache(maxsize=1 << 14)
    def _read(text: str) -> Category:
        if len(text) > MAX_CATEGORY_LENGTH:
            raise FunctorialError(f"{brief(text)} is over {MAX_CATEGORY_LENGTH} characters long")
        problem = FunctorialError(rf"cannot read the CCG category {text}: write it as in (S\NP)/NP")
        tokens = ["", *reversed(re.findall(r"[/\\()]|[^\s/\\()]+", text))]

        def term() -> Category:
            token = tokens.pop()
            if match := _NAME.fullmatch(token):
                return Category(match[1], match[2] or "")
            if token != "(":
                raise problem
            return expression(until=")")

        def expression(until: str) -> Category:
            category = term()
            while (token := tokens.pop()) in ("/", "\\"):
                category = Category(result=category, slash=token, argument=term())
            if token != until:
                raise problem
            return category

        return expression(until="")

    def over(self, argument: Category) -> Category:
        """``self/argument``, which takes its argument from the right."""
        return Category("", "", self, "/", argument)

    def under(self, argument: Category) -> Category:
        r"""``self\argument``, which takes its argument from the left."""
        return Category("", "", self, "\\", argument)

    @property
    def type(self) -> Type:
        """The pregroup type. N and NP become ``n``, PP ``p``, and S with any feature ``s``."""
        return _pregroup_type(self)

    def spelled(self, basic: Callable[[Category], str]) -> str:
        """The category in writing, given how to write the basic ones."""
        if not self.slash:
            return basic(self)
        return self.slash.join(
            f"({part.spelled(basic)})" if part.slash else basic(part)
            for part in (self.result, self.argument)
        )

    def __str__(self) -> str:
        return self.spelled(lambda c: f"{c.name}[{c.feature}]" if c.feature else c.name)

    def __repr__(self) -> str:
        return f"Category.parse({str(self)!r})"


@lru_cache(maxsize=1 << 14)
def _pregroup_type(category: Category) -> Type:
    if category.slash == "/":
        return category.result.type @ category.argument.type.l
    if category.slash == "\\":
        return category.argument.type.r @ category.result.type
    return Type(_BASIC.get(category.name, category.name))


class Derivation(NamedTuple):
    """A CCG tree. Rules have lambeq's names.

    ``L`` is a word and ``U`` a unary rule that keeps the pregroup type; ``FTR`` and ``BTR``
    raise a type. The binary rules are forward and backward application (``FA``, ``BA``),
    composition (``FC``, ``BC``), crossed composition (``FX``, ``BX``), and the generalised
    compositions (``GFC``, ``GBC``, ``GFX``, ``GBX``).
    """

    rule: str
    category: Category
    children: tuple[Derivation, ...] = ()
    word: str = ""

    @staticmethod
    def leaf(word: str, category: Category | str) -> Derivation:
        if isinstance(category, str):
            category = Category.parse(category)
        return Derivation("L", category, (), word)

    def postorder(self) -> Iterator[Derivation]:
        """Every node, after its children."""
        nodes, stack = [], [self]
        while stack:
            nodes.append(stack.pop())
            stack += nodes[-1].children
        return reversed(nodes)

    def fold(self, visit: Callable[[Derivation, Sequence[T]], T]) -> T:
        """Give each node a value from those of its children, at any depth."""
        values: list[T] = []
        for node in self.postorder():
            first = len(values) - len(node.children)
            values[first:] = [visit(node, values[first:])]
        return values[0]

    def worded(self, words: Iterable[str]) -> Derivation:
        """The same tree with these words, in turn, on its blank leaves."""
        names = iter(words)

        def visit(node: Derivation, children: Sequence[Derivation]) -> Derivation:
            word = "" if children else node.word or next(names)
            return Derivation(node.rule, node.category, tuple(children), word)

        return self.fold(visit)

    def to_parse(self) -> Parse:
        """The pregroup diagram, which keeps this derivation."""
        wiring = Wiring()
        outputs = self.fold(lambda node, ends: _wire(wiring, node, ends))  # type: ignore[var-annotated]
        return wiring.finish(outputs, self.category.type).analysed(Analysis(derivation=self))

    def to_lambeq(self) -> Any:
        """The same tree as a ``lambeq.CCGTree``."""
        from lambeq import CCGTree, CCGType

        def visit(node: Derivation, children: Sequence[Any]) -> Any:
            text = node.category.spelled(lambda c: "np" if c.name == "NP" else str(c.type))
            return CCGTree(
                node.word or None,
                rule=node.rule,
                biclosed_type=CCGType.parse(text),
                children=children,
            )

        return self.fold(visit)


def _wire(wiring: Wiring, node: Derivation, ends: Sequence[list[int]]) -> list[int]:
    """The open ends of a node, given those of its children."""
    if not ends:
        return wiring.add(Box.word(node.word, node.category.type))
    if len(ends) == 2:
        forward = "F" in node.rule
        functor, other = node.children if forward else node.children[::-1]
        own, given = ends if forward else ends[::-1]
        start, width = _slot(node.rule, functor.category, other.category, node.category)
        taken, kept = (own[-width:], own[:-width]) if forward else (own[:width], own[width:])
        wiring.join(reversed(taken), given[start : start + width])
        return given[:start] + kept + given[start + width :]
    if node.rule == "U":
        return ends[0]
    result = node.category.result.type
    if node.rule == "FTR":
        caps = [wiring.cap(atom, atom.l) for atom in result.atoms]
    else:
        caps = [wiring.cap(atom.r, atom) for atom in reversed(result.atoms)]
    raised = [left for left, _ in caps] + [right for _, right in reversed(caps)]
    return raised + ends[0] if node.rule == "FTR" else ends[0] + raised


@lru_cache(maxsize=1 << 14)
def _slot(rule: str, functor: Category, other: Category, result: Category) -> tuple[int, int]:
    """Where the functor's argument lies among the other's wires: its start and its width.

    Every binary rule puts the functor's result in the place of that argument.
    """
    if functor.slash == ("/" if "F" in rule else "\\"):
        wanted, atoms = functor.argument.type.atoms, other.type.atoms
        start, inner = 0, other
        while inner.type.atoms != wanted and inner.slash:
            start += len(inner.argument.type.atoms) if inner.slash == "\\" else 0
            inner = inner.result
        made = atoms[:start] + functor.result.type.atoms + atoms[start + len(wanted) :]
        if inner.type.atoms == wanted and made == result.type.atoms:
            return start, len(wanted)
    raise FunctorialError(f"the rule {rule} does not make {result} from {functor} and {other}")
