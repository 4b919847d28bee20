"""What a treebank or the network says about one sentence."""

from typing import NamedTuple

from functorial.syntax.parse import Span


class Sentence(NamedTuple):
    """Words with their Penn tags, dependencies and constituents.

    Heads are numbered as in CoNLL-U, from 1 with 0 for the root, and constituents are in
    preorder. A layer that a treebank lacks is empty.

    >>> Sentence(("cats", "purr"), ("NNS", "VBP"), (2, 0), ("nsubj", "root")).constituents
    ()
    """

    words: tuple[str, ...]
    tags: tuple[str, ...] = ()
    heads: tuple[int, ...] = ()
    relations: tuple[str, ...] = ()
    constituents: tuple[Span, ...] = ()
