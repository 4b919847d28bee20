"""Where training starts: at angles that pass information on. Random ones forget the words."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from math import tau
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.optimize import least_squares

from functorial.quantum.gates import Matrix, Reals
from functorial.quantum.simulation import simulate
from functorial.quantum.word import WordCircuit

FEATURES = 4  # that a word has beside its tilts
COUPLING, SKEW = -1 / 3, 0.05  # before the sigmoid, which takes the first to 0.37 radians
BOX_COUPLING = -1.0  # 0.008 radians, or a chain of merges would forget a text's first sentences
CONSTANT_PACE = 0.3  # a constant tilt adds up over all the words of its type
TILT_PACE = 3.0  # types differ much in how far their words count
ATTEMPTS = 12
Errors = Callable[[Reals], Reals]
"""From [sets, parameters] angles in radians, to [sets, entries] numbers that should be zero."""


class Start(NamedTuple):
    """A circuit's angles as an affine function of a word's tilts and spare features."""

    weights: Reals
    """[parameters, 1 + tilts + FEATURES]: for each angle a constant, and then the slopes."""
    paces: Reals
    """How fast training moves each of those. One that starts at zero and has no pace stays so."""
    spare: Reals
    """[parameters]: how far each angle depends on the spare features at first."""
    bounded: NDArray[np.bool_]
    """[parameters]: whether the angle goes through a sigmoid, which keeps it between 0 and π."""


Starter = Callable[[WordCircuit, bool], Start]
"""Takes a circuit, and whether it is a word's and not another box's."""


@dataclass(frozen=True)
class IsingStart:
    """Each strand takes one tilt, and the couplings start nearly at the copy tensor.

    Within their bounds no amplitude is negative, so a long sentence's terms cannot cancel.
    """

    tilts: int
    layers: int

    def __call__(self, circuit: WordCircuit, is_word: bool) -> Start:
        strands = circuit.shape.strands
        couplings = slice(len(strands), circuit.shape.qubits if self.layers else 0)
        weights = np.zeros((circuit.parameters, 1 + self.tilts + FEATURES))
        weights[: len(strands), 1 : 1 + len(strands)] = np.eye(len(strands))
        weights[couplings, 0] = COUPLING if is_word else BOX_COUPLING
        # The legs start a little apart, or no gradient would tell a subject from an object.
        weights[couplings, 0] += SKEW * (-1) ** np.arange(len(weights[couplings]))
        weights[couplings, -FEATURES] = 1
        bounded = np.zeros(circuit.parameters, bool)
        bounded[couplings] = True
        paces = np.ones_like(weights)
        paces[: len(strands)] = [CONSTANT_PACE] + [TILT_PACE] * self.tilts + [0] * FEATURES
        paces[couplings, 1:-FEATURES] = 0
        return Start(weights, paces, 1.0 * bounded, bounded)


@dataclass(frozen=True)
class FittedStart:
    """Any ansatz, at the angles that come nearest to the copy tensor.

    A tilt moves them in the direction that shifts weight from a strand's zeros to its ones.
    A circuit that is too wide for one tensor starts at zero angles.
    """

    tilts: int

    def __call__(self, circuit: WordCircuit, is_word: bool) -> Start:
        weights = np.zeros((circuit.parameters, 1 + self.tilts + FEATURES))
        if circuit.dense and circuit.parameters and circuit.shape.strands:
            fitted = _nearest_copy(circuit)
            weights[:, : fitted.shape[1]] = fitted
        paces = np.ones_like(weights)
        paces[:, 0] = CONSTANT_PACE
        return Start(weights, paces, np.full(len(weights), 0.1), np.zeros(len(weights), bool))


@lru_cache(maxsize=1024)
def _nearest_copy(circuit: WordCircuit) -> Reals:
    """[parameters, 1 + strands]: the angles, and the direction of each strand's tilt."""
    legs, strands = circuit.shape.inputs + circuit.shape.outputs, circuit.shape.strands
    bits = np.indices([2] * legs).reshape(legs, -1)  # [legs, entries]
    signs = 2.0 * bits - 1
    strays = sum(bits[place] != bits[first] for first, *others in strands for place in others)

    def amplitudes(radians: Reals) -> Matrix:
        """[sets, entries, outcomes of the discarded qubits], each with a positive sum."""
        (tensors,) = simulate([circuit.form], [torch.from_numpy(radians / tau)])
        units = torch.nn.functional.normalize(tensors).numpy().reshape(len(radians), 2**legs, -1)
        return units * np.exp(-1j * np.angle(units.sum(axis=1, keepdims=True)))

    def errors(radians: Reals) -> Reals:
        """Qubits that stray from their strand's first; those that favour 0 or 1; and amplitudes
        that are not positive, whose terms would cancel in a sentence."""
        own = amplitudes(radians)
        leanings = np.square(np.abs(own)).sum(axis=2) @ signs.T
        stray = np.sqrt(strays * np.ones(2**legs))[:, None] * own.real
        parts = stray, 2 * leanings, 3 * own.real.clip(max=0), 3 * own.imag
        return np.hstack([part.reshape(len(radians), -1) for part in parts])

    def flat(radians: Reals) -> Reals:
        return amplitudes(radians).reshape(len(radians), -1).view(float)

    angles = nearest(errors, circuit.parameters)
    (state,), slopes = amplitudes(angles[None]), jacobian(flat, angles)
    tilted = np.array([(signs[first, :, None] * state / 2).ravel() for first, *_ in strands])
    # Damped, since a direction that hardly tilts the state would need wild angles.
    damped = slopes.T @ slopes + 0.005 * np.eye(len(angles))
    return np.column_stack([angles, np.linalg.solve(damped, slopes.T @ tilted.view(float).T)])


def nearest(errors: Errors, parameters: int) -> Reals:
    """The angles with the least squared errors that a search from a few fixed points finds.

    >>> nearest(lambda radians: np.sin(radians) - 0.5, 1).round(3).tolist()
    [0.524]
    """
    random, best = np.random.default_rng(0), None
    for attempt in range(ATTEMPTS):
        found = least_squares(
            lambda angles: errors(angles[None])[0],
            random.normal(0, 1.5 if attempt else 0.1, parameters),
            jac=lambda angles: jacobian(errors, angles),
            ftol=1e-3,
            max_nfev=30,
        )
        if best is None or found.cost < best.cost - 1e-3:
            best = found
        if best.cost < 1e-6:
            break
    return np.asarray(best.x if best else ())


def jacobian(errors: Errors, angles: Reals, step: float = 1e-6) -> Reals:
    """[entries, parameters]: the errors' derivatives, by differences in one batch."""
    here, *moved = errors(np.vstack([angles, angles + step * np.eye(len(angles))]))
    return (np.array(moved) - here).T / step
