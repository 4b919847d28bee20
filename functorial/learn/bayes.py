"""Naive Bayes on words and pairs of words.

Counts are the best use of a word that was seen only once or twice, and their mistakes are not
those of a network on pretrained vectors. So a classifier gains by adding the two scores.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain
from zlib import crc32

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from functorial.syntax import Parse


@dataclass(frozen=True, eq=False)
class NaiveBayes:
    keys: NDArray[np.uint64]
    """The words and pairs that were counted, hashed and in order."""
    weights: NDArray[np.float32]
    """[keys, classes]: the logarithm of each one's smoothed frequency in each class."""

    @staticmethod
    def fit(examples: Sequence[tuple[Parse, int, float]], classes: int) -> "NaiveBayes":
        """Count in how many (parse, class, weight) examples each word and pair occurs."""
        parses, targets, weights = zip(*examples, strict=True)
        found, rows = _features(parses)
        keys, columns = np.unique(found, return_inverse=True)
        counts = np.ones((len(keys), classes), np.float32)
        np.add.at(counts, (columns, np.array(targets)[rows]), np.array(weights)[rows])
        return NaiveBayes(keys, np.log(counts / counts.sum(axis=0)))

    def scores(self, parses: Sequence[Parse]) -> NDArray[np.float64]:
        """[parses, classes]: log-likelihoods, over the square root of the number of terms, so that
        a long text is not certain of everything."""
        found, rows = _features(parses)
        columns = self.keys.searchsorted(found) % len(self.keys)
        known = self.keys[columns] == found
        places = rows[known], columns[known]
        present = csr_array(
            (np.ones(known.sum(), np.float32), places), (len(parses), len(self.keys))
        )
        return (present @ self.weights) / np.sqrt(present.sum(axis=1).clip(min=1))[:, None]


def _features(parses: Sequence[Parse]) -> tuple[NDArray[np.uint64], NDArray[np.int64]]:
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
