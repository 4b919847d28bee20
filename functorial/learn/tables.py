"""Users' rows and tables, as columns of texts, targets and weights."""

from collections.abc import Iterable, Mapping, Sequence
from numbers import Real
from typing import Any, NamedTuple, Protocol, cast

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.sparse import sparray, spmatrix

from functorial.errors import FunctorialError, RowError
from functorial.syntax import Parse
from functorial.syntax.grammar import check_rows
from functorial.syntax.imports import is_diagram


class Diagram(Protocol):
    """A diagram of DisCoPy or lambeq."""

    @property
    def cod(self) -> object: ...


Text = str | Parse | Diagram
Texts = Iterable[Text]
Table = Iterable[Text | Sequence[Text]]
"""Texts, tuples of texts, or a table with a column for each text of a row."""


class Columns(NamedTuple):
    """The texts of a table."""

    texts: list[list[Text]]
    """[columns][rows]"""
    names: list[str] | None = None


def is_text(value: object) -> bool:
    """Whether this is one text, parse or diagram."""
    return isinstance(value, str) or is_diagram(value)


def as_texts(value: Text | Texts) -> Texts:
    """Several texts as they are, and one in a list."""
    return cast(Texts, [value] if is_text(value) else value)


def column_names(table: object) -> list[str] | None:
    """Those of a pandas, Polars, Arrow or Hugging Face table; None for anything else."""
    names = getattr(table, "column_names", getattr(table, "columns", None))
    return None if names is None else list(names)


def _column(table: object, name: str) -> ArrayLike:
    return cast(Mapping[str, ArrayLike], table)[name]


def as_columns(table: Table) -> Columns:
    """The texts of a table, of tuples, or of a list.

    >>> as_columns(["a", "b"]).texts, as_columns([("a", "b"), ("c", "d")]).texts
    ([['a', 'b']], [['a', 'c'], ['b', 'd']])
    """
    if (names := column_names(table)) is not None:
        named = all(isinstance(name, str) for name in names)
        texts = [np.asarray(_column(table, name), object).tolist() for name in names]
        return Columns(texts, names if named else None)
    rows: list[Any] = check_rows(table)
    if not any(map(_is_several, rows)):
        return Columns([rows])
    rows = [row if _is_several(row) else [row] for row in rows]
    for number, row in enumerate(rows):
        if len(row) != len(rows[0]) or not len(row):
            raise RowError(
                number,
                f"it has {len(row)} texts and the first row has {len(rows[0])}; a row is one "
                "text or a tuple of texts, not a list of tokens",
            )
    return Columns([list(column) for column in zip(*rows, strict=True)])


def _is_several(row: object) -> bool:
    return isinstance(row, tuple | list | np.ndarray) and not is_diagram(row)


def as_targets(y: Iterable[object], name: str = "targets") -> list[Any]:
    """A value for each row, from a sequence, a table or a sparse matrix."""
    if (names := column_names(y)) is not None:
        return list(np.column_stack([np.asarray(_column(y, column)) for column in names]))
    return check_rows(y.toarray() if isinstance(y, sparray | spmatrix) else y, name)


def as_weights(sample_weight: ArrayLike | None, rows: int) -> NDArray[np.float64]:
    """A weight for each row. As in scikit-learn, one number stands for all."""
    if sample_weight is None:
        return np.ones(rows)
    try:
        weights = np.array(sample_weight, float)
    except (TypeError, ValueError) as error:
        raise FunctorialError(f"cannot use these weights: {error}") from None
    if isinstance(sample_weight, Real):
        weights = np.full(rows, weights)
    if weights.shape != (rows,):
        raise FunctorialError(f"there are {rows} texts, but weights of shape {weights.shape}")
    if rows and not (np.isfinite(weights).all() and weights.min() >= 0 and weights.any()):
        raise FunctorialError("weights must be finite numbers, not negative, and not all zero")
    return weights
