"""Telling a file's format, by its name or by its first lines."""

import re
from collections.abc import Sequence

from functorial.errors import FunctorialError, brief
from functorial.files.delimited import has_header
from functorial.files.options import Options
from functorial.files.table import are_numbers

SUFFIXES = {".json": "jsonl", ".ndjson": "jsonl", ".xlsm": "xlsx", ".pq": "parquet"}
SUFFIXES |= {f".{name}": name for name in ("csv", "tsv", "jsonl", "xlsx", "parquet")}
SUFFIXES |= {".conllu": "conllu", ".auto": "auto"}
_OPENINGS = {
    "jsonl": r'\s*(\[\s*)?\{\s*"',
    "fasttext": r"[^\n,;\t]*(?<!\S)__label__\S",
    "conllu": r"(#.*\n)*[\d.-]+(\t[^\t\n]+){4}\t[^\t\n]+\t[\d_]+(\t[^\t\n]+){3}\n",
    "babi": r"1 [^\t\n]+\n(\d+ [^\t\n]+\n)*\d+ [^\t\n]+\? ?\t[^\t\n]+\t[\d ]+(\n|$)",
    "auto": r"(ID=.*\n)?\(<[TL] ",
}
_LEADING_NUMBER = r"^(-?\d+)\s+\S"
_FIRST_CELL, _LAST_CELL = r"^([\w.-]+)\s*[,;|:]\s*\D", r"[,;|]\s*([\w.-]*\w)$"


def format_of(head: Sequence[str], options: Options, labelled: bool | None) -> str:
    """The format of some lines. A word becomes a label only where labels are wanted."""
    for format, opening in _OPENINGS.items():
        if re.match(opening, "".join(head)):
            return format
    if head and all("\t" in line.strip() for line in head):
        return "tsv"
    columns = options.texts or options.labels or options.header
    if columns or has_header(head, options) or (len(head) > 1 and head[0].strip() == "text"):
        return "csv"
    for cells in _in_most(_FIRST_CELL, head), _in_most(_LAST_CELL, head):
        if are_numbers(cells) or (len(set(cells)) > 1 and 2 * len(set(cells)) <= len(cells)):
            raise _undecided(head, "csv")
    numbers = _in_most(_LEADING_NUMBER, head)
    if labelled is False or not numbers:
        return "lines"
    if set(numbers) == {"0", "1"} or (labelled and 2 * len(set(numbers)) <= len(numbers)):
        return "lambeq"
    raise _undecided(head, "lambeq")


def _in_most(pattern: str, head: Sequence[str]) -> list[str]:
    """What a pattern finds in each line, if it is in four fifths of several lines."""
    found = [match[1] for line in head if (match := re.search(pattern, line.strip()))]
    return found if len(found) >= max(2, 0.8 * len(head)) else []


def _undecided(head: Sequence[str], format: str) -> FunctorialError:
    return FunctorialError(
        f"lines such as {brief(head[0].strip())} may hold labels: set the option 'format' to "
        f"{format!r} if they do, or to 'lines' if each is one text"
    )
