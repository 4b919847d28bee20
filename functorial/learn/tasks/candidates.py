"""The words that may fill a hole."""

from collections import Counter
from collections.abc import Iterable, Sequence
from sys import intern

import numpy as np
import torch
from numpy.typing import NDArray

from functorial.core.holes import ANY_TYPE
from functorial.core.plan import Ints
from functorial.errors import FunctorialError
from functorial.learn.tasks.questions import Place
from functorial.syntax import HOLE, Box, Type

LOWER_CASE_WINS = 20  # unless another spelling is this many times as common
STAND_INS = 1000  # the commonest words are the candidates for a type that training never saw


def list_candidates(
    counts: Counter[Box], any_case: bool, typed: bool = True
) -> tuple[list[str], dict[str, list[str]]]:
    """The counted words, and those of each type, from the commonest down.

    With ``any_case``, words that differ only in letter case are one. Unless they are ``typed``,
    all have `ANY_TYPE`.
    """
    boxes = [(box, n) for box, n in counts.most_common() if box.kind == "word" and box.name != HOLE]
    if not boxes:
        raise FunctorialError("nothing to train on: the texts have no words")
    spelling = spellings((box.name, count) for box, count in boxes)
    merged: Counter[tuple[str, str]] = Counter()
    for box, count in boxes:
        name = spelling[box.name.lower()] if any_case else box.name
        merged[name, str(box.cod if typed else ANY_TYPE)] += count
    by_type: dict[str, list[str]] = {}
    for (name, type), _ in merged.most_common():
        by_type.setdefault(type, []).append(name)
    return list(dict.fromkeys(name for (name, _), _ in merged.most_common())), by_type


def commonest(counts: Counter[str], most: int) -> list[str]:
    """So many of the counted words, where those that differ only in letter case are one."""
    spelling, merged = spellings(counts.items()), Counter[str]()
    for word, count in counts.items():
        merged[spelling[word.lower()]] += count
    del merged[HOLE]
    return [word for word, _ in merged.most_common(most)]


def spellings(counts: Iterable[tuple[str, int]]) -> dict[str, str]:
    """How to write each word, by its lower case. That is kept unless it is rare, since a capital
    may only mark the start of a sentence."""
    uses: Counter[str] = Counter()
    for word, count in counts:
        uses[word] += count * (LOWER_CASE_WINS if word.islower() else 1)
    return {word.lower(): word for word, _ in reversed(uses.most_common())}


def bands(candidates: int, most: int, random: np.random.Generator) -> tuple[Ints, Ints]:
    """Cut candidates, from the commonest down, into at ``most`` so many bands of like frequency.

    Returns a random candidate of each band, and the bands' sizes. By Zipf's law, the commonest
    have a band each.

    >>> bands(100, 8, np.random.default_rng(0))[1].tolist()
    [1, 1, 3, 4, 8, 14, 25, 44]
    """
    bounds = np.unique(np.geomspace(1, candidates + 1, most + 1).round().astype(np.int64)) - 1
    return random.integers(bounds[:-1], bounds[1:]), np.diff(bounds)


class Choice:
    """The candidates of one type."""

    def __init__(self, boxes: list[Box], bias: NDArray[np.float32] | None = None) -> None:
        self.boxes = boxes
        self.columns = {box.name: column for column, box in enumerate(boxes)}
        self.bias = bias
        """For a sample, the logarithm of how many of the type's words each one stands for."""

    def sample(self, size: int, answers: Iterable[str], seed: int) -> "Choice":
        """A word for each of at most ``size`` `bands`, then the answers, which stand for none."""
        if len(self.boxes) <= size:
            return self
        drawn, sizes = bands(len(self.boxes), size, np.random.default_rng(seed))
        found = [self.columns[answer] for answer in answers if answer in self.columns]
        columns = list(dict.fromkeys([*drawn.tolist(), *found]))
        bias = np.full(len(columns), -np.inf, np.float32)
        bias[: len(sizes)] = np.log(sizes)
        return Choice([self.boxes[column] for column in columns], bias)

    def with_answers(self, answers: Iterable[str], type: Type) -> "Choice":
        """All the words, and then the other answers, each a candidate in its own hole alone."""
        others = [Box(word, type) for word in dict.fromkeys(answers) if word not in self.columns]
        bias = np.repeat(np.array([0, -np.inf], np.float32), [len(self.boxes), len(others)])
        return Choice(self.boxes + others, bias) if others else self

    def corrected(self, scores: torch.Tensor, rows: Ints, columns: Ints) -> torch.Tensor:
        """Scores whose exponentials estimate the whole type's sum, given the answers' cells."""
        if self.bias is None:
            return scores
        bias = scores.new_tensor(self.bias).repeat(len(scores), 1)
        bias[rows, columns] = 0
        return scores + bias


class Candidates:
    """All the ``words`` and those of each type, from the commonest down.

    The ``extra`` ones are candidates at every type.
    """

    def __init__(
        self, by_type: dict[str, list[str]], words: list[str], extra: Sequence[str] = ()
    ) -> None:
        self.words = [intern(str(word)) for word in dict.fromkeys([*words, *extra])]
        self.typed = ANY_TYPE not in by_type
        self._by_type, self._extra = by_type, extra
        self._number = {word: number for number, word in enumerate(self.words)}
        self._spelling = {word.lower(): word for word in reversed(self.words)}
        self._choices: dict[Type, tuple[Choice, Ints]] = {}

    def including(self, words: Sequence[str]) -> "Candidates":
        return Candidates(self._by_type, self.words, words)

    def spelling(self, word: str) -> str:
        """The candidate that a word is, if need be in another letter case."""
        return word if word in self._number else self._spelling.get(word.lower(), word)

    def number(self, word: str) -> int:
        return self._number[word]

    def type_of(self, place: Place) -> Type:
        """The type from which a hole takes its candidates."""
        return place.type if self.typed else ANY_TYPE

    def __getitem__(self, type: Type) -> Choice:
        return self._at(type)[0]

    def numbers(self, type: Type) -> Ints:
        """The place of each of a type's candidates among all words."""
        return self._at(type)[1]

    def _at(self, type: Type) -> tuple[Choice, Ints]:
        if type not in self._choices:
            own = self._by_type.get(type) or self.words[:STAND_INS]
            words = list(dict.fromkeys([*own, *self._extra]))
            choice = Choice([Box(word, type) for word in words])
            self._choices[type] = choice, np.array([self._number[word] for word in words])
        return self._choices[type]
