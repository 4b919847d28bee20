"""The wires of a process as phrases: runs of its words."""

import numpy as np

from functorial.core import ragged
from functorial.jit import kernel
from functorial.process.schedule import Schedule
from functorial.syntax.process import Ints

NONE = -1


def cover(schedule: Schedule, spans: Ints) -> tuple[Ints, Ints]:
    """The largest phrases within each (row, start, stop) run of words, which make it up.

    Returns their wires, span after span, and how many each span has: one if it is a phrase.

    >>> from functorial import Grammar
    >>> from functorial.process import Graph
    >>> schedule = Schedule(Graph.of([Grammar.load("balanced-tree").parse("a b c d")]))
    >>> [part.tolist() for part in cover(schedule, np.array([[0, 0, 4], [0, 1, 4]]))]
    [[5, 1, 6], [1, 2]]
    """
    graph, nodes = schedule.graph, schedule.nodes
    fan_in, fan_out = graph.fan_in[nodes], graph.fan_out[nodes]
    outputs = np.full(len(nodes), NONE)  # a box with several outputs makes no phrase
    outputs[fan_out == 1] = schedule.writes[ragged.starts(fan_out)[fan_out == 1]]
    parents = np.full(graph.wires, NONE)
    parents[schedule.reads] = outputs.repeat(fan_in)
    rows, starts, stops = spans.T
    before = ragged.starts(graph.word_counts)[rows]
    return _cover(len(graph.words), schedule.reads, parents, before + starts, before + stops)


@kernel
def _cover(words: int, upward: Ints, parents: Ints, starts: Ints, stops: Ints) -> tuple[Ints, Ints]:
    """``upward`` has the wires that are read, each before its parent."""
    firsts, lasts = np.full(len(parents), words), np.full(len(parents), NONE)
    firsts[:words] = lasts[:words] = np.arange(words)
    sizes = np.where(lasts == NONE, 0, 1)
    for wire in upward:
        parent = parents[wire]
        if parent != NONE:
            firsts[parent] = min(firsts[parent], firsts[wire])
            lasts[parent] = max(lasts[parent], lasts[wire])
            sizes[parent] += sizes[wire]

    wires, counts = [], np.zeros(len(starts), np.int64)
    for span in range(len(starts)):
        word = starts[span]
        while word < stops[span]:
            largest = wire = word
            while wire != NONE and firsts[wire] == word and lasts[wire] < stops[span]:
                if sizes[wire] == lasts[wire] - word + 1:  # no other phrase's words lie within it
                    largest = wire
                wire = parents[wire]
            wires.append(largest)
            counts[span] += 1
            word = lasts[largest] + 1
    return np.array(wires, np.int64), counts
