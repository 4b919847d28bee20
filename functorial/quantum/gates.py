"""Reading a PennyLane function as a list of gates that torch can differentiate.

A gate is a fixed matrix, or ``exp(iφG)`` for a fixed generator ``G``, where ``φ`` is a linear
function of the circuit's parameters. That is read off by running the function once on a batch of
probes: zero, each parameter alone, and a last one that checks the function is linear.
"""

from collections.abc import Callable, Iterator
from itertools import count
from math import tau
from typing import Any, NamedTuple

import numpy as np
import pennylane as qml
from numpy.typing import NDArray

from functorial.errors import FunctorialError

Array = NDArray[Any]


class Gate(NamedTuple):
    wires: tuple[int, ...]
    matrix: Array
    """The generator of a gate that turns, and otherwise the gate itself."""
    slope: Array | None = None
    """[parameters]: radians for each full turn of a parameter, or None for a fixed gate."""
    offset: float = 0.0


def record(circuit: Callable[[Iterator[Any]], Any], angles: Iterator[Any]) -> list[Any]:
    """The operations that a function queues when it is given these angles."""
    with qml.QueuingManager.stop_recording():
        return qml.tape.make_qscript(circuit)(angles).operations


def trace(circuit: Callable[[Iterator[Any]], Any], qubits: int) -> tuple[list[Gate], int]:
    """The gates of a function from an iterator of angles, and how many angles it takes."""
    taken = count()
    try:
        record(circuit, (0.0 for _ in taken))
    except TypeError as error:
        raise FunctorialError(
            "a circuit is a PennyLane function that takes each angle by next(angles), like those "
            f"of functorial.quantum.ansatze; lambeq's go by name, as in 'iqp'. Yours gave: {error}"
        ) from error
    n = next(taken)
    check = np.random.default_rng(0).uniform(size=n)
    probes = np.column_stack([np.zeros(n), np.eye(n), check])
    with qml.QueuingManager.stop_recording():
        gates = [gate for op in record(circuit, iter(tau * probes)) for gate in _gates(op, check)]
    for gate in gates:
        if not set(gate.wires) <= set(range(qubits)):
            raise FunctorialError(f"a circuit on {qubits} qubits acts on the wires {gate.wires}")
    return gates, n


def _gates(op: Any, check: Array) -> Iterator[Gate]:
    wires = tuple(op.wires)
    if op.batch_size is None and op.has_matrix and (len(wires) <= 3 or not op.has_decomposition):
        yield Gate(wires, qml.matrix(op, wire_order=wires))
    elif op.num_params == 1 and op.has_generator and wires:
        offset, *ones, checked = op.data[0]
        slope = np.array(ones) - offset
        if not np.isclose(offset + slope @ check, checked):
            raise FunctorialError(f"the angle of {op.name} must be linear in the given angles")
        yield Gate(wires, qml.matrix(op.generator(), wire_order=wires), slope, offset)
    elif op.has_decomposition:
        for part in op.decomposition():
            yield from _gates(part, check)
    else:
        raise FunctorialError(f"{op.name} is not a unitary gate that can be simulated here")


def widened(matrix: Array, wires: tuple[int, ...], qubits: int) -> Array:
    """A gate's matrix on all the qubits, the first being the most significant."""
    return np.asarray(qml.math.expand_matrix(matrix, wires, range(qubits)), dtype=complex)
