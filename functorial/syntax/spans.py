"""A constituency tree, as labelled spans of tokens."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from nltk import Tree

Span = tuple[str, int, int]
"""A constituent: its label, its first token, and one past its last."""


def to_nltk(tokens: Sequence[str], tags: Sequence[str] | None, spans: Sequence[Span]) -> Tree:
    """The tree with these (label, start, stop) spans, given parents first.

    >>> print(to_nltk(["cats", "nap"], ["NNS", "VBP"], [("S", 0, 2), ("NP", 0, 1)]))
    (S (NP (NNS cats)) (VBP nap))
    """
    from nltk import Tree  # slow to import

    root = Tree("ROOT", [])
    path, waiting = [(root, len(tokens))], list(reversed(spans))
    for i, token in enumerate(tokens):
        while path[-1][1] <= i:
            path.pop()
        while waiting and waiting[-1][1] == i:
            label, _, stop = waiting.pop()
            node = Tree(label, [])
            path[-1][0].append(node)
            path.append((node, stop))
        path[-1][0].append(Tree(tags[i], [token]) if tags else token)
    return root[0] if len(root) == 1 and isinstance(root[0], Tree) else root
