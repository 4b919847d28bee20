"""What a user may say about a file, where it does not speak for itself."""

from dataclasses import dataclass
from typing import Any

from functorial.errors import check_choice

FORMATS = "csv", "tsv", "jsonl", "xlsx", "parquet", "lines", "lambeq"

SAMPLE = 500
"""How many rows are looked at to tell a file's layout. The rest is streamed."""

Record = tuple[int, list[Any]]
"""The number of the line, from 1, on which a row begins, and its cells."""


@dataclass(frozen=True)
class Options:
    """Each option that is None is found from the file.

    Args:
        text: The column of the texts: its name, in any letter case, or its number from 1.
        label: The column of the labels, likewise.
        format: One of `FORMATS`.
        header: Whether a table's columns have a row of names.
        quoted: Whether quotation marks enclose a CSV or TSV file's cells, or are part of them.
        sheet: The name of a workbook's sheet.
        encoding: That of a text file; by default UTF-8.
    """

    text: str | int | None = None
    label: str | int | None = None
    format: str | None = None
    header: bool | None = None
    quoted: bool | None = None
    sheet: str | None = None
    encoding: str | None = None

    def __post_init__(self) -> None:
        if self.format is not None:
            check_choice("format", self.format, FORMATS)
