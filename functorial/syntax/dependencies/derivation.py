r"""From a dependency tree to a CCG derivation.

Categories are assigned from the top. A phrase is asked for a category, and each dependent, from
the outermost in, changes what is asked of the rest. The head word gets what remains, so every
tree has a derivation. That is then built from the bottom. A phrase with a gap in it has one more
argument, which type raising and composition hand up to where it is bound.

>>> words, tags = ("fish", "cats", "eat"), ("NOUN", "NOUN", "VERB")
>>> tree = derive(Sentence(words, tags, (0, 3, 1), ("root", "nsubj", "acl:relcl")), "en")
>>> [(node.rule, str(node.category)) for node in tree.postorder()][1:]
[('L', 'NP'), ('FTR', 'S/(S\\NP)'), ('L', '(S\\NP)/NP'), ('FC', 'S/NP'), ('REL', 'NP')]
"""

from collections.abc import Container, Sequence

from functorial.syntax.category import Category, taking
from functorial.syntax.ccg import Derivation
from functorial.syntax.dependencies.categories import combine, light_modifier, modifier, raised
from functorial.syntax.dependencies.gaps import arrange
from functorial.syntax.dependencies.goals import divide, natural
from functorial.syntax.dependencies.nodes import Blocked, Gap, Node, Role
from functorial.syntax.dependencies.roles import inside_out
from functorial.syntax.dependencies.sentence import Sentence

ATTEMPTS = 8
"""After giving up so many of a sentence's gaps, one by one, the rest are given up together."""

_ARGUMENT, _MODIFIER, _FUNCTOR, _EXTRACTOR, _RELATIVE, _SHARER, _FILLER = Role
_TAKEN = _ARGUMENT, _FILLER

Step = tuple[Node, Role, Category, Gap | None]
"""A dependent, its role, what it makes with the rest of the phrase, and the gap left in that."""
Phrase = tuple[Derivation, int, int]
"""A derivation, its first word, and one past its last."""


def derive(sentence: Sentence, language: str, category: Category | None = None) -> Derivation:
    """A derivation with every word as a leaf, of the category given or else of its natural one."""
    given_up: set[int] = set()
    for _ in range(ATTEMPTS):
        try:
            return _derive(sentence, language, category, given_up)
        except Blocked as blocked:
            given_up.add(blocked.cause)
    return _derive(sentence, language, category, range(len(sentence.words)))


def _derive(
    sentence: Sentence, language: str, category: Category | None, given_up: Container[int]
) -> Derivation:
    root, words = arrange(sentence, language, given_up)
    plan = _Plan(root, category or natural(root, root.children))
    tree, start, stop = plan.build(words)
    tree = _absorb(tree, words[:start], forward=True)
    return _absorb(tree, words[stop:], forward=False)


class _Plan:
    """The category of every phrase and word, and the steps that join them."""

    def __init__(self, root: Node, goal: Category) -> None:
        self.root = root
        self.goals = {root: goal}
        """The category of each word's whole phrase, as if it had no gap."""
        self.gaps: dict[Node, Gap] = {}
        """The gap in a word's phrase."""
        self.hosts: dict[Node, Category] = {}
        """The category of what a conjunct is joined to."""
        self.heads: list[tuple[Node, Category, list[Step]]] = []
        """Each word with dependents, after its head: its category, and its steps from outside."""
        self.waiting = [root]
        for head in self.waiting:
            self.assign(head)

    def assign(self, head: Node) -> None:
        """Give a category to the phrase of each dependent, and what remains to the head."""
        goal, gap, host = self.goals[head], self.gaps.get(head), self.hosts.get(head)
        order = inside_out(head)
        steps: list[Step] = []
        while order:
            _, role, node = order.pop()
            if role is _FILLER:  # it gets its category at its trace
                steps.append((node, role, goal, None))
                gap = _opened(node, gap)
                continue
            role, category, rest = divide(goal, role, node, head, order, host, gap)
            steps.append((node, role, goal, gap))
            self.goals[node] = category
            if gap and node is gap.trace and gap.filler:
                node, gap = gap.filler, None
                self.goals[node] = category
            elif gap or node.binds:
                gap = self.hand_down(gap, node, role)
            if role is not _MODIFIER and role is not _SHARER:
                host = None
            elif node.label.startswith("conj"):
                self.hosts[node] = goal
            if node.children:
                self.waiting.append(node)
            goal = rest
        if gap:
            raise Blocked(gap)
        self.heads.append((head, goal, steps))

    def hand_down(self, gap: Gap | None, node: Node, role: Role) -> Gap | None:
        """Give a dependent the gap that lies in it. Returns the gap that lies in the rest."""
        if gap and node in gap.path:
            self.gaps[node], gap = gap, None
        if node.binds and role is _EXTRACTOR:
            return _opened(node, gap)
        if node.binds and role is not _SHARER:
            self.gaps[node] = _opened(node, self.gaps.get(node))
        return gap

    def build(self, words: Sequence[Node]) -> Phrase:
        """Join every word to its dependents, from the inside out."""
        phrases: dict[Node, Phrase] = {}
        for head, category, steps in reversed(self.heads):
            start, stop = head.index, head.index + 1
            tree = Derivation("L", category, (), head.word)
            for node, role, result, gap in reversed(steps):
                before, takes_rest = node.index < head.index, role not in _TAKEN
                if gap and node is gap.trace:
                    tree = raised(tree, result, not before) if takes_rest else tree
                    continue
                if node.children:
                    other, first, last = phrases.pop(node)
                else:
                    other = Derivation("L", self.goals[node], (), node.word)
                    first, last = node.index, node.index + 1
                if before:
                    left, right, between, start = other, tree, words[last:start], first
                else:
                    left, right, between, stop = tree, other, words[stop:first], last
                if between:
                    left, right = _punctuated(left, between, right)
                forward = before == takes_rest
                if role is _RELATIVE:
                    tree = Derivation("REL", result, (left, right))
                elif gap:
                    lacks_left = (node in gap.path) == before
                    tree = self.compose(left, right, forward, result, gap, lacks_left)
                else:
                    tree = combine(left, right, forward, result)
            phrases[head] = tree, start, stop
        return phrases[self.root]

    def compose(
        self,
        left: Derivation,
        right: Derivation,
        forward: bool,
        result: Category,
        gap: Gap,
        lacks_left: bool,
    ) -> Derivation:
        """Two phrases, of which one has a gap, as one that has it."""
        if forward and lacks_left:
            right, forward = raised(right, result, False), False
        elif not forward and not lacks_left:
            left, forward = raised(left, result, True), True
        return combine(left, right, forward, taking(result, self.goals[gap.trace], gap.forward))


def _opened(binder: Node, gap: Gap | None) -> Gap:
    """The gap that a word binds. A phrase has one at most."""
    assert binder.binds
    if gap:
        raise Blocked(binder.binds)
    return binder.binds


def _punctuated(
    left: Derivation, marks: Sequence[Node], right: Derivation
) -> tuple[Derivation, Derivation]:
    """Two neighbours with the marks between them shared out, so that few wires cross."""
    closing = 0
    if light_modifier(left.category, False):
        closing = len(marks)
        if light_modifier(right.category, True):
            closing = next((i for i, mark in enumerate(marks) if mark.traits.opening), closing)
    return _absorb(left, marks[:closing], False), _absorb(right, marks[closing:], True)


def _absorb(tree: Derivation, marks: Sequence[Node], forward: bool) -> Derivation:
    """Attach these tokens as modifiers, from the left if `forward`."""
    host = tree.category
    for mark in reversed(marks) if forward else marks:
        category = light_modifier(host, forward) or modifier(host, forward)
        leaf = Derivation("L", category, (), mark.word)
        tree = combine(leaf, tree, True, host) if forward else combine(tree, leaf, False, host)
    return tree
