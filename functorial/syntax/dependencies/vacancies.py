"""Where an English clause is short of a noun phrase, which its dependencies do not say."""

from typing import NamedTuple

from functorial.syntax.dependencies.nodes import AUXILIARIES, Node

_CLAUSES = ("ccomp", "xcomp")


class Vacancy(NamedTuple):
    """A word, and the relation of the dependent that it lacks."""

    head: Node
    relation: str = "obj"


def evident_vacancy(clause: Node) -> Vacancy | None:
    """What a clause lacks by its own showing, even if nothing else calls for a gap."""
    chain = _chain(clause)
    last = chain[-1]
    if last.traits.transitive and not last.has("obj") and not is_passive(last):
        return _ungrammatical(chain) or Vacancy(last)
    return _ungrammatical(chain)


def likeliest_vacancy(clause: Node) -> Vacancy | None:
    """The best place for a noun phrase that is known to belong somewhere in a clause."""
    chain = _chain(clause)
    if found := _ungrammatical(chain):
        return found
    verbs = [word for word in chain if word.traits.verbal]
    free = [verb for verb in verbs if not verb.has("obj")]
    for verb in free:
        if verb.traits.controls:  # "who did you ask to leave"
            return Vacancy(verb)
    if free and free[-1] is verbs[-1] and not free[-1].traits.intransitive:
        return Vacancy(free[-1])
    for verb in free:
        if verb.has("xcomp") or not verb.has("ccomp"):  # "who do you want to come"
            return Vacancy(verb)
    return None


def stranded_preposition(clause: Node) -> Vacancy | None:
    """The preposition that ends "the house we live in"."""
    for word in _chain(clause):
        for host in word, *word.having(("obj",)):
            for node in host.having(("obl", "nmod")):
                if node.traits.preposition and not node.children and node.index > host.index:
                    return Vacancy(node)
    return None


def is_passive(verb: Node) -> bool:
    return any(node.label.endswith(":pass") for node in verb.children)


def _chain(clause: Node) -> list[Node]:
    """A clause, its complement clause, that one's, and so on."""
    chain = [clause]
    for word in chain:
        chain += [node for node in word.having(_CLAUSES) if node.index > word.index][:1]
    return chain


def _ungrammatical(chain: list[Node]) -> Vacancy | None:
    """A preposition with no object, or a finite complement with no subject."""
    if found := stranded_preposition(chain[0]):
        return found
    for word in chain[1:]:
        finite = any(node.traits.finite for node in (word, *word.having(AUXILIARIES)))
        if word.relation == "ccomp" and finite and not word.has_subject:
            return Vacancy(word, "nsubj")
    return None
