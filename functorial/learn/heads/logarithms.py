"""Reading a measurement by its logarithms, in which the words of a product add up."""

from torch import Tensor, nn

from functorial.core import Meanings
from functorial.core.settings import Configurable
from functorial.saved import saved


def log_features(meanings: Meanings) -> Tensor:
    """[rows, outcomes]: the centred log weights, scaled down where they are large."""
    assert meanings.log_weights is not None
    if meanings.log_weights.shape[1] == 1:  # a scalar has only its size to go by
        return meanings.log_weights.asinh()
    centred = meanings.log_weights - meanings.log_weights.mean(dim=1, keepdim=True)
    return centred / (1 + centred.square().mean(dim=1, keepdim=True)).sqrt()


@saved("LogLinear")
class LogLinear(Configurable):
    """An affine map of the `log_features`, for outputs that the Born rule cannot give."""

    learning_rate = 0.02

    def __init__(self, size: int, outputs: int) -> None:
        super().__init__(size=size, outputs=outputs)
        self.linear = nn.Linear(size, outputs)

    def forward(self, meanings: Meanings) -> Tensor:
        return self.linear(log_features(meanings))
