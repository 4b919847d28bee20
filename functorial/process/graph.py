"""A batch of processes, as a few arrays."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain

import numpy as np

from functorial.core import ragged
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
            return _of_processes([parse.process for parse in parses])
        return Graph.of_dependencies(
            words=list(chain.from_iterable([parse.tokens for parse in parses])),
            heads=_ints(chain.from_iterable([parse.heads for parse in parses])),
            relations=list(chain.from_iterable([relations_of(p.analysis) for p in parses])),
            lengths=_ints(len(parse.tokens) for parse in parses),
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


def _of_processes(processes: Sequence[Parse]) -> Graph:
    word_counts = _ints(len(process.words) for process in processes)
    input_counts = _ints(len(process.dom.atoms) for process in processes)
    words: list[str] = []
    boxes: dict[Box, int] = {}
    labels, reads, outputs = [], [], []
    next_input, next_wire = int(word_counts.sum()), int(word_counts.sum() + input_counts.sum())
    for process in processes:
        wires = {leg: wire for wire, leg in enumerate(process.inputs, start=next_input)}
        next_input += len(wires)
        entering: list[int] = []
        leg = 0
        for box in process.boxes:
            if box.kind == "word":
                wires[leg] = len(words)
                words.append(box.name)
                leg += 1
                continue
            labels.append(boxes.setdefault(box, len(boxes)))
            inputs = range(leg, leg + len(box.dom.atoms))
            entering += reversed(inputs) if head_is_second(box) else inputs
            leg = inputs.stop
            for _ in box.cod.atoms:
                wires[leg] = next_wire
                leg, next_wire = leg + 1, next_wire + 1
        partners = process.partners
        reads += [wires[partners.get(leg, leg)] for leg in entering]
        outputs += [wires[leg] for leg in process.outputs]
    output_counts = _ints(len(process.cod.atoms) for process in processes)
    arrays = _ints(labels), _ints(reads), _ints(outputs)
    return Graph(words, list(boxes), *arrays, word_counts, input_counts, output_counts)


def _ints(numbers: Iterable[int]) -> Ints:
    return np.fromiter(numbers, np.int64)
