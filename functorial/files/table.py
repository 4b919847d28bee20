"""What every format is read into: named columns, and a stream of rows."""

import re
from collections.abc import Iterator, Sequence
from itertools import chain, islice
from typing import NamedTuple
from unicodedata import normalize

SAMPLE = 500
"""How many rows are looked at to tell a file's layout. The rest is streamed."""

NUMBER = re.compile(r"[-+]?\d+([.,]\d+)?")

ABSENT = ...
"""The cell of a key that a JSON object lacks."""

Record = tuple[int, Sequence[object]]
"""The number of the line, from 1, on which a row begins, and its cells."""


class Table(NamedTuple):
    """The names of some columns, and their rows, of which ``sample`` repeats the first."""

    names: list[str]
    sample: list[Record]
    records: Iterator[Record]
    separator: str | None = None

    @staticmethod
    def of(names: Sequence[object], records: Iterator[Record]) -> "Table":
        sample = list(islice(records, SAMPLE))
        return Table(list(map(cell, names)), sample, chain(sample, records))

    def values(self, column: int) -> list[str]:
        """The sample's cells in one column, less the empty ones."""
        cells = (cell(row[column]) for _, row in self.sample if column < len(row))
        return [value for value in cells if value]


def cell(value: object) -> str:
    """A value as every format spells it.

    >>> cell(" NA "), cell(1.0), cell(None), cell(float("nan"))
    ('NA', '1', '', '')
    """
    if value is None or value is ABSENT or value != value:
        return ""
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return normalize("NFC", str(value)).replace("\xa0", " ").strip()


def filled(cells: Sequence[object]) -> int:
    """How many of these cells are not empty."""
    return sum(bool(cell(value)) for value in cells)


def are_numbers(values: Sequence[str]) -> bool:
    """Whether there are values, and all are numbers."""
    return bool(values) and all(map(NUMBER.fullmatch, values))
