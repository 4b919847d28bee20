"""The network that joins a head and a dependent."""

import torch
from torch import Tensor, nn
from torch.nn.functional import rms_norm

from functorial.core.plan import Ints
from functorial.core.precision import affine
from functorial.neural.compiled import Trees

OPEN = 1.2  # where gates start, before their tanh
UPDATE = 0.1  # the scale of what a box adds of its own
FLOOR = 0.05  # added to a state's mean square, so that a faint one is not blown up
MOST_COMPILED = 1 << 15  # weights; past this, products of whole levels are faster


class Cell(nn.Module):
    """One network for all relations, each of which shifts its biases by a *code*.

    With a head ``H`` and a dependent ``D``, each of which the hidden layer sees at unit size::

        a, c, u = B(relu(A[H, D] + code)) + code
        H' = tanh(OPEN + a) H + tanh(OPEN + c) D + UPDATE u

    ``a`` and ``c`` have a gate for each of ``gates`` bands of a state's entries, and there is no
    ``u`` without ``update``. ``B`` and the codes start at zero, so training starts from a weighted
    bag of words. The gates are bounded, so a state grows no faster than its phrase, and they are
    signed, so "not" can turn one round.
    """

    def __init__(self, dim: int, hidden: int, gates: int, update: bool) -> None:
        super().__init__()
        self.dim, self.hidden, self.gates = dim, hidden, gates
        self.learning_rate = min(0.006, max(0.001, 0.2 / hidden))  # wider layers take shorter steps
        outputs = 2 * gates + (dim if update else 0)
        self.code_size = hidden + outputs
        self.inward = nn.Parameter(torch.randn(hidden, 2 * dim) / (2 * dim) ** 0.5)
        self.outward = nn.Parameter(torch.zeros(hidden, outputs))

    def forward(self, pairs: Tensor, codes: Tensor) -> Tensor:
        """[boxes, dim], from [boxes, 2, dim] heads and dependents and their boxes' codes."""
        inner, outer = codes.split([self.hidden, self.outward.shape[1]], dim=1)
        seen = rms_norm(pairs, [self.dim], eps=FLOOR).flatten(1)
        outer = affine(outer, affine(inner, seen, self.inward.T).relu(), self.outward)
        gates, update = outer.split([2 * self.gates, outer.shape[1] - 2 * self.gates], dim=1)
        gates = (gates + OPEN).tanh().view(-1, 2, self.gates, 1)
        joined = (gates * pairs.unflatten(2, (self.gates, -1))).sum(dim=1).flatten(1)
        return joined.add(update, alpha=UPDATE) if update.shape[1] else joined

    def can_compile(self, leaves: Tensor) -> bool:
        """Whether `along` can run it from these leaves, and is the faster way."""
        small = self.inward.numel() + self.outward.numel() <= MOST_COMPILED
        return small and leaves.is_cpu and leaves.dtype in (torch.float32, torch.float64)

    def along(self, leaves: Tensor, codes: Tensor, steps: Ints) -> Tensor:
        """[wires, dim]: the cell at every box of some trees. `Trees` describes the steps."""
        shift, scale = codes.new_zeros(self.code_size), codes.new_ones(self.code_size)
        first_update = self.hidden + 2 * self.gates
        shift[self.hidden : first_update], scale[first_update:] = OPEN, UPDATE
        biases, outward = codes * scale + shift, self.outward * scale[self.hidden :]
        return Trees.apply(leaves, biases, self.inward, outward, steps, self.gates, FLOOR)
