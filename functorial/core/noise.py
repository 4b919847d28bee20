"""Training noise that depends on what it is added to, and not on the rest of the batch.

A row's noise is looked up in a fixed pool, by the row's key and one draw from torch's generator.
So processes that share a batch and a seed add the noise that a single one would. It is also
several times faster than drawing every number.
"""

from functools import lru_cache
from statistics import NormalDist

import torch
from torch import Tensor

from functorial.core.plan import Ints

POOL = 8191  # rows; a prime


@lru_cache(maxsize=16)
def _pool(width: int, dtype: torch.dtype, device: torch.device) -> Tensor:
    pool = torch.randn(POOL, width, generator=torch.Generator().manual_seed(width))
    return pool.to(device, dtype)


def draw() -> int:
    """A number from torch's generator, to choose this step's noise with."""
    return int(torch.randint(POOL * (POOL - 1), ()))


def gaussian(keys: Ints, like: Tensor, choice: int) -> Tensor:
    """A row of standard normal noise for each key, in the shape of ``like``."""
    slope, shift = divmod(choice, POOL)
    rows = (keys % POOL * (slope + 1) + keys // POOL % POOL * (shift + 1) + shift) % POOL
    pool = _pool(like.shape[-1], like.dtype, like.device)
    return pool.index_select(0, torch.as_tensor(rows.ravel(), device=like.device)).view_as(like)


def dropout(values: Tensor, keys: Ints, chance: float, whole_rows: bool = False) -> Tensor:
    """Zero each entry, or each row, with this chance, and scale up the rest."""
    if not chance:
        return values
    noise = gaussian(keys, values[..., :1] if whole_rows else values, draw())
    return values * (noise.gt_(NormalDist().inv_cdf(chance)).div_(1 - chance))
