"""Multi-head self-attention, on torch's fused kernel."""

import math

import torch
from torch import Tensor, nn
from torch.nn.functional import scaled_dot_product_attention

from functorial.errors import FunctorialError, check_count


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
        self, x: Tensor, key_padding_mask: Tensor | None = None, attn_mask: Tensor | None = None
    ) -> Tensor:
        queries, keys, values, scale = self._heads(x)
        bias = _bias(key_padding_mask, attn_mask, x)
        narrower = self.head_size - keys.shape[-1]
        if narrower > 0 and not (bias is not None and bias.requires_grad):
            # The fused kernel wants one size; it cannot train a bias, so then it is not used.
            queries, keys = (nn.functional.pad(side, (0, narrower)) for side in (queries, keys))
        mixed = scaled_dot_product_attention(queries, keys, values, bias, scale=scale)
        return self.outward(mixed.transpose(1, 2).flatten(2))

    def weights(
        self, x: Tensor, key_padding_mask: Tensor | None = None, attn_mask: Tensor | None = None
    ) -> Tensor:
        """[batch, heads, length, length]: how much each position attends to each other."""
        queries, keys, _, scale = self._heads(x)
        bias = _bias(key_padding_mask, attn_mask, x)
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


def _bias(padding: Tensor | None, mask: Tensor | None, like: Tensor) -> Tensor | None:
    masks = [] if mask is None else [mask]
    masks += [] if padding is None else [padding[:, None, None, :]]
    biases = [
        like.new_zeros(m.shape).masked_fill_(m, -math.inf) if m.dtype == torch.bool else m
        for m in masks
    ]
    return sum(biases[1:], biases[0]) if biases else None
