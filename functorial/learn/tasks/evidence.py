"""Which sentences of a story decided an answer."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from functorial.errors import FunctorialError
from functorial.learn.training.batching import chunks
from functorial.syntax.drawing import Drawing
from functorial.text import Story

MAX_SENTENCES = 1000  # each is one more reading of the whole story
AT_ONCE = 32


@dataclass(frozen=True)
class Evidence:
    """By how much the log odds of the ``outcome`` fall when each sentence is left out.

    It draws itself as the story's circuit: blue for the outcome, red against.
    """

    story: Story
    outcome: object
    sentences: list[tuple[str, float]]

    def draw(self) -> Drawing:
        return self.story.draw([fall for _, fall in self.sentences]).titled(str(self.outcome))

    def _repr_svg_(self) -> str:
        return self.draw().svg

    def __repr__(self) -> str:
        strongest = sorted(self.sentences, key=lambda pair: -abs(pair[1]))[:3]
        shown = ", ".join(f"{text!r} {fall:+.2f}" for text, fall in strongest)
        return f"<Evidence for {self.outcome!r}: {shown}>"


def weigh_sentences(
    story: Story, outcome: object, odds: Callable[[list[Story]], NDArray[np.float64]]
) -> Evidence:
    """Leave out each sentence in turn. The others keep their wires, whatever they mention."""
    texts = story.sentences
    if len(texts) > MAX_SENTENCES:
        raise FunctorialError(
            f"explain takes up to {MAX_SENTENCES:,} sentences, not {len(texts):,}"
        )
    [whole] = odds([story])
    parts = chunks(range(len(texts)), AT_ONCE)
    falls = [float(whole - own) for part in parts for own in odds(list(map(story.without, part)))]
    return Evidence(story, outcome, list(zip(texts, falls, strict=True)))
