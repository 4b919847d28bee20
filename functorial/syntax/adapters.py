"""Whatever can stand in for a grammar, and the parsing of rows that mix texts and diagrams."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from os import PathLike
from typing import Protocol, runtime_checkable

from functorial.errors import FunctorialError, brief, map_rows
from functorial.syntax.grammar import Grammar, check_rows, check_text
from functorial.syntax.imports import as_parse, is_diagram
from functorial.syntax.parse import Diagram, Parse

Prepare = Callable[[str], str]
"""What edits a text before it is parsed."""


@runtime_checkable
class Reads(Protocol):
    """A reader or a parser of lambeq."""

    def sentence2diagram(self, sentence: str) -> Diagram: ...


@runtime_checkable
class ReadsTrees(Protocol):
    """A CCG parser of lambeq, whose trees tell more than its diagrams."""

    def sentence2tree(self, sentence: str) -> Diagram: ...


class Foreign(Grammar):
    """A lambeq reader or parser, or a function from a text to anything that `as_parse` takes."""

    def __init__(self, source: Reads | Callable[[str], Diagram]) -> None:
        self.source = source

    def parse(self, text: str) -> Parse:
        check_text(text)
        try:
            return as_parse(self._diagram(text))
        except Exception as error:  # a foreign parser may raise anything
            raise FunctorialError(
                f"{brief(self.source)} failed on {brief(text)}: {error}"
            ) from error

    def parse_tokens(self, tokens: Sequence[str]) -> Parse:
        return self.parse(" ".join(tokens))

    @property
    def is_describable(self) -> bool:
        return False

    def _diagram(self, text: str) -> Diagram:
        if isinstance(self.source, ReadsTrees):
            return self.source.sentence2tree(text)
        if isinstance(self.source, Reads):
            return self.source.sentence2diagram(text)
        return self.source(text)


def as_grammar(value: object) -> Grammar:
    """A grammar from itself, a name, a path, a lexicon's dict, or a `Foreign` one."""
    if isinstance(value, Grammar):
        return value
    if isinstance(value, str | PathLike):
        return Grammar.load(value)
    if isinstance(value, Mapping):
        return Grammar(value)
    if isinstance(value, Reads) or callable(value):
        return Foreign(value)
    raise FunctorialError(f"{brief(value)} is not a grammar, nor the name or path of one")


def parse_rows(grammar: Grammar, rows: Iterable[object], prepare: Prepare = str) -> list[Parse]:
    """A parse for each text or diagram. A string is a text, even if it looks like a tree."""
    given = map_rows(lambda row: _text_or_parse(row, prepare), check_rows(rows))
    return map_rows(_parser(grammar, given), given)


def parse_or_skip(
    grammar: Grammar, rows: Sequence[object], prepare: Prepare = str
) -> list[Parse | None]:
    """The same, with None for each row that has no parse."""
    given: dict[int, str | Parse] = {}
    for number, row in enumerate(rows):
        with suppress(FunctorialError):
            given[number] = _text_or_parse(row, prepare)
    parse = _parser(grammar, given.values())
    parses: list[Parse | None] = [None] * len(rows)
    for number, row in given.items():
        with suppress(FunctorialError):
            parses[number] = parse(row)
    return parses


def _text_or_parse(row: object, prepare: Prepare) -> str | Parse:
    if not isinstance(row, str) and is_diagram(row):
        return as_parse(row)
    return prepare(check_text(row))


def _parser(grammar: Grammar, rows: Iterable[str | Parse]) -> Callable[[str | Parse], Parse]:
    """What gives the parse of each of these rows.

    The texts are parsed together, which is quicker. If that fails, each is parsed when it is
    asked for, so that only the rows at fault fail.
    """
    texts = [row for row in rows if isinstance(row, str)]
    parses: dict[str, Parse] = {}
    if texts:
        with suppress(FunctorialError):
            parses = dict(zip(texts, grammar.parse_all(texts), strict=True))

    def parse(row: str | Parse) -> Parse:
        if isinstance(row, Parse):
            return row
        return parses[row] if parses else grammar.parse(row)

    return parse
