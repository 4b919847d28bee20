"""Programs: the plans of a batch, as one list of steps over one block of memory.

Tensors are numbered: first the distinct inputs, then the result of each step. Sentences of any
shapes batch together, since it is their steps that are listed side by side.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from functorial.core.plan import Ints, Plan
from functorial.jit import kernel


@dataclass(frozen=True)
class Program:
    """Steps in an order in which they can run, and the tensors to return."""

    sizes: Ints
    """[tensors]: the size of each."""
    operands: Ints
    """[steps, 2]: the tensors that each step multiplies."""
    rounds: Ints
    """[steps]: a step needs only results of earlier rounds."""
    nests: Ints
    """[steps, 2]: each step's first row in ``loops``, and its number of rows."""
    loops: Ints
    """[loops, 4]: see `functorial.core.planner`."""
    results: Ints
    """The tensors to return."""
    uses: Ints
    """[leaves]: for the plan's leaves in turn, the flat position in ``operands`` that reads it."""

    @property
    def inputs(self) -> int:
        return len(self.sizes) - len(self.operands)

    @staticmethod
    def of(plan: Plan, leaves: Ints, sizes: Ints) -> Program:
        """Run a plan whose leaves in turn are the inputs ``leaves``. The inputs have ``sizes``."""
        operands, nests, uses = _link(plan.steps, plan.counts, leaves, len(sizes))
        return Program(
            sizes=np.concatenate([sizes, plan.sizes]),
            operands=operands,
            rounds=plan.steps[:, 2],
            nests=nests,
            loops=plan.loops,
            results=len(sizes) + plan.counts.cumsum() - 1,
            uses=uses,
        )

    def outward(self, effects: Ints, holes: Ints) -> Program:
        """The program for the contexts of the leaves ``holes``, with each result closed by the
        input of its number in ``effects``.

        A result is linear in each operand, so an operand's context is the result's context times
        the other operand. That is the step's own nest of loops, writing to the operand's place and
        reading from the result's. One pass from the roots outwards therefore finds every context,
        and being steps, they can be differentiated.
        """
        operands, n = self.operands.ravel(), len(self.operands)
        wanted = operands >= self.inputs
        wanted[self.uses[holes]] = True
        uses = np.flatnonzero(wanted)[::-1]  # one new step each, parents first
        step, side = uses // 2, uses % 2
        context_of_use = np.empty(2 * n, np.int64)
        context_of_use[uses] = len(self.sizes) + np.arange(len(uses))
        context = np.empty(len(self.sizes), np.int64)
        context[operands[uses]] = context_of_use[uses]
        context[self.results] = effects

        new_operands = self.operands[step]
        new_operands[np.arange(len(uses)), side] = context[self.inputs + step]
        nests = self.nests[step]
        nests[:, 0] += (1 + side) * len(self.loops)
        loops = self.loops, self.loops[:, [0, 2, 1, 3]], self.loops[:, [0, 3, 2, 1]]
        return Program(
            sizes=np.concatenate([self.sizes, self.sizes[operands[uses]]]),
            operands=np.concatenate([self.operands, new_operands]),
            rounds=np.concatenate([self.rounds, 2 * self.rounds.max() + 1 - self.rounds[step]]),
            nests=np.concatenate([self.nests, nests]),
            loops=np.ascontiguousarray(np.concatenate(loops)),
            results=context_of_use[self.uses[holes]],
            uses=self.uses,
        )

    def edited(self, count: int, edits: Ints, leaves: Ints, inputs: Ints) -> Program:
        """From the program of one diagram, that of ``count`` edits of it.

        In edit ``edits[i]``, which are in order, the leaf ``leaves[i]`` is the input ``inputs[i]``.
        An edit repeats only the steps between its leaves and the result.
        """
        bounds = np.searchsorted(edits, np.arange(count + 1))
        steps, operands, results = _repeat(
            self.operands, self.inputs, bounds, self.uses[leaves], inputs
        )
        return Program(
            sizes=np.concatenate([self.sizes, self.sizes[self.inputs + steps]]),
            operands=np.concatenate([self.operands, operands]),
            rounds=np.concatenate([self.rounds, self.rounds[steps]]),
            nests=np.concatenate([self.nests, self.nests[steps]]),
            loops=self.loops,
            results=results,
            uses=self.uses,
        )


@kernel
def _repeat(
    operands: Ints, first_result: int, bounds: Ints, uses: Ints, inputs: Ints
) -> tuple[Ints, Ints, Ints]:
    """The steps that edits repeat, their operands, and each edit's result. An edit puts those of
    the ``inputs`` that lie between two ``bounds`` at their ``uses``."""
    flat, count = operands.ravel(), len(operands)
    use_of = np.full(count, -1)  # where each step's result is read
    for use in range(2 * count):
        if flat[use] >= first_result:
            use_of[flat[use] - first_result] = use
    changed = np.full(2 * count, -1)  # by use: the tensor that the present edit has there
    rows = [(0, 0, 0)][:0]
    results = np.full(len(bounds) - 1, first_result + count - 1)
    for edit in range(len(results)):
        for i in range(bounds[edit], bounds[edit + 1]):
            changed[uses[i]] = inputs[i]
        for step in range(count):
            a, b = changed[2 * step], changed[2 * step + 1]
            if a >= 0 or b >= 0:
                results[edit] = first_result + count + len(rows)
                rows.append(
                    (step, flat[2 * step] if a < 0 else a, flat[2 * step + 1] if b < 0 else b)
                )
                changed[2 * step] = changed[2 * step + 1] = -1
                if use_of[step] >= 0:
                    changed[use_of[step]] = results[edit]
    steps, new = np.empty(len(rows), np.int64), np.empty((len(rows), 2), np.int64)
    for row in range(len(rows)):
        steps[row], new[row, 0], new[row, 1] = rows[row]
    return steps, new, results


@kernel
def _link(steps: Ints, counts: Ints, leaves: Ints, inputs: int) -> tuple[Ints, Ints, Ints]:
    """Renumber the steps of several networks, ``counts`` each, as ``operands, nests, uses``."""
    operands, nests = np.empty((len(steps), 2), np.int64), np.empty((len(steps), 2), np.int64)
    uses = np.empty(len(leaves), np.int64)
    first_step = first_leaf = first_loop = 0
    for count in counts:  # a network numbers its count + 1 leaves first, then its results
        for step in range(first_step, first_step + count):
            for side in range(2):
                operand = steps[step, side]
                if operand <= count:
                    operands[step, side] = leaves[first_leaf + operand]
                    uses[first_leaf + operand] = 2 * step + side
                else:
                    operands[step, side] = inputs + first_step + operand - count - 1
            nests[step, 0], nests[step, 1] = first_loop, steps[step, 3]
            first_loop += steps[step, 3]
        first_step, first_leaf = first_step + count, first_leaf + count + 1
    return operands, nests, uses
