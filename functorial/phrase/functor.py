"""The functor into sequences of vectors, with concatenation as the tensor product."""

from collections.abc import Collection, Sequence
from copy import deepcopy
from typing import NamedTuple, Self
from zlib import crc32

import numpy as np
import torch
from torch import Tensor, nn

from functorial.core import Functor, Hints, Recipe, Tokens, ragged
from functorial.core.diagrams import Diagram, Diagrams
from functorial.core.embedding import Embedding
from functorial.core.functor import as_batch
from functorial.core.holes import Filler
from functorial.core.meanings import SequenceMeanings
from functorial.core.plan import Ints
from functorial.core.scratch import ByParse
from functorial.core.vectors import Source, as_setting
from functorial.errors import check_count
from functorial.phrase.meanings import MeaningSource, TokenMeanings
from functorial.phrase.reading import MaskFiller
from functorial.phrase.rewrite import Phrasing, Rule, factors, sums, tokens_of
from functorial.phrase.words import stem_of
from functorial.saved import saved
from functorial.syntax import HOLE, Analysis, Box, Parse
from functorial.syntax.types import UNIT


class _Layout(NamedTuple):
    """The phrased diagram of a parse, as arrays."""

    analysis: Analysis
    """Of the parse, since equal parses may come with different trees."""
    words: tuple[str, ...]
    """Those that are summed, as they are looked up."""
    places: Ints
    """[2, words]: the position of each in the text, and the number of its phrase."""
    phrases: int
    tokens: int
    key: int


@saved("PhraseFunctor")
class PhraseFunctor(Functor):
    """A word is a sequence of one vector, and a phrase box sums the sequence that enters it.

    Any other diagram is first rewritten to one of words and phrase boxes; see `diagram`.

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
        probe=True,
        masks_holes=True,
        sampled_candidates=128,  # a step of masks has far fewer holes
    )

    def __init__(
        self,
        phrasing: Rule | None = "b2t",
        *,
        width: int = 64,
        vectors: Source | None = "english",
        meanings: MeaningSource | None = None,
        stem: bool = False,
        stop_words: bool | Collection[str] = False,
    ) -> None:
        self.phrasing = phrasing or "none"
        self.rewrite = Phrasing(self.phrasing, stop_words)
        self.width, self.stem = check_count("width", width), stem
        vectors, meanings = as_setting(vectors), deepcopy(meanings)
        super().__init__(
            phrasing=phrasing,
            width=width,
            vectors=vectors,
            meanings=meanings,
            stem=stem,
            stop_words=stop_words if isinstance(stop_words, bool) else sorted(stop_words),
        )
        self.embedding = Embedding(
            self.width,
            spread=0.003,
            rate=0.02 if vectors is None else 0.008,  # less is left for a word's own vector
            vectors=vectors,
            projection_rate=0.002,
            projection_spread=3 * self.width**-0.5,
        )
        self.embedding.grow([HOLE], torch.Generator().manual_seed(0))
        self.meanings = None if meanings is None else TokenMeanings(meanings, self.width)
        self._layouts: ByParse[_Layout] = ByParse()

    def extend(self, parses: Diagrams) -> Self:
        batch = as_batch(parses)[0]
        if self.meanings is not None and batch:
            self.meanings.extend([factor for parse in batch for factor in factors(parse)])
        return super().extend(batch)

    def _entries(self, parses: Sequence[Parse]) -> set[Box]:
        tokens = {token for parse in parses for token in tokens_of(parse)} - {HOLE}
        return {Box(form.lower(), UNIT) for form in self._forms(list(tokens))}

    def grow(self, boxes: Sequence[Box]) -> None:
        self.embedding.grow(box.name for box in boxes)

    def phrases(self, diagram: Diagram) -> list[list[str]]:
        """The tokens of each phrase, after stemming and without the stop words."""
        return [list(self._forms(own)) for own in self.rewrite.phrases(as_batch(diagram)[0][0])]

    def diagram(self, diagram: Diagram) -> Parse:
        """The words and phrase boxes, on wires of type ``w``. A text's value is this diagram's."""
        return self.rewrite(as_batch(diagram)[0][0])

    def forward(self, diagrams: Diagrams) -> Tensor | list[Tensor]:
        """[phrases, width] for a diagram, and a list of those for several.

        A diagram of phrase boxes without words is the [outputs, inputs] matrix of its sums.
        """
        parses, single = as_batch(diagrams)
        if single and parses[0].dom and not parses[0].words:
            inputs = range(len(parses[0].inputs))
            return self._like.new_tensor([[i in own for i in inputs] for own in sums(parses[0])])
        if not parses:
            return []
        values, lengths, *_ = self.read(parses).tokens.padded()
        sequences = [row[:length] for row, length in zip(values, lengths, strict=True)]
        return sequences[0] if single else sequences

    def read(self, parses: Sequence[Parse]) -> SequenceMeanings:
        self.embedding.check_language(parses)
        _, words, places, lengths, tokens, keys = zip(*map(self._layout, parses), strict=True)
        positions, phrases = np.concatenate(places, axis=1)
        rows = np.arange(len(parses)).repeat(list(map(len, words)))
        vectors = self.embedding.read([word for own in words for word in own])
        if self.meanings is not None:
            further = self.meanings([factor for parse in parses for factor in factors(parse)])
            summed = ragged.starts(np.array(tokens))[rows] + positions
            vectors = vectors + further.index_select(0, torch.as_tensor(summed, device=self.device))
        return SequenceMeanings(
            Tokens(vectors, rows, positions, phrases, np.array(lengths), np.array(keys))
        )

    def filler(self, example: Parse, backend: nn.Module | None) -> Filler:
        return MaskFiller.using(backend, self.width, self.width, mean=False)

    def embed(self, words: Sequence[str]) -> Tensor:
        """[words, width]: the vectors of words outside any sentence."""
        return self.embedding.read(self._forms(words))

    def _forms(self, tokens: Sequence[str]) -> Sequence[str]:
        return list(map(stem_of, tokens)) if self.stem else tokens

    def _layout(self, parse: Parse) -> _Layout:
        layout = self._layouts.get(parse)
        if layout is None or layout.analysis is not parse.analysis:
            tokens, groups = tokens_of(parse), self.rewrite.groups(parse)
            positions = [i for group in groups for i in group]
            phrases = [number for number, group in enumerate(groups) for _ in group]
            layout = self._layouts[parse] = _Layout(
                parse.analysis,
                words=tuple(self._forms([tokens[i] for i in positions])),
                places=np.array([positions, phrases], np.int64),
                phrases=len(groups),
                tokens=len(tokens),
                key=crc32(" ".join(tokens).encode(errors="ignore")),
            )
        return layout
