"""Constituency trees, to and from NLTK."""

import re
from collections.abc import Sequence
from typing import Any

from nltk import Tree

from functorial.errors import FunctorialError
from functorial.syntax.box import Box
from functorial.syntax.parse import Analysis, Parse, Span
from functorial.syntax.types import SENTENCE
from functorial.syntax.wiring import Wiring

_PHRASES = {"S", "NP", "VP", "PP", "ADJP", "ADVP"}  # over one word, any other label is its tag


def to_nltk(tokens: Sequence[str], tags: Sequence[str] | None, spans: Sequence[Span]) -> Any:
    """The tree with these (label, start, stop) spans, given parents first.

    >>> print(to_nltk(["cats", "nap"], ["NNS", "VBP"], [("S", 0, 2), ("NP", 0, 1)]))
    (S (NP (NNS cats)) (VBP nap))
    """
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


def from_nltk(tree: Any) -> Parse:
    """The parse of a constituency tree, which it keeps without ROOT, function tags or traces.

    Each word has type ``s``, and a box named after each phrase joins its children from the left.

    >>> parse = from_nltk(Tree.fromstring("(ROOT (S (NP-SBJ (NNS cats)) (VP (VBP nap))))"))
    >>> parse.constituents, str(parse.boxes[-1])
    ((('S', 0, 2), ('NP', 0, 1), ('VP', 1, 2)), "'<S>' of type 's s -> s'")
    """
    wiring, tokens, tags = Wiring(), [], []
    spans: list[Span] = []

    def visit(node: Any, parent: str) -> list[int]:
        if not isinstance(node, Tree):
            tokens.append(str(node))
            tags.append(parent)
            return wiring.add(Box.word(str(node), "s"))
        label, start, place, ends = str(node.label()), len(tokens), len(spans), []
        name = re.split("[-=]", label)[0]
        is_tag = len(node) == 1 and not isinstance(node[0], Tree) and name not in _PHRASES
        for child in [] if label == "-NONE-" else node:
            ends += visit(child, label if is_tag else "")
            if len(ends) == 2:
                ends = wiring.add(Box(f"<{name}>", SENTENCE, SENTENCE @ SENTENCE, "box"), ends)
        if ends and not is_tag and name not in ("", "ROOT", "TOP"):
            spans.insert(place, (name, start, len(tokens)))
        return ends

    try:
        ends = visit(tree, "")
    except RecursionError:
        raise FunctorialError("this tree is nested too deeply to read") from None
    parse = wiring.finish(ends, SENTENCE) if ends else Parse.merged([])
    found = tuple(tags) if all(tags) else None
    return parse.analysed(Analysis(tags=found, constituents=tuple(spans)))
