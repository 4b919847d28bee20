"""Where circuits run: with shots, with noise, or on a PennyLane device."""

from collections.abc import Callable
from dataclasses import dataclass
from numbers import Real

import numpy as np
import pennylane as qml
from pennylane.devices import Device
from pennylane.operation import Operator
from pennylane.tape import QuantumScript

from functorial.core.randomness import draw_seed
from functorial.errors import FunctorialError, brief, check_count
from functorial.quantum.circuit import Circuit
from functorial.quantum.gates import Reals, is_measurement, native, unrecorded
from functorial.quantum.noise import NOISELESS, Noise
from functorial.saved import saved

PURE, MIXED = ("default.qubit", "lightning.qubit"), "default.mixed"
MAX_QUBITS = {**dict.fromkeys(PURE, 28), MIXED: 14}  # that the named simulators are asked to hold
MAX_BRANCHINGS = 12  # without shots, a pure simulator follows both results of each measurement
NO_CHANCE = 1e-30  # or less is a simulator's rounding error


class NoSurvivors(FunctorialError):
    """Post-selection discarded every shot."""

    @staticmethod
    def of(circuit: Circuit) -> "NoSurvivors":
        return NoSurvivors(
            f"no shot of {circuit.parse!r} survived post-selection on "
            f"{len(circuit.postselected)} qubits; the functor's `report` gives the chance"
        )


@saved("Hardware")
@dataclass(frozen=True)
class Hardware:
    """Where circuits run.

    Args:
        device: A PennyLane device, or its name. By default the functor's own simulation, which
            is far faster; where that cannot have the noise, "default.mixed".
        shots: How many times a circuit is measured; with None, the exact result.
        noise: A `Noise`, a ``pennylane.NoiseModel``, or the chance that a gate depolarises each
            of its qubits.

    >>> Hardware(shots=1000, noise=Noise(two_qubit=0.005)).errors.two_qubit
    0.005
    """

    device: str | Device | None = None
    shots: int | None = None
    noise: Noise | qml.NoiseModel | float | None = None

    def __post_init__(self) -> None:
        check_count("shots", 1 if self.shots is None else self.shots)
        if not isinstance(self.device, str | Device | qml.devices.LegacyDevice | None):
            raise FunctorialError(f"device is {brief(self.device)}; give PennyLane's, or its name")
        if not isinstance(self.noise, Noise | qml.NoiseModel | Real | None):
            raise FunctorialError(
                f"noise is {brief(self.noise)}; give a Noise, a pennylane.NoiseModel or a chance"
            )
        if self.noisy and self._name in PURE:
            raise FunctorialError(f"{self._name} cannot be noisy; use device={MIXED!r}")

    @property
    def _name(self) -> str | None:
        return getattr(self.device, "name", self.device)

    @property
    def errors(self) -> Noise:
        """The noise, unless it is a ``pennylane.NoiseModel``."""
        if isinstance(self.noise, Real):
            return Noise(each_qubit=float(self.noise))
        return self.noise if isinstance(self.noise, Noise) else NOISELESS

    @property
    def noisy(self) -> bool:
        return self.errors != NOISELESS or isinstance(self.noise, qml.NoiseModel)

    def sample(self, chances: Reals) -> Reals:
        """The share of the shots that give each of [rows, outcomes], and not any other."""
        if self.shots is None:
            return chances
        chances = chances / chances.sum(axis=1, keepdims=True).clip(min=1) * (1 - 1e-12)
        with_others = np.pad(chances, ((0, 0), (0, 1)))  # the last takes whatever chance is left
        counts = np.random.default_rng(draw_seed()).multinomial(self.shots, with_others)
        return counts[:, :-1] / self.shots

    def frequencies(self, circuit: Circuit) -> Reals:
        """The share of a device's shots that pass post-selection, and give each outcome."""
        kept = np.asarray(self._measuring(circuit)())[: 2 ** len(circuit.outputs)]
        return kept if kept.sum() > NO_CHANCE else np.zeros_like(kept)

    def sentence(self, circuit: Circuit) -> qml.QNode:
        """A QNode without arguments, whose result is the outputs' post-selected distribution."""

        def postselect(results: list[Reals]) -> Reals:
            kept = np.asarray(results[0])[: 2 ** len(circuit.outputs)]
            if kept.sum() < NO_CHANCE:
                raise NoSurvivors.of(circuit)
            return kept / kept.sum() if circuit.outputs else kept * abs(circuit.scalar) ** 2

        return qml.transform(lambda tape: ([tape], postselect))(self._measuring(circuit))

    def _measuring(self, circuit: Circuit) -> qml.QNode:
        wires = circuit.postselected + circuit.outputs

        def measure() -> object:
            circuit.queue()
            return qml.probs(wires=wires or [circuit.qubits])  # or a spare qubit, which is 0

        branchings = sum(map(is_measurement, circuit.operations))
        return self.qnode(circuit.qubits + (not wires), measure, branchings)

    def qnode(self, qubits: int, function: Callable[..., object], branchings: int = 0) -> qml.QNode:
        """A function that queues operations and returns measurements, as a QNode here.

        ``branchings`` is the number of its measurements in mid-circuit.
        """
        needs_mixing = self.noisy or (branchings and not self.shots)
        name = self._name or (MIXED if needs_mixing else PURE[0])
        device = _open(self.device or name, qubits)
        shots, method = self.shots or device.shots, None
        if branchings and name in PURE:
            method = "tree-traversal"
            if branchings > MAX_BRANCHINGS and not shots:
                raise FunctorialError(
                    f"{name} would follow 2^{branchings} branches of this circuit; "
                    f"give shots, or use {MIXED!r}"
                )

        def on_device(tape: QuantumScript) -> tuple[list[QuantumScript], Callable[..., object]]:
            with unrecorded():
                operations = self._with_errors(tape)
                if name == MIXED:  # which would spend two more qubits on each measurement
                    operations = list(map(_as_channel, operations))
            return [tape.copy(operations=operations)], lambda results: results[0]

        node = qml.transform(on_device)(qml.QNode(function, device, shots=shots, mcm_method=method))
        return qml.add_noise(node, self.noise) if isinstance(self.noise, qml.NoiseModel) else node

    def _with_errors(self, tape: QuantumScript) -> list[Operator]:
        errors, operations = self.errors, []
        for op in native(tape.operations) if isinstance(self.noise, Noise) else tape.operations:
            operations += [op] if is_measurement(op) else [op, *errors.after(op.wires)]
        if errors.readout:
            measured = qml.wires.Wires.all_wires([result.wires for result in tape.measurements])
            operations += [qml.BitFlip(errors.readout, wire) for wire in measured]
        return operations


def _open(device: str | Device, qubits: int) -> Device:
    name = getattr(device, "name", device)
    limit = len(getattr(device, "wires", None) or ()) or MAX_QUBITS.get(name, qubits)
    if qubits > limit:
        raise FunctorialError(
            f"this circuit has {qubits} qubits, and {name} is limited to {limit}; "
            "the functor itself simulates any length exactly"
        )
    if not isinstance(device, str):
        return device
    seed = {"seed": draw_seed()} if device in MAX_QUBITS else {}
    try:
        return qml.device(device, wires=max(qubits, 1), **seed)
    except qml.exceptions.DeviceError as error:
        raise FunctorialError(f"cannot open the device {brief(device)}: {error}") from None


def _as_channel(op: Operator) -> Operator:
    """What a measurement does, given that nothing reads its result."""
    if not is_measurement(op):
        return op
    return qml.ResetError(1.0, 0.0, op.wires) if op.reset else qml.PhaseFlip(0.5, op.wires)
