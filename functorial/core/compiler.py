"""From diagrams to plans, remembering each for as long as its diagram lives."""

from array import array
from collections.abc import Hashable, Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np
import torch

from functorial.core import scratch
from functorial.core.arrows import Arrows
from functorial.core.diagrams import Value
from functorial.core.functor import entry
from functorial.core.memory import MAX_TENSOR
from functorial.core.network import Network, leaves_of, pack, piece
from functorial.core.plan import Ints, Plan, record
from functorial.errors import FunctorialError
from functorial.syntax import Box, Parse, Type


class _Family(NamedTuple):
    """What the boxes of one `Arrows.family` share."""

    network: Network
    packed: bytes
    sizes: list[int]
    """Of its nodes."""


class Compiler:
    """Plans diagrams for one arrow map, and numbers the tensors that the plans start from.

    ``known`` is the number of boxes that have weights.
    """

    def __init__(self, arrows: Arrows, remedy: str, known: int = 0) -> None:
        self.arrows, self.remedy, self.known = arrows, remedy, known
        self.clear()

    def clear(self) -> None:
        self.arrows.forget()
        self._records: scratch.ByParse[bytes] = scratch.ByParse()
        self._families: dict[Hashable, _Family] = {}
        self._pieces: dict[Box, bytes] = {}
        self._own: dict[Box, int] = {}
        self._numbers: dict[tuple[int, ...], int] = {}
        self._leaves = array("q")  # rows from number 1 on: size, whether conjugated, address
        self.bubbles: list[Box] = []
        """Those whose tensors have the numbers -1, -2 and so on."""

    def __reduce__(self) -> tuple[type, tuple[Arrows, str, int]]:
        return Compiler, (self.arrows, self.remedy, self.known)  # a copy starts empty

    @contextmanager
    def held(self) -> Iterator[None]:
        """Keep other threads out, and every number valid. The methods below run within this."""
        with self.arrows.lock:
            outermost = self.arrows.lock.depth == 1  # a bubble's inside comes in a second time
            if outermost and len(self._pieces) > self.known + scratch.UNKNOWN_WORDS:
                self.clear()
            yield

    def plan(self, parses: Sequence[Parse]) -> Plan:
        """The plan of one or more diagrams."""
        known = self._records.get
        return Plan.joining([known(parse) or self._record(parse) for parse in parses])

    def leaves(self, box: Box) -> Sequence[int]:
        """The numbers of a box's tensors. A word's own is the first."""
        return leaves_of(self._pieces.get(box) or self._piece(box))

    def own_leaves(self, words: Sequence[Box]) -> Ints:
        """The number of each word's own tensor."""
        known = self._own.get
        return np.array([known(box) or self._own_leaf(box) for box in words])

    def _own_leaf(self, word: Box) -> int:
        self._own[word] = self.leaves(word)[0]
        return self._own[word]

    def _record(self, parse: Parse) -> bytes:
        known = self._pieces.get
        try:
            pieces = b"".join([known(box) or self._piece(box) for box in parse.boxes])
        except KeyError:
            self.arrows.check_types(parse.boxes)
            raise
        mirrored = [atom.z % 2 == 1 for atom in parse.dom.atoms + parse.cod.atoms]
        found = self._records[parse] = record(pieces, parse.ends, mirrored)
        return found

    def _piece(self, box: Box) -> bytes:
        if box.kind in ("word", "box", "conjugate"):
            found = self._with_weights(box)
        else:
            network, leaves = self._structure(box)
            found = piece(pack(network), leaves)
        self._pieces[box] = found
        return found

    def _with_weights(self, box: Box) -> bytes:
        named, conjugated, numbers = entry(box), box.kind == "conjugate", self._numbers
        family, leaves = self._family(named), []
        for size, address in zip(family.sizes, self.arrows.addresses(named), strict=True):
            row = (size, conjugated, *address)
            if (number := numbers.get(row)) is None:
                self._leaves.extend(row)
                number = numbers[row] = len(numbers) + 1
            leaves.append(number)
        return piece(family.packed, leaves)

    def _structure(self, box: Box) -> tuple[Network, Sequence[int]]:
        """The network and the leaves of a spider, a bubble or a context."""
        if box.kind == "spider":
            wires = self.arrows.wires(box)
            return Network(wires[0], (), (tuple(range(len(wires[0]))),) * len(wires)), ()
        if box.kind == "bubble":
            self.bubbles.append(box)
            return self.arrows.dense(box), (-len(self.bubbles),)
        word = Box(box.name, Type.of(box.legs[:-1]))
        dims, (own, *nodes), legs = self._family(word).network
        return Network(dims, tuple(nodes), (*legs, own)), self.leaves(word)[1:]

    def _family(self, box: Box) -> _Family:
        key = self.arrows.family(box)
        if (family := self._families.get(key)) is None:
            network = self.arrows.network(box)
            sizes = [min(network.size(node), 2**62) for node in range(len(network.nodes))]
            family = self._families[key] = _Family(network, pack(network), sizes)
        return family

    def tensors(self, numbers: Ints) -> tuple[Value, Ints, Ints]:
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
        parse = max(parses, key=lambda parse: self.plan([parse]).memory)
        total, plan = self.plan(parses).memory, self.plan([parse])
        if plan.largest <= MAX_TENSOR and plan.memory < total / 10:
            return FunctorialError(f"a batch of {len(parses):,} {problem}; use smaller batches")
        if plan.largest < plan.memory / 1000:
            return FunctorialError(f"{parse!r} {problem}; split its {len(parse.words):,} words")
        box = max(parse.boxes, key=lambda box: np.prod(self.arrows.shape(box), dtype=float))
        return FunctorialError(f"{parse!r} {problem}. Its widest box is {box}; {self.remedy}")


def join(parts: Sequence[Value]) -> Value:
    """Flat tensors end to end; as objects, if any holds symbols."""
    tensors = [part for part in parts if isinstance(part, torch.Tensor)]
    if len(tensors) == len(parts):
        return torch.cat(tensors)
    return np.array([entry for part in parts for entry in part.tolist()], dtype=object)
