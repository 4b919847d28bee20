"""The order in which a network's tensors are contracted, two at a time.

The planner is greedy. It takes the cheapest step whose result is no larger than an operand, and
grows a tensor, as little as it can, only when there is no such step. It is compiled, because
nearly every sentence has its own shape, and so needs its own plan.

A step is a nest of loops around ``out[k] += a[i] * b[j]``. A loop is a row of four numbers: its
length, and how far one turn moves ``k``, ``i`` and ``j``. So it sums if it leaves ``k`` alone.
"""

from heapq import heappop, heappush
from typing import Any

import numpy as np
from numba import njit

PARTNERS = 6  # how many other holders of an index a tensor is tried with; a spider has thousands
USED = -1


@njit(cache=True)
def plan_steps(dims: Any, widths: Any, indices: Any, stored: int) -> tuple[Any, Any, Any]:
    """Plan a network whose tensors, and then its output, have ``widths`` of the ``indices`` each.

    There are at least two tensors, and all but the first ``stored`` are ones, held as a single
    number. Step ``s`` makes the next tensor after those. Returns:

    - ``steps[s]``: the two operands, the step's round, and its number of loops;
    - ``loops``: those of every step in turn, the innermost last;
    - ``costs[s]``: the size of the result and the number of multiplications, as floats.
    """
    layouts = [[0][:0] for _ in widths]
    position = 0
    for tensor in range(len(widths)):
        for _ in range(widths[tensor]):
            layouts[tensor].append(indices[position])
            position += 1
    output = layouts.pop()
    leaves = len(layouts)

    needs = np.zeros(len(dims), np.int64)  # by index: the unused tensors with it, and the output
    for index in _distinct(output):
        needs[index] = 1
    tensors = [_distinct(layout) for layout in layouts]
    for tensor in range(leaves):
        for index in tensors[tensor]:
            needs[index] += 1
        if tensor >= stored:
            layouts[tensor].clear()

    holders = [[0][:0] for _ in dims]  # by index: the tensors with it; used ones drop out lazily
    depth = np.zeros(2 * leaves, np.int64)
    heap = [(0.0, 0.0, 0.0, 0, 0, 0)][:0]
    steps, costs = np.empty((leaves - 1, 4), np.int32), np.empty((leaves - 1, 2))
    loops = [0][:0]
    offered = oldest = 0
    for step in range(leaves - 1):
        for new in range(offered, len(tensors)):
            for index in tensors[new]:
                for other in _enlist(new, holders[index], depth):
                    size, cost, larger = _price(tensors[new], tensors[other], needs, dims)
                    growth = size if size > larger else 0.0
                    heappush(heap, (growth, cost, size, max(depth[new], depth[other]), other, new))
        offered = len(tensors)

        a = b = USED
        while a == USED and heap:
            _, _, _, _, x, y = heappop(heap)
            if depth[x] != USED and depth[y] != USED:
                a, b = x, y
        while a == USED:  # nothing is connected any more, so take an outer product
            if depth[oldest] != USED:
                a, b = b, oldest
            oldest += 1
        if _size(tensors[a], dims) > _size(tensors[b], dims):
            a, b = b, a

        # The innermost loops follow the larger operand through memory, and so does the result.
        nest = _distinct([index for index in tensors[a] if index not in tensors[b]] + tensors[b])
        for index in tensors[a]:
            needs[index] -= index in tensors[b]
        result = output if step == leaves - 2 else [index for index in nest if needs[index] > 1]
        count = _add_loops(loops, nest, result, layouts[a], layouts[b], dims)
        depth[leaves + step] = max(depth[a], depth[b]) + 1
        steps[step, 0], steps[step, 1] = a, b
        steps[step, 2], steps[step, 3] = depth[leaves + step], count
        costs[step, 0], costs[step, 1] = _size(result, dims), _size(nest, dims)
        depth[a] = depth[b] = USED
        tensors.append(result)
        layouts.append(result)

    flat = np.empty(len(loops), np.int32)
    for position in range(len(loops)):
        flat[position] = loops[position]
    return steps, flat, costs


@njit
def _distinct(indices: list[int]) -> list[int]:
    seen = [0][:0]
    for index in indices:
        if index not in seen:
            seen.append(index)
    return seen


@njit
def _size(indices: list[int], dims: Any) -> float:
    size = 1.0
    for index in indices:
        size *= dims[index]
    return size


@njit
def _enlist(tensor: int, holders: list[int], depth: Any) -> list[int]:
    """Add a tensor to the holders of an index, and return the latest few that are unused."""
    partners = [0][:0]
    while holders and len(partners) < PARTNERS:
        other = holders.pop()
        if depth[other] != USED:
            partners.append(other)
    for i in range(len(partners) - 1, -1, -1):
        holders.append(partners[i])
    holders.append(tensor)
    return partners


@njit
def _price(a: list[int], b: list[int], needs: Any, dims: Any) -> tuple[float, float, float]:
    """The size of the product of two tensors, its multiplications, and the larger one's size."""
    size = cost = 1.0
    for index in a:
        cost *= dims[index]
        size *= dims[index] if needs[index] > 1 + (index in b) else 1
    for index in b:
        if index not in a:
            cost *= dims[index]
            size *= dims[index] if needs[index] > 1 else 1
    return size, cost, max(_size(a, dims), _size(b, dims))


@njit
def _stride(index: int, layout: list[int], dims: Any) -> int:
    """How far an index moves through a tensor: along its diagonal, if it occurs twice."""
    stride = 0
    for other in layout:
        stride = stride * dims[other] + (other == index)
    return stride


@njit
def _add_loops(
    loops: list[int], nest: list[int], out: list[int], a: list[int], b: list[int], dims: Any
) -> int:
    """Append a step's loops, fusing neighbours that run as one; return how many there are."""
    count = 0
    for index in nest:
        n = dims[index]
        k, i, j = _stride(index, out, dims), _stride(index, a, dims), _stride(index, b, dims)
        if count and loops[-3] == n * k and loops[-2] == n * i and loops[-1] == n * j:
            loops[-4], loops[-3], loops[-2], loops[-1] = loops[-4] * n, k, i, j
        elif n > 1:
            for number in (n, k, i, j):
                loops.append(number)
            count += 1
    return count
