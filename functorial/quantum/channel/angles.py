"""The trainable angles of a channel's words and boxes."""

from collections.abc import Sequence
from math import tau

import numpy as np
import torch
from torch import Tensor, nn

from functorial.core.embedding import Embedding
from functorial.core.table import MISSING, Table
from functorial.core.vectors import Source
from functorial.quantum.angles import SPREAD
from functorial.quantum.channel.boxes import Design, first_angles, transfer
from functorial.syntax import Box


class ChannelAngles(nn.Module):
    """The boxes with as many inputs share some angles, and each adds its own.

    A word's own are a trainable vector plus a learnt map of its pretrained one. The table holds
    radians.
    """

    def __init__(self, design: Design, vectors: Source | None) -> None:
        super().__init__()
        self.design = design
        width = transfer(design, 0).parameters
        self.words = Embedding(width, SPREAD, 0.03, vectors, projection_rate=0.01)
        self.table = Table(1, quiet=True)
        self.table.learning_rate = 0.003
        self._rows: dict[Box | int, int] = {}  # of boxes, and of the shared angles by inputs

    def grow(self, boxes: Sequence[Box]) -> None:
        self.words.grow(box.name for box in boxes if box.kind == "word")
        new: dict[Box | int, np.ndarray] = {}
        for box in boxes:
            inputs = len(box.dom.atoms)
            if inputs not in self._rows:
                new[inputs] = first_angles(self.design, inputs)
            if inputs:
                new[box] = np.zeros(transfer(self.design, inputs).parameters)
        row = self.table.append(torch.tensor(np.concatenate([[], *new.values()]))[:, None])
        for key, radians in new.items():
            self._rows[key], row = row, row + len(radians)

    def of_words(self, words: Sequence[str]) -> Tensor:
        """[words, parameters], in full turns."""
        return (self._shared(0) + self.words.read(words)) / tau

    def of_boxes(self, boxes: Sequence[Box]) -> Tensor:
        """[boxes, parameters], for boxes that all have the same inputs, and at least one."""
        shared = self._shared(len(boxes[0].dom.atoms))
        rows = np.array([self._rows.get(box, MISSING) for box in boxes])
        own = self.table.spans(rows, np.full(len(boxes), len(shared)))
        return (shared + own.view(len(boxes), len(shared))) / tau

    def _shared(self, inputs: int) -> Tensor:
        if inputs not in self._rows:
            return self.table._like.new_tensor(first_angles(self.design, inputs))
        count = transfer(self.design, inputs).parameters
        return self.table(self._rows[inputs] + np.arange(count))[:, 0]
