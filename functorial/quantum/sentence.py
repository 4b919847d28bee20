"""A whole diagram as one circuit with post-selection, as a quantum computer would run it."""

from __future__ import annotations

from collections.abc import Sequence
from io import StringIO
from itertools import pairwise, starmap
from typing import Any

import numpy as np
import pennylane as qml

from functorial.errors import FunctorialError
from functorial.quantum.words import Circuits
from functorial.syntax import Box, Parse


class SentenceCircuit:
    """Operations on qubits that start in |0⟩.

    The diagram's value is ``scalar`` times the final state of the ``outputs``, given that the
    ``postselected`` qubits are all 0. A cup is a Bell measurement. With ``bend``, a word of one
    wire needs no qubit or cup of its own: its transpose acts on the qubits that it meets.
    """

    def __init__(self, parse: Parse, circuits: Circuits, bend: bool = True) -> None:
        if parse.dom or any(box.kind == "conjugate" for box in parse.boxes):
            raise FunctorialError(f"{parse!r} has inputs or a dagger, so it cannot be run alone")
        circuits.check_types(parse.boxes)
        self.parse, self._circuits = parse, circuits
        self.operations: list[Any] = []
        self.postselected: list[int] = []
        self.qubits, self.scalar = 0, 1.0
        self._partner = parse.partners
        self._wires: dict[int, list[int]] = {}  # by leg, in the order of its basic type
        boxes = list(zip(parse.boxes, starmap(range, pairwise(parse.first_legs)), strict=True))
        sources = {leg for box, legs in boxes for leg in legs[len(box.dom.atoms) :]}
        bent: dict[int, Box] = {}
        with qml.QueuingManager.stop_recording():
            for box, legs in boxes:
                plain = box.kind == "word" and len(legs) == 1
                other = self._partner.get(legs[0]) if plain else None
                if bend and other in sources and other not in bent:
                    bent[legs[0]] = box
                elif box.kind == "spider":
                    self._spider(box, legs)
                else:
                    self._box(box, legs)
            for leg, box in bent.items():
                self._bent(box, self._wires.pop(self._partner[leg]))
            for leg in list(self._wires):
                if leg in self._wires and leg in self._partner:
                    self._cup(self._wires.pop(leg), self._wires.pop(self._partner[leg]))
        ends = zip(parse.outputs, parse.cod.atoms, strict=True)
        self.outputs = [
            q for leg, atom in ends for q in self._wires[leg][:: -1 if atom.z % 2 else 1]
        ]

    def _fresh(self, count: int) -> list[int]:
        self.qubits += count
        return list(range(self.qubits - count, self.qubits))

    def _take(self, leg: int, width: int) -> list[int]:
        """The qubits that enter a leg. If its wire is not there yet, a cap makes it."""
        if self._partner.get(leg) in self._wires:
            return self._wires.pop(self._partner[leg])
        near, self._wires[leg] = self._fresh(width), self._fresh(width)
        for pair in zip(near, self._wires[leg], strict=True):
            self.operations += qml.Hadamard(pair[0]), qml.CNOT(pair)
            self.scalar *= 2**0.5
        return near

    def _cup(self, these: Sequence[int], those: Sequence[int]) -> None:
        for pair in zip(these, those, strict=True):
            self.operations += qml.CNOT(pair), qml.Hadamard(pair[0])
            self.postselected += pair
            self.scalar *= 2**0.5

    def _gates(self, box: Box, wires: list[int]) -> list[Any]:
        (angles,) = self._circuits.angles([box if box.dom else Box(box.name, box.cod)])
        return self._circuits.circuit(box).operations(angles.tolist(), wires)

    def _box(self, box: Box, legs: range) -> None:
        circuit = self._circuits.circuit(box)
        places = dict(zip(legs, self._circuits.dense(box).legs, strict=True))
        qubit: dict[int, int] = {}  # by place among the box's own, inputs first
        for leg in legs[: len(box.dom.atoms) if circuit.inputs else 0]:
            qubit |= zip(places[leg], self._take(leg, len(places.pop(leg))), strict=True)
        wires = [qubit[i] for i in range(circuit.inputs)] + self._fresh(circuit.qubits - len(qubit))
        self.operations += self._gates(box, wires)
        self.postselected += wires[circuit.outputs :]
        self._wires |= {
            leg: [wires[i - circuit.inputs] for i in own] for leg, own in places.items()
        }

    def _bent(self, box: Box, wires: list[int]) -> None:
        wires = wires[:: -1 if box.cod.atoms[0].z % 2 else 1]
        self.operations += map(_transposed, reversed(self._gates(box, wires)))
        self.postselected += wires

    def _spider(self, box: Box, legs: range) -> None:
        width, inputs = len(self._circuits.wires(box)[0]), len(box.dom.atoms)
        first, *others = [self._take(leg, width) for leg in legs[:inputs]] or [self._fresh(width)]
        copies = [self._fresh(width) for _ in legs[inputs + 1 :]]
        ends = [qml.Hadamard(wire) for wire in first]  # |+⟩ or ⟨+|, where a side has no leg
        self.operations += ends if not inputs else []
        self.operations += [
            qml.CNOT(p) for row in others + copies for p in zip(first, row, strict=True)
        ]
        self.operations += ends if not box.cod else []
        self.postselected += [wire for row in others + [first] * (not box.cod) for wire in row]
        self.scalar *= 2 ** (width / 2) if not (inputs and box.cod) else 1
        self._wires |= zip(legs[inputs:], [first, *copies], strict=False)

    @property
    def depth(self) -> int:
        """The longest chain of gates."""
        levels = np.zeros(self.qubits, np.int64)
        for op in self.operations:
            levels[list(op.wires)] = levels[list(op.wires)].max(initial=0) + 1
        return int(levels.max(initial=0))

    def queue(self) -> None:
        """Apply the operations, inside a PennyLane function."""
        for op in self.operations:
            qml.apply(op)

    def to_qasm(self) -> str:
        """OpenQASM 2, measuring every qubit; a comment says which to post-select."""
        tape = qml.tape.QuantumScript(self.operations)
        text = qml.to_openqasm(tape, wires=qml.wires.Wires(range(self.qubits)), precision=12)
        return f"{text}// post-select on 0: {self.postselected}\n// outputs: {self.outputs}\n"

    def draw(self) -> Any:
        """A matplotlib figure. The post-selected qubits are labelled ⟨0|."""
        measured = [qml.probs(wires=wire) for wire in range(self.qubits)]
        tape = qml.tape.QuantumScript(self.operations, measured)
        labels = [f"{q} ⟨0|" if q in self.postselected else f"{q} out" for q in range(self.qubits)]
        (tape,), _ = qml.map_wires(tape, dict(enumerate(labels)))
        return qml.drawer.tape_mpl(tape, wire_order=labels, decimals=2)[0]

    def _repr_svg_(self) -> str:
        from matplotlib import pyplot

        figure, text = self.draw(), StringIO()
        figure.savefig(text, format="svg")
        pyplot.close(figure)
        return text.getvalue()

    def __repr__(self) -> str:
        return f"<SentenceCircuit of {self.parse!r}: {self.qubits} qubits, depth {self.depth}>"


def _transposed(op: Any) -> Any:
    matrix = qml.matrix(op)
    if np.allclose(matrix.T, matrix, rtol=0, atol=1e-14):
        return op
    if np.allclose(matrix.imag, 0, atol=1e-14):
        return qml.adjoint(op, lazy=False)
    return qml.QubitUnitary(matrix.T, op.wires)
