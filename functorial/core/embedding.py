"""A vector for each word, whatever its type and letter case."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from functorial.core import noise
from functorial.core.plan import Ints
from functorial.core.table import MISSING, Table
from functorial.core.vectors import Vectors


class Embedding(nn.Module):
    """The sum of a word's own trainable vector, if it is known, and of its pretrained one.

    Args:
        width: The size of the result.
        spread: The size of the noise that an own vector starts as.
        rate: The learning rate of the own vectors.
        vectors: Anything that `Vectors.load` takes, or None.
        projection_rate: That of a linear map from the pretrained vector, at unit length.
            With None there is no map, and the vector's first numbers are taken as they are.
        projection_spread: The size of that map's first weights.
    """

    def __init__(
        self,
        width: int,
        spread: float,
        rate: float,
        vectors: Any,
        projection_rate: float | None,
        projection_spread: float = 0.0,
    ) -> None:
        super().__init__()
        self.width, self.spread = width, spread
        self.table = Table(width, settling=2)  # or common words would drown the rest in noise
        self.table.learning_rate = rate
        self.vectors = None if vectors is None else Vectors.load(vectors)
        self.dropout = 0.0
        """The chance of dropping an entry. The training loop sets this."""
        self.projection = None
        if self.vectors is not None and projection_rate is not None:
            self.learning_rate = projection_rate
            self.projection = nn.Parameter(
                projection_spread
                * torch.randn(self.vectors.width, width, generator=torch.Generator().manual_seed(0))
            )
        self._rows: dict[str, int] = {}
        self.forget()

    def grow(self, words: Iterable[str], generator: torch.Generator | None = None) -> None:
        new = [word for word in dict.fromkeys(map(str.lower, words)) if word not in self._rows]
        first = self.table.append(
            self.spread * torch.randn(len(new), self.width, generator=generator)
        )
        self._rows.update((word, row) for row, word in enumerate(new, start=first))

    def forget(self) -> None:
        """Drop the addresses given so far."""
        self._addresses: dict[str, int] = {}
        self._waiting: list[str] = []  # the words whose addresses have no row below yet
        self._own = np.zeros(0, np.int64)
        self._pretrained = np.zeros((0, 0), np.float32)

    @property
    def remembered(self) -> int:
        return len(self._addresses)

    def __getstate__(self) -> dict[str, Any]:
        nothing: dict[str, Any] = {"_addresses": {}, "_waiting": [], "_own": self._own[:0]}
        return super().__getstate__() | nothing | {"_pretrained": self._pretrained[:0]}

    def address(self, word: str) -> int:
        word = word.lower()
        if self.vectors is None or not word:
            return self._rows.get(word, MISSING)
        if word not in self._addresses:
            self._addresses[word] = len(self._addresses)
            self._waiting.append(word)
        return self._addresses[word]

    def forward(self, addresses: Ints) -> Tensor:
        """The vectors at these addresses, and zeros for the `MISSING` ones."""
        if self.vectors is None:
            return noise.dropout(self.table(addresses), addresses, self.dropout)
        self._look_up(self.vectors)
        own = self.table(rows := self._own[addresses])
        fixed = torch.from_numpy(self._pretrained.take(addresses, axis=0)).to(own)
        total = own + fixed if self.projection is None else own.addmm(fixed, self.projection)
        return noise.dropout(total, rows, self.dropout)

    def _look_up(self, vectors: Vectors) -> None:
        """Fill the rows of the waiting words. The last row stays empty, for `MISSING`."""
        words, stop = self._waiting, len(self._addresses)
        if not words and len(self._own):
            return
        found = vectors(words)
        if self.projection is None:
            found = found[:, np.arange(self.width) % vectors.width]
        else:
            found /= np.linalg.norm(found, axis=1, keepdims=True).clip(min=1e-12)
        if stop >= len(self._own):
            more = 2 * stop + 1 - len(self._own)
            self._own = np.pad(self._own, (0, more), constant_values=MISSING)
            self._pretrained = np.pad(
                self._pretrained.reshape(-1, found.shape[1]), ((0, more), (0, 0))
            )
        self._own[stop - len(words) : stop] = [self._rows.get(word, MISSING) for word in words]
        self._pretrained[stop - len(words) : stop] = found
        self._waiting = []
