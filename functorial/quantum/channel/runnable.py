"""Processes in the form that channels can run: with no spider to copy or compare."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from functorial.core.scratch import by_parse
from functorial.process import Graph
from functorial.syntax import Box, Parse, Type
from functorial.syntax.box import BLANK, MERGE
from functorial.syntax.process import WIRE, has_dependencies
from functorial.syntax.straightening import Pattern, pattern_of
from functorial.syntax.wiring import Wiring

JOIN = Box(MERGE, WIRE, WIRE @ WIRE, "box")
NOTHING = Box(BLANK, WIRE, kind="box")
DISCARD = Box.spider(WIRE.atoms, ())


def is_plain(parse: Parse) -> bool:
    """Whether its process is the tree of its dependencies, so that `runnable` changes nothing."""
    return has_dependencies(parse) and bool(parse.tokens)


def runnable(parse: Parse) -> Parse:
    """The process of a parse, in which every box has outputs or is a `DISCARD`.

    A spider joins its inputs in pairs, in the order of their names, so that a bag of words stays
    a bag. No state can be copied, so its first output has the result and the others `NOTHING`.

    >>> from functorial import Grammar
    >>> [box.name for box in runnable(Grammar.load("bag-of-words").parse("so very good")).boxes]
    ['so', 'very', 'good', '<merge>', '<merge>']
    """
    return _runnable(parse.process)


def graph_of(parses: Sequence[Parse]) -> Graph:
    """The `runnable` processes of these parses, of which those with one wiring are made once."""
    if all(map(is_plain, parses)):
        return Graph.of(parses)
    patterns = []
    order: list[int] = []  # the word that is wired in each stand-in's place
    for parse in parses:
        process, words = pattern_of(parse)
        places = list(range(len(order), len(order) + len(words)))
        if _is_bag(process):
            places = [place for _, place in sorted(zip(map(str.lower, words), places, strict=True))]
        elif _has_merging_spider(process):
            process = parse.process
        order += places
        patterns.append(Pattern(_runnable(process), words))
    graph = Graph.of_patterns(patterns)
    wires = np.array([*order, *range(len(order), graph.wires)], np.int64)
    return replace(graph, reads=wires[graph.reads], outputs=wires[graph.outputs])


def sorts_words(parse: Parse) -> bool:
    """Whether the names of a parse's words may decide how `runnable` wires them."""
    return not is_plain(parse) and _has_merging_spider(pattern_of(parse).process)


@by_parse
def _has_merging_spider(process: Parse) -> bool:
    return any(_is_spider(box) and len(box.dom.atoms) > 1 for box in process.boxes)


@by_parse
def _is_bag(process: Parse) -> bool:
    """Whether it is one spider on all the words."""
    *words, last = process.boxes or [NOTHING]
    on_all = _is_spider(last) and len(last.dom.atoms) == len(words) and not process.dom
    return on_all and all(box.kind == "word" for box in words)


def _is_spider(box: Box) -> bool:
    return box.kind == "spider" or not box.cod


@by_parse
def _runnable(process: Parse) -> Parse:
    names = [box.name.lower() for box in process.boxes for _ in box.legs]
    partners, wiring = process.partners, Wiring()
    ends: list[int] = []  # the new end of each leg
    for box in process.boxes:
        inputs, outputs = len(box.dom.atoms), len(box.cod.atoms)
        if _is_spider(box):
            sources = [
                names[partners.get(leg, leg)] for leg in range(len(ends), len(ends) + inputs)
            ]
            ends += _add_spider(wiring, sources, outputs)
        else:
            ends += _add_box(wiring, box)
    wiring.join((ends[i] for i, _ in process.cups), (ends[j] for _, j in process.cups))
    tops, bottoms = ([ends[leg] for leg in legs] for legs in (process.inputs, process.outputs))
    return wiring.finish(bottoms, Type("w " * len(bottoms)), tops, Type("w " * len(tops)))


def _add_box(wiring: Wiring, box: Box) -> list[int]:
    """Add a box on plain wires, and return the end of each of its legs.

    A box keeps its first wires. If its outputs have the types of its last inputs instead, as the
    entities of a story's sentence do, those are moved to the front.
    """
    dom, cod = box.dom.atoms, box.cod.atoms
    ends = wiring.add(box._replace(dom=Type("w " * len(dom)), cod=Type("w " * len(cod))))
    if dom[-len(cod) :] == cod != dom[: len(cod)]:
        ends[: len(dom)] = ends[len(cod) : len(dom)] + ends[: len(cod)]
    return ends


def _add_spider(wiring: Wiring, sources: Sequence[str], outputs: int) -> list[int]:
    """Add what stands for a spider, and return the ends of its inputs and then its outputs."""
    wires = [wiring.wire(WIRE.atoms[0]) for _ in sources]
    level = [wires[i][1] for i in sorted(range(len(wires)), key=sources.__getitem__)]
    while len(level) > 1:
        pairs = zip(level[::2], level[1::2], strict=False)
        level = [wiring.add(JOIN, pair)[0] for pair in pairs] + level[len(level) // 2 * 2 :]
    if level and not outputs:
        wiring.add(DISCARD, [level.pop()])
    level += [wiring.add(NOTHING)[0] for _ in range(outputs - len(level))]
    return [top for top, _ in wires] + level
