"""Gradients from measurements alone, by the parameter-shift rule.

An outcome's chance is a trigonometric polynomial in any one angle. Its derivative is therefore a
weighted sum of the chances at a few shifted angles, exactly, however coarse the shifts. Each box
of a diagram is shifted alone, even where another has the same angles.
"""

from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache
from math import tau
from typing import Protocol

import numpy as np
import pennylane as qml
import torch
from torch import Tensor
from torch.autograd.function import once_differentiable

from functorial.core.functor import entry
from functorial.quantum.gates import Reals, Template, trace
from functorial.syntax import Box, Parse

Rule = list[tuple[float, float]]
"""The weight and the shift of each term, for an angle in full turns."""


@lru_cache(maxsize=1024)
def shift_rules(template: Template, qubits: int) -> list[Rule]:
    """The rule for each angle of a circuit.

    >>> (rule,) = shift_rules(lambda angles: qml.RX(next(angles), 0), 1)
    >>> np.round(rule, 2).tolist()
    [[3.14, 0.25], [-3.14, -0.25]]
    """
    gates, parameters = trace(template, qubits, compiled=True)
    rules = []
    for angle in range(parameters):
        frequencies = {0.0}
        for gate in gates:
            if gate.slope is not None:  # a native rotation adds, takes away or leaves its own
                own = gate.slope[angle] / tau
                frequencies = {round(f + k * own, 9) for f in frequencies for k in (-1, 0, 1)}
        positive = tuple(sorted(f for f in frequencies if f > 0))
        terms = qml.gradients.generate_shift_rule(positive) if positive else []
        rules.append([(weight * tau, shift / tau) for weight, shift in terms])
    return rules


class Shifted(Protocol):
    """What the rule needs of a functor."""

    def box_angles(self, boxes: Sequence[Box]) -> Sequence[Tensor]:
        """Each box's angles, in full turns."""

    def box_rules(self, box: Box) -> list[Rule]:
        """The `shift_rules` of a box's circuit."""

    def measure_with(self, angles: Mapping[Box, Reals], parses: Sequence[Parse]) -> Reals:
        """[parses, outcomes]: the frequencies that these angles would give."""


def differentiable(frequencies: Tensor, functor: Shifted, parses: Sequence[Parse]) -> Tensor:
    """The measured frequencies of these parses, with a gradient that is measured when needed."""
    boxes = list(dict.fromkeys(entry(b) for p in parses for b in p.boxes if b.kind != "spider"))
    angles = functor.box_angles(boxes) if boxes and torch.is_grad_enabled() else []
    if not any(own.requires_grad for own in angles):
        return frequencies
    present = {box: own.numpy(force=True) for box, own in zip(boxes, angles, strict=True)}

    def pull_back(grad: Reals) -> Reals:
        slopes = {box: np.zeros(len(own)) for box, own in present.items()}
        for parse, row in zip(parses, grad, strict=True):
            for box, angle, derivative in _derivatives(functor, parse, present):
                slopes[box][angle] += derivative @ row
        return np.concatenate(list(slopes.values()))

    return _Measured.apply(torch.cat(list(angles)), frequencies, pull_back)


def _derivatives(
    functor: Shifted, parse: Parse, present: Mapping[Box, Reals]
) -> list[tuple[Box, int, Reals]]:
    """Terms of the derivatives of one parse's frequencies, each with its box and angle."""
    places = [(i, entry(box)) for i, box in enumerate(parse.boxes) if box.kind != "spider"]
    angles = {box: present[box] for _, box in places}
    terms: list[tuple[Box, int, float]] = []
    variants = []
    for position, box in places:
        for angle, rule in enumerate(functor.box_rules(box)):
            for weight, shift in rule:
                twin = box._replace(name=f"{box.name}\0{len(terms)}")
                angles[twin] = present[box].copy()
                angles[twin][angle] += shift
                boxes = (*parse.boxes[:position], twin, *parse.boxes[position + 1 :])
                variants.append(Parse.unchecked(boxes, parse.ends, parse.dom, parse.cod))
                terms.append((box, angle, weight))
    if not terms:
        return []
    rows = functor.measure_with(angles, variants)
    return [(box, i, weight * row) for (box, i, weight), row in zip(terms, rows, strict=True)]


class _Context(Protocol):
    pull_back: Callable[[Reals], Reals]


class _Measured(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: _Context, angles: Tensor, frequencies: Tensor, pull_back: Callable[[Reals], Reals]
    ) -> Tensor:
        ctx.pull_back = pull_back
        return frequencies.clone()

    @staticmethod
    @once_differentiable
    def backward(ctx: _Context, grad: Tensor) -> tuple[Tensor, None, None]:
        return grad.new_tensor(ctx.pull_back(grad.numpy(force=True))), None, None
