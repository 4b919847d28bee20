"""A device's errors."""

from dataclasses import dataclass, fields
from numbers import Real

import numpy as np
import pennylane as qml
from pennylane.operation import Channel

from functorial.errors import FunctorialError, brief
from functorial.quantum.gates import Wires, unrecorded
from functorial.quantum.pauli import paulis
from functorial.saved import saved


@saved("Noise")
@dataclass(frozen=True)
class Noise:
    """The chances of error, in a circuit that is compiled to CNOT, CZ and one-qubit gates.

    Args:
        one_qubit: That a one-qubit gate is followed by X, Y or Z, each as likely.
        two_qubit: That a two-qubit gate is followed by one of the 15 Pauli errors of its pair.
        readout: That a measured bit is flipped.
        each_qubit: That any gate is followed by X, Y or Z, on each of its qubits independently.

    >>> [channel.name for channel in Noise(one_qubit=0.01).after([0])]
    ['DepolarizingChannel']
    """

    one_qubit: float = 0.0
    two_qubit: float = 0.0
    readout: float = 0.0
    each_qubit: float = 0.0

    def __post_init__(self) -> None:
        for field in fields(self):
            chance = getattr(self, field.name)
            if not isinstance(chance, Real) or not 0 <= float(chance) <= 1:
                raise FunctorialError(
                    f"the {field.name} noise is {brief(chance)}; give a chance between 0 and 1"
                )

    def after(self, wires: Wires) -> list[Channel]:
        """The channels that follow a gate on these wires."""
        channels = []
        with unrecorded():
            if self.each_qubit:
                channels += [qml.DepolarizingChannel(self.each_qubit, wire) for wire in wires]
            if self.one_qubit and len(wires) == 1:
                channels.append(qml.DepolarizingChannel(self.one_qubit, wires))
            if self.two_qubit and len(wires) == 2:
                chances = np.array([1 - self.two_qubit] + [self.two_qubit / 15] * 15)
                errors = np.sqrt(chances)[:, None, None] * paulis(2)
                channels.append(qml.QubitChannel(list(errors), wires))
        return channels


NOISELESS = Noise()
