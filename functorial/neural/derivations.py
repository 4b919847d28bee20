"""Derivations: the boxes of a process, in the order in which they are generated.

Reading from the left, a word adds a wire, and a join makes one wire of the last two. The text may
stop with any number of wires open, so each sentence leaves one, and with no joins each word does.

>>> derivation([7, 8, 9], heads=[2, 0, 2]).tolist() == [7, 8, LEFT, 9, RIGHT, STOP]
True
"""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from functorial.process import Graph
from functorial.syntax import process
from functorial.syntax.process import Ints

LEFT, RIGHT, STOP, ANY_WORD = -1, -2, -3, -4
"""The steps other than words, which are their numbers. A join is named by its dependent's side."""
JOINS = process.join_box("dep", process.LEFT), process.join_box("dep", process.RIGHT)
NO_WIRE = -1


def derivation(words: Sequence[int], heads: Sequence[int] | None) -> Ints:
    """The steps that make these words, joining each to its head as early as can be.

    Heads are as in CoNLL-U. A dependency that crosses another is left unjoined.
    """
    heads = heads or [0] * len(words)
    unjoined = Counter(heads)  # how many dependents each word still waits for
    steps, stack = [], []
    for number, word in enumerate(words, start=1):
        steps.append(word)
        stack.append(number)
        while len(stack) > 1:
            first, second = stack[-2:]
            if heads[first - 1] == second:
                side, head = LEFT, second
            elif heads[second - 1] == first and not unjoined[second]:
                side, head = RIGHT, first
            else:
                break
            steps.append(side)
            stack[-2:] = [head]
            unjoined[head] -= 1
    return np.array([*steps, STOP])


def is_join(steps: Ints) -> np.ndarray:
    return (steps == LEFT) | (steps == RIGHT)


def graph_of(derivations: Sequence[Ints], vocabulary: Sequence[str]) -> tuple[Graph, Ints]:
    """The processes, and [steps, 2]: the last and the last but one open wire before each step."""
    steps = np.concatenate(derivations)
    words = [vocabulary[word] for word in steps[steps >= 0].tolist()]
    next_word, next_join = 0, len(words)
    reads: list[int] = []
    last_two, outputs = [], []
    for own in derivations:
        stack = [NO_WIRE, NO_WIRE]
        for step in own.tolist():
            first, second = stack[-2:]
            last_two.append((second, first))
            if step >= 0:
                stack.append(next_word)
                next_word += 1
            elif step != STOP:
                reads += (second, first) if step == LEFT else (first, second)
                stack[-2:] = [next_join]
                next_join += 1
        outputs.append(stack[2:])
    word_counts = np.array([np.count_nonzero(own >= 0) for own in derivations])
    graph = Graph(
        words=words,
        boxes=JOINS,
        labels=_labels(steps[is_join(steps)]),
        reads=np.array(reads, np.int64),
        outputs=np.array([wire for own in outputs for wire in own], np.int64),
        word_counts=word_counts,
        input_counts=np.zeros_like(word_counts),
        output_counts=np.array([len(own) for own in outputs]),
    )
    return graph, np.array(last_two)


def graph_of_joins(sides: Ints) -> Graph:
    """A row for each of these joins alone, whose inputs are the last wire and the one before."""
    rows = len(sides)
    last = 2 * np.arange(rows)
    head_and_dependent = [last + (sides == RIGHT), last + (sides == LEFT)]
    return Graph(
        words=[],
        boxes=JOINS,
        labels=_labels(sides),
        reads=np.column_stack(head_and_dependent).ravel(),
        outputs=2 * rows + np.arange(rows),
        word_counts=np.full(rows, 0),
        input_counts=np.full(rows, 2),
        output_counts=np.full(rows, 1),
    )


def _labels(sides: Ints) -> Ints:
    return (sides == RIGHT).astype(np.int64)
