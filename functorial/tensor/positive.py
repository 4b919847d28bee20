"""Words as non-negative tensors, so that a diagram's value is a mass of probability."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from functorial.core import Arrows, ragged
from functorial.core.arrows import Dims
from functorial.core.plan import Ints
from functorial.core.table import MISSING, Table
from functorial.errors import check_count
from functorial.saved import saved
from functorial.syntax import HOLE, Box
from functorial.syntax.box import STRUCTURAL
from functorial.tensor.networks import Factorised

ANY, NO_WORD = -2, -3  # in an address, a hole and a box that is not a word
UNLISTED = -4.0  # the affinity of a word for a type that it was never seen with
HEAD_START = 7.0  # of a word in the state that it is dealt


class Emissions(Factorised):
    """Entry r of word w at type t is ``exp(word[w, r] + type[t, r] + affinity[w, t])``.

    A hole is the sum of all the words at its type. So the value of a diagram with holes is the sum
    of the values of its fillings, and that of one with only holes is the normalising constant.
    """

    def __init__(self, dims: Dims, settings: "Positive") -> None:
        super().__init__(dims, settings.rank)
        self.learning_rate = 0.2
        self.unlisted = -torch.inf if settings.closed else UNLISTED
        self.words, self.affinities = Table(self.rank), Table(1)
        self.words.learning_rate = 0.1
        self.affinities.learning_rate = 0.05
        self.names: dict[str, int] = {}
        """The row of each word."""
        self._boxes: list[Box] = []  # by affinity
        self._entries = np.zeros((2, 0), np.int64)  # the type's and the word's row, by affinity

    def grow(self, boxes: Sequence[Box]) -> None:
        super().grow(boxes)
        words = [box for box in boxes if not _is_fixed(box)]
        for box in words:
            self.names.setdefault(box.name, len(self.names))
        self.words.append(0.3 * torch.randn(len(self.names) - self.words.rows, self.rank))
        self.affinities.append(torch.zeros(len(words), 1))
        self._boxes += words
        entries = [(self._type_rows[box.signature], self.names[box.name]) for box in words]
        self._entries = np.hstack([self._entries, np.reshape(entries, (-1, 2)).T]).astype(np.int64)

    @torch.no_grad()
    def start(self, counts: Mapping[Box, int]) -> None:
        """Start from a corpus's counts, with the words dealt out among the hidden states.

        From a start where all states are alike, training would come to use only a few.
        """
        totals: Counter[str] = Counter()
        for box in self._boxes:
            totals[box.name] += counts.get(box, 0)
        (words,), (affinities,) = self.words.parameters(), self.affinities.parameters()
        alone = self.rank // 2  # the commonest words have a state each
        for place, (name, _) in enumerate(totals.most_common()):
            state = place if place < alone else alone + place % (self.rank - alone)
            words[self.names[name], state] += HEAD_START
        affinities[:, 0] = words.new_tensor([counts.get(box, 0) + 0.5 for box in self._boxes]).log()

    def word_address(self, box: Box) -> tuple[int, int]:
        if _is_fixed(box):
            return NO_WORD, 0
        return ANY if box.name == HOLE else self.names.get(box.name, MISSING), 0

    def matrices(self, identities: Tensor, weights: Tensor) -> Tensor:
        return weights.exp()

    def emissions(self, types: Ints) -> tuple[Tensor, Tensor, Tensor]:
        """For distinct types, the exponentials: [words, rank], [types, rank] and [types, words]."""
        place = np.full(self.types.rows + 1, MISSING)
        place[types] = np.arange(len(types))
        listed = np.flatnonzero(place[self._entries[0]] != MISSING)
        cells = place[self._entries[0, listed]], self._entries[1, listed]
        affinities = self._like.new_full((len(types), self.words.rows), self.unlisted)
        affinities[cells] = self.affinities(listed)[:, 0]
        words = self.words(np.arange(self.words.rows))
        return words.exp(), self.types(types).exp(), affinities.exp()

    def masses(self, hole: Box, context: Tensor) -> Tensor:
        """[words]: the value of a diagram with each word in a hole that has this context."""
        words, by_type, affinities = self.emissions(
            np.array([self._type_rows.get(hole.signature, MISSING)])
        )
        return affinities[0] * (words @ (by_type[0] * context))

    def vectors(self, types: Ints, first: Ints, second: Ints) -> Tensor:
        distinct, places = ragged.distinct(types)
        words, by_type, affinities = self.emissions(distinct)
        known, holes = np.flatnonzero(first >= 0), np.flatnonzero(first == ANY)
        vectors = self._like.new_zeros(len(first), self.rank)
        vectors[first == NO_WORD] = 1
        vectors[known] = words[first[known]] * affinities[places[known], first[known]][:, None]
        vectors[holes] = affinities[places[holes]] @ words
        return vectors * by_type[places]


def _is_fixed(box: Box) -> bool:
    """Whether a box belongs to the structure, and not to the words."""
    return bool(box.dom) or box.name in STRUCTURAL


@saved("Positive")
@dataclass(frozen=True)
class Positive:
    """The ``ar`` of a `LanguageModel`.

    Args:
        rank: The number of hidden states of a word; by default the largest dimension.
        closed: Whether a word has only the types that it was given. Otherwise it has a little
            weight at every type.
    """

    rank: int | None = None
    closed: bool = False

    def __post_init__(self) -> None:
        if self.rank is not None:
            object.__setattr__(self, "rank", check_count("rank", self.rank))

    def arrows(self, dims: Dims) -> Arrows:
        return Emissions(dims, self)
