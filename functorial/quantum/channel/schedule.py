"""Giving a tree's boxes their wires, each of which is reset and used again once it is discarded.

A box's branches run in turn, each on all the wires that hold no result yet; two may instead run
side by side, on a share of the wires each. Running the most demanding branch first needs the
fewest wires (the tree's Strahler number). With more, the choices of least depth are found by
dynamic programming, from the leaves up.
"""

from collections.abc import Sequence
from itertools import permutations
from math import inf
from typing import NamedTuple


class Node(NamedTuple):
    children: Sequence[int]
    """Earlier nodes, whose results it takes. It leaves its own on the wire of the first."""
    duration: int


class Plan(NamedTuple):
    """How a node's branches run."""

    time: float
    order: Sequence[int] = ()
    """Their places, if they run in turn."""
    share: int = 0
    """The wires of the first, if two run side by side."""


class Timetable:
    """The best plans for a tree whose root is its last node, on up to ``most`` wires.

    >>> pair = [Node([], 1), Node([], 1), Node([0, 1], 1)]
    >>> table = Timetable([*pair, Node([], 1), Node([], 1), Node([3, 4], 1), Node([2, 5], 1)], 9)
    >>> table.fewest, table.wires, len(table.steps())
    (3, 4, 7)
    """

    def __init__(self, nodes: Sequence[Node], most: int | None = None) -> None:
        self.nodes = nodes
        self._needs: list[int] = []
        for node in nodes:
            needs = sorted((self._needs[child] for child in node.children), reverse=True)
            self._needs.append(max([held + need for held, need in enumerate(needs)], default=1))
        self.fewest = self._needs[-1]
        most = max(most or 0, self.fewest)
        self._plans: list[list[Plan]] = []  # by node, then by its number of wires
        for node in nodes:
            useful = sum(len(self._plans[child]) - 1 for child in node.children) or 1
            plans = [Plan(inf), *(self._best(node, n) for n in range(1, min(most, useful) + 1))]
            while plans[-1].time >= plans[-2].time:  # the last wire gains nothing
                plans.pop()
            self._plans.append(plans)
        self.wires = len(self._plans[-1]) - 1

    def _plan(self, node: int, wires: int) -> Plan:
        plans = self._plans[node]
        return plans[min(max(wires, 0), len(plans) - 1)]

    def _best(self, node: Node, wires: int) -> Plan:
        children, places = node.children, range(len(node.children))
        demanding_first = sorted(places, key=lambda place: -self._needs[children[place]])
        plans = []
        for order in permutations(places) if len(children) == 2 else [demanding_first]:
            times = [self._plan(children[i], wires - held).time for held, i in enumerate(order)]
            plans.append(Plan(sum(times), order))
        for share in range(1, wires) if len(children) == 2 else ():
            first, second = self._plan(children[0], share), self._plan(children[1], wires - share)
            plans.append(Plan(max(first.time, second.time), share=share))
        best = min(plans, key=lambda plan: plan.time)
        return best._replace(time=best.time + node.duration)

    def steps(self) -> list[tuple[int, list[int]]]:
        """Each node after its children, with the wires that it acts on."""
        backward, waiting = [], [(len(self.nodes) - 1, list(range(self.wires)))]
        while waiting:
            node, wires = waiting.pop()
            children, plan = self.nodes[node].children, self._plan(node, len(wires))
            results, spare = wires[: len(children)], wires[len(children) :]
            backward.append((node, results or wires[:1]))
            if plan.share:
                waiting.append((children[0], [results[0], *spare[: plan.share - 1]]))
                waiting.append((children[1], [results[1], *spare[plan.share - 1 :]]))
            for turn, place in enumerate(plan.order):
                waiting.append((children[place], [results[i] for i in plan.order[turn:]] + spare))
        return backward[::-1]
