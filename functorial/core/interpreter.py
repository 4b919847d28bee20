"""Running a plan one step at a time, in any semiring or on symbols."""

import operator
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from functorial.core.diagrams import Value
from functorial.core.plan import Ints, Plan
from functorial.saved import saved


@saved("Semiring")
class Semiring(NamedTuple):
    """What a contraction multiplies and adds with, which makes a category of matrices."""

    times: Callable[[Tensor, Tensor], Tensor]
    """Multiplies two tensors entry by entry."""
    total: Callable[[Tensor], Tensor]
    """Adds up each row of a matrix."""
    zero: float = 0
    one: float = 1


def _sum(rows: Tensor) -> Tensor:
    return rows.sum(1)


NUMBERS = Semiring(operator.mul, _sum)
SEMIRINGS = {
    "relations": Semiring(torch.logical_and, operator.methodcaller("any", 1)),
    "max-product": Semiring(operator.mul, operator.methodcaller("amax", 1)),
}


def interpret(plan: Plan, leaves: Sequence[Value], semiring: Semiring = NUMBERS) -> Value:
    """Contract flat torch tensors, or flat arrays of objects such as sympy's."""
    tensors: list[Any] = list(leaves)  # torch's and NumPy's arrays are indexed alike
    nests = np.split(plan.loops, plan.steps[:-1, 3].cumsum())
    for (a, b, _, _), loops, size in zip(plan.steps, nests, plan.sizes, strict=True):
        kept, summed = _positions(loops[loops[:, 1] > 0]), _positions(loops[loops[:, 1] == 0])
        k, i, j = kept[:, :, None] + summed[:, None, :]
        sums = semiring.total(semiring.times(tensors[a][i], tensors[b][j]))
        result: Any
        if torch.is_tensor(sums):
            result = sums.new_full([size], semiring.zero)
        else:
            result = np.full(size, semiring.zero, dtype=object)
        result[k[:, 0]] = sums
        tensors.append(result)
    return tensors[-1].reshape(plan.shape)


def _positions(loops: Ints) -> Ints:
    """[3, turns]: how far into the result and each operand every turn of these loops is."""
    return loops[:, 1:].T @ np.indices(loops[:, 0].tolist()).reshape(len(loops), loops[:, 0].prod())
