"""A noisy circuit as a real matrix in the Pauli basis, for many sets of angles at once.

The circuit is compiled to native gates. There a rotation's matrix is A + B cos φ + C sin φ, and
the fixed gates and the errors around it are multiplied into A, B and C beforehand.
"""

from collections.abc import Sequence
from math import pi
from typing import NamedTuple

import numpy as np
import torch
from scipy.linalg import expm
from torch import Tensor

from functorial.quantum.constants import Constants
from functorial.quantum.gates import Gate, Reals, Template, trace, widened
from functorial.quantum.noise import Noise
from functorial.quantum.pauli import TRACE, ZERO, power, transfer_matrix


class Block(NamedTuple):
    """Gates in a row that act on the same one or two wires."""

    wires: tuple[int, ...]
    rotations: list[int]
    """The number of each of its rotations among the circuit's."""
    constants: Constants
    """Each rotation's A, B and C side by side; or, if it has none, the block's one matrix."""

    def apply(self, rows: Tensor, waves: Sequence[Tensor]) -> Tensor:
        """The images of [sets, rows, size] coordinates, given each rotation's 1, cos and sin."""
        matrices = self.constants.like(rows)
        if not self.rotations:
            return rows @ matrices[0]
        for rotation, terms in zip(self.rotations, matrices, strict=True):
            rows = ((rows @ terms).unflatten(2, (3, -1)) * waves[rotation]).sum(dim=2)
        return rows


class Transfer:
    """The channel of a circuit whose first ``inputs`` qubits are given, while the others start in
    |0⟩, and whose first ``outputs`` qubits are kept, while the others are discarded.

    >>> import pennylane as qml
    >>> flip = Transfer(lambda angles: qml.RX(next(angles), 0), 1, 0, 1, Noise())
    >>> flip(torch.tensor([[0.5]]))[0, 0].round().abs().tolist()
    [1.0, 0.0, 0.0, 1.0]
    """

    def __init__(
        self, template: Template, qubits: int, inputs: int, outputs: int, noise: Noise
    ) -> None:
        self.qubits, self.inputs, self.outputs = qubits, inputs, outputs
        gates, self.parameters = trace(template, qubits, compiled=True)
        # With fewer outputs than inputs, it costs less to carry the outputs' observables backward.
        self.backward = outputs < inputs
        turning = [gate for gate in gates if gate.slope is not None]
        slopes = np.array([gate.slope for gate in turning]).reshape(len(turning), self.parameters)
        self._phases = Constants(slopes.T, np.array([gate.offset for gate in turning], float))
        self._blocks = _blocks(gates, noise, self.backward)
        if self.backward:
            start = np.kron(np.eye(4**outputs), power(TRACE[None], qubits - outputs))
        else:
            start = np.kron(np.eye(4**inputs), power(ZERO[None], qubits - inputs))
        self._ends = Constants(start, power(ZERO, qubits - inputs))

    def __call__(self, angles: Tensor) -> Tensor:
        """[sets, 4^inputs, 4^outputs]: the matrix for each row of angles, in full turns."""
        slopes, offsets = self._phases.like(angles)
        phases = (angles @ slopes + offsets).T
        waves = torch.stack([torch.ones_like(phases), phases.cos(), phases.sin()], dim=2)
        rotations = waves[:, :, None, :, None].unbind()
        start, zeros = self._ends.like(angles)
        rows = start.view(1, len(start), *[4] * self.qubits)
        for block in self._blocks:
            rows = _apply(block, rows, rotations)
        rows = rows.flatten(2).expand(len(angles), -1, -1)
        if self.backward:
            return (rows.unflatten(2, (4**self.inputs, -1)) @ zeros).mT
        return rows.unflatten(2, (4**self.outputs, -1))[..., 0]


def _apply(block: Block, rows: Tensor, waves: Sequence[Tensor]) -> Tensor:
    """A block's image of [sets, rows, 4, 4, ...] coordinates, which have an axis for each qubit."""
    axes, last = [2 + wire for wire in block.wires], list(range(-len(block.wires), 0))
    moved, size = rows.movedim(axes, last), 4 ** len(block.wires)
    flat = moved.reshape(len(moved), moved.shape[1:].numel() // size, size)
    if flat.shape[1] > size:  # so find the block's own matrix first
        identity = torch.eye(size, dtype=rows.dtype, device=rows.device)
        flat = flat @ block.apply(identity[None], waves)
    else:
        flat = block.apply(flat, waves)
    return flat.view(len(flat), *moved.shape[1:]).movedim(last, axes)


def _blocks(gates: Sequence[Gate], noise: Noise, backward: bool) -> list[Block]:
    """The gates and their errors in blocks; for ``backward``, transposed and last first."""
    turning = [place for place, gate in enumerate(gates) if gate.slope is not None]
    blocks = []
    for wires, places in _groups(gates)[:: -1 if backward else 1]:
        fixed, rotations = np.eye(4 ** len(wires)), []
        steps: list[Reals] = []
        for place in places[:: -1 if backward else 1]:
            terms = _terms(gates[place], wires, noise)
            terms = terms.transpose(0, 2, 1) if backward else terms
            if gates[place].slope is not None:
                rotations.append(turning.index(place))
                steps.append(terms if steps else fixed @ terms)
            elif steps:
                steps[-1] = steps[-1] @ terms
            else:
                fixed = fixed @ terms[0]
        matrices = [np.hstack(list(terms)) for terms in steps] or [fixed]
        blocks.append(Block(wires, rotations, Constants(*matrices)))
    return blocks


def _groups(gates: Sequence[Gate]) -> list[tuple[tuple[int, ...], list[int]]]:
    """The wires of each block, and the places of its gates.

    A gate on one wire joins the last block on that wire, or waits for the first.
    """
    groups: list[tuple[tuple[int, ...], list[int]]] = []
    latest: dict[int, int] = {}
    waiting: dict[int, list[int]] = {}
    for place, gate in enumerate(gates):
        before = {latest.get(wire) for wire in gate.wires}
        if len(before) == 1 and None not in before:
            groups[latest[gate.wires[0]]][1].append(place)
        elif len(gate.wires) == 1:
            waiting.setdefault(gate.wires[0], []).append(place)
        else:
            latest |= dict.fromkeys(gate.wires, len(groups))
            earlier = [own for wire in gate.wires for own in waiting.pop(wire, [])]
            groups.append((gate.wires, [*earlier, place]))
    return groups + [((wire,), places) for wire, places in waiting.items()]


def _terms(gate: Gate, wires: tuple[int, ...], noise: Noise) -> Reals:
    """A rotation's A, B and C, or a fixed gate's one matrix, with the errors that follow it."""
    matrix = widened(gate.matrix, gate.wires, wires)
    if gate.slope is None:
        terms = transfer_matrix([matrix])[None]
    else:
        none, quarter, half = (transfer_matrix([expm(0.5j * pi * k * matrix)]) for k in range(3))
        terms = np.array([none + half, none - half, 2 * quarter - none - half]) / 2
    for channel in noise.after(gate.wires):
        kraus = [widened(operator, channel.wires, wires) for operator in channel.kraus_matrices()]
        terms = terms @ transfer_matrix(kraus)
    return terms
