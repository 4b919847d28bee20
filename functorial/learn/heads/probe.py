"""A linear probe: ridge regression on the mean of a functor's own pretrained vectors.

A few hundred rows are too few to train a network by, and enough for this.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Protocol, runtime_checkable

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.sparse import csr_array
from torch import Tensor

from functorial.core import Functor
from functorial.core.embedding import Embedding
from functorial.core.vectors import Vectors
from functorial.saved import saved
from functorial.syntax import Parse

PENALTY = 5.0  # on the squared weights, for inputs whose mean squared length is 1
Floats = NDArray[np.floating]


@runtime_checkable
class Contextual(Protocol):
    """A pretrained model within a functor, such as an `Encoder`."""

    tuned: object | None
    """Its own copy of the model, if that trains."""

    def __call__(self, parses: Sequence[Parse]) -> list[Tensor]:
        """For each parse, [tokens, width]."""


@saved("Probe")
@dataclass(frozen=True, eq=False)
class Probe:
    centre: Floats
    """[width]: the training rows' mean vector."""
    weights: Floats
    """[width, *classes]"""

    @staticmethod
    def fit(vectors: Floats, shares: Floats) -> Probe:
        """From [rows, width] vectors and [rows, *classes]: each row's weight, at its class."""
        weights = shares.sum(axis=-1).reshape(len(shares), -1)[:, 0]
        centre = np.average(vectors, axis=0, weights=weights)
        centred = vectors - centre
        scatter = (centred.T * weights) @ centred
        ridge = PENALTY * (np.trace(scatter) / weights.sum() or 1) * np.eye(len(scatter))
        solution = np.linalg.solve(scatter + ridge, centred.T @ shares.reshape(len(shares), -1))
        return Probe(centre, solution.reshape(-1, *shares.shape[1:]))

    def scores(self, vectors: Floats) -> Floats:
        return np.tensordot(vectors - self.centre, self.weights, axes=1)


@torch.no_grad()
def mean_vectors(functor: Functor, parses: Sequence[Parse]) -> Floats | None:
    """[parses, width], from the functor's encoder or else its word vectors; None if not frozen."""
    modules = list(functor.modules())
    for module in modules:
        if isinstance(module, Contextual):
            if module.tuned is not None:
                return None
            means = [states.sum(dim=0) / max(1, len(states)) for states in module(parses)]
            return torch.stack(means).cpu().double().numpy()
    for module in modules:
        if isinstance(module, Embedding) and module.vectors is not None:
            return _mean_of_words(module.vectors, [parse.tokens or [""] for parse in parses])
    return None


def _mean_of_words(vectors: Vectors, texts: Sequence[Sequence[str]]) -> Floats:
    words = list(chain.from_iterable(texts))
    numbers = {word: number for number, word in enumerate(dict.fromkeys(words))}
    columns = np.fromiter(map(numbers.__getitem__, words), np.int64, len(words))
    lengths = np.array([len(text) for text in texts])
    counts = csr_array((np.ones(len(words), np.float32), columns, np.cumsum([0, *lengths])))
    return counts @ vectors(list(numbers)) / lengths[:, None]
