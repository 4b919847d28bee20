"""Filling a hole by the Born rule."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
import torch
from torch import Tensor

from functorial.core.holes import Choices, Filler, Holes, Scores, holes_by_type
from functorial.core.meanings import FLOOR
from functorial.saved import saved
from functorial.syntax import Box, Parse

if TYPE_CHECKING:
    from functorial.quantum.functor import CircuitFunctor


@saved("BornFiller")
class BornFiller(Filler):
    """Weighs a candidate by the squared amplitudes of its sentence, summed over the open wires."""

    def __init__(self, size: int) -> None:
        super().__init__(size=size)
        self.size = size

    def forward(  # type: ignore[override]
        self, functor: CircuitFunctor, parses: Sequence[Parse], holes: Holes, candidates: Choices
    ) -> Scores:
        functor.check_fills()
        scores: Scores = {}
        with_contexts: list[int] = []
        for type, which in holes_by_type(parses, holes, candidates).items():
            if functor.ar.has_contexts(type):
                with_contexts += which.tolist()
                continue
            own = [holes[hole] for hole in which.tolist()]
            rows = [_by_trial(functor, parses[row], place, candidates[type]) for row, place in own]
            scores[type] = which, torch.stack(rows)
        if with_contexts:
            scores |= self._by_context(functor, parses, holes, with_contexts, candidates)
        return scores

    def _by_context(
        self,
        functor: CircuitFunctor,
        parses: Sequence[Parse],
        holes: Holes,
        chosen: list[int],
        candidates: Choices,
    ) -> Scores:
        # One copy of the batch for each basis effect on the open wires.
        n, size = len(parses), self.size
        copies = [(i * n + holes[h][0], holes[h][1]) for i in range(size) for h in chosen]
        effects = torch.eye(size, device=functor.device).repeat_interleave(n, dim=0)
        contexts = functor.contexts(list(parses) * size, copies, effects)
        matrices = functor.rows([candidates[type] for type in contexts])
        scores = {}
        for (type, (which, context)), matrix in zip(contexts.items(), matrices, strict=True):
            amplitudes = (context.values @ matrix.T).view(size, -1, len(matrix))
            logs = (amplitudes.abs() + FLOOR).log()
            weights = (2 * (logs + context.log_scale.view(size, -1, 1).to(logs))).logsumexp(dim=0)
            scores[type] = np.array(chosen)[which[: len(weights)]], weights
        return scores


def _by_trial(functor: CircuitFunctor, parse: Parse, position: int, words: Sequence[Box]) -> Tensor:
    """[words]: the logarithm of the sentence's weight, with each in its place."""
    weights, log_scale = functor.squares([parse.replaced(position, word.name) for word in words])
    logs = (weights.reshape(len(words), -1).sum(dim=1) + FLOOR**2).log()
    return logs + log_scale.to(logs)
