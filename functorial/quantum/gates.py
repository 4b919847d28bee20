"""Reading a PennyLane function as a list of gates that torch can differentiate.

A gate is a fixed matrix, or ``exp(iφG)`` for a fixed generator ``G``, where ``φ`` is a linear
function of the circuit's parameters. That is read off by running the function once on a batch of
probes: zero, each parameter alone, and a last one that checks the function is linear.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import count
from math import tau
from typing import NamedTuple

import numpy as np
import pennylane as qml
from numpy.typing import NDArray
from pennylane.operation import Operator

from functorial.errors import FunctorialError

Reals = NDArray[np.float64]
Matrix = NDArray[np.complex128]
Angles = Iterator[float | Reals]
"""An endless supply of angles in radians. While a circuit is traced, each is an array."""
Wires = Sequence[int]
Template = Callable[[Angles], object]
"""A function that queues gates, taking their angles one by one."""

NATIVE = {
    **{"RX": "rx", "RY": "ry", "RZ": "rz", "Hadamard": "h", "S": "s", "T": "t"},
    **{"PauliX": "x", "PauliY": "y", "PauliZ": "z", "CNOT": "cx", "CZ": "cz"},
}
"""The gates that a device is taken to have, with their names in OpenQASM."""


class Gate(NamedTuple):
    wires: tuple[int, ...]
    matrix: Matrix
    """The generator of a gate that turns, and otherwise the gate itself."""
    slope: Reals | None = None
    """[parameters]: radians for each full turn of a parameter, or None for a fixed gate."""
    offset: float = 0.0


def unrecorded() -> qml.queuing.AnnotatedQueue:
    """A block whose operations join no circuit.

    PennyLane records into one place for all threads. Unlike ``stop_recording``, a queue keeps the
    other threads' circuits waiting meanwhile.
    """
    return qml.queuing.AnnotatedQueue()


def record(template: Template, angles: Angles) -> list[Operator]:
    """The operations that a function queues when it is given these angles."""
    return qml.tape.make_qscript(template)(angles).operations


def measurement(wire: int, reset: bool) -> Operator:
    """A measurement in mid-circuit, whose result is not used."""
    with unrecorded():
        return qml.measure(wire, reset=reset).measurements[0]


def is_measurement(op: Operator) -> bool:
    return hasattr(op, "reset")


def native(operations: Iterable[Operator]) -> list[Operator]:
    """The same circuit in `NATIVE` gates and measurements, up to a global phase."""
    gates = []
    with unrecorded():
        for op in operations:
            if op.name in NATIVE or is_measurement(op):
                gates.append(op)
            elif op.name == "PhaseShift":
                gates.append(qml.RZ(*op.data, op.wires))
            elif op.name not in ("GlobalPhase", "Identity"):
                gates += native(_parts(op))
    return gates


def trace(template: Template, qubits: int, compiled: bool = False) -> tuple[list[Gate], int]:
    """The gates of a function from an iterator of angles, and how many angles it takes.

    With ``compiled``, they are `NATIVE` gates.
    """
    taken = count()
    try:
        record(template, (0.0 for _ in taken))
    except TypeError as error:
        raise FunctorialError(
            "a circuit is a PennyLane function that takes each angle by next(angles), like those "
            f"of functorial.quantum.ansatze; lambeq's go by name, as in 'iqp'. Yours gave: {error}"
        ) from error
    parameters = next(taken)
    check = np.random.default_rng(0).uniform(size=parameters)
    probes = np.column_stack([np.zeros(parameters), np.eye(parameters), check])
    operations = record(template, iter(tau * probes))
    if compiled:
        operations = native(operations)
    with unrecorded():
        gates = [gate for op in operations for gate in _gates(op, check)]
    for gate in gates:
        if not set(gate.wires) <= set(range(qubits)):
            raise FunctorialError(f"a circuit on {qubits} qubits acts on the wires {gate.wires}")
    return gates, parameters


def _gates(op: Operator, check: Reals) -> Iterator[Gate]:
    wires = tuple(op.wires)
    if op.name == "GlobalPhase" and not wires:
        yield from _gates(qml.GlobalPhase(*op.data, wires=0), check)
    elif op.batch_size is None and op.has_matrix and (len(wires) <= 3 or not op.has_decomposition):
        yield Gate(wires, qml.matrix(op, wire_order=wires))
    elif op.num_params == 1 and op.has_generator and wires:
        offset, *ones, checked = op.data[0]
        slope = np.array(ones) - offset
        if not np.isclose(offset + slope @ check, checked):
            raise FunctorialError(f"the angle of {op.name} must be linear in the given angles")
        yield Gate(wires, qml.matrix(op.generator(), wire_order=wires), slope, offset)
    else:
        for part in _parts(op):
            yield from _gates(part, check)


def _parts(op: Operator) -> list[Operator]:
    if not op.has_decomposition:
        raise FunctorialError(f"{op.name} is not a unitary gate that can be simulated here")
    return op.decomposition()


def widened(matrix: Matrix, wires: Wires, among: Wires) -> Matrix:
    """A gate's matrix on more qubits, of which the first is the most significant."""
    return np.asarray(qml.math.expand_matrix(matrix, list(wires), list(among)), dtype=complex)


def transposed(operations: Sequence[Operator]) -> list[Operator]:
    """The circuit whose matrix is the transpose of this one's."""
    result = []
    for op in reversed(operations):
        matrix = qml.matrix(op)
        if np.allclose(matrix.T, matrix, rtol=0, atol=1e-14):
            result.append(op)
        elif np.allclose(matrix.imag, 0, atol=1e-14):
            result.append(qml.adjoint(op, lazy=False))
        else:
            result.append(qml.QubitUnitary(matrix.T, op.wires))
    return result
