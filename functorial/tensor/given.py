"""Tensors that a user gives by hand."""

from collections.abc import Sequence
from math import prod

import numpy as np

from functorial.core import Arrows, ragged
from functorial.core.arrows import Dims
from functorial.core.diagrams import Value
from functorial.core.given import ByHand, Given
from functorial.core.interpreter import NUMBERS, Semiring
from functorial.core.plan import Ints
from functorial.syntax import Box
from functorial.syntax.box import BLANK, STRUCTURAL
from functorial.tensor.forms import copy_positions


class GivenTensors(Arrows):
    """A dense tensor for each box. The boxes that grammars add are copy tensors unless given."""

    def __init__(self, dims: Dims, ar: ByHand, semiring: Semiring = NUMBERS) -> None:
        super().__init__(dims)
        self.semiring = semiring
        self.given = Given(ar)
        self._like = self.given._like

    def forget(self) -> None:
        self.given.forget()

    def addresses(self, box: Box) -> Sequence[tuple[int, ...]]:
        return [(self.given.address(box),)]

    def tensors(self, addresses: Ints) -> tuple[Value, Ints]:
        values = [self._flat(self.given.box(address)) for address in addresses[:, 0]]
        return self.given.join(values), ragged.starts(np.array([len(value) for value in values]))

    def _flat(self, box: Box) -> Value:
        factors = self.dense(box).shape(0)
        default = self.copy_tensor(factors) if box.name in (*STRUCTURAL, BLANK) else None
        return self.given.flat(box, [self.shape(box), factors], default)

    def copy_tensor(self, shape: tuple[int, ...]) -> np.ndarray:
        ones = np.bincount(copy_positions(shape), minlength=prod(shape))
        return np.where(ones, self.semiring.one, self.semiring.zero)
