"""Phrasing as a rewrite: from any diagram to a row of words, with a phrase box under each phrase.

It keeps the tensor product, since each factor of a diagram is phrased by its own tree.

>>> from functorial import Grammar
>>> p, q = Grammar.load("english").parse_all(["The cat sat on the mat", "Dogs bark"])
>>> phrased = Phrasing("b2t")
>>> phrased(p).cod, phrased.phrases(p @ q) == phrased.phrases(p) + phrased.phrases(q)
('w w w', True)
"""

from collections.abc import Callable, Collection, Iterator, Sequence
from functools import lru_cache
from itertools import pairwise, repeat

from functorial.errors import FunctorialError, brief, check_choice
from functorial.phrase.phrasing import PHRASINGS
from functorial.phrase.words import stop_list
from functorial.syntax import HOLE, Analysis, Box, Parse, Type
from functorial.syntax.analysis import UNANALYSED
from functorial.syntax.constituents import spans_of
from functorial.syntax.types import UNIT
from functorial.syntax.wiring import Wiring

WIRE, PHRASE = "w", "phrase"
SHARED_UP_TO = 50  # words; a lexicon's or a reader's short texts have few structures
Rule = str | Callable[[Parse], Sequence[Sequence[str]]]
"""The name of a phrasing, or a function from a parse to lists of its tokens."""
Groups = list[list[int]]
"""The positions of the tokens in each phrase."""


class Phrasing:
    """The rewrite that cuts a text by a rule, and drops its stop words."""

    def __init__(self, rule: Rule = "b2t", stop_words: bool | Collection[str] = False) -> None:
        if not callable(rule):
            check_choice("phrasing", rule, PHRASINGS)
        self.rule, self.stop_words = rule, stop_list(stop_words)

    def __call__(self, parse: Parse) -> Parse:
        """The words and phrase boxes, on wires of type ``w``."""
        wiring, outputs = Wiring(), []
        rows = [
            [wiring.add(Box.word(word, WIRE))[0] for word in own] for own in self.phrases(parse)
        ]
        for row in rows:
            outputs += wiring.add(Box(PHRASE, Type(WIRE), Type(f"{WIRE} " * len(row)), "box"), row)
        diagram = wiring.finish(outputs, Type(f"{WIRE} " * len(rows)))
        return diagram.analysed(Analysis(language=parse.language))

    def phrases(self, parse: Parse) -> list[list[str]]:
        """The tokens of each phrase."""
        tokens = tokens_of(parse)
        return [[tokens[i] for i in group] for group in self.groups(parse)]

    def groups(self, parse: Parse) -> Groups:
        """The same by their positions in `tokens_of`. A hole is a phrase of its own."""
        if parse.dom:
            raise FunctorialError(f"{parse!r} has inputs, so it is not a sequence of vectors")
        groups, before = [], 0
        for factor in factors(parse):
            tokens = factor.tokens
            own = sums(factor) if is_phrased(factor) else self._cut(factor, tokens)
            groups += [[before + i for i in group] for group in own] if before else own
            before += len(tokens)
        return groups

    def _cut(self, parse: Parse, tokens: Sequence[str]) -> Groups:
        cuts = {0, *self._starts(parse), len(tokens)}
        if HOLE in tokens:
            cuts |= {i + side for i, token in enumerate(tokens) if token == HOLE for side in (0, 1)}
        groups = [list(range(start, stop)) for start, stop in pairwise(sorted(cuts))]
        if not self.stop_words:
            return groups
        kept = [token == HOLE or token.lower() not in self.stop_words for token in tokens]
        shortened = [[i for i in group if kept[i]] for group in groups]
        return [group for group in shortened if group]

    def _starts(self, parse: Parse) -> list[int]:
        """The first token of each phrase."""
        if callable(self.rule):
            return _by_function(parse, self.rule)
        if (spans := parse.analysis.constituents) is not None:
            return PHRASINGS[self.rule](spans, len(parse.tokens))
        words = [i for i, position in enumerate(parse.alignment()) if position is not None]
        find = _by_structure if len(words) <= SHARED_UP_TO else _by_structure.__wrapped__
        blank = parse.worded(repeat(""), UNANALYSED)
        return [words[start] for start in find(blank, self.rule)[1:]]


@lru_cache(maxsize=1 << 10)
def _by_structure(blank: Parse, rule: str) -> list[int]:
    return PHRASINGS[rule](spans_of(blank), len(blank.words))


def _by_function(parse: Parse, rule: Callable[[Parse], Sequence[Sequence[str]]]) -> list[int]:
    starts: list[int] = []
    tokens: list[str] = []
    for phrase in rule(parse):
        starts.append(len(tokens))
        tokens += phrase
    if tokens != list(parse.tokens):
        raise FunctorialError(
            f"a phrasing returns lists of tokens that add up to the text, but for {parse!r} they "
            f"add up to {brief(tokens)}"
        )
    return starts


def is_phrased(parse: Parse) -> bool:
    """Whether a diagram is already made of words and phrase boxes, on wires of type ``w``."""
    return all(leg.name == WIRE for box in parse.boxes for leg in box.legs)


def sums(parse: Parse) -> Groups:
    """What reaches each output of a phrased diagram. The inputs are numbered after the words."""
    partner = parse.partners
    inputs = {leg: [len(parse.words) + i] for i, leg in enumerate(parse.inputs)}
    reaching: dict[int, list[int]] = {}
    words = 0
    for box, (first, stop) in zip(parse.boxes, pairwise(parse.first_legs), strict=True):
        *entering, leaving = range(first, max(stop, first + 1))
        sources = [inputs.get(leg) or reaching.pop(partner.get(leg, -1), None) for leg in entering]
        if len(box.cod.atoms) != 1 or None in sources or box.kind in ("bubble", "conjugate"):
            raise FunctorialError(f"{box} is neither a word nor a sum of earlier wires")
        reaching[leaving] = [i for source in sources for i in source or ()]
        if box.kind == "word":
            reaching[leaving], words = [words], words + 1
    return [reaching[leg] for leg in parse.outputs]


def tokens_of(parse: Parse) -> list[str]:
    """The tokens of a diagram's factors, with any that their grammars left out of it."""
    return [token for factor in factors(parse) for token in factor.tokens]


def factors(parse: Parse) -> list[Parse]:
    """The texts that stand side by side in a diagram, each with its own analysis."""
    analysis = parse.analysis
    alone = analysis.tokens is not None or (len(parse.cod.atoms) == 1 and not analysis.parts)
    if alone or is_phrased(parse):
        return [parse]
    found, done = [], 0
    for first, part in analysis.parts:
        found += [*_unconnected(parse, done, first), part]
        done = first + len(part.boxes)
    return [*found, *_unconnected(parse, done, len(parse.boxes))]


def _unconnected(parse: Parse, start: int, stop: int) -> Iterator[Parse]:
    """The boxes from ``start`` to ``stop``, cut wherever no wire joins them; those with words."""
    firsts, partner = parse.first_legs, parse.partners
    inside = range(firsts[start], firsts[stop])
    furthest = -1  # the last leg that the boxes so far are joined to
    for box in range(start, stop):
        reached = [partner.get(leg, -1) for leg in range(firsts[box], firsts[box + 1])]
        furthest = max([furthest, *(leg for leg in reached if leg in inside)])
        if furthest < firsts[box + 1]:
            legs = range(firsts[start], firsts[box + 1])
            piece = _piece(parse.boxes[start : box + 1], legs, partner)
            if piece.words:
                yield piece
            start = box + 1


def _piece(boxes: tuple[Box, ...], legs: range, partner: dict[int, int]) -> Parse:
    """Some boxes as a diagram, in which the legs that lead out of them are open."""
    atoms = [atom for box in boxes for atom in box.legs]
    left_open: list[int] = []
    joined: list[int] = []
    for leg in legs:
        if partner.get(leg, -1) not in legs:
            left_open.append(leg - legs.start)
        elif leg < partner[leg]:
            joined += leg - legs.start, partner[leg] - legs.start
    cod = Type.of(atoms[leg] for leg in left_open)
    return Parse.unchecked(boxes, (*left_open, *joined), UNIT, cod)
