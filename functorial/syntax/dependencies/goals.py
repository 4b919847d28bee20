"""How the category asked of a phrase is divided between one dependent and the rest."""

from collections.abc import Iterable, Sequence

from functorial.syntax.category import Category, taking
from functorial.syntax.dependencies.categories import modifier
from functorial.syntax.dependencies.nodes import (
    AUXILIARIES,
    NP,
    SUBJECTS,
    VP,
    Blocked,
    Gap,
    Level,
    Node,
    Role,
    S,
)

MAX_WIRES = 8
"""No word takes an argument that would give it more wires than this."""
MAX_WIRES_AT_A_GAP = 9
"""Those of the "and" between two transitive verbs."""

_CLAUSES = frozenset({"csubj", "ccomp", "xcomp", "acl", "advcl"})
_ARGUMENT, _MODIFIER, _FUNCTOR, _EXTRACTOR, _RELATIVE, _SHARER, _FILLER = Role


def divide(
    goal: Category,
    role: Role,
    node: Node,
    head: Node,
    rest: Sequence[tuple[Level, Role, Node]],
    host: Category | None,
    gap: Gap | None,
) -> tuple[Role, Category, Category]:
    """The role that a dependent plays, its category, and that of the head with the `rest`.

    `host` is the category of what the phrase is a conjunct of, and `gap` the one in the phrase.
    An argument or a functor that would make a word too wide plays a modifier.
    """
    before = node.index < head.index
    if role is _ARGUMENT:
        argument = NP
        if node.relation in _CLAUSES:
            clause = gap.filler if gap and node is gap.trace and gap.filler else node
            argument = natural(clause, clause.children)
        taken = _lacking(argument, node.binds)
        if goal.wires + taken.wires <= MAX_WIRES:
            return role, argument, taking(goal, taken, not before)
        if needed := node.binds or (gap if gap and node is gap.trace else None):
            raise Blocked(needed)

    elif role is _FUNCTOR:
        argument = _taken_by(node, head, rest, host)
        if goal.wires + argument.wires <= MAX_WIRES:
            return role, taking(goal, argument, before), argument
        if gap and node is gap.trace:
            raise Blocked(gap)

    elif role is _EXTRACTOR:
        argument = _taken_by(node, head, rest, host)
        if not node.binds:  # a preposition in the rest takes the noun, so there is no gap
            argument = argument.over(NP)
        taken = _lacking(argument, node.binds)
        if (needed := node.binds or gap) and goal.wires + taken.wires > MAX_WIRES_AT_A_GAP:
            raise Blocked(needed)
        return role, taking(goal, taken, before), argument

    elif role is _SHARER:
        assert node.binds
        if not gap or not gap.forward or gap.trace.relation != "obj" or node in gap.path:
            raise Blocked(node.binds)
        return role, taking(goal.over(NP), goal.over(NP), before), goal

    elif role is _RELATIVE:
        assert node.binds
        if goal != NP or gap:
            raise Blocked(node.binds)
        return role, S, goal

    return _MODIFIER, _modifier(goal, node, head, gap), goal


def _modifier(goal: Category, node: Node, head: Node, gap: Gap | None) -> Category:
    before = node.index < head.index
    if gap and node in gap.path:  # the rest is raised, so the modifier must take it whole
        if 2 * goal.wires >= MAX_WIRES:
            raise Blocked(gap)
        return taking(goal, goal, before)
    # "Very" modifies the whole of "quickly", but a phrase so wide would have no room to grow.
    whole = node.relation == head.relation == "advmod" and not node.children
    return modifier(_lacking(goal, gap), before, min(4 if whole else 2, goal.wires))


def _lacking(category: Category, gap: Gap | None) -> Category:
    return taking(category, NP, gap.forward) if gap else category


def natural(head: Node, dependents: Iterable[Node]) -> Category:
    """What a word with these dependents is by itself: a sentence, a predicate or a noun."""
    category = NP
    for node in dependents:
        if node.relation in SUBJECTS:
            return S
        if node.relation in AUXILIARIES:
            if node.children and node.having(SUBJECTS):
                return S
            category = VP
        elif node.relation == "case" and node.index < head.index:
            category = VP
    return category if head.nominal else VP


def _taken_by(
    functor: Node, head: Node, rest: Sequence[tuple[Level, Role, Node]], host: Category | None
) -> Category:
    """The category of the rest of a phrase, as the argument of its function word."""
    own = natural(head, [node for _, _, node in rest])
    if own == S:
        return S
    if functor.relation == "cc" and host:
        return own if host == S or host.wires > 4 else host
    if functor.relation == "det" or (functor.relation == "case" and not head.traits.verbal):
        return NP
    return own
