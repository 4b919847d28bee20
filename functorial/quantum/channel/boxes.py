"""The circuits of a channel's words and boxes.

A box takes some wires, the head's first, and keeps that one. A word is a box that takes none.
"""

from dataclasses import dataclass, replace
from functools import lru_cache, partial
from math import pi, tau

import numpy as np
import pennylane as qml
import torch
from pennylane.operation import Operator

from functorial.quantum.ansatze import Ansatz, entangle
from functorial.quantum.channel.transfer import Transfer
from functorial.quantum.gates import Angles, Reals, Template, Wires, measurement, native, record
from functorial.quantum.noise import NOISELESS, Noise
from functorial.quantum.starts import nearest

FLAG = 0.6  # radians by which a flag starts turned, since at 0 it would have no gradient
SHARE = 0.6  # the sine of this is the share of a dependent's signal that its head takes at first
FLAG_SHARE = 0.3


@dataclass(frozen=True)
class Design:
    """What decides the circuit of a box, given how many wires enter it."""

    qubits: int
    """Of a wire."""
    ansatz: Ansatz | None
    """None stands for the beam splitters."""
    layers: int
    coherent: bool

    def width(self, inputs: int) -> int:
        return self.qubits * max(inputs, 1)

    def queue(self, inputs: int, angles: Angles, wires: Wires) -> None:
        """Queue a box's gates on the qubits of all its wires."""
        head, *others = (wires[i : i + self.qubits] for i in range(0, len(wires), self.qubits))
        if self.ansatz is not None:
            self.ansatz(angles, wires, self.layers)
        elif not others:
            for wire in head:
                neutral = pi / 2 if wire == head[-1] else FLAG
                qml.RY(next(angles) + (0 if inputs else neutral), wire)
            entangle(angles, head, self.layers - 1)
        else:
            for dependent in others:
                for layer in range(self.layers):
                    self._join(angles, head, dependent, last=layer == self.layers - 1)

    def _join(self, angles: Angles, head: Wires, dependent: Wires, last: bool) -> None:
        """A wire's last qubit is its *value*, whose signal is a small turn away from |+⟩, and the
        others are *flags*. Each side's flags flip the other's value, which mutes or negates its
        signal. Then a beam splitter adds a share of each dependent qubit to the head's."""
        for flags, value in (dependent[:-1], head[-1]), (head[:-1], dependent[-1]):
            for flag in flags:
                qml.RY(next(angles), flag)
                qml.CNOT([flag, value])
        for kept, lost in zip(head, dependent, strict=True):
            is_value = kept == head[-1]
            # Around |+⟩ amplitudes add; around |0⟩ chances do, which survives dephasing.
            vacuum = pi / 2 if is_value and self.coherent else 0.0
            share = (SHARE if is_value else FLAG_SHARE) / self.layers
            qml.RY(next(angles) + pi / 2 - vacuum, kept)
            qml.RY(next(angles) - vacuum, lost)
            qml.CNOT([kept, lost])
            qml.RY(next(angles) + share, kept)
            qml.RY(next(angles) + share, lost)
            qml.CNOT([kept, lost])
            qml.RY(next(angles) - pi / 2 + vacuum, kept)
            if not last:
                qml.RY(vacuum, lost)

    def operations(self, inputs: int, turns: list[float], wires: Wires) -> list[Operator]:
        """A box's native gates at these angles and, if it is dephased, its measurements."""
        gates = record(partial(self.queue, inputs, wires=wires), (tau * turn for turn in turns))
        dephased = [] if self.coherent else wires[: self.qubits]
        return native(gates) + [measurement(wire, reset=False) for wire in dephased]


@lru_cache(maxsize=256)
def template(design: Design, inputs: int) -> Template:
    """A box's circuit on the qubits 0, 1, 2 and so on."""
    return partial(design.queue, inputs, wires=list(range(design.width(inputs))))


@lru_cache(maxsize=64)
def transfer(design: Design, inputs: int, noise: Noise = NOISELESS) -> Transfer:
    """A box's channel, before any dephasing."""
    qubits = design.qubits
    return Transfer(template(design, inputs), design.width(inputs), inputs * qubits, qubits, noise)


@lru_cache(maxsize=256)
def first_angles(design: Design, inputs: int) -> Reals:
    """Where a box starts, in radians: as near as its ansatz comes to the beam splitters."""
    own = transfer(design, inputs)
    if design.ansatz is None or not own.parameters:
        return np.zeros(own.parameters)
    usual = replace(design, ansatz=None, layers=1)
    typical = _typical_inputs(transfer(usual, 0), inputs)
    splitters = transfer(usual, inputs)
    wanted = typical @ splitters(typical.new_zeros(1, splitters.parameters))

    def errors(radians: Reals) -> Reals:
        return (typical @ own(torch.from_numpy(radians / tau)) - wanted).flatten(1).numpy()

    return nearest(errors, own.parameters)


def _typical_inputs(word: Transfer, inputs: int, count: int = 16) -> torch.Tensor:
    """[count, size]: the coordinates of so many words side by side, each near the neutral one."""
    random, joint = np.random.default_rng(0), torch.ones(count, 1, dtype=torch.float64)
    for _ in range(inputs):
        states = word(torch.from_numpy(random.normal(0, 0.5 / tau, (count, word.parameters))))
        joint = (joint[:, :, None] * states).flatten(1)
    return joint
