"""The meanings of post-selected circuits that have no amplitudes."""

import torch
from torch import Tensor
from torch.nn.functional import normalize

from functorial.core.meanings import FLOOR, Meanings


class Frequencies(Meanings):
    """The share of all the shots that survive with each outcome; for a scalar, its square.

    Each outcome is granted half a shot more. So a row with few survivors is near to undecided,
    and training has a reason to keep them many. Phases are unknown, so rows are compared without.
    """

    def __init__(self, frequencies: Tensor, shots: int | None) -> None:
        weights = frequencies + (0.5 / shots if shots else FLOOR**2)
        self.log_weights = weights.log()
        super().__init__(normalize(weights, p=1, eps=0) if weights.shape[1] > 1 else frequencies)


class Densities(Meanings):
    """Density matrices near 1 in size, each times the exponential of its log scale."""

    def __init__(self, scaled: Tensor, log_scale: Tensor) -> None:
        weights = scaled.diagonal(dim1=1, dim2=2).real.clamp(min=0) + FLOOR**2
        traces = weights.sum(dim=1, keepdim=True)
        super().__init__(weights / traces)
        self.log_weights = weights.log() + log_scale[:, None].to(weights)
        self._entries = scaled.flatten(1) / traces

    @property
    def directions(self) -> Tensor:
        return normalize(torch.view_as_real(self._entries).flatten(1))

    def overlap(self, other: Meanings) -> Tensor:
        """[rows]: Tr(ρσ) of the normalised states."""
        assert isinstance(other, Densities)
        return torch.linalg.vecdot(self._entries, other._entries).real
