"""What the readers of treebanks share."""

import gzip
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from typing import NamedTuple

from functorial.errors import FunctorialError
from functorial.syntax.parse import Parse


class Entry(NamedTuple):
    """One sentence of a treebank, with the line on which it begins and its comments by name."""

    parse: Parse
    text: str
    label: str | None
    line: int
    comments: dict[str, str]


class LineError(FunctorialError):
    """A mistake on one line of a treebank, counted from 1."""

    def __init__(self, line: int, problem: object) -> None:
        super().__init__(line, str(problem))
        self.line, self.problem = line, str(problem)

    def __str__(self) -> str:
        return f"line {self.line}: {self.problem}"


@contextmanager
def opened(path: str | PathLike[str]) -> Iterator[Iterable[str]]:
    """The lines of a file in UTF-8, gzipped or not. An error in reading them names the file."""
    path = Path(path).expanduser()
    opener = gzip.open if path.suffix == ".gz" else open
    try:
        with opener(path, "rt", encoding="utf-8-sig") as file:
            yield file
    except LineError as error:
        raise FunctorialError(f"{path}, {error}") from None
    except (OSError, EOFError, UnicodeError, zlib.error) as error:
        raise FunctorialError(f"cannot read {path}: {error}") from None
