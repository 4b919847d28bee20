"""Fillers: the heads that score each candidate word in a hole."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from functorial.core import NetworkFunctor
from functorial.core.contraction import FLOOR
from functorial.core.plan import Ints
from functorial.core.settings import Configurable
from functorial.syntax import Box, Parse, Type

Holes = Sequence[tuple[int, int]]
"""(diagram, box) positions."""
Scores = dict[Type, tuple[Ints, Tensor]]
"""By type: which of the holes have it, and their [holes, candidates] scores."""


class ContextFiller(Configurable):
    """Composes a hole's context with its type's encoding matrix.

    A learnt effect closes the sentence wire. A context's size grows exponentially with the
    sentence, so it is brought to a fixed ``length``; a learnt one would grow until it overfits.
    """

    learning_rate = 0.02

    def __init__(self, size: int, length: float) -> None:
        super().__init__(size=size, length=length)
        self.length = length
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


class BornFiller(Configurable):
    """Weighs a candidate by the squared amplitudes of its sentence, summed over the open wires."""

    def __init__(self, size: int) -> None:
        super().__init__(size=size)
        self.size = size

    def forward(
        self,
        functor: Any,
        parses: Sequence[Parse],
        holes: Holes,
        candidates: Mapping[Type, Sequence[Box]],
    ) -> Scores:
        words = [parses[row].boxes[position] for row, position in holes]
        dense = np.array([functor.ar.circuit(word).dense for word in words])
        scores = self._by_context(functor, parses, holes, np.flatnonzero(dense), candidates)
        # A wide word is a network of gates, so it has no context: try each candidate in its place.
        for type in dict.fromkeys(words[hole].cod for hole in np.flatnonzero(~dense)):
            which = np.flatnonzero([word.cod == type for word in words])
            rows = []
            for row, position in (holes[hole] for hole in which.tolist()):
                filled = [parses[row].replaced(position, box.name) for box in candidates[type]]
                values, log_scale = functor.scaled(filled)
                rows.append(_log_weight(values.reshape(len(filled), -1).T, log_scale))
            scores[type] = which, torch.stack(rows)
        return scores

    def _by_context(
        self,
        functor: NetworkFunctor,
        parses: Sequence[Parse],
        holes: Holes,
        chosen: Ints,
        candidates: Mapping[Type, Sequence[Box]],
    ) -> Scores:
        if not len(chosen):
            return {}
        # One copy of the batch for each basis effect on the open wires.
        n, size = len(parses), self.size
        copies = [(i * n + holes[h][0], holes[h][1]) for i in range(size) for h in chosen]
        effects = torch.eye(size, device=functor.device).repeat_interleave(n, dim=0)
        contexts = functor.contexts(list(parses) * size, copies, effects)
        matrices = functor.rows([candidates[type] for type in contexts])
        scores = {}
        for (type, (which, context)), matrix in zip(contexts.items(), matrices, strict=True):
            amplitudes = (context.values @ matrix.T).view(size, -1, len(matrix))
            weights = _log_weight(amplitudes, context.log_scale.view(size, -1, 1))
            scores[type] = chosen[which[: len(weights)]], weights
        return scores


def _log_weight(amplitudes: Tensor, log_scale: Tensor) -> Tensor:
    """The logarithm of the squared amplitudes, summed over the first axis."""
    squares = 2 * (amplitudes.abs() + FLOOR).log()
    return (squares + 2 * log_scale.to(squares)).logsumexp(dim=0)


def pool(values: Tensor, owners: Ints, count: int) -> Tensor:
    """For each of ``count`` owners, the logarithm of the summed exponentials of its values."""
    index, zeros = torch.as_tensor(owners, device=values.device), values.new_zeros(count)
    peaks = zeros.scatter_reduce(0, index, values.detach(), "amax", include_self=False)
    peaks = peaks.nan_to_num(neginf=0)
    return peaks + zeros.index_add(0, index, (values - peaks[index]).exp()).log()
