"""The exceptions that the library raises on purpose, and the checks that raise them."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from importlib import import_module
from numbers import Real
from reprlib import Repr
from types import ModuleType
from typing import TypeVar

Row = TypeVar("Row")
T = TypeVar("T")


class FunctorialError(ValueError):
    """A mistake in what was given to the library. The message names the cause."""


class RowError(FunctorialError):
    """A mistake in one row of the data, counted from 0."""

    def __init__(self, row: int, problem: object) -> None:
        super().__init__(row, str(problem))
        self.row, self.problem = row, str(problem)

    def __str__(self) -> str:
        return f"row {self.row}: {self.problem}"


def map_rows(function: Callable[[Row], T], rows: Iterable[Row]) -> list[T]:
    """The function of each row. An error names its row."""
    results: list[T] = []
    for row in rows:
        try:
            results.append(function(row))
        except FunctorialError as error:
            problem = error.problem if isinstance(error, RowError) else error
            raise RowError(len(results), problem) from None
    return results


@contextmanager
def renumbered(numbers: Sequence[int]) -> Iterator[None]:
    """For work on some of the rows, which have these numbers: an error names its row among all."""
    try:
        yield
    except RowError as error:
        raise RowError(numbers[error.row], error.problem) from None


_repr = Repr()
_repr.maxstring = _repr.maxother = 80
brief = _repr.repr
"""``repr``, cut to a length that suits a message."""


def listing(items: Iterable[object], most: int = 5) -> str:
    """The first few items, for a message.

    >>> listing("abc", most=2)
    "'a', 'b' and 1 more"
    """
    shown = [brief(item) for item in items]
    rest = f" and {len(shown) - most} more" if len(shown) > most else ""
    return ", ".join(shown[:most]) + rest


def check_choice(name: str, value: object, choices: Collection[object]) -> None:
    """Refuse a setting that is not one of its choices."""
    if value not in list(choices):
        raise FunctorialError(f"{name} is {brief(value)}; choose from {listing(choices, 12)}")


def check_count(name: str, value: object, least: int = 1) -> int:
    """Refuse a setting that is not a whole number of at least ``least``."""
    if not hasattr(value, "__index__") or value.__index__() < least:
        raise FunctorialError(f"{name} is {brief(value)}; give a whole number of at least {least}")
    return value.__index__()


def check_chance(name: str, value: object) -> None:
    """Refuse a setting that is not a probability below 1."""
    if not isinstance(value, Real) or not 0 <= float(value) < 1:
        raise FunctorialError(f"{name} is {brief(value)}; give a number from 0 to below 1")


def import_extra(module: str, extra: str) -> ModuleType:
    """A module that needs one of the package's extras."""
    try:
        return import_module(module)
    except ModuleNotFoundError as error:
        raise FunctorialError(
            f'this needs {error.name}: run pip install "functorial[{extra}]"'
        ) from None
