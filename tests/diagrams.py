"""Random diagrams for property tests, and a plain einsum to evaluate them with."""

import zlib
from math import prod

import numpy as np
from discopy.grammar.pregroup import Box, Cap, Cup, Diagram, Spider, Swap, Ty, Word
from hypothesis import strategies as st

from functorial import Parse

n, s, p = Ty("n"), Ty("s"), Ty("p")
ATOMS = [n, n.l, n.r, s, s.r, s.l, p]
TEXTS = [
    "The film is not good.",
    "Cats that chase mice sleep all day",
    "Dull. Very dull. I left early, and so did she.",
    "Wow",
    "",
]


def types(least=0, most=3):
    return st.lists(st.sampled_from(ATOMS), min_size=least, max_size=most).map(
        lambda atoms: Ty().tensor(*atoms)
    )


@st.composite
def diagrams(draw, dom=None, width=5, spiders=True):
    """DisCoPy diagrams of words, boxes with inputs, cups, caps, swaps and spiders."""
    diagram = Diagram.id(draw(types(most=2)) if dom is None else dom)
    for i in range(draw(st.integers(0, 9))):
        cod = diagram.cod
        at = draw(st.integers(0, len(cod)))
        one, two = cod[at : at + 1], cod[at : at + 2]
        room = min(3, width - len(cod))
        options = [Box(f"f{i}", two, draw(types(most=len(two))))] if two else []
        if room >= 1:
            options.append(Word(f"w{i}", draw(types(1, room))))
        if room >= 2:
            atom = draw(st.sampled_from(ATOMS))
            options.append(Cap(atom, atom.l))
        if one and spiders:
            legs = 2 if two == one @ one else 1
            options.append(Spider(legs, draw(st.integers(0, 1 + min(room, 1))), one))
        if len(two) == 2:
            options.append(Swap(two[:1], two[1:]))
            if two[:1].r == two[1:]:
                options = [Cup(two[:1], two[1:])] * 4 + options
        if options:
            box = draw(st.sampled_from(options))
            diagram >>= cod[:at] @ box @ cod[at + len(box.dom) :]
    return diagram


@st.composite
def sentences(draw, most=6):
    """Parses of type s, grown by splitting a word into two that one or two cups join."""
    words = [[("s", 0, None)]]  # each wire: its basic type, its adjoint, the name of its cup
    for i in range(draw(st.integers(0, most - 1))):
        at = draw(st.integers(0, len(words) - 1))
        word = words[at]
        cut = draw(st.integers(max(0, len(word) - 2), min(2, len(word))))
        most_cups = max(1, min(2, 4 - max(cut, len(word) - cut)))
        names = draw(st.lists(st.sampled_from("ns"), min_size=1, max_size=most_cups))
        z = draw(st.sampled_from([0, -1]))
        left = [(name, z, (i, k)) for k, name in enumerate(names)]
        right = [(name, z + 1, cup) for name, _, cup in reversed(left)]
        words[at : at + 1] = word[:cut] + left, right + word[cut:]
    cups = {}
    for position, (_, _, cup) in enumerate(wire for word in words for wire in word):
        cups.setdefault(cup, []).append(position)
    return Parse(
        [f"w{draw(st.integers(0, 4))}" for _ in words],
        [" ".join(name + ".l" * -z + ".r" * z for name, z, _ in word) for word in words],
        [pair for cup, pair in cups.items() if cup is not None],
    )


def chain(length):
    """A noun under many adjectives, and a verb."""
    words = [f"very{i % 7}" for i in range(length - 2)] + ["otters", "swim"]
    cups = [(2 * i + 1, 2 * i + 2) for i in range(length - 2)] + [(0, 2 * length - 3)]
    return Parse(words, ["n n.l"] * (length - 2) + ["n", "n.r s"], cups)


def noise(name, shape, complex_=False):
    """Random numbers that depend on the name alone."""
    random = np.random.default_rng(zlib.crc32(name.encode()))
    values = random.normal(size=prod(shape))
    return (values + 1j * random.normal(size=prod(shape)) if complex_ else values).reshape(shape)


def einsum_arguments(parse, tensor_of):
    """What numpy's or torch's einsum needs to evaluate a parse made of words alone."""
    label = {leg: i for i, cup in enumerate([*parse.cups, *zip(parse.outputs)]) for leg in cup}
    arguments, first = [], 0
    for box in parse.boxes:
        arguments += tensor_of(box), [label[first + i] for i in range(len(box.legs))]
        first += len(box.legs)
    return [*arguments, [label[leg] for leg in parse.outputs]]
