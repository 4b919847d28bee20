"""Filling several holes together, from left to right."""

from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from functorial.errors import check_count
from functorial.learn.ranking import Ranking

State = TypeVar("State")
LEAST_WIDTH = 32


class _Path(NamedTuple):
    words: tuple[str, ...]
    chance: float


def beam_search(
    start: State,
    holes: int,
    words: Sequence[str],
    chances: Callable[[list[State]], NDArray[np.floating]],
    fill: Callable[[State, str], State],
    k: int,
) -> Ranking:
    """The ``k`` likeliest fillings, each as its words with spaces between.

    ``chances`` gives [states, words] for each state's first hole, and ``fill`` puts a word there.
    """
    width = max(8 * check_count("k", k), LEAST_WIDTH)
    paths, states = [_Path((), 1.0)], [start]
    for hole in range(holes):
        joint = chances(states) * np.array([path.chance for path in paths])[:, None]
        best = Ranking.of(range(joint.size), joint.ravel(), width)
        steps = [(cell // len(words), cell % len(words), chance) for cell, chance in best]
        paths = [_Path((*paths[row].words, words[word]), chance) for row, word, chance in steps]
        if hole + 1 < holes:
            states = [fill(states[row], words[word]) for row, word, _ in steps]
    return Ranking((" ".join(path.words), path.chance) for path in paths[:k])
