"""Running a plan one step at a time, on values that the executors do not take."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from functorial.core.plan import Plan


def interpret(plan: Plan, leaves: Sequence[Any]) -> Any:
    """Contract flat arrays of any objects that add and multiply, such as sympy's."""
    tensors = list(leaves)
    nests = np.split(plan.loops, plan.steps[:-1, 3].cumsum())
    for (a, b, _, _), loops, size in zip(plan.steps, nests, plan.sizes, strict=True):
        turns = np.indices(loops[:, 0]).reshape(len(loops), loops[:, 0].prod())
        k, i, j = loops[:, 1:].T @ turns
        result = np.zeros(size, dtype=object)
        np.add.at(result, k, tensors[a][i] * tensors[b][j])
        tensors.append(result)
    return tensors[-1].reshape(plan.shape)
