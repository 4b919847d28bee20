r"""Derivations of combinatory categorial grammar, and the functor from them to diagrams.

>>> cats, nap = Derivation.leaf("cats", "NP"), Derivation.leaf("nap", r"S\NP")
>>> Derivation("BA", Category("S"), (cats, nap)).to_parse().cups
((0, 1),)
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache
from typing import TYPE_CHECKING, NamedTuple, TypeVar

from functorial.errors import FunctorialError
from functorial.syntax.box import Box
from functorial.syntax.category import Category
from functorial.syntax.parse import Analysis, Parse
from functorial.syntax.wiring import Wiring

if TYPE_CHECKING:
    from lambeq import CCGTree

T = TypeVar("T")


class Derivation(NamedTuple):
    """A CCG tree. Rules have lambeq's names.

    ``L`` is a word and ``U`` a unary rule that keeps the pregroup type; ``FTR`` and ``BTR``
    raise a type. The binary rules are forward and backward application (``FA``, ``BA``),
    composition (``FC``, ``BC``), crossed composition (``FX``, ``BX``), and the generalised
    compositions (``GFC``, ``GBC``, ``GFX``, ``GBX``).

    One rule is the library's own. ``REL`` joins a noun to a clause that lacks it, with the wiring
    of a relative pronoun: a spider copies the noun into the gap, and the clause's own wire is
    summed out.
    """

    rule: str
    category: Category
    children: tuple[Derivation, ...] = ()
    word: str = ""

    @staticmethod
    def leaf(word: str, category: str) -> Derivation:
        return Derivation("L", Category(category), (), word)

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
        stack: list[list[int]] = []  # the open ends of the nodes that wait for their parent
        for rule, category, children, word in self.postorder():
            if not children:
                stack.append(wiring.add(Box.word(word, category.type)))
            elif len(children) == 1:
                stack[-1] = _unary(wiring, rule, category, stack[-1])
            elif rule == "REL":
                stack.append(_relative(wiring, children[1].category, stack.pop(-2), stack.pop()))
            else:
                left, right = children
                cups, kept = _binary(rule, category, left.category, right.category)
                ends = stack.pop(-2) + stack.pop()
                for i, j in cups:
                    wiring.cup(ends[i], ends[j])
                stack.append([ends[i] for i in kept])
        return wiring.finish(stack[0], self.category.type, analysis=Analysis(derivation=self))

    def to_lambeq(self) -> CCGTree:
        """The same tree as a ``lambeq.CCGTree``. For ``REL``, the noun takes its clause."""
        from lambeq import CCGTree, CCGType

        def tree(
            rule: str, category: Category, children: Sequence[CCGTree], word: str = ""
        ) -> CCGTree:
            text = category.spelled(lambda c: "np" if c.name == "NP" else str(c.type))
            return CCGTree(
                word or None, rule=rule, biclosed_type=CCGType.parse(text), children=children
            )

        def visit(node: Derivation, children: Sequence[CCGTree]) -> CCGTree:
            if node.rule == "REL":
                noun = tree("U", node.category.over(node.children[1].category), children[:1])
                return tree("FA", node.category, [noun, children[1]])
            return tree(node.rule, node.category, children, node.word)

        return self.fold(visit)


def _relative(wiring: Wiring, clause: Category, noun: list[int], ends: list[int]) -> list[int]:
    """The open end of a noun with a relative clause, given theirs."""
    own, gap = ends if clause.slash == "/" else ends[::-1]
    atoms = clause.argument.type.atoms
    wiring.add(Box.spider(clause.result.type.atoms, ()), [own])
    whole, copy = wiring.add(Box.spider(atoms, atoms * 2), noun)
    wiring.cup(gap, copy)
    return [whole]


def _unary(wiring: Wiring, rule: str, result: Category, ends: list[int]) -> list[int]:
    """The open ends of a node, given those of its one child."""
    if rule == "U":
        return ends
    atoms = result.result.type.atoms
    if rule == "FTR":
        caps = [wiring.cap(atom, atom.l) for atom in atoms]
    else:
        caps = [wiring.cap(atom.r, atom) for atom in reversed(atoms)]
    raised = [left for left, _ in caps] + [right for _, right in reversed(caps)]
    return raised + ends if rule == "FTR" else ends + raised


@lru_cache(maxsize=1 << 14)
def _binary(
    rule: str, result: Category, left: Category, right: Category
) -> tuple[list[tuple[int, int]], list[int]]:
    """Of two children's wires, numbered together, the pairs that cups join and those left open.

    Every binary rule puts the functor's result in the place of its argument.
    """
    forward = "F" in rule
    functor, other = (left, right) if forward else (right, left)
    start = _place_of_argument(functor, other, result, forward)
    if start is None:
        raise FunctorialError(f"the rule {rule} does not make {result} from {functor} and {other}")
    wires = list(range(left.wires + right.wires))
    width = functor.argument.wires
    if forward:
        own, given = wires[: left.wires], wires[left.wires :]
        taken, kept = own[-width:], own[:-width]
    else:
        given, own = wires[: left.wires], wires[left.wires :]
        taken, kept = own[:width], own[width:]
    cups = list(zip(reversed(taken), given[start : start + width], strict=True))
    return cups, given[:start] + kept + given[start + width :]


def _place_of_argument(
    functor: Category, other: Category, result: Category, forward: bool
) -> int | None:
    """Where the functor's argument starts among the other's wires, if they do make the result."""
    if functor.slash != ("/" if forward else "\\"):
        return None
    wanted, start, inner = functor.argument, 0, other
    while inner.type != wanted.type and inner.slash:
        if inner.slash == "\\":
            start += inner.argument.wires
        inner = inner.result
    atoms = other.type.atoms
    made = atoms[:start] + functor.result.type.atoms + atoms[start + wanted.wires :]
    return start if inner.type == wanted.type and made == result.type.atoms else None
