"""The likely readings of a text with holes.

The network gives a hole a probability for each tag. A reading has a stand-in word of one such tag
in each hole, and the text is parsed again around those words.
"""

from collections.abc import Iterator, Sequence
from functools import cache
from heapq import nlargest
from typing import NamedTuple

import numpy as np

from functorial.english.network import StandIn
from functorial.english.parser import RULED_OUT, Parser, Reading
from functorial.english.tags import OTHER_STAND_INS, STAND_INS
from functorial.syntax import HOLE
from functorial.syntax.dependencies.sentence import Sentence

LEAST_CHANCE = 0.02
"""Of a tag that is tried."""

TEMPERATURE = 2.3
"""The network is too sure of a hole's tag."""

SHARE = 0.5
"""How much of the hole's vector a stand-in takes."""

DOUBT = 0.4
"""The odds of the likeliest tag's stand-ins against the bare hole, which has that tag too."""


class Filler(NamedTuple):
    """A stand-in for the hole at a position of one of the text's sentences."""

    sentence: int
    position: int
    tag: str
    word: str


Odds = tuple[float, tuple[Filler, ...]]
"""Fillers, after their probability as a multiple of that of leaving their holes bare."""


def readings(
    parser: Parser, best: Sequence[Reading], most: int
) -> Iterator[tuple[float, list[Sentence]]]:
    """Up to `most` weighted readings of a text, from the best of each sentence."""

    @cache
    def filled(number: int, fillers: tuple[Filler, ...]) -> Sentence:
        sentence, _, prompt = best[number]
        stand_ins = {filler.position: StandIn(filler.word, SHARE) for filler in fillers}
        tags = {filler.position: {filler.tag} for filler in fillers}
        prompt = prompt._replace(
            stand_ins={**prompt.stand_ins, **stand_ins}, tags={**prompt.tags, **tags}
        )
        return parser(sentence.words, prompt).sentence

    likeliest: list[Odds] = [(1.0, ())]
    for number, reading in enumerate(best):
        for position, word in enumerate(reading.sentence.words):
            if word == HOLE:
                options = [(1.0, ()), *_options(parser, reading, number, position)]
                joined = [(a * b, first + last) for a, first in likeliest for b, last in options]
                likeliest = nlargest(most, joined, key=lambda option: option[0])
    for odds, fillers in likeliest:
        sentences = [reading.sentence for reading in best]
        for number in {filler.sentence for filler in fillers}:
            sentences[number] = filled(number, tuple(f for f in fillers if f.sentence == number))
        yield odds, sentences


def _options(parser: Parser, reading: Reading, number: int, position: int) -> Iterator[Odds]:
    scores = reading.scores.tags[position] / TEMPERATURE
    if position in reading.prompt.tags:
        scores -= RULED_OUT * ~parser.among(reading.prompt.tags[position])
    chances = np.exp(scores - np.logaddexp.reduce(scores))
    first = chances.argmax()
    for index in np.flatnonzero(chances >= LEAST_CHANCE):
        tag = parser.tags[index]
        odds = DOUBT if index == first else float(chances[index] / chances[first])
        words = [table[tag] for table in (STAND_INS, OTHER_STAND_INS) if tag in table]
        for word in words:
            yield odds / len(words), (Filler(number, position, tag, word),)
