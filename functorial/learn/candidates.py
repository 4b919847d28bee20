"""The words that may fill a hole."""

from collections.abc import Iterable
from math import log

import numpy as np
import torch
from numpy.typing import NDArray

from functorial.syntax import Box, Type

STAND_INS = 1000  # the commonest words are the candidates for a type that training never saw
COMMON = SAMPLED = 1024  # how many of a type's commonest words a step scores, and how many others


class Choice:
    """The candidates of one type."""

    def __init__(self, boxes: list[Box], bias: NDArray[np.float32] | None = None) -> None:
        self.boxes = boxes
        self.columns = {box.name: column for column, box in enumerate(boxes)}
        self.bias = bias
        """For a sample, the logarithm of how many of the type's words each one stands for."""

    def sample(self, answers: Iterable[str], seed: int) -> "Choice":
        """The common words, some others at random, and then the answers, which stand for none."""
        rare = len(self.boxes) - COMMON
        if rare <= 2 * SAMPLED:
            return self
        drawn = COMMON + np.random.default_rng(seed).choice(rare, SAMPLED, replace=False)
        found = [self.columns[answer] for answer in answers if answer in self.columns]
        columns = list(dict.fromkeys([*range(COMMON), *drawn.tolist(), *found]))
        counts = COMMON, SAMPLED, len(columns) - COMMON - SAMPLED
        bias = np.repeat(np.array([0, log(rare / SAMPLED), -np.inf], np.float32), counts)
        return Choice([self.boxes[column] for column in columns], bias)

    def corrected(
        self, scores: torch.Tensor, rows: NDArray[np.int64], columns: NDArray[np.int64]
    ) -> torch.Tensor:
        """Scores whose exponentials estimate the whole type's sum, given the answers' cells."""
        if self.bias is None:
            return scores
        bias = scores.new_tensor(self.bias).repeat(len(scores), 1)
        bias[rows, columns] = 0
        return scores + bias


class Candidates(dict[Type, Choice]):
    """By type, from the commonest word down."""

    def __init__(self, by_type: dict[str, list[str]], words: list[str]) -> None:
        self._by_type, self._stand_ins = by_type, words[:STAND_INS]
        self._number = {word: number for number, word in enumerate(words)}
        self._numbers: dict[Type, NDArray[np.int64]] = {}

    def __missing__(self, type: Type) -> Choice:
        words = self._by_type.get(type, self._stand_ins)
        self._numbers[type] = np.array([self._number[word] for word in words])
        return self.setdefault(type, Choice([Box(word, type) for word in words]))

    def numbers(self, type: Type) -> NDArray[np.int64]:
        """Each candidate's place among all words."""
        return self._numbers[type]
