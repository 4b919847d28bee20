"""A corpus in a text file, read a part at a time."""

from collections.abc import Callable
from functools import partial
from itertools import islice
from os import PathLike
from pathlib import Path
from typing import Any

from functorial.errors import FunctorialError
from functorial.syntax.grammar import check_rows

SHARD = 20_000  # lines in memory at once


def shards(source: Any) -> list[Callable[[], list[Any]]]:
    """Functions that each read some of the texts: all of a list, or a stretch of a file's lines."""
    if not isinstance(source, str | PathLike):
        return [check_rows(source).copy]
    path, starts = Path(source).expanduser(), []
    try:
        with path.open(encoding="utf-8-sig") as file:
            start = file.tell()
            while list(islice(iter(file.readline, ""), SHARD)):
                starts.append(start)
                start = file.tell()
    except (OSError, ValueError) as error:
        raise FunctorialError(
            f"give a list of texts, or a UTF-8 file of one a line: {error}"
        ) from None
    return [partial(_read, path, start) for start in starts] or [list]


def _read(path: Path, start: int) -> list[str]:
    with path.open(encoding="utf-8-sig") as file:
        file.seek(start)
        return [line.strip() for line in islice(file, SHARD) if line.strip()]
