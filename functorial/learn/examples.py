"""Examples, and the one path for ambiguity: a row has readings, whose probabilities add up."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from functorial.core.plan import Ints
from functorial.syntax import Parse

Target = TypeVar("Target")
Reading = TypeVar("Reading")
Row = tuple[Parse, ...]
"""A parse for each text of a row."""


class Example(NamedTuple, Generic[Target]):
    """One row of the training data."""

    parses: Row
    """One for a text, two for a pair, and so on."""
    target: Target
    weight: float = 1.0
    number: int | None = None
    """Which of the given rows it is."""
    spans: Ints | None = None
    """[spans, 3]: the start, the stop and the label of each labelled phrase."""


Examples = Sequence[Example[Any]]


def size_of(row: Row) -> int:
    """The number of a row's boxes, which the work of reading it follows."""
    return sum([len(parse.boxes) for parse in row])


@dataclass(frozen=True)
class Readings(Generic[Reading]):
    """The readings of some rows, end to end: the parses of a text, or the types of a hole.

    >>> readings = Readings.of([[("a", math.log(0.5)), ("b", math.log(0.5))], [("c", 0.0)]])
    >>> readings.total(torch.tensor([0.2, 0.4, 0.9]).log()).exp()
    tensor([0.3000, 0.9000])
    """

    items: list[Reading]
    owners: Ints
    """[readings]: the row that each belongs to."""
    log_weights: NDArray[np.float64]
    rows: int

    @staticmethod
    def of(rows: Iterable[Sequence[tuple[Reading, float]]]) -> Readings[Reading]:
        """From each row's readings, with the logarithms of their weights."""
        rows = list(rows)
        items = [reading for row in rows for reading, _ in row]
        log_weights = np.array([log_weight for row in rows for _, log_weight in row], float)
        owners = np.arange(len(rows)).repeat([len(row) for row in rows])
        return Readings(items, owners, log_weights, len(rows))

    def total(self, log_values: Tensor, which: Ints | slice = slice(None)) -> Tensor:
        """For each row, the logarithm of the weighted sum of its readings' values.

        ``log_values`` has a first axis for the readings ``which``; the others count as zero.
        """
        owners, trailing = self.owners[which], [1] * (log_values.dim() - 1)
        weighted = log_values + log_values.new_tensor(self.log_weights[which]).view(-1, *trailing)
        if np.array_equal(owners, np.arange(self.rows)):
            return weighted
        index = torch.as_tensor(owners, device=weighted.device)
        zeros = weighted.new_zeros(self.rows, *weighted.shape[1:])
        cells = index.view(-1, *trailing).expand_as(weighted)
        peaks = zeros.scatter_reduce(0, cells, weighted.detach(), "amax", include_self=False)
        peaks = peaks.nan_to_num(neginf=0)
        return peaks + zeros.index_add(0, index, (weighted - peaks[index]).exp()).log()


def parses_of(parse: Parse) -> list[tuple[Parse, float]]:
    """Every parse of this one's text, at this one's type, with the logarithm of its weight."""
    every = parse, *(other.coerced(parse.cod) for other in parse.analysis.others)
    return [(own, math.log(own.analysis.weight)) for own in every if own.analysis.weight > 0]


def readings_of(row: Row) -> list[tuple[Row, float]]:
    """Every choice of a parse for each text of a row, with the logarithm of its weight."""
    return [
        (tuple(parse for parse, _ in choice), sum(log_weight for _, log_weight in choice))
        for choice in product(*map(parses_of, row))
    ]
