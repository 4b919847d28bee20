"""The angles of a channel's words and boxes: trainable, or by hand."""

from collections.abc import Sequence
from math import tau

import numpy as np
import torch
from torch import Tensor, nn

from functorial.core.embedding import Embedding
from functorial.core.given import ByHand
from functorial.core.table import MISSING, Table
from functorial.core.vectors import Source
from functorial.errors import FunctorialError
from functorial.quantum.angles import SPREAD, GivenAngles
from functorial.quantum.channel.boxes import WORD, Arity, Design, first_angles, transfer
from functorial.quantum.gates import Reals
from functorial.syntax import Box
from functorial.syntax.process import WIRE


class LearntAngles(nn.Module):
    """The boxes of one arity share some angles, and each adds its own.

    A word's own are a trainable vector plus a learnt map of its pretrained one. The table holds
    radians.
    """

    def __init__(self, design: Design, vectors: Source | None) -> None:
        super().__init__()
        self.design = design
        width = transfer(design, WORD).parameters
        self.words = Embedding(width, SPREAD, 0.03, vectors, projection_rate=0.01)
        self.table = Table(1, quiet=True)
        self.table.learning_rate = 0.003
        self._rows: dict[Box | Arity, int] = {}  # of boxes, and of the shared angles by arity

    def grow(self, boxes: Sequence[Box]) -> None:
        self.words.grow(box.name for box in boxes if box.kind == "word")
        new: dict[Box | Arity, Reals] = {}
        for box in boxes:
            arity = Arity.of(box)
            if arity not in self._rows:
                new[arity] = first_angles(self.design, arity)
            if arity != WORD:
                new[box] = np.zeros(transfer(self.design, arity).parameters)
        row = self.table.append(torch.tensor(np.concatenate([[], *new.values()]))[:, None])
        for key, radians in new.items():
            self._rows[key], row = row, row + len(radians)

    def of_words(self, words: Sequence[str]) -> Tensor:
        """[words, parameters], in full turns."""
        return (self._shared(WORD) + self.words.read(words)) / tau

    def of_boxes(self, boxes: Sequence[Box]) -> Tensor:
        """[boxes, parameters], for boxes of one arity."""
        if Arity.of(boxes[0]) == WORD:
            return self.of_words([box.name for box in boxes])
        shared = self._shared(Arity.of(boxes[0]))
        rows = np.array([self._rows.get(box, MISSING) for box in boxes])
        own = self.table.spans(rows, np.full(len(boxes), len(shared)))
        return (shared + own.view(len(boxes), len(shared))) / tau

    def _shared(self, arity: Arity) -> Tensor:
        if arity not in self._rows:
            return self.table._like.new_tensor(first_angles(self.design, arity))
        count = transfer(self.design, arity).parameters
        return self.table(self._rows[arity] + np.arange(count))[:, 0]


class AnglesByHand(GivenAngles):
    """The same from a user's dict or function."""

    def __init__(self, design: Design, ar: ByHand) -> None:
        super().__init__(ar)
        self.design = design
        if self.has_circuits:
            raise FunctorialError("ar holds a channel's angles; give its gates as the ansatz")

    def of_words(self, words: Sequence[str]) -> Tensor:
        return self.of_boxes([Box.word(word, WIRE) for word in words])

    def of_boxes(self, boxes: Sequence[Box]) -> Tensor:
        count = transfer(self.design, Arity.of(boxes[0]) if boxes else WORD).parameters
        flat = self.of(boxes, [count] * len(boxes))
        if not isinstance(flat, Tensor):
            raise FunctorialError("a channel's angles are numbers, not symbols")
        return flat.to(self._like).view(len(boxes), count)
