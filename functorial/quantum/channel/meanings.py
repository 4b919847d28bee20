"""What tasks read of a channel: the outcomes of measuring it, and swap tests between two."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING

import numpy as np
import pennylane as qml
import torch
from torch import Tensor
from torch.nn.functional import normalize

from functorial.core.meanings import Meanings
from functorial.quantum.base import EXACT
from functorial.quantum.channel.export import bell_measurement
from functorial.quantum.channel.runnable import runnable
from functorial.quantum.channel.transfer import Transfer
from functorial.quantum.gates import Angles, Reals
from functorial.quantum.noise import Noise
from functorial.quantum.pauli import chances, each_qubit
from functorial.quantum.shifts import Rule, differentiable
from functorial.syntax import Box, Parse

if TYPE_CHECKING:
    from functorial.quantum.channel.functor import ChannelFunctor


class States(Meanings):
    """Exact states, from their [rows, 4ⁿ] Pauli coordinates. The noise is that of reading them."""

    def __init__(self, coordinates: Tensor, noise: Noise) -> None:
        self.coordinates, self.noise = coordinates, noise
        self.qubits = coordinates.shape[1].bit_length() // 2
        self.chances = chances(coordinates, self.qubits, noise.readout).clamp(min=0)
        super().__init__(self.chances)

    @property
    def directions(self) -> Tensor:
        return normalize(self.coordinates[:, 1:])

    def overlap(self, other: Meanings) -> Tensor:
        """[rows]: what a swap test finds, which without noise is Tr(ρσ)."""
        assert isinstance(other, States)
        form = self.coordinates.new_tensor(_swap_form(self.noise))
        return (each_qubit(self.coordinates, form, self.qubits) * other.coordinates).sum(dim=1)


@lru_cache(maxsize=16)
def _swap_form(noise: Noise) -> Reals:
    """[4, 4]: a swap test's mean on two qubits, as a bilinear form in their coordinates."""

    def template(angles: Angles) -> None:
        for gate in bell_measurement([0], [1]):
            qml.apply(gate)

    (matrix,) = Transfer(template, 2, 2, 2, noise)(torch.zeros(1, 0, dtype=torch.float64))
    return (chances(matrix, 2, noise.readout).numpy() @ [1, 1, 1, -1]).reshape(4, 4)


class Samples(Meanings):
    """Sentences that are run on hardware when something of them is asked for."""

    def __init__(self, functor: ChannelFunctor, parses: Sequence[Parse]) -> None:
        self.functor, self.processes = functor, list(map(runnable, parses))

    @cached_property
    def features(self) -> Tensor:  # type: ignore[override]
        return self.functor._measured(self.processes)

    @property
    def chances(self) -> Tensor:  # type: ignore[override]
        return self.features

    def overlap(self, other: Meanings) -> Tensor:
        assert isinstance(other, Samples)
        pairs = [
            these @ those for these, those in zip(self.processes, other.processes, strict=True)
        ]
        tests = _SwapTests(self.functor)
        even = differentiable(self.functor._like.new_tensor(tests.measure(pairs)), tests, pairs)
        return 2 * even[:, 0] - 1


@dataclass
class _SwapTests:
    """Swap tests between the two halves of each diagram's outputs."""

    functor: ChannelFunctor

    def box_angles(self, boxes: Sequence[Box]) -> Sequence[Tensor]:
        return self.functor.box_angles(boxes)

    def box_rules(self, box: Box) -> list[Rule]:
        return self.functor.box_rules(box)

    def measure_with(self, angles: Mapping[Box, Reals], parses: Sequence[Parse]) -> Reals:
        return _SwapTests(self.functor._by_hand(angles)).measure(parses)

    @torch.no_grad()
    def measure(self, pairs: Sequence[Parse]) -> Reals:
        """[pairs, 1]: the share of the shots in which an even number of pairs both give 1."""
        functor, hardware = self.functor, self.functor.hardware or EXACT
        if functor._simulates:
            both = functor._states(pairs)
            joint = both.coordinates.unflatten(1, (2**both.qubits, -1))
            these, those = States(joint[:, :, 0], both.noise), States(joint[:, 0], both.noise)
            even = (1 + these.overlap(those).cpu().double().numpy()[:, None]) / 2
            return hardware.sample(even.clip(0, 1))
        outcomes = np.arange(2 ** (len(pairs[0].cod.atoms) * functor.qubits // 2))
        is_even = [(a & b).bit_count() % 2 == 0 for a in outcomes for b in outcomes]
        tests = [hardware.frequencies(functor._swap_test(pair, None)) for pair in pairs]
        return np.array(tests)[:, is_even].sum(axis=1, keepdims=True)
