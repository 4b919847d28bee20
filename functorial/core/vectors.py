"""Pretrained word vectors, for every functor."""

from __future__ import annotations

import gzip
from collections.abc import Mapping, Sequence
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from functorial.errors import FunctorialError, brief
from functorial.saved import saved

Floats = NDArray[np.float32]
_FILE_SUFFIXES = {".txt", ".vec", ".tsv", ".gz", ".bin", ".zip"}


class Vectors:
    """A fixed vector for each word, in any letter case; zeros for a word that has none.

    >>> Vectors.load({"cat": [1, 2]})(["Cat", "dog"]).tolist()
    [[1.0, 2.0], [0.0, 0.0]]
    """

    width: int

    def __call__(self, words: Sequence[str]) -> Floats:
        raise NotImplementedError

    def arguments(self) -> dict[str, Any]:
        """The constructor's arguments, which a saved model carries."""
        raise NotImplementedError

    @staticmethod
    def load(source: Any) -> Vectors:
        """Vectors from any of these.

        - "english": the token vectors of the bundled parser, which cover any string.
        - The path of a GloVe, word2vec or fastText text file, which may be gzipped.
        - The name or the folder of a Hugging Face model, whose token vectors are taken.
        - A dict from words to vectors.
        """
        if isinstance(source, Vectors):
            return source
        if isinstance(source, Mapping):
            return WordVectors(list(source), list(source.values()))
        if not isinstance(source, str | PathLike):
            raise FunctorialError(f"vectors must be a name, a path or a dict, not {brief(source)}")
        if source == "english":
            return EnglishVectors()
        path = Path(source).expanduser()
        if path.is_file() or (path.suffix in _FILE_SUFFIXES and not path.is_dir()):
            return _read(path)
        tokenizer, model = pretrained(source)
        matrix = model.get_input_embeddings().weight.detach().float().numpy()
        return PieceVectors(tokenizer.backend_tokenizer.to_str(), matrix)

    def __deepcopy__(self, memo: Any) -> Self:
        return self  # they never change, and may be large

    def __repr__(self) -> str:
        return f"<{type(self).__name__} of width {self.width}>"


@saved("WordVectors")
class WordVectors(Vectors):
    """A table of whole words."""

    def __init__(self, words: Sequence[str], matrix: Any) -> None:
        try:
            self.matrix = np.asarray(matrix, dtype=np.float32)
            _, self.width = self.matrix.shape
        except (TypeError, ValueError):
            raise FunctorialError("word vectors must be lists of numbers of one length") from None
        if len(bad := np.flatnonzero(~np.isfinite(self.matrix).all(axis=1))):
            raise FunctorialError(f"the vector of {brief(words[bad[0]])} is not finite")
        self.words = list(map(str, words))
        # The first spelling serves all, since files are in order of frequency.
        self._rows = {word.lower(): row for row, word in reversed(list(enumerate(self.words)))}

    def __call__(self, words: Sequence[str]) -> Floats:
        rows = np.array([self._rows.get(word.lower(), -1) for word in words], dtype=np.int64)
        return self.matrix[rows] * (rows >= 0)[:, None]

    def arguments(self) -> dict[str, Any]:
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

    def arguments(self) -> dict[str, Any]:
        return {"tokenizer": self.json, "matrix": self.matrix}


@saved("EnglishVectors")
class EnglishVectors(Vectors):
    """The vectors that ship with the English parser, so a saved model need only name them."""

    width = 384

    @cached_property
    def _english(self) -> Any:
        from functorial.english import English

        return English()

    def __call__(self, words: Sequence[str]) -> Floats:
        return self._english.vectors(words)

    def arguments(self) -> dict[str, Any]:
        return {}

    def __reduce__(self) -> tuple[Any, ...]:
        return EnglishVectors, ()


def as_setting(source: Any) -> Any:
    """A functor's ``vectors`` in the form that it keeps: what lies outside the library, loaded."""
    named = source is None or (isinstance(source, str) and source == "english")
    return source if named else Vectors.load(source)


def pretrained(name: Any) -> tuple[Any, Any]:
    """The tokenizer and the model of a Hugging Face name or folder."""
    from transformers import AutoModel, AutoTokenizer

    try:
        return AutoTokenizer.from_pretrained(name), AutoModel.from_pretrained(name)
    except (OSError, ValueError) as error:
        raise FunctorialError(f"cannot load {name} as a Hugging Face model: {error}") from None


def _read(path: Path) -> WordVectors:
    """Lines of a word and its numbers, perhaps after one with their count and width."""
    words, rows, width, number = [], [], 0, 0
    try:
        with (gzip.open if path.suffix == ".gz" else open)(path, "rb") as file:
            lines = (line for piece in file for line in piece.splitlines())  # at any line end
            for number, raw in enumerate(lines, start=1):  # noqa: B007 (for the message)
                line = raw.removeprefix(b"\xef\xbb\xbf").strip()  # as bytes: a word may be U+00A0
                if not line:
                    continue
                if not width:
                    first = line.split()
                    header = len(first) == 2 and b"".join(first).isdigit()
                    width = int(first[1]) if header else len(first) - 1
                    if header:
                        continue
                word, *values = line.rsplit(maxsplit=width)
                *rest, last = word.split()
                if len(values) != width or not width or (rest and _is_decimal(last)):
                    raise ValueError(f"expected a word and {width or 'some'} numbers")
                words.append(word.decode())
                rows.append(np.array(values, dtype=np.float32))
    except (OSError, EOFError) as error:
        raise FunctorialError(f"cannot read the word vectors {path}: {error}") from None
    except ValueError as error:
        raise FunctorialError(
            f"{path}, line {number}: {str(error)[:200]}; word vectors are read from UTF-8 text"
        ) from None
    if not words:
        raise FunctorialError(f"{path} holds no word vectors")
    return WordVectors(words, rows)


def _is_decimal(text: bytes) -> bool:
    return b"." in text and text.lstrip(b"-").replace(b".", b"", 1).isdigit()
