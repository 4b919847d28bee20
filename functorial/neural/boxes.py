"""The smooth map of each box: the shared cell, or a user's own."""

from collections.abc import Callable, Iterable, Mapping, Sequence

import numpy as np
import torch
from torch import Tensor, nn

from functorial.core import ragged
from functorial.core.plan import Ints
from functorial.core.table import MISSING, Table
from functorial.errors import FunctorialError, brief
from functorial.neural.cell import Cell
from functorial.process import Level, Schedule, States
from functorial.syntax import Box
from functorial.syntax.process import relation_of

Map = Callable[..., Tensor | Sequence[Tensor]]
"""From a [boxes, dim] tensor for each input, the head first, to one for each output."""

CODE_RATE = 0.01


class Codes(nn.Module):
    """Trainable rows for each box, as many as ``slots`` asks for. An unknown box has zeros."""

    def __init__(self, size: int, slots: Callable[[Box], int]) -> None:
        super().__init__()
        self.table, self.slots = Table(size), slots
        self.table.learning_rate = CODE_RATE
        self._firsts: dict[tuple[str, int, int], int] = {}

    def grow(self, boxes: Iterable[Box]) -> None:
        rows = self.table.rows
        for box in boxes:
            if _shape(box) not in self._firsts:
                self._firsts[_shape(box)] = rows
                rows += self.slots(box)
        self.table.append(torch.zeros(rows - self.table.rows, self.table.width))

    def read(self, boxes: Sequence[Box]) -> tuple[Tensor, Ints]:
        """The rows of these boxes, end to end, and where each box's first one is among them."""
        firsts = np.array([self._firsts.get(_shape(box), MISSING) for box in boxes], np.int64)
        counts = np.array([self.slots(box) for box in boxes], np.int64)
        return self.table.spans(firsts, counts), counts.cumsum() - counts


class Boxes(nn.Module):
    """Runs the boxes of processes.

    A spider adds its inputs and copies the sum. Any other box joins its inputs from the left by
    the cell, and if it has several outputs, joins the result to each wire that passes through.
    ``own`` has maps to use instead, by the name of a box or of a relation.
    """

    def __init__(self, cell: Cell, own: Mapping[str, Map]) -> None:
        super().__init__()
        self.cell = cell
        self.codes = Codes(self.cell.code_size, _cell_calls)
        self.own = dict(own)
        self.networks = nn.ModuleList(f for f in own.values() if isinstance(f, nn.Module))

    def upward(self, schedule: Schedule, leaves: Tensor) -> States:
        """The state of every wire. The schedule's ``key`` must be `own_name`."""
        graph = schedule.graph
        codes, firsts = self.codes.read(graph.boxes)
        codes = codes.to(leaves)
        if self.cell.can_compile(leaves) and all(map(self._is_plain_join, graph.boxes)):
            rows = firsts[graph.labels[schedule.nodes]]
            steps = np.column_stack([schedule.reads.reshape(-1, 2), schedule.writes, rows])
            return States([self.cell.along(leaves, codes, steps)], [np.arange(graph.wires)])

        # Gathered once: each gather's gradient is as large as all the codes.
        calls = np.array([_cell_calls(box) for box in graph.boxes], np.int64)
        labels = graph.labels[schedule.nodes]
        gathered = rows_of(codes, ragged.ranges(firsts[labels], calls[labels]))
        by_level = iter(gathered.split([int(calls[own.labels].sum()) for own in schedule.levels]))

        def apply(level: Level, inputs: Tensor) -> Tensor:
            own_codes = next(by_level)
            if level.box.kind == "spider":
                return spread(total(inputs, level.fan_in), level.fan_out)
            inputs = inputs.unflatten(0, (len(level.nodes), len(level.box.dom.atoms)))
            if name := self.own_name(level.box):
                return _checked(self.own[name], level.box, inputs).flatten(0, 1)
            own_codes = own_codes.unflatten(0, (len(level.nodes), -1))
            return self._by_cell(inputs, own_codes, len(level.box.cod.atoms))

        return schedule.upward(leaves, apply)

    def own_name(self, box: Box) -> str | None:
        """The name under which the user gave this box a map, if they did."""
        if box.kind == "spider" or not self.own:
            return None
        names = box.name, relation_of(box), "*" if box.signature == "w w -> w" else None
        return next((name for name in names if name in self.own), None)

    def _is_plain_join(self, box: Box) -> bool:
        return box.kind == "box" and _shape(box)[1:] == (2, 1) and not self.own_name(box)

    def _by_cell(self, inputs: Tensor, codes: Tensor, outputs: int) -> Tensor:
        """From [boxes, inputs, dim] and [boxes, calls, code size] to [boxes * outputs, dim]."""
        if inputs.shape[1] < 2:
            inputs = nn.functional.pad(inputs, (0, 0, 0, 2 - inputs.shape[1]))
        joins = inputs.shape[1] - 1
        joined = self.cell(inputs[:, :2], codes[:, 0])
        for i in range(1, joins):
            joined = self.cell(torch.stack([joined, inputs[:, i + 1]], dim=1), codes[:, i])
        if outputs < 2:
            return joined if outputs else joined[:0]
        through = nn.functional.pad(inputs, (0, 0, 0, outputs - inputs.shape[1]))
        pairs = torch.stack([through, joined[:, None].expand_as(through)], dim=2)
        return self.cell(pairs.flatten(0, 1), codes[:, joins:].flatten(0, 1))


def total(states: Tensor, counts: Ints) -> Tensor:
    """The sum of each run of states, given the lengths of the runs."""
    owners = as_index(np.arange(len(counts)).repeat(counts), states)
    return states.new_zeros(len(counts), states.shape[1]).index_add(0, owners, states)


def spread(states: Tensor, counts: Ints) -> Tensor:
    """Each state, so many times over."""
    return rows_of(states, np.arange(len(counts)).repeat(counts))


def _cell_calls(box: Box) -> int:
    if box.kind == "spider":
        return 0
    inputs, outputs = len(box.dom.atoms), len(box.cod.atoms)
    return max(1, inputs - 1) + (outputs if outputs > 1 else 0)


def _shape(box: Box) -> tuple[str, int, int]:
    """What tells boxes apart, where all wires have one dimension."""
    return box.name, len(box.dom.atoms), len(box.cod.atoms)


def _checked(function: Map, box: Box, inputs: Tensor) -> Tensor:
    """[boxes, outputs, dim]: a user's map of [boxes, inputs, dim]."""
    shape = inputs.shape[0], inputs.shape[2]
    expected = f"{len(box.dom.atoms)} tensor(s) of shape {shape} to {len(box.cod.atoms)}"
    try:
        result = function(*inputs.unbind(dim=1))
    except (RuntimeError, TypeError) as error:
        raise FunctorialError(f"the map of {box} must take {expected}: {error}") from error
    outputs = list(result) if isinstance(result, Sequence) else [result]
    shapes = [tuple(getattr(output, "shape", ())) for output in outputs]
    if shapes != [shape] * len(box.cod.atoms):
        raise FunctorialError(f"the map of {box} must take {expected}, but gave {brief(shapes)}")
    return torch.stack(outputs, dim=1) if outputs else inputs[:, :0]


def rows_of(vectors: Tensor, rows: Ints) -> Tensor:
    return vectors.index_select(0, as_index(rows, vectors))


def as_index(numbers: Ints, like: Tensor) -> Tensor:
    return torch.as_tensor(numbers, device=like.device)
