"""The pass back down a process, which finds the context of every word at once."""

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn.functional import gelu, layer_norm

from functorial.core import ragged
from functorial.core.precision import affine
from functorial.neural.boxes import Codes, as_index, rows_of, spread, total
from functorial.process import Level, Schedule, States
from functorial.syntax import Box
from functorial.syntax.process import Ints

OPEN = 1.0  # where the gate starts, before its sigmoid


class Contexts(nn.Module):
    """Gives each wire a vector for everything but its own phrase.

    The context of a box's input joins the context ``C`` of its output with the states ``S`` of
    its *other* inputs, by a code for that input of that box::

        g, u = B(gelu(A [C, norm S] + code)) + code
        C' = norm(C sigmoid(OPEN + g) + u)

    So in a tree no word reaches its own context, and one pass serves every hole of a sentence.
    """

    def __init__(self, dim: int, width: int, hidden: int) -> None:
        super().__init__()
        self.width, self.hidden = width, hidden
        self.codes = Codes(hidden + 2 * width, _inputs)
        self.spider = nn.Parameter(torch.zeros(hidden + 2 * width))
        """The one code of all spiders' inputs."""
        self.inward = nn.Parameter(torch.randn(width + dim, hidden) / (width + dim) ** 0.5)
        self.outward = nn.Parameter(torch.randn(hidden, 2 * width) / hidden**0.5 / 2)

    def forward(self, schedule: Schedule, states: States, words: Ints) -> Tensor:
        """[words, width]: the contexts of these words of the schedule's graph."""
        graph, needed = schedule.graph, _above(schedule, words)
        codes, firsts = self.codes.read(graph.boxes)
        codes = codes.to(states[graph.outputs])  # training may have halved the states

        def apply(level: Level, inputs: Tensor, contexts: Tensor) -> Tensor:
            beside = _others(inputs, level.fan_in)
            if level.box.kind == "spider":
                above = spread(total(contexts, level.fan_out), level.fan_in)
                return self._cell(above, beside, self.spider.expand(len(above), -1))
            if len(level.box.cod.atoms) != 1:
                contexts = total(contexts, level.fan_out)
            above = contexts[:, None].expand(-1, _inputs(level.box), -1).flatten(0, 1)
            rows = ragged.ranges(firsts[level.labels], level.fan_in)
            if needed[level.reads].all():
                return self._cell(above, beside, rows_of(codes, rows))
            wanted = np.flatnonzero(needed[level.reads])
            found = self._cell(
                rows_of(above, wanted), rows_of(beside, wanted), rows_of(codes, rows[wanted])
            )
            return above.index_copy(0, as_index(wanted, codes), found)

        top = codes.new_zeros(len(graph.outputs), self.width)
        return schedule.downward(states, top, apply)[words]

    def _cell(self, above: Tensor, beside: Tensor, codes: Tensor) -> Tensor:
        inner, outer = codes.split([self.hidden, 2 * self.width], dim=1)
        hidden = gelu(affine(inner, torch.cat([above, norm(beside)], dim=1), self.inward))
        gate, update = affine(outer, hidden, self.outward).chunk(2, dim=1)
        return norm(update.addcmul(above, (gate + OPEN).sigmoid()))


def norm(vectors: Tensor) -> Tensor:
    """Each vector with mean 0 and variance 1. One near zero stays so."""
    return layer_norm(vectors, vectors.shape[-1:], eps=0.01)


def _inputs(box: Box) -> int:
    return 0 if box.kind == "spider" else len(box.dom.atoms)


def _above(schedule: Schedule, words: Ints) -> NDArray[np.bool_]:
    """[wires]: whether each lies on the way from one of these words to the top."""
    found = np.zeros(schedule.graph.wires, bool)
    found[words] = True
    for level in schedule.levels:
        nodes = np.arange(len(level.nodes)).repeat(level.fan_in)
        reached = np.bincount(nodes[found[level.reads]], minlength=len(level.nodes)) > 0
        found[level.writes] = reached.repeat(level.fan_out)
    return found


def _others(states: Tensor, counts: Ints) -> Tensor:
    """For each state, the sum of the others in its run. Subtracting it would leave a trace."""
    if (counts == 2).all():
        return states.unflatten(0, (-1, 2)).flip(1).flatten(0, 1)
    width = counts.max() + 2  # with a zero at each end
    slots = as_index(ragged.ranges(np.arange(len(counts)) * width + 1, counts), states)
    padded = states.new_zeros(len(counts) * width, states.shape[1]).index_copy(0, slots, states)
    padded = padded.unflatten(0, (len(counts), width))
    before = padded.cumsum(dim=1).flatten(0, 1)[slots - 1]
    after = padded.flip(1).cumsum(dim=1).flip(1).flatten(0, 1)[slots + 1]
    return before + after
