"""NumPy arrays that follow tensors to their precision and device."""

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor


class Constants:
    """Real, complex or whole arrays, each converted once for a precision and device."""

    def __init__(self, *arrays: NDArray[np.generic]) -> None:
        self.arrays = arrays
        self._copies: dict[tuple[torch.dtype, torch.device], list[Tensor]] = {}

    def like(self, real: Tensor) -> list[Tensor]:
        key = real.dtype, real.device
        if key not in self._copies:
            dtypes = {"f": real.dtype, "c": real.dtype.to_complex(), "i": torch.int64}
            with torch.inference_mode(False):
                self._copies[key] = [
                    torch.tensor(array, dtype=dtypes[array.dtype.kind], device=real.device)
                    for array in self.arrays
                ]
        return self._copies[key]
