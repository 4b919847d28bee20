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
from functools import cache, cached_property
from itertools import accumulate, repeat
from math import exp, inf, log
from random import Random
from typing import Any

from functorial.syntax.box import HOLE, Box
from functorial.syntax.parse import Parse
from functorial.syntax.types import UNIT, Type
from functorial.syntax.wiring import Wiring

MAX_BOXES = 120  # a longer structure is given no probability
ROOT, ANY = "<root>", "<any>"  # neighbours
Rule = tuple[Any, ...]  # a box's (name, cod, dom, kind), or (left label, right label, joins)


def skeleton(parse: Parse) -> Parse:
    """The diagram with a hole for every word."""
    return parse.worded(repeat(HOLE))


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
        chart = _Chart(parse)

        @cache
        def inside(start: int, stop: int, neighbour: str) -> float:
            rules = self._rules(chart.label(start, stop), neighbour)
            if stop - start == 1:
                return rules.get(chart.leaf(start), 0.0)
            total = 0.0
            for middle in range(start + 1, stop) if rules else ():
                left, right, _ = rule = chart.split(start, middle, stop)
                if rule in rules and (later := inside(middle, stop, f"{left} <")):
                    total += rules[rule] * later * inside(start, middle, f"> {right}")
            return total

        return log(p) if (p := inside(0, len(parse.boxes), ROOT)) else -inf

    def log_length(self, words: int) -> float:
        """The log-probability of a length: counted, with one sentence's worth spread over all."""
        total = sum(self.lengths.values())
        mean = sum(n * count for n, count in self.lengths.items()) / total + 1
        spread = words * log(mean / (mean + 1)) - log(mean + 1)
        return (log(self.lengths[words] + exp(spread)) if words in self.lengths else spread) - log(
            total + 1
        )

    def sample(self, random: Random) -> Parse:
        """A structure of at most `MAX_BOXES` boxes, with a hole for every word."""
        root = next(label for label, neighbour, _, _ in self.counts if neighbour == ROOT)
        while True:
            wiring, stack = Wiring(), list[list[int]]()
            waiting: list[Any] = [(root, ROOT)]  # labels to expand, and joins to make after them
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
        self.firsts = list(accumulate((len(box.legs) for box in self.boxes), initial=0))
        self.names = [
            f"{'^' * (i < len(b.dom.atoms))}{leg}"
            for b in self.boxes
            for i, leg in enumerate(b.legs)
        ]
        self.partner = dict(parse.cups) | {j: i for i, j in parse.cups}
        self.open = cache(self._open)
        self.label = cache(
            lambda start, stop: " ".join(self.names[leg] for leg in self.open(start, stop))
        )

    def _open(self, start: int, stop: int) -> list[int]:
        legs = range(self.firsts[start], self.firsts[stop])
        return [leg for leg in legs if stop - start == 1 or self.partner.get(leg, -1) not in legs]

    def leaf(self, position: int) -> Rule:
        name, cod, dom, kind, _ = self.boxes[position]
        return name, str(cod), str(dom), kind

    def split(self, start: int, middle: int, stop: int) -> Rule:
        right = {leg: j for j, leg in enumerate(self.open(middle, stop))}
        partners = enumerate(map(self.partner.get, self.open(start, middle)))
        joins = tuple((i, right[leg]) for i, leg in partners if leg in right)
        return self.label(start, middle), self.label(middle, stop), joins

    def leftmost(self) -> Iterator[tuple[str, str, Rule]]:
        """The rules used in reading from the left, joining two stretches as soon as a wire does."""
        made: dict[tuple[int, int], int] = {}  # where each stretch is split
        starts: list[int] = []
        for stop in range(1, len(self.boxes) + 1):
            starts.append(stop - 1)
            while len(starts) > 1 and (
                stop == len(self.boxes) or self.split(starts[-2], starts[-1], stop)[2]
            ):
                made[starts[-2], stop] = starts[-1]
                starts.pop()
        waiting = [(0, len(self.boxes), ROOT)]
        for start, stop, neighbour in waiting:
            if (middle := made.get((start, stop))) is None:
                rule = self.leaf(start)
            else:
                rule = self.split(start, middle, stop)
                waiting += (start, middle, f"> {rule[1]}"), (middle, stop, f"{rule[0]} <")
            yield self.label(start, stop), neighbour, rule
