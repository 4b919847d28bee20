"""Holding rows out. Copies of a text stay together, and each class keeps its share."""

import math
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

import numpy as np

from functorial.learn.examples import Example

VALIDATE_FROM = 1000  # rows; fewer are too few to spare, and too few to judge by
LEAST_DISTINCT = 500
MOST_HELD_OUT = 5000
T = TypeVar("T")
Split = tuple[list[Example[T]], list[Example[T]]]
Stratum = Callable[[Example[T]], int]


def hold_out(
    examples: Sequence[Example[T]],
    fraction: float | None,
    stratum: Stratum[T],
    random: np.random.Generator,
) -> Split[T]:
    """The examples to train on, and about this fraction of them; by default a tenth or none."""
    groups = _copies(examples, random)
    if fraction is not None:
        count = min(math.ceil(fraction * len(groups)), len(groups) - 1)
    elif len(examples) >= VALIDATE_FROM and len(groups) >= LEAST_DISTINCT:
        count = min(len(groups) // 10, MOST_HELD_OUT)
    else:
        count = 0
    # Spread each class evenly along a line, and hold out the start of the line.
    strata = [stratum(group[0]) for group in groups]
    sizes, seen, places = Counter(strata), Counter[int](), []
    for own in strata:
        places.append((seen[own] + 0.5) / sizes[own])
        seen[own] += 1
    return _divided(groups, set(np.argsort(places, kind="stable")[:count].tolist()))


def folds(
    examples: Sequence[Example[T]], count: int, stratum: Stratum[T], random: np.random.Generator
) -> Iterator[Split[T]]:
    """Up to ``count`` splits, each row being held out of one. There are none of a single row."""
    groups = _copies(examples, random)
    order = np.argsort([stratum(group[0]) for group in groups], kind="stable").tolist()
    for fold in range(min(count, len(groups)) if len(groups) > 1 else 0):
        yield _divided(groups, set(order[fold::count]))


def count_copies(examples: Sequence[Example[T]]) -> list[int]:
    """How many of the examples have each one's words."""
    words = list(map(_words, examples))
    counts = Counter(words)
    return [counts[own] for own in words]


def _words(example: Example[T]) -> tuple[str, ...]:
    return tuple([" ".join(parse.tokens).lower() for parse in example.parses])


def _copies(examples: Sequence[Example[T]], random: np.random.Generator) -> list[list[Example[T]]]:
    """The examples with the same words, in any letter case, together; in a random order."""
    by_words: dict[tuple[str, ...], list[Example[T]]] = {}
    for example in examples:
        by_words.setdefault(_words(example), []).append(example)
    groups = list(by_words.values())
    return [groups[i] for i in random.permutation(len(groups))]


def _divided(groups: list[list[Example[T]]], held_out: set[int]) -> Split[T]:
    split: Split[T] = [], []
    for number, group in enumerate(groups):
        split[number in held_out].extend(group)
    return split
