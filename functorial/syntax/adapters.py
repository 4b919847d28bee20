"""Whatever can stand in for a grammar, and the parsing of rows that mix texts and diagrams."""

from collections.abc import Callable, Sequence
from os import PathLike
from typing import Any

from functorial.errors import FunctorialError, RowError, brief
from functorial.syntax.grammar import Grammar, check_rows, check_text
from functorial.syntax.imports import as_parse, is_diagram
from functorial.syntax.parse import Parse


class Foreign(Grammar):
    """A lambeq reader or parser, or a function from a text to anything that `as_parse` takes."""

    def __init__(self, source: Any) -> None:
        self.source = source

    def parse(self, text: str) -> Parse:
        source = self.source
        read = getattr(source, "sentence2tree", None) or getattr(source, "sentence2diagram", source)
        check_text(text)
        try:
            return as_parse(read(text))
        except Exception as error:  # a foreign parser may raise anything
            raise FunctorialError(f"{brief(source)} failed on {brief(text)}: {error}") from error

    def parse_tokens(self, tokens: Sequence[str]) -> Parse:
        return self.parse(" ".join(tokens))


def as_grammar(value: object) -> Grammar:
    """A grammar from itself, a name, a path, a lexicon's dict, or a `Foreign` one."""
    if isinstance(value, Grammar):
        return value
    if isinstance(value, str | PathLike):
        return Grammar.load(value)
    if isinstance(value, dict):
        return Grammar(value)
    if callable(value) or hasattr(value, "sentence2diagram"):
        return Foreign(value)
    raise FunctorialError(f"{brief(value)} is not a grammar, nor the name or path of one")


def parse_rows(
    grammar: Grammar,
    rows: Any,
    skip: bool = False,
    prepare: Callable[[str], str] = str,
    first: int = 0,
) -> list[Any]:
    """A parse for each text or diagram. With ``skip``, None for a row that has none.

    A string is always a text for the grammar, even if it looks like a tree.

    ``prepare`` edits each text beforehand, and messages number the rows from ``first``.
    """
    rows = check_rows(rows)

    def attempt(read: Callable[[Any], Any], row: int) -> Any:
        try:
            return None if rows[row] is None and skip else read(rows[row])
        except FunctorialError as error:
            if skip:
                return None
            raise RowError(first + row, error) from None

    def read(row: Any) -> Parse | str:
        if is_diagram(row) and not isinstance(row, str):
            return as_parse(row)
        return prepare(check_text(row))

    rows = [attempt(read, row) for row in range(len(rows))]
    texts = [row for row, value in enumerate(rows) if isinstance(value, str)]
    try:
        parses = grammar.parse_all([rows[row] for row in texts]) if texts else []
    except FunctorialError:  # one by one, to find the rows at fault
        parses = [attempt(grammar.parse, row) for row in texts]
    for row, parse in zip(texts, parses, strict=True):
        rows[row] = parse
    return rows
