"""DisCoWord: the states of a trained circuit model, as word embeddings."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from math import prod
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from functorial.core import Functor, NetworkFunctor
from functorial.core.scratch import Memo
from functorial.core.vectors import Source
from functorial.errors import FunctorialError, check_count
from functorial.learn.tables import Texts
from functorial.learn.tasks.classifier import Classifier
from functorial.saved import saved
from functorial.syntax import Box, Parse
from functorial.syntax.process import WIRE

MAX_KEPT = 100_000  # vectors
Vectors = NDArray[np.float32]


@saved("DisCoWord")
@dataclass(eq=False, repr=False, kw_only=True)
class DisCoWord(Classifier):
    """A circuit classifier whose `transform` gives one vector for each token.

    A token's vector is its word's state for its type in that sentence, padded with zeros to
    ``width / 2`` amplitudes: the real parts, then the imaginary ones. For a `ChannelFunctor` the
    state is the word's density matrix, row after row.

    - A known word at a type that it was not trained with, or too wide to fit, has the mean of its
      trained states that fit, and zeros if it has none.
    - An unknown word has the state that its pretrained vector and its type give it.

    >>> dcw = DisCoWord(width=16, epochs=5).fit(["a fine film", "a dull film"], [1, 0])
    >>> [vectors.shape for vectors in dcw.transform(["a fine play", "dull"])]
    [(3, 16), (1, 16)]
    """

    width: int = 512
    bayes: bool | None = False

    @classmethod
    def paper(cls, vectors: Source | None, **settings: Any) -> "DisCoWord":
        """The published recipe: IQP, one qubit a type, angles from these vectors, and SPSA."""
        from functorial.quantum import CircuitFunctor

        functor = CircuitFunctor({"n": 1, "s": 1, "p": 1}, ansatz="iqp", vectors=vectors)
        settings.setdefault("optimiser", "spsa")
        return cls(functor, **settings)

    def _default_functor(self) -> Functor:
        from functorial.quantum import CircuitFunctor

        return CircuitFunctor({"n": 1, "s": 1, "p": 1}, vectors=self._default_vectors)

    def _check_settings(self) -> None:
        super()._check_settings()
        if check_count("width", self.width, least=2) % 2:
            raise FunctorialError(f"width is {self.width}; an amplitude takes two numbers")

    def transform(self, X: Texts) -> list[Vectors]:
        """For each row, a [tokens, width] array."""
        parts = ([parse for (parse,) in rows] for rows in self._parts(X, columns=1))
        return [vectors for parses in parts for vectors in self.token_vectors(parses)]

    def fit_transform(self, X: Texts, y: Iterable[object]) -> list[Vectors]:
        return self.fit(X, y).transform(X)

    def token_vectors(self, parses: Sequence[Parse]) -> list[Vectors]:
        """The same for parses. A token that its diagram dropped has zeros."""
        self._check_fitted()
        tokens = list(map(self._words, parses))
        words = {word for row in tokens for word in row if word is not None}
        kept = self._vectors
        found = {word: kept[word] for word in words if word in kept}
        sources = {word: self._sources(word) for word in words - found.keys()}
        states = self._states({source for row in sources.values() for source in row})
        zeros = np.zeros(self.width, np.float32)
        for word, row in sources.items():
            found[word] = np.mean([states[source] for source in row], axis=0) if row else zeros
        if len(kept) < MAX_KEPT:
            kept.update(found)
        rows = ([zeros if word is None else found[word] for word in row] for row in tokens)
        return [np.array(row, np.float32).reshape(len(row), self.width) for row in rows]

    def _words(self, parse: Parse) -> list[Box | None]:
        """The box that the functor reads for each token."""
        if not self.functor_.hints.typed_holes:
            return [Box.word(token, WIRE) for token in parse.tokens]
        return [None if place is None else parse.boxes[place] for place in parse.alignment()]

    @cached_property
    def _vectors(self) -> Memo[Box, Vectors]:
        """The vectors found so far."""
        return Memo()

    @cached_property
    def _entries(self) -> dict[str, list[Box]]:
        """Each known word's entries that fit, by its lower case."""
        entries: dict[str, list[Box]] = {}
        for box in self.functor_.vocabulary:
            if not box.dom:
                fitting = entries.setdefault(box.name.lower(), [])
                if self._fits(box):
                    fitting.append(box)
        return entries

    def _fits(self, box: Box) -> bool:
        """Whether a word is narrow enough. Without types, all words have one size."""
        if not isinstance(self.functor_, NetworkFunctor):
            return True
        self.functor_.ar.check_types([box])
        return 2 * prod(self.functor_.ar.shape(box)) <= self.width

    def _sources(self, box: Box) -> list[Box]:
        """The entries whose mean state is this word's vector."""
        known = self._entries.get(box.name.lower())
        if known is None:
            return [box] if self._fits(box) else []
        if box in known:
            return [box]
        return [entry for entry in known if entry.cod == box.cod] or known

    @torch.no_grad()
    def _states(self, boxes: set[Box]) -> dict[Box, Vectors]:
        by_type: dict[str, list[Box]] = {}
        for box in boxes:
            by_type.setdefault(box.cod, []).append(box)
        states: dict[Box, Vectors] = {}
        for group in by_type.values():
            values = self.functor_([Parse([box.name], [box.cod]) for box in group])
            if not torch.is_tensor(values) or 2 * values[0].numel() > self.width:
                raise FunctorialError(
                    f"the words of {type(self.functor_).__name__} have no states that fit in "
                    f"width={self.width}"
                )
            flat = values.reshape(len(group), -1).cpu().numpy()
            flat = np.pad(flat, ((0, 0), (0, self.width // 2 - flat.shape[1])))
            states |= zip(group, np.hstack([flat.real, flat.imag]), strict=True)
        return states
