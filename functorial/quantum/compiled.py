"""Small circuits as compiled loops, for a CPU.

A batch has a few words of each of many circuits, so torch would spend longer starting each
operation than running it. `Stages.tensors` is the definition, which this is tested against.
"""

import math
from collections.abc import Sequence
from functools import lru_cache, partial
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.autograd.function import once_differentiable

from functorial.jit import kernel
from functorial.quantum.simulation import GateNetwork, Stages

Floats = NDArray[np.floating]
Complexes = NDArray[np.complexfloating]
_REALS = torch.float32, torch.float64
_fast = partial(kernel, fastmath={"reassoc", "contract", "nsz"})

TORCH_WINS = 400_000  # multiplications for the words of an average circuit


def suits(angles: Tensor, forms: Sequence[Stages | GateNetwork], counts: Sequence[int]) -> bool:
    """Whether `Simulate` can run these, and is the faster way."""
    stages = [form for form in forms if isinstance(form, Stages)]
    if len(stages) < len(forms) or not angles.is_cpu or angles.dtype not in _REALS:
        return False
    work = sum(form.multiplications * count for form, count in zip(stages, counts, strict=True))
    return work < TORCH_WINS * len(forms)


class Simulate(torch.autograd.Function):
    """The tensors of ``counts`` words of each circuit, end to end, from their angles likewise."""

    @staticmethod
    def forward(ctx: Any, angles: Tensor, forms: Sequence[Stages], counts: Sequence[int]) -> Tensor:
        turns, parts = angles.detach().contiguous().numpy(), []
        ctx.jobs = []
        for form, count in zip(forms, counts, strict=True):
            slopes, start, matrices = _constants(form, turns.dtype)
            own, turns = turns[: count * len(slopes)], turns[count * len(slopes) :]
            own = own.reshape(count, len(slopes))
            tensors, phases, states = _forward(own, slopes, start, matrices, form.columns)
            parts.append(tensors.ravel())
            ctx.jobs.append((tensors.shape, slopes, matrices, phases, states))
        return torch.from_numpy(np.concatenate(parts))

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, None, None]:
        rest, parts = grad.resolve_conj().contiguous().numpy(), []
        for shape, *arrays in ctx.jobs:
            own, rest = rest[: math.prod(shape)], rest[math.prod(shape) :]
            parts.append(_backward(own.reshape(shape), *arrays).ravel())
        return torch.from_numpy(np.concatenate(parts)), None, None


@lru_cache(maxsize=256)
def _constants(form: Stages, real: np.dtype) -> tuple[Floats, Complexes, Floats]:
    """The slopes, the [rows, size] start, and the [stages, size, 2, size] real and imaginary parts
    of the matrices. Columns that are post-selected away are zeros."""
    slopes, *narrow = form.constants.arrays
    start, *matrices = (np.pad(own, [(0, 0), (0, form.size - own.shape[1])]) for own in narrow)
    square = np.reshape(matrices, (-1, form.size, form.size))
    return (
        np.ascontiguousarray(slopes, real),
        np.ascontiguousarray(start, np.promote_types(real, np.complex64)),
        np.ascontiguousarray(np.stack([square.real, square.imag], axis=2), real),
    )


@_fast
def _forward(
    turns: Floats, slopes: Floats, start: Complexes, matrices: Floats, columns: int
) -> tuple[Complexes, Complexes, Complexes]:
    """The [words, rows, columns] tensors, and the phases and states that each stage had."""
    words, (rows, size), stages = len(turns), start.shape, len(matrices)
    tensors = np.empty((words, rows, columns), start.dtype)
    phases = np.empty((words, stages * size), start.dtype)
    states = np.empty((words, rows, stages, size), start.dtype)
    radians = np.zeros((words, stages * size), turns.dtype)
    real, imag = np.empty(size, turns.dtype), np.empty(size, turns.dtype)
    for word in range(words):
        for parameter in range(len(slopes)):
            for k in range(stages * size):
                radians[word, k] += turns[word, parameter] * slopes[parameter, k]
        for k in range(stages * size):
            phases[word, k] = complex(math.cos(radians[word, k]), math.sin(radians[word, k]))
        for row in range(rows):
            for k in range(size):
                real[k], imag[k] = start[row, k].real, start[row, k].imag
            for stage in range(stages):
                for k in range(size):
                    phase = phases[word, stage * size + k]
                    states[word, row, stage, k] = complex(real[k], imag[k]) * phase
                    real[k] = imag[k] = 0
                for k in range(size):
                    x, y = states[word, row, stage, k].real, states[word, row, stage, k].imag
                    for j in range(size):
                        a, b = matrices[stage, k, 0, j], matrices[stage, k, 1, j]
                        real[j] += x * a - y * b
                        imag[j] += x * b + y * a
            for j in range(columns):
                tensors[word, row, j] = complex(real[j], imag[j])
    return tensors, phases, states


@_fast
def _backward(
    grads: Complexes, slopes: Floats, matrices: Floats, phases: Complexes, states: Complexes
) -> Floats:
    """[words, parameters]: the gradient of the turns, from that of the tensors."""
    (words, rows, stages, size), columns = states.shape, grads.shape[2]
    d_turns = np.zeros((words, len(slopes)), slopes.dtype)
    d_radians = np.zeros((words, stages * size), slopes.dtype)
    real, imag = np.empty(size, slopes.dtype), np.empty(size, slopes.dtype)
    d_state = np.empty(size, grads.dtype)
    for word in range(words):
        for row in range(rows):
            for j in range(size):
                d_state[j] = grads[word, row, j] if j < columns else 0
            for stage in range(stages - 1, -1, -1):
                for j in range(size):
                    real[j], imag[j] = d_state[j].real, d_state[j].imag
                for k in range(size):
                    x = y = slopes.dtype.type(0)
                    for j in range(size):
                        a, b = matrices[stage, k, 0, j], matrices[stage, k, 1, j]
                        x += real[j] * a + imag[j] * b
                        y += imag[j] * a - real[j] * b
                    state = states[word, row, stage, k]
                    d_radians[word, stage * size + k] += y * state.real - x * state.imag
                    d_state[k] = complex(x, y) * phases[word, stage * size + k].conjugate()
        for parameter in range(len(slopes)):
            total = slopes.dtype.type(0)
            for k in range(stages * size):
                total += d_radians[word, k] * slopes[parameter, k]
            d_turns[word, parameter] = total
    return d_turns
