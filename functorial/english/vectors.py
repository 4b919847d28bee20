"""The encoder's vectors for word pieces, which training leaves as they are."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import load_file

from functorial.english.pieces import Pieces
from functorial.english.weights import Weights


class Vectors:
    """A table of 8-bit rows, each with its own scale."""

    def __init__(self, weights: Weights) -> None:
        weights.check()
        self.pieces = Pieces(weights.folder / "pieces.txt")
        table = load_file(weights.folder / "vectors.safetensors")
        self._rows, self._scales = table["rows"], table["scales"]

    def of_pieces(self, pieces: Sequence[int]) -> NDArray[np.float32]:
        return self._rows.take(pieces, axis=0) * self._scales.take(pieces, axis=0)

    def of_words(self, words: Sequence[str]) -> NDArray[np.float32]:
        """The mean over each word's pieces."""
        pieces = list(map(self.pieces.for_meaning, words))
        counts = np.fromiter(map(len, pieces), np.int64)
        sums = np.zeros((len(words), self._rows.shape[1]), np.float32)
        for place in range(counts.max(initial=0)):
            longer = np.flatnonzero(counts > place)
            sums[longer] += self.of_pieces([pieces[word][place] for word in longer.tolist()])
        return np.divide(sums, counts[:, None], dtype=np.float32)


@lru_cache(maxsize=4)
def load_vectors(weights: Weights) -> Vectors:
    """One copy for the process."""
    return Vectors(weights)
