"""Each format, as a table."""

import json
import re
import sys
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing
from itertools import chain, islice
from pathlib import Path
from typing import Any

from functorial.errors import FunctorialError, brief, check_choice, listing
from functorial.files.columns import Table, filled, named_header, under_header
from functorial.files.delimited import has_header, read_delimited
from functorial.files.options import FORMATS, SAMPLE, Options, Record

SUFFIXES = {".json": "jsonl", ".ndjson": "jsonl", ".xlsm": "xlsx", ".pq": "parquet", ".txt": None}
SUFFIXES |= {f".{name}": name for name in ("csv", "tsv", "jsonl", "xlsx", "parquet")}
ABSENT = ...
"""The cell of a key that a JSON object lacks."""
_LABELLED = re.compile(r"\s*(-?\d+)\s+\S")


def open_table(path: Path | None, options: Options, stack: ExitStack) -> Table:
    """The table in a file or, for None, on standard input. ``stack`` closes what is opened."""
    format = options.format or (SUFFIXES.get(path.suffix.lower()) if path else None)
    encoding = options.encoding or "utf-8-sig"
    if format in ("xlsx", "parquet"):
        if path is None:
            raise FunctorialError(f"{format} cannot be read from a pipe; give the file's path")
        return _workbook(path, options, stack) if format == "xlsx" else _parquet(path, stack)
    if path is None:
        sys.stdin.reconfigure(encoding=encoding, errors="strict", newline=None)  # type: ignore[union-attr]
    lines: Iterator[str] = stack.enter_context(path.open(encoding=encoding)) if path else sys.stdin
    head = list(islice(lines, SAMPLE))
    lines = chain(head, lines)
    format = format or _format_of([line for line in head if line.strip()], options)
    if format in ("csv", "tsv"):
        return read_delimited(lines, options, "," if format == "csv" else "\t")
    numbered = ((number, line) for number, line in enumerate(lines, start=1) if line.strip())
    if format == "jsonl" and "".join(head).lstrip().startswith("["):
        return _objects(enumerate(json.loads("".join(lines)), start=1))
    if format == "jsonl":
        return _objects((number, _json(line)) for number, line in numbered)
    if format == "lambeq":
        return Table.of(["label", "text"], (_labelled(*line) for line in numbered))
    return Table.of(["text"], ((number, [line]) for number, line in numbered))


def _format_of(head: Sequence[str], options: Options) -> str:
    """The format of some lines, where no file name tells it."""
    if head and re.match(r'\s*(\[\s*)?\{\s*"', "".join(head[:3])):
        return "jsonl"
    if head and all("\t" in line.strip() for line in head):
        return "tsv"
    columns = options.text or options.label or options.header
    if columns or has_header(head, options) or (len(head) > 1 and head[0].strip() == "text"):
        return "csv"
    labels = [match[1] for match in map(_LABELLED.match, head) if match]
    if len(head) < 2 or len(labels) < 0.8 * len(head):
        return "lines"
    if set(labels) <= {"0", "1"} or 2 * len(set(labels)) <= len(labels):
        return "lambeq"
    raise FunctorialError(
        f"the lines begin with numbers, as in {brief(head[0].strip())}: set the option 'format' to "
        f"'lambeq' if these are labels, and otherwise to another of {listing(FORMATS, 12)}"
    )


def _labelled(number: int, line: str) -> Record:
    cells = line.split(maxsplit=1)
    if len(cells) < 2:
        raise FunctorialError(f"line {number}, {brief(line.strip())}, is not a label and a text")
    return number, cells


def _objects(values: Iterator[tuple[int, Any]]) -> Table:
    objects = ((number, _object(number, value)) for number, value in values)
    head = list(islice(objects, SAMPLE))
    if len(head) == 1 and {type(value) for value in head[0][1].values()} in ({dict}, {list}):
        raise FunctorialError(
            "it holds one JSON object of whole columns or rows; write an object for each row, as "
            "pandas does with orient='records'"
        )
    keys = list(dict.fromkeys(key for _, value in head for key in value))
    rows = ((n, [value.get(key, ABSENT) for key in keys]) for n, value in chain(head, objects))
    return Table.of(keys, rows)


def _json(line: str) -> Any:
    try:
        return json.loads(line)
    except (ValueError, RecursionError):
        return line.strip()


def _object(number: int, value: Any) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise FunctorialError(
            f"line {number}, {brief(value)}, is not a JSON object; "
            'JSON Lines has one on each line, as in {"text": "cats nap"}'
        )
    return value


def _parquet(path: Path, stack: ExitStack) -> Table:
    from pyarrow.parquet import ParquetFile

    file = stack.enter_context(ParquetFile(path, buffer_size=1 << 20, pre_buffer=False))
    rows = (list(row.values()) for batch in file.iter_batches(1024) for row in batch.to_pylist())
    return Table.of(file.schema_arrow.names, enumerate(rows, start=1))


def _workbook(path: Path, options: Options, stack: ExitStack) -> Table:
    from openpyxl import load_workbook
    from openpyxl.utils.escape import unescape

    # A program that writes a text such as "=)" leaves a formula with no value, which is that text.
    books = [
        stack.enter_context(closing(load_workbook(file, read_only=True, data_only=values)))
        for values in (True, False)
        for file in [stack.enter_context(path.open("rb"))]
    ]

    def records(name: str) -> Iterator[Record]:
        for book in books:
            book[name].reset_dimensions()  # a stated size may be too small, and would hide rows
        pairs = zip(*(book[name].iter_rows(values_only=True) for book in books), strict=True)
        for number, pair in enumerate(pairs, start=1):
            cells = [typed if value is None else value for value, typed in zip(*pair, strict=True)]
            if filled(cells):
                yield number, [unescape(c) if isinstance(c, str) else c for c in cells]

    names = [sheet.title for sheet in books[0].worksheets]
    if options.sheet is not None:
        check_choice("sheet", options.sheet, names)
        names = [options.sheet]
    samples = {name: list(islice(records(name), SAMPLE)) for name in names}
    found = [name for name in names if named_header(samples[name], options) is not None]
    found = found or [name for name in names if samples[name]] or names[:1]
    if len(found) > 1:
        raise FunctorialError(f"choose one of the sheets {listing(found)} with the option 'sheet'")
    return under_header(records(found[0]), options)
