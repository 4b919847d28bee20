"""Values that a user gives by hand, as a dict or a function."""

from collections.abc import Callable, Mapping, Sequence
from functools import reduce
from math import prod
from typing import Any

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor, nn

from functorial.core.compiler import join
from functorial.core.diagrams import Value
from functorial.core.scratch import Numbering
from functorial.errors import FunctorialError, brief
from functorial.syntax import HOLE, Box, Type, as_parse

Shape = tuple[int, ...]
Entries = Tensor | ArrayLike
"""A box's value, nested or flat."""
ByHand = Mapping[Any, Entries] | Callable[[Box], Entries]
"""A dict takes keys of several kinds; see `Given`."""


class Given(nn.Module):
    """A function of the `Box`, asked again at every call, or a dict.

    A dict's keys are words, (word, type) pairs, or DisCoPy or lambeq boxes; a typed key wins.
    Its ``torch.nn.Parameter`` values, or the parameters of a function that is a module, train.
    """

    _like: Tensor

    def __init__(self, ar: ByHand) -> None:
        super().__init__()
        self.register_buffer("_like", torch.empty(0), persistent=False)
        if isinstance(ar, Mapping):
            self.source: Any = {_plain(key): value for key, value in ar.items()}
            self.trainable = nn.ParameterList(_parameters(list(ar.values())))
            types = {str(getattr(value, "dtype", "")) for value in ar.values()}
            if any(name.endswith(("float64", "complex128")) for name in types):
                self._like = self._like.double()
        elif callable(ar):
            self.source = ar
        else:
            raise FunctorialError(f"ar must be a dict or a function, not {brief(ar)}")
        self._boxes: Numbering[Box] = Numbering()

    def address(self, box: Box) -> int:
        return self._boxes.number(box)

    def box(self, address: int) -> Box:
        return self._boxes[address]

    def forget(self) -> None:
        self._boxes = Numbering()

    def flat(self, box: Box, shapes: Sequence[Shape], default: Entries | None = None) -> Value:
        """A box's value, which may have any of these shapes or be flat, in row-major order."""
        value = np.zeros(shapes[0], np.int64) if box.name == HOLE else self._look_up(box)
        if value is None:
            value = default
        if value is None:
            raise FunctorialError(f"ar has no value for {box}")
        try:
            value = self._numbers(value)
        except (TypeError, ValueError, RuntimeError) as error:
            raise FunctorialError(f"the value of {box} is not an array: {error}") from None
        given, *allowed = ([n for n in shape if n > 1] for shape in (value.shape, *shapes))
        if prod(value.shape) != prod(shapes[0]) or (len(given) > 1 and given not in allowed):
            raise FunctorialError(
                f"the value of {box} has shape {tuple(value.shape)}, but needs {shapes[0]}"
            )
        return value.reshape(-1)

    def join(self, values: Sequence[Value]) -> Value:
        """Flat values end to end: a tensor, or an array of objects if any holds a symbol."""
        tensors = [value for value in values if isinstance(value, Tensor)]
        if len(tensors) < len(values):
            return join(values)
        dtype = reduce(torch.promote_types, (tensor.dtype for tensor in tensors), self._like.dtype)
        return torch.cat([tensor.to(self._like.device, dtype) for tensor in tensors])

    def _look_up(self, box: Box) -> Any:
        if not isinstance(self.source, dict):
            try:
                return self.source(box)
            except KeyError:
                return None
        value = self.source.get((box.name, box.signature), self.source.get(box.name))
        return value.to(self._dtype(value.is_complex())) if isinstance(value, Tensor) else value

    def _numbers(self, value: Any) -> Any:
        """A torch tensor as it is, other numbers in the functor's precision, symbols as objects."""
        if torch.is_tensor(value):
            return value
        if isinstance(value, list | tuple) and any(map(torch.is_tensor, value)):
            return torch.stack([self._numbers(item) for item in value])
        array = np.array(value)
        if array.dtype == object and all(hasattr(x, "__neg__") for x in array.flat):
            return array
        if array.dtype.kind in "biu":  # exact, should they meet symbols
            return torch.tensor(array, dtype=torch.int64)
        if array.dtype.kind in "fc":
            return torch.tensor(array, dtype=self._dtype(array.dtype.kind == "c"))
        raise TypeError(f"{brief(value)} does not hold numbers")

    def _dtype(self, is_complex: bool) -> torch.dtype:
        return self._like.dtype.to_complex() if is_complex else self._like.dtype


def _parameters(value: object) -> list[nn.Parameter]:
    if isinstance(value, list | tuple):
        return [parameter for item in value for parameter in _parameters(item)]
    return [value] if isinstance(value, nn.Parameter) else []


def _plain(key: object) -> str | tuple[str, str]:
    """A dict's key as a word, or as a word and its signature."""
    if isinstance(key, str):
        return key
    if isinstance(key, tuple) and len(key) == 2:
        dom, _, cod = str(key[1]).rpartition("->")
        key = Box(key[0], Type(cod), Type(dom))
    box = key if isinstance(key, Box) else as_parse(key).boxes[0]
    return box.name, str(box.signature)
