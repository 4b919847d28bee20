"""What each dependent does in a CCG derivation, and when it joins its head.

Universal Dependencies hang function words below content words. In CCG they are functors, which
take the rest of the phrase as their argument.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import Enum, IntEnum, auto
from itertools import count, pairwise

from functorial.english.annotation import Sentence
from functorial.english.tokens import plain


class Role(Enum):
    ARGUMENT = auto()
    MODIFIER = auto()
    FUNCTOR = auto()
    EXTRACTOR = auto()
    """A functor on a clause that lacks its object: "which" in "fish which cats eat"."""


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
    FRONTED = auto()
    CLAUSE_CONJUNCT = auto()
    MARKER = auto()
    MARKED_CONJUNCT = auto()
    CONJUNCTION = auto()


SUBJECTS = {"nsubj", "csubj", "expl"}
COMPLEMENTS = {"obj", "iobj", "ccomp", "xcomp"}
AUXILIARIES = {"aux", "cop"}
SET_BESIDE = {"conj", "appos", "parataxis", "list"}
FUNCTORS = {
    "det": Level.DETERMINER,
    "case": Level.PREPOSITION,
    "cop": Level.COPULA,
    "aux": Level.AUXILIARY,
    "mark": Level.MARKER,
    "cc": Level.CONJUNCTION,
}
FINITE = {"VBZ", "VBD", "VBP", "MD"}
NEGATIONS = {"not", "n't", "nt", "never"}
WH = {"WDT", "WP", "WP$", "WRB"}


@dataclass(slots=True, eq=False)
class Node:
    """A word with its dependents, in the order of the sentence."""

    index: int
    word: str
    tag: str
    relation: str
    children: list["Node"] = field(default_factory=list)
    role: Role = Role.MODIFIER
    level: Level = Level.NAME

    def has(self, *relations: str) -> bool:
        return any(child.relation in relations for child in self.children)

    def left_edge(self) -> Iterator["Node"]:
        """This word, its first dependent if that comes before it, and so on."""
        yield self
        if self.children and self.children[0].index < self.index:
            yield from self.children[0].left_edge()

    @property
    def verbal(self) -> bool:
        return self.tag.startswith(("VB", "MD"))

    @property
    def nominal(self) -> bool:
        return not self.verbal and (not self.tag.startswith(("JJ", "RB")) or self.has("det"))


def arrange(sentence: Sentence) -> Node:
    """The root of the dependency tree, with a role and a level for every word below it.

    Punctuation, interjections and emoticons are left out, unless they link two phrases.
    """
    relations = (
        "det" if name == "nmod:poss" else name.partition(":")[0] for name in sentence.relations
    )
    nodes = list(map(Node, count(), sentence.words, sentence.tags, relations))
    for node, head in zip(nodes, sentence.heads, strict=True):
        if head:
            nodes[head - 1].children.append(node)
    root = nodes[sentence.heads.index(0)]
    _arrange(root)
    return root


def _arrange(head: Node) -> None:
    _link(head)
    head.children = [
        node
        for node in head.children
        if node.children or node.relation not in ("punct", "discourse")
    ]
    _group_auxiliaries(head)
    _chain_conjuncts(head)
    for node in head.children:
        if node.children:
            _arrange(node)
        node.role, node.level = _place(node, head)
    _front_wh_phrase(head)


def _link(head: Node) -> None:
    """Make a conjunction of the punctuation that sets a phrase after its head."""
    for last, node in pairwise([head, *head.children]):
        if node.relation not in SET_BESIDE or node.index < head.index or node.has("cc"):
            continue
        if last.relation == "punct" and last.index > head.index:
            head.children.remove(last)
            node.children.insert(0, last)
        first = node.children[0] if node.children else node
        if first.relation == "punct" and first.index < node.index:
            first.relation = "cc"


def _group_auxiliaries(head: Node) -> None:
    """Give an auxiliary the adverb after it ("is not"), and a displaced subject ("is it")."""
    if not head.has(*AUXILIARIES):
        return
    kept = head.children[:1]
    for node in head.children[1:]:
        last = kept[-1]
        if last.index < head.index < node.index:
            kept.append(node)
        elif last.relation in AUXILIARIES and _follows_auxiliary(node, last, head):
            last.children.append(node)
        elif node.relation in AUXILIARIES and last.relation in SUBJECTS and last.index > head.index:
            node.children.insert(0, last)  # "how good it is"
            kept[-1] = node
        else:
            kept.append(node)
    head.children = kept


def _follows_auxiliary(node: Node, auxiliary: Node, head: Node) -> bool:
    if node.relation != "advmod":
        return node.relation in SUBJECTS
    if node.children or auxiliary.has("advmod"):
        return False
    grades_head = node.index + 1 == head.index and not head.verbal  # "is very good"
    return not grades_head or plain(node.word).lower() in NEGATIONS


def _chain_conjuncts(head: Node) -> None:
    """Turn a list, whose items all depend on the first, into "a, (b and c)"."""
    for i in range(len(head.children) - 1, 0, -1):
        last, node = head.children[i - 1 : i + 1]
        listed = last.relation == node.relation == "conj" and last.index > head.index
        if listed and _conjunct_level(node, head) <= _conjunct_level(last, head):
            last.children.append(head.children.pop(i))


def _place(node: Node, head: Node) -> tuple[Role, Level]:
    relation, before = node.relation, node.index < head.index
    if relation == "mark" and node.tag == "TO":
        return Role.FUNCTOR, Level.AUXILIARY
    if relation in FUNCTORS:
        return Role.FUNCTOR, FUNCTORS[relation]
    if relation == "csubj" and not before:
        return Role.MODIFIER, Level.VERB_ADJUNCT
    if relation in SUBJECTS or relation in COMPLEMENTS:
        return Role.ARGUMENT, Level.SUBJECT if before else Level.COMPLEMENT
    if relation == "conj":
        return Role.MODIFIER, _conjunct_level(node, head)
    if relation == "parataxis":
        return Role.MODIFIER, Level.CLAUSE_CONJUNCT if not before else Level.ADVERB
    if relation in ("flat", "fixed", "goeswith"):
        return Role.MODIFIER, Level.NAME
    if before:
        adverbial = head.verbal or (relation in ("advcl", "obl", "vocative") and head.nominal)
        return Role.MODIFIER, Level.ADVERB if adverbial else Level.ATTRIBUTE
    if head.verbal or (relation in ("advcl", "obl") and head.nominal):
        return Role.MODIFIER, Level.VERB_ADJUNCT
    return Role.MODIFIER, Level.NOUN_ADJUNCT


def _conjunct_level(node: Node, head: Node) -> Level:
    """A conjunct joins above whatever it has its own copy of, and below what it shares."""
    if node.has("mark") and head.has("mark"):
        infinitive = node.tag == "VB" and not node.has(*SUBJECTS)
        return Level.PREDICATE_CONJUNCT if infinitive else Level.MARKED_CONJUNCT
    if node.has(*SUBJECTS):
        return Level.CLAUSE_CONJUNCT
    if node.has(*AUXILIARIES) or node.tag in FINITE:
        return Level.PREDICATE_CONJUNCT
    if head.verbal:
        return Level.VERB_CONJUNCT
    if node.has("case") and head.has("case"):
        return Level.PHRASE_CONJUNCT
    return Level.NOUN_ADJUNCT if node.has("det") else Level.WORD_CONJUNCT


def _front_wh_phrase(node: Node) -> None:
    """Make a functor of the relative pronoun or question word that opens a clause."""
    first = next((child for child in node.children if child.relation != "cc"), node)
    if first.index >= node.index or first.relation in FUNCTORS or first.relation == "advcl":
        return
    if not any(word.tag in WH for word in first.left_edge()):
        return
    if first.relation == "obj":
        first.role, first.level = Role.EXTRACTOR, Level.MARKER
    elif node.verbal or node.has("cop"):
        first.role, first.level = Role.FUNCTOR, Level.MARKER
