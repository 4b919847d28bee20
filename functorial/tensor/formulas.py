"""A diagram's value as a formula in its words' entries."""

from collections import Counter
from itertools import islice, pairwise

import sympy

from functorial.core import Arrows
from functorial.errors import FunctorialError
from functorial.syntax import Box, Parse


def formula(parse: Parse, arrows: Arrows) -> sympy.Expr:
    """A sum over an index for each cup. The free indices are those of the open wires."""
    arrows.check_types(parse.boxes)
    wires = [wire for box in parse.boxes for wire in arrows.wires(box)]
    compound = any(len(wire) > 1 for wire in wires)
    if compound or any(box.kind not in ("word", "box", "spider") for box in parse.boxes):
        raise FunctorialError("a formula has no compound dimensions, daggers, bubbles or contexts")
    sizes = [size for box in parse.boxes for size in arrows.shape(box)]
    indices = {leg: sympy.Symbol(f"i{n}") for n, leg in enumerate(parse.inputs + parse.outputs)}
    limits = []
    for number, (this, that) in enumerate(parse.cups):
        indices[this] = indices[that] = sympy.Symbol(f"k{number}")
        limits.append((indices[this], 0, sizes[this] - 1))

    namesakes = Counter(box.name for box in set(parse.boxes))
    legs = (indices[leg] for leg in range(len(sizes)))
    entries = [
        _entry(box, list(islice(legs, len(box.legs))), with_type=namesakes[box.name] > 1)
        for box in parse.boxes
    ]
    return sympy.Sum(sympy.Mul(*entries), *limits) if limits else sympy.Mul(*entries)


def _entry(box: Box, indices: list[sympy.Symbol], with_type: bool) -> sympy.Expr:
    if box.kind == "spider":
        return sympy.Mul(*(sympy.KroneckerDelta(*pair) for pair in pairwise(indices)))
    name = sympy.Symbol(f"{box.name}:{box.signature}" if with_type else box.name)
    return sympy.IndexedBase(name)[*indices] if indices else name
