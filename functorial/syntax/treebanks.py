"""What the readers of treebanks share, and the grammar of a model that learnt from one."""

import gzip
import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

from functorial.errors import FunctorialError
from functorial.syntax.grammar import Grammar
from functorial.syntax.languages import UNDETERMINED, language_code
from functorial.syntax.parse import Parse


class Treebank(Grammar):
    """The grammar of a model that takes only parses, because nothing here parses its language.

    >>> Treebank("fr").parse("Le chat dort.")
    Traceback (most recent call last):
    functorial.errors.FunctorialError: this model has no parser for its language, 'fr': ...
    """

    def __init__(self, language: str = UNDETERMINED) -> None:
        self.language = language_code(language)

    def parse_tokens(self, tokens: Sequence[str]) -> Parse:
        raise FunctorialError(
            f"this model has no parser for its language, {self.language!r}: give it parses, as "
            "in a CoNLL-U file, or train it with a grammar such as spacy:NAME"
        )

    def describe(self) -> dict[str, Any]:
        return {"kind": "treebank", "language": self.language}

    def __repr__(self) -> str:
        return f"Treebank({self.language!r})"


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
