r"""A chart parser for CCG lexicons.

Its rules are application, harmonic composition, backward crossed composition, N to NP, and
raising a subject so that it composes with a verb that still lacks its object. A word of
the category ``conj`` joins any two phrases of one category.
"""

from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import chain, product
from typing import NamedTuple

from functorial.syntax.category import Category, taking
from functorial.syntax.ccg import Derivation
from functorial.syntax.parse import Parse

NOUN, NOUN_PHRASE, CONJUNCTION = Category("N"), Category("NP"), Category("conj")


class _Item(NamedTuple):
    cost: float
    """Minus the log weight of its entries."""
    detours: int
    """How many of its rules are not application."""
    tree: Derivation


Cell = dict[Category, list[_Item]]


def with_conjunctions(
    words: Mapping[str, Mapping[Category, float]],
) -> dict[str, dict[Category, float]]:
    r"""A lexicon with ``(X\X)/X`` in place of ``conj``, for each X that its phrases can have.

    >>> with_conjunctions({"and": {CONJUNCTION: 1}, "cats": {NOUN_PHRASE: 1}})["and"]
    {Category('(NP\\NP)/NP'): 1}
    """
    phrases = [entry for row in words.values() for entry in row if entry != CONJUNCTION]
    for category in phrases:
        if category == NOUN:
            phrases.append(NOUN_PHRASE)
        elif category.slash:
            if category.argument == CONJUNCTION:  # to this lexicon, it is a category like others
                return {word: dict(row) for word, row in words.items()}
            phrases.append(category.result)
            if category.slash == "/" and category.result.slash == "\\":  # after a raised subject
                phrases.append(category.result.result.over(category.argument))
    joining = [phrase.under(phrase).over(phrase) for phrase in dict.fromkeys(phrases)]
    return {
        word: {
            category: weight
            for entry, weight in row.items()
            for category in (joining if entry == CONJUNCTION else [entry])
        }
        for word, row in words.items()
    }


def derivations(
    entries: Sequence[Sequence[tuple[Category, float]]], target: Category, k: int = 1
) -> list[tuple[float, Derivation]]:
    r"""The ``k`` derivations of the target whose entries weigh most, with their log weights.

    They have blanks for words. Of those with the same diagram, only the plainest counts.

    >>> derivations([[(NOUN, 0)], [(Category(r"S[dcl]\NP"), 0)]], Category("S"))[0][1].rule
    'BA'
    """
    n = len(entries)
    cells: list[dict[int, Cell]] = [{} for _ in range(n + 1)]  # by start and stop, none empty
    for start in reversed(range(n)):
        row = {start + 1: {c: [_Item(-w, 0, Derivation.leaf("", c))] for c, w in entries[start]}}
        for middle in range(start + 1, n + 1):
            if not (lefts := row.get(middle)):
                continue
            for cost, detours, noun in lefts.get(NOUN, ()):
                phrase = _Item(cost, detours, Derivation("U", NOUN_PHRASE, (noun,)))
                lefts.setdefault(NOUN_PHRASE, []).append(phrase)
            lefts = cells[start][middle] = {c: _best(items, k) for c, items in lefts.items()}
            for stop, rights in cells[middle].items():
                _combine(lefts, rights, row.setdefault(stop, {}))
    found = [
        item for c, items in cells[0].get(n, {}).items() if _matches(target, c) for item in items
    ]
    return [(-item.cost, item.tree) for item in _best(found, k)]


def _best(items: list[_Item], k: int) -> list[_Item]:
    ranked = sorted(items, key=lambda item: (round(item.cost, 9), item.detours))
    if k == 1 or len(items) == 1:
        return ranked[:1]
    distinct: dict[Parse, _Item] = {}
    for item in ranked:
        distinct.setdefault(item.tree.to_parse(), item)
        if len(distinct) == k:
            break
    return list(distinct.values())


def _combine(lefts: Cell, rights: Cell, cell: Cell) -> None:
    for left, right in product(chain(*lefts.values()), chain(*rights.values())):
        for tree in _rules(left.tree, right.tree):
            detours = left.detours + right.detours + (tree.rule not in ("FA", "BA"))
            cell.setdefault(tree.category, []).append(_Item(left.cost + right.cost, detours, tree))


def _rules(left: Derivation, right: Derivation) -> Iterator[Derivation]:
    x, y, both = left.category, right.category, (left, right)
    if x.slash == "/":
        if _matches(x.argument, y):
            yield Derivation("FA", _result(x, y), both)
        if y.slash == "/" and _matches(x.argument, y.result):
            yield Derivation("FC", _result(x, y.result).over(y.argument), both)
    if y.slash == "\\":
        if _matches(y.argument, x):
            yield Derivation("BA", _result(y, x), both)
        if x.slash and _matches(y.argument, x.result):
            composed = taking(_result(y, x.result), x.argument, x.slash == "/")
            if x.slash == "\\":
                yield Derivation("BC", composed, both)
            elif x.result not in (NOUN, NOUN_PHRASE):  # or "the of dogs king" would parse
                yield Derivation("BX", composed, both)
    if x == NOUN_PHRASE and y.slash == "/" and y.result.slash == "\\":
        clause = y.result
        if _matches(clause.argument, x):
            raised = Derivation("FTR", clause.result.over(clause), (left,))
            yield Derivation("FC", clause.result.over(y.argument), (raised, right))


def _result(functor: Category, argument: Category) -> Category:
    """A modifier passes on the features of what it modifies."""
    return argument if functor.result == functor.argument else functor.result


def _matches(x: Category, y: Category) -> bool:
    """Equality, where a missing feature matches any."""
    if x.slash != y.slash:
        return False
    if x.slash:
        return _matches(x.result, y.result) and _matches(x.argument, y.argument)
    return x.name == y.name and (x.feature == y.feature or _agree(x.feature, y.feature))


@lru_cache(maxsize=1 << 12)
def _agree(these: str, those: str) -> bool:
    """Whether no feature has two values, in lists such as "case=ga,fin=f" or "dcl"."""
    mine, theirs = (
        dict(feature.rpartition("=")[::2] for feature in features.split(",") if feature)
        for features in (these, those)
    )
    return all(theirs.get(name, value) == value for name, value in mine.items())
