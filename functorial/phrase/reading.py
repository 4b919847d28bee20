"""The heads that read a sequence of phrases with a Transformer."""

import math
from collections.abc import Sequence
from copy import deepcopy
from dataclasses import dataclass
from typing import TYPE_CHECKING, Protocol, Self

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from functorial.core.holes import Choices, Filler, Holes, Scores, holes_by_type
from functorial.core.meanings import Meanings, Phrases, Tokens
from functorial.core.plan import Ints
from functorial.core.settings import Configurable
from functorial.errors import FunctorialError, brief
from functorial.phrase.rewrite import tokens_of
from functorial.phrase.transformer import WINDOW, Transformer
from functorial.plots import Plottable, figure
from functorial.saved import saved
from functorial.syntax import Parse

if TYPE_CHECKING:
    from matplotlib.figure import Figure

USUAL_LENGTH = 16


@dataclass(frozen=True)
class Attention(Plottable):
    """How much each phrase attends to each other."""

    phrases: list[str]
    weights: NDArray[np.float32]
    """[layers, heads, phrases, phrases]; each row sums to 1."""

    def plot(self) -> "Figure":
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


@saved("Reader")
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

    @classmethod
    def using(cls, backend: nn.Module | None, size: int, outputs: int, mean: bool) -> Self:
        """A reader from an estimator's ``backend``. A fitted model's goes on whole if it fits
        the task, and otherwise its Transformer does."""
        if isinstance(backend, Reader):
            settings = {"size": size, "outputs": outputs, "mean": mean}
            if type(backend) is cls and settings.items() <= backend.get_params(deep=False).items():
                return deepcopy(backend)
            backend = backend.transformer
        if backend is None:
            backend = Transformer(width=size, heads=math.gcd(size, 4))
        if not isinstance(backend, Transformer):
            raise FunctorialError(f"phrases are read by a Transformer, not by {brief(backend)}")
        return cls(deepcopy(backend), size, outputs, mean)

    def read(
        self, meanings: Meanings, attention: list[Tensor] | None = None
    ) -> tuple[Tensor, Phrases]:
        """The [batch, length, width] states of the phrases, and the phrases."""
        assert meanings.tokens is not None
        phrases = self._phrases(meanings.tokens)
        return self.transformer(phrases, attention), phrases

    def _phrases(self, tokens: Tokens) -> Phrases:
        phrases = tokens.padded(self.transformer.dropout if self.training else 0)
        return phrases._replace(values=self.inward(phrases.values))

    def features(self, meanings: Meanings) -> Tensor:
        """The sum of the phrases' states, over the square root of the number of tokens, so that
        evidence adds up. With ``mean``, a long text is scaled as one of `USUAL_LENGTH` tokens."""
        states, phrases = self.read(meanings)
        length = states.shape[1]
        tokens = np.bincount(phrases.slots // length, minlength=len(states)).clip(min=1)
        divisor = np.maximum(tokens**0.5, self.mean * tokens / USUAL_LENGTH**0.5)
        weights = (np.arange(length) < phrases.lengths[:, None]) / divisor[:, None]
        return (torch.as_tensor(weights).to(states)[:, None] @ states).squeeze(1)

    def forward(self, meanings: Meanings) -> Tensor:
        return self.outward(self.features(meanings))

    @torch.no_grad()
    def attention(self, meanings: Meanings, parse: Parse) -> Attention:
        """That between the phrases of one parse, given its meanings."""
        tokens = meanings.tokens
        assert tokens is not None
        phrases: list[list[str]] = [[] for _ in range(max(1, tokens.lengths[0]))]
        words = tokens_of(parse)
        for phrase, position in zip(tokens.phrases, tokens.positions, strict=True):
            phrases[phrase].append(words[position])
        names = [" ".join(phrase) for phrase in phrases]
        layers: list[Tensor] = []
        if len(names) > WINDOW:
            raise FunctorialError(f"attention shows up to {WINDOW} phrases, not {len(names):,}")
        self.read(meanings, layers)
        weights = torch.cat(layers) if layers else torch.eye(len(names))[None, None]
        return Attention(names, weights.cpu().numpy())


class Embeds(Protocol):
    """A functor into sequences, whose words also have vectors outside any sentence."""

    def read_masked(self, parses: Sequence[Parse], holes: Holes) -> tuple[Tokens, Ints]: ...

    def embed(self, words: Sequence[str]) -> Tensor: ...


@saved("MaskFiller")
class MaskFiller(Reader, Filler):
    """Puts a mask token in the hole, and compares its state with the candidates' vectors."""

    def forward(  # type: ignore[override]
        self,
        functor: Embeds,
        parses: Sequence[Parse],
        holes: Holes,
        candidates: Choices,
    ) -> Scores:
        tokens, masks = functor.read_masked(parses, holes)
        states = self.transformer.at(self._phrases(tokens), tokens.phrases[masks])
        queries = self.outward(nn.functional.layer_norm(states, states.shape[1:]))
        by_type = holes_by_type(parses, holes, candidates)
        groups = [by_type[type] for type in candidates]
        order = torch.as_tensor(np.concatenate(groups), device=queries.device)
        asking = queries.index_select(0, order).split(list(map(len, groups)))
        words = functor.embed([box.name for boxes in candidates.values() for box in boxes])
        matrices = words.split([len(boxes) for boxes in candidates.values()])
        scores = map(nn.functional.linear, asking, matrices)
        return dict(zip(candidates, zip(groups, scores, strict=True), strict=True))
