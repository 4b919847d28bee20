"""Texts and labels, from a table in any format."""

import re
import warnings
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Generic, NamedTuple, TypeVar, Unpack

from functorial.errors import FunctorialError, brief, listing
from functorial.files.columns import label_columns, text_columns
from functorial.files.formats import ReadTreebank, open_table
from functorial.files.labels import Label, as_set, check_classes, label_of
from functorial.files.options import TREEBANKS, Keywords, Options
from functorial.files.table import ABSENT, Table, cell

Text = str | tuple[str, ...]
X = TypeVar("X")
Y = TypeVar("Y")
_TAG = re.compile(r"(?<=\S)_[A-Z][A-Z$]*(?!\S)")
_ADD_COLUMN = "add a column named 'label'"
_ADD_LABELS = {
    "lines": f"{_ADD_COLUMN} or, if each line begins with one, set the option 'format' to 'lambeq'",
    "conllu": "give each sentence a comment such as '# label = good'",
    "auto": "that format has no place for them",
}


class Row(NamedTuple):
    """A text, its label if labels were read, and the line of the file on which it begins."""

    text: Text
    label: Label | None
    line: int


class Corpus(NamedTuple, Generic[X, Y]):
    """Texts, with a label for each or with none."""

    texts: list[X]
    labels: list[Y]


def read(
    path: str | PathLike[str], *, labelled: bool | None = None, **options: Unpack[Keywords]
) -> Corpus[Text, Label]:
    """All the texts and labels of a file, as strings. The arguments are those of `stream`.

    >>> from functorial import Grammar
    >>> texts, labels = read(Grammar.load("topics").folder / "test.tsv")
    >>> texts[0], labels[0]
    ('singers love sonatas', 'music')
    """
    with open_file(path, Options(**options), labelled) as file:
        rows = file.checked([row for row, _ in file])
    return Corpus([row.text for row in rows], [row.label for row in rows if row.label is not None])


def stream(
    path: str | PathLike[str], *, labelled: bool | None = None, **options: Unpack[Keywords]
) -> Iterator[Row]:
    """A file's rows, one at a time and in order. The path "-" is standard input.

    With ``labelled`` the file must have labels, and with False they are not looked for.
    See `Options` for the rest.

    >>> from functorial import Grammar
    >>> next(stream(Grammar.load("topics").folder / "test.tsv", labelled=False))
    Row(text='singers love sonatas', label=None, line=2)
    """
    with open_file(path, Options(**options), labelled) as file:
        for row, _ in file:
            yield row


@dataclass(frozen=True)
class File:
    """An open file, and the columns that were taken. It yields each row with all its cells."""

    name: str
    format: str
    options: Options
    table: Table
    texts: Sequence[int]
    labels: Sequence[int] = ()

    def with_labels(self, required: bool) -> "File":
        """The same file, with its columns of labels taken too."""
        if not self.texts:
            return self
        with _naming(self.name):
            labels = label_columns(self.table, self.options, list(self.texts))
            if not labels and (required or self.options.label_separator):
                raise FunctorialError(
                    f"it has no labels: {_ADD_LABELS.get(self.format, _ADD_COLUMN)}"
                )
        return replace(self, labels=labels)

    def __iter__(self) -> Iterator[tuple[Row, list[object]]]:
        doubtful = []
        with _naming(self.name):
            for line, short in self.table.records:
                cells = [*short, *[None] * (len(self.table.names) - len(short))]
                try:
                    row = Row(self._text(cells), self._label(cells), line)
                except FunctorialError as error:
                    raise FunctorialError(f"line {line} {error}") from None
                if self.labels and cell(cells[self.texts[0]]).casefold() in ("", "total"):
                    doubtful.append(line)
                yield row, cells
        if doubtful:
            problem = "lines whose text is empty or 'Total' were read as data"
            warnings.warn(f"{self.name}: {problem}: {listing(doubtful)}", stacklevel=2)

    def checked(self, rows: list[Row]) -> list[Row]:
        """All the rows, with their labels checked against each other, and made of one kind."""
        first_lines: dict[str, int] = {}
        for row in rows:
            for label in sorted(as_set(row.label)):
                first_lines.setdefault(label, row.line)
        with _naming(self.name):
            check_classes(first_lines)
        if any(isinstance(row.label, set) for row in rows):
            return [row._replace(label=as_set(row.label)) for row in rows]
        return rows

    def _text(self, cells: list[object]) -> Text:
        texts = []
        for column in self.texts:
            value = cells[column]
            if value is ABSENT or isinstance(value, list | dict | bytes):
                found = "nothing" if value is ABSENT else brief(value)
                raise FunctorialError(f"has {found} under {self.table.names[column]!r}, not a text")
            texts.append(_TAG.sub("", cell(value)) if self.options.tagged else cell(value))
        return texts[0] if len(texts) == 1 else tuple(texts)

    def _label(self, cells: list[object]) -> Label | None:
        if not self.labels:
            return None
        names = self.table.names
        if all(cell(cells[i]) == names[i] for i in (*self.texts, *self.labels)):
            raise FunctorialError("repeats the header; remove it")
        return label_of({names[i]: cells[i] for i in self.labels}, self.options.label_separator)


@contextmanager
def open_file(
    path: str | PathLike[str],
    options: Options,
    labelled: bool | None,
    read_treebank: ReadTreebank | None = None,
) -> Iterator[File]:
    """A file with its columns chosen, and its rows still to be read."""
    name = "standard input" if path == "-" else str(path)
    with ExitStack() as stack:
        with _naming(name):
            place = None if path == "-" else Path(path).expanduser()
            format, table = open_table(place, options, labelled, stack, read_treebank)
            options.check_used(format)
            texts = text_columns(table, options) if table.names else []
            if options.tagged is None and format not in TREEBANKS:
                _refuse_tags([text for column in texts for text in table.values(column)])
        file = File(name, format, options, table, texts)
        yield file if labelled is False else file.with_labels(required=bool(labelled))


def _refuse_tags(texts: list[str]) -> None:
    words = [word for text in texts for word in text.split()]
    if len(words) > len(texts) and 2 * sum(bool(_TAG.search(word)) for word in words) > len(words):
        raise FunctorialError(
            f"the words of {brief(texts[0])} seem to end in tags: say whether they do with the "
            "option 'tagged'"
        )


@contextmanager
def _naming(name: str) -> Iterator[None]:
    """Turn whatever goes wrong with a file into an error that names it."""
    try:
        yield
    except FunctorialError as error:
        raise FunctorialError(f"{name}: {error}") from None
    except UnicodeError as error:
        raise FunctorialError(
            f"{name} is not text in the expected encoding ({error}): save it as UTF-8, or name "
            "its own, such as cp1252 or utf-16, with the option 'encoding'. A zip archive must be "
            "unpacked, an .xls saved as .xlsx, and a workbook or Parquet file given by its path"
        ) from None
    except OSError as error:
        raise FunctorialError(f"cannot read {name}: {error.strerror or error}") from None
    except Exception as error:  # the libraries' failures on a damaged file share no narrower class
        raise FunctorialError(f"cannot read {name}: {error}") from error
