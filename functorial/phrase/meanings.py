"""Further meanings for tokens, which may depend on the sentence that they are in."""

from collections.abc import Sequence
from typing import Protocol, runtime_checkable

import numpy as np
import torch
from torch import Tensor, nn

from functorial.core import NetworkFunctor
from functorial.errors import FunctorialError, brief
from functorial.phrase.encoder import Encoder
from functorial.syntax import Box, Parse, Type

ENTRIES = 256  # how many of the entries of another functor's word are used
SAMPLE = 256  # texts from which the meanings' mean and spread are taken


@runtime_checkable
class HasTokenVectors(Protocol):
    """A model of words in their sentences, such as a fitted DisCoWord."""

    width: int

    def token_vectors(self, parses: Sequence[Parse]) -> Sequence[np.ndarray]:
        """For each parse, [tokens, width]."""


MeaningSource = Encoder | NetworkFunctor | HasTokenVectors


class TokenMeanings(nn.Module):
    """A source of token vectors, standardised and mapped to ``width``.

    The source is an `Encoder`; another functor, whose words' tensors train along; or anything that
    `HasTokenVectors`.
    """

    learning_rate = 0.002
    mean: Tensor
    spread: Tensor

    def __init__(self, source: MeaningSource, width: int) -> None:
        super().__init__()
        if not isinstance(source, MeaningSource):
            raise FunctorialError(f"meanings cannot come from {brief(source)}")
        self.source = source
        size = 2 * ENTRIES if isinstance(source, NetworkFunctor) else source.width
        self.projection = nn.Parameter(torch.zeros(size, width))
        self.register_buffer("mean", torch.zeros(size))
        self.register_buffer("spread", torch.zeros(()))

    @torch.no_grad()
    def extend(self, parses: Sequence[Parse]) -> None:
        if isinstance(self.source, NetworkFunctor):
            self.source.extend(parses)
        if self.spread or not parses:
            return
        sample = self._vectors(parses[:: len(parses) // SAMPLE + 1])
        if len(sample):
            self.mean = sample.mean(dim=0)
            self.spread = (sample - self.mean).norm(dim=1).mean()

    def forward(self, parses: Sequence[Parse]) -> Tensor:
        """[tokens, width], for all the parses' tokens in turn."""
        return (self._vectors(parses) - self.mean) @ (self.projection / (self.spread or 1))

    def _vectors(self, parses: Sequence[Parse]) -> Tensor:
        if isinstance(self.source, Encoder):
            return torch.cat(self.source(parses))
        if isinstance(self.source, NetworkFunctor):
            return self._words(self.source, parses)
        return torch.as_tensor(np.concatenate(self.source.token_vectors(parses))).to(self.mean)

    def _words(self, functor: NetworkFunctor, parses: Sequence[Parse]) -> Tensor:
        """The real and imaginary parts of each token's own tensor; zeros for a dropped token."""
        tokens = [None if i is None else p.boxes[i] for p in parses for i in p.alignment()]
        by_type: dict[Type, list[Box]] = {}
        for box in filter(None, dict.fromkeys(tokens)):
            by_type.setdefault(box.cod, []).append(box)
        rows = [self.mean.new_zeros(1, 2 * ENTRIES)]
        for matrix in functor.rows(list(by_type.values())) if by_type else ():
            matrix = nn.functional.pad(matrix, (0, ENTRIES - matrix.shape[1])) + 0j
            rows.append(torch.cat([matrix.real, matrix.imag], dim=1))
        row = {box: i for i, box in enumerate([None, *(b for bs in by_type.values() for b in bs)])}
        return torch.cat(rows)[[row[box] for box in tokens]]
