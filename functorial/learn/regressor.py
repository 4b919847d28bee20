"""Functorial learning in general: from diagrams to tensors."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import torch
from numpy.typing import NDArray
from sklearn.base import RegressorMixin
from sklearn.metrics import r2_score
from torch import Tensor

from functorial.errors import FunctorialError, RowError, brief
from functorial.learn.estimator import Estimator, check_weights
from functorial.learn.explanation import Explanation
from functorial.learn.heads import Value, make_head
from functorial.syntax import Parse
from functorial.syntax.grammar import check_rows

SMALL, LARGE = 0.01, 20  # the least range and the largest size of modest targets


@dataclass(eq=False, repr=False, kw_only=True)
class Regressor(RegressorMixin, Estimator):
    """Fits each diagram's value to a tensor. `Settings` has the other arguments.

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

    loss: Callable[[Tensor, Tensor], Tensor] | None = None
    regulariser: Callable[[Any], Tensor] | None = None

    def fit(self, X: Any, y: Any, sample_weight: Any = None, validation: Any = None) -> Self:
        """Train on texts, parses or diagrams, with a number or a tensor for each.

        ``validation`` is a pair of texts and targets to stop by, so that no rows are held out.
        """
        targets = _tensor(y)
        weights = [1.0] * len(targets) if sample_weight is None else check_rows(sample_weight)
        with self._fitting() as random:
            parses, rows = self._read(X, range(len(targets)), weights)
            _check_finite(targets, rows)
            targets, self.shape_ = targets[rows], targets.shape[1:]
            self._copy_functor(parses)
            head = make_head(self.functor_, self.backend, parses[0], targets[0].size, Value)
            weights = check_weights(weights, rows)
            alone = isinstance(head, Value) and head.linear is None
            self.offset_, self.scale_ = _units(targets, np.array(weights), alone)
            examples = list(zip(parses, targets, weights, strict=True))
            if validation is None:
                self._train(head, *self._split(examples, random), random)
            else:
                self._train(head, examples, self._validation(*validation), random)
        return self

    def _check_settings(self) -> None:
        super()._check_settings()
        for name, value in ("loss", self.loss), ("regulariser", self.regulariser):
            if not (value is None or callable(value)):
                raise FunctorialError(f"{name} is {brief(value)}; give a function")

    def _objective(self) -> list[Any]:
        return [self.loss, self.regulariser]

    def _validation(self, X: Any, y: Any) -> list[Any]:
        X, targets = check_rows(X), _tensor(y)
        if targets.shape != (len(X), *self.shape_) or not np.isfinite(targets).all():
            raise FunctorialError(f"each validation text needs a target of shape {self.shape_}")
        return self._held_out_rows(X, list(targets))

    def _loss(self, batch: Sequence[Any]) -> Tensor:
        parses, rows, weights = zip(*batch, strict=True)
        targets = np.array(rows)
        values = self.backend_(self.functor_.read(parses)).reshape(targets.shape)
        if np.iscomplexobj(targets) and not values.is_complex():
            raise FunctorialError("the targets are complex, but the model's values are real")
        like = values.new_tensor
        if self.loss is None:  # a row of weight 0 may hold anything
            standard = ((targets - self.offset_) / self.scale_).T * np.sign(weights)
            losses = (values - like(standard.T)).abs().square()
        else:
            losses = self.loss(values * like(self.scale_) + like(self.offset_), like(targets))
        if not torch.is_tensor(losses):
            raise FunctorialError(f"the loss must return a torch tensor, not {brief(losses)}")
        if losses.shape[:1] == (len(batch),):
            losses = losses.reshape(len(batch), -1).mean(dim=1) * losses.new_tensor(weights)
        elif len(set(weights)) > 1:
            raise FunctorialError("sample weights need a loss for each row, as by reduction='none'")
        loss = losses.mean()
        if self.regulariser is not None and self.functor_.training:
            loss = loss + self.regulariser(self.functor_)
        # In small units, the gradient of a user's loss would fall below the optimiser's notice.
        gain = 1 if self.loss is None else max(1, (SMALL / self.scale_.max()) ** 2)
        return loss * gain * len(batch)

    def predict(self, X: Any) -> NDArray[Any]:
        """A tensor for each row, in the shape of the targets."""
        return np.concatenate(self._in_parts(X, self._predict))

    def _predict(self, parses: list[Parse]) -> NDArray[Any]:
        values = (
            self._apply(lambda F, part: self.backend_(F.read(part)), parses).numpy()
            if parses
            else np.empty(0)
        )
        for row in np.argwhere(~np.isfinite(values))[:1, 0].tolist():
            raise RowError(row, f"the value of {parses[row]!r} is too large for {values.dtype}")
        values = values if np.iscomplexobj(self.offset_) else values.real
        return values.reshape(len(parses), *self.shape_) * self.scale_ + self.offset_

    def explain(self, text: Any) -> Explanation:
        """What each word and phrase contributes to the sum of the prediction's real entries."""
        (parse,) = self._parses([text])

        def total(parses: list[Any]) -> NDArray[Any]:
            return self.predict(parses).reshape(len(parses), -1).real.sum(axis=1)

        return self._explain(parse, self.predict([parse])[0].tolist(), total)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The coefficient of determination, averaged over the targets' entries."""
        predicted = self.predict(X)
        flat = [array.reshape(len(predicted), -1) for array in (_tensor(y), predicted)]
        if np.iscomplexobj(predicted):
            flat = [np.hstack([array.real, array.imag]) for array in flat]
        return r2_score(*flat, sample_weight=sample_weight)


def _units(targets: NDArray[Any], weights: NDArray[Any], alone: bool) -> tuple[Any, Any]:
    """An offset and a scale for each entry. For a functor ``alone``, modest targets stay as they
    are, and others are brought between 0 and 1, where its values start."""
    targets, weights = targets[weights > 0], weights[weights > 0]
    ranges = np.maximum(np.ptp(targets.real, axis=0), np.ptp(targets.imag, axis=0))
    if not alone:
        offset = np.average(targets, axis=0, weights=weights)
        scale = np.average(abs(targets - offset) ** 2, axis=0, weights=weights) ** 0.5
    elif abs(targets).max() <= LARGE and not np.any((ranges > 0) & (ranges < SMALL)):
        offset, scale = np.zeros_like(targets[0]), np.ones(ranges.shape)
    else:
        offset, scale = targets.min(axis=0), ranges
    return np.asarray(offset), np.where(ranges, scale, 1.0)


def _check_finite(targets: NDArray[Any], rows: list[int]) -> None:
    for row in np.argwhere(~np.isfinite(targets[rows]))[:1, 0]:
        raise RowError(rows[row], "the target is not finite")


def _tensor(y: Any) -> NDArray[Any]:
    rows = check_rows(y.to_numpy() if hasattr(y, "columns") else y, "targets")
    try:
        array = np.array(
            [row.detach().cpu().numpy() if torch.is_tensor(row) else row for row in rows]
        )
        return array if array.dtype.kind == "c" else array.astype(float)
    except (TypeError, ValueError) as error:
        raise FunctorialError(f"targets must be numbers, or arrays of one shape: {error}") from None
