"""What cells say as labels: a class, a set of classes, or a number."""

import math
import re
import warnings
from collections.abc import Mapping, Sequence
from unicodedata import normalize

from functorial.errors import FunctorialError, brief, listing, map_rows
from functorial.files.table import NUMBER, are_numbers, cell

Label = str | set[str]

_NO_LABEL = re.compile(
    r"|n/?a|<na>|nan|null|\\n|#(n/a|name\?|(div/0|value|ref|num|null)!)|=\w.+", re.IGNORECASE
)
_WHOLE = re.compile(r"(?<=\d)\.(0{1,2}|0{4,})$")  # but 1.000 may be a thousand
_FLAGS = dict.fromkeys(["1", "true", "yes"], True) | dict.fromkeys(["0", "false", "no"], False)
_THOUSANDS = {mark: re.compile(rf"[-+]?[1-9]\d{{0,2}}(\{mark}\d{{3}})+") for mark in ".,"}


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


def numbers(labels: Sequence[str], decimal: str | None, separator: str | None) -> list[float]:
    """The labels as numbers. Without a ``decimal`` mark, those that could be read two ways are
    refused, unless another label shows which mark is in use.

    >>> numbers(["1.200", "4,5"], None, ";"), numbers(["1.200", "4.5"], None, ";")
    ([1200.0, 4.5], [1.2, 4.5])
    """
    labels = [re.sub(r"(?<=\d)\s(?=\d{3}\b)", "", label) for label in labels]
    decimal = decimal or _decimal_mark(labels, separator)

    def number(label: str) -> float:
        if decimal is None and any(pattern.fullmatch(label) for pattern in _THOUSANDS.values()):
            raise FunctorialError(
                f"{label!r} may have decimals or thousands: give the decimal mark, . or , with "
                "the option 'decimal'"
            )
        thousands = "." if decimal == "," else ","
        whole, point, fraction = label.partition(decimal or ".")
        if _THOUSANDS[thousands].fullmatch(whole):
            whole = whole.replace(thousands, "")
        try:
            value = math.nan if thousands in whole else float(f"{whole}{point and '.'}{fraction}")
        except ValueError:
            value = math.nan
        if not math.isfinite(value):
            raise FunctorialError(f"{brief(label)} is not a number such as 2{decimal or '.'}5")
        return value

    return map_rows(number, labels)


def _decimal_mark(labels: Sequence[str], separator: str | None) -> str | None:
    for mark in ",.":
        marked = [label for label in labels if re.search(rf"\{mark}\d+$", label)]
        if not all(map(_THOUSANDS[mark].fullmatch, marked)):
            return mark
    # Semicolons go with decimal commas, and a program that pads 1.200 would also pad 950.
    padded = any(label.endswith("0") and "." in label for label in labels)
    unpadded = any(label.isdigit() for label in labels)
    doubtful = separator == ";" or (padded and unpadded) or any("," in label for label in labels)
    return None if doubtful else "."
