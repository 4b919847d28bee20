"""What a user may say about a file, where it does not speak for itself."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypedDict

from functorial.errors import FunctorialError, check_choice

FORMATS = "csv", "tsv", "jsonl", "xlsx", "parquet", "lines", "lambeq", "fasttext", "babi"
TREEBANKS = "conllu", "auto"
"""The formats that hold parses, which the commands read."""

Column = str | int
"""A column's name, in any letter case, or its number from 1."""


class Keywords(TypedDict, total=False):
    """`Options`, as keyword arguments."""

    text: Column | Sequence[Column] | None
    label: Column | Sequence[Column] | None
    label_separator: str | None
    format: str | None
    header: bool | None
    quoted: bool | None
    tagged: bool | None
    sheet: str | None
    encoding: str | None


@dataclass(frozen=True, kw_only=True)
class Options:
    """Each option that is None is found from the file.

    Args:
        text: The column of the texts, or several columns for a tuple of texts a row.
        label: The column of the labels, or several columns of 0 and 1 for a set of labels a row.
        label_separator: What stands between the labels in a cell that holds a set of them.
        format: One of `FORMATS`.
        header: Whether a table's columns have a row of names.
        quoted: Whether quotation marks enclose a CSV or TSV file's cells, or are part of them.
        tagged: Whether words such as ``cooks_TV`` end in a tag, which is then left out.
        sheet: The name of a workbook's sheet.
        encoding: That of a text file; by default UTF-8.
        language: That of a CoNLL-U file, as a code such as "fr".
    """

    text: Column | Sequence[Column] | None = None
    label: Column | Sequence[Column] | None = None
    label_separator: str | None = None
    format: str | None = None
    header: bool | None = None
    quoted: bool | None = None
    tagged: bool | None = None
    sheet: str | None = None
    encoding: str | None = None
    language: str | None = None

    def __post_init__(self) -> None:
        if self.format is not None:
            check_choice("format", self.format, FORMATS + TREEBANKS)
        if self.label_separator is not None and (not self.label_separator or len(self.labels) > 1):
            raise FunctorialError("the option 'label_separator' takes a mark, for one column")

    @property
    def texts(self) -> list[Column]:
        return _as_list(self.text)

    @property
    def labels(self) -> list[Column]:
        return _as_list(self.label)

    def check_used(self, format: str) -> None:
        """Refuse an option that means nothing for this format."""
        unused = {
            "header": self.header and format not in ("csv", "tsv", "xlsx", "jsonl", "parquet"),
            "quoted": self.quoted and format not in ("csv", "tsv"),
            "tagged": self.tagged and format in TREEBANKS,
            "language": self.language and format != "conllu",
            "sheet": self.sheet and format != "xlsx",
            "encoding": self.encoding and format in ("xlsx", "parquet"),
        }
        for name, is_unused in unused.items():
            if is_unused:
                raise FunctorialError(f"the option {name!r} is not for the format {format!r}")


def _as_list(columns: Column | Sequence[Column] | None) -> list[Column]:
    if columns is None:
        return []
    return [columns] if isinstance(columns, Column) else list(columns)
