"""The head for a quantum channel."""

import math

import torch
from torch import Tensor, nn

from functorial.core import Meanings
from functorial.core.settings import Configurable
from functorial.saved import saved

GAIN = 4.0  # so that a signal can be sure of its class while it is small, and still adds up


def contrasts(chances: Tensor) -> Tensor:
    """How far each outcome is from even chances, on a scale that a network learns from."""
    return GAIN / 2 * (chances * chances.shape[1] - 1)


@saved("Observable")
class Observable(Configurable):
    """Each output is the mean of a learnt score for each outcome of a measurement.

    That is linear in the outcomes' chances, so shots estimate it without bias. At first one or two
    outputs read the last qubit, and more read random directions among all the qubits.
    """

    learning_rate = 0.003

    def __init__(self, size: int, outputs: int) -> None:
        super().__init__(size=size, outputs=outputs)
        qubits = max(1, int(math.log2(size)))
        signs = 2.0 * (torch.arange(size) >> torch.arange(qubits)[:, None] & 1) - 1  # last first
        if outputs <= 2 or qubits == 1:
            weight = torch.linspace(-1, 1, outputs + (outputs == 1))[-outputs:, None] * signs[0]
        else:
            random = torch.randn(outputs, qubits, generator=torch.Generator().manual_seed(0))
            weight = nn.functional.normalize(random - random.mean(dim=0)) @ signs
        self.weight, self.bias = nn.Parameter(weight), nn.Parameter(torch.zeros(outputs))

    def forward(self, meanings: Meanings) -> Tensor:
        assert meanings.chances is not None
        return GAIN * nn.functional.linear(meanings.chances, self.weight, self.bias)
