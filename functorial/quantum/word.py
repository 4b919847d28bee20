"""The circuit of one word or other box."""

from collections.abc import Callable, Sequence
from functools import cached_property, lru_cache
from math import tau
from typing import NamedTuple

import numpy as np
from pennylane.operation import Operator

from functorial.core import ragged
from functorial.quantum.ansatze import COPIES
from functorial.quantum.gates import Angles, Gate, Wires, record, trace
from functorial.quantum.simulation import GateNetwork, Stages

MAX_DENSE = 8  # qubits; a wider word stays a network of gates


class Shape(NamedTuple):
    """A circuit's qubits. The first ``inputs`` are given, and the others start in |0⟩.

    At the end come its ``outputs``, then those that are ``discarded``, and the rest are
    post-selected on 0.
    """

    qubits: int
    inputs: int
    outputs: int
    discarded: int = 0
    strands: tuple[tuple[int, ...], ...] = ()
    """The places among its inputs and then its outputs that a copy tensor would join."""


class WordCircuit:
    """Gates on some wires, as a function of their angles, times a ``scalar``."""

    def __init__(
        self, gates: Callable[[Angles, Wires], object], shape: Shape, scalar: complex = 1.0
    ) -> None:
        self._queue, self.shape, self.scalar = gates, shape, scalar
        self._gates, self.parameters = trace(self.template, shape.qubits)
        if scalar != 1:
            self._gates.append(Gate((0,), scalar * np.eye(2, dtype=complex)))
        self.dense = shape.inputs + shape.qubits <= MAX_DENSE

    def template(self, angles: Angles) -> None:
        """Queue the gates on the wires 0, 1, 2 and so on."""
        if self.shape.qubits:
            self._queue(angles, list(range(self.shape.qubits)))

    def operations(self, turns: Sequence[float], wires: Wires) -> list[Operator]:
        """The PennyLane operations, for angles in full turns."""
        radians = (tau * turn for turn in turns)
        return record(lambda angles: self._queue(angles, wires), radians) if wires else []

    @cached_property
    def form(self) -> Stages | GateNetwork:
        """How it is simulated. Its network has a leg for each input, output and discarded qubit."""
        return Stages(*self._arguments()) if self.dense else self.gate_network

    @cached_property
    def gate_network(self) -> GateNetwork:
        return GateNetwork(*self._arguments())

    @cached_property
    def node_starts(self) -> ragged.Ints:
        """Where each tensor of its `form` starts, when they lie end to end."""
        network = self.form.network
        return ragged.starts(np.array([network.size(i) for i in range(len(network.nodes))]))

    @cached_property
    def entries(self) -> int:
        """The size of all those tensors."""
        network = self.form.network
        return sum(map(network.size, range(len(network.nodes))))

    def _arguments(self) -> tuple[list[Gate], int, int, int, int]:
        qubits, inputs, outputs, discarded, _ = self.shape
        return self._gates, self.parameters, qubits, inputs, outputs + discarded


@lru_cache(maxsize=1024)
def word_circuit(ansatz: Callable[..., object], layers: int, shape: Shape) -> WordCircuit:
    """An ansatz at one shape. There is one copy for the process, since tracing is slow."""
    strands = [shape.strands] if ansatz in COPIES.values() else []
    return WordCircuit(lambda angles, wires: ansatz(angles, wires, layers, *strands), shape)
