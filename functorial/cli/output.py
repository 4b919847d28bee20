"""What the commands print: CSV that is safe to open in a spreadsheet, or JSON Lines."""

import csv
import io
import json
import math
import re
from collections.abc import Iterable, Sequence
from typing import Annotated

from typer import Option

from functorial.files.table import ABSENT

Json = Annotated[bool, Option("--json", help="Print JSON, one object a line.")]
Record = dict[str, object]


class Rounded(float):
    """A number that a table shows to six digits."""

    def __str__(self) -> str:
        return f"{self:.6g}"


def write(records: Iterable[Record], columns: Sequence[str], as_json: bool) -> None:
    """Print records whole as JSON Lines, or these columns of them as CSV."""
    if as_json:
        for record in records:
            print_json(record)
        return
    header = _line(columns)  # held back, so that bad input prints nothing
    for record in records:
        print(header + _line(record[column] for column in columns), end="")
        header = ""
    print(header, end="")


def print_json(record: Record) -> None:
    present = {key: None if _is_blank(value) else value for key, value in record.items()}
    print(json.dumps(present, ensure_ascii=False, default=str))


def _is_blank(value: object) -> bool:
    return value is None or value is ABSENT or (isinstance(value, float) and math.isnan(value))


def _line(values: Iterable[object]) -> str:
    # The writer quotes a cell for a carriage return only if its own lines end in one.
    line = io.StringIO()
    csv.writer(line, lineterminator="\r\n").writerow(map(_cell, values))
    return line.getvalue().removesuffix("\r\n") + "\n"


def _cell(value: object) -> str:
    """A value that a spreadsheet will not run as a formula."""
    if isinstance(value, list | dict):
        value = json.dumps(value, ensure_ascii=False, default=str)
    text = "" if _is_blank(value) else str(value)
    formula = re.match(r"\s*[-+=@]", text) and not re.fullmatch(r"[-+][\d.,]+(e[-+]\d+)?", text)
    return "'" + text if formula else text
