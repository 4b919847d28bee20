"""Plans: how to contract a network, and what that will cost."""

from array import array
from collections.abc import Sequence
from struct import Struct
from typing import Any, NamedTuple

import numpy as np

from functorial.core.network import Ints, Network, lower, pack, piece
from functorial.core.planner import plan_steps
from functorial.jit import kernel

ONE = 0
"""The tensor that holds the number 1, which every program starts with."""
_HEADER = Struct("3d4i")  # of a record: its costs, and the numbers of steps, loops, boxes and wires


class Plan(NamedTuple):
    """The steps that contract a network, or several side by side. It can be inspected before
    anything is allocated.

    >>> Plan.of(Network(dims=(3, 4), nodes=((0, 1), (1,)), legs=((0,),)), leaves=[1, 2])
    <Plan: 1 steps in 1 rounds, 12 multiplications, 19 numbers in memory, at most 12 in a tensor>
    """

    counts: Ints
    """[networks]: the number of each one's steps. It has one more leaf."""
    leaves: Ints
    """The tensors that it starts from, by the numbers that its functor gave them."""
    steps: Ints
    """[steps, 4]: two operands (its network's leaves, then results in order), the round, and the
    number of loops."""
    loops: Ints
    """[loops, 4]: see `functorial.core.planner`."""
    sizes: Ints
    """The size of each step's result."""
    firsts: Ints
    """[boxes]: where each one's tensors start among the leaves."""
    shape: tuple[int, ...]
    """The first network's result's: one axis for each open wire."""
    multiplications: float
    memory: float
    """How many numbers it holds: leaves and results, which the backward pass needs."""
    largest: float

    @staticmethod
    def of(network: Network, leaves: Sequence[int]) -> "Plan":
        """Plan a network, given a number for each of its tensors."""
        ends = range(len(network.legs))
        return Plan.joining([record(piece(pack(network), leaves), ends, [False] * len(ends))])

    @staticmethod
    def joining(records: Sequence[bytes]) -> "Plan":
        """The plan of one or more networks, from their records."""
        *arrays, shape, costs = _unpack(np.frombuffer(b"".join(records), np.int32), len(records))
        return Plan._make([*arrays, tuple(shape.tolist()), *costs])

    @property
    def rounds(self) -> int:
        """The length of the longest chain of steps. The steps of a round are independent."""
        return int(self.steps[:, 2].max())

    def __repr__(self) -> str:
        return (
            f"<Plan: {len(self.steps)} steps in {self.rounds} rounds, "
            f"{self.multiplications:,.0f} multiplications, {self.memory:,.0f} numbers in memory, "
            f"at most {self.largest:,.0f} in a tensor>"
        )


def record(pieces: bytes, ends: Sequence[int], mirrored: Sequence[bool]) -> bytes:
    """The plan of the network that `lower` makes, in the form that is kept for each diagram.

    It is one object, which Python's garbage collector need not look into: a header, and then the
    leaves, steps, loops, sizes, firsts and shape.
    """
    legs = np.frombuffer(array("q", ends), np.int64)
    numbers = np.frombuffer(pieces, np.int64)
    dims, bounds, indices, leaves, firsts = lower(numbers, legs, bytes(mirrored))
    steps, loops, sizes, shape, costs = plan_steps(dims, bounds, indices, len(leaves))
    header = _HEADER.pack(*costs, len(steps), len(loops), len(firsts), len(shape))
    ones = array("i", [ONE]) * (len(steps) + 1 - len(leaves))
    parts: list[Any] = [header, leaves, ones, steps, loops, sizes, firsts, shape]  # all buffers
    return b"".join(parts)


@kernel
def _unpack(records: Ints, count: int) -> tuple:
    """The fields of a `Plan`, with the three costs as one."""
    counts, header = np.empty(count, np.int64), np.empty(6, np.int32)
    leaves, firsts = np.empty(len(records) // 4, np.int64), np.empty(len(records), np.int64)
    steps, loops, sizes = np.empty_like(records), np.empty_like(records), np.empty_like(records)
    costs, shape = header.view(np.float64), records[:0]
    multiplications = memory = largest = 0.0
    at = leaf = step = loop = box = 0
    for network in range(count):
        _put(records[at : at + 6], header, 0)
        multiplications, memory = multiplications + costs[0], memory + costs[1]
        largest = max(largest, costs[2])
        n, nested, boxes, wires = records[at + 6], records[at + 7], records[at + 8], records[at + 9]
        at += 10  # the header, in 32-bit numbers
        _put(records[at : at + n + 1], leaves, leaf)
        at += n + 1
        _put(records[at : at + 4 * n], steps, 4 * step)
        at += 4 * n
        _put(records[at : at + 4 * nested], loops, 4 * loop)
        at += 4 * nested
        _put(records[at : at + n], sizes, step)
        at += n
        for i in range(boxes):
            firsts[box + i] = leaf + records[at + i]
        at += boxes
        if network == 0:
            shape = records[at : at + wires]
        at, counts[network] = at + wires, n
        leaf, step, loop, box = leaf + n + 1, step + n, loop + nested, box + boxes
    tables = steps[: 4 * step].reshape(step, 4), loops[: 4 * loop].reshape(loop, 4)
    totals = multiplications, memory, largest
    return counts, leaves[:leaf], *tables, sizes[:step], firsts[:box], shape, totals


@kernel
def _put(numbers: Ints, to: Ints, start: int) -> int:
    """Copy some numbers into ``to`` from ``start`` on, and return where they stop."""
    for i in range(len(numbers)):
        to[start + i] = numbers[i]
    return start + len(numbers)
