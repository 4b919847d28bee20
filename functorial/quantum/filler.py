"""Filling a hole by the Born rule."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from functorial.core import NetworkFunctor
from functorial.core.holes import Choices, Filler, Holes, Scores
from functorial.core.meanings import FLOOR
from functorial.core.plan import Ints
from functorial.saved import saved
from functorial.syntax import Parse


@saved("BornFiller")
class BornFiller(Filler):
    """Weighs a candidate by the squared amplitudes of its sentence, summed over the open wires."""

    def __init__(self, size: int) -> None:
        super().__init__(size=size)
        self.size = size

    def forward(  # type: ignore[override]
        self,
        functor: Any,
        parses: Sequence[Parse],
        holes: Holes,
        candidates: Choices,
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
        candidates: Choices,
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
