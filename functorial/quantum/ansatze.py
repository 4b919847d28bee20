"""Ansatze: the circuit of a word, as a PennyLane function.

An ansatz takes an endless iterator of ``angles`` in radians, the word's ``wires``, and the number
of ``layers``. It has as many parameters as it takes angles. All but `ghz` are lambeq's, gate for
gate.
"""

from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise
from math import pi
from typing import Any

import pennylane as qml

Angles = Iterator[Any]
Wires = Sequence[int]
Ansatz = Callable[[Angles, Wires, int], None]


def ghz(angles: Angles, wires: Wires, layers: int, strands: Sequence[int]) -> None:
    """At zero angles, a GHZ state: the copy tensor, which passes information along a sentence.

    Each qubit belongs to one of the ``strands``, its place within its type, and each strand has
    its own GHZ state, tilted by one of the first angles. The layers then rotate every qubit.
    """
    for strand in sorted(set(strands)):
        members = [wire for wire, own in zip(wires, strands, strict=True) if own == strand]
        qml.RY(pi / 2 + next(angles), members[0])
        for pair in pairwise(members):
            qml.CNOT(pair)
    for layer in range(layers if len(wires) > 1 else 0):
        for pair in pairwise(wires if layer else ()):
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


def _rings(angles: Angles, wires: Wires, layers: int, entangle: Callable[[Wires], Any]) -> None:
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


def _each(gate: Any, angles: Angles, wires: Wires) -> None:
    for wire in wires:
        gate(next(angles), wire)


ANSATZE: dict[str, Any] = {
    "ghz": ghz,
    "iqp": iqp,
    "sim4": sim4,
    "sim14": sim14,
    "sim15": sim15,
    "strongly-entangling": strongly_entangling,
}
