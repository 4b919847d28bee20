"""The circuits of a channel's words and boxes.

A box takes some wires and keeps the first of them: usually one, the head's. A word takes none.
"""

from dataclasses import dataclass, replace
from functools import lru_cache, partial
from itertools import pairwise, product
from math import pi, tau
from typing import NamedTuple

import numpy as np
import pennylane as qml
import torch
from pennylane.operation import Operator

from functorial.quantum.ansatze import Ansatz, entangle
from functorial.quantum.channel.transfer import Transfer
from functorial.quantum.gates import Angles, Reals, Template, Wires, measurement, native, record
from functorial.quantum.noise import NOISELESS, Noise
from functorial.quantum.starts import nearest
from functorial.syntax import Box

FLAG = 0.6  # radians by which a flag starts turned, since at 0 it would have no gradient
SHARE = 0.6  # the sine of this is the share of a dependent's signal that its head takes at first
FLAG_SHARE = 0.3


class Arity(NamedTuple):
    """How many wires enter a box, and how many leave it."""

    inputs: int
    outputs: int = 1

    @staticmethod
    def of(box: Box) -> "Arity":
        return Arity(len(box.dom.atoms), len(box.cod.atoms))


WORD = Arity(0)


@dataclass(frozen=True)
class Design:
    """What decides the circuit of a box, given its arity."""

    qubits: int
    """Of a wire."""
    ansatz: Ansatz | None
    """None stands for the beam splitters."""
    layers: int
    coherent: bool

    def width(self, arity: Arity) -> int:
        return self.qubits * max(arity)

    def queue(self, arity: Arity, angles: Angles, wires: Wires) -> None:
        """Queue a box's gates on the qubits of all its wires."""
        if self.ansatz is not None:
            self.ansatz(angles, wires, self.layers)
            return
        registers = [wires[i : i + self.qubits] for i in range(0, len(wires), self.qubits)]
        for fresh in registers[arity.inputs :]:
            self._rotate(angles, fresh, [FLAG] * (self.qubits - 1) + [pi / 2])
        if arity == (1, 1):
            self._rotate(angles, wires, [0.0] * self.qubits)
        kept, lost = registers[: arity.outputs], registers[arity.outputs :]
        for _ in range(self.layers):
            for head, dependent in [*product(kept, lost), *pairwise(kept)]:
                reused = self.layers > 1 or len(kept) > 1
                self._join(angles, head, dependent, reused)

    def _rotate(self, angles: Angles, register: Wires, offsets: list[float]) -> None:
        for wire, offset in zip(register, offsets, strict=True):
            qml.RY(next(angles) + offset, wire)
        entangle(angles, register, self.layers - 1)

    def _join(self, angles: Angles, head: Wires, dependent: Wires, reused: bool) -> None:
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
            if reused:
                qml.RY(vacuum, lost)

    def operations(self, arity: Arity, turns: list[float], wires: Wires) -> list[Operator]:
        """A box's native gates at these angles and, if it is dephased, its measurements."""
        gates = record(partial(self.queue, arity, wires=wires), (tau * turn for turn in turns))
        dephased = [] if self.coherent else wires[: arity.outputs * self.qubits]
        return native(gates) + [measurement(wire, reset=False) for wire in dephased]


@lru_cache(maxsize=256)
def template(design: Design, arity: Arity) -> Template:
    """A box's circuit on the qubits 0, 1, 2 and so on."""
    return partial(design.queue, arity, wires=list(range(design.width(arity))))


@lru_cache(maxsize=64)
def transfer(design: Design, arity: Arity, noise: Noise = NOISELESS) -> Transfer:
    """A box's channel, before any dephasing."""
    inputs, outputs = (wires * design.qubits for wires in arity)
    return Transfer(template(design, arity), design.width(arity), inputs, outputs, noise)


@lru_cache(maxsize=256)
def first_angles(design: Design, arity: Arity) -> Reals:
    """Where a box starts, in radians: as near as its ansatz comes to the beam splitters."""
    own = transfer(design, arity)
    if design.ansatz is None or not own.parameters:
        return np.zeros(own.parameters)
    usual = replace(design, ansatz=None, layers=1)
    typical = _typical_inputs(transfer(usual, WORD), arity.inputs)
    splitters = transfer(usual, arity)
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
