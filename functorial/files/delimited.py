"""CSV and TSV, whether a program quoted their cells or a person typed them as they are."""

import csv
import re
from collections import Counter, deque
from collections.abc import Iterator, Sequence
from itertools import chain, islice

from functorial.errors import FunctorialError, brief
from functorial.files.header import MOST_TITLE_ROWS, named_header, under_header
from functorial.files.options import Options
from functorial.files.table import SAMPLE, Record, Table, cell, filled

SEPARATORS = ",", ";", "\t", "|"
MAX_CELL = 10_000_000  # characters
_ONE_COLUMN = "\x1f"  # a separator that texts do not hold
_SPACED = re.compile(r'"[^"]+"( "[^"]+")+\s*')


def read_delimited(lines: Iterator[str], options: Options, usual: str) -> Table:
    """The table in some lines, whose separator is the ``usual`` one unless they show another."""
    head = list(islice(lines, SAMPLE))
    separator, width = _shape(head, options, usual)
    splitter = _Splitter(head, separator, width, options.quoted, usual == "\t")
    table = under_header(splitter.records(chain(head, lines)), options)
    numbered = [
        len(row) == len(table.names) + 1 and cell(row[0]).isdigit() for _, row in table.sample
    ]
    if len(numbered) > 1 and all(numbered):  # R's header has no cell above the rows' numbers
        table = table._replace(names=["", *table.names])
    return table._replace(records=_checked(table, separator), separator=separator)


def has_header(head: Sequence[str], options: Options) -> bool:
    """Whether a line names several columns: the first, or one between a title and rows as wide."""
    for separator in _separators(head, options):
        first = _roughly(head[:1], separator)
        if named_header(first, options) == 0 and _are_names(first[0][1]):
            return True
        rows = _roughly(head[: 2 * MOST_TITLE_ROWS], separator)
        if at := named_header(rows, options):
            names, *below = (cells for _, cells in rows[at:])
            if _are_names(names) and len(below) > 1 and min(map(len, below)) >= len(names):
                return True
    return False


def _separators(head: Sequence[str], options: Options) -> Sequence[str]:
    """Spaces separate cells only where R has quoted all those of the first line or the header."""
    quoted = [line for line in head[:MOST_TITLE_ROWS] if _SPACED.fullmatch(line)]
    named = named_header(_roughly(quoted, " "), options) is not None
    return (" ",) if named or (quoted and quoted[0] == head[0]) else SEPARATORS


def _are_names(cells: Sequence[object]) -> bool:
    return len(cells) > 1 and all(len(cell(name).split()) <= 2 for name in cells)


def _roughly(head: Sequence[str], separator: str) -> list[Record]:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_CELL))
    rows = csv.reader(head, delimiter=separator, skipinitialspace=True)
    return [(rows.line_num, row) for row in rows if filled(row)]


def _shape(head: Sequence[str], options: Options, usual: str) -> tuple[str, int]:
    """The separator and the number of columns: those of the header, or else of most rows."""
    separators = usual, *_separators(head, options)
    tables = {separator: _roughly(head, separator) for separator in separators}
    widths = {
        separator: len(rows[at][1])
        for separator, rows in tables.items()
        if (at := named_header(rows, options)) is not None
    }
    if not widths:
        for separator, rows in tables.items():
            for width, count in Counter(len(cells) for _, cells in rows).most_common(1):
                if width > 1 and 2 * count > len(rows):
                    return separator, width
        return usual, 1
    separator = max(widths, key=widths.__getitem__)
    return separator if widths[separator] > 1 else _ONE_COLUMN, widths[separator]


class _Splitter:
    """Cuts lines into cells. A quotation mark encloses a cell only where it can, by CSV's rules."""

    def __init__(
        self, head: Sequence[str], separator: str, width: int, quoted: bool | None, tsv: bool
    ) -> None:
        self.separator, self.width, self.quoted = separator, width, quoted
        rows = [self._plain(line) for line in head if line.strip()]
        self.all_quoted = bool(rows) and all(name.startswith('"') for name in rows[0])
        self.sparing = (separator == "\t" or (tsv and width == 1)) and not self.all_quoted
        """Whether cells are quoted only where they must be, if at all, as is usual with tabs."""
        self.edges = Counter(row[i].strip() for row in rows if len(row) > 1 for i in (0, -1))

    def _plain(self, line: str) -> list[str]:
        return line.rstrip("\n").split(self.separator)

    def records(self, lines: Iterator[str]) -> Iterator[Record]:
        ahead: deque[str] = deque()
        taken: list[str] = []

        def take() -> Iterator[str]:
            while line := (ahead.popleft() if ahead else next(lines, "")):
                taken.append(line)
                yield line

        number = 1
        while line := next(take(), ""):
            cells = None
            if '"' in line and self.quoted is not False:
                cells = self._unquoted(chain([line], take()), taken, number)
            if cells is None:
                ahead.extendleft(reversed(taken[1:]))
                del taken[1:]
                if self.all_quoted and self.quoted is None and '"' in line:
                    cells = self._loosely_unquoted(line)
            # A row of one empty text is written as "", so that it is not an empty row.
            if filled(row := cells or self._plain(line)) or (cells == [""] and self.width == 1):
                yield number, row
            number += len(taken)
            taken.clear()

    def _loosely_unquoted(self, line: str) -> list[str]:
        """The cells of a quoted file's line whose inner marks are bare, or follow a backslash."""
        try:
            return next(csv.reader([line], delimiter=self.separator, escapechar="\\", strict=True))
        except csv.Error:
            return [re.sub(r'^\s*"(.*)"\s*$', r"\1", part) for part in self._plain(line)]

    def _unquoted(self, lines: Iterator[str], taken: list[str], number: int) -> list[str] | None:
        """The next row's cells, or None if its quotation marks are part of the text."""
        reader = csv.reader(lines, delimiter=self.separator, skipinitialspace=True, strict=True)
        try:
            cells = next(reader)
        except csv.Error as error:
            if self.quoted:
                raise FunctorialError(f"line {number} is not properly quoted: {error}") from None
            return None
        rows = [self._plain(line) for line in taken if line.strip()]
        if self.quoted or any(len(row) != self.width for row in rows):
            return cells
        needed = self.width == 1 if len(taken) > 1 else '""' in taken[0]
        if self.sparing and not needed:
            return None
        swallowed = [row[-1] for row in rows[:-1]] + [row[0] for row in rows[1:]]
        if any(edge.strip() and self.edges[edge.strip()] > 1 for edge in swallowed):
            raise FunctorialError(
                f"lines {number} to {number + len(taken) - 1} may be one row in quotation marks, "
                "or several rows: say which with the option 'quoted'"
            )
        return cells


def _checked(table: Table, separator: str) -> Iterator[Record]:
    """The rows, refusing one that a stray separator or line break has put out of step."""
    width = max((i for i, name in enumerate(table.names, start=1) if name), default=0)
    for number, cells in table.records:
        if len(cells) < width or filled(cells[width:]):
            raise FunctorialError(
                f"line {number} has {len(cells)} cells where there are {width} columns: "
                f"{brief(separator.join(map(str, cells)))}. Name every column, and put a text "
                f"that holds {separator!r} or a line break in quotation marks; if every line is "
                "one text, the format is 'lines'"
            )
        yield number, cells
