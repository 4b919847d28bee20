r"""A chart parser for CCG lexicons.

Its rules are application, harmonic composition, backward crossed composition, N to NP, and
raising a subject so that it composes with a verb that still lacks its object.
"""

from collections.abc import Iterator, Sequence

from functorial.syntax.ccg import Category, Derivation

NOUN, NOUN_PHRASE = Category("N"), Category("NP")

# For each category of a span, its derivation with the fewest rules other than application.
Cell = dict[Category, tuple[int, Derivation]]


def derive(entries: Sequence[Sequence[Category]], target: Category) -> Derivation | None:
    r"""A derivation of the target, if any, with blanks for words.

    >>> derive([[NOUN], [Category.parse(r"S[dcl]\NP")]], Category("S")).rule
    'BA'
    """
    n = len(entries)
    cells: list[dict[int, Cell]] = [{} for _ in range(n + 1)]  # by start and stop, none empty
    for start in reversed(range(n)):
        row: dict[int, Cell] = {start + 1: {c: (0, Derivation.leaf("", c)) for c in entries[start]}}
        for middle in range(start + 1, n + 1):
            if not (lefts := row.get(middle)):
                continue
            if NOUN in lefts:
                cost, noun = lefts[NOUN]
                lefts.setdefault(NOUN_PHRASE, (cost, Derivation("U", NOUN_PHRASE, (noun,))))
            cells[start][middle] = lefts
            for stop, rights in cells[middle].items():
                _combine(lefts, rights, row.setdefault(stop, {}))
    found = [item for c, item in cells[0].get(n, {}).items() if _matches(target, c)]
    return min(found, key=lambda item: item[0])[1] if found else None


def _combine(lefts: Cell, rights: Cell, cell: Cell) -> None:
    for left_cost, left in lefts.values():
        for right_cost, right in rights.values():
            for tree in _rules(left, right):
                cost = left_cost + right_cost + (tree.rule not in ("FA", "BA"))
                if tree.category not in cell or cost < cell[tree.category][0]:
                    cell[tree.category] = cost, tree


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
            composed = x._replace(result=_result(y, x.result))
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
    return x.name == y.name and (x.feature == y.feature or not x.feature or not y.feature)
