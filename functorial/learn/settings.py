"""The settings that all tasks have, and what they mean for the optimiser."""

import math
from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass
from numbers import Real
from os import PathLike
from typing import Any, NamedTuple, Self

import torch
from sklearn.base import BaseEstimator
from torch import Tensor, nn

from functorial.core import Functor
from functorial.errors import FunctorialError, brief, check_choice, check_count
from functorial.learn.optimisers import Rule, rules
from functorial.learn.spsa import SPSA

VALIDATE_FROM = 1000  # rows; fewer are too few to spare, and too few to judge by
MOST_HELD_OUT = 5000


class Defaults(NamedTuple):
    """A task's choices, for its data, of what the settings leave open."""

    least_rate: float | None = None
    """The least learning rate of the words' weights."""
    l2: float = 0.0
    noise: float = 0.0
    dropout: float = 0.0
    """Of the entries of the words' embeddings."""
    anneal: bool = False
    """Whether to run every epoch, where stopping early would leave the weights noisy."""
    epochs: int = 20
    steps: int = 300
    """The least number of steps."""
    rate: float | None = None
    """One learning rate for all the weights."""


@dataclass(eq=False, repr=False)
class Settings(BaseEstimator):
    """The settings of every task.

    Args:
        functor: What to train. `fit` trains a copy, ``functor_``, extended with the data's words.
        backend: What reads the functor's values: a `Transformer` for phrases, or your own module.
        grammar: What parses texts: a `Grammar`, its name or path, or a lambeq reader or parser.
        epochs: The most passes over the data. By default about 20, or enough for a few
            hundred steps (2,000 of SPSA) if that is more.
        batch_size: The number of texts in a step.
        optimiser: "adam", "spsa" or an `SPSA`. By default Adam, or SPSA on quantum hardware.
        learning_rate: Adam's. By default each part of the model has its own.
        l1: The penalty on the absolute values of the functor's weights that a step moves.
        l2: The penalty on their squares.
        noise: The size of the Gaussian noise on the words' weights in each step, a regulariser.
        validation_fraction: The share of the rows that is held out, to stop at the best epoch.
            By default a tenth, up to 5,000, if there are at least 1,000 rows.
        patience: How many epochs in a row may fail to lower the held-out loss.
        on_error: With "skip", `fit` leaves out rows that do not parse and lists them in
            ``skipped_``. Prediction never skips a row.
        callbacks: Functions of the estimator and an epoch's record, called after each epoch.
            One that returns True stops the training.
        checkpoint: A file that `fit` keeps its state in until it ends. The same fit resumes there.
        device: Where to train; by default where the functor is.
        verbose: Whether to show progress; by default on a terminal or in a notebook.
        random_state: The seed of the new weights, the split and the shuffling.
    """

    functor: Any = None
    _: KW_ONLY
    backend: Any = None
    grammar: Any = "english"
    epochs: int | None = None
    batch_size: int = 64
    optimiser: str | SPSA | None = None
    learning_rate: float | None = None
    l1: float = 0.0
    l2: float | None = None
    noise: float | None = None
    validation_fraction: float | None = None
    patience: int = 3
    on_error: str = "raise"
    callbacks: Sequence[Callable[[Any, dict[str, float]], Any]] = ()
    checkpoint: str | PathLike[str] | None = None
    device: Any = None
    verbose: bool | None = None
    random_state: Any = None

    def set_params(self, **params: Any) -> Self:
        """Change settings, or with names such as ``functor__width`` those of a setting."""
        for outer in {name.partition("__")[0] for name in params if "__" in name}:
            if params.get(outer, getattr(self, outer, ...)) is None:
                raise FunctorialError(
                    f"{outer} is None, so it has no settings: give a {outer} first"
                )
        return super().set_params(**params)

    def _check_settings(self) -> None:
        if not isinstance(self.callbacks, Sequence) or not all(map(callable, self.callbacks)):
            raise FunctorialError(f"callbacks is a list of functions, not {brief(self.callbacks)}")
        if not isinstance(self.functor, Functor | None):
            raise FunctorialError(f"functor must be a Functor, not {brief(self.functor)}")
        check_count("epochs", self.epochs or 0, least=0)
        check_count("batch_size", self.batch_size)
        check_count("patience", self.patience)
        if not isinstance(self.optimiser, SPSA):
            check_choice("optimiser", self.optimiser, (None, "adam", "spsa"))
        check_choice("on_error", self.on_error, ("raise", "skip"))
        try:
            torch.empty(0, device=self.device)
        except (RuntimeError, AssertionError, ImportError, TypeError) as error:
            reason = str(error).partition("\n")[0]
            raise FunctorialError(f"cannot use the device {self.device!r}: {reason}") from None
        for name in "learning_rate", "l1", "l2", "noise", "validation_fraction":
            value, limit = getattr(self, name), 1 if name == "validation_fraction" else math.inf
            if value is not None and not (isinstance(value, Real) and 0 <= float(value) < limit):
                raise FunctorialError(f"{name} is {brief(value)}; give a number in [0, {limit})")

    def _rules(self, functor: nn.Module, head: nn.Module, defaults: Defaults) -> dict[Tensor, Rule]:
        penalties, chosen = (self.l1, defaults.l2 if self.l2 is None else self.l2), {}
        rate = defaults.rate if self.learning_rate is None else self.learning_rate
        for part, (l1, l2) in (functor, penalties), (head, (0.0, 0.0)):
            for parameter, rule in rules(part, defaults.least_rate):
                if rate is not None:
                    rule = rule._replace(rate=rate, settling=math.inf)
                chosen[parameter] = rule._replace(l1=l1, l2=l2)
        return chosen

    def _held_out(self, rows: int) -> int:
        if self.validation_fraction is not None:
            return min(math.ceil(self.validation_fraction * rows), rows - 1)
        return min(rows // 10, MOST_HELD_OUT) if rows >= VALIDATE_FROM else 0

    def _gains(self, functor: nn.Module) -> SPSA | None:
        """SPSA's settings, if it is the optimiser."""
        if isinstance(self.optimiser, SPSA):
            return self.optimiser
        on_hardware = getattr(functor, "hardware", None) is not None
        if on_hardware and self.optimiser == "adam":
            raise FunctorialError("hardware gives no gradients; train with optimiser='spsa'")
        return SPSA() if on_hardware or self.optimiser == "spsa" else None
