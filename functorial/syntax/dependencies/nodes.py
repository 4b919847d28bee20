"""A dependency tree as linked nodes, made projective by lifting the arcs that cross."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from enum import Enum, IntEnum, auto
from functools import lru_cache
from itertools import count, repeat
from operator import attrgetter

from functorial.syntax.category import Category
from functorial.syntax.dependencies.sentence import Sentence
from functorial.syntax.dependencies.traits import Traits, guess_tags, of_word
from functorial.syntax.languages import ENGLISH, UNDETERMINED

NP, S = Category("NP"), Category("S")
VP = S.under(NP)

SUBJECTS = frozenset({"nsubj", "csubj", "expl"})
COMPLEMENTS = frozenset({"obj", "iobj", "ccomp", "xcomp"})
AUXILIARIES = frozenset({"aux", "cop"})


class Role(Enum):
    """What a dependent does to the rest of its head's phrase."""

    ARGUMENT = auto()
    MODIFIER = auto()
    FUNCTOR = auto()
    EXTRACTOR = auto()
    """A functor on a clause that lacks a noun: "which" in "fish which cats eat"."""
    RELATIVE = auto()
    """A clause that lacks the noun that it modifies, with no pronoun: "fish cats eat"."""
    SHARER = auto()
    """A conjunct that lacks what its head lacks: "and eat" in "fish cats catch and eat"."""
    FILLER = auto()
    """A phrase that belongs elsewhere, in a gap in the rest."""


class Level(IntEnum):
    """Dependents at a lower level join their head first."""

    NAME = auto()
    ATTRIBUTE = auto()
    WORD_CONJUNCT = auto()
    COMPLEMENT = auto()
    DETERMINER = auto()
    NOUN_ADJUNCT = auto()
    PREPOSITION = auto()
    PHRASE_CONJUNCT = auto()
    COPULA = auto()
    VERB_ADJUNCT = auto()
    ADVERB = auto()
    VERB_CONJUNCT = auto()
    AUXILIARY = auto()
    PREDICATE_CONJUNCT = auto()
    SUBJECT = auto()
    CLAUSE_CONJUNCT = auto()
    MARKER = auto()
    MARKED_CONJUNCT = auto()
    CONJUNCTION = auto()
    DISPLACED = auto()


@dataclass(slots=True, eq=False)
class Node:
    """A word with its dependents, or a *trace*, which stands in a gap and has no word."""

    index: int
    word: str
    traits: Traits
    label: str
    """Its relation in full, such as "acl:relcl"."""
    relation: str
    """The label without its subtype."""
    children: list[Node]
    """In the order of the sentence."""
    place: tuple[Role, Level] | None = None
    """Given where a gap overrules what the relation says."""
    binds: Gap | None = None
    """The gap that it fills, or that ends at its phrase."""

    def has(self, relation: str) -> bool:
        return any(child.relation == relation for child in self.children)

    def having(self, relations: Collection[str]) -> list[Node]:
        """The dependents with one of these relations."""
        return [child for child in self.children if child.relation in relations]

    def adopt(self, node: Node) -> None:
        self.children.append(node)
        self.children.sort(key=attrgetter("index"))

    @property
    def has_subject(self) -> bool:
        """Also if it hangs below an auxiliary."""
        return any(word.having(SUBJECTS) for word in (self, *self.having(AUXILIARIES)))

    @property
    def nominal(self) -> bool:
        return not self.traits.verbal and (not self.traits.quality or self.has("det"))


@dataclass(slots=True, eq=False)
class Gap:
    """A phrase that is missing at one place in the tree, and made up for higher up."""

    cause: int
    """The position of a word by which to know it, if it must be given up."""
    trace: Node
    forward: bool
    """Whether it lies on the right of its head."""
    filler: Node | None = None
    """The phrase that takes the trace's category. Without one, a noun phrase is missing."""
    path: set[Node] = field(default_factory=set)
    """The trace and the words above it, up to where it is bound."""


class Blocked(Exception):
    """A gap cannot be wired: it meets another, or would make a word too wide."""

    def __init__(self, gap: Gap) -> None:
        self.cause = gap.cause


def nodes_of(sentence: Sentence, language: str) -> list[Node]:
    """A node for each word, as yet without dependents."""
    words, labels, tags = sentence.words, sentence.relations, sentence.tags
    if not tags or "_" in tags:
        guessed = guess_tags(sentence.heads, labels)
        tags = tuple(b if a == "_" else a for a, b in zip(tags or guessed, guessed, strict=True))
    english = repeat(language in (ENGLISH, UNDETERMINED))
    traits = map(of_word, words, tags, sentence.features or repeat(""), english)
    children: list[list[Node]] = [[] for _ in words]
    return list(map(Node, count(), words, traits, labels, map(relation_of, labels), children))


@lru_cache(maxsize=1 << 10)
def relation_of(label: str) -> str:
    """A label without its subtype. A possessor acts as a determiner."""
    return "det" if label == "nmod:poss" else label.partition(":")[0].lower()


def link(nodes: Sequence[Node], heads: Sequence[int]) -> tuple[Node, dict[Node, Node]]:
    """Hang each node below its head, or below the lowest word above that whose phrase it adjoins.

    Returns the root, and for each node that was lifted, its true head.
    """
    for node, head in zip(nodes, heads, strict=True):
        if head:
            nodes[head - 1].children.append(node)
    root = nodes[heads.index(0)]
    starts, stops = list(range(len(nodes))), list(range(1, len(nodes) + 1))  # of each phrase
    lifted: dict[Node, Node] = {}
    for node in reversed(heads_below(root)):
        start, stop, apart = node.index, node.index + 1, []
        for child in reversed(node.children):
            if child.index < node.index:
                if stops[child.index] == start:
                    start = starts[child.index]
                else:
                    apart.append(child)
        for child in node.children:
            if child.index > node.index:
                if starts[child.index] == stop:
                    stop = stops[child.index]
                else:
                    apart.append(child)
        starts[node.index], stops[node.index] = start, stop
        if apart:
            for child in apart:
                lifted.setdefault(child, node)
            leaving, above = set(apart), nodes[heads[node.index] - 1]
            node.children = [child for child in node.children if child not in leaving]
            above.children = sorted(above.children + apart, key=attrgetter("index"))
    return root, lifted


def heads_below(root: Node) -> list[Node]:
    """The root and every word below it that has dependents, each after its own head."""
    heads = [root]
    for head in heads:
        for node in head.children:
            if node.children:
                heads.append(node)
    return heads
