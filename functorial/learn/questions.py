"""The questions of missing-word prediction: diagrams with holes, and their answers."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from functorial.errors import FunctorialError, brief, listing
from functorial.syntax import HOLE, Box, Grammar, Parse, Type


class Example(NamedTuple):
    """A diagram and its questions: the boxes at ``positions``, each a hole in turn."""

    parse: Parse
    positions: Sequence[int]
    answers: Sequence[str]
    rivals: dict[int, list[Parse]]
    """By position, the other parses of the text with that hole, weighed against this one."""


def divided(examples: Iterable[Example], most: int) -> list[Example]:
    """The same questions, at ``most`` so many to an example."""
    return [
        Example(parse, positions[i : i + most], answers[i : i + most], rivals)
        for parse, positions, answers, rivals in examples
        for i in range(0, len(positions), most)
    ]


class Questions:
    """Makes examples of a grammar's parses, which end in ``output``."""

    def __init__(self, grammar: Grammar, output: Type) -> None:
        self.grammar, self.output, self.listed = grammar, output, set(grammar.entries)

    def of_sentences(self, parses: Iterable[Parse]) -> list[Example]:
        """Every word is a hole. Real text has a blank now and then, which stays as context."""
        examples = []
        for parse in parses:
            words = {
                i: box.name
                for i, box in enumerate(parse.boxes)
                if box.kind == "word" and box.name != HOLE
            }
            if words:
                examples.append(Example(parse, [*words], [*words.values()], self._rivals(parse)))
        return examples

    def asked(self, parse: Parse) -> Example:
        """The question of a parse with one hole."""
        positions = [i for i, box in enumerate(parse.boxes) if box.name == HOLE]
        if len(positions) != 1:
            raise FunctorialError(f"{parse!r} has {len(positions)} holes, not one")
        return Example(parse, positions, [HOLE], self._rivals(parse))

    def answered(self, parse: Parse, answer: Any) -> Example:
        """The same with its answer in place, in a parse whose hole the answer fits."""
        _, (position,), _, rivals = self.asked(parse)
        answer, options = self.word(answer), [parse, *rivals.get(position, [])]
        types = [option.boxes[position].cod for option in options]
        fits = [i for i, t in enumerate(types) if not self.listed or Box(answer, t) in self.listed]
        if not fits:
            raise FunctorialError(
                f"the hole needs a word of type {listing(types)}, "
                f"and the lexicon has no such {answer!r}"
            )
        # The example's own parse counts as weight 1, so the others are weighed against it.
        weights = [1.0, *(option.analysis.weight for option in options[1:])]
        filled, own = options.pop(fits[0]).replaced(position, answer), weights.pop(fits[0])
        options = [
            option.analysed(replace(option.analysis, weight=weight / own))
            for option, weight in zip(options, weights, strict=True)
        ]
        return Example(filled, [position], [answer], {position: options})

    def word(self, answer: Any) -> str:
        """An answer, as the grammar spells it."""
        if not isinstance(answer, str) or len(answer.split()) != 1 or answer.strip() == HOLE:
            raise FunctorialError(f"the answer {brief(answer)} is not one word")
        return self.grammar.spelling(answer.strip())

    def _rivals(self, parse: Parse) -> dict[int, list[Parse]]:
        rivals = self.grammar.rivals(parse)
        return {i: [rival.coerced(self.output) for rival in row] for i, row in rivals.items()}
