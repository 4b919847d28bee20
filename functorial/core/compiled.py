"""The executor for small tensors on a CPU: a compiled loop over the steps."""

import math

import numpy as np
from numpy.typing import NDArray
from torch import Tensor

from functorial.core.plan import Ints
from functorial.core.program import Program
from functorial.jit import kernel, subroutine

Memory = NDArray[np.inexact]
Loop = tuple[int, int, int, int]

LONG = 16  # a contiguous loop of this length is worth vectorising
DRIFT = 2.0**10  # a tensor is rescaled when its peak is further than this factor from 1
_FAST = {"reassoc", "contract", "nsz"}


def forward(program: Program, starts: Ints, memory: Tensor) -> tuple[Ints, Ints]:
    """Fill the memory. Returns the power of two that was taken out of each tensor, and the sum
    of those that were taken out of it and of all that it was made from."""
    shifts, exponents = np.zeros((2, len(starts)), np.int64)
    _forward(memory.numpy(), starts, *_arrays(program), shifts, exponents)
    return shifts, exponents


def backward(program: Program, starts: Ints, memory: Tensor, shifts: Ints, grads: Tensor) -> None:
    """Carry the derivatives of the results, which ``grads`` holds, back to the inputs."""
    _backward(memory.numpy(), starts, *_arrays(program), shifts, grads.numpy())


def _arrays(program: Program) -> tuple[Ints, Ints, Ints, Ints]:
    return program.sizes, program.operands, program.nests, program.loops


@kernel
def _forward(
    memory: Memory, starts: Ints, sizes: Ints, operands: Ints, nests: Ints, loops: Ints,
    shifts: Ints, exponents: Ints,
) -> None:  # fmt: skip
    inputs = len(sizes) - len(operands)
    for out in range(len(sizes)):
        step = out - inputs
        if step >= 0:
            a, b = operands[step, 0], operands[step, 1]
            first, count = nests[step, 0], nests[step, 1]
            _run(memory, starts[out], memory, starts[a], starts[b], loops, first, count, 1, 2, 3)
            exponents[out] = exponents[a] + exponents[b]
        if _has_drifted(memory, starts[out], sizes[out]):
            peak = 0.0
            for i in range(starts[out], starts[out] + sizes[out]):
                peak = max(peak, abs(memory[i].real), abs(memory[i].imag))
            shifts[out] = max(math.frexp(peak)[1], -1000)
            exponents[out] += shifts[out]
            _shift(memory, starts[out], sizes[out], shifts[out])


@kernel
def _backward(
    memory: Memory, starts: Ints, sizes: Ints, operands: Ints, nests: Ints, loops: Ints,
    shifts: Ints, grads: Memory,
) -> None:  # fmt: skip
    inputs = len(sizes) - len(operands)
    for out in range(len(sizes) - 1, -1, -1):
        if shifts[out]:
            _shift(grads, starts[out], sizes[out], shifts[out])
        step = out - inputs
        if step >= 0:
            a, b = operands[step, 0], operands[step, 1]
            first, count = nests[step, 0], nests[step, 1]
            _run(grads, starts[a], memory, starts[out], starts[b], loops, first, count, 2, 1, 3)
            _run(grads, starts[b], memory, starts[out], starts[a], loops, first, count, 3, 1, 2)


@subroutine(forceinline=True)
def _has_drifted(memory: Memory, start: int, size: int) -> bool:
    """Whether a tensor's peak is far from 1. Unlike finding the peak, this vectorises."""
    any_huge = any_fair = False
    for i in range(np.uintp(start), np.uintp(start + size)):
        part = max(abs(memory[i].real), abs(memory[i].imag))
        any_huge |= part >= DRIFT
        any_fair |= part > 1 / DRIFT
    return any_huge or not any_fair


@subroutine(inline="always")
def _shift(memory: Memory, start: int, size: int, shift: int) -> None:
    factor = math.ldexp(1.0, -shift)
    for i in range(start, start + size):
        memory[i] *= factor


@subroutine(fastmath=_FAST, error_model="numpy")
def _run(
    xs: Memory, out: int, ys: Memory, x: int, y: int, loops: Ints, first: int, count: int,
    by_out: int, by_x: int, by_y: int,
) -> None:  # fmt: skip
    """``xs[out + ...] += xs[x + ...] * ys[y + ...]``, each by its column of ``loops``."""
    last = first + count - 1
    n, dk, di, dj = 1, 0, 0, 0  # the innermost loop
    m, ek, ei, ej = 1, 0, 0, 0  # the next one
    if count > 0:
        n, dk, di, dj = loops[last, 0], loops[last, by_out], loops[last, by_x], loops[last, by_y]
    if count > 1:
        row = last - 1
        m, ek, ei, ej = loops[row, 0], loops[row, by_out], loops[row, by_x], loops[row, by_y]
    turns = 1
    for row in range(first, last - 1):
        turns *= loops[row, 0]
    for turn in range(turns):
        k, i, j, rest = out, x, y, np.uint32(turn)
        for row in range(last - 2, first - 1, -1):
            rest, digit = divmod(rest, np.uint32(loops[row, 0]))
            k += digit * loops[row, by_out]
            i += digit * loops[row, by_x]
            j += digit * loops[row, by_y]
        outer = m, ek, ei, ej
        if n == 2:  # the commonest lengths get copies of their own, which are unrolled
            _two_loops(xs, ys, k, i, j, outer, (2, dk, di, dj))
        elif n == 4:
            _two_loops(xs, ys, k, i, j, outer, (4, dk, di, dj))
        else:
            _two_loops(xs, ys, k, i, j, outer, (n, dk, di, dj))


@subroutine(fastmath=_FAST, forceinline=True)
def _two_loops(xs: Memory, ys: Memory, k: int, i: int, j: int, outer: Loop, inner: Loop) -> None:
    (m, ek, ei, ej), (n, dk, di, dj) = outer, inner
    at = np.uintp  # unsigned positions spare the check for negative ones
    for _ in range(m):
        if dk == 0:
            total = xs[at(k)]
            if n >= LONG and di == dj == 1:
                for t in range(n):
                    total += xs[at(i + t)] * ys[at(j + t)]
            else:
                for t in range(n):
                    total += xs[at(i + t * di)] * ys[at(j + t * dj)]
            xs[at(k)] = total
        elif n >= LONG and dk == 1 and di + dj == 1:
            vector, start, scalar = (xs, i, ys[at(j)]) if di else (ys, j, xs[at(i)])
            for t in range(n):
                xs[at(k + t)] += scalar * vector[at(start + t)]
        else:
            for t in range(n):
                xs[at(k + t * dk)] += xs[at(i + t * di)] * ys[at(j + t * dj)]
        k, i, j = k + ek, i + ei, j + ej
