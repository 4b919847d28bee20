"""The order in which a network's tensors are contracted, two at a time.

The planner is greedy. It takes the cheapest step whose result is no larger than an operand, and
grows a tensor, as little as it can, only when there is no such step. It is compiled, because
nearly every sentence has its own shape, and so needs its own plan.

A step is a nest of loops around ``out[k] += a[i] * b[j]``. A loop is a row of four numbers: its
length, and how far one turn moves ``k``, ``i`` and ``j``. So it sums if it leaves ``k`` alone.
"""

from functools import partial
from heapq import heappop, heappush

import numpy as np

from functorial.core.network import Ints
from functorial.jit import kernel, subroutine

PARTNERS = 6  # how many other holders of an index a tensor is tried with; a spider has thousands
USED = -1
LARGEST = 2.0**31 - 1  # stands for any larger size, which is refused before it is used
Costs = tuple[float, float, float]
"""Multiplications, the numbers in memory, and those in the largest tensor."""


@partial(kernel, error_model="numpy")
def plan_steps(
    dims: Ints, bounds: Ints, indices: Ints, stored: int
) -> tuple[Ints, Ints, Ints, Ints, Costs]:
    """Plan a network in the form that `lower` gives, with ``stored`` nodes.

    The leaves are those nodes and then some tensors of ones, each held as a single number: a
    vector on each index that no node has, and scalars until there are two leaves. Step ``s`` makes
    the next tensor after the leaves. Returns the steps, loops, sizes, shape and costs of a `Plan`.
    """
    # Lists and slices would take longer to make than the planning does. So the distinct indices
    # of tensor t are ``pool[ends[t]:ends[t + 1]]``, and a set of indices is marked with a number.
    pool = np.empty(4 * (len(indices) + len(dims)), np.int64)
    ends = np.zeros(2 * (stored + len(dims) + 2), np.int64)
    needs = np.zeros(len(dims), np.int64)  # by index: the unused tensors with it, and the output
    leaves = _add_leaves(pool, ends, needs, bounds, indices, stored)
    memory = largest = multiplications = 0.0
    for node in range(stored):
        size = _size(indices, bounds[node], bounds[node + 1], dims)
        memory, largest = memory + size, max(largest, size)

    marks, nest = np.full(len(dims), -1), np.empty(len(dims), np.int64)
    strides = np.empty((len(dims), 3), np.int64)  # by index: in a step's result and operands
    latest = np.full(len(dims), -1)  # by index: its latest position in pool
    # By position in pool: its tensor, and the previous position with the same index.
    holders = np.empty((len(pool), 2), np.int64)
    depth, partners = np.zeros(2 * leaves, np.int64), np.empty(PARTNERS, np.int64)
    volumes = np.empty(2 * leaves)  # by tensor: the product of its distinct indices' sizes
    priced = np.full(2 * leaves, -1)  # by tensor: the last one that it was tried with
    heap = [(0.0, 0.0, 0.0, 0, 0, 0)][:0]
    steps, sizes = np.empty((leaves - 1, 4), np.int32), np.empty(leaves - 1, np.int32)
    loops = np.empty((len(pool), 4), np.int32)
    offered = oldest = looped = 0
    for step in range(leaves - 1):
        made = leaves + step
        for new in range(offered, made):
            volumes[new] = kept = 1.0
            for row in range(ends[new], ends[new + 1]):
                index = pool[row]
                marks[index] = new
                volumes[new] *= dims[index]
                kept *= dims[index] if needs[index] > 1 else 1
            for row in range(ends[new], ends[new + 1]):
                holders[row, 0], holders[row, 1], latest[pool[row]] = new, latest[pool[row]], row
                for partner in range(_find_partners(partners, holders, row, depth)):
                    other = partners[partner]
                    if priced[other] == new:
                        continue
                    priced[other] = new
                    more, added, summed = _price(pool, ends, other, new, marks, needs, dims)
                    cost, size = volumes[new] * more, kept * added / summed
                    growth = size if size > max(volumes[new], volumes[other]) else 0.0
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
        if volumes[a] > volumes[b]:
            a, b = b, a

        width = _merge(nest, pool, ends, a, b, marks, needs)
        if max(ends[made], looped) + width > len(pool):
            pool, holders = np.concatenate((pool, pool)), np.concatenate((holders, holders))
            loops = np.concatenate((loops, loops))
        ends[made + 1] = ends[made]
        for place in range(width):
            index = nest[place]
            strides[index, 0] = strides[index, 1] = strides[index, 2] = 0
            if needs[index] > 1:
                pool[ends[made + 1]] = index
                ends[made + 1] += 1
        if step == leaves - 2:
            size = _add_strides(strides, 0, indices, bounds[stored], len(indices), dims)
        else:
            size = _add_strides(strides, 0, pool, ends[made], ends[made + 1], dims)
        for column, operand in (1, a), (2, b):  # ones have no strides
            if operand < stored:
                _add_strides(strides, column, indices, bounds[operand], bounds[operand + 1], dims)
            elif operand >= leaves:
                _add_strides(strides, column, pool, ends[operand], ends[operand + 1], dims)
        depth[made] = max(depth[a], depth[b]) + 1
        depth[a] = depth[b] = USED
        steps[step, 0], steps[step, 1], steps[step, 2] = a, b, depth[made]
        steps[step, 3] = _add_loops(loops, looped, nest, width, strides, dims)
        looped += steps[step, 3]
        sizes[step], memory, largest = min(size, LARGEST), memory + size, max(largest, size)
        multiplications += _size(nest, 0, width, dims)

    shape = np.empty(len(bounds) - stored - 1, np.int32)
    for row in range(stored, len(bounds) - 1):
        shape[row - stored] = min(_size(indices, bounds[row], bounds[row + 1], dims), LARGEST)
    return steps, loops[:looped], sizes, shape, (multiplications, memory, largest)


@subroutine(forceinline=True)
def _add_leaves(
    pool: Ints, ends: Ints, needs: Ints, bounds: Ints, indices: Ints, stored: int
) -> int:
    """Fill in the leaves and what they and the output need, and count them."""
    marks = np.full(len(needs), -1)
    for node in range(stored):
        ends[node + 1] = ends[node]
        for place in range(bounds[node], bounds[node + 1]):
            index = indices[place]
            if marks[index] != node:
                marks[index], pool[ends[node + 1]] = node, index
                needs[index] += 1
                ends[node + 1] += 1
    leaves = stored
    for index in range(len(needs)):
        if not needs[index]:
            pool[ends[leaves]], ends[leaves + 1], needs[index] = index, ends[leaves] + 1, 1
            leaves += 1
    while leaves < 2:
        ends[leaves + 1], leaves = ends[leaves], leaves + 1
    for index in indices[bounds[stored] :]:
        needs[index] += marks[index] != stored
        marks[index] = stored
    return leaves


@subroutine(forceinline=True)
def _size(indices: Ints, start: int, stop: int, dims: Ints) -> float:
    size = 1.0
    for place in range(start, stop):
        size *= dims[indices[place]]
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
def _price(
    pool: Ints, ends: Ints, other: int, new: int, marks: Ints, needs: Ints, dims: Ints
) -> tuple[float, float, float]:
    """The sizes of three sets of ``other``'s indices: those that ``new`` lacks, those of them that
    the product keeps, and the shared ones that it sums. Those of ``new`` bear its mark."""
    more = added = summed = 1.0
    for row in range(ends[other], ends[other + 1]):
        index = pool[row]
        shared = marks[index] == new
        more *= 1 if shared else dims[index]
        added *= dims[index] if not shared and needs[index] > 1 else 1
        summed *= dims[index] if shared and needs[index] == 2 else 1
    return more, added, summed


@subroutine(forceinline=True)
def _merge(nest: Ints, pool: Ints, ends: Ints, a: int, b: int, marks: Ints, needs: Ints) -> int:
    """Put the indices of two tensors in ``nest``, and count them. The innermost loops follow
    the larger tensor, ``b``, through memory, and so does the result."""
    for row in range(ends[b], ends[b + 1]):
        marks[pool[row]] = b
    width = 0
    for row in range(ends[a], ends[a + 1]):
        if marks[pool[row]] == b:
            needs[pool[row]] -= 1
        else:
            nest[width], width = pool[row], width + 1
    for row in range(ends[b], ends[b + 1]):
        nest[width], width = pool[row], width + 1
    return width


@subroutine(forceinline=True)
def _add_strides(
    strides: Ints, column: int, axes: Ints, start: int, stop: int, dims: Ints
) -> float:
    """Note how far each index moves through a tensor with these axes: along its diagonal, if it
    occurs twice. Returns the tensor's size."""
    size, stride = 1.0, 1
    for place in range(stop - 1, start - 1, -1):
        strides[axes[place], column] += stride
        size, stride = size * dims[axes[place]], stride * dims[axes[place]]
    return size


@subroutine(forceinline=True)
def _add_loops(loops: Ints, first: int, nest: Ints, width: int, strides: Ints, dims: Ints) -> int:
    """Write a step's loops from row ``first`` on, fusing neighbours that run as one; count them."""
    row, outer = first, (0, 0, 0)
    for place in range(width):
        index = nest[place]
        n, k, i, j = dims[index], strides[index, 0], strides[index, 1], strides[index, 2]
        if outer == (n * k, n * i, n * j) and row > first:
            row, n = row - 1, n * loops[row - 1, 0]
        if n > 1:
            loops[row, 0], loops[row, 1], loops[row, 2], loops[row, 3] = n, k, i, j
            row, outer = row + 1, (k, i, j)
    return row - first
