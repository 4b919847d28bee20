"""Labels as numbers, whichever decimal mark they were written with."""

import math
import re
from collections.abc import Sequence

from functorial.errors import FunctorialError, brief, map_rows

_THOUSANDS = {mark: re.compile(rf"[-+]?[1-9]\d{{0,2}}(\{mark}\d{{3}})+") for mark in ".,"}
_SPACE_IN_THOUSANDS = re.compile(r"(?<=\d)\s(?=\d{3}\b)")


def numbers(labels: Sequence[str], decimal: str | None, separator: str | None) -> list[float]:
    """The labels as numbers. Without a ``decimal`` mark, those that could be read two ways are
    refused, unless another label or the cells' ``separator`` shows which mark is in use.

    >>> numbers(["1.200", "4,5"], None, ";"), numbers(["1.200", "4.5"], None, ";")
    ([1200.0, 4.5], [1.2, 4.5])
    """
    labels = [_SPACE_IN_THOUSANDS.sub("", label) for label in labels]
    decimal = decimal or _decimal_mark(labels, separator)
    return map_rows(lambda label: _number(label, decimal), labels)


def _number(label: str, decimal: str | None) -> float:
    if decimal is None and any(pattern.fullmatch(label) for pattern in _THOUSANDS.values()):
        raise FunctorialError(
            f"{label!r} may have decimals or thousands: give the decimal mark, . or , with "
            "the option 'decimal'"
        )
    decimal, thousands = (",", ".") if decimal == "," else (".", ",")
    whole, mark, fraction = label.partition(decimal)
    if _THOUSANDS[thousands].fullmatch(whole):
        whole = whole.replace(thousands, "")
    try:
        value = float(f"{whole}.{fraction}" if mark else whole)
    except ValueError:
        value = math.nan
    if thousands in whole or not math.isfinite(value):
        raise FunctorialError(f"{brief(label)} is not a number such as 2{decimal}5")
    return value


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
