"""How a functor fills holes."""

from collections.abc import Mapping, Sequence
from typing import Protocol, runtime_checkable

import numpy as np
import torch
from torch import Tensor

from functorial.core.plan import Ints
from functorial.core.settings import Configurable
from functorial.saved import saved
from functorial.syntax import Box, Parse, Type

ANY_TYPE = Type("any")
"""The type under which all words are the candidates of all holes."""

Holes = Sequence[tuple[int, int]]
"""The row of each hole's parse, and the position of its box in that parse."""
Choices = Mapping[Type, Sequence[Box]]
"""The candidates of each of the holes' types, or of `ANY_TYPE` alone."""
Scores = dict[Type, tuple[Ints, Tensor]]
"""By type: which of the holes have it, and their [holes, candidates] scores."""


@runtime_checkable
class Fills(Protocol):
    """A functor that fills holes, and so works in `MissingWord`."""

    def read_holes(self, parses: Sequence[Parse], holes: Holes) -> Tensor:
        """[holes, size]: the context of each (row, box position).

        In training the answer is still in its place, and its context must not depend on it.
        """

    def score_words(self, contexts: Tensor, words: Sequence[Box]) -> Tensor:
        """[holes, words]: how well each word fits each context, on the scale of logits."""


@saved("Filler")
class Filler(Configurable):
    """The head of `MissingWord`. This one asks a functor that `Fills`; a subclass brings weights
    of its own, such as an effect that closes the sentence wire."""

    def extend(self, functor: Configurable, words: Sequence[str]) -> None:
        """Add any weights that the candidates need, which are given from the commonest down."""

    def forward(
        self, functor: Fills, parses: Sequence[Parse], holes: Holes, candidates: Choices
    ) -> Scores:
        contexts = functor.read_holes(parses, holes)
        scores = {}
        for type, which in holes_by_type(parses, holes, candidates).items():
            own = contexts[torch.as_tensor(which, device=contexts.device)]
            scores[type] = which, functor.score_words(own, candidates[type])
        return scores


def holes_by_type(parses: Sequence[Parse], holes: Holes, candidates: Choices) -> dict[Type, Ints]:
    """Which of the holes take their candidates from each type."""
    if ANY_TYPE in candidates:
        return {ANY_TYPE: np.arange(len(holes))}
    return by_type(parses, holes)


def by_type(parses: Sequence[Parse], holes: Holes) -> dict[Type, Ints]:
    """Which of the holes are in boxes of each type."""
    groups: dict[Type, list[int]] = {}
    for hole, (row, position) in enumerate(holes):
        groups.setdefault(parses[row].boxes[position].cod, []).append(hole)
    return {type: np.array(group) for type, group in groups.items()}
