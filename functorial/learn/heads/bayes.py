"""Naive Bayes on words and pairs of words.

Counts are the best use of a word that was seen only once or twice, and their mistakes are not
those of a network on pretrained vectors. So a classifier gains by adding the two scores.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain
from zlib import crc32

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from functorial.saved import saved
from functorial.syntax import Parse


@saved("NaiveBayes")
@dataclass(frozen=True, eq=False)
class NaiveBayes:
    """Classes may have any shape, such as [labels, 2] for several labels a row."""

    keys: NDArray[np.uint64]
    """The words and pairs that were counted, hashed and in order."""
    weights: NDArray[np.float32]
    """[keys, *classes]: the logarithm of each one's smoothed frequency in each class."""

    @staticmethod
    def fit(
        parses: Sequence[Parse], shares: NDArray[np.floating], start: NaiveBayes | None = None
    ) -> NaiveBayes:
        """Count in how many parses each word and pair occurs, going on from the counts of
        ``start``. ``shares`` is [parses, *classes]: each one's weight, at its class."""
        found, rows = _features(parses)
        keys = np.unique(found if start is None else np.concatenate([found, start.keys]))
        present = _present(rows, keys.searchsorted(found), (len(parses), len(keys)))
        counts = 1 + (present.T @ shares.reshape(len(parses), -1)).reshape(-1, *shares.shape[1:])
        if start is not None:  # its rarest word in a class was never seen there
            counts[keys.searchsorted(start.keys)] += np.expm1(start.weights - start.weights.min(0))
        return NaiveBayes(keys, np.log(counts / counts.sum(axis=0)).astype(np.float32))

    def scores(self, parses: Sequence[Parse]) -> NDArray[np.floating]:
        """[parses, *classes]: log-likelihoods, over the square root of the number of terms, so
        that a long text is not certain of everything."""
        found, rows = _features(parses)
        columns = self.keys.searchsorted(found) % len(self.keys)
        known = self.keys[columns] == found
        present = _present(rows[known], columns[known], (len(parses), len(self.keys)))
        sums = present @ self.weights.reshape(len(self.keys), -1)
        scores = sums / np.sqrt(present.sum(axis=1).clip(min=1))[:, None]
        return scores.reshape(len(parses), *self.weights.shape[1:])


def _present(
    rows: NDArray[np.intp], columns: NDArray[np.intp], shape: tuple[int, int]
) -> csr_array:
    return csr_array((np.ones(len(rows), np.float32), (rows, columns)), shape)


def _features(parses: Sequence[Parse]) -> tuple[NDArray[np.uint64], NDArray[np.intp]]:
    """Each parse's distinct words and pairs, end to end, and the row that each belongs to."""
    rows = []
    for parse in parses:
        words = list(map(_number, parse.tokens))
        pairs = zip([1, *words], [*words, 1], strict=True)  # 1 marks the two ends
        rows.append({*words, *[first << 32 | second for first, second in pairs]})
    sizes = list(map(len, rows))
    keys = np.fromiter(chain.from_iterable(rows), np.uint64, sum(sizes))
    return keys, np.arange(len(rows)).repeat(sizes)


@lru_cache(maxsize=1 << 16)
def _number(token: str) -> int:
    return crc32(token.lower().encode(errors="ignore"))
