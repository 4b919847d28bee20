"""Circuits as tensors, for many sets of angles at once.

Both forms have a ``network``, whose tensors they give end to end. Their first constant takes
angles in full turns to the arguments of some phases, and `tensors` takes those phases and the
other constants. A circuit's first ``inputs`` qubits are open, and the others start in |0⟩; its
first ``outputs`` end open, and the others in ⟨0|.
"""

from collections.abc import Sequence
from string import ascii_letters
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from functorial.core import Network, Plan
from functorial.core.interpreter import interpret
from functorial.quantum.constants import Constants
from functorial.quantum.gates import Gate, Matrix, Reals, widened


def simulate(forms: Sequence["Stages | GateNetwork"], angles: Sequence[Tensor]) -> list[Tensor]:
    """For each form and its [words, parameters] angles, the [words, entries] tensors."""
    radians = [own @ form.constants.like(own)[0] for form, own in zip(forms, angles, strict=True)]
    flat = torch.cat([part.flatten() for part in radians])
    phases = torch.complex(flat.cos(), flat.sin()).split([part.numel() for part in radians])
    return [
        form.tensors(own.view_as(part), *form.constants.like(part)[1:])
        for form, own, part in zip(forms, phases, radians, strict=True)
    ]


class Stages:
    """A small circuit as one tensor.

    A run of gates whose generators commute is diagonal in one basis. So the circuit is a few
    stages, each a phase on every amplitude and then a fixed matrix, however many gates it has.
    """

    def __init__(
        self, gates: Sequence[Gate], parameters: int, qubits: int, inputs: int, outputs: int
    ) -> None:
        self.network = Network.dense([(2,)] * (inputs + outputs))
        size = 2**qubits
        runs, fixed = _commuting_runs(gates, qubits)
        matrices, slopes = [np.eye(size, dtype=complex)], [np.zeros((parameters, 0))]
        for mixture, run in runs:
            _, basis = np.linalg.eigh(mixture)
            spectra = np.array([(basis.conj() * (g @ basis)).sum(axis=0).real for g, _ in run])
            offsets = np.exp(1j * np.array([gate.offset for _, gate in run]) @ spectra)
            slopes.append(np.array([gate.slope for _, gate in run]).T @ spectra)
            matrices[-1:] = basis.conj().T @ matrices[-1], basis * offsets
        matrices[-1] = fixed @ matrices[-1]
        matrices[0] = matrices[0][:, :: 2 ** (qubits - inputs)]
        matrices[-1] = matrices[-1][:: 2 ** (qubits - outputs)]
        if len(matrices) > 1 and not inputs:  # one start state, which scales the next matrix
            matrices[:2] = np.ones((size, 1), complex), matrices[1] * matrices[0].T
        self._plain_start = not inputs
        self.constants = Constants(np.hstack(slopes), *(m.T.copy() for m in matrices))
        self.size, self.columns = size, 2**outputs
        self.multiplications = len(runs) * size * (parameters + 2**inputs * size)
        """For one word."""

    def tensors(self, phases: Tensor, state: Tensor, *matrices: Tensor) -> Tensor:
        if not matrices:
            return state.flatten().expand(len(phases), -1)
        stages = phases.chunk(len(matrices), dim=1) if len(matrices) > 1 else [phases]
        for stage, (phase, matrix) in enumerate(zip(stages, matrices, strict=True)):
            if not self._plain_start:
                phase = phase[:, None]
            state = (phase if self._plain_start and not stage else state * phase) @ matrix
        return state.flatten(1)


class _Run(NamedTuple):
    """Gates that commute."""

    mixture: Matrix
    """A random mixture of their generators, which has their common eigenbasis."""
    gates: list[tuple[Matrix, Gate]]
    """Each with its generator on all the qubits."""


def _commuting_runs(gates: Sequence[Gate], qubits: int) -> tuple[list[_Run], Matrix]:
    """The turning gates in runs that commute, and the product of the fixed gates, moved after them.

    Each gate joins the earliest run that it can commute its way back to.
    """
    runs: list[_Run] = []
    fixed, random = np.eye(2**qubits, dtype=complex), np.random.default_rng(0)
    probe = random.normal(size=2**qubits)
    for gate in gates:
        matrix = widened(gate.matrix, gate.wires, range(qubits))
        if gate.slope is None:
            fixed = matrix @ fixed
            continue
        generator, place = fixed.conj().T @ matrix @ fixed, len(runs)
        for mixture, _ in reversed(runs):
            if not np.allclose(generator @ (mixture @ probe), mixture @ (generator @ probe)):
                break
            place -= 1
        if place == len(runs):
            runs.append(_Run(np.zeros_like(fixed), []))
        runs[place].mixture[:] += random.uniform(1, 2) * generator
        runs[place].gates.append((generator, gate))
    return runs, fixed


class GateNetwork:
    """A circuit as a network with a node for each gate, so its size is linear in its width.

    Each entry of a gate is a sum of phases, one for each eigenvalue of its generator.
    A qubit on which a gate is diagonal, such as a control, keeps its index.
    """

    def __init__(
        self, gates: Sequence[Gate], parameters: int, qubits: int, inputs: int, outputs: int
    ) -> None:
        current, indices = list(range(qubits)), qubits
        nodes: list[tuple[int, ...]] = []
        slopes = [np.zeros(parameters)]
        terms: list[tuple[list[int], Matrix]] = []  # by node: phases, and their [phases, entries]

        def select_zero(wires: range) -> None:
            nodes.extend((current[wire],) for wire in wires)
            terms.extend(([0], np.array([[1.0, 0.0]])) for _ in wires)

        select_zero(range(inputs, qubits))
        for gate in gates:
            values, parts = _spectrum(gate)
            n, phases = len(gate.wires), [0]
            if gate.slope is not None:
                phases = list(range(len(slopes), len(slopes) + len(values)))
                slopes += [value * gate.slope for value in values]
            parts = parts.reshape(-1, *[2] * (2 * n))
            before = [current[wire] for wire in gate.wires]
            for axis, wire in enumerate(gate.wires):
                flips = np.moveaxis(parts, (1 + axis, 1 + n + axis), (0, 1))[[0, 1], [1, 0]]
                if not np.allclose(flips, 0):
                    current[wire], indices = indices, indices + 1
            axes = [current[wire] for wire in gate.wires] + before
            node = tuple(dict.fromkeys(axes))
            letters = dict(zip(node, ascii_letters, strict=False))
            before_and_after = ("".join(map(letters.__getitem__, own)) for own in (axes, node))
            kept = np.einsum("...{}->...{}".format(*before_and_after), parts)
            nodes.append(node)
            terms.append((phases, kept.reshape(len(phases), -1)))
        select_zero(range(outputs, qubits))
        legs = tuple((index,) for index in [*range(inputs), *current[:outputs]])
        self.network = Network((2,) * indices, tuple(nodes), legs)

        most = max([len(phases) for phases, _ in terms], default=1)
        self._slopes = np.array(slopes).T
        # [most, entries]: for each term of each entry, which phase it is and what multiplies it.
        self._which, self._weights = np.zeros((most, 0), np.int64), np.zeros((most, 0), complex)
        for phases, part in terms:
            padding = (0, most - len(phases)), (0, 0)
            which = np.repeat(np.array(phases)[:, None], part.shape[1], axis=1)
            self._which = np.hstack([self._which, np.pad(which, padding)])
            self._weights = np.hstack([self._weights, np.pad(part, padding)])
        self.constants = Constants(self._slopes, self._which.ravel(), self._weights)

    def tensors(self, phases: Tensor, which: Tensor, weights: Tensor) -> Tensor:
        terms = phases.index_select(1, which).view(len(phases), *weights.shape)
        return (terms * weights).sum(dim=1)

    def symbolic(self, angles: NDArray[np.object_], whole: bool) -> NDArray[np.object_]:
        """The same for one set of sympy angles; with ``whole``, contracted to one tensor."""
        import sympy

        def exact(number: complex) -> object:
            parts = (
                sympy.nsimplify(round(x, 14), tolerance=1e-12) for x in (number.real, number.imag)
            )
            return next(parts) + sympy.I * next(parts)

        exactly = np.vectorize(exact, otypes=[object])
        turns = (
            angles @ exactly(self._slopes / np.pi) if len(angles) else [0] * self._slopes.shape[1]
        )
        phases = np.array([sympy.exp(sympy.I * sympy.pi * turn) for turn in turns])
        entries = (phases[self._which] * exactly(self._weights)).sum(axis=0)
        if not whole:
            return entries
        sizes = [self.network.size(node) for node in range(len(self.network.nodes))]
        leaves = [np.array([1]), *np.split(entries, np.cumsum(sizes)[:-1])]
        plan = Plan.of(self.network, range(1, len(sizes) + 1))
        return np.ravel(interpret(plan, [leaves[leaf] for leaf in plan.leaves]))


def _spectrum(gate: Gate) -> tuple[Reals, Matrix]:
    """Eigenvalues λ and matrices P such that the gate is Σ exp(iλφ) P, its offset included."""
    if gate.slope is None:
        return np.zeros(1), gate.matrix[None]
    values, vectors = np.linalg.eigh(gate.matrix)
    distinct = values[np.diff(values, prepend=-np.inf) > 1e-9]
    spaces = [vectors[:, np.isclose(values, value)] for value in distinct]
    projectors = np.array([space @ space.conj().T for space in spaces])
    return distinct, projectors * np.exp(1j * distinct * gate.offset)[:, None, None]
