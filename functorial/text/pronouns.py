"""Which earlier mention a pronoun means: a linear model of where each stands, and what it names."""

from __future__ import annotations

import json
import math
from collections.abc import Mapping, Sequence
from functools import cache, lru_cache
from importlib.resources import files
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from functorial.english import English
from functorial.text.mentions import Mention
from functorial.text.sentence import ROOT, Sentence

Features = dict[str, float]
CLEARLY = 0.55  # a trait beyond this rules out the pronouns of its opposite
CORE_RELATIONS = {"nsubj", "obj", "nmod:poss", "obl", "nmod", "root", "nsubj:pass", "obl:agent"}


class Occurrence(NamedTuple):
    """A mention in its place in a text."""

    mention: Mention
    sentence: Sentence
    number: int
    """That of its sentence."""
    position: int
    """That of its head among the text's tokens."""


class Candidate(NamedTuple):
    """A mention that a pronoun might go back to, with what is known of its entity."""

    occurrence: Occurrence
    entities: tuple[int, ...]
    """Several for a group, such as "Mary and John"."""
    introduction: Mention
    """The entity's first mention."""
    pronoun: str | None
    """The pronoun that the entity has had so far."""
    mentions: int
    """How often it has been mentioned."""


class Pronouns:
    """Scores the candidates of a pronoun by a weight for each of their `features`."""

    def __init__(self, weights: Mapping[str, float]) -> None:
        self.weights = weights

    def choose(self, pronoun: Occurrence, candidates: Sequence[Candidate]) -> tuple[int, ...]:
        """The entities whose mentions together are likeliest; none if no candidate agrees."""
        chances: dict[tuple[int, ...], float] = {}
        for candidate, own in features(pronoun, candidates):
            score = sum([self.weights.get(name, 0.0) * value for name, value in own.items()])
            chances[candidate.entities] = chances.get(candidate.entities, 0.0) + math.exp(score)
        return max(chances, key=chances.__getitem__, default=())


@cache
def bundled_pronouns() -> Pronouns:
    return Pronouns(json.loads(_bundled("pronouns.json")))


def features(
    pronoun: Occurrence, candidates: Sequence[Candidate]
) -> list[tuple[Candidate, Features]]:
    """Those of the candidates that agree with a pronoun. They are given nearest first."""
    bound = {e for c in candidates if _is_bound(pronoun, c) for e in c.entities}
    allowed = [c for c in candidates if _agrees(pronoun, c) and bound.isdisjoint(c.entities)]
    return [
        (candidate, _place(pronoun, candidate, rank) | _nature(pronoun, candidate))
        for rank, candidate in enumerate(allowed)
    ]


def _agrees(pronoun: Occurrence, candidate: Candidate) -> bool:
    word, first = pronoun.mention.noun, candidate.introduction
    if len(candidate.entities) > 1:
        return word == "they"
    if candidate.pronoun is not None:
        return word == candidate.pronoun
    if word == "they" or candidate.occurrence.mention.plural:
        return word == "they" and candidate.occurrence.mention.plural
    masculinity, personhood = _traits(first)
    if word == "it":
        return personhood < (0 if first.form == "name" else CLEARLY)
    is_other_gender = (-masculinity if word == "he" else masculinity) > CLEARLY
    return not is_other_gender and (first.form == "name" or personhood > -CLEARLY)


def _is_bound(pronoun: Occurrence, candidate: Candidate) -> bool:
    """Whether both are arguments of one verb, so that only a reflexive could join them."""
    sentence, this, that = pronoun.sentence, pronoun.mention.head, candidate.occurrence.mention.head
    if pronoun.number != candidate.occurrence.number or pronoun.mention.form == "reflexive":
        return False
    arguments = {sentence.relation(this), sentence.relation(that)} <= {"nsubj", "obj", "iobj"}
    return arguments and sentence.parents[this] == sentence.parents[that]


def _place(pronoun: Occurrence, candidate: Candidate, rank: int) -> Features:
    other = candidate.occurrence
    sentence, head = other.sentence, other.mention.head
    relation, own = _relation(other), _relation(pronoun)
    back = min(pronoun.number - other.number, 3)
    where = "after" if other.position > pronoun.position else "before" if back else "same"
    depth = sum(1 for _ in sentence.ancestors(sentence.first_conjunct(head)))
    found = {
        f"{back} sentences back": 1.0,
        f"{relation}, {where}": 1.0,
        f"{where}, for {own}": 1.0,
        f"rank, {where}": math.log1p(rank),
        f"distance, {where}": math.log1p(abs(pronoun.position - other.position)),
        f"depth, {where}": math.log1p(depth),
        f"same relation, for {own}": relation == own,
        "conjunct": len(candidate.entities) == 1 and sentence.relation(head) == "conj",
    }
    if not back:
        above = list(sentence.ancestors(pronoun.mention.head))
        governor = sentence.parents[sentence.first_conjunct(head)]
        if governor in above and governor != ROOT:
            steps = min(above.index(governor), 2)
            found[f"{relation} commands, {where}"] = 1.0
            found[f"commands from {steps}, for {own}"] = 1.0
        found[f"contains, for {own}"] = head in above
    return found


def _nature(pronoun: Occurrence, candidate: Candidate) -> Features:
    """What the training data shows of "he" and "she" alone."""
    word, first = pronoun.mention.noun, candidate.introduction
    if word not in ("he", "she"):
        return {}
    traits, other = _traits(first), candidate.occurrence
    gender = traits.masculinity if word == "he" else -traits.masculinity
    return {
        f"introduced as {first.form}": 1.0,
        f"mentioned as {other.mention.form}": 1.0,
        "mentions": math.log(candidate.mentions),
        "had this pronoun": candidate.pronoun is not None,
        "gender": gender,
        "other gender": min(gender + 0.25, 0.0),
        "personhood": traits.personhood,
        "thinghood": min(traits.personhood, 0.0),
        "two words": first.form == "name" and len(first.span) == 2,
        "determiner": bool(other.sentence.dependents(other.mention.head, "det")),
        "place": other.mention.role.endswith((" in", " at", " on", " from")),
    }


def _relation(occurrence: Occurrence) -> str:
    sentence = occurrence.sentence
    relation = sentence.relations[sentence.first_conjunct(occurrence.mention.head)]
    return relation if relation in CORE_RELATIONS else "other"


class Traits(NamedTuple):
    """Each is about 1 for a word like the examples of `traits.json`, and -1 for their opposites."""

    masculinity: float
    personhood: float


def _traits(mention: Mention) -> Traits:
    """Those of the first word of a name, and otherwise of the noun."""
    return _traits_of((mention.name if mention.form == "name" else mention.noun).split(" ")[0])


@lru_cache(maxsize=1 << 14)
def _traits_of(word: str) -> Traits:
    return Traits(*(_vectors([word]) @ _directions())[0].tolist())


@cache
def _directions() -> NDArray[np.float64]:
    """[width + 1, traits]: a ridge regression of the examples' traits on their vectors."""
    examples = json.loads(_bundled("traits.json"))
    traits = {
        "male": (1, 1),
        "female": (-1, 1),
        "person": (0, 1),
        "thing": (0, -1),
        "animal": (0, 0),
    }
    rows = [(word, own) for kind, own in traits.items() for word in examples[kind].split()]
    vectors, targets = _vectors([word for word, _ in rows]), np.array([own for _, own in rows])
    return vectors.T @ np.linalg.solve(vectors @ vectors.T + 0.5 * np.eye(len(rows)), targets)


def _vectors(words: Sequence[str]) -> NDArray[np.floating]:
    """At unit length, and then a 1."""
    vectors = English().vectors(words)
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True).clip(min=1e-12)
    return np.pad(vectors, ((0, 0), (0, 1)), constant_values=1)


def _bundled(name: str) -> str:
    return (files("functorial.grammars") / "discocirc" / name).read_text("utf-8")
