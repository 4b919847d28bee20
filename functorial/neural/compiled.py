"""The cell along whole trees as one compiled loop, for a CPU.

A level of a small batch has a few dozen boxes, so torch would spend longer starting each
operation than running it. `Cell.forward` is the definition, which this is tested against.
"""

import math
from functools import partial
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.autograd.function import once_differentiable

from functorial.core.plan import Ints
from functorial.jit import kernel

Floats = NDArray[np.floating]
_fast = partial(kernel, fastmath={"reassoc", "contract", "nsz"}, error_model="numpy")


class Trees(torch.autograd.Function):
    """[wires, dim]: the state of every wire, from those of the leaves.

    ``steps`` has a row for each box, after those that feed it: the wires of its head, its
    dependent and its result, and the row of its code.
    """

    @staticmethod
    def forward(
        ctx: Any,
        leaves: Tensor,
        codes: Tensor,
        inward: Tensor,
        outward: Tensor,
        steps: Ints,
        gates: int,
        floor: float,
    ) -> Tensor:
        boxes, dim = len(steps), leaves.shape[1]
        states = torch.cat([leaves, leaves.new_empty(boxes, dim)])
        scaled, scales = leaves.new_empty(boxes, 2 * dim), leaves.new_empty(boxes, 2)
        # Each box starts from its code, and the loop adds the rest.
        own = codes[torch.from_numpy(steps[:, 3])]
        hidden, outer = (x.contiguous() for x in own.split([len(inward), outward.shape[1]], dim=1))
        tensors = states, scaled, scales, hidden, outer, inward, outward
        _forward(steps, gates, floor, *_arrays(*tensors))
        ctx.save_for_backward(*tensors)
        ctx.steps, ctx.gates, ctx.codes = steps, gates, len(codes)
        return states

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        _, scaled, _, hidden, outer, _, _ = tensors = ctx.saved_tensors
        d_states = grad.clone(memory_format=torch.contiguous_format)
        d_hidden, d_outer = torch.zeros_like(hidden), torch.empty_like(outer)
        _backward(ctx.steps, ctx.gates, *_arrays(*tensors, d_states, d_hidden, d_outer))
        d_own = torch.cat([d_hidden, d_outer], dim=1)
        d_codes = d_own.new_zeros(ctx.codes, d_own.shape[1])
        d_codes.index_add_(0, torch.from_numpy(ctx.steps[:, 3].copy()), d_own)
        d_leaves = d_states[: len(d_states) - len(hidden)]
        return d_leaves, d_codes, d_hidden.T @ scaled, hidden.T @ d_outer, None, None, None


def _arrays(*tensors: Tensor) -> list[Floats]:
    return [tensor.detach().contiguous().numpy() for tensor in tensors]


@_fast
def _forward(
    steps: Ints, gates: int, floor: float, states: Floats, scaled: Floats, scales: Floats,
    hidden: Floats, outer: Floats, inward: Floats, outward: Floats,
) -> None:  # fmt: skip
    dim = states.shape[1]
    for box in range(len(steps)):
        for side in range(2):
            state = states[steps[box, side]]
            scales[box, side] = 1 / math.sqrt(_dot(state, state) / dim + floor)
            _set(scaled[box, side * dim : (side + 1) * dim], scales[box, side], state)
        _add_product(hidden[box], inward, scaled[box])
        for unit in range(len(inward)):
            hidden[box, unit] = max(hidden[box, unit], 0)
            if hidden[box, unit] > 0:
                _add(outer[box], hidden[box, unit], outward[unit])
        result = states[steps[box, 2]]
        result[:] = 0
        for i in range(outer.shape[1] - 2 * gates):
            result[i] = outer[box, 2 * gates + i]
        for gate in range(2 * gates):
            side, start, stop = _band(gate, gates, dim)
            outer[box, gate] = 1 - 2 / (math.exp(2 * outer[box, gate]) + 1)  # tanh, but faster
            _add(result[start:stop], outer[box, gate], states[steps[box, side], start:stop])


@_fast
def _backward(
    steps: Ints, gates: int, states: Floats, scaled: Floats, scales: Floats, hidden: Floats,
    outer: Floats, inward: Floats, outward: Floats, d_states: Floats, d_hidden: Floats,
    d_outer: Floats,
) -> None:  # fmt: skip
    dim, d_scaled = states.shape[1], np.empty(scaled.shape[1], scaled.dtype)
    for box in range(len(steps) - 1, -1, -1):
        d_result = d_states[steps[box, 2]]
        for i in range(outer.shape[1] - 2 * gates):
            d_outer[box, 2 * gates + i] = d_result[i]
        for gate in range(2 * gates):
            side, start, stop = _band(gate, gates, dim)
            wire, value, d_band = steps[box, side], outer[box, gate], d_result[start:stop]
            d_outer[box, gate] = (1 - value * value) * _dot(d_band, states[wire, start:stop])
            _add(d_states[wire, start:stop], value, d_band)
        d_scaled[:] = 0
        for unit in range(len(inward)):
            if hidden[box, unit] > 0:
                d_hidden[box, unit] = _dot(d_outer[box], outward[unit])
                _add(d_scaled, d_hidden[box, unit], inward[unit])
        for side in range(2):
            half = slice(side * dim, (side + 1) * dim)
            own, d_own, scale = scaled[box, half], d_scaled[half], scales[box, side]
            _add(d_own, scales.dtype.type(-_dot(d_own, own) / dim), own)
            _add(d_states[steps[box, side]], scale, d_own)


@partial(_fast, inline="always")
def _band(gate: int, gates: int, dim: int) -> tuple[int, int, int]:
    """Which input a gate is on, and the entries that it scales."""
    side, band = divmod(gate, gates)
    return side, band * dim // gates, (band + 1) * dim // gates


@partial(_fast, inline="always")
def _dot(x: Floats, y: Floats) -> np.floating:
    total = x.dtype.type(0)
    for i in range(len(x)):
        total += x[i] * y[i]
    return total


@partial(_fast, inline="always")
def _add_product(y: Floats, matrix: Floats, x: Floats) -> None:
    """``y += matrix @ x``. Four rows at a time share each load of ``x``."""
    whole = len(y) - len(y) % 4
    for row in range(0, whole, 4):
        a = b = c = d = x.dtype.type(0)
        for i in range(len(x)):
            a, b = a + matrix[row, i] * x[i], b + matrix[row + 1, i] * x[i]
            c, d = c + matrix[row + 2, i] * x[i], d + matrix[row + 3, i] * x[i]
        for offset, total in enumerate((a, b, c, d)):
            y[row + offset] += total
    for row in range(whole, len(y)):
        y[row] += _dot(matrix[row], x)


@partial(_fast, inline="always")
def _add(x: Floats, factor: float, y: Floats) -> None:
    for i in range(len(x)):
        x[i] += factor * y[i]


@partial(_fast, inline="always")
def _set(x: Floats, factor: float, y: Floats) -> None:
    for i in range(len(x)):
        x[i] = factor * y[i]
