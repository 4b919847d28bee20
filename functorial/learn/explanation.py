"""What each word and phrase contributes to a prediction."""

from collections.abc import Callable
from dataclasses import dataclass
from numbers import Number

import numpy as np
from numpy.typing import NDArray
from tqdm import tqdm

from functorial.core.edits import Edits
from functorial.errors import FunctorialError, brief
from functorial.learn.training.batching import chunks
from functorial.phrase.rewrite import Groups, Phrasing
from functorial.syntax import HOLE, Analysis, Parse
from functorial.syntax.box import BLANK
from functorial.syntax.drawing import Drawing

MAX_TOKENS = 5000  # a head reads the whole text for each
EDITS_A_BATCH, TOKENS_A_BATCH = 256, 65_536
Floats = NDArray[np.floating]


@dataclass(frozen=True)
class Explanation:
    """By how much the score of the ``outcome`` falls when a word or a phrase is blanked out.

    A blank is an unknown word of the same type, so the grammar stays as it is. For a label or a
    word the score is its log odds. It draws itself: blue for the outcome, red against.
    """

    parse: Parse
    outcome: object
    words: list[tuple[str, float]]
    phrases: list[tuple[str, float]]
    _groups: Groups
    """The positions of each phrase's tokens."""

    def draw(self) -> Drawing:
        """The diagram, with each word and phrase shaded, under the outcome."""
        places, weights = self.parse.alignment(), [0.0] * len(self.parse.boxes)
        for place, (_, fall) in zip(places, self.words, strict=True):
            if place is not None:
                weights[place] = fall
        bands = []
        for group, (_, fall) in zip(self._groups, self.phrases, strict=True):
            boxes = [place for token in group if (place := places[token]) is not None]
            if boxes:
                bands.append((min(boxes), max(boxes) + 1, fall))
        title = f"{_shown(self.outcome)}: blue counts for it, and red against"
        return self.parse.draw(weights, bands).titled(title)

    def _repr_svg_(self) -> str:
        return self.draw().svg

    def __repr__(self) -> str:
        strongest = sorted(self.words, key=lambda pair: -abs(pair[1]))[:5]
        falls = ", ".join(f"{word} {fall:+.2f}" for word, fall in strongest)
        return f"<Explanation of {self.outcome!r}: {falls}>"


def explain(
    parse: Parse,
    outcome: object,
    score: Callable[[list[Parse]], Floats],
    phrasing: str = "b2t",
    blank: str = BLANK,
) -> Explanation:
    """Score the text without each word and each phrase in turn. A hole stays as it is.

    ``score`` gets batches of `Edits`, of which a functor need not read the unchanged parts again.
    """
    if parse.analysis.parts:  # a diagram of several texts is explained as one
        parse = parse.analysed(Analysis(parse.words, language=parse.language))
    tokens = parse.tokens
    if len(tokens) > MAX_TOKENS:
        raise FunctorialError(f"explain takes up to {MAX_TOKENS:,} tokens, not {len(tokens):,}")
    words, phrases = [[i] for i in range(len(tokens))], Phrasing(phrasing).groups(parse)
    blanked = [tuple(i for i in group if tokens[i] != HOLE) for group in words + phrases]

    groups = sorted({(), *blanked})  # neighbours come together, as they change the same parts
    size = min(EDITS_A_BATCH, TOKENS_A_BATCH // (len(tokens) + 1))
    batches = tqdm(list(chunks(groups, size)), "explaining", delay=5, leave=False)
    scores = [score(list(Edits.of(parse, batch, blank).parses)) for batch in batches]
    score_of = dict(zip(groups, np.concatenate(scores).tolist(), strict=True))

    falls = [score_of[()] - score_of[group] for group in blanked]
    names = [" ".join(tokens[i] for i in group) for group in words + phrases]
    named = list(zip(names, falls, strict=True))
    return Explanation(parse, outcome, named[: len(words)], named[len(words) :], phrases)


def log_odds(logits: Floats, column: int) -> Floats:
    """Those of one column against the rest of its row."""
    own, rest = logits[:, column], np.delete(logits, column, axis=1)
    return own - np.logaddexp.reduce(rest, axis=1).clip(min=own - 1000)


def _shown(outcome: object) -> str:
    """A label as it is, and a measurement in a few digits."""
    if isinstance(outcome, Number) and not isinstance(outcome, int):
        return f"{outcome:.4g}"
    return outcome[:80] if isinstance(outcome, str) else brief(outcome)
