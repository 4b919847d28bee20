"""Finding a table's header, and its columns of texts and labels."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain, islice
from typing import Any, NamedTuple
from unicodedata import normalize

from functorial.errors import FunctorialError, brief, listing
from functorial.files.options import SAMPLE, Options, Record

# In each, the first name wins over the others, which have equal claims.
TEXT_NAMES = (
    *("text", "texts", "sentence", "sentences", "review", "reviews", "tweet", "comment"),
    *("content", "message", "body", "document", "utterance"),
)
LABEL_NAMES = (
    *("label", "labels", "class", "category", "target", "sentiment", "polarity", "topic"),
    *("intent", "answer", "rating", "stars", "score"),
)
MOST_TITLE_ROWS = 30
_IDENTIFIER = re.compile(r"|(.*[_ ])?(id|idx|index)|unnamed: \d+|__index_level_\d+__")
NUMBER = re.compile(r"[-+]?\d+([.,]\d+)?")


class Table(NamedTuple):
    """The names of some columns, and their rows, of which ``sample`` repeats the first."""

    names: list[str]
    sample: list[Record]
    records: Iterator[Record]

    @staticmethod
    def of(names: Sequence[Any], records: Iterator[Record]) -> "Table":
        sample = list(islice(records, SAMPLE))
        return Table(list(map(cell, names)), sample, chain(sample, records))


def cell(value: Any) -> str:
    """A value as every format spells it.

    >>> cell(" NA "), cell(1.0), cell(None), cell(float("nan"))
    ('NA', '1', '', '')
    """
    if isinstance(value, float):
        value = None if value != value else int(value) if value.is_integer() else value
    return "" if value is None else normalize("NFC", str(value)).replace("\xa0", " ").strip()


def filled(cells: Sequence[Any]) -> int:
    return sum(bool(cell(value)) for value in cells)


def named_header(sample: Sequence[Record], options: Options) -> int | None:
    """The place of the row that names a text or a label column, if one does."""
    wanted = [
        {cell(given).casefold()} if given and not str(given).isdigit() else set(usual)
        for given, usual in ((options.text, TEXT_NAMES), (options.label, LABEL_NAMES))
    ]
    rows = [[cell(value).casefold() for value in cells] for _, cells in sample]
    hits = [sum(not names.isdisjoint(row) for names in wanted) for row in rows[:MOST_TITLE_ROWS]]
    if 2 in hits:
        return hits.index(2)
    if 1 not in hits:
        return None
    # One name alone may be a value, such as the label "comment", with data above it.
    at = hits.index(1)
    width, names = filled(rows[at]), set.union(*wanted)
    titled = all(filled(row) < width for row in rows[:at]) or sample[at - 1][0] + 1 < sample[at][0]
    recurs = any(a == b in names for r in rows[at + 1 :] for a, b in zip(rows[at], r, strict=False))
    return at if titled and not (recurs and width > 1) else None


def find_header(sample: Sequence[Record], options: Options) -> int | None:
    """The place of the header among a table's first rows, or None if they are all data."""
    if options.header is False or not sample:
        return None
    if (at := named_header(sample, options)) is not None:
        return at
    if _is_generated(sample):
        return 0
    ((width, _),) = Counter(filled(cells) for _, cells in sample).most_common(1)
    at = next(i for i, (_, cells) in enumerate(sample) if filled(cells) >= width)
    first, *rest = ([cell(value) for value in cells] for _, cells in sample[at:])
    columns = [Counter(row[i] for row in rest if i < len(row)) for i in range(len(first))]
    pairs = [(name, column) for name, column in zip(first, columns, strict=True) if name]
    sentence = any(len(name.split()) > 2 for name in first)
    value = any(name in column or NUMBER.fullmatch(name) for name, column in pairs)
    if options.header or (not value and not sentence and any(_is_closed(c) for _, c in pairs)):
        return at
    if value or (sentence and not any(_is_closed(column) for _, column in pairs)):
        return None
    raise FunctorialError(
        f"cannot tell whether line {sample[at][0]}, {listing(first)}, names the columns: "
        "name the column of texts 'text', or say so with the option 'header'"
    )


def _is_generated(sample: Sequence[Record]) -> bool:
    """Whether the first row is a header that pandas or R made up: 0, 1, ... above some texts, or
    a blank above the rows' numbers and then single words."""
    first, *rest = ([cell(value) for value in cells] for _, cells in sample)
    if len(first) > 1 and not first[0] and all(len(name.split()) == 1 for name in first[1:]):
        return bool(rest) and all(row[0].isdigit() for row in rest)
    texts = any(value and not NUMBER.fullmatch(value) for row in rest for value in row)
    return first == list(map(str, range(len(first)))) and texts


def _is_closed(column: Counter[str]) -> bool:
    """Whether a column's values are of a kind, so that a cell unlike them is its name."""
    repeat = len(column) > 1 and min(column.values()) > 1
    return repeat or (bool(column) and all(map(NUMBER.fullmatch, column)))


def under_header(records: Iterator[Record], options: Options) -> Table:
    """The table below any title. Columns that have no header are named by their numbers."""
    _, sample, records = Table.of([], records)
    if (at := find_header(sample, options)) is None:
        return Table.of(range(1, len(sample[0][1]) + 1) if sample else [], records)
    return Table.of(sample[at][1], islice(records, at + 1, None))


def text_column(table: Table, options: Options) -> int:
    """The column that is given, or has a usual name, or is the only one of several words."""
    if options.text is not None:
        return _given(table, options.text)
    taken = None if options.label is None else _given(table, options.label)
    free = [i for i in _informative(table) if i != taken]
    found = _named(table, free, TEXT_NAMES)
    if not found:
        free = [i for i in free if table.names[i].casefold() not in LABEL_NAMES]
        found = [i for i in free if _is_prose(table, i)] or free
    if not found:
        raise FunctorialError(f"there is no column of texts, only {listing(table.names, 12)}")
    return _only(table, found, "text")


def label_column(table: Table, options: Options, text: int) -> int | None:
    """The column that is given, or has a usual name, or is the only other one."""
    if options.label is not None:
        if (column := _given(table, options.label)) == text:
            raise FunctorialError("the texts and the labels are the same column")
        return column
    free = [i for i in _informative(table) if i != text]
    return _only(table, _named(table, free, LABEL_NAMES) or free, "label") if free else None


def _informative(table: Table) -> list[int]:
    """The columns, less identifiers, and less those with neither a name nor values."""
    return [
        i
        for i, name in enumerate(table.names)
        if not _IDENTIFIER.fullmatch(name.casefold()) and (not name.isdigit() or _values(table, i))
    ]


def _values(table: Table, column: int) -> list[str]:
    return [text for _, row in table.sample if column < len(row) and (text := cell(row[column]))]


def _is_prose(table: Table, column: int) -> bool:
    values = _values(table, column)
    return 3 * len({value for value in values if " " in value}) > len(values)


def _named(table: Table, columns: Sequence[int], names: Sequence[str]) -> list[int]:
    found = {i: table.names[i].casefold() for i in columns}
    return [i for i in found if found[i] == names[0]] or [i for i in found if found[i] in names]


def _only(table: Table, columns: Sequence[int], option: str) -> int:
    if len(columns) != 1:
        names = listing([table.names[i] for i in columns], 12)
        raise FunctorialError(
            f"cannot tell which of the columns {names} holds the {option}s: "
            f"give its name or number with the option {option!r}"
        )
    return columns[0]


def _given(table: Table, column: str | int) -> int:
    name, numbers = cell(column), range(len(table.names))
    found = [i for i in numbers if table.names[i] == column]
    found = found or [i for i in numbers if table.names[i].casefold() == name.casefold()]
    found = found or [i for i in numbers if str(i + 1) == name]
    if len(found) != 1:
        raise FunctorialError(
            f"{len(found) or 'no'} columns are named {brief(column)}; give one of "
            f"{listing(table.names, 12)}, or its number from 1"
        )
    return found[0]
