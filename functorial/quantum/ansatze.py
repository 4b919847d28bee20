"""Ansatze: the circuit of a word, as a PennyLane function.

An ansatz takes an endless iterator of ``angles`` in radians, the word's ``wires``, and the number
of ``layers``. It has as many parameters as it takes angles. Those of `LAMBEQ` are lambeq's, gate
for gate. Those of `COPIES` also take the word's ``strands``.
"""

from collections.abc import Callable, Sequence
from itertools import pairwise
from math import pi

import pennylane as qml
from pennylane.operation import Operator

from functorial.quantum.gates import Angles, Wires

Ansatz = Callable[[Angles, Wires, int], object]
Strands = Sequence[Sequence[int]]
"""Places among a word's wires. Strand i has the i-th qubit of each leg that is so wide."""


def ising(angles: Angles, wires: Wires, layers: int, strands: Strands) -> None:
    """Each strand's first qubit is tilted, and the others are its imperfect copies.

    A copy's angle is its *coupling*. At 0 it agrees with the first qubit, at π/2 it ignores it,
    and at π it says the opposite. So a word can pass on, mute or negate what each leg brings.
    With no layers the copies are perfect; layers after the first are those of `ghz`.
    """
    for first, *_ in strands:
        qml.RY(pi / 2 + next(angles), wires[first])
    for first, *others in strands:
        for other in others:
            if layers:
                qml.RY(next(angles), wires[other])
            qml.CNOT([wires[first], wires[other]])
    entangle(angles, wires, layers - 1)


def ghz(angles: Angles, wires: Wires, layers: int, strands: Strands) -> None:
    """A tilted GHZ state on each strand, after which the layers rotate every qubit."""
    for strand in strands:
        members = [wires[place] for place in sorted(strand)]
        qml.RY(pi / 2 + next(angles), members[0])
        for pair in pairwise(members):
            qml.CNOT(pair)
    if layers and len(wires) > 1:
        _each(qml.RY, angles, wires)
    entangle(angles, wires, layers - 1)


def entangle(angles: Angles, wires: Wires, layers: int) -> None:
    for _ in range(layers if len(wires) > 1 else 0):
        for pair in pairwise(wires):
            qml.CRY(next(angles), pair)
        _each(qml.RY, angles, wires)


def iqp(angles: Angles, wires: Wires, layers: int) -> None:
    if len(wires) == 1:
        return _euler(angles, wires)
    for _ in range(layers):
        for wire in wires:
            qml.Hadamard(wire)
        for pair in pairwise(wires):
            qml.CRZ(next(angles), pair)
    for wire in wires if layers else ():
        qml.Hadamard(wire)


def sim14(angles: Angles, wires: Wires, layers: int) -> None:
    _rings(angles, wires, layers, lambda pair: qml.CRX(next(angles), pair))


def sim15(angles: Angles, wires: Wires, layers: int) -> None:
    _rings(angles, wires, layers, qml.CNOT)


def sim4(angles: Angles, wires: Wires, layers: int) -> None:
    if len(wires) == 1:
        return _euler(angles, wires)
    for _ in range(layers):
        _each(qml.RX, angles, wires)
        _each(qml.RZ, angles, wires)
        for pair in pairwise(wires):
            qml.CRX(next(angles), pair)


def strongly_entangling(angles: Angles, wires: Wires, layers: int) -> None:
    n = len(wires)
    for layer in range(layers if n > 1 else 1):
        for wire in wires:
            for gate in qml.RZ, qml.RY, qml.RZ:
                gate(next(angles), wire)
        for i in range(n if n > 1 else 0):
            qml.CNOT([wires[i], wires[(i + layer % (n - 1) + 1) % n]])


def _rings(angles: Angles, wires: Wires, layers: int, entangle: Callable[[Wires], object]) -> None:
    """Rotations and a ring of entangling gates, one way round and then the other."""
    if (n := len(wires)) == 1:
        return _euler(angles, wires)
    for _ in range(layers):
        _each(qml.RY, angles, wires)
        for i in range(n):
            entangle([wires[i], wires[i - 1]])
        _each(qml.RY, angles, wires)
        for i in range(n, 0, -1):
            entangle([wires[i % n], wires[(i + 1) % n]])


def _euler(angles: Angles, wires: Wires) -> None:
    for gate in qml.RX, qml.RZ, qml.RX:
        gate(next(angles), wires[0])


def _each(gate: type[Operator], angles: Angles, wires: Wires) -> None:
    for wire in wires:
        gate(next(angles), wire)


COPIES: dict[str, Callable[[Angles, Wires, int, Strands], None]] = {"ising": ising, "ghz": ghz}
"""At zero angles these give the copy tensor, which passes information along a sentence."""
LAMBEQ: dict[str, Ansatz] = {
    "iqp": iqp,
    "sim4": sim4,
    "sim14": sim14,
    "sim15": sim15,
    "strongly-entangling": strongly_entangling,
}
ANSATZE: dict[str, Callable[..., object]] = {**COPIES, **LAMBEQ}
