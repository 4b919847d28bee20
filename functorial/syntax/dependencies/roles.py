"""What each dependent does in a CCG derivation, and when it joins its head.

Universal Dependencies hang function words below content words. In CCG they are functors, which
take the rest of the phrase as their argument.
"""

from functools import lru_cache
from itertools import pairwise
from operator import itemgetter

from functorial.syntax.dependencies.nodes import (
    AUXILIARIES,
    COMPLEMENTS,
    SUBJECTS,
    Level,
    Node,
    Role,
)

SET_BESIDE = frozenset({"conj", "appos", "parataxis", "list"})
ASIDES = frozenset({"punct", "discourse"})
MEASURES = frozenset({"obl:unmarked", "obl:npmod"})
FUNCTORS = {
    "det": Level.DETERMINER,
    "case": Level.PREPOSITION,
    "cop": Level.COPULA,
    "aux": Level.AUXILIARY,
    "mark": Level.MARKER,
    "cc": Level.CONJUNCTION,
}
_REGROUPED = SET_BESIDE | ASIDES | AUXILIARIES


def regroup(root: Node) -> list[Node]:
    """Reshape the tree as CCG needs it. Returns the words with dependents, each after its head.

    Punctuation, interjections and emoticons are left out, unless they link two phrases.
    """
    heads = [root]
    for head in heads:
        for node in head.children:
            if node.relation in _REGROUPED:
                _regroup(head)
                break
        for node in head.children:
            if node.children:
                heads.append(node)
    return heads


def _regroup(head: Node) -> None:
    relations = {node.relation for node in head.children}
    if not relations.isdisjoint(SET_BESIDE):
        _link(head)
    if not relations.isdisjoint(ASIDES):
        head.children = [n for n in head.children if n.children or n.relation not in ASIDES]
    if not relations.isdisjoint(AUXILIARIES):
        _group_auxiliaries(head)
    if "conj" in relations:
        _chain_conjuncts(head)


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
    grades_head = node.index + 1 == head.index and not head.traits.verbal  # "is very good"
    return not grades_head or node.traits.negation


def _chain_conjuncts(head: Node) -> None:
    """Turn a list, whose items all depend on the first, into "a, (b and c)"."""
    for i in range(len(head.children) - 1, 0, -1):
        last, node = head.children[i - 1], head.children[i]
        listed = last.relation == node.relation == "conj" and last.index > head.index
        if listed and conjunct_level(node, head) <= conjunct_level(last, head):
            last.children.append(head.children.pop(i))


def inside_out(head: Node) -> list[tuple[Level, Role, Node]]:
    """The dependents in the order in which they join their head: by level, and outwards."""
    verbal, nominal = head.traits.verbal, head.nominal
    left: list[tuple[Level, Role, Node]] = []
    right: list[tuple[Level, Role, Node]] = []
    outwards = [n for n in reversed(head.children) if n.index < head.index]
    for node in outwards + head.children[len(outwards) :]:
        before = node.index < head.index
        if node.place:
            role, level = node.place
        elif node.relation == "conj":
            role, level = Role.MODIFIER, conjunct_level(node, head)
        elif node.label in MEASURES and before and not (left or verbal or nominal):
            role, level = Role.ARGUMENT, Level.ATTRIBUTE  # "two years older"
        else:
            role, level = _place(node.relation, before, node.traits.to, verbal, nominal)
        side = left if before else right
        if side and level < side[-1][0]:  # it cannot join before a nearer one
            level = side[-1][0]
        side.append((level, role, node))
    if left and right:
        return sorted(right + left, key=itemgetter(0))  # stable: on a tie, the right joins first
    return left or right


@lru_cache(maxsize=1 << 12)
def _place(
    relation: str, before: bool, to: bool, verbal: bool, nominal: bool
) -> tuple[Role, Level]:
    """The role and level of a dependent. Its head is verbal, or nominal, or neither."""
    if relation == "mark" and to and before:
        return Role.FUNCTOR, Level.AUXILIARY
    if relation in FUNCTORS:
        return Role.FUNCTOR, FUNCTORS[relation]
    if relation == "csubj" and not before:
        return Role.MODIFIER, Level.VERB_ADJUNCT
    if relation in SUBJECTS and before:
        return Role.ARGUMENT, Level.SUBJECT
    if relation in SUBJECTS or relation in COMPLEMENTS:
        return Role.ARGUMENT, Level.COMPLEMENT
    if relation == "parataxis":
        return Role.MODIFIER, Level.ADVERB if before else Level.CLAUSE_CONJUNCT
    if relation in ("flat", "fixed", "goeswith"):
        return Role.MODIFIER, Level.NAME
    if before:
        adverbial = verbal or (relation in ("advcl", "obl", "vocative") and nominal)
        return Role.MODIFIER, Level.ADVERB if adverbial else Level.ATTRIBUTE
    if verbal or (relation in ("advcl", "obl") and nominal):
        return Role.MODIFIER, Level.VERB_ADJUNCT
    return Role.MODIFIER, Level.NOUN_ADJUNCT


def conjunct_level(node: Node, head: Node) -> Level:
    """A conjunct joins above whatever it has its own copy of, and below what it shares."""
    own = {child.relation for child in node.children}
    has_subject = not own.isdisjoint(SUBJECTS)
    if "mark" in own and head.has("mark"):
        infinitive = node.traits.bare and not has_subject
        return Level.PREDICATE_CONJUNCT if infinitive else Level.MARKED_CONJUNCT
    if has_subject:
        return Level.CLAUSE_CONJUNCT
    if not own.isdisjoint(AUXILIARIES) or node.traits.finite:
        return Level.PREDICATE_CONJUNCT
    if head.traits.verbal:
        return Level.VERB_CONJUNCT
    if "case" in own and head.has("case"):
        return Level.PHRASE_CONJUNCT
    return Level.NOUN_ADJUNCT if "det" in own else Level.WORD_CONJUNCT
