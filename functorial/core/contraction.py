"""Functors whose values are tensors, found by contracting networks."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from functorial.core import ragged
from functorial.core.arrows import Arrows
from functorial.core.compiler import Compiler
from functorial.core.execution import choose_executor, execute
from functorial.core.functor import Functor, as_batch
from functorial.core.interpreter import interpret
from functorial.core.memory import shortfall
from functorial.core.plan import Ints, Plan
from functorial.core.program import Program
from functorial.errors import FunctorialError, brief, listing
from functorial.syntax import Box, Parse, Type

FLOOR = 1e-15  # on a scaled modulus, so that an exact zero has a logarithm


class Scaled(NamedTuple):
    """Tensors near 1 in size, each to be multiplied by the exponential of its ``log_scale``."""

    values: Tensor
    log_scale: Tensor


class NetworkFunctor(Functor):
    """A functor that sends types to dimensions and boxes to tensors, through its ``ar``."""

    remedy = "choose smaller dimensions"
    """What to do about a word that is too large."""

    def __init__(self, arrows: Arrows, **settings: Any) -> None:
        super().__init__(**settings)
        self.ar = arrows
        self._compiler = Compiler(arrows, self.remedy)
        self.to(arrows._like)

    def _grow(self, boxes: Sequence[Box]) -> None:
        self.ar.check_types(boxes)
        self.ar.grow(boxes)
        self._compiler.clear()

    def forward(self, diagrams: Any) -> Any:
        """The value of a diagram, with an axis for each open wire; for several, batch first.

        Raises where the number type cannot hold it; `scaled` always can.
        """
        parses, single = as_batch(diagrams)
        values, exponents = self._evaluate(parses)
        if exponents.any():
            values = _unscale(values, exponents, parses)
        return values[0] if single else values

    def scaled(self, diagrams: Any) -> Scaled:
        """The same values in a form that is exact at any length."""
        parses, single = as_batch(diagrams)
        values, exponents = self._evaluate(parses)
        log_scale = self._log(exponents)
        return Scaled(values[0], log_scale[0]) if single else Scaled(values, log_scale)

    def log_squares(self, parses: Sequence[Parse]) -> Tensor:
        """The logarithms of the squared moduli of each flat value: what the Born rule needs."""
        values, log_scale = self.scaled(parses)
        logs = (values.reshape(len(values), -1).abs() + FLOOR).log()
        return 2 * (logs + log_scale[:, None].to(logs))

    def word(self, name: str, type: str | None = None) -> Any:
        """A word's tensor, with an axis for each wire. A word with one type needs none given."""
        return self(Parse([name], [self._typed(name, type).cod]))

    def _typed(self, name: str, type: str | None) -> Box:
        if type is None:
            types = [box.cod for box in self.vocabulary if box.name == name and not box.dom]
            if len(types) != 1:
                raise FunctorialError(f"give a type for {name!r}, which has {listing(types) or 0}")
            type = types[0]
        return Box.word(name, type)

    def plan(self, diagram: Any) -> Plan:
        """How a diagram will be contracted, and at what cost."""
        return self._compiler.plan(as_batch(diagram)[0][0])

    def contexts(
        self,
        diagrams: Any,
        holes: Sequence[tuple[int, int]] | None = None,
        effect: Tensor | None = None,
    ) -> dict[Type, tuple[Ints, Scaled]]:
        """The rest of the diagram around each hole, all found in one pass.

        ``holes`` are (diagram, box) positions, by default those of all the words. ``effect``
        closes the open wires, the same for all diagrams or one for each; by default it sums them.
        For each type of hole, returns which of the holes have it and their flat contexts.
        A context times a word's row in `rows` is the closed diagram with that word in the hole.
        """
        parses = as_batch(diagrams)[0]
        if holes is None:
            holes = [
                (row, position)
                for row, parse in enumerate(parses)
                for position, box in enumerate(parse.boxes)
                if box.kind == "word"
            ]
        plans, program, inputs, starts = self._load(parses, spare=len(parses))
        size = math.prod(plans[0].shape)
        effect = inputs.new_ones(size) if effect is None else effect
        if effect.numel() not in (size, size * len(parses)):
            raise FunctorialError(f"an effect of shape {effect.shape} cannot close {parses[0]!r}")
        starts = np.concatenate([starts, len(inputs) + size * np.arange(len(parses))])
        inputs = torch.cat([inputs, effect.reshape(-1, size).expand(len(parses), size).flatten()])

        groups: dict[Type, list[int]] = {}
        for hole, (row, position) in enumerate(holes):
            groups.setdefault(parses[row].boxes[position].cod, []).append(hole)
        if not groups:
            return {}
        rows, positions = np.array(holes)[np.concatenate(list(groups.values()))].T
        program = program.outward(
            effects=program.inputs - len(parses) + np.arange(len(parses)),
            holes=self._compiler.leaves_of(parses, plans, rows, positions),
        )
        values, exponents = self._execute(program, plans, inputs, starts)
        counts = [len(group) for group in groups.values()]
        sizes = np.add.reduceat(program.sizes[program.results], ragged.starts(np.array(counts)))
        parts = values.split(sizes.tolist()), self._log(exponents).split(counts)
        return {
            type: (np.array(group), Scaled(part.view(len(group), -1), log_scale))
            for (type, group), part, log_scale in zip(groups.items(), *parts, strict=True)
        }

    def rows(self, words: Sequence[Sequence[Box]]) -> list[Tensor]:
        """For each list of words of one type, the matrix whose rows are their own tensors."""
        numbers = [self._compiler.own_leaves(boxes) for boxes in words]
        distinct, leaves = np.unique(np.concatenate(numbers), return_inverse=True)
        inputs, starts, sizes = self._compiler.tensors(distinct)
        entries = torch.as_tensor(ragged.ranges(starts[leaves], sizes[leaves]), device=self.device)
        shapes = [(len(row), self._compiler.size(row[0])) for row in numbers]
        parts = inputs.index_select(0, entries).split(list(map(math.prod, shapes)))
        return [part.view(shape) for part, shape in zip(parts, shapes, strict=True)]

    def _evaluate(self, parses: list[Parse]) -> tuple[Any, Ints]:
        if not parses:
            return self._like.new_zeros(0), np.zeros(0, np.int64)
        plans, program, inputs, starts = self._load(parses)
        if not isinstance(inputs, Tensor):
            return self._interpret(plans, program, inputs, starts), np.zeros(len(plans), np.int64)
        values, exponents = self._execute(program, plans, inputs, starts)
        return values.view(len(plans), *plans[0].shape), exponents

    def _load(self, parses: list[Parse], spare: int = 0) -> tuple[list[Plan], Program, Any, Ints]:
        """A batch's plans and program, with ``spare`` inputs of a result's size at the end, and
        its other inputs and their starts."""
        _check_alike(parses)
        plans = self._compiler.plans(parses)
        numbers = sum([plan.memory for plan in plans]) * (2 if spare else 1)
        if problem := shortfall(numbers, self.dtype.itemsize, self.device):
            raise self._compiler.too_large(parses, problem)
        used = np.concatenate([plan.leaves for plan in plans])
        distinct, leaves = np.unique(used, return_inverse=True)
        inputs, starts, sizes = self._compiler.tensors(distinct)
        sizes = np.concatenate([sizes, plans[0].sizes[-1:].repeat(spare)])
        return plans, Program.of(plans, leaves, sizes), inputs, starts

    def _execute(
        self, program: Program, plans: list[Plan], inputs: Tensor, starts: Ints
    ) -> tuple[Tensor, Ints]:
        work = sum([plan.multiplications for plan in plans]) / len(program.operands)
        return execute(program, inputs, starts, choose_executor(inputs, work))

    def _interpret(self, plans: list[Plan], program: Program, inputs: Any, starts: Ints) -> Any:
        leaves = (inputs[start:] for start in starts[program.operands.ravel()[program.uses]])
        return np.stack([interpret(plan, [next(leaves) for _ in plan.leaves]) for plan in plans])

    def _log(self, exponents: Ints) -> Tensor:
        dtype = torch.float32 if self.device.type == "mps" else torch.float64
        return torch.as_tensor(exponents * math.log(2), dtype=dtype, device=self.device)


def _check_alike(parses: Sequence[Parse]) -> None:
    first = parses[0]
    for row, parse in enumerate(parses):
        if parse.cod != first.cod or parse.dom != first.dom:
            raise FunctorialError(
                f"the diagrams of a batch need one type, but row 0 is {first!r} and row {row} is "
                f"{parse!r}; `parse.coerced({brief(first.cod)})` converts one"
            )


def _unscale(values: Tensor, exponents: Ints, parses: Sequence[Parse]) -> Tensor:
    peaks = values.detach().abs().reshape(len(values), -1).amax(dim=1)
    limits = torch.finfo(peaks.dtype)
    nonzero = (peaks.isfinite() & (peaks > 0)).cpu().numpy()
    sizes = exponents + peaks.log2().cpu().double().numpy()
    for row in np.flatnonzero(nonzero & ~(np.abs(sizes) < math.log2(limits.max) - 2))[:1]:
        raise FunctorialError(
            f"the value of {parses[row]!r} is about 1e{sizes[row] * math.log10(2):.0f}, which "
            f"{values.dtype} cannot hold; use `scaled`, which gives it with a log scale"
        )
    # In two halves, each of which is in range. A zero may carry any exponent.
    bound = 2 * (math.log2(limits.max) - 2)
    exponents = exponents.clip(-bound, bound).astype(np.int64)
    for half in exponents // 2, exponents - exponents // 2:
        factor = torch.as_tensor(np.exp2(half), dtype=peaks.dtype, device=values.device)
        values = values * factor.view(-1, *[1] * (values.dim() - 1))
    return values
