"""From diagrams to plans, remembering each for as long as its diagram lives."""

from array import array
from collections.abc import Sequence
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
import torch

from functorial.core import ragged
from functorial.core.arrows import Arrows
from functorial.core.functor import entry
from functorial.core.memory import MAX_TENSOR
from functorial.core.network import Network, lower
from functorial.core.plan import ONE, Ints, Plan
from functorial.errors import FunctorialError
from functorial.syntax import Box, Parse

MAX_BOXES = 1_000_000  # remembered at once, so that an endless stream of new words stays bounded


class Compiler:
    """Plans diagrams for one arrow map, and numbers the tensors that the plans start from."""

    def __init__(self, arrows: Arrows, remedy: str) -> None:
        self.arrows, self.remedy = arrows, remedy
        self.clear()

    def clear(self) -> None:
        self.arrows.forget()
        self._plans: WeakKeyDictionary[Parse, Plan] = WeakKeyDictionary()
        self._networks: dict[tuple[str, str], Network] = {}
        self._pieces: dict[Box, tuple[Network, tuple[int, ...]]] = {}
        self._numbers: dict[tuple[int, ...], int] = {}
        self._leaves = array("q")  # rows from number 1 on: size, whether conjugated, address

    def __reduce__(self) -> tuple[Any, ...]:
        return Compiler, (self.arrows, self.remedy)  # a copy starts empty

    def plans(self, parses: Sequence[Parse]) -> list[Plan]:
        if len(self._pieces) > MAX_BOXES:
            self.clear()
        known = self._plans.get
        plans = [known(parse) or self.plan(parse) for parse in parses]
        if max([plan.largest for plan in plans]) > MAX_TENSOR:
            raise self.too_large(parses, f"needs a tensor of over {MAX_TENSOR:,} numbers")
        return plans

    def plan(self, parse: Parse) -> Plan:
        known = self._pieces.get
        try:
            pieces = [known(box) or self._piece(box) for box in parse.boxes]
        except KeyError:
            self.arrows.check_types(parse.boxes)
            raise
        mirrored = [atom.z % 2 == 1 for atom in parse.dom.atoms + parse.cod.atoms]
        network = lower(parse, [network for network, _ in pieces], mirrored)
        plan = self._plans[parse] = Plan.of(network, [n for _, leaves in pieces for n in leaves])
        return plan

    def _piece(self, box: Box) -> tuple[Network, tuple[int, ...]]:
        """A box's network, and the numbers of its tensors."""
        if box.kind == "spider":
            wires = self.arrows.wires(box)
            return Network(wires[0], (), (tuple(range(len(wires[0]))),) * len(wires)), ()
        network = self.network(box)
        leaves = []
        for node, address in enumerate(self.arrows.addresses(entry(box))):
            row = min(network.size(node), 2**62), box.kind == "conjugate", *address
            if row not in self._numbers:
                self._numbers[row] = len(self._numbers) + 1
                self._leaves.extend(row)
            leaves.append(self._numbers[row])
        piece = self._pieces[box] = network, tuple(leaves)
        return piece

    def network(self, box: Box) -> Network:
        key = box.dom, box.cod
        if key not in self._networks:
            self._networks[key] = self.arrows.network(entry(box))
        return self._networks[key]

    def own_leaves(self, words: Sequence[Box]) -> Ints:
        """The number of each word's own tensor."""
        known = self._pieces.get
        return np.array([(known(box) or self._piece(box))[1][0] for box in words])

    def leaves_of(
        self, parses: Sequence[Parse], plans: Sequence[Plan], rows: Ints, positions: Ints
    ) -> Ints:
        """Where the own tensors of the boxes at these positions are among the plans' leaves."""
        counts = np.array(
            [
                0 if box.kind == "spider" else len(self._pieces[box][1])
                for parse in parses
                for box in parse.boxes
            ]
        )
        first_box = ragged.starts(np.array([len(parse.boxes) for parse in parses]))[rows]
        first_leaf = ragged.starts(np.array([len(plan.leaves) for plan in plans]))[rows]
        before = ragged.starts(counts)
        return first_leaf + before[first_box + positions] - before[first_box]

    def size(self, number: int) -> int:
        return int(self._table(np.array([number]))[0, 0])

    def _table(self, numbers: Ints) -> Ints:
        return (
            np.frombuffer(self._leaves, np.int64)
            .reshape(len(self._numbers), -1)
            .take(numbers - 1, 0)
        )

    def tensors(self, numbers: Ints) -> tuple[Any, Ints, Ints]:
        """The tensors with these ascending numbers within one flat tensor, their starts in it,
        and their sizes."""
        if numbers[0] == ONE:
            if len(numbers) == 1:
                return self.arrows._like.new_ones(1), np.array([0]), np.array([1])
            flat, starts, sizes = self.tensors(numbers[1:])
            joined = _join(flat, flat.new_ones(1) if torch.is_tensor(flat) else [1])
            return joined, np.append(len(flat), starts), np.append(1, sizes)
        table = self._table(numbers)
        flat, starts = self.arrows.tensors(table[:, 2:])
        if table[:, 1].any():
            flat, starts = _join(flat, flat.conj()), starts + len(flat) * table[:, 1]
        return flat, starts, table[:, 0]

    def too_large(self, parses: Sequence[Parse], problem: str) -> FunctorialError:
        """The error for a batch that does not fit, which names its most costly word."""
        parse = max(parses, key=lambda parse: self._plans[parse].memory)
        total, plan = sum(self._plans[parse].memory for parse in parses), self._plans[parse]
        if plan.largest <= MAX_TENSOR and plan.memory < total / 10:
            return FunctorialError(f"a batch of {len(parses):,} {problem}; use smaller batches")
        box = max(parse.boxes, key=lambda box: np.prod(self.arrows.shape(box), dtype=float))
        return FunctorialError(f"{parse!r} {problem}. Its widest box is {box}; {self.remedy}")


def _join(flat: Any, more: Any) -> Any:
    return torch.cat([flat, more]) if torch.is_tensor(flat) else np.concatenate([flat, more])
