"""From a text's tokens to its parse: the network's first reading, steered, with any others."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import islice

from functorial.english.diagrams import diagram, merged, weighted
from functorial.english.parser import Parser, Prompt, Reading, Request
from functorial.english.readings import readings
from functorial.english.sentences import Tokenised
from functorial.english.steering import steered
from functorial.english.tags import Target, penn_tags
from functorial.english.weights import Weights
from functorial.syntax import HOLE, Parse


class Reader:
    def __init__(self, weights: Weights) -> None:
        self.parser = Parser(weights)

    def parse_all(
        self, texts: Sequence[Tokenised], target: Target | None, most: int
    ) -> list[Parse]:
        """A text with holes has up to `most` readings."""
        requests = [request for text in texts for request in self._requests(text, target)]
        best = (steered(self.parser, first, target) for first in self.parser.read_all(requests))
        return [
            self._parse(text, list(islice(best, len(sentences))), target, most)
            for text, sentences, _ in texts
        ]

    def _requests(self, text: Tokenised, target: Target | None) -> Iterator[Request]:
        allowed = iter([penn_tags(tag, self.parser.tags) for tag in text.tags])
        for words in text.sentences:
            fixed = {i: own for i, own in enumerate(islice(allowed, len(words))) if own}
            yield Request(words, Prompt(tags=fixed, noun_phrase=target == "n"))

    def _parse(self, text: str, best: Sequence[Reading], target: Target | None, most: int) -> Parse:
        if most == 1 or HOLE not in text:
            return diagram(text, [reading.sentence for reading in best], target)
        found = readings(self.parser, best, most)
        return weighted(merged((diagram(text, own, target), weight) for weight, own in found))


@lru_cache(maxsize=4)
def load_reader(weights: Weights) -> Reader:
    """One copy for the process, so that a grammar holds only its settings."""
    return Reader(weights)
