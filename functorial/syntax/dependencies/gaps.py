"""Gaps: the places where a phrase is understood, away from where it is said.

Each gap gets a trace, which its head takes like any dependent, so that the head has its usual
category. A word higher up *binds* the gap, and the derivation carries a wire from one to the other.
"""

from collections.abc import Container, Iterator, Sequence
from dataclasses import replace

from functorial.syntax.dependencies.nodes import (
    AUXILIARIES,
    COMPLEMENTS,
    SUBJECTS,
    Blocked,
    Gap,
    Level,
    Node,
    Role,
    heads_below,
    link,
    nodes_of,
    relation_of,
)
from functorial.syntax.dependencies.roles import ASIDES, FUNCTORS, conjunct_level, regroup
from functorial.syntax.dependencies.sentence import Sentence
from functorial.syntax.dependencies.traits import Traits
from functorial.syntax.dependencies.vacancies import (
    Vacancy,
    evident_vacancy,
    is_passive,
    likeliest_vacancy,
    stranded_preposition,
)

_MOVED = "dep"
"""The relation of a phrase whose own is now its trace's."""
_SIGNS = frozenset({"acl", "advcl", "conj"}) | COMPLEMENTS


def arrange(sentence: Sentence, language: str, given_up: Container[int]) -> tuple[Node, list[Node]]:
    """The root of the tree that the derivation follows, with its traces, and the words' nodes."""
    nodes = nodes_of(sentence, language)
    root, lifted = link(nodes, sentence.heads)
    if lifted and (governed := _prepositions_as_heads(sentence)) != sentence:
        nodes = nodes_of(governed, language)
        root, lifted = link(nodes, governed.heads)
    lifted = {
        node: head
        for node, head in lifted.items()
        if node.index not in given_up and node.relation not in ASIDES
    }
    for node in lifted:
        node.relation = _MOVED
    heads = regroup(root)

    finder = _Finder(lifted, given_up)
    finder.find(heads)
    if finder.binders:
        _mark_paths(root, finder.binders)
    return root, nodes


def _prepositions_as_heads(sentence: Sentence) -> Sentence:
    """The tree in which the "in" of "which we live in" hangs below "live", and above "which"."""
    heads, relations = list(sentence.heads), list(sentence.relations)
    for i, noun in enumerate(sentence.heads):
        if relations[i] == "case" and noun and noun < heads[noun - 1] < i + 1:
            heads[i], relations[i] = heads[noun - 1], relations[noun - 1]
            heads[noun - 1], relations[noun - 1] = i + 1, "obj"
    return sentence._replace(heads=tuple(heads), relations=tuple(relations))


class _Finder:
    def __init__(self, lifted: dict[Node, Node], given_up: Container[int]) -> None:
        self.lifted, self.given_up = lifted, given_up
        self.binders: list[Node] = []

    def find(self, heads: Sequence[Node]) -> None:
        """Add every trace. Heads come before their dependents, so outer gaps are found first."""
        for node, head in self.lifted.items():
            if node.index > head.index or not _starts_with_wh(node):
                self.displace(node, head, node.index, Level.DISPLACED)
        for head in heads:
            if opener := _wh_opener(head):
                self.front(opener, head)
            for node in [node for node in head.children if node.relation in _SIGNS]:
                self.follow(node, head)

    def follow(self, node: Node, head: Node) -> None:
        """Add the gap, if any, of which this dependent is the sign."""
        if node.place or node.index in self.given_up or not node.word:
            return
        if node.index < head.index:
            if node.relation in COMPLEMENTS and _beyond_auxiliary(node, head):
                self.displace(node, head, head.index - 1, Level.SUBJECT)
        elif node.relation == "conj":
            if head.traits.verbal and node.traits.verbal:
                self.share_object(node, head)
        elif node.label == "acl:relcl":
            if node.traits.english and not _wh_opener(node):
                self.relate(node, head)
        elif head.traits.tough:
            self.toughen(node, head)

    def displace(self, node: Node, head: Node, index: int, level: Level) -> Node:
        """Leave a trace of a phrase below its true head, and return it."""
        trace = Node(index, "", Traits(), node.label, relation_of(node.label), [])
        head.adopt(trace)
        node.relation = _MOVED
        self.bind(node, Role.FILLER, level, Gap(node.index, trace, index > head.index, node))
        return trace

    def front(self, opener: Node, clause: Node) -> None:
        """Make a functor of the relative pronoun or question word that opens a clause."""
        if opener.index not in self.given_up:
            if clause.label == "acl:relcl" and _is_pied_piped(opener):
                self.pied_pipe(opener, clause)
                return
            if vacancy := self.vacancy_of(opener, clause):
                opener.relation = _MOVED
                self.extract(opener, Role.EXTRACTOR, Level.MARKER, opener.index, vacancy, clause)
                return
        if clause.traits.verbal or clause.has("cop"):
            opener.place = Role.FUNCTOR, Level.MARKER

    def vacancy_of(self, opener: Node, clause: Node) -> Vacancy | None:
        """Where a wh-phrase belongs. A projective parser can only hang it on the top verb."""
        relation = relation_of(opener.label)
        if opener in self.lifted:
            is_argument = relation in SUBJECTS or relation in COMPLEMENTS
            return Vacancy(self.lifted[opener], relation) if is_argument else None
        if not opener.traits.english:
            return Vacancy(clause) if relation == "obj" else None
        if relation in ("obl", "nmod") and not opener.has("case"):
            return stranded_preposition(clause)
        others = replace(clause, children=[n for n in clause.children if n is not opener])
        found = None
        if relation in COMPLEMENTS:
            found = likeliest_vacancy(others) or (Vacancy(others) if relation == "obj" else None)
        elif relation in SUBJECTS and others.has_subject:  # "who I think left"
            found = evident_vacancy(others)
        return found._replace(head=clause) if found and found.head is others else found

    def pied_pipe(self, opener: Node, clause: Node) -> None:
        """In "in which we live", "in" takes the clause, and its object is the gap."""
        preposition = opener.children.pop(0)
        clause.adopt(preposition)
        opener.place = Role.EXTRACTOR, Level.MARKER
        trace = self.displace(preposition, clause, opener.index, Level.MARKER)
        trace.place = Role.FUNCTOR, Level.MARKER
        assert preposition.binds
        preposition.binds.cause = opener.index

    def relate(self, clause: Node, noun: Node) -> None:
        """Find the gap of a relative clause that has no pronoun, or only "that" as a marker."""
        if not clause.has_subject:
            if noun.traits.wh:  # "what happened"
                clause.place = Role.ARGUMENT, Level.COMPLEMENT
            return
        find = evident_vacancy if noun.traits.circumstance else likeliest_vacancy
        vacancy, markers = find(clause), clause.having(("mark",))
        if not vacancy:
            if noun.traits.circumstance and not markers:  # "the day I arrived"
                clause.place = Role.ARGUMENT, Level.COMPLEMENT
            return
        if markers and markers[0].traits.pronoun:
            self.extract(markers[0], Role.EXTRACTOR, Level.MARKER, clause.index, vacancy, clause)
        elif noun.traits.wh and not markers:  # "what you did"
            self.extract(clause, Role.ARGUMENT, Level.COMPLEMENT, clause.index, vacancy, clause)
        elif not markers:
            self.extract(clause, Role.RELATIVE, Level.NOUN_ADJUNCT, clause.index, vacancy, clause)

    def toughen(self, clause: Node, adjective: Node) -> None:
        """In "easy to please", the adjective takes an infinitive that lacks its object."""
        infinitive = any(marker.traits.to for marker in clause.having(("mark",)))
        if not infinitive or clause.has_subject or adjective.having(("expl", "csubj")):
            return
        vacancy = None if adjective.nominal else likeliest_vacancy(clause)
        if vacancy and not vacancy.head.traits.intransitive:
            self.extract(clause, Role.ARGUMENT, Level.COMPLEMENT, clause.index, vacancy, clause)

    def share_object(self, conjunct: Node, verb: Node) -> None:
        """In "catch and eat fish", both verbs lack the object that follows them."""
        if _hangs_on_second(conjunct, verb):
            start = conjunct.children.index(conjunct.having(("obj",))[0])
            for node in conjunct.children[start:]:
                verb.adopt(node)
            del conjunct.children[start:]
        objects = [node for node in verb.having(("obj",)) if node.index > conjunct.index]
        if objects and objects[0].word and conjunct.has("cc") and not conjunct.has("obj"):
            shared = objects[0]
            shared.relation = _MOVED
            gap = self.trace(conjunct.index, stranded_preposition(verb) or Vacancy(verb))
            gap.filler = shared
            self.bind(shared, Role.FILLER, Level.COMPLEMENT, gap)
            self.share_gap(verb, certain=True)

    def extract(
        self, binder: Node, role: Role, level: Level, cause: int, vacancy: Vacancy, clause: Node
    ) -> None:
        """Bind a noun phrase that a clause lacks, and its conjuncts too."""
        gap = self.trace(cause, vacancy)
        self.bind(binder, role, level, gap)
        if gap.forward:
            for verb in dict.fromkeys((clause, vacancy.head)):
                self.share_gap(verb, certain=False)

    def share_gap(self, verb: Node, certain: bool) -> None:
        """Give a verb's gap to the conjuncts that lack a noun phrase too."""
        verbs = [verb]
        for first in verbs:
            for conjunct in first.having(("conj",)):
                vacancy = (likeliest_vacancy if certain else evident_vacancy)(conjunct)
                if not vacancy or vacancy.relation != "obj" or conjunct.index in self.given_up:
                    continue
                if conjunct.has("cc") and not conjunct.place and not _wh_opener(conjunct):
                    conjunct.place = Role.SHARER, conjunct_level(conjunct, first)
                    conjunct.binds = gap = self.trace(conjunct.index, vacancy)
                    self.bind(conjunct.having(("cc",))[0], Role.EXTRACTOR, Level.CONJUNCTION, gap)
                    verbs.append(conjunct)

    def trace(self, cause: int, vacancy: Vacancy) -> Gap:
        """Put a trace where a subject or an object usually stands."""
        head, relation = vacancy
        if relation in SUBJECTS:
            auxiliaries = [node for node in head.having(AUXILIARIES) if node.index < head.index]
            index = auxiliaries[0].index if auxiliaries else head.index - 1
            position = sum(node.index < index for node in head.children)
        else:
            nearer = head.having(("iobj",)) if relation == "obj" else []
            last = max(node.index for node in [head, *nearer])
            index, position = last + 1, sum(node.index <= last for node in head.children)
        forward = relation not in SUBJECTS
        trace = Node(index, "", Traits(), relation, "obj" if forward else "nsubj", [])
        head.children.insert(position, trace)
        return Gap(cause, trace, forward)

    def bind(self, binder: Node, role: Role, level: Level, gap: Gap) -> None:
        if binder.binds or not binder.word:
            raise Blocked(gap)
        binder.place, binder.binds = (role, level), gap
        self.binders.append(binder)


def _mark_paths(root: Node, binders: Sequence[Node]) -> None:
    parents = {node: head for head in heads_below(root) for node in head.children}
    for binder in binders:
        gap = binder.binds
        assert gap and binder.place
        is_beside = binder.place[0] in (Role.EXTRACTOR, Role.FILLER)
        top, node = parents.get(binder) if is_beside else binder, gap.trace
        while node is not top:
            if node not in parents or node is binder:
                raise Blocked(gap)
            gap.path.add(node)
            node = parents[node]


def _wh_opener(clause: Node) -> Node | None:
    """The relative pronoun or question word that opens a clause, as the head of its phrase."""
    for first in clause.children:
        if first.relation != "cc":
            break
    else:
        return None
    if first.index > clause.index or first.relation in FUNCTORS or first.relation == "advcl":
        return None
    if first.place and first.place[0] is Role.FILLER:
        return None
    if clause.label == "acl:relcl":  # "the cover of which"
        is_pronoun = first.traits.pronoun and not first.having(("acl",))
        if is_pronoun or any(word.traits.wh for word in _noun_phrase(first)):
            return first
    is_free_relative = first.traits.wh and first.has("acl")
    return first if _starts_with_wh(first) and not is_free_relative else None


def _starts_with_wh(node: Node) -> bool:
    while not node.traits.wh:
        if not node.children or node.children[0].index > node.index:
            return False
        node = node.children[0]
    return True


def _noun_phrase(head: Node) -> Iterator[Node]:
    words = [head]
    for word in words:
        yield word
        words += word.having(("det", "nmod"))


def _is_pied_piped(opener: Node) -> bool:
    first = opener.children[0] if opener.children else opener
    return first.relation == "case" and first.index < opener.index and not first.place


def _beyond_auxiliary(complement: Node, verb: Node) -> bool:
    """Whether an auxiliary must join the verb before this complement on its left can."""
    between = {n.relation for n in verb.children if complement.index < n.index < verb.index}
    if between & AUXILIARIES:
        return True
    return bool(between & SUBJECTS and verb.having(AUXILIARIES))


def _hangs_on_second(conjunct: Node, verb: Node) -> bool:
    """Whether a parser gave the second verb alone an object that the first is short of too."""
    traits, objects = verb.traits, conjunct.having(("obj",))
    if not (traits.transitive and (traits.finite or traits.bare)) or is_passive(verb):
        return False
    if verb.having(COMPLEMENTS) or objects != conjunct.having(COMPLEMENTS):
        return False
    if not objects or objects[0].index < conjunct.index:
        return False
    first = conjunct.children[0]
    return first.relation == "cc" and first.index == verb.index + 1 and first.label == "cc"
