"""Programs: the plans of a batch, as one list of steps over one block of memory.

Tensors are numbered: first the distinct inputs, then the result of each step. Sentences of any
shapes batch together, since it is their steps that are listed side by side.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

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
    """[leaves]: for the plans' leaves in turn, the flat position in ``operands`` that reads it."""

    @property
    def inputs(self) -> int:
        return len(self.sizes) - len(self.operands)

    @staticmethod
    def of(plans: Sequence[Plan], leaves: Ints, sizes: Ints) -> Program:
        """Run these plans, whose leaves in turn are the inputs ``leaves``, of these sizes."""
        steps = np.concatenate([plan.steps for plan in plans])
        counts = np.array([len(plan.steps) for plan in plans])
        operands, nests, uses = _link(steps, counts, leaves, len(sizes))
        return Program(
            sizes=np.concatenate([sizes, *[plan.sizes for plan in plans]]),
            operands=operands,
            rounds=steps[:, 2],
            nests=nests,
            loops=np.concatenate([plan.loops for plan in plans]),
            results=len(sizes) + counts.cumsum() - 1,
            uses=uses,
        )

    def outward(self, effects: Ints, holes: Ints) -> Program:
        """The program for the contexts of the leaves ``holes``, with each result closed by the
        input of its number in ``effects``.

        A result is linear in each operand, so an operand's context is the result's context times
        the other operand: the same loops, with two strides exchanged. One pass from the roots
        outwards therefore finds every context, and being steps, they can be differentiated.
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


@kernel
def _link(steps: Any, counts: Any, leaves: Any, inputs: int) -> tuple[Any, Any, Any]:
    """Renumber the steps of several plans, ``counts`` each, as ``operands, nests, uses``."""
    operands, nests = np.empty((len(steps), 2), np.int64), np.empty((len(steps), 2), np.int64)
    uses = np.empty(len(leaves), np.int64)
    first_step = first_leaf = first_loop = 0
    for count in counts:  # a plan numbers its count + 1 leaves first, then its results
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
