"""Circuits by hand: a word's value as a circuit of DisCoPy, lambeq or PennyLane."""

from collections.abc import Callable, Sequence
from inspect import signature
from typing import Protocol, runtime_checkable

import numpy as np
import pennylane as qml
from pennylane.operation import Operator

from functorial.errors import FunctorialError, brief
from functorial.quantum.gates import Angles, Matrix, Wires, record, unrecorded
from functorial.quantum.word import Shape, WordCircuit


@runtime_checkable
class Diagram(Protocol):
    """A circuit of DisCoPy or lambeq, or one of its gates."""

    dom: Sequence[object]
    cod: Sequence[object]

    @property
    def is_mixed(self) -> bool: ...


def is_circuit(value: object) -> bool:
    return isinstance(value, Diagram) or callable(value)


def is_mixed(value: object) -> bool:
    return isinstance(value, Diagram) and value.is_mixed


def given_circuit(value: Diagram | Callable[..., object], inputs: int, outputs: int) -> WordCircuit:
    """The circuit that a user gave to a box with so many qubits."""
    with unrecorded():
        if isinstance(value, Diagram):
            return _Reader(value, inputs, outputs).finish()
        return _from_function(value, inputs, outputs)


def _from_function(function: Callable[..., object], inputs: int, outputs: int) -> WordCircuit:
    """A function of the box's wires, or of nothing. The other wires that it uses are discarded."""
    own = list(range(max(inputs, outputs)))
    function = function.func if isinstance(function, qml.QNode) else function
    arguments = [own] if signature(function).parameters else []
    try:
        operations = record(lambda _: function(*arguments), iter(()))
    except (TypeError, IndexError) as error:
        raise FunctorialError(f"its function must take the wires {own}, but: {error}") from error
    if any(qml.math.requires_grad(number) for op in operations for number in op.data):
        raise FunctorialError("its gates would not train; give an ansatz, and its angles in ar")
    ancillas = list(dict.fromkeys(w for op in operations for w in op.wires if w not in own))
    order = own[:outputs] + ancillas + own[outputs:]
    return _relabelled(operations, order, Shape(len(order), inputs, outputs, len(ancillas)))


def _relabelled(
    operations: list[Operator], order: list[int], shape: Shape, scalar: complex = 1.0
) -> WordCircuit:
    """A circuit that takes its inputs on the wires 0, 1, ... and ends on those of ``order``."""
    fresh = [wire for wire in order if wire not in range(shape.inputs)]
    arrivals = [*range(shape.inputs), *fresh]  # whose state each wire of ``order`` starts with
    swaps = []
    for place, wire in enumerate(order):
        if arrivals[place] != wire:
            other = arrivals.index(wire)
            arrivals[place], arrivals[other] = wire, arrivals[place]
            swaps.append(qml.SWAP([wire, order[other]]))

    def queue(angles: Angles, wires: Wires) -> None:
        with unrecorded():
            moved = [
                op.map_wires(dict(zip(order, wires, strict=True))) for op in swaps + operations
            ]
        for op in moved:
            qml.apply(op)

    return WordCircuit(queue, shape, scalar)


class _Reader:
    """Follows a diagram's qubits from top to bottom."""

    def __init__(self, diagram: Diagram, inputs: int, outputs: int) -> None:
        if (len(diagram.dom), len(diagram.cod)) != (inputs, outputs):
            raise FunctorialError(
                f"its circuit takes {len(diagram.dom)} qubits to {len(diagram.cod)}, "
                f"but its type takes {inputs} to {outputs}"
            )
        if symbols := getattr(diagram, "free_symbols", None):
            raise FunctorialError(f"its circuit has the symbols {brief(symbols)}; give numbers")
        self.inputs, self.qubits = inputs, inputs
        self.operations: list[Operator] = []
        self.discarded: list[int] = []
        self.postselected: list[int] = []
        self.scalar: complex = 1.0
        self.live = list(range(inputs))
        layers = getattr(diagram, "to_diagram", lambda: diagram)()
        for box, offset in zip(layers.boxes, layers.offsets, strict=True):  # type: ignore[union-attr]
            span = slice(offset, offset + len(box.dom))
            self.live[span] = self._add(box, self.live[span])

    def finish(self) -> WordCircuit:
        order = self.live + self.discarded + self.postselected or [0]
        shape = Shape(len(order), self.inputs, len(self.live), len(self.discarded))
        return _relabelled(self.operations, order, shape, self.scalar)

    def _fresh(self, count: int) -> list[int]:
        self.qubits += count
        return list(range(self.qubits - count, self.qubits))

    def _add(self, box: Diagram, wires: list[int]) -> list[int]:
        """Add a box on these qubits, and return those that leave it."""
        kind = type(box).__name__
        if any("qubit" not in str(wire) for wire in (*box.dom, *box.cod)):
            raise FunctorialError(f"its circuit has {box}, which is not on qubits alone")
        if kind == "Swap":
            return wires[::-1]
        if kind == "Discard":
            self.discarded += wires
            return []
        if kind == "MixedState":  # the identity matrix: half of a Bell pair, times √2
            kept, lost = self._fresh(len(box.cod)), self._fresh(len(box.cod))
            for pair in zip(kept, lost, strict=True):
                self.operations += qml.Hadamard(pair[0]), qml.CNOT(pair)
                self.scalar *= 2**0.5
            self.discarded += lost
            return kept
        if box.is_mixed:
            raise FunctorialError(f"its circuit has {box}; only discards and mixed states may mix")
        matrix = _matrix(box)
        if kind in ("Ket", "Bra"):
            own = wires or self._fresh(len(box.cod))
            bits = np.unravel_index(np.abs(matrix).argmax(), [2] * len(own))
            self.operations += [qml.X(wire) for wire, bit in zip(own, bits, strict=True) if bit]
            self.postselected += wires
            return own if kind == "Ket" else []
        if matrix.size == 1:
            self.scalar *= matrix.item()
        elif len(box.dom) == len(box.cod) and np.allclose(
            matrix @ matrix.conj().T, np.eye(len(matrix))
        ):
            self.operations.append(_gate(matrix, wires))
        else:
            raise FunctorialError(f"its circuit has {box}, which is not a unitary gate")
        return wires


def _matrix(box: Diagram) -> Matrix:
    value = getattr(box, "to_diagram", lambda: box)().eval()  # type: ignore[union-attr]
    inputs_first = np.asarray(getattr(value, "array", value), complex)
    return inputs_first.reshape(2 ** len(box.dom), -1).T


def _gate(matrix: Matrix, wires: list[int]) -> Operator:
    """The gate with this matrix, by its name if that makes it cheaper to export."""
    for named in qml.Hadamard, qml.CNOT, qml.CZ:
        known = named.compute_matrix()
        if known.shape == matrix.shape and np.allclose(known, matrix):
            return named(wires)
    return qml.QubitUnitary(matrix, wires)
