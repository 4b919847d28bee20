"""Gathering runs of a matrix's rows, with a gradient that costs little more than those rows."""

import mmap
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.autograd.function import once_differentiable

from functorial.core import ragged
from functorial.core.plan import Ints
from functorial.jit import kernel

MISSING = -1
LARGE_BLOCK = 1 << 24  # bytes
MANY = 1000  # rows; torch gathers fewer as quickly, and a small job need not start Numba


def worth_compiling(matrix: Tensor, rows: int = 0) -> bool:
    """Whether `Spans` can gather so many rows, and is the faster way."""
    can = matrix.is_cpu and matrix.dtype in (torch.float32, torch.float64)
    large_gradient = matrix.nbytes > LARGE_BLOCK and torch.is_grad_enabled()
    return can and (large_gradient or rows >= MANY)


def gather(matrix: Tensor, firsts: Ints, counts: Ints) -> Tensor:
    """``counts`` rows from each of ``firsts``, end to end.

    >>> gather(torch.arange(4.0)[:, None], np.array([2, 0]), np.array([2, 1])).flatten()
    tensor([2., 3., 0.])
    """
    if worth_compiling(matrix, counts.sum()):
        return Spans.apply(matrix, firsts, counts)
    rows = torch.as_tensor(ragged.ranges(firsts, counts), device=matrix.device)
    return matrix.index_select(0, rows)


class Spans(torch.autograd.Function):
    """`gather` as a compiled loop, which gives zeros for a `MISSING` first.

    The gradient is an ordinary dense one. A large one costs only the pages that are written to,
    since the system zeroes a fresh page of memory when it is first used.
    """

    @staticmethod
    def forward(ctx: Any, matrix: Tensor, firsts: Ints, counts: Ints) -> Tensor:
        ctx.spans = [matrix.shape[1] * rows for rows in (firsts, ragged.starts(counts), counts)]
        ctx.shape = matrix.shape
        sources, places, sizes = ctx.spans
        result = matrix.new_empty(int(counts.sum()), matrix.shape[1])
        _set_to_sums(_flat(result), places, _flat(matrix), sources, sizes)
        return result

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, None, None]:
        sources, places, sizes = ctx.spans
        if (size := ctx.shape.numel() * grad.itemsize) > LARGE_BLOCK:
            pages = mmap.mmap(-1, size, access=mmap.ACCESS_COPY)
            result = torch.frombuffer(pages, dtype=grad.dtype).view(ctx.shape)
        else:
            result = grad.new_zeros(ctx.shape)
        _set_to_sums(_flat(result), sources, _flat(grad), places, sizes)
        return result, None, None


def _flat(tensor: Tensor) -> NDArray[np.floating]:
    return tensor.numpy(force=True).ravel()


@kernel
def _set_to_sums(
    target: NDArray[np.floating],
    places: Ints,
    source: NDArray[np.floating],
    sources: Ints,
    sizes: Ints,
) -> None:
    """Make each run of the target the sum of the source's runs that are sent to it. A run that
    starts below 0 does not exist."""
    for run in range(len(sizes)):  # a fresh page that is read before it is written is set up twice
        if places[run] >= 0:
            target[places[run] : places[run] + sizes[run]] = 0
    for run in range(len(sizes)):
        if places[run] >= 0 and sources[run] >= 0:
            place, start = np.uintp(places[run]), np.uintp(sources[run])
            for i in range(np.uintp(sizes[run])):
                target[place + i] += source[start + i]
