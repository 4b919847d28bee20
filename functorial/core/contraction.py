"""Functors whose values are tensors, found by contracting networks."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from functorial.core import ragged
from functorial.core.arrows import Arrows
from functorial.core.compiler import Compiler, join
from functorial.core.embedding import Embedding
from functorial.core.execution import choose_executor, execute
from functorial.core.filler import LEAST_LENGTH, ContextFiller
from functorial.core.functor import Functor, as_batch
from functorial.core.holes import Filler
from functorial.core.interpreter import NUMBERS, Semiring, interpret
from functorial.core.meanings import Meanings, TensorMeanings
from functorial.core.memory import shortfall
from functorial.core.plan import ONE, Ints, Plan
from functorial.core.program import Program
from functorial.errors import FunctorialError, brief, check_count, listing
from functorial.syntax import Box, Parse, Type


class Scaled(NamedTuple):
    """Tensors near 1 in size, each to be multiplied by the exponential of its ``log_scale``."""

    values: Tensor
    log_scale: Tensor


class NetworkFunctor(Functor):
    """A functor that sends types to dimensions and boxes to tensors, through its ``ar``."""

    remedy = "choose smaller dimensions"
    """What to do about a word that is too large."""
    semiring: Semiring = NUMBERS

    def __init__(self, arrows: Arrows, **settings: Any) -> None:
        super().__init__(**settings)
        self.ar, self.hints = arrows, arrows.hints
        self._compiler = Compiler(arrows, self.remedy)
        self._embeddings = [part for part in arrows.modules() if isinstance(part, Embedding)]
        self.to(arrows._like)

    def grow(self, boxes: Sequence[Box]) -> None:
        self.ar.check_types(boxes)
        self.ar.grow(boxes)
        self._compiler.known += len(boxes)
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

    def read(self, parses: Sequence[Parse]) -> Meanings:
        values, log_scale = self.scaled(parses)
        return TensorMeanings(values.reshape(len(values), -1), log_scale)

    def log_squares(self, parses: Sequence[Parse]) -> Tensor:
        """The logarithms of the squared moduli of each flat value: what the Born rule needs."""
        log_weights = self.read(parses).log_weights
        assert log_weights is not None
        return log_weights

    def filler(self, example: Parse, backend: nn.Module | None) -> Filler:
        self._refuse_backend(backend)
        length = max(LEAST_LENGTH, getattr(self.ar, "rank", 0) ** 0.5 / 2)
        return ContextFiller(int(self.plan(example).sizes[-1]), length)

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
        with self._compiler.held():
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
        if self.semiring != NUMBERS:
            raise FunctorialError("contexts are found with the usual sums and products only")
        if holes is None:
            holes = [
                (row, position)
                for row, parse in enumerate(parses)
                for position, box in enumerate(parse.boxes)
                if box.kind == "word"
            ]
        groups: dict[Type, list[int]] = {}
        for hole, (row, position) in enumerate(holes):
            groups.setdefault(parses[row].boxes[position].cod, []).append(hole)
        if not groups:
            return {}
        rows, positions = np.array(holes)[np.concatenate(list(groups.values()))].T
        with self._compiler.held():
            plans, program, inputs, starts = self._load(parses, spare=len(parses))
            leaves = self._compiler.leaves_of(parses, plans, rows, positions)

        size = math.prod(plans[0].shape)
        effect = inputs.new_ones(size) if effect is None else effect
        if effect.numel() not in (size, size * len(parses)):
            raise FunctorialError(f"an effect of shape {effect.shape} cannot close {parses[0]!r}")
        starts = np.concatenate([starts, len(inputs) + size * np.arange(len(parses))])
        inputs = torch.cat([inputs, effect.reshape(-1, size).expand(len(parses), size).flatten()])
        program = program.outward(program.inputs - len(parses) + np.arange(len(parses)), leaves)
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
        with self._compiler.held():
            numbers = [self._compiler.own_leaves(boxes) for boxes in words]
            distinct, leaves = ragged.distinct(np.concatenate(numbers))
            inputs, starts, sizes = self._compiler.tensors(distinct)
        starts, sizes, counts = starts[leaves], sizes[leaves], list(map(len, numbers))
        block = int(np.gcd.reduce([len(inputs), *np.gcd.reduce([starts, sizes], axis=1)]))
        picked = torch.as_tensor(ragged.ranges(starts // block, sizes // block), device=self.device)
        totals = np.add.reduceat(sizes, ragged.starts(np.array(counts)))
        parts = inputs.view(-1, block).index_select(0, picked).flatten().split(totals.tolist())
        return [part.view(count, -1) for part, count in zip(parts, counts, strict=True)]

    @torch.no_grad()
    def nearest(self, word: str, type: str | None = None, k: int = 5) -> list[tuple[str, float]]:
        """The known words of the same type that are most like a word, with their cosines.

        What the type's words have in common is subtracted first.
        """
        box = self._typed(word, type)
        others = [other for other in self.vocabulary if other.signature == box.cod and other != box]
        (rows,) = self.rows([[box, *others]])
        units = torch.nn.functional.normalize(rows - rows.mean(dim=0))
        cosines = (units[1:] @ units[0].conj()).real.tolist()
        ranked = sorted(zip(others, cosines, strict=True), key=lambda pair: -pair[1])
        return [(other.name, cosine) for other, cosine in ranked[: check_count("k", k)]]

    def _evaluate(self, parses: list[Parse]) -> tuple[Any, Ints]:
        unscaled = np.zeros(len(parses), np.int64)
        if not parses:
            return self._like.new_zeros(0), unscaled
        if len(parses) == 1 and parses[0].is_bubble:  # its wires need no dimensions
            return self._bubble(parses[0].boxes[0])[None], unscaled
        with self._compiler.held():
            plans, program, inputs, starts = self._load(parses)
        if self.semiring != NUMBERS or not isinstance(inputs, Tensor):
            return self._interpret(plans, program, inputs, starts), unscaled
        values, exponents = self._execute(program, plans, inputs, starts)
        return values.view(len(plans), *plans[0].shape), exponents

    def _bubble(self, box: Box) -> Any:
        assert box.inside
        diagram, function = box.inside
        return function(self(diagram))

    def _inputs(self, numbers: Ints) -> tuple[Any, Ints, Ints]:
        """The tensors that a batch starts from, as `Compiler.tensors` gives them."""
        plain = numbers > ONE
        inputs, starts, sizes = self._compiler.tensors(numbers[plain])
        if plain.all():
            return inputs, starts, sizes
        extras = [torch.tensor([self.semiring.one], device=self.device)] * len(numbers[~plain])
        for i, number in enumerate(numbers[~plain]):
            if number != ONE:
                box = self._compiler.bubbles[~number]
                extras[i] = self._bubble(box).reshape(-1)
                if len(extras[i]) != math.prod(shape := self.ar.shape(box)):
                    raise FunctorialError(
                        f"the bubble {box} gives {len(extras[i])} numbers, not {shape}"
                    )
        more = np.array(list(map(len, extras)))
        table = np.empty((2, len(numbers)), np.int64)
        table[:, plain], table[:, ~plain] = (
            (starts, sizes),
            (len(inputs) + ragged.starts(more), more),
        )
        return join([inputs, *extras]), table[0], table[1]

    def _load(self, parses: list[Parse], spare: int = 0) -> tuple[list[Plan], Program, Any, Ints]:
        """A batch's plans and program, with ``spare`` inputs of a result's size at the end, and
        its other inputs and their starts."""
        _check_alike(parses)
        for embedding in self._embeddings:
            embedding.check_language(parses)
        plans = self._compiler.plans(parses)
        numbers = sum([plan.memory for plan in plans]) * (2 if spare else 1)
        if problem := shortfall(numbers, self.dtype.itemsize, self.device):
            raise self._compiler.too_large(parses, problem)
        distinct, leaves = ragged.distinct(
            np.concatenate([plan.leaves for plan in plans], dtype=np.int64)
        )
        inputs, starts, sizes = self._inputs(distinct)
        sizes = np.concatenate([sizes, plans[0].sizes[-1:].repeat(spare)])
        return plans, Program.of(plans, leaves, sizes), inputs, starts

    def _execute(
        self, program: Program, plans: list[Plan], inputs: Tensor, starts: Ints
    ) -> tuple[Tensor, Ints]:
        work = sum([plan.multiplications for plan in plans]) / len(program.operands)
        return execute(program, inputs, starts, choose_executor(inputs, work))

    def _interpret(self, plans: list[Plan], program: Program, inputs: Any, starts: Ints) -> Any:
        leaves = (inputs[start:] for start in starts[program.operands.ravel()[program.uses]])
        values = [interpret(p, [next(leaves) for _ in p.leaves], self.semiring) for p in plans]
        return torch.stack(values) if torch.is_tensor(inputs) else np.stack(values)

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
    out_of_range = np.flatnonzero(nonzero & ~(np.abs(sizes) < math.log2(limits.max) - 2))
    if out_of_range.size:
        row = out_of_range[0]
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
