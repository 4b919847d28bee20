"""Parses from NLTK's constituency trees."""

import re

from nltk import Tree

from functorial.errors import FunctorialError
from functorial.syntax.box import Box
from functorial.syntax.parse import Analysis, Parse
from functorial.syntax.spans import Span
from functorial.syntax.types import SENTENCE
from functorial.syntax.wiring import Wiring

_PHRASES = {"S", "NP", "VP", "PP", "ADJP", "ADVP"}  # over one word, any other label is its tag


def from_nltk(tree: Tree) -> Parse:
    """The parse of a constituency tree, which it keeps without ROOT, function tags or traces.

    Each word has type ``s``, and a box named after each phrase joins its children from the left.

    >>> parse = from_nltk(Tree.fromstring("(ROOT (S (NP-SBJ (NNS cats)) (VP (VBP nap))))"))
    >>> parse.constituents, str(parse.boxes[-1])
    ((('S', 0, 2), ('NP', 0, 1), ('VP', 1, 2)), "'<S>' of type 's s -> s'")
    """
    wiring, tokens, tags = Wiring(), [], []
    spans: list[Span] = []

    def visit(node: Tree | str, parent: str) -> list[int]:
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
    return parse.analysed(Analysis(tuple(tokens), tags=found, constituents=tuple(spans)))
