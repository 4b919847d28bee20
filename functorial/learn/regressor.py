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

from functorial.errors import FunctorialError
from functorial.learn.estimator import Estimator
from functorial.learn.explanation import Explanation
from functorial.learn.heads import Value, make_head
from functorial.syntax.grammar import check_rows


@dataclass(eq=False, repr=False, kw_only=True)
class Regressor(RegressorMixin, Estimator):
    """Fits each diagram's value to a tensor. `Settings` has the other arguments.

    Targets of the value's size are fitted by the functor alone, and others through a linear map.

    Args:
        loss: From a batch's predictions and targets to their mean loss; by default squared error.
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

    def fit(self, X: Any, y: Any) -> Self:
        """Train on texts, parses or diagrams, with a number or a tensor for each."""
        targets = _tensor(y)
        with self._fitting() as random:
            parses, rows = self._read(X, range(len(targets)))
            for row in rows:
                if not np.isfinite(targets[row]).all():
                    raise FunctorialError(f"the target of row {row} is not finite")
            self.shape_ = targets.shape[1:]
            self._copy_functor(parses)
            head = make_head(self.functor_, self.backend, parses[0], targets[0].size, Value)
            examples = list(zip(parses, targets[rows], strict=True))
            self._train(head, *self._split(examples, random), random)
        return self

    def _loss(self, batch: Sequence[Any]) -> Tensor:
        parses, rows = zip(*batch, strict=True)
        targets = torch.as_tensor(np.array(rows))
        values = self.backend_(self.functor_, parses).reshape(targets.shape)
        if targets.is_complex() and not values.is_complex():
            raise FunctorialError("the targets are complex, but the model's values are real")
        loss = (self.loss or _squared_error)(values, targets.to(values)).mean()
        if self.regulariser is not None and self.functor_.training:
            loss = loss + self.regulariser(self.functor_)
        return loss * len(batch)

    def predict(self, X: Any) -> NDArray[Any]:
        """A tensor for each row, in the shape of the targets."""
        parses = self._parses(X)
        values = self._apply(self.backend_, parses).numpy() if parses else np.empty(0)
        return values.reshape(len(parses), *self.shape_)

    def explain(self, text: Any) -> Explanation:
        """What each word and phrase contributes to the sum of the prediction's real entries."""
        (parse,) = self._parses([text])

        def total(parses: list[Any]) -> NDArray[Any]:
            return self.predict(parses).reshape(len(parses), -1).real.sum(axis=1)

        return self._explain(parse, self.predict([parse])[0].tolist(), total)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The coefficient of determination, averaged over the targets' entries."""
        predicted = self.predict(X)
        flat = (array.reshape(len(predicted), -1) for array in (_tensor(y), predicted))
        return r2_score(*flat, sample_weight=sample_weight)


def _squared_error(values: Tensor, targets: Tensor) -> Tensor:
    return (values - targets).abs().square()


def _tensor(y: Any) -> NDArray[Any]:
    rows = check_rows(y.to_numpy() if hasattr(y, "columns") else y, "targets")
    try:
        array = np.array(
            [row.detach().cpu().numpy() if torch.is_tensor(row) else row for row in rows]
        )
        return array if array.dtype.kind == "c" else array.astype(float)
    except (TypeError, ValueError) as error:
        raise FunctorialError(f"targets must be numbers, or arrays of one shape: {error}") from None
