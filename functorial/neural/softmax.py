"""A distribution over many words, of which scoring one does not need all the others."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from functorial.syntax.process import Ints

BAND = 2048  # words


class BandedSoftmax(nn.Module):
    """P(word) = P(its band) P(word | its band), for bands of words in the order of their numbers.

    >>> softmax, state = BandedSoftmax(dim=2, words=5000), torch.ones(1, 2)
    >>> round(softmax(state).exp().sum().item(), 4)
    1.0
    """

    def __init__(self, dim: int, words: int) -> None:
        super().__init__()
        sizes = [min(BAND, words - first) for first in range(0, words, BAND)]
        self.choice = nn.Linear(dim, len(sizes))
        self.bands = nn.ModuleList(nn.Linear(dim, size) for size in sizes)

    @torch.no_grad()
    def start(self, vectors: Tensor, counts: Tensor) -> None:
        """Start from a vector for each word, and with biases that give its share of the counts."""
        parts = zip(self.bands, vectors.split(BAND), counts.split(BAND), strict=True)
        for number, (band, own_vectors, own_counts) in enumerate(parts):
            weight, bias = band.parameters()
            weight.copy_(own_vectors)
            bias.copy_(own_counts.log())
            self.choice.bias[number] = own_counts.sum().log()

    def forward(self, states: Tensor) -> Tensor:
        """[states, words]: the log-probability of every word."""
        of_bands = self.choice(states).log_softmax(dim=1).split(1, dim=1)
        pairs = zip(self.bands, of_bands, strict=True)
        return torch.cat([band(states).log_softmax(dim=1) + log for band, log in pairs], dim=1)

    def of(self, states: Tensor, words: Ints) -> Tensor:
        """[states]: the log-probability of one word each."""
        bands, places = np.divmod(words, BAND)
        logs = log_chances(self.choice(states), bands)
        for number in np.unique(bands).tolist():
            rows = np.flatnonzero(bands == number)
            index = torch.as_tensor(rows, device=states.device)
            scores = self.bands[number](states.index_select(0, index))
            logs = logs.index_add(0, index, log_chances(scores, places[rows]))
        return logs


def log_chances(scores: Tensor, columns: Ints) -> Tensor:
    """[rows]: the log-softmax of each row, at its own column."""
    return -cross_entropy(scores, torch.as_tensor(columns, device=scores.device), reduction="none")
