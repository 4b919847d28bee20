"""The executor in torch, for any device and for large tensors.

The small steps of a round run as one gather, product and scatter; a large one is an einsum.
It has the same two functions as `functorial.core.compiled`.
"""

from collections.abc import Iterator

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from functorial.core import ragged
from functorial.core.plan import Ints
from functorial.core.program import Program

LARGE = 2048  # multiplications, from which a step is worth a call of its own
OUT, A, B = 0, 1, 2


def forward(program: Program, starts: Ints, memory: Tensor) -> tuple[Ints, Ints]:
    shifts = torch.zeros(len(starts), dtype=torch.int64, device=memory.device)
    inputs = np.arange(program.inputs)
    shifts[inputs] = _Tensors(program, starts, inputs, memory.device).normalise(memory)
    exponents = shifts.clone()
    for steps in _rounds(program):
        made = program.inputs + steps
        _Steps(program, starts, steps, memory.device).run(memory, OUT, A, memory, B)
        shifts[made] = _Tensors(program, starts, made, memory.device).normalise(memory)
        exponents[made] = shifts[made] + exponents[program.operands[steps]].sum(dim=1)
    return shifts.cpu().numpy(), exponents.cpu().numpy()


def backward(program: Program, starts: Ints, memory: Tensor, shifts: Ints, grads: Tensor) -> None:
    def rescale(tensors: Ints) -> None:
        by = torch.as_tensor(shifts[tensors], device=grads.device)
        _Tensors(program, starts, tensors, grads.device).shift(grads, by)

    for steps in reversed(list(_rounds(program))):
        rescale(program.inputs + steps)
        group = _Steps(program, starts, steps, memory.device)
        group.run(grads, A, OUT, memory, B)
        group.run(grads, B, OUT, memory, A)
    rescale(np.arange(program.inputs))


def _rounds(program: Program) -> Iterator[Ints]:
    order = np.argsort(program.rounds, kind="stable")
    yield from np.split(order, np.flatnonzero(np.diff(program.rounds[order])) + 1)


class _Tensors:
    """Some tensors of a program, as the positions of their entries."""

    def __init__(self, program: Program, starts: Ints, which: Ints, device: torch.device) -> None:
        sizes = program.sizes[which]
        self.count = len(which)
        self.entries = torch.as_tensor(ragged.ranges(starts[which], sizes), device=device)
        self.owners = torch.as_tensor(np.arange(len(which)).repeat(sizes), device=device)

    def normalise(self, memory: Tensor) -> Tensor:
        """Bring each peak near 1, and return the powers of two that were taken out."""
        moduli = memory[self.entries].abs()
        peaks = moduli.new_zeros(self.count).scatter_reduce(0, self.owners, moduli, "amax")
        shifts = torch.frexp(peaks.clamp(min=torch.finfo(peaks.dtype).tiny)).exponent * (peaks > 0)
        self.shift(memory, shifts)
        return shifts.long()

    def shift(self, memory: Tensor, shifts: Tensor) -> None:
        memory[self.entries] *= torch.exp2(-shifts.to(memory.real.dtype))[self.owners]


class _Steps:
    """Independent steps. Arrays have a column for each of OUT, A and B."""

    def __init__(self, program: Program, starts: Ints, steps: Ints, device: torch.device) -> None:
        bases = starts[np.column_stack([program.inputs + steps, program.operands[steps]])]
        first, count = program.nests[steps].T
        loops = np.tile([1, 0, 0, 0], (len(steps), count.max(), 1))  # padded with single turns
        loops[np.arange(count.max()) < count[:, None]] = program.loops[ragged.ranges(first, count)]
        turns = loops[:, :, 0].prod(axis=1)
        large = turns >= LARGE
        self.large = list(zip(bases[large].tolist(), loops[large], strict=True))

        # Unroll the small steps, one loop at a time: a row for each multiplication.
        owner = torch.arange(int((~large).sum()), device=device)
        self.positions = torch.as_tensor(bases[~large], device=device)
        for loop in torch.as_tensor(loops[~large], device=device).unbind(dim=1):
            lengths = loop[owner, 0]
            rows = torch.repeat_interleave(lengths)
            turn = torch.arange(len(rows), device=device) - (lengths.cumsum(0) - lengths)[rows]
            owner = owner[rows]
            self.positions = self.positions[rows] + turn[:, None] * loop[owner, 1:]

    def run(self, xs: Tensor, out: int, x: int, ys: Tensor, y: int) -> None:
        """``xs[out] += xs[x] * ys[y]``, where each is one of OUT, A and B."""
        positions = self.positions
        xs.index_add_(0, positions[:, out], xs[positions[:, x]] * ys[positions[:, y]])
        for bases, loops in self.large:
            # A tensor keeps the loops that move through it, and ``y`` those that ``x`` lacks.
            moves = loops[:, 1:] > 0
            moves[:, y] |= ~moves[:, x]
            target, kept = _view(xs, bases[out], loops[:, [0, 1 + out]], moves[:, out])
            target += torch.einsum(
                *_view(xs, bases[x], loops[:, [0, 1 + x]], moves[:, x]),
                *_view(ys, bases[y], loops[:, [0, 1 + y]], moves[:, y]),
                kept,
            )


def _view(
    memory: Tensor, start: int, loops: Ints, kept: NDArray[np.bool_]
) -> tuple[Tensor, list[int]]:
    """A tensor with an axis for each kept (length, stride) loop, and those loops' numbers."""
    lengths, strides = loops[kept].T.tolist()
    return memory.as_strided(lengths, strides, start), np.flatnonzero(kept).tolist()
