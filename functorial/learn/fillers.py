"""Fillers: the heads that score each candidate word in a hole."""

import torch
from torch import Tensor

from functorial.core.plan import Ints


def pool(values: Tensor, owners: Ints, count: int) -> Tensor:
    """For each of ``count`` owners, the logarithm of the summed exponentials of its values."""
    index, zeros = torch.as_tensor(owners, device=values.device), values.new_zeros(count)
    peaks = zeros.scatter_reduce(0, index, values.detach(), "amax", include_self=False)
    peaks = peaks.nan_to_num(neginf=0)
    return peaks + zeros.index_add(0, index, (values - peaks[index]).exp()).log()
