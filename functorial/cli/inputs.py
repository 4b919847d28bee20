"""What the commands read: a file, standard input, or one text."""

import os
import re
import sys
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import Annotated, NamedTuple, cast

from typer import Argument, Option

from functorial.cli.shell import say
from functorial.errors import FunctorialError, RowError, brief, check_choice, listing
from functorial.files import Options, Row
from functorial.files.detection import SUFFIXES
from functorial.files.labels import Label
from functorial.files.numbers import numbers
from functorial.files.reader import File, Text, open_file
from functorial.files.table import SAMPLE, Table
from functorial.syntax import Parse, stream_auto, stream_conllu
from functorial.syntax.dependencies.conllu import language_of_file
from functorial.syntax.holes import mark_holes

BATCH = 1024  # rows in memory at a time
Source = Annotated[str, Argument(help="A file, one text, or - for standard input.")]
Data = Annotated[str, Argument(help="A file, or - for standard input.")]
Decimal = Annotated[str | None, Option(help="The decimal mark of numbers to predict: . or ,")]
Draw = Annotated[
    Path | None,
    Option(help="Draw to this .svg, .png, .pdf or .tikz file; a file's texts are numbered."),
]
_ONE_TEXT = "the text"
_OTHER_SUFFIXES = ".txt", ".xls", ".ods", ".gz", ".zip", ".dat", ".tab", ".pdf", ".doc", ".docx"
_PATH = re.compile(r"[\w.~:-]*([/\\][\w.-]+)+|[\w.-]*\w\.[A-Za-z]\w+")


Input = Text | Parse
"""What a model is given for a row."""


class Batch(NamedTuple):
    """Some rows of a file, with all their cells."""

    rows: list[Row]
    inputs: list[Input]
    cells: list[list[object]]


class Examples(NamedTuple):
    """All of a file's rows, and what a task is to learn from each."""

    file: File
    rows: list[Row]
    inputs: list[Input]
    targets: Sequence[Label | float] | None


def singles(inputs: list[Input]) -> list[str | Parse]:
    """The inputs of a model that reads one text a row, which `for_model` has seen to."""
    return cast(list[str | Parse], inputs)


def is_file(source: str) -> bool:
    """Whether an argument names a file, if only a missing one, and so is not itself a text."""
    has_suffix = Path(source).suffix.lower() in (*SUFFIXES, *_OTHER_SUFFIXES)
    return source == "-" or has_suffix or bool(_PATH.fullmatch(source)) or os.path.exists(source)


@contextmanager
def opened(source: str, reading: Options) -> Iterator[File]:
    """The texts of a file, or the one text given."""
    if is_file(source):
        with _open(source, reading, labelled=False) as file:
            _announce(file)
            yield file
    elif len(reading.texts) > 1:
        raise FunctorialError("a pair of texts is a row of a file, or of standard input")
    elif reading != Options():
        raise FunctorialError(f"there are options for a file, but no file {brief(source)}")
    else:
        yield File(_ONE_TEXT, "lines", reading, Table.of(["text"], iter([(1, [source])])), [0])


def batches(file: File, size: int = BATCH) -> Iterator[Batch]:
    """A few rows at a time."""
    from tqdm import tqdm

    entries = iter(file)
    with tqdm(unit=" texts", delay=2, disable=sys.stdout.isatty() or None) as bar:
        while batch := list(islice(entries, size)):
            rows, cells = [row for row, _ in batch], [cells for _, cells in batch]
            yield Batch(rows, [_input(row, cells) for row, cells in batch], cells)
            bar.update(len(batch))


def read_examples(data: str, reading: Options, task: str, decimal: str | None) -> Examples:
    """A file's rows, with their classes, their numbers, or the answers to their holes."""
    check_choice("--decimal", decimal, (".", ",", None))
    if decimal and task != "regress":
        raise FunctorialError("--decimal is for --task regress")
    with _open(data, reading, labelled=task in ("classify", "regress", "answer")) as file:
        if task == "fill" and _has_holes(file):
            file = file.with_labels(required=True)
        if not file.labels and file.texts and (reading.labels or reading.label_separator):
            raise FunctorialError(f"--task {task} takes no labels for texts without holes")
        _announce(file)
        entries = [(row, _input(row, cells)) for row, cells in file]
    if not entries:
        raise FunctorialError(f"{file.name} has no rows")
    rows, inputs = file.checked([row for row, _ in entries]), [given for _, given in entries]
    labels = [row.label for row in rows if row.label is not None]
    if all(isinstance(label, set) and len(label) == 1 for label in labels):
        labels = [only for label in labels for only in label]
    if task in ("fill", "generate") and len(file.texts) > 1:
        raise FunctorialError(f"--task {task} takes one column of texts")
    if task == "answer" and len(file.texts) != 2:
        raise FunctorialError("--task answer takes a story and a question: give --text for each")
    if task != "classify" and any(isinstance(label, set) for label in labels):
        raise FunctorialError(f"--task {task} takes one label a row")
    if task != "regress":
        return Examples(file, rows, inputs, labels or None)
    with located(file, rows):
        return Examples(
            file, rows, inputs, numbers(list(map(str, labels)), decimal, file.table.separator)
        )


@contextmanager
def located(file: File, rows: Sequence[Row]) -> Iterator[None]:
    """Make an error about one of these rows name its line of the file."""
    try:
        yield
    except RowError as error:
        line = "" if file.name == _ONE_TEXT else f", line {rows[error.row].line}"
        raise FunctorialError(f"{file.name}{line}: {error.problem}") from None


def _open(source: str, reading: Options, labelled: bool) -> AbstractContextManager[File]:
    return open_file(source, reading, labelled, partial(_treebank, source, reading))


def _treebank(source: str, reading: Options, format: str, lines: Iterator[str]) -> Table:
    """A treebank's texts and some of its comments. Each row ends in its parse, under no name."""
    if format == "conllu":
        entries = stream_conllu(lines, reading.language, default=language_of_file(source))
    else:
        entries = stream_auto(lines)
    sample = list(islice(entries, SAMPLE))
    wanted = dict.fromkeys(["sent_id", "ID", "label", *map(str, reading.labels)])
    names = [name for name in wanted if any(name in entry.comments for entry in sample)]
    records = (
        (entry.line, [entry.text, *map(entry.comments.get, names), entry.parse])
        for entry in chain(sample, entries)
    )
    return Table.of(["text", *names], records)


def _input(row: Row, cells: Sequence[object]) -> Input:
    return cells[-1] if isinstance(cells[-1], Parse) else row.text


def _has_holes(file: File) -> bool:
    """Whether the texts are questions, so that another column has their answers."""
    texts = [text for column in file.texts for text in file.table.values(column)]
    try:
        return all(map(mark_holes, texts)) and len(file.table.names) > 1
    except FunctorialError:
        return False


def _announce(file: File) -> None:
    def columns(places: Sequence[int]) -> str:
        names = listing([file.table.names[place] for place in places], 12)
        return f"the columns {names}" if len(places) > 1 else f"the column {names}"

    if file.format == "lines":
        say(f"Reading {file.name}: each line is one text")
    elif file.texts:
        labels = f", labels from {columns(file.labels)}" if file.labels else ""
        say(f"Reading {file.name} as {file.format}: texts from {columns(file.texts)}{labels}")


def numbered(path: Path, source: str, *numbers: int) -> Path:
    """Where to draw a text: a file's texts are numbered, as in a-1.svg."""
    suffix = "".join(f"-{number}" for number in (numbers if is_file(source) else numbers[1:]))
    return path.parent / f"{path.stem}{suffix}{path.suffix}"
