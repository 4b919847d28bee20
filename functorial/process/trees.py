"""Dependency trees as a few arrays, for corpora too large to hold as parses."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields
from itertools import islice
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from functorial.core import ragged
from functorial.process.graph import Graph
from functorial.syntax.process import Ints

SEPARATOR = "\t"


@dataclass(frozen=True, eq=False)
class Trees:
    """Texts laid end to end. Indexing by a slice or an array gives some of the texts."""

    words: NDArray[np.object_]
    """[tokens], in lower case."""
    heads: Ints
    """[tokens], counted within each text as in CoNLL-U."""
    relations: NDArray[np.object_]
    """[tokens]"""
    hidden: NDArray[np.bool_]
    """[tokens]: whether the parser saw a hole in the word's place."""
    lengths: Ints
    """[texts]"""
    meanings: NDArray[np.float16]
    """[texts, width]: a teacher's vector for each, or zeros. With no teacher the width is 0."""

    def __len__(self) -> int:
        return len(self.lengths)

    def __iter__(self) -> Iterator[Trees]:
        return (self[row : row + 1] for row in range(len(self)))

    def __getitem__(self, rows: slice | Ints) -> Trees:
        tokens = ragged.ranges(ragged.starts(self.lengths)[rows], self.lengths[rows])
        by_token = (
            self.words[tokens],
            self.heads[tokens],
            self.relations[tokens],
            self.hidden[tokens],
        )
        return Trees(*by_token, self.lengths[rows], self.meanings[rows])

    @staticmethod
    def joined(parts: Sequence[Trees]) -> Trees:
        names = [field.name for field in fields(Trees)]
        return Trees(*(np.concatenate([getattr(part, name) for part in parts]) for name in names))

    @property
    def graph(self) -> Graph:
        """The processes of the texts."""
        words, relations = self.words.tolist(), self.relations.tolist()
        return Graph.of_dependencies(words, self.heads, relations, self.lengths)

    @property
    def texts(self) -> list[str]:
        """Each text's words, with spaces between."""
        words = iter(self.words)
        return [" ".join(islice(words, length)) for length in self.lengths]

    def write(self, path: Path) -> None:
        """Write all but the ``meanings`` to a ``.npz`` file."""
        names, relations = np.unique(self.relations.astype(str), return_inverse=True)
        positions = ragged.ranges(np.ones_like(self.lengths), self.lengths)
        np.savez(
            path,
            words=np.frombuffer(SEPARATOR.join(self.words).encode(errors="replace"), np.uint8),
            offsets=np.where(self.heads == 0, 0, self.heads - positions).astype(np.int8),
            names=names,
            relations=relations.astype(np.min_scalar_type(len(names))),
            hidden=np.packbits(self.hidden),
            lengths=self.lengths.astype(np.int8),
        )

    @staticmethod
    def read(path: Path) -> Trees:
        with np.load(path) as file:
            lengths, offsets = file["lengths"].astype(np.int64), file["offsets"]
            words = file["words"].tobytes().decode().split(SEPARATOR)[: len(offsets)]
            positions = ragged.ranges(np.ones_like(lengths), lengths)
            return Trees(
                words=np.array(words, np.object_),
                heads=np.where(offsets == 0, 0, offsets + positions),
                relations=file["names"].astype(object)[file["relations"]],
                hidden=np.unpackbits(file["hidden"], count=len(words)).astype(bool),
                lengths=lengths,
                meanings=np.empty((len(lengths), 0), np.float16),
            )
