"""Choosing words for the holes of texts."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import TypeVar

import numpy as np
import torch
from numpy.typing import NDArray

from functorial.errors import FunctorialError, listing, map_rows
from functorial.learn.estimator import PREDICTION_BATCH
from functorial.learn.examples import Row, size_of
from functorial.learn.ranking import Ranking
from functorial.learn.tasks.beam import beam_search
from functorial.learn.tasks.questions import Examiner, holes_of
from functorial.learn.tasks.scoring import Scorer
from functorial.learn.training.batching import by_length
from functorial.syntax import HOLE, Parse
from functorial.syntax.grammar import check_rows

MAX_HOLES = 100  # in a text that is to be filled
T = TypeVar("T")
Chances = NDArray[np.floating]


class Chooser:
    """Chooses among a scorer's candidates, or among the ``given`` words, which it need not know."""

    def __init__(
        self, scorer: Scorer, examiner: Examiner, temperature: float, given: Iterable[str] | None
    ) -> None:
        self.scorer, self.examiner, self.temperature = scorer, examiner, temperature
        self.words: Sequence[str] = scorer.candidates.words
        self._columns: slice | list[int] = slice(None)
        if given is not None:
            self._offer(list(dict.fromkeys(check_rows(given, "candidates"))))

    def probabilities(self, rows: list[Row]) -> NDArray[np.float64]:
        """[rows, words], for texts of one hole."""
        rows = map_rows(check_one_hole, self._as_read(rows))
        chances = np.array(self._each(rows, np.asarray), float)
        return chances / chances.sum(axis=1, keepdims=True)

    def rankings(self, rows: list[Row], k: int) -> list[Ranking]:
        """The ``k`` likeliest fillings of each text's holes."""
        rows = self._as_read(rows)
        counts = map_rows(_count_holes, rows)
        found = self._each(rows, lambda chances: Ranking.of(self.words, chances, k))
        for row in np.flatnonzero(np.array(counts) > 1):
            (parse,) = rows[row]
            found[row] = beam_search(parse, counts[row], self.words, self._chances, self._filled, k)
        return found

    def _as_read(self, rows: list[Row]) -> list[Row]:
        return [(self.scorer.as_read(parse),) for (parse,) in rows]

    def _offer(self, words: list[str]) -> None:
        if not words:
            raise FunctorialError("there are no candidates to choose among")
        known = self.scorer.candidates
        spelt = [known.spelling(self.examiner.word(word)) for word in words]
        if not self.examiner.listed:
            known = known.including(spelt)
        elif unknown := [word for word in spelt if word not in known.words]:
            raise FunctorialError(f"the lexicon lacks {listing(unknown)}")
        self.scorer = replace(self.scorer, candidates=known)
        self.words, self._columns = words, [known.number(word) for word in spelt]

    def _chances(self, parses: list[Parse]) -> Chances:
        """[parses, words], in the first hole of each."""
        quizzes = list(map(self.examiner.first_hole, parses))
        logits = self.scorer.logits(quizzes, self.temperature)[:, self._columns]
        hopeless = np.flatnonzero(np.isneginf(logits.max(axis=1)))
        if hopeless.size:
            raise FunctorialError(f"none of {listing(self.words)} fits {parses[hopeless[0]]!r}")
        scores = torch.from_numpy(logits)
        return torch.softmax(scores, dim=1, out=scores).numpy()

    def _each(self, rows: list[Row], function: Callable[[Chances], T]) -> list[T]:
        """A function of the chances in each row's first hole, found a batch at a time."""
        results: dict[int, T] = {}
        for batch in by_length(np.array(list(map(size_of, rows))), PREDICTION_BATCH // 2):
            chances = self._chances([rows[row][0] for row in batch])
            results.update(zip(batch.tolist(), map(function, chances), strict=True))
        return [results[row] for row in range(len(rows))]

    def _filled(self, parse: Parse, word: str) -> Parse:
        """A text with this word in its first hole. A lexicon parses it again, for its type."""
        filled = parse.replaced(holes_of(parse)[0], self.scorer.candidates.spelling(word))
        if self.examiner.listed:
            return self.examiner.grammar.parse_tokens(filled.tokens).coerced(self.examiner.output)
        return alone(filled)


def alone(parse: Parse) -> Parse:
    """A parse without its text's other readings."""
    return parse.replaced(holes_of(parse)[0], HOLE) if parse.analysis.others else parse


def check_one_hole(row: Row) -> Row:
    if (count := _count_holes(row)) > 1:
        raise FunctorialError(
            f"{row[0]!r} has {count} holes; only `top` and `predict` take several"
        )
    return row


def _count_holes(row: Row) -> int:
    count = len(holes_of(row[0]))
    if not 1 <= count <= MAX_HOLES:
        raise FunctorialError(f"{row[0]!r} has {count} holes; mark 1 to {MAX_HOLES} with {HOLE}")
    return count
