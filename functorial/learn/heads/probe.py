"""A linear probe: ridge regression on vectors that were learnt elsewhere, and stay fixed.

A few hundred rows are too few to train a network by, and enough for this.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from itertools import chain
from typing import Protocol, runtime_checkable

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.sparse import csr_array
from torch import Tensor

from functorial.core import Functor
from functorial.core.edits import Edits
from functorial.core.embedding import Embedding
from functorial.core.vectors import Vectors
from functorial.learn.saving.folder import bundled, load
from functorial.saved import saved
from functorial.syntax import Parse

PENALTY = 5.0  # on the squared weights, for inputs whose mean squared length is 1
TEXTS_AT_ONCE = 256
Floats = NDArray[np.floating]
Reader = Functor | str | None
"""A trained functor or the name of a bundled model, whose meanings of whole texts are probed."""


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
    reader: Reader = None

    @staticmethod
    def fit(vectors: Floats, shares: Floats, reader: Reader = None) -> Probe:
        """From the rows' `fixed_vectors` and [rows, *classes]: each one's weight, at its class."""
        weights = shares.sum(axis=-1).reshape(len(shares), -1)[:, 0]
        centre = np.average(vectors, axis=0, weights=weights)
        centred = vectors - centre
        scatter = (centred.T * weights) @ centred
        ridge = PENALTY * (np.trace(scatter) / weights.sum() or 1) * np.eye(len(scatter))
        solution = np.linalg.solve(scatter + ridge, centred.T @ shares.reshape(len(shares), -1))
        return Probe(centre, solution.reshape(-1, *shares.shape[1:]), reader)

    def scores(self, vectors: Floats) -> Floats:
        return np.tensordot(vectors - self.centre, self.weights, axes=1)


@torch.no_grad()
def fixed_vectors(reader: Reader, functor: Functor, parses: Sequence[Parse]) -> Floats | None:
    """[parses, width]: the reader's meanings or, without one, the functor's `mean_vectors`."""
    if reader is None:
        return mean_vectors(functor, parses)
    reader = _bundled_functor(reader) if isinstance(reader, str) else reader
    if edits := Edits.among(parses):
        return reader.read_edits(edits).directions.cpu().double().numpy()
    batches = [parses[i : i + TEXTS_AT_ONCE] for i in range(0, len(parses), TEXTS_AT_ONCE)]
    return torch.cat([reader.read(batch).directions for batch in batches]).cpu().double().numpy()


@cache
def _bundled_functor(name: str) -> Functor:
    return load(bundled(name)).functor_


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
