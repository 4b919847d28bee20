"""A sentence as a story needs it: a dependency tree, shared by all its repetitions."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

from functorial.errors import FunctorialError
from functorial.syntax import Box, Parse
from functorial.syntax.process import WIRE, add_tree, relations_of
from functorial.syntax.wiring import Wiring
from functorial.text.boxes import MENTION

ROOT = -1
EMBEDDED = {"ccomp", "xcomp", "advcl", "acl", "csubj", "parataxis"}
"""The relations of a clause inside a clause."""


@dataclass(frozen=True)
class Sentence:
    """Tokens with their tags, Penn or universal, and their universal dependencies."""

    tokens: tuple[str, ...]
    tags: tuple[str, ...]
    parents: tuple[int, ...]
    """The position of each token's head, or `ROOT`."""
    relations: tuple[str, ...]

    @staticmethod
    def joined(sentences: Sequence[Sentence]) -> Sentence:
        """Several as one, with a root for each."""
        parents: list[int] = []
        for sentence in sentences:
            before = len(parents)
            parents += [ROOT if parent == ROOT else before + parent for parent in sentence.parents]
        return Sentence(
            tuple([token for sentence in sentences for token in sentence.tokens]),
            tuple([tag for sentence in sentences for tag in sentence.tags]),
            tuple(parents),
            tuple([relation for sentence in sentences for relation in sentence.relations]),
        )

    @cached_property
    def children(self) -> list[list[int]]:
        children: list[list[int]] = [[] for _ in self.tokens]
        for token, parent in enumerate(self.parents):
            if parent != ROOT:
                children[parent].append(token)
        return children

    def relation(self, token: int) -> str:
        """A token's relation without its subtype."""
        return self.relations[token].partition(":")[0]

    def dependents(self, token: int, *relations: str) -> list[int]:
        return [child for child in self.children[token] if self.relation(child) in relations]

    def lowered(self, tokens: Collection[int]) -> list[str]:
        return [self.tokens[token].lower() for token in sorted(tokens)]

    def ancestors(self, token: int) -> Iterator[int]:
        while (token := self.parents[token]) != ROOT:
            yield token

    def first_conjunct(self, token: int) -> int:
        """The token whose place in the sentence this one shares."""
        while self.relation(token) in ("conj", "appos") and self.parents[token] != ROOT:
            token = self.parents[token]
        return token

    def role(self, token: int) -> str:
        """The clauses around a noun from the outermost, its relation, and its preposition."""
        first = self.first_conjunct(token)
        clauses = [self.relation(i) for i in self.ancestors(first) if self.relation(i) in EMBEDDED]
        case = self.dependents(token, "case") or self.dependents(first, "case")
        parts = [*reversed(clauses), self.relations[first], *self.lowered(case)]
        return " ".join(" ".join(parts).replace(",", " ").split()) or "dep"

    def process(self, mentions: Collection[int]) -> Parse:
        """Its process, in which the words at the positions ``mentions`` are marked as such."""
        wiring = Wiring()
        leaves = [wiring.add(Box.word(token, WIRE))[0] for token in self.tokens]
        for token in sorted(mentions):
            [leaves[token]] = wiring.add(MENTION, [leaves[token]])
        top = add_tree(wiring, leaves, [parent + 1 for parent in self.parents], self.relations)
        return wiring.finish([top], WIRE)

    def __str__(self) -> str:
        return " ".join(self.tokens)


def sentences_of(parse: Parse) -> list[Sentence]:
    """One for each dependency tree of a parse."""
    if parse.analysis.heads is None:
        raise FunctorialError(f"a story is made of dependency trees, and {parse!r} has no heads")
    tokens, heads, relations = parse.tokens, parse.heads, relations_of(parse.analysis)
    tags = parse.analysis.tags or [""] * len(tokens)
    starts = _starts(heads)
    return [
        Sentence(
            tuple(tokens[start:stop]),
            tuple(tags[start:stop]),
            tuple([head - 1 - start if head else ROOT for head in heads[start:stop]]),
            tuple(relations[start:stop]),
        )
        for start, stop in pairwise([*starts, len(tokens)])
    ]


def _starts(heads: Collection[int]) -> list[int]:
    """The positions before which no dependency passes."""
    reach = list(range(len(heads)))  # the furthest token that each is joined to
    for token, head in enumerate(heads):
        if head:
            left, right = sorted((token, head - 1))
            reach[left] = max(reach[left], right)
    starts, furthest = [], -1
    for token, own in enumerate(reach):
        if token > furthest:
            starts.append(token)
        furthest = max(furthest, own)
    return starts
