"""Finding the row that names a table's columns."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice

from functorial.errors import FunctorialError, listing
from functorial.files.columns import LABEL_NAMES, TEXT_NAMES
from functorial.files.options import Options
from functorial.files.table import NUMBER, Record, Table, are_numbers, cell, filled

MOST_TITLE_ROWS = 30


def under_header(records: Iterator[Record], options: Options) -> Table:
    """The table below any title. Columns that have no header are named by their numbers."""
    table = Table.of([], records)
    if not table.sample:
        return table
    if (at := _find_header(table.sample, options)) is None:
        return Table.of(range(1, len(table.sample[0][1]) + 1), table.records)
    return Table.of(table.sample[at][1], islice(table.records, at + 1, None))


def named_header(sample: Sequence[Record], options: Options) -> int | None:
    """The place of the row that names a text or a label column, if one does."""
    wanted = [
        {cell(name).casefold() for name in given if not str(name).isdigit()} or usual
        for given, usual in ((options.texts, TEXT_NAMES), (options.labels, LABEL_NAMES))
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


def _find_header(sample: list[Record], options: Options) -> int | None:
    """The place of the header among a table's first rows, or None if they are all data."""
    if options.header is False:
        return None
    if (at := named_header(sample, options)) is not None:
        return at
    if _is_generated(sample):
        return 0
    ((width, _),) = Counter(filled(cells) for _, cells in sample).most_common(1)
    at = next(i for i, (_, cells) in enumerate(sample) if filled(cells) >= width)
    if options.header:
        return at
    first, rest = list(map(cell, sample[at][1])), Table.of([], iter(sample[at + 1 :]))
    columns = [(name, rest.values(i)) for i, name in enumerate(first) if name]
    if any(name in values or NUMBER.fullmatch(name) for name, values in columns):
        return None
    has_sentence = any(len(name.split()) > 2 for name in first)
    if has_sentence and width == 1:
        return None
    if not has_sentence and any(_is_closed(values) for _, values in columns):
        return at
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


def _is_closed(values: list[str]) -> bool:
    """Whether a column's values are of a kind, so that a cell unlike them is its name."""
    counts = Counter(values)
    all_repeat = len(counts) > 1 and min(counts.values()) > 1
    return all_repeat or are_numbers(values)
