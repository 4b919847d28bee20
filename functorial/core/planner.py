"""The order in which a network's tensors are contracted, two at a time.

The planner is greedy. It takes the cheapest step whose result is no larger than an operand, and
grows a tensor, as little as it can, only when there is no such step. It is compiled, because
nearly every sentence has its own shape, and so needs its own plan.

A step is a nest of loops around ``out[k] += a[i] * b[j]``. A loop is a row of four numbers: its
length, and how far one turn moves ``k``, ``i`` and ``j``. So it sums if it leaves ``k`` alone.
"""

from heapq import heappop, heappush

import numpy as np

from functorial.core.network import Ints
from functorial.jit import kernel, subroutine

PARTNERS = 6  # how many other holders of an index a tensor is tried with; a spider has thousands
USED = -1
LARGEST = 2.0**31 - 1  # stands for any larger size, which is refused before it is used
Costs = tuple[float, float, float]
"""Multiplications, the numbers in memory, and those in the largest tensor."""


@kernel
def plan_steps(
    dims: Ints, bounds: Ints, indices: Ints, stored: int
) -> tuple[Ints, Ints, Ints, Ints, Costs]:
    """Plan a network in the form that `lower` gives, with ``stored`` nodes.

    The leaves are those nodes and then some tensors of ones, each held as a single number: a
    vector on each index that no node has, and scalars until there are two leaves. Step ``s`` makes
    the next tensor after the leaves. Returns the steps, loops, sizes, shape and costs of a `Plan`.
    """
    # A list for each tensor would take longer to allocate than the planning does, so the distinct
    # indices of tensor t are ``pool[ends[t]:ends[t + 1]]``.
    pool = np.empty(4 * (len(indices) + len(dims)), np.int64)
    ends = np.zeros(2 * (stored + len(dims) + 2), np.int64)
    needs = np.zeros(len(dims), np.int64)  # by index: the unused tensors with it, and the output
    memory = largest = multiplications = 0.0
    for node in range(stored):
        layout = indices[bounds[node] : bounds[node + 1]]
        ends[node + 1] = _add_distinct(layout, pool, ends[node], ends[node])
        memory, largest = memory + _size(layout, dims), max(largest, _size(layout, dims))
    for position in range(ends[stored]):
        needs[pool[position]] += 1
    leaves = stored
    for index in range(len(dims)):
        if not needs[index]:
            pool[ends[leaves]], ends[leaves + 1], needs[index] = index, ends[leaves] + 1, 1
            leaves += 1
    while leaves < 2:
        ends[leaves + 1], leaves = ends[leaves], leaves + 1
    output, loop = indices[bounds[stored] :], np.empty(len(dims), np.int64)
    for index in loop[: _add_distinct(output, loop, 0, 0)]:
        needs[index] += 1

    latest = np.full(len(dims), -1)  # by index: its latest position in pool
    # By position in pool: its tensor, and the previous position with the same index.
    holders = np.empty((len(pool), 2), np.int64)
    depth, partners = np.zeros(2 * leaves, np.int64), np.empty(PARTNERS, np.int64)
    priced = np.full(2 * leaves, -1)  # by tensor: the last one that it was tried with
    heap = [(0.0, 0.0, 0.0, 0, 0, 0)][:0]
    steps, sizes = np.empty((leaves - 1, 4), np.int32), np.empty(leaves - 1, np.int32)
    loops = [(0, 0, 0, 0)][:0]
    offered = oldest = 0
    for step in range(leaves - 1):
        made = leaves + step
        for new in range(offered, made):
            own = pool[ends[new] : ends[new + 1]]
            for row in range(ends[new], ends[new + 1]):
                holders[row, 0], holders[row, 1], latest[pool[row]] = new, latest[pool[row]], row
                for partner in range(_find_partners(partners, holders, row, depth)):
                    other = partners[partner]
                    if priced[other] == new:
                        continue
                    priced[other] = new
                    theirs = pool[ends[other] : ends[other + 1]]
                    size, cost, larger = _price(own, theirs, needs, dims)
                    growth = size if size > larger else 0.0
                    heappush(heap, (growth, cost, size, max(depth[new], depth[other]), other, new))
        offered = made

        a = b = USED
        while a == USED and heap:
            _, _, _, _, i, j = heappop(heap)
            if depth[i] != USED and depth[j] != USED:
                a, b = i, j
        while a == USED:  # nothing is connected any more, so take an outer product
            if depth[oldest] != USED:
                a, b = b, oldest
            oldest += 1
        x: Ints = pool[ends[a] : ends[a + 1]]
        y: Ints = pool[ends[b] : ends[b + 1]]
        if _size(x, dims) > _size(y, dims):
            a, b, x, y = b, a, y, x

        # The innermost loops follow the larger operand through memory, and so does the result.
        width = 0
        for index in x:
            if _has(y, index):
                needs[index] -= 1
            else:
                loop[width], width = index, width + 1
        nest = loop[: _add_distinct(y, loop, width, width)]
        if ends[made] + len(nest) > len(pool):
            pool, holders = np.concatenate((pool, pool)), np.concatenate((holders, holders))
        ends[made + 1] = ends[made]
        for index in nest:
            if needs[index] > 1:
                pool[ends[made + 1]] = index
                ends[made + 1] += 1
        result = output if step == leaves - 2 else pool[ends[made] : ends[made + 1]]
        if a < leaves:  # a node may have an index twice, and ones have no strides
            x = indices[bounds[a] : bounds[a + 1]] if a < stored else x[:0]
        if b < leaves:
            y = indices[bounds[b] : bounds[b + 1]] if b < stored else y[:0]
        depth[made] = max(depth[a], depth[b]) + 1
        depth[a] = depth[b] = USED
        steps[step, 0], steps[step, 1], steps[step, 2] = a, b, depth[made]
        steps[step, 3] = _add_loops(loops, nest, result, x, y, dims)
        size = _size(result, dims)
        sizes[step], memory, largest = min(size, LARGEST), memory + size, max(largest, size)
        multiplications += _size(nest, dims)

    table, shape = np.empty((len(loops), 4), np.int32), np.empty(len(bounds) - stored - 1, np.int32)
    for row in range(len(loops)):
        table[row, 0], table[row, 1], table[row, 2], table[row, 3] = loops[row]
    for wire in range(len(shape)):
        shape[wire] = min(
            _size(indices[bounds[stored + wire] : bounds[stored + wire + 1]], dims), LARGEST
        )
    return steps, table, sizes, shape, (multiplications, memory, largest)


@subroutine(forceinline=True)
def _has(indices: Ints, index: int) -> bool:
    found = False
    for other in indices:
        found |= other == index
    return found


@subroutine(forceinline=True)
def _add_distinct(indices: Ints, to: Ints, start: int, stop: int) -> int:
    """Extend ``to[start:stop]`` with the indices that it lacks, and return its new stop."""
    for index in indices:
        if not _has(to[start:stop], index):
            to[stop], stop = index, stop + 1
    return stop


@subroutine(forceinline=True)
def _size(indices: Ints, dims: Ints) -> float:
    size = 1.0
    for index in indices:
        size *= dims[index]
    return size


@subroutine(forceinline=True)
def _find_partners(partners: Ints, holders: Ints, row: int, depth: Ints) -> int:
    """Fill in the unused holders before that of ``row``, and count them. Used ones drop out."""
    count = 0
    while count < PARTNERS and holders[row, 1] >= 0:
        before = holders[row, 1]
        if depth[holders[before, 0]] == USED:
            holders[row, 1] = holders[before, 1]
        else:
            partners[count], row, count = holders[before, 0], before, count + 1
    return count


@subroutine(forceinline=True)
def _price(a: Ints, b: Ints, needs: Ints, dims: Ints) -> tuple[float, float, float]:
    """The size of the product of two tensors, its multiplications, and the larger one's size."""
    size = cost = 1.0
    for index in a:
        cost *= dims[index]
        size *= dims[index] if needs[index] > 1 + _has(b, index) else 1
    for index in b:
        if not _has(a, index):
            cost *= dims[index]
            size *= dims[index] if needs[index] > 1 else 1
    return size, cost, max(_size(a, dims), _size(b, dims))


@subroutine(forceinline=True)
def _stride(index: int, layout: Ints, dims: Ints) -> int:
    """How far an index moves through a tensor: along its diagonal, if it occurs twice."""
    stride = 0
    for other in layout:
        stride = stride * dims[other] + (other == index)
    return stride


@subroutine(forceinline=True)
def _add_loops(
    loops: list[tuple[int, int, int, int]], nest: Ints, out: Ints, a: Ints, b: Ints, dims: Ints
) -> int:
    """Append a step's loops, fusing neighbours that run as one; return how many there are."""
    first = len(loops)
    for index in nest:
        n = dims[index]
        k, i, j = _stride(index, out, dims), _stride(index, a, dims), _stride(index, b, dims)
        if len(loops) > first and loops[-1][1:] == (n * k, n * i, n * j):
            loops[-1] = loops[-1][0] * n, k, i, j
        elif n > 1:
            loops.append((n, k, i, j))
    return len(loops) - first
