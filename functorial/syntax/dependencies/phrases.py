"""The constituents of a dependency tree, in the manner of the Penn Treebank."""

from collections.abc import Callable, Iterator

from functorial.syntax.dependencies.nodes import (
    AUXILIARIES,
    SUBJECTS,
    Node,
    heads_below,
    link,
    nodes_of,
)
from functorial.syntax.dependencies.roles import SET_BESIDE
from functorial.syntax.dependencies.sentence import Sentence
from functorial.syntax.spans import Span

_PHRASES = SUBJECTS | SET_BESIDE | {"root", "obj", "iobj", "obl", "nmod", "vocative", "dislocated"}
_ADJUNCTS = SET_BESIDE | {"acl", "advcl", "obl"}


def constituents(sentence: Sentence, language: str) -> list[Span]:
    """(label, start, stop), parents first. A phrase that crosses another counts where it lies.

    >>> words, tags = ("chats", "sur", "toits"), ("NOUN", "ADP", "NOUN")
    >>> constituents(Sentence(words, tags, (0, 3, 1), ("root", "case", "nmod")), "fr")
    [('NP', 0, 3), ('NP', 0, 1), ('PP', 1, 3), ('NP', 2, 3)]
    """
    nodes = nodes_of(sentence, language)
    root, _ = link(nodes, sentence.heads)
    extents = {node: (node.index, node.index + 1) for node in nodes}

    def extent(head: Node, dependents: list[Node]) -> tuple[int, int]:
        ends = [head.index, head.index + 1, *(end for node in dependents for end in extents[node])]
        return min(ends), max(ends)

    for head in reversed(heads_below(root)):
        extents[head] = extent(head, head.children)
    spans = [
        (label, *extent(head, dependents))
        for head in nodes
        if head.children or head.relation in _PHRASES
        for label, dependents in _layers(head)
    ]
    return sorted(dict.fromkeys(spans), key=lambda span: (span[1], -span[2]))


def _layers(head: Node) -> Iterator[tuple[str, list[Node]]]:
    """The phrases of one word, from the widest, each with the dependents that it holds."""
    dependents = head.children
    is_clause = head.traits.verbal or head.has_subject or bool(head.having(AUXILIARIES))
    if head.has("mark"):
        yield "SBAR", dependents
        dependents = _inside(head, dependents, lambda node: node.relation == "mark")
    if head.has_subject:
        yield "S", dependents
        while (
            dependents and dependents[-1].relation == "punct" and dependents[-1].index > head.index
        ):
            dependents = dependents[:-1]
        dependents = _inside(head, dependents, _bounds_predicate)
    if is_clause:
        yield "VP", dependents
        dependents = _inside(head, dependents, lambda node: node.relation in AUXILIARIES)
    if head.traits.verbal:
        return
    if any(node.relation == "case" for node in dependents):
        yield "PP", dependents
        dependents = _inside(head, dependents, lambda node: node.relation == "case")
    if not head.nominal:
        yield "ADVP" if head.relation == "advmod" else "ADJP", dependents
    elif head.relation in _PHRASES or is_clause or head.has("case") or head.has("det"):
        yield "NP", dependents
        yield "NP", _inside(head, dependents, _is_adjunct)


def _inside(head: Node, dependents: list[Node], is_outer: Callable[[Node], bool]) -> list[Node]:
    """The dependents that are nearer to the head than any outer one on their side."""
    outer = [node.index for node in dependents if is_outer(node)]
    start = max((index for index in outer if index < head.index), default=-1)
    stop = min((index for index in outer if index > head.index), default=float("inf"))
    return [node for node in dependents if start < node.index < stop]


def _bounds_predicate(node: Node) -> bool:
    if node.relation == "conj":
        return node.has_subject
    return node.relation in SUBJECTS or node.relation == "parataxis"


def _is_adjunct(node: Node) -> bool:
    return node.relation in _ADJUNCTS or node.relation == "cc" or node.has("case")
