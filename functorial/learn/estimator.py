"""What every fitted model does: parse its input, read it in batches, embed and save."""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from os import PathLike
from typing import Any, Protocol, TypeVar, overload, runtime_checkable

import numpy as np
import torch
from numpy.typing import NDArray
from sklearn import exceptions
from sklearn.utils import Tags
from torch import Tensor, nn

from functorial.core import Functor, Meanings
from functorial.core.edits import Edited, Edits
from functorial.core.plan import Ints
from functorial.errors import FunctorialError, listing, renumbered
from functorial.learn.examples import Row, size_of
from functorial.learn.explanation import Explanation, explain
from functorial.learn.saving.folder import save
from functorial.learn.settings import Settings
from functorial.learn.tables import Table, Text, Texts, as_columns, as_texts, is_text
from functorial.learn.training.batching import by_length
from functorial.learn.training.history import History
from functorial.syntax import Grammar, Parse, Type
from functorial.syntax.adapters import Prepare, parse_rows

PREDICTION_BATCH = 256
PART = 10_000  # rows that are parsed at once for prediction
T = TypeVar("T")


class NotFittedError(FunctorialError, exceptions.NotFittedError):
    """An estimator was used before `fit`."""


@runtime_checkable
class Pools(Protocol):
    """A head that makes its own vector of each text, as a Transformer does of a sequence."""

    def features(self, meanings: Meanings) -> Tensor: ...


class Estimator(Settings):
    """The base of the tasks. Inputs are texts, parses or diagrams, in any mixture.

    Threads may share a fitted one.
    """

    functor_: Functor
    backend_: nn.Module
    """The head, which reads the functor's meanings."""
    grammar_: Grammar
    output_: Type
    """The type that every parse is coerced to."""
    columns_: list[str] | int
    """The names of a row's texts or, where they had none, their number."""
    history_: History
    _handed_on: tuple[str, ...] = ()
    """The fitted attributes that a model needs if it is to go on from this one's head."""

    def save(self, path: str | PathLike[str], compact: bool = False) -> None:
        """Write the fitted model to a folder, which `functorial.learn.load` reads.

        With ``compact`` its matrices are rounded to 8 bits, for a quarter of the size.
        """
        self._check_fitted()
        save(self, path, compact)

    def embed(self, X: Texts) -> NDArray[np.inexact]:
        """A vector of unit length for each text: its flat value, or its pooled phrases."""
        parts = [self._batched(self._directions, rows) for rows in self._parts(X, columns=1)]
        return torch.cat(parts).numpy() if parts else np.empty((0, 0))

    def _directions(self, rows: list[Row]) -> Tensor:
        (meanings,) = self._read(rows)
        if self.functor_.hints.sequences and isinstance(self.backend_, Pools):
            meanings = Meanings(self.backend_.features(meanings))
        return meanings.directions

    @overload
    def similarity(self, one: Text, other: Text) -> float: ...  # type: ignore[overload-overlap]
    @overload
    def similarity(self, one: Text | Texts, other: Texts) -> NDArray[np.floating]: ...
    def similarity(self, one: Text | Texts, other: Text | Texts) -> float | NDArray[np.floating]:
        """The cosine of two texts' vectors; for amplitudes, its modulus.

        Two lists give one for each pair in turn, and a text and a list one for each of the list.
        """
        alone = is_text(one), is_text(other)
        these, those = (self.embed(as_texts(side)) for side in (one, other))
        if not any(alone) and len(these) != len(those):
            raise FunctorialError(f"cannot pair {len(these)} texts with {len(those)}")
        if not len(these) or not len(those):
            return np.empty(0)
        cosines = np.vecdot(these, those)
        cosines = abs(cosines) if np.iscomplexobj(cosines) else cosines
        return float(cosines[0]) if all(alone) else cosines

    def _read(self, rows: Sequence[Row]) -> list[Meanings]:
        """The meanings of the rows' first texts, of their second ones, and so on."""
        return [self._read_column(column) for column in zip(*rows, strict=True)]

    def _read_column(self, parses: Sequence[Parse]) -> Meanings:
        edits = None if self.functor_.training else Edits.among(parses)
        return self.functor_.read(parses) if edits is None else self.functor_.read_edits(edits)

    def _parts(
        self, X: Table, prepare: Prepare = str, columns: int | None = None
    ) -> Iterator[list[Row]]:
        """The parses of rows to predict for, a stretch at a time, so that few are held at once."""
        self._check_fitted()
        texts = self._columns(X, self.columns_ if columns is None else columns)
        for first in range(0, len(texts[0]), PART):
            part = [column[first : first + PART] for column in texts]
            with renumbered(range(first, first + PART)):
                parsed = [parse_rows(self.grammar_, column, prepare) for column in part]
            yield [self._coerced(row) for row in zip(*parsed, strict=True)]

    def _map_parts(
        self, function: Callable[[list[Row]], T], X: Table, prepare: Prepare = str
    ) -> list[T]:
        """A function of each of those stretches. An error names its row among all."""
        results = []
        for number, rows in enumerate(self._parts(X, prepare)):
            with renumbered(range(number * PART, (number + 1) * PART)):
                results.append(function(rows))
        return results

    def _row(self, row: Text | Sequence[Text], prepare: Prepare = str) -> Row:
        """The parses of one text, or of one tuple of texts."""
        return next(self._parts([row], prepare))[0]

    def _coerced(self, row: Sequence[Parse]) -> Row:
        return tuple([parse.coerced(self.output_) for parse in row])

    @staticmethod
    def _columns(X: Table, expected: list[str] | int) -> list[list[Text]]:
        """The texts of a table, which must have the columns that the model was fitted on."""
        texts, names = as_columns(X)
        count = expected if isinstance(expected, int) else len(expected)
        if len(texts) != count and any(texts):
            raise FunctorialError(f"a row has {len(texts)} texts, where {count} are expected")
        if count > 1 and names and isinstance(expected, list) and names != expected:
            raise FunctorialError(f"the columns are {listing(names)}, not {listing(expected)}")
        return texts

    @staticmethod
    def _batches(rows: Sequence[Row], size: int = PREDICTION_BATCH) -> Iterator[Ints]:
        if any(isinstance(parse.analysis, Edited) for row in rows[:1] for parse in row):
            return iter([np.arange(len(rows))])  # `explain` chose the size, and they share work
        return by_length(np.array([size_of(row) for row in rows]), size)

    @torch.no_grad()
    def _batched(self, function: Callable[[list[Row]], Tensor], rows: Sequence[Row]) -> Tensor:
        """A function of batches of like length, for one or more rows; in order, on the CPU."""
        batches = list(self._batches(rows))
        parts = [function([rows[row] for row in batch]).cpu() for batch in batches]
        return torch.cat(parts)[np.argsort(np.concatenate(batches))]

    def _explain(
        self, row: Row, outcome: object, score: Callable[[list[Row]], NDArray[np.floating]]
    ) -> Explanation | tuple[Explanation, ...]:
        """The explanation of a text; for several, that of each with the others as they are."""

        def of_text(place: int) -> Explanation:
            def in_place(parses: list[Parse]) -> NDArray[np.floating]:
                return score([(*row[:place], parse, *row[place + 1 :]) for parse in parses])

            return explain(row[place], outcome, in_place, self.functor_.hints.phrasing)

        return of_text(0) if len(row) == 1 else tuple(map(of_text, range(len(row))))

    def _check_fitted(self) -> None:
        if not hasattr(self, "history_"):
            raise NotFittedError(f"this {type(self).__name__} is not fitted yet; call fit first")

    def _is_cached(self, name: str) -> bool:
        """Whether an attribute was computed from the fitted ones, and can be again."""
        return isinstance(getattr(type(self), name, None), cached_property)

    def __getstate__(self) -> dict[str, object]:
        state = dict(super().__getstate__())
        return {name: value for name, value in state.items() if not self._is_cached(name)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        """Take on a copy's attributes, or the fitted ones of a saved model."""
        super().__setstate__(state)
        if "history_" in state:
            self.history_ = History(state["history_"])
            self._hand_on()

    def _hand_on(self) -> None:
        """Leave those attributes on the head, which is what the next model is given."""
        learnt = {name: getattr(self, name, None) for name in self._handed_on}
        self.backend_.learnt = learnt  # type: ignore[assignment]

    @property
    def _earlier(self) -> dict[str, Any]:
        """What was handed on, if ``backend`` is the head of a fitted model of this kind."""
        learnt = getattr(self.backend, "learnt", {})
        return learnt if tuple(learnt) == self._handed_on else {}

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.one_d_array, tags.input_tags.string = True, True
        return tags
