"""From diagrams to plans, remembering each for as long as its diagram lives."""

from array import array
from collections.abc import Hashable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
import torch

from functorial.core import ragged, scratch
from functorial.core.arrows import Arrows
from functorial.core.functor import entry
from functorial.core.memory import MAX_TENSOR
from functorial.core.network import Network, pack
from functorial.core.plan import Ints, Plan
from functorial.errors import FunctorialError
from functorial.syntax import Box, Parse, Type


class Piece(NamedTuple):
    """A box's packed network, and the numbers of its tensors."""

    packed: Ints
    leaves: tuple[int, ...]


class Compiler:
    """Plans diagrams for one arrow map, and numbers the tensors that the plans start from.

    ``known`` is the number of boxes that have weights.
    """

    def __init__(self, arrows: Arrows, remedy: str, known: int = 0) -> None:
        self.arrows, self.remedy, self.known = arrows, remedy, known
        self.clear()

    def clear(self) -> None:
        self.arrows.forget()
        self._plans: WeakKeyDictionary[Parse, Plan] = WeakKeyDictionary()
        self._networks: dict[Hashable, Network] = {}
        self._pieces: dict[Box, Piece] = {}
        self._numbers: dict[tuple[int, ...], int] = {}
        self._leaves = array("q")  # rows from number 1 on: size, whether conjugated, address
        self.bubbles: list[Box] = []
        """Those whose tensors have the numbers -1, -2 and so on."""

    def __reduce__(self) -> tuple[Any, ...]:
        return Compiler, (self.arrows, self.remedy, self.known)  # a copy starts empty

    @contextmanager
    def held(self) -> Iterator[None]:
        """Keep other threads out, and every number valid. The methods below run within this."""
        with self.arrows.lock:
            outermost = self.arrows.lock.depth == 1  # a bubble's inside comes in a second time
            if outermost and len(self._pieces) > self.known + scratch.UNKNOWN_WORDS:
                self.clear()
            yield

    def plans(self, parses: Sequence[Parse]) -> list[Plan]:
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
        packed = np.concatenate([piece.packed for piece in pieces] or [np.empty(0, np.int64)])
        leaves = [leaf for piece in pieces for leaf in piece.leaves]
        plan = self._plans[parse] = Plan.joining(packed, parse.ends, mirrored, leaves)
        return plan

    def _piece(self, box: Box) -> Piece:
        network, leaves = self._expand(box)
        piece = self._pieces[box] = Piece(pack(network), leaves)
        return piece

    def _expand(self, box: Box) -> tuple[Network, tuple[int, ...]]:
        if box.kind == "spider":
            wires = self.arrows.wires(box)
            return Network(wires[0], (), (tuple(range(len(wires[0]))),) * len(wires)), ()
        if box.kind == "bubble":
            self.bubbles.append(box)
            return self.arrows.dense(box), (-len(self.bubbles),)
        if box.kind == "context":
            word = Box(box.name, Type.of(box.legs[:-1]))
            (dims, (own, *nodes), legs), (_, *numbers) = self._expand(word)
            return Network(dims, tuple(nodes), (*legs, own)), tuple(numbers)
        network = self.network(box)
        leaves = []
        for node, address in enumerate(self.arrows.addresses(entry(box))):
            row = min(network.size(node), 2**62), box.kind == "conjugate", *address
            if row not in self._numbers:
                self._numbers[row] = len(self._numbers) + 1
                self._leaves.extend(row)
            leaves.append(self._numbers[row])
        return network, tuple(leaves)

    def network(self, box: Box) -> Network:
        key = self.arrows.family(box)
        if key not in self._networks:
            self._networks[key] = self.arrows.network(entry(box))
        return self._networks[key]

    def own_leaves(self, words: Sequence[Box]) -> Ints:
        """The number of each word's own tensor."""
        known = self._pieces.get
        return np.array([(known(box) or self._piece(box)).leaves[0] for box in words])

    def leaves_of(
        self, parses: Sequence[Parse], plans: Sequence[Plan], rows: Ints, positions: Ints
    ) -> Ints:
        """Where the own tensors of the boxes at these positions are among the plans' leaves."""
        counts = np.array([len(self._pieces[box].leaves) for p in parses for box in p.boxes])
        first_box = ragged.starts(np.array([len(parse.boxes) for parse in parses]))[rows]
        first_leaf = ragged.starts(np.array([len(plan.leaves) for plan in plans]))[rows]
        before = ragged.starts(counts)
        return first_leaf + before[first_box + positions] - before[first_box]

    def tensors(self, numbers: Ints) -> tuple[Any, Ints, Ints]:
        """The arrow map's tensors with these numbers within one flat tensor, their starts in it,
        and their sizes."""
        if not len(numbers):
            return self.arrows._like.new_zeros(0), numbers, numbers
        rows = np.frombuffer(self._leaves, np.int64).reshape(len(self._numbers), -1)
        table = rows.take(numbers - 1, axis=0)
        flat, starts = self.arrows.tensors(table[:, 2:])
        if table[:, 1].any():
            flat, starts = join([flat, flat.conj()]), starts + len(flat) * table[:, 1]
        return flat, starts, table[:, 0]

    def too_large(self, parses: Sequence[Parse], problem: str) -> FunctorialError:
        """The error for a batch that does not fit, which names its most costly word."""
        parse = max(parses, key=lambda parse: self._plans[parse].memory)
        total, plan = sum(self._plans[parse].memory for parse in parses), self._plans[parse]
        if plan.largest <= MAX_TENSOR and plan.memory < total / 10:
            return FunctorialError(f"a batch of {len(parses):,} {problem}; use smaller batches")
        if plan.largest < plan.memory / 1000:
            return FunctorialError(f"{parse!r} {problem}; split its {len(parse.words):,} words")
        box = max(parse.boxes, key=lambda box: np.prod(self.arrows.shape(box), dtype=float))
        return FunctorialError(f"{parse!r} {problem}. Its widest box is {box}; {self.remedy}")


def join(parts: Sequence[Any]) -> Any:
    """Flat tensors end to end; as objects, if any holds symbols."""
    if all(map(torch.is_tensor, parts)):
        return torch.cat(list(parts))
    return np.array([entry for part in parts for entry in part.tolist()], dtype=object)
