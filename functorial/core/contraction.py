"""Functors whose values are tensors, found by contracting networks."""

import math
from collections.abc import Sequence
from typing import NamedTuple, cast

import numpy as np
import torch
from torch import Tensor, nn

from functorial.core import ragged
from functorial.core.arrows import Arrows
from functorial.core.compiler import Compiler, join
from functorial.core.diagrams import Diagram, Diagrams, Value
from functorial.core.edits import Edits
from functorial.core.embedding import Embedding
from functorial.core.execution import choose_executor, execute
from functorial.core.filler import LEAST_LENGTH, ContextFiller
from functorial.core.functor import Functor, as_batch
from functorial.core.holes import Filler, by_type
from functorial.core.interpreter import NUMBERS, Semiring, interpret
from functorial.core.meanings import Meanings, TensorMeanings
from functorial.core.memory import MAX_TENSOR, shortfall, widest_float
from functorial.core.plan import ONE, Ints, Plan
from functorial.core.program import Program
from functorial.errors import FunctorialError, brief, check_count, listing
from functorial.syntax import Box, Parse, Type


class Scaled(NamedTuple):
    """Tensors near 1 in size, each to be multiplied by the exponential of its ``log_scale``."""

    values: Tensor
    log_scale: Tensor


class _Inputs(NamedTuple):
    """The distinct tensors that a batch starts from."""

    flat: Value
    starts: Ints
    """Where each is in ``flat``."""
    sizes: Ints
    places: Ints
    """[leaves]: which of them each leaf is."""

    @property
    def numbers(self) -> Tensor:
        """``flat``, for a job that symbols cannot do."""
        if not isinstance(self.flat, Tensor):
            raise FunctorialError("this needs tensors of numbers, but some values are symbols")
        return self.flat


class NetworkFunctor(Functor):
    """A functor that sends types to dimensions and boxes to tensors, through its ``ar``."""

    remedy = "choose smaller dimensions"
    """What to do about a word that is too large."""
    semiring: Semiring = NUMBERS

    def __init__(self, arrows: Arrows, **settings: object) -> None:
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

    def forward(self, diagrams: Diagrams) -> Value:
        """The value of a diagram, with an axis for each open wire; for several, batch first.

        Raises where the number type cannot hold it; `scaled` always can.
        """
        parses, single = as_batch(diagrams)
        values, exponents = self._evaluate(parses)
        if isinstance(values, Tensor) and exponents.any():
            values = _unscale(values, exponents, parses)
        return values[0] if single else values

    def scaled(self, diagrams: Diagrams) -> Scaled:
        """The same values in a form that is exact at any length."""
        parses, single = as_batch(diagrams)
        values, exponents = self._evaluate(parses)
        values, log_scale = cast(Tensor, values), self._log(exponents)
        return Scaled(values[0], log_scale[0]) if single else Scaled(values, log_scale)

    def read(self, parses: Sequence[Parse]) -> Meanings:
        values, log_scale = self.scaled(parses)
        return TensorMeanings(values.reshape(len(values), -1), log_scale)

    def read_edits(self, edits: Edits) -> Meanings:
        """Contract the original once, and for each edit only the steps that its words reach."""
        original, changes = edits.original, edits.changed_boxes()
        if original.is_bubble:
            return self.read(edits.parses)
        old = [original.boxes[place] for _, place in changes]
        new = [edits.parses[row].boxes[place] for row, place in changes]
        with self._compiler.held():
            plan = self._checked_plan([original])
            rewired = list(map(self.ar.family, old)) != list(map(self.ar.family, new))
            if rewired or self.semiring != NUMBERS:
                return self.read(edits.parses)
            blocks = [self._compiler.leaves(box) for box in new]
            inputs = self._inputs(np.concatenate([plan.leaves, *blocks]))
        rows, places = np.array(changes, np.int64).reshape(-1, 2).T
        counts = np.array([len(block) for block in blocks], np.int64)
        kept, changed = np.split(inputs.places, [len(plan.leaves)])
        program = Program.of(plan, kept, inputs.sizes).edited(
            len(edits.parses),
            rows.repeat(counts),
            ragged.ranges(plan.firsts[places], counts),
            changed,
        )
        if problem := shortfall(program.sizes.sum(), self.dtype.itemsize, self.device):
            raise FunctorialError(f"reading the edits of {original!r} {problem}")
        values, exponents = self._execute(program, plan, inputs.numbers, inputs.starts)
        return TensorMeanings(values.view(len(edits.parses), -1), self._log(exponents))

    def log_squares(self, parses: Sequence[Parse]) -> Tensor:
        """The logarithms of the squared moduli of each flat value: what the Born rule needs."""
        log_weights = self.read(parses).log_weights
        assert log_weights is not None
        return log_weights

    def filler(self, example: Parse, backend: nn.Module | None) -> Filler:
        self._refuse_backend(backend)
        length = max(LEAST_LENGTH, getattr(self.ar, "rank", 0) ** 0.5 / 2)
        return ContextFiller(int(self.plan(example).sizes[-1]), length)

    def word(self, name: str, type: str | None = None) -> Value:
        """A word's tensor, with an axis for each wire. A word with one type needs none given."""
        return self(Parse([name], [self._typed(name, type).cod]))

    def _typed(self, name: str, type: str | None) -> Box:
        if type is None:
            types = [box.cod for box in self.vocabulary if box.name == name and not box.dom]
            if len(types) != 1:
                raise FunctorialError(f"give a type for {name!r}, which has {listing(types) or 0}")
            type = types[0]
        return Box.word(name, type)

    def plan(self, diagram: Diagram) -> Plan:
        """How a diagram will be contracted, and at what cost."""
        with self._compiler.held():
            return self._compiler.plan(as_batch(diagram)[0][:1])

    def contexts(
        self,
        diagrams: Diagrams,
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
        groups = by_type(parses, holes)
        if not groups:
            return {}
        rows, positions = np.array(holes)[np.concatenate(list(groups.values()))].T
        with self._compiler.held():
            plan = self._checked_plan(parses, copies=2)
            inputs = self._inputs(plan.leaves)
        first_boxes = ragged.starts(np.array([len(parse.boxes) for parse in parses]))

        size = math.prod(plan.shape)
        effect = inputs.numbers.new_ones(size) if effect is None else effect
        if effect.numel() not in (size, size * len(parses)):
            raise FunctorialError(f"an effect of shape {effect.shape} cannot close {parses[0]!r}")
        each = np.arange(len(parses))  # each diagram's effect is one more input
        effects = effect.reshape(-1, size).expand(len(parses), size).flatten()
        starts = np.concatenate([inputs.starts, len(inputs.flat) + size * each])
        program = Program.of(plan, inputs.places, np.append(inputs.sizes, [size] * len(parses)))
        program = program.outward(
            effects=len(inputs.sizes) + each, holes=plan.firsts[first_boxes[rows] + positions]
        )
        flat = torch.cat([inputs.numbers, effects])
        values, exponents = self._execute(program, plan, flat, starts)
        counts = [len(group) for group in groups.values()]
        sizes = np.add.reduceat(program.sizes[program.results], ragged.starts(np.array(counts)))
        parts = values.split(sizes.tolist()), self._log(exponents).split(counts)
        return {
            type: (group, Scaled(part.view(len(group), -1), log_scale))
            for (type, group), part, log_scale in zip(groups.items(), *parts, strict=True)
        }

    def rows(self, words: Sequence[Sequence[Box]]) -> list[Tensor]:
        """For each list of words of one type, the matrix whose rows are their own tensors."""
        with self._compiler.held():
            own = self._compiler.own_leaves([box for boxes in words for box in boxes])
            inputs = self._inputs(own)
        flat, counts = inputs.numbers, list(map(len, words))
        starts, sizes = inputs.starts[inputs.places], inputs.sizes[inputs.places]
        # The tensors are gathered in the largest blocks that they are all made of.
        block = int(np.gcd.reduce([len(flat), *np.gcd.reduce([starts, sizes], axis=1)]))
        picked = torch.as_tensor(ragged.ranges(starts // block, sizes // block), device=self.device)
        totals = np.add.reduceat(sizes, ragged.starts(np.array(counts)))
        parts = flat.view(-1, block).index_select(0, picked).flatten().split(totals.tolist())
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

    def _evaluate(self, parses: list[Parse]) -> tuple[Value, Ints]:
        """The values, batch first, and the power of two to multiply each by."""
        unscaled = np.zeros(len(parses), np.int64)
        if not parses:
            return self._like.new_zeros(0), unscaled
        if len(parses) == 1 and parses[0].is_bubble:  # its wires need no dimensions
            return self._bubble(parses[0].boxes[0])[None], unscaled
        with self._compiler.held():
            plan = self._checked_plan(parses)
            inputs = self._inputs(plan.leaves)
            if self.semiring != NUMBERS or not isinstance(inputs.flat, Tensor):
                return self._interpret(parses, inputs), unscaled
        program = Program.of(plan, inputs.places, inputs.sizes)
        values, exponents = self._execute(program, plan, inputs.flat, inputs.starts)
        return values.view(len(parses), *plan.shape), exponents

    def _checked_plan(self, parses: Sequence[Parse], copies: int = 1) -> Plan:
        """The plan of a batch that this functor can read, with room for so many copies of it."""
        _check_alike(parses)
        for embedding in self._embeddings:
            embedding.check_language(parses)
        plan = self._compiler.plan(parses)
        problem = shortfall(copies * plan.memory, self.dtype.itemsize, self.device)
        if plan.largest > MAX_TENSOR:
            problem = f"needs a tensor of over {MAX_TENSOR:,} numbers"
        if problem:
            raise self._compiler.too_large(parses, problem)
        return plan

    def _inputs(self, leaves: Ints) -> _Inputs:
        """The tensors that the compiler gave these numbers."""
        numbers, places = ragged.distinct(leaves)
        weighted = numbers > ONE
        flat, own_starts, own_sizes = self._compiler.tensors(numbers[weighted])
        if weighted.all():
            return _Inputs(flat, own_starts, own_sizes, places)
        others = [self._unweighted(number) for number in numbers[~weighted]]
        starts, sizes = np.empty((2, len(numbers)), np.int64)
        starts[weighted], sizes[weighted] = own_starts, own_sizes
        sizes[~weighted] = [len(other) for other in others]
        starts[~weighted] = len(flat) + ragged.starts(sizes[~weighted])
        return _Inputs(join([flat, *others]), starts, sizes, places)

    def _unweighted(self, number: int) -> Value:
        """The flat tensor of `ONE` or of a bubble."""
        if number == ONE:
            return torch.tensor([self.semiring.one], device=self.device)
        box = self._compiler.bubbles[~number]
        flat, shape = self._bubble(box).reshape(-1), self.ar.shape(box)
        if len(flat) != math.prod(shape):
            raise FunctorialError(f"the bubble {box} gives {len(flat)} numbers, not {shape}")
        return flat

    def _bubble(self, box: Box) -> Value:
        assert box.inside
        diagram, function = box.inside
        return function(self(diagram))

    @staticmethod
    def _execute(program: Program, plan: Plan, flat: Tensor, starts: Ints) -> tuple[Tensor, Ints]:
        executor = choose_executor(flat, plan.multiplications / len(plan.steps))
        return execute(program, flat, starts, executor)

    def _interpret(self, parses: Sequence[Parse], inputs: _Inputs) -> Value:
        leaves = (inputs.flat[start:] for start in inputs.starts[inputs.places])
        plans = [self._compiler.plan([parse]) for parse in parses]
        values = [interpret(p, [next(leaves) for _ in p.leaves], self.semiring) for p in plans]
        return join([value.reshape(-1) for value in values]).reshape(len(plans), *plans[0].shape)

    def _log(self, exponents: Ints) -> Tensor:
        dtype = widest_float(self.device)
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
    limits, moduli = torch.finfo(peaks.dtype), np.array(peaks.tolist())
    nonzero = np.isfinite(moduli) & (moduli > 0)
    sizes = exponents + np.log2(np.where(nonzero, moduli, 1))
    out_of_range = np.flatnonzero(nonzero & (np.abs(sizes) >= math.log2(limits.max) - 2))
    if out_of_range.size:
        row = out_of_range[0]
        raise FunctorialError(
            f"the value of {parses[row]!r} is about 1e{sizes[row] * math.log10(2):.0f}, which "
            f"{values.dtype} cannot hold; use `scaled`, which gives it with a log scale"
        )
    # In two halves, each of which is in range. A zero may carry any exponent.
    bound = 2 * (math.log2(limits.max) - 2)
    exponents = exponents.clip(-bound, bound).astype(np.int64)
    halves = np.exp2([exponents // 2, exponents - exponents // 2])
    first, second = peaks.new_tensor(halves.reshape(2, -1, *[1] * (values.dim() - 1)))
    return values * first * second
