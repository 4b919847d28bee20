"""Multi-head self-attention, on torch's fused kernel."""

import math
from functools import partial
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import scaled_dot_product_attention
from torch.utils.checkpoint import checkpoint

from functorial.errors import FunctorialError, check_count

BLOCK = 128  # queries whose scores are held at once


class Nearness(NamedTuple):
    """A bias on attention by relative position, which takes memory linear in the length."""

    table: Tensor
    """[heads, 2 * reach + 1]: by the key's place minus the query's, cut off at the reach."""

    def bias(self, places: Tensor, length: int) -> Tensor:
        """[rows, heads, queries, length], for queries at these [rows, queries] places."""
        reach = self.table.shape[1] // 2
        offsets = torch.arange(length, device=places.device) - places[..., None]
        columns = offsets.clamp(-reach, reach) + reach
        return (
            self.table.index_select(1, columns.flatten()).view(-1, *columns.shape).transpose(0, 1)
        )


class SelfAttention(nn.Module):
    """Dot-product attention over [batch, length, width]. A subclass changes only `compare`.

    Masks follow ``torch.nn.MultiheadAttention``: True blocks, and a float is added to the scores.
    """

    def __init__(self, width: int, heads: int = 1) -> None:
        super().__init__()
        if check_count("width", width) % check_count("heads", heads):
            raise FunctorialError(f"a width of {width} does not divide among {heads} heads")
        self.heads, self.head_size = heads, width // heads
        self.inward, self.outward = nn.Linear(width, 3 * width), nn.Linear(width, width)

    def compare(self, pair: Tensor) -> tuple[Tensor, Tensor, float]:
        """From [batch, length, 2, heads, size] queries and keys to two [batch, length, heads, size]
        tensors whose dot products, times the returned scale, are the scores."""
        queries, keys = pair.unbind(dim=2)
        return queries, keys, self.head_size**-0.5

    def forward(
        self,
        x: Tensor,
        key_padding_mask: Tensor | None = None,
        attn_mask: Tensor | Nearness | None = None,
        only: Tensor | None = None,
    ) -> Tensor:
        """[batch, length, width]; or, for ``only`` one position in each row, [batch, 1, width]."""
        queries, keys, values, scale = self._heads(x)
        narrower = self.head_size - keys.shape[-1]
        if narrower > 0:  # the fused kernel wants one size
            queries, keys = (nn.functional.pad(side, (0, narrower)) for side in (queries, keys))

        def attend(asking: Tensor, places: Tensor) -> Tensor:
            bias = _bias(key_padding_mask, attn_mask, places, x)
            return scaled_dot_product_attention(asking, keys, values, bias, scale=scale)

        places = torch.arange(x.shape[1], device=x.device)[None]
        if only is not None:
            mixed = attend(queries.take_along_dim(only.view(-1, 1, 1, 1), dim=2), only[:, None])
        elif isinstance(attn_mask, Nearness) and x.shape[1] > BLOCK:
            # Torch's kernel keeps every score when a bias trains, so each block is computed twice.
            blocks = zip(queries.split(BLOCK, dim=2), places.split(BLOCK, dim=1), strict=True)
            again = partial(checkpoint, use_reentrant=False, preserve_rng_state=False)
            mixed = torch.cat([again(attend, *block) for block in blocks], dim=2)
        else:
            mixed = attend(queries, places)
        return self.outward(mixed.transpose(1, 2).flatten(2))

    def weights(
        self,
        x: Tensor,
        key_padding_mask: Tensor | None = None,
        attn_mask: Tensor | Nearness | None = None,
    ) -> Tensor:
        """[batch, heads, length, length]: how much each position attends to each other."""
        queries, keys, _, scale = self._heads(x)
        places = torch.arange(x.shape[1], device=x.device)[None]
        bias = _bias(key_padding_mask, attn_mask, places, x)
        return (scale * queries @ keys.mT + (0 if bias is None else bias)).softmax(dim=-1)

    def _heads(self, x: Tensor) -> tuple[Tensor, Tensor, Tensor, float]:
        projected = self.inward(x).unflatten(-1, (3, self.heads, self.head_size))
        pair, values = projected.split([2, 1], dim=2)
        queries, keys, scale = self.compare(pair)
        return (
            queries.transpose(1, 2),
            keys.transpose(1, 2),
            values.squeeze(2).transpose(1, 2),
            scale,
        )


def _bias(
    padding: Tensor | None, mask: Tensor | Nearness | None, places: Tensor, x: Tensor
) -> Tensor | None:
    """What the masks add to the scores of the queries at these [1 or batch, queries] places."""
    masks = [] if padding is None else [padding[:, None, None, :]]
    if mask is not None:
        masks.append(mask.bias(places, x.shape[1]) if isinstance(mask, Nearness) else mask)
    biases = [
        x.new_zeros(m.shape).masked_fill_(m, -math.inf) if m.dtype == torch.bool else m
        for m in masks
    ]
    return sum(biases[1:], biases[0]) if biases else None
