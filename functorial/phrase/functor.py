"""The functor into sequences of vectors, with concatenation as the tensor product."""

from collections.abc import Collection, Sequence
from copy import deepcopy
from dataclasses import replace
from typing import NamedTuple, Self
from zlib import crc32

import numpy as np
import torch
from torch import Tensor, nn

from functorial.core import Functor, Hints, Recipe, Tokens, ragged
from functorial.core.diagrams import Diagram, Diagrams
from functorial.core.edits import Edits
from functorial.core.embedding import Embedding
from functorial.core.functor import as_batch
from functorial.core.holes import Filler, Holes
from functorial.core.meanings import SequenceMeanings
from functorial.core.plan import Ints
from functorial.core.scratch import ByParse
from functorial.core.vectors import Source, as_setting
from functorial.errors import check_count
from functorial.phrase.meanings import MeaningSource, TokenMeanings
from functorial.phrase.reading import MaskFiller
from functorial.phrase.rewrite import Phrasing, Rule, factors, is_phrased, sums, tokens_of
from functorial.phrase.words import stem_of
from functorial.saved import saved
from functorial.syntax import HOLE, Analysis, Box, Parse
from functorial.syntax.types import UNIT

MASKS_APART = 1009  # in their dropout keys, so that each masked copy drops other tokens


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
        holes=Recipe(rate=0.01, batch_size=512),  # a row is one hole, so about 64 texts' worth
        sequences=True,
        probe=True,
        masks_holes=True,
        sampled_candidates=384,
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
        if phrasing == "t2b":
            self.hints = replace(self.hints, phrasing="t2b")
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

    def read_edits(self, edits: Edits) -> SequenceMeanings:
        """Look the original's words up once. Every edit keeps its phrases."""
        if self.meanings is not None or edits.word == HOLE:
            return self.read(edits.parses)
        once, count = self.read([edits.original]).tokens, len(edits.parses)
        changed = np.zeros((count, len(tokens_of(edits.original))), bool)
        changed[edits.changed_tokens()] = True
        summed = torch.as_tensor(changed[:, once.positions, None], device=self.device)
        return SequenceMeanings(
            Tokens(
                vectors=torch.where(summed, self.embed([edits.word]), once.vectors).flatten(0, 1),
                rows=np.arange(count).repeat(len(once.rows)),
                positions=np.tile(once.positions, count),
                phrases=np.tile(once.phrases, count),
                lengths=once.lengths.repeat(count),
                keys=once.keys.repeat(count),
            )
        )

    def read_masked(self, parses: Sequence[Parse], holes: Holes) -> tuple[Tokens, Ints]:
        """A row for each hole: its text with a mask there. Also, which of the tokens that is."""
        places = np.array([parses[row].alignment().index(box) for row, box in holes])
        depends_on_words = callable(self.phrasing) or self.rewrite.stop_words or self.meanings
        if depends_on_words or any(p.analysis.parts or is_phrased(p) for p in parses):
            tokens = self.read([parses[row].replaced(box, HOLE) for row, box in holes]).tokens
        else:
            rows = np.array([row for row, _ in holes])
            tokens = _masked(self.read(parses).tokens, rows, places, self.embed([HOLE]))
        return tokens, np.flatnonzero(tokens.positions == places[tokens.rows])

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


def _masked(whole: Tokens, texts: Ints, places: Ints, mask: Tensor) -> Tokens:
    """Copies of these rows, each with the mask at its place, where it is a phrase of its own."""
    counts = np.bincount(whole.rows, minlength=len(whole.lengths))
    sources = ragged.ranges(ragged.starts(counts)[texts], counts[texts])
    rows, positions = np.arange(len(texts)).repeat(counts[texts]), whole.positions[sources]
    is_mask, follows_mask = positions == places[rows], positions == places[rows] + 1
    begins = (np.diff(whole.phrases[sources], prepend=0) > 0) | is_mask | follows_mask
    begins[positions == 0] = True
    lengths = np.bincount(rows[begins])
    phrases = begins.cumsum() - 1 - ragged.starts(lengths)[rows]
    picked = torch.as_tensor(np.where(is_mask, len(whole.rows), sources), device=mask.device)
    vectors = torch.cat([whole.vectors, mask]).index_select(0, picked)
    keys = whole.keys[texts] + MASKS_APART * places
    return Tokens(vectors, rows, positions, phrases, lengths, keys)
