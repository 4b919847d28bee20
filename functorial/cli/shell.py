"""What the commands share: their input, their output, and how they end."""

import csv
import inspect
import json
import os
import re
import sys
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import wraps
from itertools import islice
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

from functorial import files
from functorial.errors import FunctorialError, RowError, map_rows
from functorial.files import Row
from functorial.files.formats import SUFFIXES
from functorial.files.reader import check_labels, name_of

BATCH = 1024  # rows in memory at a time
Reading = dict[str, Any]
"""The reader's options. `command` spells out a parameter ``reading`` as one option for each."""
Source = Annotated[str, Argument(help="A file, one text, or - for standard input.")]
Data = Annotated[str, Argument(help="A file, or - for standard input.")]
Json = Annotated[bool, Option("--json", help="Print JSON, one object a line.")]
_READING = {
    "text": Annotated[str | None, Option(help="The column of texts: its name or number.")],
    "label": Annotated[str | None, Option(help="The column of labels: its name or number.")],
    "format": Annotated[str | None, Option(help=f"The file's format: {', '.join(files.FORMATS)}.")],
    "header": Annotated[bool | None, Option(help="Whether a row names the columns.")],
    "quoted": Annotated[bool | None, Option(help="Whether quotation marks enclose cells.")],
    "sheet": Annotated[str | None, Option(help="The workbook's sheet.")],
    "encoding": Annotated[str | None, Option(help="The file's encoding, if not UTF-8.")],
}


def command(function: Callable[..., None]) -> Callable[..., None]:
    """A function as a command, which reports a user's mistake in a line."""
    parameters = dict(inspect.signature(function).parameters)
    reads = parameters.pop("reading", None) is not None
    for name, kind in _READING.items() if reads else ():
        only = inspect.Parameter.KEYWORD_ONLY
        parameters[name] = inspect.Parameter(name, only, default=None, annotation=kind)

    @wraps(function)
    def run(**arguments: Any) -> None:
        if reads:
            arguments["reading"] = {name: arguments.pop(name) for name in _READING}
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")  # type: ignore[union-attr]
        try:
            with warnings.catch_warnings():
                warnings.showwarning = lambda message, *_, **__: tell(f"warning: {message}")
                function(**arguments)
            sys.stdout.flush()
        except BrokenPipeError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # for Python's own flush
            raise typer.Exit(141) from None
        except (FunctorialError, OSError) as error:
            tell(f"error: {error}")
            raise typer.Exit(1) from None

    run.__signature__ = inspect.Signature(list(parameters.values()))  # type: ignore[attr-defined]
    run.__annotations__ = {name: parameter.annotation for name, parameter in parameters.items()}
    return run


def tell(message: str) -> None:
    """Say something on standard error, with the reader's options as they are typed here."""
    print(re.sub(r"the option '(\w+)'", r"--\1", message), file=sys.stderr)


def is_file(source: str) -> bool:
    """Whether an argument names a file, if only a missing one, and so is not itself a text."""
    suffix, is_path = Path(source).suffix.lower(), re.fullmatch(r"[\w.~-]*(/[\w.-]+)+", source)
    return source == "-" or suffix in SUFFIXES or bool(is_path) or os.path.exists(source)


def batches(source: str, reading: Reading) -> Iterator[list[Row]]:
    """The texts of a file, or the one text given, a few at a time."""
    from tqdm import tqdm

    if not is_file(source):
        yield [Row(source, None, 1)]
        return
    rows = files.stream(source, labelled=False, **reading)
    with tqdm(unit=" texts", delay=2, disable=sys.stdout.isatty() or None) as bar:
        while batch := list(islice(rows, BATCH)):
            yield batch
            bar.update(len(batch))


def all_rows(data: str, reading: Reading, labelled: bool | None) -> list[Row]:
    if not (rows := list(files.stream(data, labelled=labelled, **reading))):
        raise FunctorialError(f"{name_of(data)} has no rows")
    check_labels(rows, data)
    return rows


def numbers(rows: Sequence[Row]) -> list[float]:
    """The labels as numbers. Commas are decimal if one of them cannot mark thousands."""
    comma = any(re.fullmatch(r"[-+]?\d+,(\d\d?|\d{4,})", row.label or "") for row in rows)

    def number(row: Row) -> float:
        try:
            return float(str(row.label).replace(",", ".") if comma else str(row.label))
        except ValueError:
            raise FunctorialError(f"{row.label!r} is not a number such as 2.5") from None

    return map_rows(number, rows)


@contextmanager
def located(source: str, rows: Sequence[Row]) -> Iterator[None]:
    """Make an error about one of these rows name its line of the file."""
    try:
        yield
    except RowError as error:
        place = f"{name_of(source)}, line {rows[error.row].line}" if is_file(source) else "the text"
        raise FunctorialError(f"{place}: {error.problem}") from None


def write(records: Iterable[Mapping[str, Any]], columns: Sequence[str], as_json: bool) -> None:
    """Print records whole as JSON Lines, or these columns of them as CSV."""
    table = csv.writer(sys.stdout, lineterminator="\n")
    header = [] if as_json else [columns]  # held back, so that bad input prints nothing
    for record in records:
        if as_json:
            print(json.dumps(record, ensure_ascii=False))
        else:
            table.writerows(
                [*header, [_cell(record[column], exact=column == "value") for column in columns]]
            )
            header = []
    table.writerows(header)


def _cell(value: Any, exact: bool) -> str:
    """A value that a spreadsheet will not run as a formula."""
    text = f"{value:.6g}" if isinstance(value, float) and not exact else str(value)
    formula = re.match(r"\s*[-+=@]", text) and not re.fullmatch(r"[-+]?[\d.]+(e[-+]\d+)?", text)
    return "'" + text if formula else text
