"""The heads that read a sequence of phrases with a Transformer."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from functorial.core.settings import Configurable
from functorial.errors import FunctorialError
from functorial.learn.fillers import Holes, Scores
from functorial.phrase import PhraseFunctor, Transformer
from functorial.phrase.functor import Phrases
from functorial.phrase.transformer import WINDOW
from functorial.plots import Plottable, figure
from functorial.syntax import HOLE, Box, Parse, Type

USUAL_LENGTH = 16


@dataclass(frozen=True)
class Attention(Plottable):
    """How much each phrase attends to each other."""

    phrases: list[str]
    weights: NDArray[np.float32]
    """[layers, heads, phrases, phrases]; each row sums to 1."""

    def plot(self) -> Any:
        """The mean over layers and heads."""
        side = min(3 + 0.3 * len(self.phrases), 20)
        picture, axes = figure(side + 1, side)
        picture.colorbar(
            axes.imshow(self.weights.mean(axis=(0, 1)), cmap="Blues", vmin=0), shrink=0.7
        )
        ticks = range(len(self.phrases)), self.phrases
        axes.set_xticks(*ticks, rotation=45, ha="right", parse_math=False)
        axes.set_yticks(*ticks, parse_math=False)
        return picture


class Reader(Configurable):
    """A Transformer over phrases of size ``size``, and a linear map of their pooled states."""

    def __init__(
        self, transformer: Transformer, size: int, outputs: int, mean: bool = False
    ) -> None:
        super().__init__(transformer=transformer, size=size, outputs=outputs, mean=mean)
        self.mean = mean
        self.transformer, width = transformer, transformer.width
        self.inward = nn.Identity() if size == width else nn.Linear(size, width, bias=False)
        self.outward = nn.Linear(width, outputs)

    def read(
        self, functor: PhraseFunctor, parses: Sequence[Parse], attention: list[Tensor] | None = None
    ) -> tuple[Tensor, Phrases]:
        phrases = functor.padded(parses, self.transformer.dropout if self.training else 0)
        phrases = phrases._replace(values=self.inward(phrases.values))
        return self.transformer(phrases, attention), phrases

    def features(self, functor: PhraseFunctor, parses: Sequence[Parse]) -> Tensor:
        """The sum of the phrases' states, over the square root of the number of tokens, so that
        evidence adds up. With ``mean``, a long text is scaled as one of `USUAL_LENGTH` tokens."""
        states, phrases = self.read(functor, parses)
        length = states.shape[1]
        tokens = np.bincount(phrases.slots // length, minlength=len(parses)).clip(min=1)
        divisor = np.maximum(tokens**0.5, self.mean * tokens / USUAL_LENGTH**0.5)
        weights = (np.arange(length) < phrases.lengths[:, None]) / divisor[:, None]
        return (torch.as_tensor(weights).to(states)[:, None] @ states).squeeze(1)

    def forward(self, functor: PhraseFunctor, parses: Sequence[Parse]) -> Tensor:
        return self.outward(self.features(functor, parses))

    @torch.no_grad()
    def attention(self, functor: PhraseFunctor, parse: Parse) -> Attention:
        layers: list[Tensor] = []
        names = [" ".join(phrase) for phrase in functor.phrases(parse)] or [""]
        if len(names) > WINDOW:
            raise FunctorialError(f"attention shows up to {WINDOW} phrases, not {len(names):,}")
        self.read(functor, [parse], layers)
        weights = torch.cat(layers) if layers else torch.eye(len(names))[None, None]
        return Attention(names, weights.cpu().numpy())


class MaskFiller(Reader):
    """Puts a mask token in the hole, and compares its state with the candidates' vectors."""

    def forward(  # type: ignore[override]
        self,
        functor: PhraseFunctor,
        parses: Sequence[Parse],
        holes: Holes,
        candidates: Mapping[Type, Sequence[Box]],
    ) -> Scores:
        masked = [parses[row].replaced(position, HOLE) for row, position in holes]
        states, phrases = self.read(functor, masked)
        tokens = np.array([parse.tokens.index(HOLE) for parse in masked])
        slots = phrases.slots[phrases.positions == tokens[phrases.slots // states.shape[1]]]
        queries = self.outward(
            nn.functional.layer_norm(states.flatten(0, 1)[slots], states.shape[2:])
        )
        types = [parses[row].boxes[position].cod for row, position in holes]
        words = functor.embed([box.name for boxes in candidates.values() for box in boxes])
        matrices = words.split([len(boxes) for boxes in candidates.values()])
        scores: Scores = {}
        for type, matrix in zip(candidates, matrices, strict=True):
            which = np.flatnonzero([own == type for own in types])
            scores[type] = which, queries[which] @ matrix.T
        return scores
