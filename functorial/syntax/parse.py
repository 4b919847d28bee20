"""A parse: boxes and their wiring, as immutable plain data.

>>> p = Parse(["cats", "eat", "fish"], ["n", "n.r s n.l", "n"], [(0, 1), (3, 4)])
>>> p.cod, p.outputs
('s', (2,))
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from copy import copy
from itertools import accumulate, chain
from operator import index
from typing import TYPE_CHECKING, Self, TypeAlias

from functorial.errors import FunctorialError, brief
from functorial.syntax.analysis import UNANALYSED, Analysed, Analysis, composed, language_of
from functorial.syntax.box import COERCE, HOLE, MERGE, Box
from functorial.syntax.languages import UNDETERMINED
from functorial.syntax.types import SENTENCE, UNIT, Type

if TYPE_CHECKING:
    import discopy
    import lambeq
    import nltk
    from torch import Tensor

    from functorial.syntax.drawing import Drawing
    from functorial.syntax.drawing import Span as Shaded

Diagram: TypeAlias = """(
    Parse | discopy.monoidal.Diagram | lambeq.backend.Diagram | lambeq.CCGTree | nltk.Tree
    | Mapping[str, object]
)"""
"""Anything that `as_parse` takes, beside a tree written as a string."""


class Parse(Analysed):
    """A diagram. Legs are numbered from left to right, box after box.

    Each leg is in one of the ``cups``, which join any two legs and may cross, or it is open:
    one of the ``inputs``, of type ``dom``, or of the ``outputs``, of type ``cod``.
    The constructor takes the common case, a row of words; `Wiring` builds any other.
    Asking for tags or trees that its grammar does not give is an error.
    """

    __slots__ = ("__weakref__", "_hash", "boxes", "cod", "dom", "ends")
    boxes: tuple[Box, ...]
    ends: tuple[int, ...]
    """Every leg once: the inputs, the outputs, then the two ends of each cup."""
    dom: Type
    cod: Type
    _hash: int

    def __new__(
        cls, words: Sequence[str], types: Sequence[str], cups: Iterable[Sequence[int]] = ()
    ) -> Parse:
        try:
            if isinstance(words, str) or isinstance(types, str) or len(words) != len(types):
                raise TypeError
            boxes, cups = tuple(map(Box.word, words, types)), list(cups)
        except TypeError:
            given = ", ".join(map(brief, (words, types, cups)))
            raise FunctorialError(f"give words, a type for each, and cups; got {given}") from None
        atoms = [atom for box in boxes for atom in box.cod.atoms]
        free = dict(enumerate(atoms))
        joined: list[int] = []
        for cup in cups:
            try:
                i, j = sorted(map(index, cup))
                left, right = free.pop(i), free.pop(j)
            except (KeyError, TypeError, ValueError):
                raise FunctorialError(
                    f"the cup {brief(cup)} must join two of the wires 0 to {len(atoms) - 1} of "
                    f"{brief(' '.join(words))} that no other cup takes"
                ) from None
            if left.name != right.name or abs(left.z - right.z) != 1:
                raise FunctorialError(
                    f"the cup {(i, j)} of {brief(' '.join(words))} joins {left} and {right}, "
                    "which are not adjoint"
                )
            joined += i, j
        return cls.unchecked(boxes, (*free, *joined), UNIT, Type.of(free.values()))

    @classmethod
    def unchecked(
        cls,
        boxes: tuple[Box, ...],
        ends: tuple[int, ...],
        dom: Type,
        cod: Type,
        analysis: Analysis = UNANALYSED,
    ) -> Self:
        """A parse from its fields, for code whose wiring is right by construction."""
        self, put = object.__new__(cls), object.__setattr__
        put(self, "boxes", boxes)
        put(self, "ends", ends)
        put(self, "dom", dom)
        put(self, "cod", cod)
        put(self, "analysis", analysis)
        put(self, "_hash", hash((boxes, ends)))
        return self

    @staticmethod
    def from_dependencies(
        words: Iterable[str],
        heads: Iterable[int],
        relations: Iterable[str],
        tags: Iterable[str] | None = None,
        language: str = UNDETERMINED,
    ) -> Parse:
        """The parse of a Universal Dependencies tree, in any word order, projective or not.

        Heads count words from 1, with 0 for the root, and tags are UPOS, as in CoNLL-U.
        English word vectors serve the parse only if its ``language`` is "en".

        >>> p = Parse.from_dependencies(["猫", "魚", "食べる"], [3, 3, 0], ["nsubj", "obj", "root"])
        >>> p.types
        ('n', 'n', 'n.r n.r s')
        """
        from functorial.syntax.dependencies.document import from_dependencies

        return from_dependencies(words, heads, relations, tags, language)

    @property
    def words(self) -> tuple[str, ...]:
        return tuple([box.name for box in self.boxes if box.kind == "word"])

    @property
    def types(self) -> tuple[Type, ...]:
        return tuple(box.cod for box in self.boxes if box.kind == "word")

    @property
    def inputs(self) -> tuple[int, ...]:
        return self.ends[: len(self.dom.atoms)]

    @property
    def outputs(self) -> tuple[int, ...]:
        return self.ends[len(self.dom.atoms) :][: len(self.cod.atoms)]

    @property
    def cups(self) -> tuple[tuple[int, int], ...]:
        joined = self.ends[len(self.dom.atoms) + len(self.cod.atoms) :]
        return tuple(zip(joined[::2], joined[1::2], strict=True))

    @property
    def partners(self) -> dict[int, int]:
        """For each leg in a cup, the leg at its other end."""
        return {this: that for cup in self.cups for this, that in (cup, cup[::-1])}

    @property
    def first_legs(self) -> list[int]:
        """The number of each box's first leg, and then the number of legs."""
        return list(accumulate((len(box.legs) for box in self.boxes), initial=0))

    @property
    def diagram(self) -> discopy.grammar.pregroup.Diagram:
        """The same diagram in ``discopy.grammar.pregroup``."""
        from functorial.syntax.export import to_discopy

        return to_discopy(self)

    @property
    def process(self) -> Parse:
        """The same sentence with no cups. See `functorial.syntax.process`."""
        from functorial.syntax.straightening import process_of

        return process_of(self)

    def analysed(self, analysis: Analysis) -> Parse:
        """The same diagram, with what its grammar found."""
        return Parse.unchecked(self.boxes, self.ends, self.dom, self.cod, analysis)

    def weighted(self, weight: float, others: Sequence[Parse] = ()) -> Parse:
        """The same parse as one reading of its text, with its probability and the other ones."""
        analysis = copy(self.analysis)  # which may be of a subclass, with its own constructor
        vars(analysis).update(weight=weight, others=others)
        return self.analysed(analysis)

    def alignment(self) -> list[int | None]:
        """For each token, the position of its box, or None if the diagram dropped it."""
        waiting = [i for i, box in enumerate(self.boxes) if box.kind == "word"]
        if len(waiting) == len(self.tokens):
            return [*waiting]
        waiting.reverse()
        return [
            waiting.pop() if waiting and self.boxes[waiting[-1]].name == token else None
            for token in self.tokens
        ]

    def worded(self, words: Iterable[str], analysis: Analysis | None = None) -> Parse:
        """The same diagram with these words, in turn, in place of its own."""
        names, word = iter(words), Box.word
        boxes = [word(next(names), box.cod) if box.kind == "word" else box for box in self.boxes]
        analysis = analysis or language_of(self)
        return Parse.unchecked(tuple(boxes), self.ends, self.dom, self.cod, analysis)

    def replaced(self, position: int, word: str) -> Parse:
        """The same diagram, tags and trees, with another name on the box at ``position``."""
        boxes, tokens = list(self.boxes), self.analysis.tokens
        boxes[position] = boxes[position]._replace(name=word)
        if tokens is not None:
            pairs = zip(tokens, self.alignment(), strict=True)
            tokens = tuple([word if i == position else token for token, i in pairs])
        found = self.analysis
        analysis = Analysis(
            tokens,
            tags=found.tags,
            heads=found.heads,
            relations=found.relations,
            constituents=found.constituents,
            language=found.language,
        )
        return Parse.unchecked(tuple(boxes), self.ends, self.dom, self.cod, analysis)

    def opened(self, position: int) -> Parse:
        """The context of the word at ``position``: a further output, ``row``, takes its tensor."""
        boxes = list(self.boxes)
        boxes[position] = Box(HOLE, boxes[position].cod @ "row", kind="context")
        new = sum(len(box.legs) for box in self.boxes[: position + 1])
        ends = [leg + (leg >= new) for leg in self.ends]
        ends.insert(len(self.inputs + self.outputs), new)
        cod = self.cod @ "row"
        return Parse.unchecked(tuple(boxes), tuple(ends), self.dom, cod, language_of(self))

    @property
    def is_bubble(self) -> bool:
        """Whether the diagram is one bubble and nothing else."""
        alone = len(self.boxes) == 1 and self.boxes[0].kind == "bubble"
        return alone and self.inputs + self.outputs == tuple(range(len(self.ends)))

    @staticmethod
    def of(box: Box) -> Parse:
        """The diagram of a single box."""
        return Parse.unchecked((box,), tuple(range(len(box.legs))), box.dom, box.cod)

    def __matmul__(self, other: Diagram) -> Parse:
        """Two diagrams side by side. The second may be DisCoPy's or lambeq's."""
        other, inputs, outputs, joined = self._beside(other)
        ends = (*self.inputs, *inputs, *self.outputs, *outputs, *joined)
        dom, cod = self.dom @ other.dom, self.cod @ other.cod
        return Parse.unchecked(self.boxes + other.boxes, ends, dom, cod, composed(self, other))

    def __rshift__(self, other: Diagram) -> Parse:
        """This diagram with its outputs plugged into the other's inputs."""
        other, inputs, outputs, joined = self._beside(other)
        if other.dom != self.cod:
            raise FunctorialError(
                f"{self!r} ends in {self.cod!r}, but {other!r} takes {other.dom!r}"
            )
        ends = (*self.inputs, *outputs, *joined, *chain(*zip(self.outputs, inputs, strict=True)))
        analysis = composed(self, other)
        return Parse.unchecked(self.boxes + other.boxes, ends, self.dom, other.cod, analysis)

    def _beside(self, other: Diagram) -> tuple[Parse, list[int], list[int], list[int]]:
        """The other as a parse, its inputs and outputs numbered after this one's legs, and the
        ends of both diagrams' cups."""
        from functorial.syntax.imports import as_parse

        other = as_parse(other)
        inputs, outputs, joined = (
            [len(self.ends) + leg for leg in legs]
            for legs in (other.inputs, other.outputs, chain(*other.cups))
        )
        return other, inputs, outputs, [*chain(*self.cups), *joined]

    def bubble(
        self, function: Callable[[Tensor], Tensor], name: str = "", cod: str | None = None
    ) -> Parse:
        """This diagram inside a bubble, whose value is a torch function of its own.

        The bubble has the same type, or ends in ``cod`` if the function changes the shape.
        """
        name = name or getattr(function, "__name__", type(function).__name__)
        box = Box(
            name, self.cod if cod is None else Type(cod), self.dom, "bubble", (self, function)
        )
        return Parse.of(box).analysed(language_of(self))

    def coerced(self, cod: str = SENTENCE) -> Parse:
        """This parse if it ends in ``cod``, and otherwise followed by a coercion box."""
        if self.cod == cod:
            return self
        return (self >> Parse.of(Box(COERCE, Type(cod), self.cod, "box"))).analysed(self.analysis)

    @staticmethod
    def merged(parses: Sequence[Parse]) -> Parse:
        """A document: its sentences, joined from the left by merge boxes ``s s -> s``.

        The empty document is the spider with one output, the unit for copying.
        """
        if not parses:
            return Parse.unchecked((Box.spider((), SENTENCE.atoms),), (0,), UNIT, SENTENCE)
        boxes: list[Box] = []
        joined: list[int] = []
        tops, legs = [], 0
        for parse in map(Parse.coerced, parses):
            if parse.dom:
                raise FunctorialError(f"{parse!r} has inputs, so it is not a sentence to merge")
            boxes += parse.boxes
            top, *rest = (legs + leg for leg in parse.ends)
            tops.append(top)
            joined += rest
            legs += len(parse.ends)
        output = tops[0]
        for top in tops[1:]:
            boxes.append(Box(MERGE, SENTENCE, SENTENCE @ SENTENCE, "box"))
            joined += output, legs, top, legs + 1
            output, legs = legs + 2, legs + 3
        analysis = language_of(*parses)
        return Parse.unchecked(tuple(boxes), (output, *joined), UNIT, SENTENCE, analysis)

    def _key(self) -> tuple[object, ...]:
        return self.boxes, self.ends, self.dom, self.cod

    def __eq__(self, other: object) -> bool:
        return self is other or (isinstance(other, Parse) and self._key() == other._key())

    def __hash__(self) -> int:
        return self._hash

    def __reduce__(self) -> tuple[object, ...]:
        return Parse.unchecked, (*self._key(), self.analysis)

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError("a Parse cannot be changed")

    def __repr__(self) -> str:
        return f"<Parse {brief(' '.join(self.words))}: {Box('', self.cod, self.dom).signature}>"

    def draw(
        self, weights: Iterable[float] | None = None, spans: Iterable[Shaded] | None = None
    ) -> Drawing:
        """A picture, with ``save`` for SVG, PNG or TikZ. See `functorial.syntax.drawing.draw`."""
        from functorial.syntax.drawing import draw

        return draw(self, weights, spans)

    def _repr_svg_(self) -> str:
        return self.draw().svg
