"""Refusing a job that cannot fit, before it allocates."""

import psutil
import torch

MAX_TENSOR = 2**31 - 1  # positions within a tensor are 32-bit numbers
_ALWAYS_FITS = 1 << 26  # bytes


def shortfall(numbers: float, itemsize: int, device: torch.device) -> str:
    """Why this many numbers and their gradients do not fit, or nothing if they do."""
    needed = 2 * numbers * itemsize
    if needed < _ALWAYS_FITS:
        return ""
    if device.type == "cuda":
        free = torch.cuda.mem_get_info(device)[1] - torch.cuda.memory_allocated(device)
    else:
        free = psutil.virtual_memory().available
    return f"needs {needed / 1e9:,.3g} GB, and {free / 1e9:.3g} GB is free" if needed > free else ""
