"""The Transformer that reads a sequence of phrases."""

from collections.abc import Callable, Iterable
from typing import cast

import numpy as np
import torch
from torch import Tensor, nn

from functorial.core import noise
from functorial.core.attention import Nearness, SelfAttention
from functorial.core.meanings import Phrases
from functorial.core.plan import Ints
from functorial.core.randomness import seeded
from functorial.core.settings import Configurable, refuse_unused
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
        circuit: Callable[..., None] | None = None,
    ) -> None:
        check_choice("attention", attention, ("dot", "quantum"))
        check_choice("positions", positions, ("none", "sum", "concat", "relative"))
        check_chance("dropout", dropout)
        width, heads = check_count("width", width), check_count("heads", heads)
        layers = check_count("layers", layers, least=0)
        if attention == "dot":
            quantum = {"measured": measured, "score": score, "circuit": circuit}
            refuse_unused(Transformer, "with attention='dot'", **quantum)
        if not layers:
            refuse_unused(Transformer, "with no layers", attention=attention)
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
            self.layers = nn.ModuleList(_Layer(attend(), width) for _ in range(layers))
            self.join = nn.Linear(2 * width, width) if positions == "concat" else None
        # Each head starts by preferring near phrases, some more than others.
        distances = torch.arange(-REACH, REACH + 1).abs()
        nearness = -distances * 0.5 ** torch.arange(heads)[:, None]
        self.nearness = nn.Parameter(nearness) if positions == "relative" else None

    def forward(self, phrases: Phrases, attention: list[Tensor] | None = None) -> Tensor:
        """[batch, length, width]. Each layer's attention weights are appended to ``attention``."""
        x = self._placed(phrases)
        if x.shape[1] <= WINDOW:
            return self._encode(x, phrases.lengths, phrases.keys, attention)
        return torch.cat(
            [
                self._window(
                    x[:, start : start + WINDOW], phrases.lengths - start, phrases.keys + start
                )
                for start in range(0, x.shape[1], WINDOW)
            ],
            dim=1,
        )

    def at(self, phrases: Phrases, places: Ints) -> Tensor:
        """[batch, width]: the state of one phrase in each row, which is far less work."""
        only = torch.as_tensor(places, device=phrases.values.device)
        if not self.layers or phrases.values.shape[1] > WINDOW:
            return self(phrases).take_along_dim(only.view(-1, 1, 1), dim=1).squeeze(1)
        x = self._placed(phrases)
        return self._encode(x, phrases.lengths, phrases.keys, only=only).squeeze(1)

    def _window(self, x: Tensor, lengths: Ints, keys: Ints) -> Tensor:
        """One window of a long batch. Rows that are the first one there share its result."""
        lengths = lengths.clip(0, WINDOW)
        differs = (x != x[:1]).flatten(1).any(dim=1).cpu().numpy() | (lengths != lengths[0])
        own = (differs | self.training) & (lengths > 0)
        own[0] = True
        rows, places = np.flatnonzero(own), np.where(own, own.cumsum() - 1, 0)
        states = self._encode(x[torch.as_tensor(rows, device=x.device)], lengths[rows], keys[rows])
        return states.index_select(0, torch.as_tensor(places, device=x.device))

    def _encode(
        self,
        x: Tensor,
        lengths: Ints,
        keys: Ints,
        attention: list[Tensor] | None = None,
        only: Tensor | None = None,
    ) -> Tensor:
        places = np.arange(x.shape[1])
        # The first place is always attended to, or an empty row would give NaN.
        blank = places >= lengths.clip(min=1)[:, None]
        padding = torch.as_tensor(blank, device=x.device) if blank.any() else None
        nearness = None if self.nearness is None else Nearness(self.nearness)

        def drop(values: Tensor) -> Tensor:
            chance = self.dropout if self.training else 0
            return noise.dropout(values, keys[:, None] + places[: values.shape[1]], chance)

        for layer in cast(Iterable[_Layer], self.layers):
            if attention is not None:
                attention.append(layer.weights(x, padding, nearness))
            x = layer(x, padding, nearness, drop, only if layer is self.layers[-1] else None)
        return x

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
        padding: Tensor | None,
        nearness: Nearness | None,
        drop: Callable[[Tensor], Tensor],
        only: Tensor | None,
    ) -> Tensor:
        """The states of all places, or of ``only`` one in each row."""
        attended = self.attention(self.norm(x), padding, nearness, only)
        if only is not None:
            x = x.take_along_dim(only.view(-1, 1, 1), dim=1)
        x = x + drop(attended)
        return x + drop(self.network(x))

    def weights(self, x: Tensor, padding: Tensor | None, nearness: Nearness | None) -> Tensor:
        return self.attention.weights(self.norm(x), padding, nearness)
