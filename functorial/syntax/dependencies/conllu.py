r"""Treebanks in CoNLL-U, the format of Universal Dependencies.

>>> lines = ["# label = fish", "1\tCats\t_\tNOUN\t_\t_\t2\tnsubj\t_\t_",
...          "2\tswim\t_\tVERB\t_\t_\t0\troot\t_\t_"]
>>> [(entry.parse, entry.label) for entry in stream_conllu(lines)]
[(<Parse 'Cats swim': s>, 'fish')]
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from os import PathLike
from pathlib import Path
from sys import intern

from functorial.errors import FunctorialError, brief
from functorial.syntax.dependencies.document import Document, Offset
from functorial.syntax.dependencies.sentence import Sentence, WordError, check
from functorial.syntax.languages import UNDETERMINED, language_code
from functorial.syntax.treebanks import Entry, LineError, opened

COLUMNS = 10
_RANGE, _EMPTY_NODE = re.compile(r"(\d{1,9})-(\d{1,9})"), re.compile(r"\d+\.\d+")
_UD_FILE = re.compile(r"([a-z]{2,3})_\w+-ud-")

Line = tuple[int, str]
Token = tuple[str, int, bool]
"""A piece of the text, how many words it is, and whether a space follows it."""


def read_conllu(path: str | PathLike[str], language: str | None = None) -> list[Entry]:
    """The sentences of a CoNLL-U file, which may be gzipped.

    Unless it is given, the language is that of a ``# language =`` comment, or else the one that
    starts the file's name, as in ``fr_sequoia-ud-train.conllu``.
    """
    with opened(path) as lines:
        return list(stream_conllu(lines, language, default=language_of_file(path)))


def language_of_file(path: str | PathLike[str]) -> str:
    """The language that the name of a Universal Dependencies file gives, or else "und"."""
    match = _UD_FILE.match(Path(path).name)
    return match[1] if match else UNDETERMINED


def stream_conllu(
    lines: Iterable[str], language: str | None = None, default: str = UNDETERMINED
) -> Iterator[Entry]:
    """The sentences in these lines, one at a time. An error names its line.

    Without a ``language``, a sentence has that of the last ``# language =``, or the ``default``.
    """
    given = None if language is None else language_code(language)
    numbered = ((i, line.rstrip("\r\n").removeprefix("\ufeff")) for i, line in enumerate(lines, 1))
    comments: dict[str, str] = {}
    for is_blank, group in groupby(numbered, key=lambda line: not line[1].strip()):
        if is_blank:
            continue
        block, rows = list(group), []
        for number, line in block:
            if line.startswith("#"):
                name, _, value = map(str.strip, line[1:].partition("="))
                if name == "label" and name in comments:
                    raise LineError(number, "the sentence has a second label")
                if name in ("language", "lang") and not given:
                    default = _language(value, number)
                comments[name] = value
            else:
                rows.append((number, line))
        if rows:  # comments before a blank line wait for their sentence
            sentence, tokens = _sentence(rows)
            document = _document(sentence, tokens, comments.get("text"), given or default)
            label = comments.get("label")
            yield Entry(document.to_parse(), document.text, label, block[0][0], comments)
            comments = {}


def _language(name: str, line: int) -> str:
    try:
        return language_code(name)
    except FunctorialError as error:
        raise LineError(line, error) from None


def _sentence(lines: Sequence[Line]) -> tuple[Sentence, list[Token]]:
    """A tree, and the tokens of its text. Empty nodes belong to neither."""
    rows: list[list[str]] = []
    numbers, tokens = [], []
    covered = 0  # the last word of the last multiword token
    for number, line in lines:
        row = line.split("\t")
        if len(row) != COLUMNS:
            problem = f"expected {COLUMNS} columns between tabs, not {len(row)}: {brief(line)}"
            raise LineError(number, problem)
        name, expected, spaced = row[0], len(rows) + 1, "SpaceAfter=No" not in row[9]
        if name == str(expected):
            if not row[6].isdecimal() or len(row[6]) > 9:
                raise LineError(number, f"the head is {brief(row[6])}; give a word's number, or 0")
            rows.append(row)
            numbers.append(number)
            if expected > covered:
                tokens.append((row[1], 1, spaced))
        elif (span := _RANGE.fullmatch(name)) and covered < int(span[1]) == expected < int(span[2]):
            covered, range_line = int(span[2]), number
            tokens.append((row[1], covered + 1 - expected, spaced))
        elif not _EMPTY_NODE.fullmatch(name):
            hint = "; a blank line must end each sentence" if name == "1" else ""
            raise LineError(number, f"expected word {expected}, not {brief(name)}{hint}")
    if covered > len(rows):
        raise LineError(range_line, f"the token runs to word {covered}, which the sentence lacks")
    if not rows:
        raise LineError(lines[0][0], "the sentence has no words")

    _, words, _, tags, _, features, heads, relations, _, _ = zip(*rows, strict=True)
    sentence = Sentence(
        _shared(words),
        () if set(tags) == {"_"} else _shared(tags),
        tuple(map(int, heads)),
        _shared(relations),
        features=_shared(features),
    )
    try:
        check(sentence)
    except WordError as error:
        raise LineError(numbers[error.number - 1], error) from None
    return sentence, tokens


def _shared(strings: Iterable[str]) -> tuple[str, ...]:
    return tuple(map(intern, strings))


def _document(
    sentence: Sentence, tokens: Sequence[Token], text: str | None, language: str
) -> Document:
    """The sentence in its stated text if the tokens are there, or else in the one they spell."""
    offsets = _offsets(tokens, text) if text else None
    if text is None or offsets is None:
        text = "".join(form + " " if spaced else form for form, _, spaced in tokens)
        offsets, text = _offsets(tokens, text), text.removesuffix(" ")
    return Document(text, (sentence,), language, offsets)


def _offsets(tokens: Sequence[Token], text: str) -> list[Offset] | None:
    """Where each word's token lies in the text, if they all do."""
    offsets, stop = [], 0
    for form, words, _ in tokens:
        start = text.find(form, stop)
        if start < 0:
            return None
        stop = start + len(form)
        offsets += [(start, stop)] * words
    return offsets
