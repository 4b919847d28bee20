"""A vector for each word, whatever its type."""

from collections.abc import Iterable

import torch
from torch import Tensor, nn

from functorial.core.plan import Ints
from functorial.core.table import MISSING, Table


class Embedding(nn.Module):
    """Each known word's own vector, which starts as noise of size ``spread``; zero for others."""

    learning_rate = 0.02

    def __init__(self, width: int, spread: float) -> None:
        super().__init__()
        self.spread = spread
        self.table = Table(width, settling=2)  # or common words would drown the rest in noise
        self._rows: dict[str, int] = {}

    def grow(self, words: Iterable[str]) -> None:
        new = [word for word in dict.fromkeys(map(str.lower, words)) if word not in self._rows]
        first = self.table.append(self.spread * torch.randn(len(new), self.table.width))
        self._rows.update((word, row) for row, word in enumerate(new, start=first))

    def address(self, word: str) -> int:
        return self._rows.get(word.lower(), MISSING)

    def forward(self, addresses: Ints) -> Tensor:
        return self.table(addresses)
