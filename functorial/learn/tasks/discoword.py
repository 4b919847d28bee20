"""DisCoWord: the states of a trained circuit model, as word embeddings."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from math import prod
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from functorial.core import Functor
from functorial.errors import FunctorialError, check_count
from functorial.learn.tables import Texts
from functorial.learn.tasks.classifier import Classifier
from functorial.saved import saved
from functorial.syntax import Box, Parse

MAX_KEPT = 100_000  # vectors


@saved("DisCoWord")
@dataclass(eq=False, repr=False, kw_only=True)
class DisCoWord(Classifier):
    """A circuit classifier whose `transform` gives one vector for each token.

    A token's vector is its word's state for its type in that sentence, padded with zeros to
    ``width / 2`` amplitudes: the real parts, then the imaginary ones.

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
    def paper(cls, vectors: Any, **settings: Any) -> "DisCoWord":
        """The published recipe: IQP, one qubit a type, angles from these vectors, and SPSA."""
        from functorial.quantum import CircuitFunctor

        functor = CircuitFunctor({"n": 1, "s": 1, "p": 1}, ansatz="iqp", vectors=vectors)
        settings.setdefault("optimiser", "spsa")
        return cls(functor, **settings)

    def _default_functor(self) -> Functor:
        from functorial.quantum import CircuitFunctor

        return CircuitFunctor({"n": 1, "s": 1, "p": 1})

    def _check_settings(self) -> None:
        super()._check_settings()
        if check_count("width", self.width, least=2) % 2:
            raise FunctorialError(f"width is {self.width}; an amplitude takes two numbers")

    def transform(self, X: Texts) -> list[NDArray[np.float32]]:
        """For each row, a [tokens, width] array."""
        return [
            v
            for rows in self._parts(X, columns=1)
            for v in self.token_vectors([p for (p,) in rows])
        ]

    def fit_transform(self, X: Texts, y: Any) -> list[NDArray[np.float32]]:
        return self.fit(X, y).transform(X)

    def token_vectors(self, parses: Sequence[Parse]) -> list[NDArray[np.float32]]:
        """The same for parses. A token that its diagram dropped has zeros."""
        self._check_fitted()
        words = {box for parse in parses for box in parse.boxes if box.kind == "word"}
        kept = self._vectors
        found = {box: vector for box in words if (vector := kept.get(box)) is not None}
        sources = {box: self._sources(box) for box in words - found.keys()}
        states = self._states({source for row in sources.values() for source in row})
        for box, row in sources.items():
            found[box] = sum(states[source] for source in row) / max(1, len(row))
        if len(kept) < MAX_KEPT:
            kept.update(found)
        results = []
        for parse in parses:
            vectors = np.zeros((len(parse.tokens), self.width), np.float32)
            for vector, position in zip(vectors, parse.alignment(), strict=True):
                if position is not None:
                    vector[:] = found[parse.boxes[position]]
            results.append(vectors)
        return results

    @cached_property
    def _vectors(self) -> dict[Box, Any]:
        """The vectors found so far."""
        return {}

    @cached_property
    def _entries(self) -> dict[str, list[Box]]:
        """Each known word's entries that fit, by its lower case."""
        entries: dict[str, list[Box]] = {}
        for box in self.functor_.vocabulary:
            if not box.dom:
                entries.setdefault(box.name.lower(), []).extend([box] * self._fits(box))
        return entries

    def _fits(self, box: Box) -> bool:
        self.functor_.ar.check_types([box])
        return 2 * prod(self.functor_.ar.shape(box)) <= self.width

    def _sources(self, box: Box) -> list[Box]:
        """The entries whose mean state is this word's vector."""
        known = self._entries.get(box.name.lower())
        if known is None:
            return [box] * self._fits(box)
        return [box] if box in known else [b for b in known if b.cod == box.cod] or known

    @torch.no_grad()
    def _states(self, boxes: set[Box]) -> dict[Box, NDArray[np.float32]]:
        by_type: dict[str, list[Box]] = {}
        for box in boxes:
            by_type.setdefault(box.cod, []).append(box)
        states: dict[Box, NDArray[np.float32]] = {}
        for group in by_type.values():
            amplitudes = self.functor_([Parse([box.name], [box.cod]) for box in group])
            flat = amplitudes.reshape(len(group), -1).cpu().numpy()
            flat = np.pad(flat, ((0, 0), (0, self.width // 2 - flat.shape[1])))
            states |= zip(group, np.hstack([flat.real, flat.imag]), strict=True)
        return states
