"""Training in bfloat16, where ``torch.set_float32_matmul_precision("medium")`` has allowed it.

Torch then rounds the operands of each product. Keeping them rounded is twice as fast again.
"""

from contextlib import AbstractContextManager, nullcontext

import torch
from torch import Tensor
from torch.nn.functional import pad


def _allowed() -> bool:
    return torch.get_float32_matmul_precision() == "medium"


def halved(device: torch.device) -> AbstractContextManager[object]:
    """A context in which products are in bfloat16, if that is allowed."""
    return torch.autocast(device.type, torch.bfloat16) if _allowed() else nullcontext()


def half(values: Tensor) -> Tensor:
    """The values in bfloat16, if that is allowed."""
    return values.bfloat16() if _allowed() else values


def affine(biases: Tensor, rows: Tensor, matrix: Tensor) -> Tensor:
    """``biases + rows @ matrix``, for any number of rows.

    A CPU compiles a bfloat16 product anew for each shape, so there the rows are rounded up.
    """
    count = len(rows)
    if rows.dtype != torch.bfloat16 or not rows.is_cpu:
        return biases.addmm(rows, matrix)
    step = 1 << max(4, count.bit_length() - 4)
    return biases + (pad(rows, (0, 0, 0, -count % step)) @ matrix)[:count]
