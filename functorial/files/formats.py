"""Each format, as a table."""

import gzip
import json
import re
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, closing
from itertools import chain, islice
from pathlib import Path

from functorial.errors import FunctorialError, brief, check_choice, import_extra, listing
from functorial.files.columns import TEXT_NAMES
from functorial.files.delimited import read_delimited
from functorial.files.detection import SUFFIXES, format_of
from functorial.files.header import named_header, under_header
from functorial.files.options import TREEBANKS, Options
from functorial.files.table import ABSENT, SAMPLE, Record, Table, filled

ReadTreebank = Callable[[str, Iterator[str]], Table]
"""From a treebank's format and lines to its table."""
_FASTTEXT_LABEL = re.compile(r"(?<!\S)__label__(\S+)\s*")


def open_table(
    path: Path | None,
    options: Options,
    labelled: bool | None,
    stack: ExitStack,
    read_treebank: ReadTreebank | None,
) -> tuple[str, Table]:
    """The format and table of a file, or of standard input. ``stack`` closes what is opened."""
    name = path.name.lower() if path else ""
    format = options.format or SUFFIXES.get(Path(name.removesuffix(".gz")).suffix)
    if format in ("xlsx", "parquet"):
        if path is None:
            raise FunctorialError(f"{format} cannot be read from a pipe; give the file's path")
        table = _workbook(path, options, stack) if format == "xlsx" else _parquet(path, stack)
        return format, table
    encoding = options.encoding or "utf-8"
    if path is None:
        sys.stdin.reconfigure(encoding=encoding, errors="strict", newline=None)  # type: ignore[union-attr]
    opener = gzip.open if name.endswith(".gz") else open
    file = stack.enter_context(opener(path, "rt", encoding=encoding)) if path else sys.stdin
    head = [line.removeprefix("\ufeff") for line in islice(file, SAMPLE)]
    format = format or format_of([line for line in head if line.strip()], options, labelled)
    lines = chain(filter(None, head), file)
    if format not in TREEBANKS:
        return format, _from_lines(lines, format, options)
    if read_treebank is None:
        raise FunctorialError(f"it holds parses, which functorial.syntax.read_{format} reads")
    return format, read_treebank(format, lines)


def _from_lines(lines: Iterator[str], format: str, options: Options) -> Table:
    if format in ("csv", "tsv"):
        return read_delimited(lines, options, "," if format == "csv" else "\t")
    numbered = ((number, line) for number, line in enumerate(lines, start=1) if line.strip())
    if format == "jsonl":
        return _objects(_json_values(numbered), options)
    if format == "lambeq":
        return Table.of(["label", "text"], (_lambeq(*line) for line in numbered))
    if format == "babi":
        return Table.of(["story", "question", "answer"], babi_questions(numbered))
    if format == "fasttext":
        return Table.of(["label", "text"], (_fasttext(*line) for line in numbered))
    return Table.of(["text"], ((number, [line]) for number, line in numbered))


def _lambeq(number: int, line: str) -> Record:
    cells = line.split(maxsplit=1)
    if len(cells) < 2:
        raise FunctorialError(f"line {number}, {brief(line.strip())}, is not a label and a text")
    return number, cells


def _fasttext(number: int, line: str) -> Record:
    labels = _FASTTEXT_LABEL.findall(line) or [""]
    return number, [labels if len(labels) > 1 else labels[0], _FASTTEXT_LABEL.sub("", line)]


def babi_questions(lines: Iterable[tuple[int, str]]) -> Iterator[tuple[int, list[str]]]:
    """Each question, after the statements so far of its story, and before its answer."""
    story: list[str] = []
    for number, line in lines:
        place, _, rest = line.strip().partition(" ")
        if not place.isdecimal():
            raise FunctorialError(f"line {number}, {brief(line)}, does not begin with a number")
        if place == "1":
            story = []
        if "\t" in rest:
            question, answer, *_ = rest.split("\t")
            yield number, [" ".join(story), question, answer]
        else:
            story.append(rest)


def _json_values(numbered: Iterator[tuple[int, str]]) -> Iterator[tuple[int, object]]:
    """The value on each line, or the items of one array, or one object over several lines."""
    for number, line in numbered:
        if not line.lstrip().startswith("[") and line.strip() != "{":
            yield number, _json(line)
            yield from ((number, _json(line)) for number, line in numbered)
            return
        whole = json.loads("\n" * (number - 1) + line + "".join(rest for _, rest in numbered))
        yield from enumerate(whole if isinstance(whole, list) else [whole], start=1)


def _objects(values: Iterator[tuple[int, object]], options: Options) -> Table:
    objects = ((number, _object(number, value)) for number, value in values)
    head = list(islice(objects, SAMPLE))
    keys = list(dict.fromkeys(key for _, value in head for key in value))
    if len(head) == 1:
        nested = [key for key in keys if isinstance(head[0][1][key], dict | list)]
        plain = {key.casefold() for key in keys if key not in nested}
        if nested and plain.isdisjoint({*TEXT_NAMES, *(str(t).casefold() for t in options.texts)}):
            raise FunctorialError(
                f"it holds one JSON object of whole splits, columns or rows ({listing(nested)}): "
                "give each split a file with an object for each row, as pandas does with "
                "orient='records'"
            )
    rows = ((n, [value.get(key, ABSENT) for key in keys]) for n, value in chain(head, objects))
    return Table.of(keys, rows)


def _json(line: str) -> object:
    try:
        return json.loads(line)
    except (ValueError, RecursionError):
        return line.strip()


def _object(number: int, value: object) -> dict[str, object]:
    if not isinstance(value, dict):
        raise FunctorialError(
            f"line {number}, {brief(value)}, is not a JSON object; "
            'JSON Lines has one on each line, as in {"text": "cats nap"}'
        )
    return value


def _parquet(path: Path, stack: ExitStack) -> Table:
    parquet = import_extra("pyarrow.parquet", "parquet")
    file = stack.enter_context(parquet.ParquetFile(path, buffer_size=1 << 20, pre_buffer=False))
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
