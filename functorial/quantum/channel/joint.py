"""Running processes whose boxes may have several outputs, as a story's do.

Those outputs are entangled, so wires have no states of their own. In Pauli coordinates the process
is a tensor network, which is contracted like any other. A channel whose outputs are all discarded
changes nothing, so only the *light cone* counts: the boxes that the open wires descend from.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from functorial.core import ragged
from functorial.core.execution import choose_executor, execute
from functorial.core.memory import MAX_TENSOR
from functorial.core.network import Network, pack, piece
from functorial.core.plan import Ints, Plan, record
from functorial.core.program import Program
from functorial.errors import FunctorialError
from functorial.process import Graph
from functorial.quantum.channel.runnable import DISCARD
from functorial.quantum.channel.trees import check_fits
from functorial.syntax import Box
from functorial.syntax.process import WIRE

EMPTY = Box.spider((), ())
OPENING = Box.spider(WIRE.atoms, WIRE.atoms)
"""An identity that stands in a hole, so that the hole's wire is open."""
OUTSIDE = -1  # the wire on its other side


class Cone(NamedTuple):
    """The light cone of a process, and the plan for contracting it."""

    boxes: list[Box]
    """The box of each of the plan's leaves."""
    plan: bytes


class _Node(NamedTuple):
    box: Box
    reads: Sequence[int]
    writes: Sequence[int]


def light_cone(graph: Graph, size: int, hole: int | None = None) -> Cone:
    """That of one process, whose wires each have ``size`` coordinates.

    With the number of a word as the ``hole``, that word's wire is open too, and comes first.
    """
    nodes, open_wires = _nodes(graph), graph.outputs.tolist()
    if hole is None:
        nodes = _ancestors(nodes, open_wires)
    else:
        nodes[hole] = _Node(OPENING, [OUTSIDE], [hole])
        nodes, open_wires = _ancestors(nodes, [hole, *open_wires]), [OUTSIDE, *open_wires]
    wanted = {*open_wires, *(wire for node in nodes for wire in node.reads)}
    nodes += [_Node(DISCARD, [w], []) for node in nodes for w in node.writes if w not in wanted]

    legs: dict[int, list[int]] = {wire: [] for wire in open_wires}
    for leg, wire in enumerate([wire for node in nodes for wire in (*node.reads, *node.writes)]):
        legs.setdefault(wire, []).append(leg)
    ends = [leg for own in legs.values() for leg in own]
    pieces = [
        piece(pack(Network.dense([(size,)] * len(node.box.legs))), [number])
        for number, node in enumerate(nodes, start=1)
    ]
    plan = record(b"".join(pieces), ends, [False] * len(open_wires))
    boxes = [EMPTY, *(node.box for node in nodes)]  # a plan's leaf 0 is the number 1
    return Cone([boxes[leaf] for leaf in Plan.joining([plan]).leaves], plan)


def _nodes(graph: Graph) -> list[_Node]:
    """The words, and then the other boxes."""
    words = [_Node(Box.word(word, WIRE), [], [wire]) for wire, word in enumerate(graph.words)]
    reads = _rows(graph.reads.tolist(), graph.fan_in)
    writes = _rows(range(graph.leaves, graph.wires), graph.fan_out)
    return words + list(map(_Node, [graph.boxes[label] for label in graph.labels], reads, writes))


def _rows(wires: Sequence[int], sizes: Ints) -> list[Sequence[int]]:
    starts = ragged.starts(sizes).tolist()
    return [wires[start : start + size] for start, size in zip(starts, sizes.tolist(), strict=True)]


def _ancestors(nodes: Sequence[_Node], wires: list[int]) -> list[_Node]:
    """The nodes that these wires descend from."""
    makers = {wire: number for number, node in enumerate(nodes) for wire in node.writes}
    found: set[int] = set()
    waiting = list(wires)
    while waiting:
        maker = makers.get(waiting.pop())
        if maker is not None and maker not in found:
            found.add(maker)
            waiting += nodes[maker].reads
    return [nodes[number] for number in sorted(found)]


def contracted(cones: Sequence[Cone], channels: Mapping[Box, Tensor], identity: Tensor) -> Tensor:
    """[cones, coordinates]: the state of each one's open wires, of which all have as many.

    ``channels`` has the matrix of each box that is no spider, and ``identity`` is a wire's.
    """
    matrices = {EMPTY: identity[0, 0], DISCARD: identity[0], OPENING: identity, **channels}
    plan = Plan.joining([cone.plan for cone in cones])
    check_fits("the joint state of a process", plan.memory, identity)
    if plan.largest > MAX_TENSOR:
        raise FunctorialError(f"a process needs a tensor of {plan.largest:,.0f} numbers")
    numbers = {box: number for number, box in enumerate(matrices)}
    leaves = np.array([numbers[box] for cone in cones for box in cone.boxes], np.int64)
    sizes = np.array([matrix.numel() for matrix in matrices.values()], np.int64)
    flat = torch.cat([matrix.flatten() for matrix in matrices.values()])
    executor = choose_executor(flat, plan.multiplications / len(plan.steps))
    program = Program.of(plan, leaves, sizes)
    values, exponents = execute(program, flat, ragged.starts(sizes), executor)
    return values.view(len(cones), -1) * values.new_tensor(2.0**exponents)[:, None]
