"""The heads that compare the texts of a row."""

import math

import numpy as np
import torch
from torch import Tensor, nn

from functorial.core import Meanings, Tokens, noise
from functorial.core.settings import Configurable
from functorial.learn.heads.observable import contrasts
from functorial.learn.heads.single import log_features
from functorial.phrase.reading import Reader
from functorial.saved import saved

WIDTH = 128
DROPOUT = 0.1
MOST_ALIGNED = 512  # phrases at the start of a text, so that memory is linear in its length


@saved("Overlap")
class Overlap(Configurable):
    """An affine map of the overlap of the first text with each other: a cosine or a fidelity."""

    learning_rate = 0.03

    def __init__(self, texts: int, outputs: int) -> None:
        super().__init__(texts=texts, outputs=outputs)
        self.linear = nn.Linear(texts - 1, outputs)
        rising = torch.linspace(-1, 1, outputs) if outputs > 1 else torch.ones(1)
        self.linear.weight.detach()[:] = rising[:, None]
        nn.init.zeros_(self.linear.bias)

    def forward(self, first: Meanings, *others: Meanings) -> Tensor:
        return self.linear(torch.stack([first.overlap(other) for other in others], dim=1))


@saved("Comparison")
class Comparison(Configurable):
    """A small network on how the first text compares with each other one.

    It sees the product and the difference of their vectors, their overlap and, where the functor
    has vectors of ``token_size`` for tokens, the `Alignment` of those.
    """

    learning_rate = 0.001

    def __init__(
        self, size: int, texts: int, outputs: int, token_size: int = 0, reader: Reader | None = None
    ) -> None:
        super().__init__(
            size=size, texts=texts, outputs=outputs, token_size=token_size, reader=reader
        )
        self.reader = reader
        self.alignment = Alignment(token_size) if token_size else None
        clues = 4 * size + 1 + (4 * WIDTH if token_size else 0)
        self.hidden, self.outward = nn.Linear((texts - 1) * clues, WIDTH), nn.Linear(WIDTH, outputs)

    def features(self, meanings: Meanings) -> Tensor:
        """The vector by which a text is compared."""
        if self.reader is not None:
            return self.reader(meanings)
        if meanings.chances is not None:
            return contrasts(meanings.chances)
        return meanings.features if meanings.log_weights is None else log_features(meanings)

    def forward(self, first: Meanings, *others: Meanings) -> Tensor:
        clues, a = [], self.features(first)
        for other in others:
            b = self.features(other)
            clues += [a * b, (a - b).abs(), a, b, first.overlap(other)[:, None]]
            if self.alignment is not None:
                clues.append(self.alignment(first.tokens, other.tokens))
        return self.outward(self.hidden(torch.cat(clues, dim=1)).relu())


class Alignment(nn.Module):
    """Sets each phrase of a text beside a mixture of the other text's nearest ones, and pools
    how they differ: the attend-and-compare step of Parikh et al. (2016)."""

    def __init__(self, size: int) -> None:
        super().__init__()
        self.log_sharpness = nn.Parameter(torch.tensor(math.log(10.0)))
        self.compare = nn.Linear(3 * size + 1, WIDTH)

    def forward(self, these: Tokens, those: Tokens) -> Tensor:
        """[rows, 4 * WIDTH]: the mean and the largest difference, from each side."""
        (a, in_a), (b, in_b) = _sequences(these), _sequences(those)
        cosines = nn.functional.normalize(a, dim=2) @ nn.functional.normalize(b, dim=2).mT
        forth = self._differences(a, in_a, b, in_b, cosines, these)
        back = self._differences(b, in_b, a, in_a, cosines.mT, those)
        return torch.cat([*forth, *back], dim=1)

    def _differences(
        self, a: Tensor, in_a: Tensor, b: Tensor, in_b: Tensor, cosines: Tensor, tokens: Tokens
    ) -> tuple[Tensor, Tensor]:
        scores = (self.log_sharpness.exp() * cosines).masked_fill(~in_b[:, None], -math.inf)
        attention = scores.softmax(dim=2)
        matched, nearness = attention @ b, (attention * cosines).sum(dim=2, keepdim=True)
        compared = self.compare(torch.cat([a, a - matched, a * matched, nearness], dim=2)).relu()
        keys = tokens.keys[:, None] + np.arange(a.shape[1])
        compared = noise.dropout(compared, keys, DROPOUT if self.training else 0) * in_a[..., None]
        return compared.sum(dim=1) / in_a.sum(dim=1, keepdim=True), compared.amax(dim=1)


def _sequences(tokens: Tokens) -> tuple[Tensor, Tensor]:
    """[rows, length, size] phrases, and which of them are there; an empty text has a zero."""
    values = tokens.padded().values[:, :MOST_ALIGNED]
    present = np.arange(values.shape[1]) < tokens.lengths.clip(min=1)[:, None]
    return values, torch.as_tensor(present, device=values.device)
