"""Training examples, of which only a shard need be in memory at a time."""

import os
import pickle
from collections.abc import Callable, Iterator
from itertools import islice
from typing import IO

import numpy as np

from functorial import files
from functorial.errors import FunctorialError, brief
from functorial.learn.examples import Examples, size_of
from functorial.learn.tables import Table, Text, as_columns
from functorial.learn.training.batching import shuffled
from functorial.syntax.grammar import check_text

SHARD = 20_000  # texts in memory at once
Shard = Examples


def shards(source: Table | str | os.PathLike[str]) -> Iterator[list[Text]]:
    """All of a list at once, or the texts of a file in stretches. There is at least one."""
    if not isinstance(source, str | os.PathLike):
        texts, *others = as_columns(source).texts
        if others:
            raise FunctorialError(f"expected one column of texts, not {1 + len(others)}")
        yield texts
        return
    if not os.path.exists(os.path.expanduser(source)):
        raise FunctorialError(f"give a list of texts or a file's path; {brief(source)} is neither")
    stream = (check_text(row.text) for row in files.stream(source, labelled=False))
    yield list(islice(stream, SHARD))
    while shard := list[Text](islice(stream, SHARD)):
        yield shard


class Corpus:
    """A ``first`` shard in memory, and any others in a temporary file of this process."""

    def __init__(self, first: Shard) -> None:
        self.first, self.rows = first, len(first)
        self._later: list[tuple[IO[bytes], int]] = []

    def put_aside(self, examples: Shard, scratch: IO[bytes]) -> None:
        """Add a shard, at the end of the file."""
        if examples:
            self._later.append((scratch, scratch.seek(0, os.SEEK_END)))
            pickle.dump(examples, scratch)
            self.rows += len(examples)

    @property
    def mean_size(self) -> float:
        """The number of boxes in a usual row."""
        return sum(size_of(example.parses) for example in self.first) / len(self.first)

    def batcher(self, size: int, padded: bool) -> Callable[[np.random.Generator], Iterator[Shard]]:
        """What gives the shuffled batches of an epoch."""

        def batches(random: np.random.Generator) -> Iterator[Shard]:
            for number in random.permutation(1 + len(self._later)):
                examples = self._shard(number)
                lengths = np.array([size_of(example.parses) for example in examples])
                for batch in shuffled(lengths, size, random, padded):
                    yield [examples[row] for row in batch.tolist()]

        return batches

    def _shard(self, number: int) -> Shard:
        if number == 0:
            return self.first
        scratch, start = self._later[number - 1]
        scratch.seek(start)
        return pickle.load(scratch)
