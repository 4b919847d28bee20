"""The Transformer that reads a sequence of phrases."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from functorial.core import noise
from functorial.core.attention import SelfAttention
from functorial.core.meanings import Phrases
from functorial.core.randomness import seeded
from functorial.core.settings import Configurable
from functorial.errors import check_chance, check_choice, check_count
from functorial.saved import saved

EPSILON = 0.05  # of the norms: so large that a rare word's small vector is not blown up
WINDOW = 512  # phrases that attend to each other, so that a long text takes linear time
REACH = 16  # phrases further apart than this have the same relative position
POSITION_SIZE = 0.05  # of an entry of a position's vector, which should not drown a word's


@saved("Transformer")
class Transformer(Configurable):
    """A pre-norm encoder, the backend of a `PhraseFunctor`. Its first weights are always the same.

    Args:
        attention: "dot" or "quantum".
        positions: "none"; "sum", which adds sinusoids to the tokens before they are summed;
            "concat", which puts them beside the tokens; or "relative", a learnt bias on the
            attention between phrases.
        width: The size of its vectors; the functor's are projected if they differ.
        dropout: The chance of dropping a token, and an entry of a layer's output.
        measured, score, circuit: For quantum attention; see `QuantumSelfAttention`.
    """

    learning_rate = 1e-3

    def __init__(
        self,
        attention: str = "dot",
        *,
        positions: str = "relative",
        width: int = 64,
        layers: int = 1,
        heads: int = 4,
        dropout: float = 0.2,
        measured: int = 1,
        score: str = "gaussian",
        circuit: Any = None,
    ) -> None:
        check_choice("attention", attention, ("dot", "quantum"))
        check_choice("positions", positions, ("none", "sum", "concat", "relative"))
        check_chance("dropout", dropout)
        super().__init__(
            attention=attention, positions=positions, width=width, layers=layers, heads=heads,
            dropout=dropout, measured=measured, score=score, circuit=circuit,
        )  # fmt: skip
        self.width, self.positions, self.dropout = width, positions, dropout

        def attend() -> SelfAttention:
            if attention == "dot":
                return SelfAttention(width, heads)
            from functorial.quantum.attention import QuantumSelfAttention

            return QuantumSelfAttention(width, heads, measured, score, circuit)

        with seeded(0):  # so that an estimator's seed decides its result
            count = check_count("layers", layers, least=0)
            self.layers = nn.ModuleList(_Layer(attend(), width) for _ in range(count))
            self.join = nn.Linear(2 * width, width) if positions == "concat" else None
        # Each head starts by preferring near phrases, some more than others.
        distances = torch.arange(-REACH, REACH + 1).abs()
        nearness = -distances * 0.5 ** torch.arange(heads)[:, None]
        self.nearness = nn.Parameter(nearness) if positions == "relative" else None

    def forward(self, phrases: Phrases, attention: list[Tensor] | None = None) -> Tensor:
        """[batch, length, width]. Each layer's attention weights are appended to ``attention``."""
        x = self._placed(phrases)
        batch, length, width = x.shape
        window = min(length, WINDOW)
        places = np.arange(length + -length % window)
        keys = (phrases.keys[:, None] + places).reshape(-1, window)
        # The first place of a window is always attended to, or an empty one would give NaN.
        blank = (places >= phrases.lengths[:, None]) & (places % window > 0)
        padding = torch.as_tensor(blank.reshape(-1, window), device=x.device)
        if length > window:
            x = nn.functional.pad(x, (0, 0, 0, len(places) - length)).view(-1, window, width)
        bias = None
        if self.nearness is not None and self.layers:
            offsets = (places[:window] - places[:window, None]).clip(-REACH, REACH) + REACH
            bias = self.nearness[:, torch.as_tensor(offsets, device=x.device)]

        def drop(values: Tensor) -> Tensor:
            return noise.dropout(values, keys, self.dropout if self.training else 0)

        for layer in self.layers:
            x = layer(x, padding, bias, drop, attention)
        return x.view(batch, -1, width)[:, :length] if length > window else x

    def _placed(self, phrases: Phrases) -> Tensor:
        """The phrases with their tokens' absolute positions, which sum as the tokens do."""
        x = phrases.values
        if self.positions in ("none", "relative"):
            return x
        channels = torch.arange(self.width, device=x.device)
        steps = torch.arange(phrases.positions.max(initial=0) + 1, device=x.device)[:, None]
        waves = (
            steps * 1e-4 ** (channels // 2 * 2 / self.width) + channels % 2 * torch.pi / 2
        ).sin()
        slots, positions = (
            torch.as_tensor(i, device=x.device) for i in (phrases.slots, phrases.positions)
        )
        sums = (
            torch.zeros_like(x)
            .flatten(0, 1)
            .index_add_(0, slots, POSITION_SIZE * waves[positions].to(x))
        )
        sums = sums.view_as(x)
        return x + sums if self.join is None else self.join(torch.cat([x, sums], dim=-1))


class _Layer(nn.Module):
    """Attention and a feed-forward network, which both start by adding nothing."""

    def __init__(self, attention: SelfAttention, width: int) -> None:
        super().__init__()
        self.attention, self.norm = attention, nn.LayerNorm(width, EPSILON)
        last = nn.Linear(2 * width, width)
        self.network = nn.Sequential(
            nn.LayerNorm(width, EPSILON), nn.Linear(width, 2 * width), nn.ReLU(), last
        )
        for parameter in (*attention.outward.parameters(), *last.parameters()):
            nn.init.zeros_(parameter)

    def forward(
        self,
        x: Tensor,
        padding: Tensor,
        bias: Tensor | None,
        drop: Callable[[Tensor], Tensor],
        weights: list[Tensor] | None,
    ) -> Tensor:
        normed = self.norm(x)
        if weights is not None:
            weights.append(self.attention.weights(normed, padding, bias))
        x = x + drop(self.attention(normed, padding, bias))
        return x + drop(self.network(x))
