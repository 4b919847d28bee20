"""A probability for each structure: a diagram without its words.

A stretch of boxes is labelled with the types of the legs that it leaves open. A rule makes a label
from one box, or from two labels by joining some of their legs. That is a context-free grammar,
whose rules are counted from a corpus. A rule's probability depends on the label and, as far as the
counts allow, on the label of the stretch beside it.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import repeat
from math import exp, inf, log
from random import Random

from cachetools import LRUCache

from functorial.saved import saved
from functorial.syntax.box import HOLE, Box, Kind
from functorial.syntax.parse import Parse
from functorial.syntax.types import UNIT, Type
from functorial.syntax.wiring import Wiring

MAX_BOXES = 120  # a longer structure is given no probability
REMEMBERED = 4096  # structures; a lexicon's sentences share few
ROOT, ANY = "<root>", "<any>"  # neighbours
Leaf = tuple[str, str, str, Kind]  # a box's name, cod, dom and kind
Join = tuple[int, int]  # an open leg of the left stretch, and one of the right
Split = tuple[str, str, tuple[Join, ...]]  # the left label, the right label, and their joins
Rule = Leaf | Split
Stretch = tuple[str, list[int]]  # its label, and its open legs: all those of a single box


def skeleton(parse: Parse) -> Parse:
    """The diagram with a hole for every word."""
    return parse.worded(repeat(HOLE))


@saved("Structures")
@dataclass(frozen=True)
class Structures:
    """``counts`` has (label, neighbour, rule, count) rows, ``lengths`` counts the sentences by
    their number of words, and ``output`` is their type.

    >>> from functorial import Grammar
    >>> tiny = Grammar({"cats": "n", "big": "n n.l", "nap": "n.r s"})
    >>> model = Structures.fit((p, 1) for p in tiny.parse_all(["cats nap", "big cats nap"]))
    >>> model.sample(Random(0))
    <Parse '___ ___ ___': s>
    """

    counts: list[tuple[str, str, Rule, float]]
    lengths: dict[int, float]
    output: Type

    @staticmethod
    def fit(weighted: Iterable[tuple[Parse, float]]) -> Structures:
        counts: dict[tuple[str, str, Rule], float] = defaultdict(float)
        lengths: dict[int, float] = defaultdict(float)
        output = UNIT
        for parse, weight in weighted:
            output = parse.cod
            lengths[len(parse.words)] += weight
            for use in _Chart(parse).leftmost() if len(parse.boxes) <= MAX_BOXES else ():
                counts[use] += weight
        return Structures([(*use, count) for use, count in counts.items()], dict(lengths), output)

    @cached_property
    def _tables(self) -> dict[tuple[str, str], dict[Rule, float]]:
        """The probabilities of the rules for a label and its neighbour, or any neighbour."""
        counts: dict[tuple[str, str], dict[Rule, float]] = defaultdict(lambda: defaultdict(float))
        for label, neighbour, rule, count in self.counts:
            counts[label, neighbour][rule] += count
            counts[label, ANY][rule] += count
        tables = {}
        for (label, neighbour), own in counts.items():
            usual, doubt = counts[label, ANY], 0 if neighbour == ANY else len(own)  # Witten-Bell
            seen, total = sum(own.values()), sum(usual.values())
            tables[label, neighbour] = {
                rule: (own.get(rule, 0) + doubt * count / total) / (seen + doubt)
                for rule, count in usual.items()
            }
        return tables

    def _rules(self, label: str, neighbour: str) -> dict[Rule, float]:
        return self._tables.get((label, neighbour)) or self._tables.get((label, ANY), {})

    def log_probability(self, parse: Parse) -> float:
        """That of the parse's structure, summed over the ways in which the rules make it."""
        if len(parse.boxes) > MAX_BOXES or parse.cod != self.output:
            return -inf
        if (blank := skeleton(parse)) not in self._remembered:
            self._remembered[blank] = _Inside(self, _Chart(parse)).total()
        return log(p) if (p := self._remembered[blank]) else -inf

    @cached_property
    def _remembered(self) -> LRUCache[Parse, float]:
        return LRUCache(REMEMBERED)

    @cached_property
    def _parts(self) -> dict[str, set[tuple[str, str]]]:
        """For each label, the pairs of labels that some rule makes it from."""
        return {
            label: {rule[:2] for rule in rules if len(rule) == 3}
            for (label, neighbour), rules in self._tables.items()
            if neighbour == ANY
        }

    def log_length(self, words: int) -> float:
        """The log-probability of a length: counted, with one sentence's worth spread over all."""
        total = sum(self.lengths.values())
        mean = sum(n * count for n, count in self.lengths.items()) / total + 1
        spread = words * log(mean / (mean + 1)) - log(mean + 1)
        log_count = log(self.lengths[words] + exp(spread)) if words in self.lengths else spread
        return log_count - log(total + 1)

    def sample(self, random: Random) -> Parse:
        """A structure of at most `MAX_BOXES` boxes, with a hole for every word."""
        root = next(label for label, neighbour, _, _ in self.counts if neighbour == ROOT)
        while True:
            wiring, stack = Wiring(), list[list[int]]()
            # Labels to expand, each with its neighbour, and the joins to make after them.
            waiting: list[tuple[str, str] | list[Join]] = [(root, ROOT)]
            while waiting and len(wiring.boxes) + len(waiting) <= 2 * MAX_BOXES:
                if isinstance(task := waiting.pop(), list):
                    right, left = stack.pop(), stack.pop()
                    these, those = [left[i] for i, _ in task], [right[j] for _, j in task]
                    wiring.join(these, those)
                    stack.append([end for end in left + right if end not in these + those])
                    continue
                rules = self._rules(*task)
                (rule,) = random.choices(list(rules), list(rules.values()))
                if len(rule) == 4:
                    stack.append(wiring.add(Box(rule[0], Type(rule[1]), Type(rule[2]), rule[3])))
                else:
                    waiting += list(rule[2]), (rule[1], f"{rule[0]} <"), (rule[0], f"> {rule[1]}")
            if not waiting and len(wiring.boxes) <= MAX_BOXES:
                return wiring.finish(stack[0], self.output)


class _Chart:
    """The labels and rules of the stretches of one structure."""

    def __init__(self, parse: Parse) -> None:
        self.boxes = skeleton(parse).boxes
        self.firsts = parse.first_legs
        self.names = [
            f"{'^' * (i < len(b.dom.atoms))}{leg}"
            for b in self.boxes
            for i, leg in enumerate(b.legs)
        ]
        self.partner = [-1] * len(self.names)
        for i, j in parse.cups:
            self.partner[i], self.partner[j] = j, i

    def stretch(self, start: int, stop: int) -> Stretch:
        legs = range(self.firsts[start], self.firsts[stop])
        left_open = [leg for leg in legs if stop - start == 1 or self.partner[leg] not in legs]
        return " ".join([self.names[leg] for leg in left_open]), left_open

    def stretches(self, start: int) -> Iterator[tuple[int, str, list[int]]]:
        """Each stop with its `stretch`, found from the one before."""
        yield start + 1, *self.stretch(start, start + 1)
        names: dict[int, str] = {}
        for stop in range(start + 1, len(self.boxes) + 1):
            for leg in range(self.firsts[stop - 1], self.firsts[stop]):
                if names.pop(self.partner[leg], None) is None:
                    names[leg] = self.names[leg]
            if stop > start + 1:
                yield stop, " ".join(names.values()), list(names)

    def leaf(self, position: int) -> Leaf:
        name, cod, dom, kind, _ = self.boxes[position]
        return name, str(cod), str(dom), kind

    def split(self, left: Stretch, right: Stretch) -> Split:
        (left_label, left_legs), (right_label, right_legs) = left, right
        partners = enumerate(map(self.partner.__getitem__, left_legs))
        joins = [(i, right_legs.index(leg)) for i, leg in partners if leg in right_legs]
        return left_label, right_label, tuple(joins)

    def leftmost(self) -> Iterator[tuple[str, str, Rule]]:
        """The rules used in reading from the left, joining two stretches as soon as a wire does."""
        made: dict[tuple[int, int], int] = {}  # where each stretch is split
        starts: list[int] = []

        def split(start: int, middle: int, stop: int) -> Split:
            return self.split(self.stretch(start, middle), self.stretch(middle, stop))

        for stop in range(1, len(self.boxes) + 1):
            starts.append(stop - 1)
            while len(starts) > 1 and (
                stop == len(self.boxes) or split(starts[-2], starts[-1], stop)[2]
            ):
                made[starts[-2], stop] = starts[-1]
                starts.pop()
        waiting = [(0, len(self.boxes), ROOT)]
        rule: Rule
        for start, stop, neighbour in waiting:
            if (middle := made.get((start, stop))) is None:
                rule = self.leaf(start)
            else:
                rule = split(start, middle, stop)
                waiting += (start, middle, f"> {rule[1]}"), (middle, stop, f"{rule[0]} <")
            yield self.stretch(start, stop)[0], neighbour, rule


class _Inside:
    """The inside algorithm, over the stretches whose labels the rules know."""

    def __init__(self, model: Structures, chart: _Chart) -> None:
        self.rules, self.parts, self.chart = model._rules, model._parts, chart
        self.known = [  # by start and stop
            {stop: (label, legs) for stop, label, legs in chart.stretches(i) if label in self.parts}
            for i in range(len(chart.boxes))
        ]
        self._splits: dict[tuple[int, int], list[tuple[int, Split]]] = {}
        self._sums: dict[tuple[int, int, str], float] = {}

    def total(self) -> float:
        size = len(self.known)
        return self.of(0, size, ROOT) if size and size in self.known[0] else 0.0

    def of(self, start: int, stop: int, neighbour: str) -> float:
        """The probability that a stretch's label, beside this neighbour, becomes its boxes."""
        if (total := self._sums.get((start, stop, neighbour))) is None:
            rules = self.rules(self.known[start][stop][0], neighbour)
            total = rules.get(self.chart.leaf(start), 0.0) if stop - start == 1 else 0.0
            for middle, rule in self.splits(start, stop):
                if (p := rules.get(rule)) and (later := self.of(middle, stop, f"{rule[0]} <")):
                    total += p * later * self.of(start, middle, f"> {rule[1]}")
            self._sums[start, stop, neighbour] = total
        return total

    def splits(self, start: int, stop: int) -> list[tuple[int, Split]]:
        if (start, stop) not in self._splits:
            pairs = self.parts[self.known[start][stop][0]]
            self._splits[start, stop] = [
                (middle, self.chart.split(left, right))
                for middle, left in self.known[start].items()
                if middle < stop and (right := self.known[middle].get(stop))
                if (left[0], right[0]) in pairs
            ]
        return self._splits[start, stop]
