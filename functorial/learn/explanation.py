"""What each word and phrase contributes to a prediction."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from tqdm import tqdm

from functorial.errors import FunctorialError
from functorial.learn.training.batching import chunks
from functorial.phrase.rewrite import Phrasing
from functorial.syntax import HOLE, Analysis, Parse
from functorial.syntax.box import BLANK

MAX_TOKENS = 5000  # each is one more evaluation of the whole text


@dataclass(frozen=True)
class Explanation:
    """By how much the score of the ``outcome`` falls when a word or a phrase is blanked out.

    A blank is an unknown word of the same type, so the grammar stays as it is. For a label or a
    word the score is its log odds. It draws itself: blue for the outcome, red against.
    """

    parse: Parse
    outcome: Any
    words: list[tuple[str, float]]
    phrases: list[tuple[str, float]]
    _boxes: list[float]
    _spans: list[tuple[int, int, float]]

    def draw(self) -> Any:
        return self.parse.draw(self._boxes, self._spans)

    def _repr_svg_(self) -> str:
        return self.draw().svg

    def __repr__(self) -> str:
        strongest = sorted(self.words, key=lambda pair: -abs(pair[1]))[:5]
        return (
            f"<Explanation of {self.outcome!r}: {', '.join(f'{w} {x:+.2f}' for w, x in strongest)}>"
        )


def explain(
    parse: Parse,
    outcome: Any,
    score: Callable[[list[Parse]], NDArray[Any]],
    phrasing: Any = "b2t",
    blank: str = BLANK,
) -> Explanation:
    tokens, places = parse.tokens, parse.alignment()
    if len(tokens) > MAX_TOKENS:
        raise FunctorialError(f"explain takes up to {MAX_TOKENS:,} tokens, not {len(tokens):,}")

    def without(group: Sequence[int]) -> Parse:
        boxes, names = list(parse.boxes), list(tokens)
        for token in group:
            if tokens[token] != HOLE:
                names[token] = blank
                if (place := places[token]) is not None:
                    boxes[place] = boxes[place]._replace(name=blank)
        layers = "tags", "heads", "relations", "constituents", "language"
        analysis = Analysis(tuple(names), **{key: getattr(parse.analysis, key) for key in layers})
        return Parse.unchecked(tuple(boxes), parse.ends, parse.dom, parse.cod, analysis)

    phrases = Phrasing(phrasing).groups(parse)
    groups = [[], *([token] for token in range(len(tokens))), *phrases]
    parts = tqdm(list(chunks(groups, 64)), "explaining", delay=5, leave=False)
    whole, *rest = np.concatenate([score(list(map(without, part))) for part in parts])
    falls = [float(whole - value) for value in rest]
    by_token, by_phrase = falls[: len(tokens)], falls[len(tokens) :]
    by_box = dict(zip(places, by_token, strict=True))
    drawn = [
        [place for token in phrase if (place := places[token]) is not None] for phrase in phrases
    ]
    return Explanation(
        parse,
        outcome,
        words=list(zip(tokens, by_token, strict=True)),
        phrases=[
            (" ".join(tokens[i] for i in p), x) for p, x in zip(phrases, by_phrase, strict=True)
        ],
        _boxes=[by_box.get(place, 0.0) for place in range(len(parse.boxes))],
        _spans=[(own[0], own[-1] + 1, x) for own, x in zip(drawn, by_phrase, strict=True) if own],
    )


def log_odds(logits: NDArray[Any], column: int) -> NDArray[Any]:
    """Those of one column against the rest of its row."""
    return logits[:, column] - np.logaddexp.reduce(np.delete(logits, column, axis=1), axis=1).clip(
        min=logits[:, column] - 1000
    )
