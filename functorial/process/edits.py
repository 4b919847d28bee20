"""The part of a tree that changes when a few of its words do."""

import numpy as np

from functorial.process.graph import Graph
from functorial.syntax.process import Ints

NONE = -1


def above(tree: Graph, count: int, rows: Ints, words: Ints, word: str) -> tuple[Graph, Ints]:
    """A row for each of ``count`` edits of one text's tree, with only the nodes above its words.

    Edit ``rows[i]`` turns word number ``words[i]`` into ``word``. The phrases that stay as they
    are become open inputs: their wires in the tree are returned too.

    >>> from functorial import Grammar
    >>> tree = Graph.of([Grammar.load("balanced-tree").parse("a b c d e f g h")])
    >>> graph, kept = above(tree, 1, np.array([0]), np.array([0]), "x")
    >>> graph.words, len(graph.labels), len(kept)
    (['x'], 3, 3)
    """
    wires, children = tree.wires, tree.reads.reshape(-1, 2)
    parents = np.full(wires, NONE)
    parents[children] = tree.leaves + np.arange(len(children))[:, None]

    # A wire of an edit is known by the key `row * wires + wire`.
    changed = frontier = np.unique(rows * wires + words)
    made = [changed[:0]]
    while frontier.size:
        row, wire = np.divmod(frontier, wires)
        frontier = np.unique((row * wires + parents[wire])[parents[wire] != NONE])
        made.append(frontier)
    results = np.unique(np.concatenate(made))
    row, nodes = results // wires, results % wires - tree.leaves
    reads = (row[:, None] * wires + children[nodes]).ravel()
    outputs = np.arange(count) * wires + tree.outputs[0]
    kept = np.setdiff1d(np.concatenate([reads, outputs]), np.concatenate([changed, results]))

    keys = np.concatenate([changed, kept, results])  # in the order of the new graph's wires
    order = keys.argsort()
    reads, outputs = (order[keys.searchsorted(own, sorter=order)] for own in (reads, outputs))
    graph = Graph(
        words=[word] * len(changed),
        boxes=tree.boxes,
        labels=tree.labels[nodes],
        reads=reads,
        outputs=outputs,
        word_counts=np.bincount(changed // wires, minlength=count),
        input_counts=np.bincount(kept // wires, minlength=count),
        output_counts=np.ones(count, np.int64),
    )
    return graph, kept % wires
