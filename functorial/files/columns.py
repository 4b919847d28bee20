"""Choosing the columns of texts and labels.

A column has a claim by its name or by its contents. It is taken only if no other has one.
"""

import re

from functorial.errors import FunctorialError, brief, listing
from functorial.files.options import Column, Options
from functorial.files.table import Table, are_numbers, cell

TEXT_NAMES = {
    *("text", "texts", "sentence", "sentences", "review", "reviews", "tweet", "comment"),
    *("content", "message", "body", "document", "utterance"),
}
LABEL_NAMES = {
    *("label", "labels", "class", "category", "target", "sentiment", "polarity", "topic"),
    *("intent", "answer", "rating", "stars", "score"),
}
SENTENCE_WORDS = 3  # names and dates have fewer
_IDENTIFIER = re.compile(r"|(.*[_ ])?(id|idx|index)|unnamed: \d+|__index_level_\d+__")
_WORD = re.compile(r"(?<!\S)\W?[^\W\d_]|[\u3040-\u9fff]")  # its first letter, or an ideograph


def text_columns(table: Table, options: Options) -> list[int]:
    """The columns that are given, a story and its question, or the one that can serve."""
    if options.texts:
        return _given(table, options.texts)
    if {"story", "question"} <= set(table.names):
        return _given(table, ["story", "question"])
    names = _free(table, _given(table, options.labels))
    words = {i: _mean_words(table, i) for i in names}
    unlabelled = [i for i in names if names[i] not in LABEL_NAMES]

    def has_claim(column: int) -> bool:
        sentences = words[column] >= SENTENCE_WORDS
        wordiest = 1 < words[column] == max(words.values())
        stands_out = wordiest and not _mostly_repeats(table.values(column))
        if names[column] in LABEL_NAMES:
            return sentences and stands_out
        return names[column] in TEXT_NAMES or sentences or stands_out

    found = list(filter(has_claim, names)) or unlabelled
    if len(found) > 1:
        raise _undecided(table, found, "text", "pairs of texts")
    if not found or (len(table.names) > 1 and are_numbers(table.values(found[0]))):
        raise FunctorialError(
            f"none of the columns {listing(table.names, 12)} looks like texts: "
            "give its name or number with the option 'text'"
        )
    return found


def label_columns(table: Table, options: Options, texts: list[int]) -> list[int]:
    """The columns that are given, or else the one named "label", or the only one that can serve."""
    if options.labels:
        found = _given(table, options.labels)
        if not set(found).isdisjoint(texts):
            raise FunctorialError("the texts and the labels are the same column")
        return found
    names = _free(table, texts)
    found = [i for i in names if names[i] == "label"] or list(names)
    if LABEL_NAMES.intersection(names.values()):
        found = [i for i in found if names[i] in LABEL_NAMES or _could_label(table, i)]
    if len(found) > 1:
        raise _undecided(table, found, "label", "columns of 0 and 1")
    return found


def _free(table: Table, taken: list[int]) -> dict[int, str]:
    """The other columns' names, less identifiers and those with neither a name nor values."""
    return {
        i: name
        for i, name in enumerate(map(str.casefold, table.names))
        if i not in taken and not _IDENTIFIER.fullmatch(name)
        if not name.isdigit() or table.values(i)
    }


def _mean_words(table: Table, column: int) -> float:
    words = sum(len(_WORD.findall(value)) for value in table.values(column))
    return words / max(1, len(table.sample))


def _mostly_repeats(values: list[str]) -> bool:
    return 2 * len(set(values)) <= len(values)


def _could_label(table: Table, column: int) -> bool:
    values = table.values(column)
    few = len(set(values)) <= 3 or _mostly_repeats(values)
    return 2 * len(values) > len(table.sample) and (few or are_numbers(values))


def _undecided(table: Table, columns: list[int], option: str, several: str) -> FunctorialError:
    return FunctorialError(
        f"cannot tell which of the columns {listing([table.names[i] for i in columns], 12)} holds "
        f"the {option}s: give its name or number with the option {option!r}, or several for "
        f"{several}"
    )


def _given(table: Table, columns: list[Column]) -> list[int]:
    found = [_place(table, column) for column in columns]
    if len(set(found)) < len(found):
        raise FunctorialError(f"one column is given twice among {listing(columns, 12)}")
    return found


def _place(table: Table, column: Column) -> int:
    name, numbers = cell(column), range(len(table.names))
    found = [i for i in numbers if table.names[i] == column]
    found = found or [i for i in numbers if table.names[i].casefold() == name.casefold()]
    found = found or [i for i in numbers if str(i + 1) == name]
    if len(found) != 1:
        raise FunctorialError(
            f"{len(found) or 'no'} columns are named {brief(column)}; give one of "
            f"{listing(table.names, 12)}, or its number from 1"
        )
    return found[0]
