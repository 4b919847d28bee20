"""The heads that read a sequence of phrases with a Transformer."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from functorial.core.settings import Configurable
from functorial.learn.fillers import Holes, Scores
from functorial.phrase import PhraseFunctor, Transformer
from functorial.phrase.functor import Phrases
from functorial.plots import Plottable, figure
from functorial.syntax import HOLE, Box, Parse, Type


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

    def __init__(self, transformer: Transformer, size: int, outputs: int) -> None:
        super().__init__(transformer=transformer, size=size, outputs=outputs)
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
        """The sum of the phrases' states, over the square root of the number of tokens."""
        states, phrases = self.read(functor, parses)
        length = states.shape[1]
        tokens = np.bincount(phrases.slots // length, minlength=len(parses)).clip(min=1)
        weights = (np.arange(length) < phrases.lengths[:, None]) / tokens[:, None] ** 0.5
        return (torch.as_tensor(weights).to(states)[:, None] @ states).squeeze(1)

    def forward(self, functor: PhraseFunctor, parses: Sequence[Parse]) -> Tensor:
        return self.outward(self.features(functor, parses))

    @torch.no_grad()
    def attention(self, functor: PhraseFunctor, parse: Parse) -> Attention:
        layers: list[Tensor] = []
        self.read(functor, [parse], layers)
        names = [" ".join(phrase) for phrase in functor.phrases(parse)] or [""]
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
        scores: Scores = {}
        for type in dict.fromkeys(types):
            which = np.flatnonzero([own == type for own in types])
            scores[type] = (
                which,
                queries[which] @ functor.embed([box.name for box in candidates[type]]).T,
            )
        return scores
