"""The questions of missing-word prediction: diagrams with holes, and their answers."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from functorial.errors import FunctorialError, brief, listing
from functorial.learn.examples import Example, Readings, parses_of
from functorial.syntax import HOLE, Box, Grammar, Parse, Type


class Place(NamedTuple):
    """One reading of a hole: a parse, and the position of the hole's box in it."""

    parse: Parse
    position: int

    @property
    def type(self) -> Type:
        return self.parse.boxes[self.position].cod


class Questions(NamedTuple):
    """The target of an example: its parse's boxes at ``positions``, each a hole in turn."""

    positions: Sequence[int]
    answers: Sequence[str]
    rivals: Mapping[int, list[tuple[Place, float]]]
    """By position, the hole's other readings, with their log weights against the parse's."""


Quiz = Example[Questions]


def readings(quizzes: Iterable[Quiz]) -> Readings[Place]:
    """The readings of all the questions, in turn."""
    return Readings.of(
        [(Place(quiz.parses[0], position), 0.0), *quiz.target.rivals.get(position, ())]
        for quiz in quizzes
        for position in quiz.target.positions
    )


def divided(quizzes: Iterable[Quiz], most: int) -> Iterator[Quiz]:
    """The same questions, at ``most`` so many to an example."""
    for quiz in quizzes:
        positions, answers, rivals = quiz.target
        for first in range(0, len(positions), most):
            own = slice(first, first + most)
            yield quiz._replace(target=Questions(positions[own], answers[own], rivals))


def holes_of(parse: Parse) -> list[int]:
    return [position for position, box in enumerate(parse.boxes) if box.name == HOLE]


class Examiner:
    """Makes questions of a grammar's parses, which end in ``output``."""

    def __init__(self, grammar: Grammar, output: Type) -> None:
        self.grammar, self.output, self.listed = grammar, output, set(grammar.entries)

    def every_word(self, parse: Parse) -> Quiz:
        """Each word is a hole. Real text has a blank now and then, which stays as context."""
        words = {
            position: box.name
            for position, box in enumerate(parse.boxes)
            if box.kind == "word" and box.name != HOLE
        }
        return Example((parse,), Questions([*words], [*words.values()], self._rivals(parse)))

    def first_hole(self, parse: Parse) -> Quiz:
        """The question of a parse's first hole, with all the readings that its grammar gives."""
        if not (holes := holes_of(parse)):
            raise FunctorialError(f"{parse!r} has 0 holes; mark a word with {HOLE}")
        if self.listed:
            rivals = self._rivals(parse)
        else:
            (_, own), *others = parses_of(parse)
            rivals = {holes[0]: [(Place(p, holes_of(p)[0]), weight - own) for p, weight in others]}
        return Example((parse,), Questions(holes[:1], [HOLE], rivals))

    def answered(self, parse: Parse, answer: object) -> Quiz:
        """The question of a parse with one hole, in a reading that has the answer in its place."""
        word = self.word(answer)
        if len(holes := holes_of(parse)) != 1:
            raise FunctorialError(f"{parse!r} has {len(holes)} holes, and its answer is one word")
        options = [(Place(parse, holes[0]), 0.0), *self._rivals(parse).get(holes[0], [])]
        fitting = [o for o in options if not self.listed or Box(word, o[0].type) in self.listed]
        if not fitting:
            types = listing(place.type for place, _ in options)
            raise FunctorialError(
                f"the hole needs a word of type {types}, and the lexicon has no such {word!r}"
            )
        (parse, position), own = fitting[0]
        options.remove(fitting[0])
        rivals = {position: [(place, weight - own) for place, weight in options]}
        return Example((parse.replaced(position, word),), Questions([position], [word], rivals))

    def word(self, answer: object) -> str:
        """An answer, as the grammar spells it."""
        if not isinstance(answer, str) or len(answer.split()) != 1 or answer.strip() == HOLE:
            raise FunctorialError(f"{brief(answer)} is not one word")
        return self.grammar.spelling(answer.strip())

    def _rivals(self, parse: Parse) -> dict[int, list[tuple[Place, float]]]:
        """The other types that a lexicon allows each word."""
        return {
            position: [
                (Place(rival.coerced(self.output), position), math.log(rival.analysis.weight))
                for rival in rivals
            ]
            for position, rivals in self.grammar.rivals(parse).items()
        }
