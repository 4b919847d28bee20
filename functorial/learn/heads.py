"""Heads: from a functor's values to a task's outputs."""

from copy import deepcopy
from typing import Any

import torch
from torch import Tensor, nn

from functorial.core import Functor, Meanings, NetworkFunctor
from functorial.core.settings import Configurable
from functorial.errors import FunctorialError, brief
from functorial.phrase import PhraseFunctor, Transformer
from functorial.phrase.reading import Reader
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

    def forward(self, meanings: Meanings) -> Tensor:
        squares = meanings.log_weights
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

    def forward(self, meanings: Meanings) -> Tensor:
        if self.linear is not None and self.linear.in_features > 1:
            return self.linear(meanings.features)
        values = meanings.values
        return values if self.linear is None else self.linear(values.real)


class Custom(Configurable):
    """A user's module, applied to the `direction` of the functor's value."""

    def __init__(self, module: nn.Module) -> None:
        super().__init__(module=module)
        self.module = module

    def forward(self, meanings: Meanings) -> Tensor:
        return self.module(meanings.features)


def make_head(
    functor: Functor, backend: Any, example: Parse, outputs: int, default: type[Born | Value]
) -> nn.Module:
    """The head with this many outputs, for a functor and an estimator's ``backend``."""
    if isinstance(functor, PhraseFunctor):
        return Reader.using(backend, functor.width, outputs, mean=default is Value)
    if not isinstance(functor, NetworkFunctor) or isinstance(backend, Transformer):
        raise FunctorialError(
            f"{brief(backend)} cannot read {brief(functor)}; a Transformer reads a PhraseFunctor"
        )
    if backend is None:
        return default(int(functor.plan(example).sizes[-1]), outputs)
    if not isinstance(backend, nn.Module):
        raise FunctorialError(f"backend must be a torch module, not {brief(backend)}")
    head = Custom(deepcopy(backend)).to(functor.device, functor.dtype)
    if (shape := head.eval()(functor.read([example])).shape) != (1, outputs):
        raise FunctorialError(f"the backend gives {shape[1:].numel()} outputs, not {outputs}")
    return head
