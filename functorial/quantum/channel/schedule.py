"""Giving boxes their *registers*: the qubits of a wire, which are used again once it is discarded.

In a tree, a box's branches run in turn, each on all the registers that hold no result yet; two may
instead run side by side, on a share each. Running the most demanding branch first needs the fewest
registers (the tree's Strahler number). With more, the choices of least depth are found by dynamic
programming, from the leaves up.
"""

from collections.abc import Sequence
from itertools import count, permutations
from math import inf
from typing import NamedTuple


class Node(NamedTuple):
    """A box. It leaves its results in its first registers, which brought its inputs."""

    reads: Sequence[int]
    writes: Sequence[int]
    duration: int


Steps = list[tuple[int, list[int]]]
"""Nodes in the order in which they run, each with its registers."""


def schedule(
    nodes: Sequence[Node], outputs: Sequence[int], most: int | None = None
) -> tuple[Steps, list[int]]:
    """The steps that make these output wires, and the registers that then hold them.

    Each node comes after those that it reads from. The steps use the fewest registers or, given
    the ``most`` and enough, have the least depth. Both are exact for trees only.

    >>> words = [Node([], [wire], 1) for wire in range(3)]
    >>> schedule([*words, Node([1, 2], [3], 1), Node([0, 3], [4], 1)], [4])
    ([(1, [1]), (2, [0]), (3, [1, 0]), (0, [0]), (4, [0, 1])], [0])
    """
    nodes = [*nodes, Node(outputs, [], 0)]  # a root, which only gathers the outputs
    maker = {wire: i for i, node in enumerate(nodes) for wire in node.writes}
    children = [[maker[wire] for wire in node.reads] for node in nodes]
    needs: list[int] = []
    for own in children:
        demands = sorted((needs[child] for child in own), reverse=True)
        needs.append(max([held + need for held, need in enumerate(demands)], default=1))
    if all(len(node.writes) <= 1 for node in nodes):
        steps = _Timetable(nodes, children, needs, max(most or 0, needs[-1])).steps()
    else:
        steps = _in_turn(nodes, _demanding_first(children, needs))
    return steps[:-1], steps[-1][1][: len(outputs)]


class _Plan(NamedTuple):
    """How a node's branches run."""

    time: float
    order: Sequence[int] = ()
    """Their places, if they run in turn."""
    share: int = 0
    """The registers of the first, if two run side by side."""


class _Timetable:
    """The best plan for each node of a tree, on each number of registers up to the ``most``."""

    def __init__(
        self, nodes: Sequence[Node], children: list[list[int]], needs: list[int], most: int
    ) -> None:
        self.nodes, self.children, self.needs = nodes, children, needs
        self.plans: list[list[_Plan]] = []
        for node, own in enumerate(children):
            useful = sum(len(self.plans[child]) - 1 for child in own) or 1
            plans = [_Plan(inf), *(self._best(node, n + 1) for n in range(min(most, useful)))]
            while plans[-1].time >= plans[-2].time:  # the last register gains nothing
                plans.pop()
            self.plans.append(plans)

    def _plan(self, node: int, registers: int) -> _Plan:
        plans = self.plans[node]
        return plans[min(max(registers, 0), len(plans) - 1)]

    def _best(self, node: int, registers: int) -> _Plan:
        children = self.children[node]
        places, is_pair = range(len(children)), len(children) == 2
        demanding_first = sorted(places, key=lambda place: -self.needs[children[place]])
        plans = []
        for order in permutations(places) if is_pair else [demanding_first]:
            times = [self._plan(children[i], registers - held).time for held, i in enumerate(order)]
            plans.append(_Plan(sum(times), order))
        for share in range(1, registers) if is_pair else ():
            both = self._plan(children[0], share), self._plan(children[1], registers - share)
            plans.append(_Plan(max(plan.time for plan in both), share=share))
        best = min(plans, key=lambda plan: plan.time)
        return best._replace(time=best.time + self.nodes[node].duration)

    def steps(self) -> Steps:
        backward, waiting = [], [(len(self.nodes) - 1, list(range(len(self.plans[-1]) - 1)))]
        while waiting:
            node, registers = waiting.pop()
            children, plan = self.children[node], self._plan(node, len(registers))
            results, spare = registers[: len(children)], registers[len(children) :]
            backward.append((node, results or registers[:1]))
            if plan.share:
                waiting.append((children[0], [results[0], *spare[: plan.share - 1]]))
                waiting.append((children[1], [results[1], *spare[plan.share - 1 :]]))
            for turn, place in enumerate(plan.order):
                waiting.append((children[place], [results[i] for i in plan.order[turn:]] + spare))
        return backward[::-1]


def _demanding_first(children: list[list[int]], needs: list[int]) -> list[int]:
    """The nodes that feed the last, depth first, and then that one."""
    order: dict[int, None] = {}
    path = [len(children) - 1]
    while path:
        if missing := [child for child in children[path[-1]] if child not in order]:
            path.append(max(missing, key=needs.__getitem__))
        else:
            order[path.pop()] = None
    return list(order)


def _in_turn(nodes: Sequence[Node], order: list[int]) -> Steps:
    """The nodes in this order, each new wire taking the first register that is free."""
    wanted = {wire for node in order for wire in nodes[node].reads}
    held: dict[int, int] = {}  # the register of each live wire
    steps = []
    for node in order:
        reads, writes, _ = nodes[node]
        busy = set(held.values())
        free = (register for register in count() if register not in busy)
        registers = [held.pop(wire) for wire in reads] + [next(free) for _ in writes[len(reads) :]]
        held |= {wire: registers[i] for i, wire in enumerate(writes) if wire in wanted}
        steps.append((node, registers))
    return steps
