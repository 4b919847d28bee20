"""The arrow map of a functor into circuits: each box's circuit, and its angles."""

from collections.abc import Iterator, Sequence
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
import torch

from functorial.core import Arrows, Network, ragged
from functorial.core.arrows import Dims
from functorial.core.compiler import join
from functorial.core.given import ByHand, Given
from functorial.core.plan import Ints
from functorial.errors import FunctorialError
from functorial.quantum.angles import LearntAngles
from functorial.quantum.ansatze import ghz
from functorial.quantum.gates import record, trace
from functorial.quantum.simulation import GateNetwork, Stages, simulate
from functorial.syntax import Box
from functorial.syntax.box import BLANK, STRUCTURAL

MAX_DENSE = 8  # qubits; a wider word stays a network of gates


class WordCircuit:
    """An ansatz at one width, for a box with ``inputs`` and ``outputs`` qubits.

    As in lambeq, it acts on the larger number: more are added in |0⟩, or post-selected on it.
    """

    def __init__(
        self, ansatz: Any, layers: int, inputs: int, outputs: int, strands: tuple[int, ...]
    ) -> None:
        self.ansatz, self.layers, self.strands = ansatz, layers, strands
        self.inputs, self.outputs, self.qubits = inputs, outputs, max(inputs, outputs)
        gates, self.parameters = trace(self._queue, self.qubits)
        self._shape = gates, self.parameters, self.qubits, inputs, outputs
        self.dense = inputs + self.qubits <= MAX_DENSE
        self.form = Stages(*self._shape) if self.dense else self.gates
        network = self.form.network
        self.starts = ragged.starts(np.array([network.size(i) for i in range(len(network.nodes))]))

    @cached_property
    def gates(self) -> GateNetwork:
        return GateNetwork(*self._shape)

    def _queue(self, angles: Iterator[Any], wires: Sequence[int] | None = None) -> None:
        if self.qubits:
            wires = list(range(self.qubits)) if wires is None else wires
            self.ansatz(angles, wires, self.layers, *([self.strands] if self.strands else []))

    def operations(self, turns: Sequence[float], wires: Sequence[int]) -> list[Any]:
        """The PennyLane operations, for angles in full turns."""
        radians = (2 * np.pi * turn for turn in turns)
        return record(lambda angles: self._queue(angles, wires), radians)

    def __reduce__(self) -> tuple[Any, ...]:
        return word_circuit, (self.ansatz, self.layers, self.inputs, self.outputs, self.strands)


@lru_cache(maxsize=256)
def word_circuit(*shape: Any) -> WordCircuit:
    """One copy of each for the process, since tracing a circuit is slow."""
    return WordCircuit(*shape)


class Circuits(Arrows):
    """Sends a box to its circuit's tensor. An address is a circuit, a node, and the angles'."""

    def __init__(
        self, dims: Dims, ansatz: Any, layers: int, ar: ByHand | None, vectors: Any
    ) -> None:
        super().__init__(dims)
        self.ansatz, self.layers = ansatz, layers
        tilts = max([1, *map(len, dims.values())]) if ansatz is ghz else None
        self.source = LearntAngles(tilts, vectors) if ar is None else Given(ar)
        if isinstance(self.source, Given):
            self._like = self.source._like
        self._numbers: dict[str, int] = {}  # by signature
        self._circuits: list[WordCircuit] = []

    def circuit(self, box: Box) -> WordCircuit:
        return self._circuits[self._number(box)]

    def _number(self, box: Box) -> int:
        if box.signature not in self._numbers:
            legs = self.dense(box).legs
            inputs, total = sum(map(len, legs[: len(box.dom.atoms)])), sum(map(len, legs))
            if self.ansatz is ghz:  # its inputs are bent round, so that any box starts as a spider
                strand = {qubit: i for leg in legs for i, qubit in enumerate(leg)}
                shape = 0, total, tuple(strand[qubit] for qubit in range(total))
            else:
                shape = inputs, total - inputs, ()
            circuit = word_circuit(self.ansatz, self.layers, *shape)
            if circuit not in self._circuits:
                self._circuits.append(circuit)
            self._numbers[box.signature] = self._circuits.index(circuit)
        return self._numbers[box.signature]

    def network(self, box: Box) -> Network:
        network = self.circuit(box).form.network
        legs = (tuple(network.legs[qubit][0] for qubit in leg) for leg in self.dense(box).legs)
        return network._replace(legs=tuple(legs))

    def grow(self, boxes: Sequence[Box]) -> None:
        if isinstance(self.source, LearntAngles):
            self.source.grow(boxes, [self.circuit(box).parameters for box in boxes])

    def forget(self) -> None:
        self.source.forget()

    def addresses(self, box: Box) -> Sequence[tuple[int, ...]]:
        number, angles = self._number(box), np.ravel(self.source.address(box)).tolist()
        return [(number, node, *angles) for node in range(len(self._circuits[number].starts))]

    def angles(self, boxes: Sequence[Box]) -> list[Any]:
        """Each box's angles, in full turns."""
        addresses = np.array([self.addresses(box)[0] for box in boxes])
        flat, counts = self._angles(addresses)
        return [
            flat[start : start + n] for start, n in zip(ragged.starts(counts), counts, strict=True)
        ]

    def _angles(self, addresses: Ints) -> tuple[Any, Ints]:
        sizes = np.array([(c.parameters, len(set(c.strands))) for c in self._circuits])
        counts, tilts = sizes[addresses[:, 0]].T
        if isinstance(self.source, LearntAngles):
            return self.source(addresses[:, 2:], counts, tilts), counts
        boxes = zip(map(self.source.box, addresses[:, 2]), counts.tolist(), strict=True)
        plain = *STRUCTURAL, BLANK
        flat = self.source.join(
            [
                self.source.flat(box, [(n,)], [0] * n if box.name in plain or not n else None)
                for box, n in boxes
            ]
        )
        if torch.is_tensor(flat) and flat.is_complex():
            raise FunctorialError("angles must be real")
        return flat, counts

    def tensors(self, addresses: Ints) -> tuple[Any, Ints]:
        # A box's nodes come together, from node 0; the boxes of one circuit are prepared at once.
        circuit_of, node = addresses[:, 0], addresses[:, 1]
        firsts = np.flatnonzero(node == 0)
        numbers, group_of = ragged.distinct(circuit_of[firsts])
        order, counts = np.argsort(group_of, kind="stable"), np.bincount(group_of)
        flat, _ = self._angles(addresses[firsts[order]])
        groups = list(zip([self._circuits[n] for n in numbers], counts.tolist(), strict=True))
        sizes = [circuit.parameters * count for circuit, count in groups]
        parts: list[Any] = []
        if torch.is_tensor(flat):
            pairs = zip(groups, flat.split(sizes), strict=True)
            angles = [own.view(count, circuit.parameters) for (circuit, count), own in pairs]
            parts = simulate([circuit.form for circuit, _ in groups], angles)
        else:
            for (circuit, count), own in zip(
                groups, np.split(flat, np.cumsum(sizes)[:-1]), strict=True
            ):
                rows = [circuit.gates.symbolic(row, circuit.dense) for row in np.split(own, count)]
                parts.append(np.array(rows))
        box_starts = np.empty(len(firsts), np.int64)
        box_starts[order] = ragged.starts(np.repeat([part.shape[1] for part in parts], counts))
        starts = box_starts[np.cumsum(node == 0) - 1]
        for number, (circuit, _) in zip(numbers, groups, strict=True):
            if not circuit.dense:
                starts[circuit_of == number] += circuit.starts[node[circuit_of == number]]
        return join([part.flatten() for part in parts]), starts
