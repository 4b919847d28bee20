"""Running a sentence's circuit on a PennyLane device."""

from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
import pennylane as qml

from functorial.core.randomness import draw_seed
from functorial.errors import FunctorialError, brief, check_count
from functorial.quantum.sentence import SentenceCircuit
from functorial.saved import saved

# The widest state, and density matrix, that the named simulators are asked to hold.
MAX_QUBITS = {"default.qubit": 28, "lightning.qubit": 28, "default.mixed": 14}


class NoSurvivors(FunctorialError):
    """Post-selection discarded every shot."""


@saved("Hardware")
@dataclass(frozen=True)
class Hardware:
    """Where circuits run.

    Args:
        device: A PennyLane device, or its name.
        shots: How many times a circuit is measured; with None, the device's exact result.
        noise: The chance of depolarising after each gate, or a ``pennylane.NoiseModel``.
            Either needs a device such as "default.mixed".
    """

    device: Any = "default.qubit"
    shots: int | None = None
    noise: Any = None

    def __post_init__(self) -> None:
        check_count("shots", 1 if self.shots is None else self.shots)
        if isinstance(self.noise, Real) and not 0 <= float(self.noise) <= 1:
            raise FunctorialError(f"noise is {self.noise}; give a chance between 0 and 1")
        if self.noise and self.device in ("default.qubit", "lightning.qubit"):
            raise FunctorialError(f"{self.device} cannot be noisy; use device='default.mixed'")

    def qnode(self, qubits: int, circuit: Any) -> Any:
        """A function that queues operations and returns measurements, as a QNode here."""
        device = self.device
        if isinstance(device, str):
            if qubits > MAX_QUBITS.get(device, qubits):
                raise FunctorialError(
                    f"this circuit has {qubits} qubits, and {device} is limited to "
                    f"{MAX_QUBITS[device]}; the functor itself simulates any length exactly"
                )
            seed = {"seed": draw_seed()} if device in MAX_QUBITS else {}
            try:
                device = qml.device(device, wires=max(qubits, 1), **seed)
            except qml.exceptions.DeviceError as error:
                raise FunctorialError(f"cannot open the device {brief(device)}: {error}") from None
        node = qml.QNode(circuit, device, shots=self.shots or device.shots)
        if isinstance(self.noise, Real):
            return qml.noise.insert(node, qml.DepolarizingChannel, self.noise, position="all")
        return node if self.noise is None else qml.add_noise(node, self.noise)

    def sentence(self, circuit: SentenceCircuit) -> Any:
        """A QNode without arguments, whose result is the outputs' post-selected distribution."""
        wires = circuit.postselected + circuit.outputs

        def measure() -> Any:
            circuit.queue()
            return qml.probs(wires=wires or [0])

        def postselect(results: Any) -> Any:
            kept = np.asarray(results[0])[: 2 ** len(circuit.outputs)]
            if kept.sum() < 1e-30:
                raise NoSurvivors(
                    f"no shot of {circuit.parse!r} survived post-selection on "
                    f"{len(circuit.postselected)} qubits; the functor's `report` gives the chance"
                )
            return kept / kept.sum() if circuit.outputs else kept * circuit.scalar**2

        return qml.transform(lambda tape: ([tape], postselect))(self.qnode(circuit.qubits, measure))
