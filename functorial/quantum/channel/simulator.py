"""Exact simulation: from parses, through their boxes' channels, to Pauli coordinates."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor

from functorial.core import ragged
from functorial.core.edits import Edits
from functorial.core.holes import Holes
from functorial.core.scratch import ByParse
from functorial.errors import FunctorialError
from functorial.process import Graph
from functorial.process.edits import above
from functorial.quantum.channel.angles import AnglesByHand, LearntAngles
from functorial.quantum.channel.boxes import WORD, Arity, Design, transfer
from functorial.quantum.channel.joint import Cone, contracted, light_cone
from functorial.quantum.channel.runnable import graph_of, sorts_words
from functorial.quantum.channel.trees import Trees, check_fits, direction
from functorial.quantum.noise import Noise
from functorial.quantum.pauli import ZERO, power
from functorial.syntax import HOLE, Box, Parse
from functorial.syntax.process import word_numbers

COPIES_KEPT = 8  # of each box's matrix, on the way to it and for its gradient


@dataclass(frozen=True)
class Simulator:
    """Computes in the precision and on the device of ``like``."""

    design: Design
    angles: LearntAngles | AnglesByHand
    noise: Noise
    like: Tensor
    cones: ByParse[Cone]
    """Those of the entangled processes that it has met."""

    def coordinates(self, parses: Sequence[Parse]) -> Tensor:
        """[rows, size^wires]: the joint state of each parse's open wires."""
        wires, *others = sorted({len(parse.cod.atoms) for parse in parses})
        if others:
            raise FunctorialError(f"the diagrams of a batch have {[wires, *others]} open wires")
        numbers = 4 * len(parses) * _size(wires, self.design.qubits)
        check_fits(f"a state of {wires} wires", numbers, self.like)
        if parses[0] in self.cones or _entangles(graph := graph_of(parses)):
            return self._contracted(list(map(self._cone, parses)))
        trees, joint = self._trees(graph), self.like.new_ones(len(parses), 1)
        for wire in trees.states[graph.outputs].view(len(parses), wires, trees.size).unbind(dim=1):
            joint = (joint[:, :, None] * wire[:, None]).flatten(1)
        return joint

    def edited(self, edits: Edits) -> Tensor:
        """The `coordinates` of the edits of a plain tree, by the boxes above their words alone."""
        whole = self._trees(graph_of([edits.original]))
        graph, kept = above(whole.graph, len(edits.parses), *edits.changed_tokens(), edits.word)
        leaves = torch.cat([self.word_states(graph.words), whole.states[kept]])
        return Trees(graph, leaves, self._matrices).states[graph.outputs]

    def contexts(self, parses: Sequence[Parse], holes: Holes) -> Tensor:
        """[holes, size]: the `direction` of the observable that gives the outputs all zeros."""
        if any(map(sorts_words, parses)):  # a word's name would decide its place
            parses = [parses[row].replaced(position, HOLE) for row, position in holes]
            holes = [(row, position) for row, (_, position) in enumerate(holes)]
        graph, numbers = graph_of(parses), list(map(word_numbers, parses))
        places = [(row, numbers[row][position]) for row, position in holes]
        zeros = self.like.new_tensor(power(ZERO, self.design.qubits))
        if _entangles(graph):
            found = [self._context(parses[row], word) for row, word in places]
            return direction(torch.stack(found))
        starts = ragged.starts(graph.word_counts)
        words = np.array([starts[row] + word for row, word in places], np.int64)
        return self._trees(graph).contexts(zeros)[torch.as_tensor(words, device=zeros.device)]

    def word_states(self, words: Sequence[str]) -> Tensor:
        """[words, size]"""
        return self._channels(WORD, self.angles.of_words(words))[:, 0]

    def _trees(self, graph: Graph) -> Trees:
        check_boxes_fit(graph.boxes, self.design.qubits, self.like)
        numbers = 2 * len(graph.reads) * _size(2, self.design.qubits)
        check_fits(f"a batch of {len(graph.words):,} words", numbers, self.like)
        return Trees(graph, self.word_states(graph.words), self._matrices)

    def _cone(self, parse: Parse) -> Cone:
        if (cone := self.cones.get(parse)) is None:
            # Equal diagrams may have different processes, so only a process is remembered.
            cone = self.cones[parse.process] = light_cone(graph_of([parse]), 4**self.design.qubits)
        return cone

    def _context(self, parse: Parse, word: int) -> Tensor:
        """[size]: what asking for all zeros of an entangled process measures on a word's wire."""
        qubits = self.design.qubits
        channel = self._contracted([light_cone(graph_of([parse]), 4**qubits, hole=word)])
        zeros = channel.new_tensor(power(ZERO, qubits * len(parse.cod.atoms)))
        return channel.view(-1, len(zeros)) @ zeros

    def _contracted(self, cones: Sequence[Cone]) -> Tensor:
        met = dict.fromkeys(box for cone in cones for box in cone.boxes)
        boxes = [box for box in met if box.kind != "spider"]
        check_boxes_fit(boxes, self.design.qubits, self.like)
        channels: dict[Box, Tensor] = {}
        for alike in by_arity(boxes):
            channels.update(zip(alike, self._matrices(alike), strict=True))
        return contracted(cones, channels, torch.eye(4**self.design.qubits).to(self.like))

    def _matrices(self, boxes: Sequence[Box]) -> Tensor:
        return self._channels(Arity.of(boxes[0]), self.angles.of_boxes(boxes))

    def _channels(self, arity: Arity, angles: Tensor) -> Tensor:
        matrices = transfer(self.design, arity, replace(self.noise, readout=0.0))(angles)
        if self.design.coherent:
            return matrices
        only_i_and_z = power(ZERO, arity.outputs * self.design.qubits)
        return matrices * matrices.new_tensor(only_i_and_z)


def by_arity(boxes: Iterable[Box]) -> list[list[Box]]:
    groups: dict[Arity, list[Box]] = {}
    for box in boxes:
        groups.setdefault(Arity.of(box), []).append(box)
    return list(groups.values())


def check_boxes_fit(boxes: Sequence[Box], qubits: int, like: Tensor, together: bool = True) -> None:
    """Refuse boxes whose matrices do not fit in memory: all together, or else one at a time."""
    arities = list(map(Arity.of, boxes)) or [WORD]
    sizes = [COPIES_KEPT * _size(sum(arity), qubits) for arity in arities]
    widest = max(map(max, arities))
    what = f"a box on {widest} wires of {qubits} qubits"
    check_fits(what, sum(sizes) if together else max(sizes), like)


def _entangles(graph: Graph) -> bool:
    return any(len(box.cod.atoms) > 1 for box in graph.boxes)


def _size(wires: int, qubits: int) -> float:
    """The number of Pauli coordinates of so many wires, or a number that is too large anyway."""
    return 4.0 ** min(wires * qubits, 64)
