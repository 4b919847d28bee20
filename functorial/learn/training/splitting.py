"""Holding rows out. Copies of a text stay together, and each class keeps its share."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Callable, Container, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from functorial.learn.examples import Example, Examples

VALIDATE_FROM = 1000  # rows; fewer are too few to spare, and too few to judge by
LEAST_DISTINCT = 500
MOST_HELD_OUT = 5000
Stratum = Callable[[Example[Any]], int]


@dataclass(frozen=True)
class Copies:
    """Examples, in groups that have the same words in any letter case."""

    groups: list[list[Example[Any]]]

    @staticmethod
    def of(examples: Examples) -> Copies:
        by_words: dict[tuple[str, ...], list[Example[Any]]] = {}
        for example in examples:
            words = tuple([" ".join(parse.tokens).lower() for parse in example.parses])
            by_words.setdefault(words, []).append(example)
        return Copies(list(by_words.values()))

    @property
    def examples(self) -> list[Example[Any]]:
        return [example for group in self.groups for example in group]

    @property
    def counts(self) -> list[int]:
        """For each of the ``examples``, the size of its group."""
        return [len(group) for group in self.groups for _ in group]

    def hold_out(
        self, fraction: float | None, stratum: Stratum, random: np.random.Generator
    ) -> tuple[Copies, Copies]:
        """The groups to train on, and about this fraction of them; by default a tenth or none."""
        shuffled, size = self._shuffled(random), len(self.groups)
        if fraction is not None:
            count = min(math.ceil(fraction * size), size - 1)
        elif sum(map(len, self.groups)) >= VALIDATE_FROM and size >= LEAST_DISTINCT:
            count = min(size // 10, MOST_HELD_OUT)
        else:
            count = 0
        # Spread each class evenly along a line, and hold out the start of the line.
        strata = [stratum(group[0]) for group in shuffled.groups]
        sizes, seen, places = Counter(strata), Counter[int](), []
        for own in strata:
            places.append((seen[own] + 0.5) / sizes[own])
            seen[own] += 1
        return shuffled._divided(set(np.argsort(places, kind="stable")[:count].tolist()))

    def folds(
        self, count: int, stratum: Stratum, random: np.random.Generator
    ) -> Iterator[tuple[Copies, Copies]]:
        """Up to ``count`` splits, each group being held out of one. One group alone has none."""
        shuffled = self._shuffled(random)
        order = np.argsort([stratum(group[0]) for group in shuffled.groups], kind="stable")
        if len(order) > 1:
            for fold in range(min(count, len(order))):
                yield shuffled._divided(set(order[fold::count].tolist()))

    def _shuffled(self, random: np.random.Generator) -> Copies:
        return Copies([self.groups[i] for i in random.permutation(len(self.groups)).tolist()])

    def _divided(self, held_out: Container[int]) -> tuple[Copies, Copies]:
        return (
            Copies([group for i, group in enumerate(self.groups) if i not in held_out]),
            Copies([group for i, group in enumerate(self.groups) if i in held_out]),
        )
