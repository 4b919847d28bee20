"""Fillers: the heads that score each candidate word in a hole."""

from collections.abc import Mapping, Sequence

import torch
from torch import Tensor, nn

from functorial.core import NetworkFunctor
from functorial.core.plan import Ints
from functorial.core.settings import Configurable
from functorial.syntax import Box, Parse, Type

LENGTH = 2.5  # of a context; a learnt one grows until the model overfits

Holes = Sequence[tuple[int, int]]
"""(diagram, box) positions."""
Scores = dict[Type, tuple[Ints, Tensor]]
"""By type: which of the holes have it, and their [holes, candidates] scores."""


class ContextFiller(Configurable):
    """Composes a hole's context with its type's encoding matrix.

    A learnt effect closes the sentence wire. A context's size grows exponentially with the
    sentence, so it is brought to a fixed length.
    """

    learning_rate = 0.02

    def __init__(self, size: int) -> None:
        super().__init__(size=size)
        self.effect = nn.Parameter(torch.ones(size))

    def forward(
        self,
        functor: NetworkFunctor,
        parses: Sequence[Parse],
        holes: Holes,
        candidates: Mapping[Type, Sequence[Box]],
    ) -> Scores:
        contexts = functor.contexts(parses, holes, self.effect)
        matrices = functor.rows([candidates[type] for type in contexts])
        return {
            type: (which, (LENGTH * nn.functional.normalize(context.values) @ matrix.T).real)
            for (type, (which, context)), matrix in zip(contexts.items(), matrices, strict=True)
        }
