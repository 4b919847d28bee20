"""CCG's ways to combine categories, and the modifiers that each way allows."""

from functools import lru_cache

from functorial.syntax.category import Category, taking
from functorial.syntax.ccg import Derivation


def combine(left: Derivation, right: Derivation, forward: bool, result: Category) -> Derivation:
    """Apply or compose the functor, which is `left` if `forward`, with the other."""
    functor, other = (left, right) if forward else (right, left)
    rule = _rules(other.category, forward)[functor.category.argument]
    return Derivation(rule, result, (left, right))


def raised(argument: Derivation, result: Category, forward: bool) -> Derivation:
    r"""An argument as a functor on what would take it, so that it composes with an unfinished one.

    >>> print(raised(Derivation.leaf("cats", "NP"), Category("S"), forward=True).category)
    S/(S\NP)
    """
    category = taking(result, taking(result, argument.category, not forward), forward)
    return Derivation("FTR" if forward else "BTR", category, (argument,))


@lru_cache(maxsize=1 << 12)
def modifier(host: Category, forward: bool, most: int = 2) -> Category:
    r"""The category that modifies `host`, through a part of at most `most` wires if it can.

    >>> print(modifier(Category(r"(S\NP)/NP"), forward=False))
    (S\NP)\(S\NP)
    """
    parts = list(_rules(host, forward))
    part = next((part for part in parts if part.wires <= most), parts[-1])
    return taking(part, part, forward)


@lru_cache(maxsize=1 << 12)
def light_modifier(host: Category, forward: bool) -> Category | None:
    """A modifier of two wires that reaches `host` without crossing a wire, if there is one."""
    part, rule = list(_rules(host, forward).items())[-1]
    return None if part.slash or "X" in rule else taking(part, part, forward)


@lru_cache(maxsize=1 << 12)
def _rules(category: Category, forward: bool) -> dict[Category, str]:
    """By which rule a functor takes `category` itself, its result, that result's, and so on."""
    direction, own = ("F", "/") if forward else ("B", "\\")
    rules, slashes = {category: direction + "A"}, ""
    while category.slash:
        category, slashes = category.result, slashes + category.slash
        general = "G" if len(slashes) > 1 else ""
        if slashes[-1] != own:
            rules[category] = general + direction + "X"
        elif set(slashes) == {own}:
            rules[category] = general + direction + "C"
    return rules
