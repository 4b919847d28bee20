"""Running sentences along entities' wires, one after another, and the gradient of that.

Each step is tiny and waits for the last, so a compiled loop is many times faster than a level of
torch calls for each.
"""

from functools import partial
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from functorial.core.plan import Ints
from functorial.jit import kernel

Floats = NDArray[np.floating]


class Steps(NamedTuple):
    """The sentences of some stories, in order."""

    sizes: Ints
    """[sentences]: how many entities each acts on."""
    wires: Ints
    """Those entities, sentence after sentence."""
    matrices: Ints
    """[sentences]: where each one's ``size * size`` matrices start: to each entity from each."""
    biases: Ints
    """[sentences]: where its ``size`` biases start."""


def run(states: Tensor, matrices: Tensor, biases: Tensor, steps: Steps) -> Tensor:
    """The final [entities, slots, width] states, from the first ones.

    A sentence sets each of its entities to ``sum(matrix @ state of each of them) + bias``, and
    then shortens to unit length every slot that is longer.
    """
    return _Run.apply(states.cpu(), matrices.cpu(), biases.cpu(), steps).to(states.device)


class _Arrays(NamedTuple):
    """The arguments of `run`, or their gradients."""

    states: Floats
    matrices: Floats
    biases: Floats


class _Trace(NamedTuple):
    """What the backward pass needs to know of each mention."""

    before: Floats
    """[mentions, slots, width]: the entity's state before the sentence."""
    scales: Floats
    """[mentions, slots]: what its new slots were multiplied by, to be at most 1 long."""


class _Run(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, states: Tensor, matrices: Tensor, biases: Tensor, steps: Steps) -> Tensor:
        values = _Arrays(*map(_copied, (states, matrices, biases)))
        before = np.empty((len(steps.wires), *states.shape[1:]), values.states.dtype)
        trace = _Trace(before, np.empty(before.shape[:2], before.dtype))
        _forward(values, steps, trace)
        ctx.kept = values, steps, trace
        return torch.from_numpy(values.states.copy())

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        (final, matrices, biases), steps, trace = ctx.kept
        gradients = _Arrays(_copied(gradient), np.zeros_like(matrices), np.zeros_like(biases))
        _backward(_Arrays(final.copy(), matrices, biases), steps, trace, gradients)
        return *map(torch.from_numpy, gradients), None


def _copied(tensor: Tensor) -> Floats:
    return tensor.detach().numpy().copy()


@partial(kernel, fastmath=True)
def _forward(values: _Arrays, steps: Steps, trace: _Trace) -> None:
    """Takes the states from the first to the final ones, and fills in the trace."""
    (states, matrices, biases), (before, scales) = values, trace
    first = 0  # the sentence's first mention
    for sentence, size in enumerate(steps.sizes):
        for i in range(first, first + size):
            _assign(before[i], states[steps.wires[i]])
        for i in range(size):
            state = states[steps.wires[first + i]]
            _assign(state, biases[steps.biases[sentence] + i])
            for j in range(size):
                matrix = steps.matrices[sentence] + i * size + j
                _add_product(state, matrices[matrix], before[first + j])
            for slot in range(len(state)):
                square = _dot(state[slot], state[slot])
                scales[first + i, slot] = 1 / np.sqrt(square) if square > 1 else 1
                for k in range(state.shape[1]):
                    state[slot, k] *= scales[first + i, slot]
        first += size


@partial(kernel, fastmath=True)
def _backward(values: _Arrays, steps: Steps, trace: _Trace, gradients: _Arrays) -> None:
    """Takes the final states and their gradient back to the first, and adds up the others."""
    (states, matrices, _), (before, scales) = values, trace
    of_states, of_matrices, of_biases = gradients
    slots, width = states.shape[1:]
    of_sums = np.empty((steps.sizes.max(), slots, width), states.dtype)
    first = len(steps.wires)
    for sentence in range(len(steps.sizes) - 1, -1, -1):
        size = steps.sizes[sentence]
        first -= size
        wires = steps.wires[first : first + size]
        for i in range(size):
            state, gradient = states[wires[i]], of_states[wires[i]]
            of_bias = of_biases[steps.biases[sentence] + i]
            for slot in range(slots):
                scale = scales[first + i, slot]
                along = _dot(gradient[slot], state[slot]) * (scale < 1)  # lost to the shortening
                for k in range(width):
                    of_sums[i, slot, k] = scale * (gradient[slot, k] - along * state[slot, k])
                    of_bias[slot, k] += of_sums[i, slot, k]
                    gradient[slot, k] = 0
            _assign(state, before[first + i])
        for i in range(size):
            for j in range(size):
                matrix, source = steps.matrices[sentence] + i * size + j, before[first + j]
                _add_product(of_states[wires[j]], matrices[matrix].T, of_sums[i])
                for row in range(slots):
                    for column in range(slots):
                        of_matrices[matrix, row, column] += _dot(of_sums[i, row], source[column])


# Numba's own slice assignment and products are slow on arrays this small.


@partial(kernel, fastmath=True, inline="always")
def _assign(target: Floats, source: Floats) -> None:
    for i in range(source.shape[0]):
        for k in range(source.shape[1]):
            target[i, k] = source[i, k]


@partial(kernel, fastmath=True, inline="always")
def _add_product(total: Floats, left: Floats, right: Floats) -> None:
    for i in range(left.shape[0]):
        for j in range(left.shape[1]):
            weight = left[i, j]
            for k in range(right.shape[1]):
                total[i, k] += weight * right[j, k]


@partial(kernel, fastmath=True, inline="always")
def _dot(left: Floats, right: Floats) -> np.floating:
    total = left.dtype.type(0)
    for k in range(len(left)):
        total += left[k] * right[k]
    return total
