"""Cutting examples into batches."""

import math
from collections.abc import Iterator, Sequence
from typing import TypeVar

import numpy as np

from functorial.core.plan import Ints

BATCHES_SORTED_TOGETHER = 32  # by length; more would make every epoch alike
MAX_PADDED = 8192  # tokens in a padded batch, unless a single text has more
T = TypeVar("T")


def chunks(rows: Sequence[T], size: int) -> Iterator[Sequence[T]]:
    return (rows[first : first + size] for first in range(0, len(rows), size))


def shuffled(lengths: Ints, size: int, random: np.random.Generator, padded: bool) -> list[Ints]:
    """The rows of each batch of an epoch. Those of a ``padded`` batch are of like length."""
    order, count = random.permutation(len(lengths)), math.ceil(len(lengths) / size)
    if not padded:
        return np.array_split(order, count)
    pools = np.array_split(order, math.ceil(count / BATCHES_SORTED_TOGETHER))
    batches = [pool[rows] for pool in pools for rows in by_length(lengths[pool], size)]
    return [batches[i] for i in random.permutation(len(batches))]


def by_length(lengths: Ints, size: int) -> Iterator[Ints]:
    """Batches of rows of like length, the longest first. Long texts make smaller batches."""
    order = np.argsort(-lengths, kind="stable")
    size = math.ceil(len(order) / math.ceil(len(order) / size)) if len(order) else size
    while len(order):
        count = min(size, max(1, MAX_PADDED // max(1, lengths[order[0]])))
        yield order[:count]
        order = order[count:]
