"""Heads: from a functor's values to a task's outputs."""

import math
from collections.abc import Sequence
from copy import deepcopy
from typing import Any

import torch
from torch import Tensor, nn

from functorial.core import Functor, NetworkFunctor
from functorial.core.settings import Configurable
from functorial.errors import FunctorialError, brief
from functorial.learn.fillers import BornFiller, ContextFiller
from functorial.learn.reading import MaskFiller, Reader
from functorial.phrase import PhraseFunctor, Transformer
from functorial.syntax import Parse


class Born(Configurable):
    """Class scores from the logarithms of the normalised squares of a value.

    With an entry for each class, they start as the Born rule. Many more are shared out among
    the classes by learnt weights. More classes start as random directions or, with one or two
    entries, as intervals of a line. A scalar is read as a truth value, by its own square.
    """

    learning_rate = 0.003

    def __init__(self, size: int, classes: int) -> None:
        super().__init__(size=size, classes=classes)
        weight, bias = torch.eye(classes, size), torch.zeros(classes)
        self.mixes = size >= 2 * classes
        if self.mixes:
            weight = 4.0 * (torch.arange(size) % classes == torch.arange(classes)[:, None])
        if classes > size > 2:
            random = torch.randn(classes, size, generator=torch.Generator().manual_seed(0))
            weight = 3 * nn.functional.normalize(random - random.mean(dim=1, keepdim=True))
        elif classes > size:
            line = torch.linspace(-1, 1, classes) * (classes - 1) / 2
            weight = line[:, None] * (torch.linspace(-1, 1, size) if size > 1 else 1)
            bias = -line.square()
        self.weight, self.bias = nn.Parameter(weight), nn.Parameter(bias)

    def forward(self, functor: NetworkFunctor, parses: Sequence[Parse]) -> Tensor:
        squares = functor.log_squares(parses)
        features = squares.log_softmax(dim=1) if squares.shape[1] > 1 else squares
        if self.mixes:
            return (features[:, None] + self.weight).logsumexp(dim=2) + self.bias
        return nn.functional.linear(features, self.weight, self.bias)


class Value(Configurable):
    """The functor's own value or, where ``outputs`` is another size, a linear map of its
    `direction`, since its length grows or shrinks exponentially with the text's."""

    learning_rate = 0.01

    def __init__(self, size: int, outputs: int) -> None:
        super().__init__(size=size, outputs=outputs)
        self.linear = None if size == outputs else nn.Linear(size, outputs)
        if self.linear is not None:  # values start even, and a random map may not tell them apart
            self.linear.weight.detach()[0] = torch.linspace(-1, 1, size)
            nn.init.zeros_(self.linear.bias)

    def forward(self, functor: NetworkFunctor, parses: Sequence[Parse]) -> Tensor:
        if self.linear is not None and self.linear.in_features > 1:
            return self.linear(direction(functor, parses))
        values, log_scale = functor.scaled(parses)
        values = values.reshape(len(values), -1) * log_scale.exp()[:, None].to(values.real)
        return values if self.linear is None else self.linear(values.real)


class Custom(Configurable):
    """A user's module, applied to the `direction` of the functor's value."""

    def __init__(self, module: nn.Module) -> None:
        super().__init__(module=module)
        self.module = module

    def forward(self, functor: NetworkFunctor, parses: Sequence[Parse]) -> Tensor:
        return self.module(direction(functor, parses))


def direction(functor: NetworkFunctor, parses: Sequence[Parse]) -> Tensor:
    """The flat values at unit length; for amplitudes, the probabilities."""
    values = nn.functional.normalize(functor.scaled(parses).values.reshape(len(parses), -1))
    return values.abs().square() if values.is_complex() else values


def make_head(
    functor: Functor, backend: Any, example: Parse, outputs: int, default: type[Born | Value]
) -> nn.Module:
    """The head with this many outputs, for a functor and an estimator's ``backend``."""
    if isinstance(functor, PhraseFunctor):
        return _reader(Reader, functor, backend, outputs, mean=default is Value)
    if not isinstance(functor, NetworkFunctor) or isinstance(backend, Transformer):
        raise FunctorialError(
            f"{brief(backend)} cannot read {brief(functor)}; a Transformer reads a PhraseFunctor"
        )
    if backend is None:
        return default(int(functor.plan(example).sizes[-1]), outputs)
    if not isinstance(backend, nn.Module):
        raise FunctorialError(f"backend must be a torch module, not {brief(backend)}")
    head = Custom(deepcopy(backend)).to(functor.device, functor.dtype)
    if (shape := head.eval()(functor, [example]).shape) != (1, outputs):
        raise FunctorialError(f"the backend gives {shape[1:].numel()} outputs, not {outputs}")
    return head


def make_filler(functor: Any, backend: Any, example: Parse) -> nn.Module:
    """The head that scores the candidates for a hole."""
    if isinstance(functor, PhraseFunctor):
        return _reader(MaskFiller, functor, backend, functor.width, mean=False)
    if backend is not None:
        raise FunctorialError(f"{type(functor).__name__} fills holes without a backend")
    size = int(functor.plan(example).sizes[-1])
    if hasattr(functor, "probabilities"):
        if functor.hardware is not None:
            raise FunctorialError("holes are filled by exact simulation; leave the hardware out")
        return BornFiller(size)
    return ContextFiller(size, length=max(2.5, getattr(functor.ar, "rank", 0) ** 0.5 / 2))


def _reader(
    kind: type[Reader], functor: PhraseFunctor, backend: Any, outputs: int, mean: bool
) -> Reader:
    """A fitted model's ``backend_`` goes on whole if it fits the task, or else its Transformer."""
    settings = {"size": functor.width, "outputs": outputs, "mean": mean}
    if isinstance(backend, Reader):
        if type(backend) is kind and settings.items() <= backend.get_params(deep=False).items():
            return deepcopy(backend)
        backend = backend.transformer
    if backend is None:
        backend = Transformer(width=functor.width, heads=math.gcd(functor.width, 4))
    if not isinstance(backend, Transformer):
        raise FunctorialError(f"phrases are read by a Transformer, not by {brief(backend)}")
    return kind(deepcopy(backend), functor.width, outputs, mean)
