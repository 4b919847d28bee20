"""The order in which a graph's boxes run, and the two passes along it."""

from collections.abc import Callable, Hashable
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from torch import Tensor

from functorial.core import ragged
from functorial.errors import FunctorialError
from functorial.jit import exact_kernel
from functorial.process.graph import Graph
from functorial.process.routing import Router, States
from functorial.syntax import Box
from functorial.syntax.process import Ints


class Level(NamedTuple):
    """Nodes that run as one call: spiders of any sizes, or other boxes that all have one shape."""

    box: Box
    """The box of the first node."""
    nodes: Ints
    labels: Ints
    """[nodes]: each one's place in `Graph.boxes`."""
    fan_in: Ints
    """[nodes]: how many wires enter each."""
    fan_out: Ints
    """[nodes]: how many leave each."""
    reads: Ints
    """The wires that enter, node after node."""
    writes: Ints
    """The wires that leave, node after node."""


Upward = Callable[[Level, Tensor], Tensor]
"""From the states of a level's ``reads`` to those of its ``writes``."""
Downward = Callable[[Level, Tensor, Tensor], Tensor]
"""From the states of a level's ``reads`` and the contexts of its ``writes``, to the contexts of
its ``reads``."""


class Schedule:
    """A graph's nodes in levels, each as early as its inputs allow.

    States are tensors with a first axis of wires, and any other axes, dtype and device.
    Boxes with different values of ``key`` never share a level.
    """

    def __init__(self, graph: Graph, key: Callable[[Box], Hashable] = lambda box: None) -> None:
        self.graph = graph
        kinds: dict[Hashable, int] = {}
        numbers = [kinds.setdefault((_shape(box), key(box)), len(kinds)) for box in graph.boxes]
        depths = _depths(graph.leaves, graph.reads, graph.fan_in, graph.fan_out)
        if not depths.all():
            raise FunctorialError("the wires of a process may not go round in a circle")
        ranks = depths * len(kinds) + np.array(numbers, np.int64)[graph.labels]
        self.nodes = ranks.argsort(kind="stable")
        """All the nodes, level after level."""
        self.bounds = np.flatnonzero(np.diff(ranks[self.nodes], prepend=-1, append=-1))
        """Where each level starts among them, and where the last one stops."""
        first_reads, first_writes = ragged.starts(graph.fan_in), ragged.starts(graph.fan_out)
        nodes = self.nodes
        self.reads = graph.reads[ragged.ranges(first_reads[nodes], graph.fan_in[nodes])]
        """The wires that enter the nodes, in the same order."""
        self.writes = graph.leaves + ragged.ranges(first_writes[nodes], graph.fan_out[nodes])
        """Those that leave them."""

    @cached_property
    def levels(self) -> list[Level]:
        graph, nodes = self.graph, self.nodes
        labels, fan_in, fan_out = graph.labels[nodes], graph.fan_in[nodes], graph.fan_out[nodes]
        reads = np.split(self.reads, fan_in.cumsum()[self.bounds[1:] - 1])
        writes = np.split(self.writes, fan_out.cumsum()[self.bounds[1:] - 1])
        levels = []
        for i, (start, stop) in enumerate(pairwise(self.bounds.tolist())):
            box, own = graph.boxes[labels[start]], slice(start, stop)
            levels.append(
                Level(box, nodes[own], labels[own], fan_in[own], fan_out[own], reads[i], writes[i])
            )
        return levels

    def upward(self, leaves: Tensor, apply: Upward) -> States:
        """The state of every wire, from those of the graph's words and then its open inputs."""
        sent = [np.arange(self.graph.leaves), *(level.writes for level in self.levels)]
        received = [*(level.reads for level in self.levels), self.graph.outputs]
        router = Router(sent, received, leaves.device)
        router.send(_checked(leaves, sent[0], "the leaves"))
        for i, level in enumerate(self.levels):
            router.send(_checked(apply(level, router.receive(i)), level.writes, level.box))
        return router.states

    def downward(self, states: States, outputs: Tensor, apply: Downward) -> States:
        """The context of every wire, from those of the graph's open outputs.

        A context need not have the shape or dtype of a state.
        """
        levels = self.levels[::-1]
        inputs = states[self.reads].split([len(level.reads) for level in self.levels] or [0])[::-1]
        sent = [self.graph.outputs, *(level.reads for level in levels)]
        received = [*(level.writes for level in levels), np.arange(self.graph.leaves)]
        router = Router(sent, received, outputs.device)
        router.send(_checked(outputs, sent[0], "the outputs"))
        for i, level in enumerate(levels):
            contexts = apply(level, inputs[i], router.receive(i))
            router.send(_checked(contexts, level.reads, level.box))
        return router.states


def _shape(box: Box) -> tuple[int, int] | None:
    return None if box.kind == "spider" else (len(box.dom.atoms), len(box.cod.atoms))


def _checked(states: Tensor, wires: Ints, source: object) -> Tensor:
    if len(states) != len(wires):
        raise FunctorialError(f"expected {len(wires)} states from {source}, not {len(states)}")
    return states


@exact_kernel
def _depths(leaves: int, reads: Ints, fan_in: Ints, fan_out: Ints) -> Ints:
    """The length of the longest path to each node, or 0 for one that waits on a circle."""
    nodes, first_writes = len(fan_in), leaves + fan_out.cumsum() - fan_out
    readers = np.full(leaves + fan_out.sum(), -1)
    readers[reads] = np.repeat(np.arange(nodes), fan_in)
    waiting = fan_in.copy()  # how many of each node's inputs are not made yet
    for wire in range(leaves):
        if readers[wire] >= 0:
            waiting[readers[wire]] -= 1
    depths = np.where(waiting == 0, 1, 0)
    ready = list(np.flatnonzero(depths))
    for node in ready:  # breadth first, so a node's last input is its deepest
        for wire in range(first_writes[node], first_writes[node] + fan_out[node]):
            reader = readers[wire]
            if reader >= 0:
                waiting[reader] -= 1
                if waiting[reader] == 0:
                    depths[reader] = depths[node] + 1
                    ready.append(reader)
    return depths
