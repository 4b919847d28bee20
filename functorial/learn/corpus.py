"""A corpus in a file, read and kept a part at a time."""

import os
import pickle
from collections.abc import Callable, Iterator
from itertools import islice
from typing import IO, Any

from functorial import files
from functorial.errors import FunctorialError, brief
from functorial.syntax.grammar import check_rows

SHARD = 20_000  # texts in memory at once


def shards(source: Any) -> Iterator[list[Any]]:
    """All of a list at once, or the texts of a file in stretches. There is at least one."""
    if not isinstance(source, str | os.PathLike):
        yield check_rows(source)
        return
    if not os.path.exists(os.path.expanduser(source)):
        raise FunctorialError(f"give a list of texts or a file's path; {brief(source)} is neither")
    texts = (row.text for row in files.stream(source, labelled=False))
    yield list(islice(texts, SHARD))
    yield from iter(lambda: list(islice(texts, SHARD)), [])


def put_aside(examples: list[Any], scratch: IO[bytes]) -> Callable[[], list[Any]]:
    """Write examples to a temporary file of this process, and return what reads them back."""
    start = scratch.seek(0, os.SEEK_END)
    pickle.dump(examples, scratch)

    def read() -> list[Any]:
        scratch.seek(start)
        return pickle.load(scratch)

    return read
