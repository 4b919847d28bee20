"""What a functor makes of a batch of texts, in the forms that tasks read."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import normalize

from functorial.core import noise
from functorial.core.plan import Ints

FLOOR = 1e-15  # on a scaled modulus, so that an exact zero has a logarithm
LARGEST_LOG_SCALE = 60.0  # a value is cut off here, before float32 would overflow


class Meanings:
    """The meanings of some rows. Every category gives ``features``; the rest is None unless a
    subclass has it.

    >>> meanings = Meanings(torch.tensor([[3.0, 4.0], [1.0, 0.0]]))
    >>> meanings.overlap(Meanings(torch.tensor([[0.0, 1.0], [2.0, 0.0]])))
    tensor([0.8000, 1.0000])
    """

    tokens: Tokens | None = None
    """A vector for each token."""
    log_weights: Tensor | None = None
    """[rows, outcomes]: the logarithms of a measurement's probabilities, up to a constant."""
    chances: Tensor | None = None
    """[rows, outcomes]: a measurement's probabilities, where a head should read them linearly."""
    values: Tensor | None = None
    """[rows, entries]: the flat values themselves, where a regressor may take them as they are."""
    wires: Wires | None = None
    """The final state of each entity of a story."""

    def __init__(self, features: Tensor) -> None:
        self.features = features
        """[rows, size]: a real vector for each row."""

    @property
    def directions(self) -> Tensor:
        """[rows, size]: vectors of unit length, real or complex, by which rows are compared."""
        return normalize(self.features)

    def overlap(self, other: Meanings) -> Tensor:
        """[rows]: the cosine of each row and the other's; for amplitudes, their fidelity."""
        cosines = (self.directions.conj() * other.directions).sum(dim=1)
        return cosines.abs().square() if cosines.is_complex() else cosines


class TensorMeanings(Meanings):
    """Flat tensors near 1 in size, each to be multiplied by the exponential of its log scale.

    A tensor's length grows or shrinks exponentially with its text's, so its features are its
    direction or, for amplitudes, their probabilities.
    """

    def __init__(self, scaled: Tensor, log_scale: Tensor) -> None:
        self._scaled, self._log_scale = scaled, log_scale[:, None]

    @cached_property
    def directions(self) -> Tensor:
        return normalize(self._scaled)

    @cached_property
    def features(self) -> Tensor:  # type: ignore[override]
        directions = self.directions
        return directions.abs().square() if directions.is_complex() else directions

    @cached_property
    def log_weights(self) -> Tensor:  # type: ignore[override]
        logs = (self._scaled.abs() + FLOOR).log()
        return 2 * (logs + self._log_scale.to(logs))

    @cached_property
    def values(self) -> Tensor:  # type: ignore[override]
        scale = self._log_scale.clamp(max=LARGEST_LOG_SCALE).exp()
        return self._scaled * scale.to(self._scaled.real)


class Wires(NamedTuple):
    """The entities of some stories, row after row. Each has a few *slots*, and a slot holds a sum
    of entities' codes beside some numbers of its own. Slot 0 holds the entity's own code."""

    pointers: Tensor
    """[entities, slots, code size]"""
    contents: Tensor
    """[entities, slots, content size]"""
    counts: Ints
    """[rows]: how many entities each has."""


class Phrases(NamedTuple):
    """A batch of sequences, padded with zeros to one length of at least 1."""

    values: Tensor
    """[batch, length, width]"""
    lengths: Ints
    """[batch]: how many phrases each has."""
    slots: Ints
    """[tokens]: the phrase of each token that was summed, numbered through the padded batch."""
    positions: Ints
    """[tokens]: its position in its text."""
    keys: Ints
    """[batch]: a number that depends on the text alone, from which its dropout is chosen."""


@dataclass(frozen=True)
class Tokens:
    """The vectors of all the rows' tokens, end to end, and the phrase that each is part of.

    Where a functor has no phrases, each token is one: ``phrases`` are the ``positions``.
    """

    vectors: Tensor
    """[tokens, width]"""
    rows: Ints
    """[tokens]: the row of each."""
    positions: Ints
    """[tokens]: its position in its text."""
    phrases: Ints
    """[tokens]: the number of its phrase within its text."""
    lengths: Ints
    """[rows]: how many phrases each row has."""
    keys: Ints
    """[rows]: a number that depends on the text alone, from which its dropout is chosen."""

    def padded(self, dropout: float = 0.0) -> Phrases:
        """The sum of each phrase, with each token dropped by the chance ``dropout``."""
        keys = self.keys[self.rows] + self.positions
        vectors = noise.dropout(self.vectors, keys, dropout, whole_rows=True)
        batch, length = len(self.lengths), max(1, self.lengths.max())
        slots = self.rows * length + self.phrases
        sums = vectors.new_zeros(batch * length, vectors.shape[1])
        sums = sums.index_add(0, torch.as_tensor(slots, device=sums.device), vectors)
        return Phrases(sums.view(batch, length, -1), self.lengths, slots, self.positions, self.keys)


class SequenceMeanings(Meanings):
    """Sequences of vectors, whose features are their means."""

    tokens: Tokens

    def __init__(self, tokens: Tokens) -> None:
        self.tokens = tokens

    @cached_property
    def features(self) -> Tensor:  # type: ignore[override]
        phrases = self.tokens.padded()
        counts = phrases.values.new_tensor(phrases.lengths.clip(min=1))
        return phrases.values.sum(dim=1) / counts[:, None]
