"""The network that joins a head and a dependent."""

import torch
from torch import Tensor, nn

OPEN = 1.2  # where gates start, before their tanh
UPDATE = 0.5  # the most that one box adds to an entry


class Cell(nn.Module):
    """One network for all relations, each of which shifts its biases by a *code*.

    With a head ``H`` and a dependent ``D``::

        a, c, u = B(relu(A(tanh [H, D]) + code)) + code
        H' = H tanh(OPEN + a) + D tanh(OPEN + c) + UPDATE tanh(u)

    ``B`` and the codes start at zero, so training starts from a weighted bag of words. The gates
    are bounded, so a state grows no faster than its phrase, and signed, so "not" can turn one.
    """

    learning_rate = 0.001

    def __init__(self, dim: int, hidden: int) -> None:
        super().__init__()
        self.dim, self.hidden = dim, hidden
        self.code_size = hidden + 3 * dim
        self.inward = nn.Parameter(torch.randn(2 * dim, hidden) / (2 * dim) ** 0.5)
        self.outward = nn.Parameter(torch.zeros(hidden, 3 * dim))

    def forward(self, pairs: Tensor, codes: Tensor) -> Tensor:
        """[boxes, dim], from [boxes, 2, dim] heads and dependents and their boxes' codes."""
        inner, outer = codes.split([self.hidden, 3 * self.dim], dim=1)
        hidden = inner.addmm(pairs.flatten(1).tanh(), self.inward).relu()
        gates, update = outer.addmm(hidden, self.outward).split([2 * self.dim, self.dim], dim=1)
        kept = pairs * (gates + OPEN).tanh().view_as(pairs)
        return kept.sum(dim=1).add(update.tanh(), alpha=UPDATE)
