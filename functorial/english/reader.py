"""From a text's tokens to its parse: the network's first reading, steered, with any others."""

from collections.abc import Sequence
from functools import lru_cache
from itertools import islice

from functorial.english.diagrams import diagram, merged, weighted
from functorial.english.parser import Parser, Prompt
from functorial.english.readings import readings
from functorial.english.steering import steered
from functorial.english.tags import Target, penn_tags
from functorial.english.weights import Weights
from functorial.syntax import HOLE, Parse


class Reader:
    def __init__(self, weights: Weights) -> None:
        self.parser = Parser(weights)

    def parse(
        self,
        text: str,
        sentences: Sequence[Sequence[str]],
        tags: Sequence[str | None] | None,
        target: Target | None,
        most: int,
    ) -> Parse:
        """`sentences` are lists of tokens, and `tags` run through them all. A text with holes has
        up to `most` readings."""
        allowed = iter([penn_tags(tag, self.parser.tags) for tag in tags or ()])
        best = []
        for words in sentences:
            fixed = {i: own for i, own in enumerate(islice(allowed, len(words))) if own}
            first = self.parser(words, Prompt(tags=fixed, noun_phrase=target == "n"))
            best.append(steered(self.parser, first, target))
        if most == 1 or HOLE not in text:
            return diagram(text, [reading.sentence for reading in best], target)
        found = readings(self.parser, best, most)
        return weighted(merged((diagram(text, own, target), weight) for weight, own in found))


@lru_cache(maxsize=4)
def load_reader(weights: Weights) -> Reader:
    """One copy for the process, so that a grammar holds only its settings."""
    return Reader(weights)
