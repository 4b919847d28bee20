"""Processes: diagrams with no cups, in which every wire runs from one box down to another.

A sentence is straightened along its dependencies. Each word becomes a state on one wire ``w``,
and each dependency a box ``w w -> w``, named after the dependent's side and relation.

>>> from functorial import Grammar
>>> process = Grammar.load("english").parse("Cats eat fresh fish").process
>>> [box.name for box in process.boxes]
['Cats', 'eat', 'fresh', 'fish', 'left nsubj', 'left amod', 'right obj']
>>> process.cod, process.process == process
('w', True)
"""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from functorial.errors import FunctorialError
from functorial.syntax.box import MERGE, Box
from functorial.syntax.parse import Analysis, Parse
from functorial.syntax.types import UNIT, Type
from functorial.syntax.wiring import Wiring

Ints = NDArray[np.integer]
WIRE = Type("w")
ROOT = -1
EMPTY = Box("", WIRE, UNIT, "spider")
"""The process of a text with no words."""


class Joins(NamedTuple):
    """The boxes that join some texts' words. Wire ``i`` is word ``i``, and after the last word
    come the outputs of the joins, in turn."""

    dependents: Ints
    """[joins]: the word whose phrase each one takes in."""
    sides: Ints
    """[joins]: `LEFT` or `RIGHT` of the head, or `NEXT` where two sentences meet."""
    reads: Ints
    """[joins, 2]: the wires of the head's phrase so far, and of the dependent's."""
    tops: Ints
    """[texts that have words]: the wire of each whole text."""


LEFT, RIGHT, NEXT = range(3)


def joins(heads: Ints, lengths: Ints) -> Joins:
    """How texts of these lengths, laid end to end, are joined. Heads are as in CoNLL-U.

    A head takes its nearest dependents first. A text's sentences are then merged in pairs, and
    the pairs in pairs, so that a long text is hardly deeper than its deepest sentence.

    >>> joins(np.array([2, 0, 2]), np.array([3])).reads.tolist()
    [[1, 0], [3, 2]]
    """
    count = len(heads)
    text_starts = (lengths.cumsum() - lengths).repeat(lengths)
    parents = heads - 1 + text_starts

    roots = np.flatnonzero(heads == 0)
    first_roots = np.searchsorted(roots, text_starts[roots])
    ranks = np.arange(len(roots)) - first_roots  # of each sentence in its text
    parents[roots] = roots[first_roots + (ranks & (ranks - 1))]  # the lowest set bit, cleared
    parents[roots[ranks == 0]] = ROOT

    dependents = np.flatnonzero(parents != ROOT)
    offsets = dependents - parents[dependents]
    sides = np.where(heads[dependents] == 0, NEXT, np.where(offsets < 0, LEFT, RIGHT))
    order = np.lexsort((sides, np.abs(offsets), sides == NEXT, parents[dependents]))
    dependents, sides = dependents[order], sides[order]

    owners, outputs = parents[dependents], count + np.arange(len(dependents))
    is_first = np.diff(owners, prepend=ROOT) != 0
    is_last = np.diff(owners, append=ROOT) != 0
    phrases = np.arange(count)  # the wire of each word with all its dependents
    phrases[owners[is_last]] = outputs[is_last]
    reads = np.stack([np.where(is_first, owners, outputs - 1), phrases[dependents]], axis=1)
    return Joins(dependents, sides, reads, phrases[roots[ranks == 0]])


@lru_cache(maxsize=1 << 12)
def join_box(relation: str, side: int) -> Box:
    """The box of a dependency. Its inputs are in the order of the text."""
    name = {LEFT: f"left {relation}", RIGHT: f"right {relation}", NEXT: MERGE}[side]
    return Box(name, WIRE, WIRE @ WIRE, "box")


def head_is_second(box: Box) -> bool:
    """Whether this is the box of a dependent on the left of its head."""
    return box.name.startswith("left ") and relation_of(box) is not None


def relation_of(box: Box) -> str | None:
    """The relation of a dependency's box, and None for any other box."""
    side, _, relation = box.name.partition(" ")
    return relation if side in ("left", "right") and box.dom == "w w" else None


def relations_of(analysis: Analysis) -> Sequence[str]:
    """The relations of an analysis that has heads, all "dep" if it names none."""
    return analysis.relations or ["dep"] * len(analysis.heads or ())


def has_dependencies(parse: Parse) -> bool:
    """Whether the process of a parse is just the tree of its analysis's heads."""
    return parse.analysis.heads is not None and len(parse.cod.atoms) == 1 and not parse.dom


def word_numbers(parse: Parse) -> dict[int, int]:
    """For the position of each word's box, its number among the words of the parse's process."""
    if has_dependencies(parse):
        return {box: token for token, box in enumerate(parse.alignment()) if box is not None}
    if parse.process.words != parse.words:
        raise FunctorialError(f"{parse!r} interleaves its parts, so give its `process` instead")
    positions = [i for i, box in enumerate(parse.boxes) if box.kind == "word"]
    return {box: word for word, box in enumerate(positions)}


def tree(words: Sequence[str], analysis: Analysis) -> Parse:
    """The process that joins these words along the heads of their analysis."""
    wiring = Wiring()
    ends = [wiring.add(Box.word(word, WIRE))[0] for word in words]
    top = add_tree(wiring, ends, analysis.heads or (), relations_of(analysis))
    return wiring.finish([top], WIRE).analysed(analysis)


def add_tree(
    wiring: Wiring, leaves: Sequence[int], heads: Sequence[int], relations: Sequence[str]
) -> int:
    """Join these ends, each box after those that feed it, and return the last one's end."""
    if not leaves:
        return wiring.add(EMPTY)[0]
    found = joins(np.array(heads, np.int64), np.array([len(leaves)]))
    dependents, sides, reads = (part.tolist() for part in found[:3])
    waiting, downward = found.tops.tolist(), []
    while waiting:
        if (join := waiting.pop() - len(leaves)) >= 0:
            downward.append(join)
            waiting += reads[join]
    if len(downward) != len(leaves) - 1:
        raise FunctorialError("these dependencies go round in a circle")
    ends = dict(enumerate(leaves))
    for join in reversed(downward):
        head, dependent = (ends[wire] for wire in reads[join])
        inputs = [dependent, head] if sides[join] == LEFT else [head, dependent]
        box = join_box(relations[dependents[join]], sides[join])
        [ends[len(leaves) + join]] = wiring.add(box, inputs)
    return ends[found.tops[0]]
