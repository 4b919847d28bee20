"""Texts and labels, from a table in any format."""

import re
import warnings
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple
from unicodedata import normalize

from functorial.errors import FunctorialError, brief, listing
from functorial.files.columns import NUMBER, Table, cell, label_column, text_column
from functorial.files.formats import ABSENT, open_table
from functorial.files.options import Options

_NO_LABEL = re.compile(r"|#(N/A|NAME\?|(DIV/0|VALUE|REF|NUM|NULL)!)|=\w.+")  # errors and formulas
_WHOLE = re.compile(r"(?<=\d)\.0+$")
_MISSING = {"na", "nan", "n/a", "null", "none"}


class Row(NamedTuple):
    """A text, its label if labels were read, and the line of the file on which it begins."""

    text: str
    label: str | None
    line: int


class Corpus(NamedTuple):
    """Texts, with a label for each or with none."""

    texts: list[str]
    labels: list[Any]


def read(path: str | PathLike[str], *, labelled: bool | None = None, **options: Any) -> Corpus:
    """All the texts and labels of a file, as strings. The arguments are those of `stream`.

    >>> from functorial import Grammar
    >>> texts, labels = read(Grammar.load("topics").folder / "test.tsv")
    >>> texts[0], labels[0]
    ('singers love sonatas', 'music')
    """
    rows = list(stream(path, labelled=labelled, **options))
    labels = [row.label for row in rows if row.label is not None]
    check_labels(rows, path)
    return Corpus([row.text for row in rows], labels)


def stream(
    path: str | PathLike[str], *, labelled: bool | None = None, **options: Any
) -> Iterator[Row]:
    """A file's rows, one at a time and in order. The path "-" is standard input.

    With ``labelled`` the file must have labels, and with False they are not looked for.
    See `Options` for the rest.

    >>> from functorial import Grammar
    >>> next(stream(Grammar.load("topics").folder / "test.tsv", labelled=False))
    Row(text='singers love sonatas', label=None, line=2)
    """
    given = Options(**options)
    with _naming(path), ExitStack() as stack:
        table = open_table(None if path == "-" else Path(path).expanduser(), given, stack)
        if not table.names:
            return
        text = text_column(table, given)
        label = None if labelled is False else _find_labels(table, given, text, labelled)
        doubtful = []
        for line, cells in table.records:
            row = Row(
                _value(table, cells, text, line),
                None if label is None else _label(_value(table, cells, label, line), line),
                line,
            )
            if label is not None and row[:2] == (table.names[text], table.names[label]):
                raise FunctorialError(f"line {line} repeats the header; remove it")
            if label is not None and row.text.casefold() in ("", "total"):
                doubtful.append(line)
            yield row
    if doubtful:
        warnings.warn(
            f"{name_of(path)}: lines whose text is empty or 'Total' were read as data: "
            f"{listing(doubtful)}",
            stacklevel=2,
        )


def name_of(path: str | PathLike[str]) -> str:
    """What messages call a file."""
    return "standard input" if path == "-" else str(path)


def check_labels(rows: Sequence[Row], path: str | PathLike[str]) -> None:
    """Refuse a mark such as NA among numbers. Warn of labels, such as "Good" and "good.", that a
    person may have meant as one."""
    lines = {row.label: row.line for row in reversed(rows) if row.label is not None}
    words = [label for label in lines if not NUMBER.fullmatch(label)]
    if len(words) == 1 < len(lines) - 1 and words[0].casefold() in _MISSING:
        raise FunctorialError(
            f"{name_of(path)}: line {lines[words[0]]} has {words[0]!r} where the other labels are "
            "numbers; remove the rows that have no label, or give theirs another name"
        )
    if "NA" in lines:
        problem = f"line {lines['NA']} has the label 'NA', which counts as a class"
        warnings.warn(f"{name_of(path)}: {problem}", stacklevel=3)
    spellings: dict[str, list[str]] = {}
    for label in sorted(lines, key=lines.__getitem__):
        plain = re.sub(r"\.0*$", "", normalize("NFKC", label).casefold())
        spellings.setdefault(plain, []).append(label)
    if alike := next((group for group in spellings.values() if len(group) > 1), None):
        warnings.warn(
            f"{listing(alike)} count as different labels; if they are one, spell them alike",
            stacklevel=3,
        )


def _find_labels(table: Table, options: Options, text: int, labelled: bool | None) -> int | None:
    try:
        column = label_column(table, options, text)
    except FunctorialError as error:
        if labelled or options.label is not None:
            raise
        warnings.warn(f"no labels were read: {error}", stacklevel=2)
        return None
    if column is None and labelled:
        raise FunctorialError(
            "it has no labels: add a column named 'label' or, if each line begins with its label, "
            "set the option 'format' to 'lambeq'"
        )
    return column


def _label(value: str, line: int) -> str:
    """A label, with 1.0 as 1, as in the formats that hold numbers."""
    if _NO_LABEL.fullmatch(value):
        raise FunctorialError(f"line {line} has {value!r} in place of a label")
    return _WHOLE.sub("", value) if NUMBER.fullmatch(value) else value


def _value(table: Table, cells: list[Any], column: int, line: int) -> str:
    value = cells[column] if column < len(cells) else None
    if value is ABSENT or isinstance(value, list | dict | bytes):
        found = "nothing" if value is ABSENT else brief(value)
        raise FunctorialError(f"line {line} has {found} under {table.names[column]!r}, not a text")
    return cell(value)


@contextmanager
def _naming(path: str | PathLike[str]) -> Iterator[None]:
    """Turn whatever goes wrong with a file into an error that names it."""
    name = name_of(path)
    try:
        yield
    except FunctorialError as error:
        raise FunctorialError(f"{name}: {error}") from None
    except UnicodeError as error:
        raise FunctorialError(
            f"{name} is not text in the expected encoding ({error}): save it as UTF-8, or name "
            "its own, such as cp1252 or utf-16, with the option 'encoding'. An archive must be "
            "unpacked, an .xls saved as .xlsx, and a workbook or Parquet file given by its path"
        ) from None
    except OSError as error:
        raise FunctorialError(f"cannot read {name}: {error.strerror or error}") from None
    except Exception as error:  # the libraries' failures on a damaged file share no narrower class
        raise FunctorialError(f"cannot read {name}: {error}") from error
