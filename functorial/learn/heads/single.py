"""The heads that read one text."""

import torch
from torch import Tensor, nn

from functorial.core import Meanings
from functorial.core.settings import Configurable
from functorial.errors import FunctorialError
from functorial.saved import saved


@saved("Linear")
class Linear(Configurable):
    """An affine map of the features."""

    learning_rate = 0.003

    def __init__(self, size: int, outputs: int) -> None:
        super().__init__(size=size, outputs=outputs)
        self.linear = nn.Linear(size, outputs)

    def forward(self, meanings: Meanings) -> Tensor:
        return self.linear(meanings.features)


@saved("LogLinear")
class LogLinear(Linear):
    """An affine map of the `log_features`, for outputs that the Born rule cannot give."""

    learning_rate = 0.02

    def forward(self, meanings: Meanings) -> Tensor:
        return self.linear(log_features(meanings))


def log_features(meanings: Meanings) -> Tensor:
    """[rows, outcomes]: the centred log weights of a measurement, in which the words of a product
    add up. They are scaled down where they are large."""
    assert meanings.log_weights is not None
    if meanings.log_weights.shape[1] == 1:  # a scalar has only its size to go by
        return meanings.log_weights.asinh()
    centred = meanings.log_weights - meanings.log_weights.mean(dim=1, keepdim=True)
    return centred / (1 + centred.square().mean(dim=1, keepdim=True)).sqrt()


@saved("Born")
class Born(Configurable):
    """Class scores from the logarithms of the normalised squares of a value.

    With an entry for each class, they start as the Born rule. Many more are shared out among
    the classes by learnt weights. With one or two entries, more classes start as intervals of a
    line. A scalar is read as a truth value, by its own square.
    """

    learning_rate = 0.003

    def __init__(self, size: int, classes: int) -> None:
        super().__init__(size=size, classes=classes)
        weight, bias = torch.eye(classes, size), torch.zeros(classes)
        self.mixes = size >= 2 * classes
        if self.mixes:
            weight = 4.0 * (torch.arange(size) % classes == torch.arange(classes)[:, None])
        if classes > size:
            line = torch.linspace(-1, 1, classes) * (classes - 1) / 2
            weight = line[:, None] * (torch.linspace(-1, 1, size) if size > 1 else 1)
            bias = -line.square()
        self.weight, self.bias = nn.Parameter(weight), nn.Parameter(bias)

    def forward(self, meanings: Meanings) -> Tensor:
        squares = meanings.log_weights
        assert squares is not None
        features = squares.log_softmax(dim=1) if squares.shape[1] > 1 else squares
        if self.mixes:
            return (features[:, None] + self.weight).logsumexp(dim=2) + self.bias
        return nn.functional.linear(features, self.weight, self.bias)


@saved("Value")
class Value(Configurable):
    """The functor's own value or, where ``outputs`` is another size, a linear map of its
    features. A scalar has no direction, so there the map takes the value."""

    learning_rate = 0.01

    def __init__(self, size: int, outputs: int) -> None:
        super().__init__(size=size, outputs=outputs)
        self.exact = size in (1, outputs)
        """Whether the outputs follow the value's length, which is exponential in the text's."""
        self.linear = None if size == outputs else nn.Linear(size, outputs)
        if self.linear is not None:  # values start even, and a random map may not tell them apart
            self.linear.weight.detach()[0] = torch.linspace(-1, 1, size)
            nn.init.zeros_(self.linear.bias)

    def forward(self, meanings: Meanings) -> Tensor:
        inputs = meanings.values if self.exact else meanings.features
        if inputs is None:
            raise FunctorialError("this model predicts amplitudes, which hardware cannot measure")
        return inputs if self.linear is None else self.linear(inputs.real)


@saved("Custom")
class Custom(Configurable):
    """A user's module, which takes the features of each text of a row."""

    def __init__(self, module: nn.Module) -> None:
        super().__init__(module=module)
        self.module = module

    def forward(self, *texts: Meanings) -> Tensor:
        return self.module(*[meanings.features for meanings in texts])
