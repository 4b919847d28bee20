"""Pretrained word vectors, for every functor."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Self

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor

from functorial.core.pretrained import load_pretrained, piece_vectors
from functorial.core.settings import digest
from functorial.core.vector_files import Floats, read_vectors
from functorial.errors import FunctorialError, brief
from functorial.saved import saved
from functorial.syntax import Grammar

ENGLISH = "english"
_FILE_SUFFIXES = {".txt", ".vec", ".tsv", ".gz", ".bin", ".zip"}


class Vectors:
    """A fixed vector for each word, in any letter case; zeros for a word that has none.

    A provider of your own is a subclass with a ``width`` and a ``__call__``.

    >>> Vectors.load({"cat": [1, 2]})(["Cat", "dog"]).tolist()
    [[1.0, 2.0], [0.0, 0.0]]
    """

    width: int
    language: str | None = None
    """The code of the one language that they serve, if that is known."""

    def __call__(self, words: Sequence[str]) -> Floats:
        """[words, width]"""
        raise NotImplementedError

    def arguments(self) -> Mapping[str, Sequence[str] | Floats]:
        """The constructor's arguments, which a saved model carries."""
        return {}

    @cached_property
    def fingerprint(self) -> str:
        """A short text that tells these vectors from others."""
        parts = self.arguments().values()
        return digest(*(part if isinstance(part, np.ndarray) else repr(part) for part in parts))

    @staticmethod
    def load(source: Source) -> Vectors:
        """Vectors from any of these.

        - "english": the token vectors of the bundled parser, which cover any string.
        - The path of a GloVe, word2vec or fastText text file or of word2vec's binary file,
          which may be gzipped.
        - The name or the folder of a Hugging Face model, whose token vectors are taken.
        - A dict from words to vectors.
        """
        if isinstance(source, Vectors):
            return source
        if isinstance(source, Mapping):
            return WordVectors(list(source), list(source.values()))
        if not isinstance(source, str | PathLike):
            raise FunctorialError(f"vectors must be a name, a path or a dict, not {brief(source)}")
        if source == ENGLISH:
            return EnglishVectors()
        path = Path(source).expanduser()
        if path.is_file() or (path.suffix in _FILE_SUFFIXES and not path.is_dir()):
            return WordVectors(*read_vectors(path))
        tokenizer, model = load_pretrained(source)
        matrix = piece_vectors(model).numpy()
        return PieceVectors(tokenizer.backend_tokenizer.to_str(), matrix)

    def __deepcopy__(self, memo: object) -> Self:
        return self  # they never change, and may be large

    def __repr__(self) -> str:
        return f"<{type(self).__name__} of width {self.width}>"


@saved("WordVectors")
class WordVectors(Vectors):
    """A table of whole words."""

    def __init__(self, words: Sequence[str], matrix: ArrayLike | Sequence[ArrayLike]) -> None:
        try:
            self.matrix = np.asarray(matrix, dtype=np.float32)
            _, self.width = self.matrix.shape
        except (TypeError, ValueError):
            raise FunctorialError("word vectors must be lists of numbers of one length") from None
        bad = np.flatnonzero(~np.isfinite(self.matrix.sum(axis=1, dtype=float)))
        if bad.size:
            raise FunctorialError(f"the vector of {brief(words[bad[0]])} is not finite")
        self.words = list(map(str, words))
        # The first spelling serves all, since files are in order of frequency.
        self._rows = {word.lower(): row for row, word in reversed(list(enumerate(self.words)))}

    def __call__(self, words: Sequence[str]) -> Floats:
        rows = np.array([self._rows.get(word.lower(), -1) for word in words], dtype=np.int64)
        return self.matrix[rows] * (rows >= 0)[:, None]

    def arguments(self) -> Mapping[str, Sequence[str] | Floats]:
        return {"words": self.words, "matrix": self.matrix}


@saved("PieceVectors")
class PieceVectors(Vectors):
    """The mean over a word's pieces. ``tokenizer`` is the JSON of a ``tokenizers.Tokenizer``."""

    def __init__(self, tokenizer: str, matrix: Floats) -> None:
        from tokenizers import Tokenizer

        self.json, self.matrix, self.width = tokenizer, matrix, matrix.shape[1]
        self._tokenizer = Tokenizer.from_str(tokenizer)
        self._tokenizer.no_padding()

    def __call__(self, words: Sequence[str]) -> Floats:
        vectors = np.zeros((len(words), self.width), np.float32)
        for vector, word in zip(vectors, words, strict=True):
            text = " " + word.lower().encode(errors="ignore").decode()
            if pieces := self._tokenizer.encode(text, add_special_tokens=False).ids:
                vector[:] = self.matrix[pieces].mean(axis=0)
        return vectors

    def arguments(self) -> Mapping[str, Sequence[str] | Floats]:
        return {"tokenizer": self.json, "matrix": self.matrix}


@saved("EnglishVectors")
class EnglishVectors(Vectors):
    """Those that the bundled grammar provides, so a saved model need only name them."""

    width, language = 384, "en"

    @cached_property
    def _provider(self) -> Callable[[Sequence[str]], Floats]:
        return Grammar.load(ENGLISH).vectors  # type: ignore[attr-defined]

    def __call__(self, words: Sequence[str]) -> Floats:
        return self._provider(words)

    def __reduce__(self) -> tuple[type[EnglishVectors], tuple[()]]:
        return EnglishVectors, ()


Source = Vectors | Mapping[str, ArrayLike] | str | PathLike[str]
"""What a functor's ``vectors`` may be."""


def as_setting(source: Source | None) -> Source | None:
    """A functor's ``vectors`` in the form that it keeps: what lies outside the library, loaded."""
    if source is None or (isinstance(source, str) and source == ENGLISH):
        return source
    return Vectors.load(source)


def principal_axes(vectors: Tensor, count: int) -> Tensor:
    """[width, count]: the directions in which some vectors differ most, from the first down."""
    centred = (vectors - vectors.mean(dim=0)).cpu().double()
    axes = torch.linalg.eigh(centred.T @ centred).eigenvectors
    return axes.flip(1)[:, :count].to(vectors)
