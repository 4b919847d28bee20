"""The functor into sequences of vectors, with concatenation as the tensor product."""

from collections.abc import Collection, Sequence
from copy import deepcopy
from typing import Any, NamedTuple, Self
from zlib import crc32

import numpy as np
import torch
from torch import Tensor, nn

from functorial.core import Functor, Hints, Recipe, Tokens, ragged
from functorial.core.embedding import Embedding
from functorial.core.functor import as_batch
from functorial.core.holes import Filler
from functorial.core.meanings import SequenceMeanings
from functorial.core.plan import Ints
from functorial.core.scratch import ByParse
from functorial.core.vectors import as_setting
from functorial.errors import FunctorialError, check_choice, check_count
from functorial.phrase.layout import Phrasing, diagram_of, groups_of, stem_of, stop_list
from functorial.phrase.meanings import TokenMeanings
from functorial.phrase.phrasing import PHRASINGS
from functorial.phrase.reading import MaskFiller
from functorial.saved import saved
from functorial.syntax import HOLE, Box, Parse
from functorial.syntax.types import UNIT


class _Layout(NamedTuple):
    words: tuple[str, ...]
    tokens: Ints  # [2, summed tokens]: the position and the phrase
    phrases: int
    length: int  # of the text, in tokens
    key: int


@saved("PhraseFunctor")
class PhraseFunctor(Functor):
    """A word is a sequence of one vector, and a phrase box sums the sequence that enters it.

    Args:
        phrasing: "b2t" (minimal noun and prepositional phrases), "t2b" (large phrases), "none",
            or a function from a parse to lists of its tokens.
        width: The size of the vectors.
        vectors: Pretrained vectors (see `Vectors.load`), or None to learn from scratch.
        meanings: More to add to each token: an `Encoder`, a fitted DisCoWord, another functor.
        stem: Whether tokens are reduced to their Porter stems.
        stop_words: Tokens to drop, or True for a usual English list, which has "not".

    >>> from functorial import Grammar
    >>> parse = Grammar.load("english").parse("The cat sat on the mat")
    >>> F = PhraseFunctor("b2t", width=8)
    >>> F.phrases(parse), F(parse).shape
    ([['The', 'cat'], ['sat', 'on'], ['the', 'mat']], torch.Size([3, 8]))
    """

    hints = Hints(
        texts=Recipe(noise=0.12),
        holes=Recipe(rate=0.003),
        sequences=True,
        masks_holes=True,
        sampled_candidates=128,  # a step of masks has far fewer holes
    )

    def __init__(
        self,
        phrasing: Phrasing | None = "b2t",
        *,
        width: int = 64,
        vectors: Any = "english",
        meanings: Any = None,
        stem: bool = False,
        stop_words: bool | Collection[str] = False,
    ) -> None:
        self.phrasing = phrasing or "none"
        if not callable(self.phrasing):
            check_choice("phrasing", self.phrasing, PHRASINGS)
        self.width, self.stem = check_count("width", width), stem
        self._stop_words = stop_list(stop_words)
        vectors, meanings = as_setting(vectors), deepcopy(meanings)
        super().__init__(
            phrasing=phrasing,
            width=width,
            vectors=vectors,
            meanings=meanings,
            stem=stem,
            stop_words=stop_words if isinstance(stop_words, bool) else sorted(stop_words),
        )
        rate = 0.02 if vectors is None else 0.008  # less is left for a word's own vector to learn
        self.embedding = Embedding(width, 0.003, rate, vectors, 0.002, 3 * width**-0.5)
        self.embedding.grow([HOLE], torch.Generator().manual_seed(0))
        self.meanings = None if meanings is None else TokenMeanings(meanings, width)
        self._layouts: ByParse[tuple[Any, _Layout]] = ByParse()

    def extend(self, parses: Any) -> Self:
        parses = as_batch(parses)[0]
        if self.meanings is not None and parses:
            self.meanings.extend(parses)
        return super().extend(parses)

    def _entries(self, parses: Sequence[Parse]) -> set[Box]:
        tokens = {token for parse in parses for token in parse.tokens} - {HOLE}
        return {Box(self._form(token).lower(), UNIT) for token in tokens}

    def grow(self, boxes: Sequence[Box]) -> None:
        self.embedding.grow(box.name for box in boxes)

    def _form(self, token: str) -> str:
        return stem_of(token) if self.stem else token

    def phrases(self, diagram: Any) -> list[list[str]]:
        """The tokens of each phrase, after stemming and without the stop words."""
        parse = as_batch(diagram)[0][0]
        tokens, groups = parse.tokens, groups_of(parse, self.phrasing, self._stop_words)
        return [[self._form(tokens[i]) for i in group] for group in groups]

    def diagram(self, diagram: Any) -> Parse:
        """The words and phrase boxes, on wires of type ``w``. The functor takes these too."""
        parse = as_batch(diagram)[0][0]
        return diagram_of(parse.tokens, groups_of(parse, self.phrasing, self._stop_words))

    def forward(self, diagrams: Any) -> Any:
        """[phrases, width] for a diagram, and a list of those for several.

        A diagram of phrase boxes without words is the [outputs, inputs] matrix of its sums.
        """
        parses, single = as_batch(diagrams)
        if single and parses[0].dom and not parses[0].words:
            groups = groups_of(parses[0], "none", ())
            inputs = range(len(parses[0].inputs))
            return self._like.new_tensor([[i in group for i in inputs] for group in groups])
        if not parses:
            return []
        values, lengths, *_ = self.read(parses).tokens.padded()
        sequences = [row[:length] for row, length in zip(values, lengths, strict=True)]
        return sequences[0] if single else sequences

    def read(self, parses: Sequence[Parse]) -> SequenceMeanings:
        layouts = list(map(self._layout, parses))
        positions, phrases = np.concatenate([own.tokens for own in layouts], axis=1)
        lengths, sizes, keys = np.array([own[2:] for own in layouts]).T
        rows = np.arange(len(parses)).repeat([own.tokens.shape[1] for own in layouts])
        vectors = self.embedding.read([word for own in layouts for word in own.words])
        if self.meanings is not None:
            summed = self._index(ragged.starts(sizes)[rows] + positions)
            vectors = vectors + self.meanings(parses).index_select(0, summed)
        return SequenceMeanings(Tokens(vectors, rows, positions, phrases, lengths, keys))

    def filler(self, example: Parse, backend: nn.Module | None) -> Filler:
        return MaskFiller.using(backend, self.width, self.width, mean=False)

    def embed(self, words: Sequence[str]) -> Tensor:
        """[words, width]: the vectors of words outside any sentence."""
        return self.embedding.read(list(map(self._form, words)))

    def _layout(self, parse: Parse) -> _Layout:
        # Equal parses may come with different trees.
        analysis, layout = self._layouts.get(parse, (None, None))
        if layout is None or analysis is not parse.analysis:
            if parse.dom:
                raise FunctorialError(f"{parse!r} has inputs, so it is not a sequence of vectors")
            tokens, groups = parse.tokens, groups_of(parse, self.phrasing, self._stop_words)
            positions = [i for own in groups for i in own]
            phrases = [n for n, own in enumerate(groups) for _ in own]
            words = tuple([self._form(tokens[i]) for i in positions])
            key = crc32(" ".join(tokens).encode(errors="ignore"))
            rows = np.array([positions, phrases], np.int64)
            layout = _Layout(words, rows, len(groups), len(tokens), key)
            self._layouts[parse] = parse.analysis, layout
        return layout

    def _index(self, numbers: Ints) -> Tensor:
        return torch.as_tensor(numbers, device=self.device)
