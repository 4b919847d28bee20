"""The contexts of holes, from a pass back down a process."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import layer_norm

from functorial.core import ragged
from functorial.core.plan import Ints
from functorial.neural.boxes import Codes, spread, total
from functorial.neural.cell import Cell
from functorial.process import Level, Schedule, States
from functorial.syntax import Box


class Contexts(nn.Module):
    """Gives each wire a vector for everything but its own phrase.

    The context of a box's input joins the context of its output with its *other* inputs. So in
    a tree no word reaches its own context, and one pass serves every hole of a sentence.
    """

    learning_rate = 0.002

    def __init__(self, dim: int, hidden: int) -> None:
        super().__init__()
        self.cell = Cell(dim, hidden, dim, update=True)
        self.codes = Codes(self.cell.code_size, _inputs)
        self.readout = nn.Linear(dim, dim)

    def forward(self, schedule: Schedule, states: States, words: Ints) -> Tensor:
        """[words, dim]: the contexts of these words of the schedule's graph."""
        graph = schedule.graph
        codes, firsts = self.codes.read(graph.boxes)

        def apply(level: Level, inputs: Tensor, contexts: Tensor) -> Tensor:
            above = spread(total(contexts, level.fan_out), level.fan_in)
            beside = _others(inputs, level.fan_in)
            if level.box.kind == "spider":
                return above + beside
            rows = torch.as_tensor(ragged.ranges(firsts[level.labels], level.fan_in))
            pairs = torch.stack([above, beside], dim=1)
            return self.cell(pairs, codes.index_select(0, rows.to(codes.device)))

        top = codes.new_zeros(len(graph.outputs), self.cell.dim)
        contexts = schedule.downward(states, top, apply)[words]
        return self.readout(layer_norm(contexts, [self.cell.dim]))


def _inputs(box: Box) -> int:
    return 0 if box.kind == "spider" else len(box.dom.atoms)


def _others(states: Tensor, counts: Ints) -> Tensor:
    """For each state, the sum of the others in its run. Subtracting it would leave a trace."""
    if (counts == 2).all():
        return states.unflatten(0, (-1, 2)).flip(1).flatten(0, 1)
    width = counts.max() + 2  # with a zero at each end
    slots = torch.as_tensor(ragged.ranges(np.arange(len(counts)) * width + 1, counts))
    slots = slots.to(states.device)
    padded = states.new_zeros(len(counts) * width, states.shape[1]).index_copy(0, slots, states)
    padded = padded.unflatten(0, (len(counts), width))
    before = padded.cumsum(dim=1).flatten(0, 1)[slots - 1]
    after = padded.flip(1).cumsum(dim=1).flip(1).flatten(0, 1)[slots + 1]
    return before + after
