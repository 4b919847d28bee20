"""Plans: how to contract one network, and what that will cost."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import prod

import numpy as np
from numpy.typing import NDArray

from functorial.core.network import Network
from functorial.core.planner import plan_steps

Ints = NDArray[np.integer]
ONE = 0
"""The tensor that holds the number 1, which every program starts with."""


@dataclass(frozen=True, slots=True, repr=False)
class Plan:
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
        dims, nodes, legs = network
        indices = [index for node in nodes for index in node]
        # An index that no tensor has, as on a bare wire, runs over a vector of ones.
        bare = sorted(set(range(len(dims))).difference(indices))
        ones = [1] * len(bare) + [0] * (2 - len(nodes) - len(bare))
        output = [index for leg in legs for index in leg]
        steps, loops, costs = plan_steps(
            np.array(dims, np.int64),
            np.array([*map(len, nodes), *ones, len(output)], np.int64),
            np.array(indices + bare + output, np.int64),
            len(nodes),
        )
        results, multiplications = costs.T.tolist()
        sizes = [prod(map(dims.__getitem__, node), start=1.0) for node in nodes] + results
        return Plan(
            leaves=np.array([*leaves, *[ONE] * len(ones)], np.int32),
            steps=steps,
            loops=loops.reshape(-1, 4),
            sizes=costs[:, 0].clip(max=2**62).astype(np.int64),
            shape=tuple([prod(map(dims.__getitem__, leg)) for leg in legs]),
            multiplications=sum(multiplications),
            memory=sum(sizes),
            largest=max(sizes),
        )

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
