"""Building a parse box by box, with caps straightened out on the way.

>>> from functorial.syntax import Box, Type
>>> wiring = Wiring()
>>> noun, verb = wiring.add(Box.word("cats", "n")), wiring.add(Box.word("nap", "n.r s"))
>>> wiring.join(noun, verb[:1])
>>> wiring.finish(verb[1:], Type("s"))
<Parse 'cats nap': s>
"""

from collections.abc import Iterable, Sequence
from itertools import count

from functorial.syntax.analysis import UNANALYSED, Analysis
from functorial.syntax.box import Box
from functorial.syntax.parse import Parse
from functorial.syntax.types import UNIT, Atom, Type


class Wiring:
    """A parse under construction. An *end* is a leg's number, or negative for a bare wire's."""

    def __init__(self) -> None:
        self.boxes: list[Box] = []
        self._legs = 0
        self._partner: dict[int, int] = {}
        self._bare: list[tuple[int, int, Box]] = []
        self._fresh = count(-1, -1)

    def add(self, box: Box, inputs: Sequence[int] = ()) -> list[int]:
        """Add a box, plug these ends into its first legs, and return its other legs."""
        first = self._legs
        self.boxes.append(box)
        self._legs += len(box.dom.atoms) + len(box.cod.atoms)
        if inputs:
            self.join(inputs, range(first, first + len(inputs)))
        return list(range(first + len(inputs), self._legs))

    def cup(self, this: int, that: int) -> None:
        """Join two ends."""
        self._partner[this], self._partner[that] = that, this

    def join(self, these: Iterable[int], those: Iterable[int]) -> None:
        """Join each of these ends to the one at the same place among those."""
        for this, that in zip(these, those, strict=True):
            self.cup(this, that)

    def wire(self, atom: Atom) -> tuple[int, int]:
        """The top and the bottom of a straight wire."""
        return self._bare_wire(Box.spider([atom], [atom]))

    def cap(self, left: Atom, right: Atom) -> tuple[int, int]:
        """The two ends of a cap."""
        return self._bare_wire(Box.spider([], [left, right]))

    def _bare_wire(self, spider: Box) -> tuple[int, int]:
        ends = next(self._fresh), next(self._fresh)
        self._bare.append((*ends, spider))
        return ends

    def finish(
        self,
        outputs: Sequence[int],
        cod: Type,
        inputs: Sequence[int] = (),
        dom: Type = UNIT,
        analysis: Analysis = UNANALYSED,
    ) -> Parse:
        """The parse that leaves these ends open."""
        partner = self._partner
        boundary = [next(self._fresh) for _ in (*inputs, *outputs)]
        self.join((*inputs, *outputs), boundary)
        outside = set(boundary)
        for left, right, spider in self._bare:
            this, that = partner.pop(left), partner.pop(right)
            if this == right:  # a loop
                legs = self.add(spider)
                self.join(legs[:1], legs[1:])
            elif this in outside and that in outside:  # no box to hold on to
                self.add(spider, [this, that])
            else:
                self.cup(this, that)
        ends = [partner[end] for end in boundary]
        for leg in range(self._legs):
            if leg < partner[leg]:
                ends += leg, partner[leg]
        return Parse.unchecked(tuple(self.boxes), tuple(ends), dom, cod, analysis)
