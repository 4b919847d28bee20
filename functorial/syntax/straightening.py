"""The process of any diagram. Where no grammar gave heads, they are read off the wiring.

The word with the output wire is the root, and every other word depends on the one through which
its wires lead there. The relation is the basic type of that wire.

>>> from functorial import Grammar
>>> [box.name for box in Grammar.load("word-sequence").parse("cats nap").process.boxes]
['<start>', 'cats', 'nap', 'left s', 'left s']
"""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from functorial.errors import FunctorialError
from functorial.syntax.box import Box
from functorial.syntax.parse import Analysis, Parse
from functorial.syntax.process import WIRE, add_tree, has_dependencies, relations_of, tree
from functorial.syntax.types import UNIT, Type
from functorial.syntax.wiring import Wiring


class Pattern(NamedTuple):
    """A process in two parts, so that all the diagrams with one wiring can share the first."""

    process: Parse
    """The names of its words are stand-ins, which sort in the order of the text."""
    words: Sequence[str]
    """Their true names."""


def process_of(parse: Parse) -> Parse:
    """The diagram behind `Parse.process`."""
    if _has_heads(parse):
        return _straightened(parse)
    pattern = pattern_of(parse)
    process = pattern.process.worded(pattern.words, _kept_analysis(parse))
    return parse if process == parse else process


def pattern_of(parse: Parse) -> Pattern:
    """The process of a diagram, found once for each wiring where no grammar gave heads.

    >>> from functorial import Grammar
    >>> this, that = map(pattern_of, Grammar.load("word-sequence").parse_all(["a b", "c d"]))
    >>> this.process is that.process, that.words
    (True, ['c', 'd'])
    """
    if _has_heads(parse) or any(box.kind == "bubble" for box in parse.boxes):
        process = _straightened(parse)
        return Pattern(_nameless(process), process.words)
    process, positions = _shared(_nameless(parse))
    return Pattern(process, [parse.boxes[position].name for position in positions])


def _nameless(parse: Parse) -> Parse:
    """The bare diagram, with each word named after the position of its box."""
    boxes = [
        _stand_in(position, box.cod, box.dom) if box.kind == "word" else box
        for position, box in enumerate(parse.boxes)
    ]
    return Parse.unchecked(tuple(boxes), parse.ends, parse.dom, parse.cod)


@lru_cache(maxsize=1 << 14)
def _stand_in(position: int, cod: Type, dom: Type) -> Box:
    return Box(f"{position:09}", cod, dom)


@lru_cache(maxsize=1 << 10)
def _shared(nameless: Parse) -> tuple[Parse, list[int]]:
    """Its process, and the position that each word of that came from."""
    process = _straightened(nameless)
    return process, list(map(int, process.words))


def _straightened(parse: Parse) -> Parse:
    if has_dependencies(parse):
        return tree(parse.tokens, parse.analysis)
    if any(box.kind == "bubble" for box in parse.boxes):
        raise FunctorialError(f"{parse!r} has a bubble, so it cannot be read as a process")
    legs = _Legs(parse)
    holds_sentences = any(part.cod != WIRE for _, part in _parts(parse))
    if not holds_sentences and legs.is_process():
        return parse
    return _Straightening(legs).finish()


def _has_heads(parse: Parse) -> bool:
    return parse.analysis.heads is not None or bool(_parts(parse))


def _kept_analysis(parse: Parse) -> Analysis:
    """What still holds of a diagram's analysis once its boxes have moved."""
    return Analysis(language=parse.language) if parse.analysis.parts else parse.analysis


def _parts(parse: Parse) -> list[tuple[int, Parse]]:
    """The parses with heads that a diagram was composed of, after the positions of their boxes."""
    return [(i, part) for i, part in parse.analysis.parts if part.analysis.heads is not None]


class _Legs:
    """A diagram's legs, and its *tail*: the boxes at its end that are a process already."""

    def __init__(self, parse: Parse) -> None:
        self.parse, self.partners, self.firsts = parse, parse.partners, parse.first_legs
        self.owners = [i for i, box in enumerate(parse.boxes) for _ in box.legs]
        self.is_input = [n < len(b.dom.atoms) for b in parse.boxes for n in range(len(b.legs))]

    def inputs(self, box: int) -> range:
        return range(self.firsts[box], self.firsts[box] + len(self.parse.boxes[box].dom.atoms))

    def outputs(self, box: int) -> range:
        return range(self.inputs(box).stop, self.firsts[box + 1])

    def tail(self, eligible: Sequence[bool]) -> list[int]:
        """The eligible boxes from which all wires run straight down to the outputs, last first."""
        unsettled = [len(box.cod.atoms) for box in self.parse.boxes]
        for leg in self.parse.outputs:
            unsettled[self.owners[leg]] -= not self.is_input[leg]
        ready = [box for box, count in enumerate(unsettled) if not count]
        inputs, tail = set(self.parse.inputs), []
        for box in ready:
            feeds = [self.partners.get(leg) for leg in self.inputs(box) if leg not in inputs]
            sources = [leg for leg in feeds if leg is not None and not self.is_input[leg]]
            if eligible[box] and len(sources) == len(feeds):
                tail.append(box)
                for leg in sources:
                    unsettled[self.owners[leg]] -= 1
                    if not unsettled[self.owners[leg]]:
                        ready.append(self.owners[leg])
        return tail

    def is_process(self) -> bool:
        eligible = [
            len(box.cod.atoms) == 1 if box.kind == "word" else box.kind in ("box", "spider")
            for box in self.parse.boxes
        ]
        return len(self.tail(eligible)) == len(eligible)


class _Straightening:
    """The process of a diagram with cups. Its tail is kept, and the rest falls into connected
    pieces. Each becomes a tree, whose value is copied to the wires that leave the piece."""

    def __init__(self, legs: _Legs) -> None:
        self.legs, self.parse, self.wiring = legs, legs.parse, Wiring()
        self.parts = (
            dict(_parts(self.parse)) if self.parse.analysis.heads is None else {0: self.parse}
        )
        eligible = [b.kind in ("box", "spider") and bool(b.dom and b.cod) for b in self.parse.boxes]
        for first, part in self.parts.items():
            eligible[first : first + len(part.boxes)] = [False] * len(part.boxes)
        self.tail = legs.tail(eligible)[::-1]
        wires = [self.wiring.wire(WIRE.atoms[0]) for _ in self.parse.inputs]
        self.inputs = [top for top, _ in wires]
        self.arriving = {leg: end for leg, (_, end) in zip(self.parse.inputs, wires, strict=True)}
        """The new end that comes to each old leg that is an open input."""
        self.leaving: dict[int, int] = {}
        """The new end that stands for each old leg that leaves a piece or a box of the tail."""

    def finish(self) -> Parse:
        legs, parse = self.legs, self.parse
        fed = [legs.partners.get(leg) for box in self.tail for leg in legs.inputs(box)]
        exits = {*parse.outputs, *(leg for leg in fed if leg is not None)}
        for piece in self._pieces(sorted(exits)):
            own = [leg for box in sorted(piece) for leg in self._all(box) if leg in exits]
            ends = [add_tree(self.wiring, *self._plant(piece))]
            if len(own) != 1:
                ends = self.wiring.add(Box("", _wires(len(own)), WIRE, "spider"), ends)
            self.leaving.update(zip(own, ends, strict=True))
        for box in self.tail:
            inputs = [
                self.arriving[leg] if leg in self.arriving else self.leaving[legs.partners[leg]]
                for leg in legs.inputs(box)
            ]
            below = legs.outputs(box)
            retyped = parse.boxes[box]._replace(dom=_wires(len(inputs)), cod=_wires(len(below)))
            self.leaving.update(zip(below, self.wiring.add(retyped, inputs), strict=True))
        outputs = [self.leaving[leg] for leg in parse.outputs]
        dom, cod = _wires(len(self.inputs)), _wires(len(outputs))
        return self.wiring.finish(outputs, cod, self.inputs, dom, _kept_analysis(parse))

    def _all(self, box: int) -> range:
        return range(self.legs.firsts[box], self.legs.firsts[box + 1])

    def _pieces(self, exits: Sequence[int]) -> list[dict[int, int | None]]:
        """For each piece, its boxes from the root outwards, each with its leg to the root."""
        legs, pieces = self.legs, []
        seen = set(self.tail)
        for root in [*(legs.owners[leg] for leg in exits), *range(len(self.parse.boxes))]:
            if root in seen:
                continue
            piece: dict[int, int | None] = {root: None}
            seen.add(root)
            queue = [root]
            for box in queue:
                for leg in self._all(box):
                    other = legs.partners.get(leg)
                    if other is not None and legs.owners[other] not in seen:
                        seen.add(legs.owners[other])
                        queue.append(legs.owners[other])
                        piece[legs.owners[other]] = other
            pieces.append(piece)
        return sorted(pieces, key=min)

    def _plant(
        self, piece: dict[int, int | None]
    ) -> tuple[list[int], Sequence[int], Sequence[str]]:
        """Add the leaves of a piece. Returns their ends, heads and relations."""
        part = self.parts.get(min(piece))
        if part is not None and len(part.boxes) == len(piece) and not part.dom:
            leaves = [self.wiring.add(Box.word(token, WIRE))[0] for token in part.tokens]
            return leaves, part.heads, relations_of(part.analysis)
        leaves, numbers = [], {}  # numbers count the leaves from 1, as heads do
        for i in sorted(piece):
            if (box := self.parse.boxes[i]).kind != "spider":
                is_word = box.kind == "word"
                leaves += self.wiring.add(Box(box.name, WIRE, UNIT, "word" if is_word else "box"))
                numbers[i] = len(leaves)
        heads, relations = [0] * len(leaves), ["root"] * len(leaves)
        for i, leg in piece.items():
            head = 0 if leg is None else numbers[self.legs.owners[self.legs.partners[leg]]]
            if i not in numbers:  # a spider hands its dependents on to its own head
                numbers[i] = head
            elif leg is not None:
                heads[numbers[i] - 1] = head
                relations[numbers[i] - 1] = self.parse.boxes[i].legs[leg - self._all(i).start].name
        for leg, end in self.arriving.items():
            if self.legs.owners[leg] in piece:
                leaves.append(end)
                heads.append(numbers[self.legs.owners[leg]])
                relations.append("input")
        return leaves, heads, relations


def _wires(count: int) -> Type:
    return Type("w " * count)
