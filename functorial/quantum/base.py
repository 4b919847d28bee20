"""What the functors into circuits and into channels share: running on `Hardware`."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from inspect import signature
from typing import Self

import numpy as np
import pennylane as qml
import torch
from pennylane.devices import Device
from torch import Tensor

from functorial.core import Functor
from functorial.core.diagrams import Diagram
from functorial.errors import FunctorialError, brief
from functorial.quantum.circuit import Circuit
from functorial.quantum.gates import Reals
from functorial.quantum.hardware import Hardware
from functorial.quantum.shifts import Rule, differentiable
from functorial.syntax import Box, Parse

EXACT = Hardware()


class QuantumFunctor(Functor):
    """A functor whose diagrams are circuits, which it can simulate or hand to a device."""

    @property
    def hardware(self) -> Hardware | None:
        """Where it is measured. Assigning to this keeps the angles."""
        return self._settings["hardware"]

    @hardware.setter
    def hardware(self, hardware: Hardware | None) -> None:
        if not isinstance(hardware, Hardware | None):
            raise FunctorialError(f"hardware is {brief(hardware)}; give a Hardware, or None")
        self._settings["hardware"] = hardware
        self.hints = replace(self.hints, gradients=self.is_exact)

    @property
    def is_exact(self) -> bool:
        """Whether its results come from its own simulation, without shots."""
        return self._simulates and (self.hardware or EXACT).shots is None

    @property
    def _simulates(self) -> bool:
        """Whether its own simulation can stand for the hardware."""
        raise NotImplementedError

    def get_extra_state(self) -> dict[str, object]:
        state = super().get_extra_state()
        del state["settings"]["hardware"]  # the same angles run anywhere
        return state

    def circuit(self, diagram: Diagram) -> Circuit:
        """The whole diagram as one circuit, at the present angles. It draws itself."""
        raise NotImplementedError

    def box_angles(self, boxes: Sequence[Box]) -> Sequence[Tensor]:
        """Each box's angles, in full turns and in the order that the ansatz takes them."""
        raise NotImplementedError

    def box_rules(self, box: Box) -> list[Rule]:
        """How to find the derivative by each of a box's angles from measurements."""
        raise NotImplementedError

    def measure_with(self, angles: Mapping[Box, Reals], parses: Sequence[Parse]) -> Reals:
        """[parses, outcomes]: the frequencies that these angles would give on the hardware."""
        return self._by_hand(angles)._frequencies(parses)

    def _by_hand(self, angles: Mapping[Box, Reals]) -> Self:
        """The same functor, with these angles for its ``ar``."""
        given = self._settings["ar"] if isinstance(self._settings["ar"], dict) else {}
        ar = given | {(box.name, box.signature): own for box, own in angles.items() if len(own)}
        defaults = signature(type(self)).parameters
        unused = {name: defaults[name].default for name in ("vectors", "start") if name in defaults}
        return type(self)(**self._settings | unused | {"ar": ar}).to(self._like)

    def _chances(self, parses: Sequence[Parse]) -> Tensor:
        """[parses, outcomes]: the chance that a shot passes post-selection with each outcome."""
        raise NotImplementedError

    @torch.no_grad()
    def _frequencies(self, parses: Sequence[Parse]) -> Reals:
        """The same, as the hardware finds it."""
        hardware = self.hardware or EXACT
        if self._simulates:
            return hardware.sample(self._chances(parses).cpu().double().numpy())
        return np.array([hardware.frequencies(self.circuit(parse)) for parse in parses])

    def _measured(self, parses: Sequence[Parse]) -> Tensor:
        """The same as a tensor, whose gradient is found by parameter shifts."""
        return differentiable(self._like.new_tensor(self._frequencies(parses)), self, parses)

    def _qnode(self, circuit: Circuit, device: str | Device | None, shots: int | None) -> qml.QNode:
        """The circuit on another device; or else on the hardware, with other shots if given."""
        hardware = Hardware(device) if device is not None else self.hardware or EXACT
        return (hardware if shots is None else replace(hardware, shots=shots)).sentence(circuit)

    def check_fills(self) -> None:
        """Refuse to fill holes from measurements, which would take a circuit a candidate."""
        if not self.is_exact:
            raise FunctorialError("holes are filled by exact simulation; leave the hardware out")
