"""Filling a hole by its context in a tensor network."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING

import torch
from torch import Tensor, nn

from functorial.core.holes import Choices, Filler, Holes, Scores
from functorial.saved import saved
from functorial.syntax import Box, Parse

if TYPE_CHECKING:
    from functorial.core.contraction import NetworkFunctor

LEAST_LENGTH = 2.5  # of a context


@saved("ContextFiller")
class ContextFiller(Filler):
    """Composes a hole's context with its type's encoding matrix.

    A learnt effect closes the sentence wire. A context's size grows exponentially with the
    sentence, so it is brought to a fixed ``length``; a learnt one would grow until it overfits.
    """

    learning_rate = 0.02

    def __init__(self, size: int, length: float) -> None:
        super().__init__(size=size, length=length)
        self.length = length
        self.effect = nn.Parameter(torch.ones(size))

    def forward(  # type: ignore[override]
        self,
        functor: NetworkFunctor,
        parses: Sequence[Parse],
        holes: Holes,
        candidates: Choices,
    ) -> Scores:
        contexts = functor.contexts(parses, holes, self.effect)
        matrices = functor.rows([candidates[type] for type in contexts])
        return {
            type: (which, (self.length * nn.functional.normalize(context.values) @ matrix.T).real)
            for (type, (which, context)), matrix in zip(contexts.items(), matrices, strict=True)
        }

    def diagram(
        self,
        functor: NetworkFunctor,
        parse: Parse,
        position: int,
        words: Sequence[Box],
        temperature: float,
    ) -> Parse:
        """The same computation for one hole, as a diagram of bubbles around its context."""
        opened = parse.opened(position)
        (matrix,) = functor.rows([words])

        def normalise(value: Tensor) -> Tensor:
            context = self.effect @ value.reshape(len(self.effect), -1)
            return self.length / temperature * nn.functional.normalize(context, dim=0)

        closed = opened.bubble(normalise, "close and normalise", opened.cod.atoms[-1].name)
        scores = closed.bubble(matrix.mv, f"encoding matrix of {words[0].cod}", "words")
        return scores.bubble(partial(torch.softmax, dim=0), "softmax")
