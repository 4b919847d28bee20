"""The neural functor."""

import math
from collections.abc import Callable, Mapping, Sequence
from copy import deepcopy
from dataclasses import replace
from functools import partial
from itertools import filterfalse
from typing import Self

import torch
from torch import Tensor, nn

from functorial.core import Functor, Hints, Meanings, Recipe, noise, ragged
from functorial.core.diagrams import Diagrams
from functorial.core.edits import Edits
from functorial.core.embedding import Embedding
from functorial.core.functor import as_batch
from functorial.core.randomness import seeded
from functorial.core.vectors import Source, as_setting
from functorial.errors import FunctorialError, brief, check_choice, check_count
from functorial.neural.boxes import Boxes, Map
from functorial.neural.cell import Cell
from functorial.neural.circuits import is_story
from functorial.neural.holes import NeuralFiller
from functorial.neural.meanings import EditedMeanings, NeuralMeanings, text_keys
from functorial.neural.stories import Stories, StoryMeanings, Words
from functorial.phrase.meanings import MeaningSource, TokenMeanings
from functorial.process import Graph, Schedule
from functorial.process.edits import above
from functorial.saved import saved
from functorial.syntax import HOLE, Box, Parse
from functorial.syntax.box import BLANK
from functorial.syntax.process import WIRE, has_dependencies

TEXTS = Recipe(
    epochs=8, least_steps=100, noise=0.2, dropout=0.3, anneal=True, linear=True, warm_up=50
)
WORD_DROPOUT = 1 / 3  # the chance of dropping a whole word, as a share of that for an entry
GATES = 4
PARSES_AT_ONCE = 4096  # while looking for new words


@saved("NeuralFunctor")
class NeuralFunctor(Functor):
    """A monoidal functor to smooth maps, with the Cartesian product as the tensor product.

    It reads a parse's `process`. A wire carries a vector, a word is one, and a box is a network.

    Args:
        dim: The size of the vector on each wire.
        ar: Your own modules or functions, by the name of a box ("left amod") or of a relation
            ("amod"), or under "*" for every other box ``w w -> w``. Each takes a [boxes, dim]
            tensor for each input, the head first, and returns one for each output.
        vectors: Pretrained vectors (see `Vectors.load`), or None to learn from scratch.
        meanings: More to add to each word: an `Encoder`, a fitted DisCoWord, another functor.
        hidden: The size of the hidden layer of the cell that the other boxes share.
        gates: How many gates that `Cell` has on each input: by default four, and at most ``dim``.
        update: Whether it also adds a vector of its own making. That helps on a large corpus.

    >>> from functorial import Grammar
    >>> p = Grammar.load("english").parse("The film is not good.")
    >>> F = NeuralFunctor(dim=8)
    >>> F(p).shape, F(p @ p).shape, F([p, p, p]).shape
    (torch.Size([1, 8]), torch.Size([2, 8]), torch.Size([3, 1, 8]))
    """

    hints = Hints(
        texts=TEXTS,
        few_texts=replace(TEXTS, least_steps=150, dropout=0.0, noise=0.0, warm_up=10),
        pairs=replace(TEXTS, batch_size=32, dropout=0.0, noise=0.0),  # a dropped word is a change
        holes=Recipe(epochs=10, batch_size=32, dropout=0.1),
        few_holes=Recipe(least_rate=0.01),
        wires=True,
        typed_holes=False,
        probe=True,
    )

    def __init__(
        self,
        dim: int = 128,
        ar: Mapping[str, Map] | None = None,
        *,
        vectors: Source | None = "english",
        meanings: MeaningSource | None = None,
        hidden: int = 32,
        gates: int | None = None,
        update: bool = False,
    ) -> None:
        self.dim, hidden = check_count("dim", dim), check_count("hidden", hidden)
        ar, vectors, meanings = _maps(ar), as_setting(vectors), deepcopy(meanings)
        cell = {"hidden": hidden, "gates": gates, "update": update}
        super().__init__(dim=dim, ar=ar, vectors=vectors, meanings=meanings, **cell)
        gates = math.gcd(self.dim, GATES) if gates is None else check_count("gates", gates)
        if self.dim % gates:
            raise FunctorialError(f"gates is {gates}; give a number that divides dim={dim}")
        check_choice("update", update, (True, False))
        spread = 0.1 if vectors is None else 0.0  # words must differ from the start
        self.embedding = Embedding(
            self.dim, spread, 0.005, vectors, 0.02, 0.3, drops_pretrained=True
        )
        self.embedding.table.settling, self.embedding.table.quiet = math.inf, True
        self.meanings = None if meanings is None else TokenMeanings(meanings, self.dim)
        with seeded(0):
            self.embedding.grow([HOLE])
            self.boxes = Boxes(Cell(self.dim, hidden, gates, update), ar or {})
            self.stories = Stories(self.dim)
        if meanings is not None:
            self.hints = replace(self.hints, masks_holes=True)

    def extend(self, parses: Diagrams) -> Self:
        batch = as_batch(parses)[0]
        if self.meanings is not None:
            self.meanings.extend(batch)
        return super().extend(batch)

    def _entries(self, parses: Sequence[Parse]) -> set[Box]:
        inside, outside = self.stories.parts(filter(is_story, parses))
        parses = [*inside, *filterfalse(is_story, parses)]
        words: set[str] = set()
        boxes: set[Box] = set()
        for start in range(0, len(parses), PARSES_AT_ONCE):
            graph = Graph.of(parses[start : start + PARSES_AT_ONCE])
            words.update(graph.words)
            boxes.update(box for box in graph.boxes if box.kind != "spider")
        # A box with no inputs, such as a sequence's start, is left to the cell's own biases.
        named = {box for box in boxes if box.dom}
        return outside | named | {Box(word.lower(), WIRE) for word in words - {HOLE, BLANK}}

    def grow(self, boxes: Sequence[Box]) -> None:
        self.embedding.grow(box.name for box in boxes if box.kind == "word")
        self.stories.grow(boxes)
        self.boxes.codes.grow(box for box in boxes if box.kind != "word")

    def forward(self, diagrams: Diagrams) -> Tensor | Callable[[Tensor], Tensor]:
        """[outputs, dim] for a diagram; for several with as many outputs, batch first.

        A diagram with open inputs gives a function, from [inputs, dim] to [outputs, dim].
        """
        parses, single = as_batch(diagrams)
        if single and parses[0].dom:
            return partial(self._apply_to, parses[0])
        counts = {len(parse.cod.atoms) for parse in parses} or {1}
        if len(counts) > 1:
            raise FunctorialError(
                f"these diagrams have {sorted(counts)} open wires, so they make no one tensor: "
                "give them one at a time"
            )
        values = self.read(parses).outputs.view(len(parses), counts.pop(), self.dim)
        return values[0] if single else values

    def _apply_to(self, parse: Parse, inputs: Tensor) -> Tensor:
        return self.read([parse], inputs).outputs

    def read(
        self, parses: Sequence[Parse], inputs: Tensor | None = None
    ) -> NeuralMeanings | StoryMeanings:
        """One upward pass. ``inputs`` has a vector for each open input of each parse in turn."""
        self.embedding.check_language(parses)
        if any(map(is_story, parses)):
            return self.stories(parses, Words(self.read, self.embed))
        graph = Graph.of(parses)
        leaves = self.embedding.read(graph.words)
        if self.meanings is not None and parses:
            leaves = leaves + self.meanings(list(map(_with_process_words, parses)))
        if self.embedding.dropout:
            chance, counts = WORD_DROPOUT * self.embedding.dropout, graph.word_counts
            keys = ragged.ranges(text_keys(graph), counts)
            leaves = noise.dropout(leaves, keys, chance, whole_rows=True)
        if inputs is not None or graph.input_counts.any():
            shape = graph.leaves - len(graph.words), self.dim
            if not torch.is_tensor(inputs) or inputs.shape != shape:
                given = getattr(inputs, "shape", brief(inputs))
                raise FunctorialError(f"the open inputs need a {shape} tensor, not {given}")
            leaves = torch.cat([leaves, inputs.to(leaves)])
        return self.read_graph(graph, leaves)

    def read_graph(self, graph: Graph, leaves: Tensor) -> NeuralMeanings:
        """The upward pass itself, from a vector for each of the graph's leaves."""
        schedule = Schedule(graph, self.boxes.own_name)
        return NeuralMeanings(schedule, self.boxes.upward(schedule, leaves))

    def read_edits(self, edits: Edits) -> Meanings:
        """Read the original once, and for each edit only the boxes above its words."""
        original = edits.original
        if self.meanings is not None or not has_dependencies(original) or not original.tokens:
            return self.read(edits.parses)
        whole = self.read([original])
        assert isinstance(whole, NeuralMeanings)
        graph, kept = above(whole.graph, len(edits.parses), *edits.changed_tokens(), edits.word)
        leaves = torch.cat([self.embed(graph.words), whole.states[kept]])
        features = self.read_graph(graph, leaves).features
        return EditedMeanings(features, lambda: self.read(edits.parses).tokens)

    def filler(self, example: Parse, backend: nn.Module | None) -> NeuralFiller:
        if backend is None:
            return NeuralFiller(self.dim, width=self.dim, size=self.dim)
        if not isinstance(backend, NeuralFiller) or backend.dim != self.dim:
            raise FunctorialError(
                f"this functor fills holes with a NeuralFiller of dim={self.dim}, "
                f"not with {brief(backend)}"
            )
        return deepcopy(backend)

    def embed(self, words: Sequence[str]) -> Tensor:
        """[words, dim]: the vectors of words outside any sentence."""
        return self.embedding.read(words)


def _maps(ar: Mapping[str, Map] | None) -> dict[str, Map] | None:
    """A copy of a user's maps, in which names that shared a module still do."""
    if ar is None:
        return None
    if not isinstance(ar, Mapping) or not all(isinstance(name, str) for name in ar):
        raise FunctorialError(f"ar maps the names of boxes to modules or functions: {brief(ar)}")
    for name, function in ar.items():
        if not callable(function):
            raise FunctorialError(
                f"ar[{name!r}] is {brief(function)}, not a module or a function; "
                "give words their vectors by vectors="
            )
    return deepcopy(dict(ar))


def _with_process_words(parse: Parse) -> Parse:
    """A parse whose tokens are the words of this one's process."""
    if has_dependencies(parse):
        return parse
    words = parse.process.words
    return parse if tuple(parse.tokens) == words else parse.process.worded(words)
