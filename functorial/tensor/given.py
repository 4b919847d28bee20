"""Arrow maps that a user defines by hand, as a dict or a function."""

from collections.abc import Callable, Mapping, Sequence
from functools import reduce
from math import prod
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from functorial.core import Arrows, ragged
from functorial.core.arrows import Dims
from functorial.core.plan import Ints
from functorial.errors import FunctorialError, brief
from functorial.syntax import HOLE, Box, Type, as_parse
from functorial.syntax.parse import COERCE, MERGE, START
from functorial.tensor.forms import copy_positions


class GivenFunction(Arrows):
    """Values from a function of the `Box`, which is asked again at every call.

    If it is a ``torch.nn.Module``, its parameters are the functor's.
    """

    def __init__(self, dims: Dims, function: Callable[[Box], Any] | None) -> None:
        super().__init__(dims)
        self.function = function
        self._boxes: list[Box] = []

    def forget(self) -> None:
        self._boxes = []

    def addresses(self, box: Box) -> Sequence[tuple[int, ...]]:
        self._boxes.append(box)
        return [(len(self._boxes) - 1,)]

    def value(self, box: Box) -> Any:
        """The box's value, or None if it has none."""
        try:
            return self.function(box)  # type: ignore[misc]
        except KeyError:
            return None

    def tensors(self, addresses: Ints) -> tuple[Any, Ints]:
        values = [self._flat(self._boxes[number]) for number in addresses[:, 0]]
        starts = ragged.starts(np.array([len(value) for value in values]))
        if not all(map(torch.is_tensor, values)):  # symbols
            return np.array([x for value in values for x in value.tolist()], dtype=object), starts
        dtype = reduce(torch.promote_types, (value.dtype for value in values), self._like.dtype)
        return torch.cat([value.to(self._like.device, dtype) for value in values]), starts

    def _flat(self, box: Box) -> Any:
        shape = self.dense(box).shape(0)
        value = np.zeros(shape) if box.name == HOLE else self.value(box)
        if value is None and box.name in (COERCE, MERGE, START):
            value = np.zeros(prod(shape), np.int64)
            value[copy_positions(shape)] = 1
        if value is None:
            raise FunctorialError(f"ar has no value for {box}")
        try:
            value = self._numbers(value)
        except (TypeError, ValueError) as error:
            raise FunctorialError(f"the value of {box} is not an array: {error}") from None
        # A flat list is read in row-major order; other axes must match, or they could be swapped.
        axes = [[n for n in s if n > 1] for s in (value.shape, shape, self.shape(box))]
        if prod(value.shape) != prod(shape) or (len(axes[0]) > 1 and axes[0] not in axes[1:]):
            raise FunctorialError(
                f"the value of {box} has shape {tuple(value.shape)}, "
                f"but needs {self.shape(box)} or a flat {prod(shape)}"
            )
        return value.reshape(-1)

    def _numbers(self, value: Any) -> Any:
        """A torch tensor as it is, other numbers in the functor's precision, symbols as objects."""
        if torch.is_tensor(value):
            return value
        if isinstance(value, list | tuple) and any(map(torch.is_tensor, value)):
            return torch.stack([torch.as_tensor(self._numbers(item)) for item in value])
        array = np.asarray(value)
        if array.dtype == object and all(hasattr(x, "__mul__") for x in array.flat):
            return array
        if array.dtype.kind not in "biufc":
            raise TypeError(f"{brief(value)} does not hold numbers")
        if array.dtype.kind in "biu":  # exact, should they meet symbols
            return torch.tensor(array.astype(np.int64))
        dtype = self._like.dtype.to_complex() if array.dtype.kind == "c" else self._like.dtype
        return torch.tensor(array.copy(), dtype=dtype)


class GivenDict(GivenFunction):
    """Values by word, by (word, type), or by DisCoPy or lambeq box; the type's entry wins.

    Values that are ``torch.nn.Parameter`` objects are the functor's parameters.
    """

    def __init__(self, dims: Dims, values: Mapping[Any, Any]) -> None:
        super().__init__(dims, None)
        self._values = values
        self.trainable = nn.ParameterList(v for v in values.values() if isinstance(v, nn.Parameter))
        precisions = {str(getattr(value, "dtype", "")) for value in values.values()}
        if any(name.endswith(("float64", "complex128")) for name in precisions):
            self.double()

    def value(self, box: Box) -> Any:
        value = self._values.get((box.name, box.signature), self._values.get(box.name))
        if torch.is_tensor(value):
            dtype = self._like.dtype
            return value.to(dtype.to_complex() if value.is_complex() else dtype)
        return value


def plain_key(key: Any) -> str | tuple[str, str]:
    """A key of a dict of values as a word, or as a word and its signature."""
    if isinstance(key, str):
        return key
    if isinstance(key, tuple) and len(key) == 2:
        dom, _, cod = str(key[1]).rpartition("->")
        return key[0], str(Box("", Type(cod), Type(dom)).signature)
    box = key if isinstance(key, Box) else as_parse(key).boxes[0]
    return box.name, str(box.signature)
