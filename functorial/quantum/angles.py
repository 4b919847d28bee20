"""Trainable angles."""

from collections.abc import Sequence
from math import tau
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from functorial.core import ragged
from functorial.core.embedding import Embedding
from functorial.core.plan import Ints
from functorial.core.table import MISSING, Table
from functorial.syntax import Box

SEEDED = 32  # how many of a pretrained vector's numbers become angles, after which they repeat
SPREAD = 0.005
# A GHZ state cannot tell a subject from an object, and a few sentences give no gradient that
# would. So a type's qubits start turned apart, by SKEW radians over the size of the vocabulary:
# along the long sentences of a real corpus, the turns would add up to noise.
SKEW, MOST_SKEW = 10, 0.25


class LearntAngles(nn.Module):
    """Angles that are the sum of a type's, a word's at any type, and the entry's own.

    For the GHZ ansatz, a word's are its ``tilts``: a trainable vector plus a learnt map of its
    pretrained one. For the others they are the first numbers of that pretrained vector, in turns,
    and an entry that has none starts at random. Weights are held in radians.
    """

    def __init__(self, tilts: int | None, vectors: Any) -> None:
        super().__init__()
        self.tilts = tilts
        self.learning_rate = 0.001 if tilts else 0.06
        if tilts:
            self.words = Embedding(tilts, SPREAD, 0.03, vectors, projection_rate=0.004)
        else:
            self.words = Embedding(SEEDED, 0, 0, vectors, projection_rate=None)
        self.table = Table(1)
        self._rows: dict[Box | str, int] = {}  # of entries, and of types by their signature

    def grow(self, boxes: Sequence[Box], counts: Sequence[int]) -> None:
        names = [box.name for box in boxes]
        seeded: Any = [bool(self.tilts)] * len(boxes)
        if self.tilts:
            self.words.grow(names)
        elif self.words.vectors:
            seeded = self.words.vectors(names).any(axis=1)
        new: dict[Box | str, tuple[int, float]] = {}  # how many angles, and their random range
        for box, count, has_start in zip(boxes, counts, seeded, strict=True):
            new[box] = count, SPREAD if has_start else tau
            if box.signature not in self._rows:
                new[box.signature] = count, 0.0
        sizes, ranges = map(np.array, zip(*new.values(), strict=True))
        values = torch.rand(sizes.sum()) * torch.from_numpy(ranges.repeat(sizes))
        starts = ragged.starts(sizes)
        if self.tilts:
            skew = min(MOST_SKEW, SKEW / (len(self._rows) + len(new)))
            for key, start, size in zip(new, starts, sizes, strict=True):
                if isinstance(key, str) and size > self.tilts:
                    values[start + self.tilts : start + size] = torch.linspace(
                        -skew, skew, size - self.tilts
                    )
        rows = self.table.append(values[:, None]) + starts
        self._rows.update(zip(new, rows.tolist(), strict=True))

    def forget(self) -> None:
        self.words.forget()

    def address(self, box: Box) -> tuple[int, ...]:
        shared, own = (self._rows.get(key, MISSING) for key in (box.signature, box))
        return shared, own, self.words.address(box.name)

    def forward(self, addresses: Ints, counts: Ints, tilts: Ints) -> Tensor:
        """Some boxes' angles in turns, end to end, given their counts of angles and tilts."""
        place = ragged.ranges(np.zeros_like(counts), counts)
        firsts = addresses[:, :2].T.repeat(counts, axis=1)
        rows = np.where(firsts == MISSING, MISSING, firsts + place)
        angles = self.table(rows.ravel()).view(2, -1).sum(dim=0)
        width = self.words.width
        taken = np.flatnonzero(place < (tilts if self.tilts else counts).repeat(counts))
        source = (np.arange(len(counts)).repeat(counts) * width + place % width)[taken]
        index, picked = (torch.as_tensor(i, device=angles.device) for i in (taken, source))
        words = self.words(addresses[:, 2]).view(-1).index_select(0, picked)
        return (angles / tau).index_add(0, index, words, alpha=1 / tau if self.tilts else 1)
