r"""From a dependency tree to a CCG derivation.

Categories are assigned from the top. A phrase is asked for a category, and each dependent, from
the outermost in, changes what is asked of the rest. The head word gets what remains, so every
projective tree has a derivation.

>>> words, tags = ("cats", "eat", "fish"), ("NNS", "VBP", "NN")
>>> tree = derive(Sentence(words, tags, (2, 0, 2), ("nsubj", "root", "obj")))
>>> [str(node.category) for node in tree.postorder() if node.word]
['NP', '(S\\NP)/NP', 'NP']
"""

from collections.abc import Sequence
from typing import NamedTuple

from functorial.english.annotation import Sentence
from functorial.english.categories import (
    MAX_WIRES,
    NP,
    VP,
    S,
    combine,
    light_modifier,
    modifier,
    raised,
    taking,
    wires,
)
from functorial.english.roles import AUXILIARIES, SUBJECTS, Node, Role, arrange
from functorial.syntax import Category, Derivation


class Phrase(NamedTuple):
    """A derivation of the words from `start` up to `stop`."""

    tree: Derivation
    start: int
    stop: int


def derive(sentence: Sentence, category: Category | None = None) -> Derivation:
    """A derivation with every word as a leaf, of the category given or else of its natural one."""
    root, builder = arrange(sentence), _Builder(sentence)
    phrase = builder.phrase(root, category or _natural(root, root.children))
    tree = builder.absorb(phrase.tree, range(phrase.start), forward=True)
    return builder.absorb(tree, range(phrase.stop, len(sentence.words)), forward=False)


class _Builder:
    def __init__(self, sentence: Sentence) -> None:
        self.words, self.tags = sentence.words, sentence.tags

    def phrase(self, head: Node, goal: Category, like: Category | None = None) -> Phrase:
        """The whole phrase of a word. A conjunct is `like` the one before it."""
        return self.part(head, _outermost_first(head), goal, like, gap=False)

    def part(
        self, head: Node, waiting: Sequence[Node], goal: Category, like: Category | None, gap: bool
    ) -> Phrase:
        """A word with these dependents. With a `gap`, it is `goal` short of an object."""
        result = goal.over(NP) if gap else goal
        if not waiting:
            leaf = Derivation("L", result, (), self.words[head.index])
            return Phrase(leaf, head.index, head.index + 1)
        node, rest = waiting[0], waiting[1:]
        before = node.index < head.index

        if node.role is Role.ARGUMENT:
            argument = _natural(node, node.children) if _is_clause(node) else NP
            if wires(result) + wires(argument) <= MAX_WIRES:
                outer = self.phrase(node, argument)
                if gap and before:
                    inner = self.part(head, rest, goal.under(argument), None, gap)
                    subject = self.absorb(outer.tree, range(outer.stop, inner.start), False)
                    outer = Phrase(raised(subject, goal), outer.start, inner.start)
                    return self.join(outer, inner, True, result)
                inner = self.part(head, rest, taking(result, argument, not before), None, False)
                return self.join(outer, inner, not before, result)

        elif node.role is not Role.MODIFIER:
            argument = _taken_by(node, head, rest, goal, like)
            extracts = node.role is Role.EXTRACTOR and not gap
            functor = taking(goal, argument.over(NP) if extracts else argument, before)
            if wires(functor) <= MAX_WIRES:
                inner = self.part(head, rest, argument, None, gap or extracts)
                return self.join(self.phrase(node, functor), inner, before, result)

        # "Very" modifies the whole of "quickly", but a phrase so wide would have no room to grow.
        whole = node.relation == head.relation == "advmod" and not node.children
        category = modifier(result, before, 4 if whole else min(2, wires(goal)))
        outer = self.phrase(node, category, goal if node.relation == "conj" else None)
        return self.join(outer, self.part(head, rest, goal, like, gap), before, result)

    def join(self, one: Phrase, other: Phrase, forward: bool, result: Category) -> Phrase:
        """Two neighbours as one phrase, with the punctuation between them."""
        (left, start, gap_start), (right, gap_stop, stop) = (
            (one, other) if one.start < other.start else (other, one)
        )
        if between := range(gap_start, gap_stop):
            closing = 0
            if light_modifier(left.category, False):
                tags = [self.tags[i] for i in between]
                closing = next((i for i, t in enumerate(tags) if t in ("``", "-LRB-")), len(tags))
                closing = closing if light_modifier(right.category, True) else len(tags)
            left = self.absorb(left, between[:closing], forward=False)
            right = self.absorb(right, between[closing:], forward=True)
        return Phrase(combine(left, right, forward, result), start, stop)

    def absorb(self, tree: Derivation, indices: range, forward: bool) -> Derivation:
        """Attach these tokens as modifiers, from the left if `forward`."""
        host = tree.category
        for index in reversed(indices) if forward else indices:
            category = light_modifier(host, forward) or modifier(host, forward)
            mark = Derivation("L", category, (), self.words[index])
            tree = combine(*((mark, tree) if forward else (tree, mark)), forward, host)
        return tree


def _outermost_first(head: Node) -> list[Node]:
    """The dependents in the reverse of the order in which they join: by level, and outwards."""
    left = [node for node in reversed(head.children) if node.index < head.index]
    right = [node for node in head.children if node.index > head.index]
    order: list[tuple[int, Node]] = []
    for side in right, left:
        level = 0
        for node in side:
            level = max(level, node.level)
            order.append((level, node))
    order.sort(key=lambda pair: pair[0])  # stable, so on a tie the right side joins first
    return [node for _, node in reversed(order)]


def _is_clause(node: Node) -> bool:
    return node.relation in ("csubj", "ccomp", "xcomp")


def _natural(head: Node, dependents: Sequence[Node]) -> Category:
    """What a word with these dependents is by itself: a sentence, a predicate or a noun."""
    relations = {node.relation for node in dependents}
    if relations & SUBJECTS or any(
        n.relation in AUXILIARIES and n.has(*SUBJECTS) for n in dependents
    ):
        return S
    marked = any(node.relation == "case" and node.index < head.index for node in dependents)
    return NP if head.nominal and not marked and not relations & AUXILIARIES else VP


def _taken_by(
    functor: Node, head: Node, rest: Sequence[Node], goal: Category, like: Category | None
) -> Category:
    """The category of the rest of a phrase, as the argument of its function word."""
    natural = _natural(head, rest)
    if functor.relation == "cc" and like and natural != S:
        return natural if like == S or wires(like) > 4 else like
    if functor.relation == "det" or (functor.relation == "case" and not head.verbal):
        return S if natural == S else NP
    return natural
