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


class _Run(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, states: Tensor, matrices: Tensor, biases: Tensor, steps: Steps) -> Tensor:
        final, weights = _array(states).copy(), _array(matrices)
        before = np.empty((len(steps.wires), *final.shape[1:]), final.dtype)
        scales = np.empty(before.shape[:2], final.dtype)
        _forward(final, weights, _array(biases), *steps, before, scales)
        ctx.kept = final, weights, len(biases), steps, before, scales
        return torch.from_numpy(final.copy())

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, Tensor, Tensor, None]:
        final, weights, biases, steps, before, scales = ctx.kept
        of_states, of_weights = _array(gradient).copy(), np.zeros_like(weights)
        of_biases = np.zeros((biases, *final.shape[1:]), final.dtype)
        _backward(final.copy(), weights, *steps, before, scales, of_states, of_weights, of_biases)
        return (
            torch.from_numpy(of_states),
            torch.from_numpy(of_weights),
            torch.from_numpy(of_biases),
            None,
        )


def _array(tensor: Tensor) -> Floats:
    return tensor.detach().contiguous().numpy()


@partial(kernel, fastmath=True)
def _forward(
    states: Floats,
    matrices: Floats,
    biases: Floats,
    sizes: Ints,
    wires: Ints,
    first_matrices: Ints,
    first_biases: Ints,
    before: Floats,
    scales: Floats,
) -> None:
    """Changes ``states``, and notes each mention's state ``before`` and its slots' ``scales``."""
    slots, width = states.shape[1:]
    first = 0
    for sentence, size in enumerate(sizes):
        for i in range(first, first + size):
            for slot in range(slots):
                for k in range(width):
                    before[i, slot, k] = states[wires[i], slot, k]
        for i in range(size):
            state, bias = states[wires[first + i]], biases[first_biases[sentence] + i]
            for slot in range(slots):
                for k in range(width):
                    state[slot, k] = bias[slot, k]
            for j in range(size):
                _add_product(
                    state, matrices[first_matrices[sentence] + i * size + j], before[first + j]
                )
            for slot in range(slots):
                scales[first + i, slot] = 1 / np.sqrt(max(1, _dot(state[slot], state[slot])))
                for k in range(width):
                    state[slot, k] *= scales[first + i, slot]
        first += size


@partial(kernel, fastmath=True)
def _backward(
    states: Floats,
    matrices: Floats,
    sizes: Ints,
    wires: Ints,
    first_matrices: Ints,
    first_biases: Ints,
    before: Floats,
    scales: Floats,
    of_states: Floats,
    of_matrices: Floats,
    of_biases: Floats,
) -> None:
    """Takes the final ``states`` and their gradient back to the first, adding up the others."""
    slots, width = states.shape[1:]
    of_sums = np.empty((sizes.max() if len(sizes) else 0, slots, width), states.dtype)
    first = len(wires)
    for sentence in range(len(sizes) - 1, -1, -1):
        size = sizes[sentence]
        first -= size
        for i in range(size):
            state, gradient = states[wires[first + i]], of_states[wires[first + i]]
            for slot in range(slots):
                scale = scales[first + i, slot]
                along = _dot(gradient[slot], state[slot]) * (scale < 1)  # lost to the shortening
                for k in range(width):
                    of_sums[i, slot, k] = scale * (gradient[slot, k] - along * state[slot, k])
                    of_biases[first_biases[sentence] + i, slot, k] += of_sums[i, slot, k]
                    state[slot, k], gradient[slot, k] = before[first + i, slot, k], 0
        for i in range(size):
            for j in range(size):
                matrix = first_matrices[sentence] + i * size + j
                _add_product(of_states[wires[first + j]], matrices[matrix].T, of_sums[i])
                for slot in range(slots):
                    for source in range(slots):
                        of_matrices[matrix, slot, source] += _dot(
                            of_sums[i, slot], before[first + j, source]
                        )


@partial(kernel, fastmath=True, inline="always")
def _add_product(total: Floats, left: Floats, right: Floats) -> None:
    for i in range(left.shape[0]):
        for j in range(left.shape[1]):
            weight = left[i, j]
            for k in range(right.shape[1]):
                total[i, k] += weight * right[j, k]


@partial(kernel, fastmath=True, inline="always")
def _dot(left: Floats, right: Floats) -> float:
    total = left.dtype.type(0)
    for k in range(len(left)):
        total += left[k] * right[k]
    return total
