"""A batch of processes, as a few arrays."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import NamedTuple

import numpy as np

from functorial.core import ragged
from functorial.core.scratch import by_parse
from functorial.syntax import Box, Parse
from functorial.syntax.process import (
    EMPTY,
    NEXT,
    Ints,
    has_dependencies,
    head_is_second,
    join_box,
    joins,
    relations_of,
)
from functorial.syntax.straightening import Pattern, pattern_of


@dataclass(frozen=True, eq=False)
class Graph:
    """Processes side by side, one a *row*. A *node* is a box other than a word.

    The wires are numbered: first the words of all rows, then their open inputs (together, the
    *leaves*), then the outputs of each node in turn. Every wire is read once, by a node or as an
    open output. The box of a dependency reads its head first, on whichever side that stands.
    """

    words: Sequence[str]
    boxes: Sequence[Box]
    """The different boxes of the nodes."""
    labels: Ints
    """[nodes]: each node's place in ``boxes``."""
    reads: Ints
    """The wires that enter each node, node after node."""
    outputs: Ints
    """The open outputs, row after row."""
    word_counts: Ints
    """[rows]"""
    input_counts: Ints
    """[rows]"""
    output_counts: Ints
    """[rows]"""

    @staticmethod
    def of(parses: Sequence[Parse]) -> Graph:
        """The processes of these parses."""
        if not all(map(has_dependencies, parses)):
            return Graph.of_patterns(list(map(pattern_of, parses)))
        return Graph.of_dependencies(
            words=list(chain.from_iterable([parse.tokens for parse in parses])),
            heads=_ints(chain.from_iterable([parse.heads for parse in parses])),
            relations=list(chain.from_iterable([relations_of(p.analysis) for p in parses])),
            lengths=_ints(len(parse.tokens) for parse in parses),
        )

    @staticmethod
    def of_patterns(patterns: Sequence[Pattern]) -> Graph:
        """These processes, of which each different one is laid out once."""
        places: dict[Parse, int] = {}
        which = [places.setdefault(process, len(places)) for process, _ in patterns]
        distinct = list(map(_row, places))
        boxes: dict[Box, int] = {}
        labels = [[boxes.setdefault(box, len(boxes)) for box in row.boxes] for row in distinct]
        rows = [distinct[place] for place in which]

        counts = np.array([row.counts for row in rows], np.int64).reshape(-1, 3)
        firsts = ragged.starts(counts.T.ravel()).reshape(3, -1).T
        numbers = ragged.ranges(firsts.ravel(), counts.ravel())  # of each row's wires in turn
        before = ragged.starts(counts.sum(axis=1))

        def renumbered(wires: Sequence[Sequence[int]]) -> Ints:
            own = _ints(chain.from_iterable(wires))
            return numbers[own + before.repeat(_ints(map(len, wires)))]

        outputs = [row.outputs for row in rows]
        return Graph(
            words=list(chain.from_iterable([words for _, words in patterns])),
            boxes=list(boxes),
            labels=_ints(chain.from_iterable([labels[place] for place in which])),
            reads=renumbered([row.reads for row in rows]),
            outputs=renumbered(outputs),
            word_counts=counts[:, 0].copy(),
            input_counts=counts[:, 1].copy(),
            output_counts=_ints(map(len, outputs)),
        )

    @staticmethod
    def of_dependencies(
        words: Sequence[str], heads: Ints, relations: Sequence[str], lengths: Ints
    ) -> Graph:
        """The processes of texts of these lengths, laid end to end, without making a `Parse`."""
        found = joins(heads, lengths)
        names = list(dict.fromkeys(relations))
        numbers = _ints(map({name: i for i, name in enumerate(names)}.__getitem__, relations))
        codes = np.where(found.sides == NEXT, 0, numbers[found.dependents]) * 3 + found.sides
        codes, labels = ragged.distinct(codes)
        boxes = [join_box(names[code // 3], code % 3) for code in codes.tolist()]

        outputs, empty = np.empty_like(lengths), np.flatnonzero(lengths == 0)
        outputs[lengths > 0] = found.tops
        if empty.size:
            outputs[empty] = len(words) + len(labels) + np.arange(empty.size)
            labels = np.append(labels, np.full(empty.size, len(boxes)))
            boxes.append(EMPTY)
        none, one = np.zeros_like(lengths), np.ones_like(lengths)
        return Graph(words, boxes, labels, found.reads.ravel(), outputs, lengths, none, one)

    @cached_property
    def fan_in(self) -> Ints:
        """[nodes]: how many wires enter each."""
        return _ints(len(box.dom.atoms) for box in self.boxes)[self.labels]

    @cached_property
    def fan_out(self) -> Ints:
        """[nodes]: how many wires leave each."""
        return _ints(len(box.cod.atoms) for box in self.boxes)[self.labels]

    @property
    def leaves(self) -> int:
        """The number of words and open inputs."""
        return len(self.words) + int(self.input_counts.sum())

    @property
    def wires(self) -> int:
        """The number of wires."""
        return len(self.reads) + len(self.outputs)


class _Row(NamedTuple):
    """One process, with its wires numbered as if it were alone in a graph."""

    boxes: list[Box]
    """Of its nodes."""
    reads: list[int]
    outputs: list[int]
    counts: tuple[int, int, int]
    """Of its words, its open inputs and its nodes' outputs."""


@by_parse
def _row(process: Parse) -> _Row:
    nodes, word_legs = [], []
    entering: list[int] = []
    leaving: list[int] = []
    for box, first in zip(process.boxes, process.first_legs, strict=False):
        legs, inputs = range(first, first + len(box.legs)), len(box.dom.atoms)
        if box.kind == "word":
            word_legs.append(first)
        else:
            nodes.append(box)
            entering += reversed(legs[:inputs]) if head_is_second(box) else legs[:inputs]
            leaving += legs[inputs:]
    wires = {leg: wire for wire, leg in enumerate([*word_legs, *process.inputs, *leaving])}
    partners = process.partners
    reads = [wires[partners.get(leg, leg)] for leg in entering]
    outputs = [wires[leg] for leg in process.outputs]
    return _Row(nodes, reads, outputs, (len(word_legs), len(process.inputs), len(leaving)))


def _ints(numbers: Iterable[int]) -> Ints:
    return np.fromiter(numbers, np.int64)
