"""Constituents for a parse whose grammar gives no tree, read off its wiring.

The box with the output wire is the root, and every other box depends on the one through which
its wires lead there. A box with all its dependents is a constituent, named after its open wires,
and so is a word with those on its right.
"""

from collections import defaultdict
from itertools import accumulate

from functorial.syntax.parse import Parse
from functorial.syntax.spans import Span
from functorial.syntax.types import Type

_LABELS = {"n": "NP", "s": "S", "p": "PP", "n.r s": "VP"}


def spans_of(parse: Parse) -> list[Span]:
    """(label, start, stop) over ``parse.words``, parents first.

    >>> from functorial import Grammar
    >>> spans_of(Grammar.load("animals").parse("sleek otters in rivers swim"))
    [('S', 0, 5), ('NP', 0, 4), ('NP', 0, 2), ('PP', 2, 4), ('NP', 3, 4)]
    """
    owner = [i for i, box in enumerate(parse.boxes) for _ in box.legs]
    atoms = [atom for box in parse.boxes for atom in box.legs]
    links: dict[int, dict[int, list[int]]] = defaultdict(dict)  # a box's legs to each neighbour
    for cup in parse.cups:
        for this, that in cup, cup[::-1]:
            links[owner[this]].setdefault(owner[that], []).append(this)
    parent: dict[int, int] = {}
    for root in [owner[leg] for leg in parse.outputs] + list(range(len(parse.boxes))):
        queue = [] if root in parent else [root]
        parent.setdefault(root, -1)
        for box in queue:
            children = [other for other in links[box] if other not in parent]
            parent |= dict.fromkeys(children, box)
            queue += children

    is_word = [box.kind == "word" for box in parse.boxes]
    position = list(accumulate(is_word, initial=0))
    # The first, last and number of the words under each box, itself included.
    extent = {i: (position[i], position[i], 1) for i in parent if is_word[i]}
    spans = []
    for box in reversed(parent):
        if box not in extent:
            continue
        first, last, count = extent[box]
        if (up := parent[box]) >= 0:
            a, b, n = extent.get(up, (first, last, 0))
            extent[up] = min(a, first), max(b, last), n + count
        if count != last + 1 - first:  # wires cross it
            continue
        upward = links[box][up] if up >= 0 else [leg for leg in parse.outputs if owner[leg] == box]
        if is_word[box] and first < position[box] < last:
            left = [leg for other, legs in links[box].items() if other < box for leg in legs]
            rest = Type.of(atoms[leg] for leg in sorted({*left, *upward}))
            takes_noun = parse.boxes[box].cod.endswith("n.l")
            spans.append((_LABELS.get(rest, "PP" if takes_noun else "X"), position[box], last + 1))
        if up < 0 or parse.boxes[up].cod != "n n.l":  # a noun phrase is flat, as in a treebank
            spans.append(
                (_LABELS.get(Type.of(atoms[leg] for leg in sorted(upward)), "X"), first, last + 1)
            )
    spans.reverse()  # so that of two with the same words, the parent stays first
    return sorted(spans, key=lambda span: (span[1], -span[2]))
