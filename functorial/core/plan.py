"""Plans: how to contract one network, and what that will cost."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from functorial.core.network import Network, lower, pack
from functorial.core.planner import plan_steps

Ints = NDArray[np.integer]
ONE = 0
"""The tensor that holds the number 1, which every program starts with."""


class Plan(NamedTuple):
    """The steps that contract a network. It can be inspected before anything is allocated.

    >>> Plan.of(Network(dims=(3, 4), nodes=((0, 1), (1,)), legs=((0,),)), leaves=[1, 2])
    <Plan: 1 steps in 1 rounds, 12 multiplications, 19 numbers in memory, at most 12 in a tensor>
    """

    leaves: Ints
    """The tensors that it starts from, by the numbers that its functor gave them."""
    steps: Ints
    """[steps, 4]: two operands (leaves, then results in order), the round, the number of loops."""
    loops: Ints
    """[loops, 4]: see `functorial.core.planner`."""
    sizes: Ints
    """The size of each step's result."""
    shape: tuple[int, ...]
    """The result's: one axis for each open wire."""
    multiplications: float
    memory: float
    """How many numbers it holds: leaves and results, which the backward pass needs."""
    largest: float

    @staticmethod
    def of(network: Network, leaves: Sequence[int]) -> "Plan":
        """Plan a network, given a number for each of its tensors."""
        ends = range(len(network.legs))
        return Plan.joining(pack(network), ends, [False] * len(ends), leaves)

    @staticmethod
    def joining(
        pieces: Ints, ends: Sequence[int], mirrored: Sequence[bool], leaves: Sequence[int]
    ) -> "Plan":
        """The same for the network that `lower` makes of some pieces."""
        network = lower(pieces, np.array(ends, np.int64), np.array(mirrored, bool))
        steps, loops, sizes, shape, *costs = plan_steps(*network, len(leaves))
        numbers = np.full(len(steps) + 1, ONE, np.int32)
        numbers[: len(leaves)] = leaves
        return Plan(numbers, steps, loops, sizes, tuple(shape.tolist()), *costs)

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
