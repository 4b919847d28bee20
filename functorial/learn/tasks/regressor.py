"""Functorial learning in general: from diagrams to tensors."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from numpy.typing import ArrayLike, NDArray
from sklearn.base import RegressorMixin
from torch import Tensor, nn

from functorial.core import Functor
from functorial.errors import FunctorialError, RowError, brief
from functorial.learn.examples import Example, Examples, Row
from functorial.learn.explanation import Explanation
from functorial.learn.heads.choice import choose_head
from functorial.learn.heads.single import Value
from functorial.learn.tables import Table, Text, as_targets, as_weights
from functorial.learn.task import Task, weighted_sum
from functorial.saved import saved

Numbers = NDArray[np.inexact]
Bounds = tuple[Numbers, Numbers] | None
LEAST_RANGE, LARGEST_SIZE = 0.01, 20  # of modest targets, which a functor gives as they are


@saved("Regressor")
@dataclass(eq=False, repr=False, kw_only=True)
class Regressor(RegressorMixin, Task):
    """Fits each row to a number or a tensor. `Settings` has the other arguments.

    Targets of the value's size are fitted by the functor alone, and others through a linear map.
    A prediction is ``offset_`` plus ``scale_`` times that, so the targets may be in any units.

    Args:
        loss: From a batch's predictions and targets to their mean loss, or to one for each entry,
            as sample weights need. By default the squared error, in those units.
        regulariser: From the functor to a penalty, which is added to each batch's mean loss.

    >>> from functorial import Grammar, TensorFunctor
    >>> tiny = Grammar({"cats": "n", "fish": "n", "eat": "n.r s n.l"})
    >>> truth = Regressor(TensorFunctor({"n": 2, "s": 1}), grammar=tiny, random_state=0)
    >>> truth = truth.fit(["cats eat fish", "fish eat cats"], [1, 0])
    >>> (truth.predict(["cats eat fish", "fish eat cats"]) > 0.5).tolist()
    [True, False]
    """

    loss: Callable[[Tensor, Tensor], Tensor] | None = None  # type: ignore[assignment]
    regulariser: Callable[[Functor], Tensor] | None = None
    _handed_on = "offset_", "scale_", "bounds_"

    def predict(self, X: Table) -> Numbers:
        """A tensor for each row, in the shape of the targets."""
        parts = self._map_parts(lambda rows: self._bounded(self._predict(rows)), X)
        return np.concatenate([np.empty((0, *self.shape_)), *parts])

    def explain(self, text: Text | Sequence[Text]) -> Explanation | tuple[Explanation, ...]:
        """What each word and phrase contributes to the sum of the prediction's real entries."""
        row = self._row(text)

        def total(rows: list[Row]) -> NDArray[np.floating]:
            return self._predict(rows).reshape(len(rows), -1).real.sum(axis=1)

        return self._explain(row, self._bounded(self._predict([row]))[0].tolist(), total)

    def score(self, X: Table, y: Iterable[object], sample_weight: ArrayLike | None = None) -> float:
        """The coefficient of determination, averaged over the targets' entries."""
        from sklearn.metrics import r2_score  # slow to import

        predicted, targets = self.predict(X), _numbers(as_targets(y))
        if len(targets) != len(predicted) or targets.size != predicted.size or not targets.size:
            raise FunctorialError(
                f"the predictions have the shape {predicted.shape}, the targets {targets.shape}"
            )
        flat = [array.reshape(len(predicted), -1) for array in (targets, predicted)]
        if np.iscomplexobj(predicted):
            flat = [np.hstack([array.real, array.imag]) for array in flat]
        return r2_score(*flat, sample_weight=as_weights(sample_weight, len(targets)))

    def examples(self, rows: list[Example[Any]]) -> list[Example[Any]]:
        targets = _numbers([row.target for row in rows])
        if rows and targets.shape[1:] != self.shape_:
            raise FunctorialError(f"each text needs a target of shape {self.shape_}")
        return [row._replace(target=target) for row, target in zip(rows, targets, strict=True)]

    def head(self, example: Example[Any]) -> nn.Module:
        size = example.target.size
        head = choose_head(self.functor_, self.backend, example.parses, size, "numbers")
        earlier = self._earlier
        if earlier and earlier["offset_"].shape == self.shape_:
            self.offset_, self.scale_ = earlier["offset_"], earlier["scale_"]
            self._widen_bounds(earlier["bounds_"])
        else:
            self._choose_units(head)
        return head

    def _learn_targets(self, rows: list[Example[Any]]) -> list[Example[Any]]:
        if rows[0].target is None:
            raise FunctorialError("a regressor needs targets: call fit(texts, targets)")
        targets = _numbers([row.target for row in rows])
        weights = np.array([row.weight for row in rows])
        targets, weights = targets[weights > 0], weights[weights > 0]
        self.shape_: tuple[int, ...] = targets.shape[1:]
        self.offset_ = np.asarray(np.average(targets, axis=0, weights=weights))
        spread = np.average(abs(targets - self.offset_) ** 2, axis=0, weights=weights) ** 0.5
        least, most = _corner(targets, np.min), _corner(targets, np.max)
        self.bounds_: Bounds = least, most
        self.scale_ = np.where(most != least, spread, 1.0)
        return rows

    def _widen_bounds(self, earlier: Bounds) -> None:
        if earlier is None or self.bounds_ is None:
            self.bounds_ = None
        else:
            corners = np.array([*earlier, *self.bounds_])
            self.bounds_ = _corner(corners, np.min), _corner(corners, np.max)

    def _choose_units(self, head: nn.Module) -> None:
        """Where the functor alone gives the targets, modest ones stay as they are, and others are
        brought between 0 and 1, where its values start. Any other head gives standard scores."""
        if not isinstance(head, Value) or head.linear is not None:
            return
        assert self.bounds_ is not None
        least, most = self.bounds_
        ranges = np.maximum((most - least).real, (most - least).imag)
        too_narrow = np.any((ranges > 0) & (ranges < LEAST_RANGE))
        if np.abs(self.bounds_).max() <= LARGEST_SIZE and not too_narrow:
            self.offset_, self.scale_ = np.zeros_like(least), np.ones(self.shape_)
        else:
            self.offset_, self.scale_ = least, np.where(ranges, ranges, 1.0)

    def _batch_loss(self, batch: Examples) -> Tensor:
        targets = np.array([example.target for example in batch])
        values = self._outputs([example.parses for example in batch]).reshape(targets.shape)
        if np.iscomplexobj(targets) and not values.is_complex():
            raise FunctorialError("the targets are complex, but the model's values are real")
        like = values.new_tensor
        if self.loss is None:
            losses = (values - like((targets - self.offset_) / self.scale_)).abs().square()
        else:
            losses = self.loss(values * like(self.scale_) + like(self.offset_), like(targets))
        return self._gain * weighted_sum(losses, batch)

    def _penalty(self) -> Tensor | float:
        return 0.0 if self.regulariser is None else self._gain * self.regulariser(self.functor_)

    @property
    def _gain(self) -> float:
        """In small units, the gradient of a user's loss would fall below the optimiser's notice."""
        return 1 if self.loss is None else max(1, (LEAST_RANGE / self.scale_.max()) ** 2)

    def _predict(self, rows: list[Row]) -> Numbers:
        values = self._batched(self._outputs, rows).numpy().reshape(len(rows), *self.shape_)
        _check_finite(values, "the model's value")
        values = values if np.iscomplexobj(self.offset_) else values.real
        return values * self.scale_ + self.offset_

    def _bounded(self, predictions: Numbers) -> Numbers:
        """Within the targets' range, where they have one. A user's loss may want any numbers."""
        if self.bounds_ is None or self.loss is not None:
            return predictions
        least, most = self.bounds_
        bounded = predictions.real.clip(least.real, most.real)
        if np.iscomplexobj(predictions):
            bounded = bounded + 1j * predictions.imag.clip(least.imag, most.imag)
        return np.where(least == most, predictions, bounded)

    def _check_settings(self) -> None:
        super()._check_settings()
        for name, value in ("loss", self.loss), ("regulariser", self.regulariser):
            if not (value is None or callable(value)):
                raise FunctorialError(f"{name} is {brief(value)}; give a function")


def _corner(targets: Numbers, extreme: Callable[..., Numbers]) -> Numbers:
    """The least or the largest of each entry; of real and imaginary parts apart."""
    if np.iscomplexobj(targets):
        return np.asarray(extreme(targets.real, axis=0) + 1j * extreme(targets.imag, axis=0))
    return np.asarray(extreme(targets, axis=0))


def _numbers(targets: list[Any]) -> Numbers:
    try:
        array = np.array([t.detach().cpu().numpy() if torch.is_tensor(t) else t for t in targets])
        array = array if array.dtype.kind == "c" else array.astype(float)
    except (TypeError, ValueError) as error:
        raise FunctorialError(f"targets must be numbers, or arrays of one shape: {error}") from None
    _check_finite(array, "the target")
    return array


def _check_finite(values: Numbers, name: str) -> None:
    bad = np.argwhere(~np.isfinite(values))
    if len(bad):
        raise RowError(int(bad[0, 0]), f"{name} is not finite")
