"""What cells say as labels: a class, or a set of classes."""

import re
import warnings
from collections.abc import Mapping
from unicodedata import normalize

from functorial.errors import FunctorialError, brief, listing
from functorial.files.table import NUMBER, are_numbers, cell

Label = str | set[str]

_NO_LABEL = re.compile(
    r"|n/?a|<na>|nan|null|\\n|#(n/a|name\?|(div/0|value|ref|num|null)!)|=\w.+", re.IGNORECASE
)
_WHOLE = re.compile(r"(?<=\d)\.(0{1,2}|0{4,})$")  # but 1.000 may be a thousand
_FLAGS = dict.fromkeys(["1", "true", "yes"], True) | dict.fromkeys(["0", "false", "no"], False)


def label_of(cells: Mapping[str, object], separator: str | None) -> Label:
    """The label in one named cell, or the set of them in a list, a cut cell or several cells."""
    if len(cells) > 1:
        return {name for name, value in cells.items() if _flag(name, value)}
    (value,) = cells.values()
    if separator is not None and not isinstance(value, list):
        value = [part for part in cell(value).split(separator) if part.strip()]
    if not isinstance(value, list):
        return _class(value)
    labels = set(map(_class, value))
    if len(labels) < len(value):
        raise FunctorialError(f"has {brief(value)}, which names a label twice")
    return labels


def as_set(label: Label | None) -> set[str]:
    """The labels of a row, however many it has."""
    return {label} if isinstance(label, str) else label or set()


def _class(value: object) -> str:
    """A label, with 1.0 as 1, as in the formats that hold numbers."""
    text = cell(value)
    if _NO_LABEL.fullmatch(text) or isinstance(value, list | dict | bytes):
        raise FunctorialError(
            f"has {brief(text)} in place of a label; remove the rows that have no label, or give "
            "their class another name"
        )
    return _WHOLE.sub("", text) if NUMBER.fullmatch(text) else text


def _flag(name: str, value: object) -> bool:
    text = _WHOLE.sub("", cell(value))
    if text.casefold() not in _FLAGS:
        raise FunctorialError(f"has {brief(text)} under {name!r}, where 0 or 1 should be")
    return _FLAGS[text.casefold()]


def check_classes(first_lines: Mapping[str, int]) -> None:
    """Refuse None among numbers. Warn of labels, such as "Good" and "good.", that may be one."""
    for none in first_lines.keys() & {"None", "none"}:
        others = [label for label in first_lines if label != none]
        if len(others) > 1 and are_numbers(others):
            raise FunctorialError(f"line {first_lines[none]} has {none!r} in place of a number")
    spellings: dict[str, list[str]] = {}
    for label in first_lines:
        plain = re.sub(r"\.0*$", "", normalize("NFKC", label).casefold())
        spellings.setdefault(plain, []).append(label)
    alike = [group for group in spellings.values() if len(group) > 1]
    if alike:
        warnings.warn(
            f"{listing(alike[0])} count as different labels; if they are one, spell them alike",
            stacklevel=4,
        )
