"""The settings that all tasks have, and what they mean for the optimiser."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from numbers import Real
from os import PathLike
from typing import Self

import torch
from sklearn.base import BaseEstimator
from torch import Tensor, nn

from functorial.core import Functor, Recipe
from functorial.core.table import Table
from functorial.errors import FunctorialError, brief, check_choice, check_count
from functorial.learn.heads.choice import Backend
from functorial.learn.training.corpus import Corpus
from functorial.learn.training.optimisers import Adam, Muon, Optimiser, Rule, rules
from functorial.learn.training.run import RandomState
from functorial.learn.training.spsa import SPSA, SPSAOptimiser
from functorial.syntax import Grammar
from functorial.syntax.adapters import Reads

SPSA_STEPS = 2000
GrammarLike = Grammar | str | PathLike[str] | Mapping[str, object] | Callable[[str], object] | Reads


@dataclass(eq=False, repr=False)
class Settings(BaseEstimator):
    """The settings of every task.

    Args:
        functor: What to train. `fit` trains a copy, ``functor_``, extended with the data's words.
        backend: What reads the functor's values: a `Transformer`, your own module, a fitted
            model's ``backend_``, or for pairs "overlap".
        grammar: What parses texts: a `Grammar`, its name or path, or a lambeq reader or parser.
        epochs: The most passes over the data. By default what the functor's recipe says, or
            enough for a few hundred steps (2,000 of SPSA) if that is more.
        batch_size: The number of texts in a step. By default about 64, and fewer if they are long.
        optimiser: "adam", "spsa", an `SPSA`, or "parameter-shift", which is Adam on gradients
            that quantum hardware measures. By default Adam, or SPSA on such hardware; on a
            `ParsedCorpus`, Muon moves the matrices.
        learning_rate: Adam's. By default each part of the model has its own.
        l1: The penalty on the absolute values of the functor's weights that a step moves.
        l2: The penalty on their squares.
        noise: The size of the Gaussian noise on the words' weights in each step, a regulariser.
        validation_fraction: The share of the rows that is held out, to stop at the best epoch.
            By default a tenth, up to 5,000, if there are at least 1,000 distinct rows.
        patience: How many epochs in a row may fail to lower the held-out loss, or without one
            the training loss. By default 3, unless the functor's recipe runs every epoch.
        on_error: With "skip", `fit` leaves out rows that do not parse and lists them in
            ``skipped_``. Prediction never skips a row.
        callbacks: Functions of the estimator and an epoch's record, called after each epoch.
            One that returns True stops the training.
        checkpoint: A file that `fit` keeps its state in until it ends. The same fit resumes there.
        device: Where to train; by default where the functor is.
        verbose: Whether to show progress; by default on a terminal or in a notebook.
        random_state: The seed of the new weights, the split and the shuffling.
    """

    functor: Functor | None = None
    _: KW_ONLY
    backend: Backend = None
    grammar: GrammarLike = "english"
    epochs: int | None = None
    batch_size: int | None = None
    optimiser: str | SPSA | None = None
    learning_rate: float | None = None
    l1: float = 0.0
    l2: float | None = None
    noise: float | None = None
    validation_fraction: float | None = None
    patience: int | None = None
    on_error: str = "raise"
    callbacks: Sequence[Callable[[Self, dict[str, float]], object]] = ()
    checkpoint: str | PathLike[str] | None = None
    device: str | torch.device | None = None
    verbose: bool | None = None
    random_state: RandomState = None

    def set_params(self, **params: object) -> Self:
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
        if not isinstance(self.backend, nn.Module | None) and self.backend != "overlap":
            raise FunctorialError(
                f"backend is a torch module or 'overlap', not {brief(self.backend)}"
            )
        check_count("epochs", self.epochs or 0, least=0)
        check_count("batch_size", 1 if self.batch_size is None else self.batch_size)
        check_count("patience", 1 if self.patience is None else self.patience)
        if not isinstance(self.optimiser, SPSA):
            check_choice("optimiser", self.optimiser, (None, "adam", "spsa", "parameter-shift"))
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

    def _settled(self, recipe: Recipe, corpus: Corpus, functor: Functor) -> Recipe:
        """A functor's recipe, with what the settings say in its place, for this much data."""
        if self.noise and not any(isinstance(module, Table) for module in functor.modules()):
            raise FunctorialError("noise is for a functor with an Embedding or a Table of weights")
        usual_size = min(recipe.batch_size, math.ceil(recipe.boxes_a_batch / corpus.mean_size))
        batch_size = self.batch_size or usual_size
        least_steps = SPSA_STEPS if self._gains(functor) else recipe.least_steps
        enough = max(recipe.epochs, math.ceil(least_steps / math.ceil(corpus.rows / batch_size)))
        return replace(
            recipe,
            batch_size=batch_size,
            epochs=enough if self.epochs is None else self.epochs,
            rate=recipe.rate if self.learning_rate is None else self.learning_rate,
            noise=recipe.noise if self.noise is None else self.noise,
        )

    def _optimiser(
        self, functor: Functor, head: nn.Module, recipe: Recipe, targets: float, steps: int
    ) -> Optimiser:
        """That for so many targets, and so many steps in an epoch."""
        l2 = recipe.prior / targets if self.l2 is None else self.l2
        moves: dict[Tensor, Rule] = {}
        for parameter, rule in rules(functor, recipe.least_rate):
            moves[parameter] = rule._replace(l1=self.l1, l2=l2)
        moves.update(rules(head, recipe.least_rate))
        if recipe.rate is not None:
            for parameter, rule in moves.items():
                moves[parameter] = rule._replace(rate=recipe.rate, settling=math.inf)
        if gains := self._gains(functor):
            return SPSAOptimiser(
                moves, gains, recipe.epochs * steps, nn.ModuleList([functor, head])
            )
        return Muon(moves) if recipe.muon and self.optimiser is None else Adam(moves)

    def _gains(self, functor: Functor) -> SPSA | None:
        """SPSA's settings, if it is the optimiser."""
        if self.optimiser == "adam" and not functor.hints.gradients:
            raise FunctorialError(
                "hardware gives no gradients; train with optimiser='spsa' or 'parameter-shift'"
            )
        if self.optimiser == "parameter-shift" and functor.hints.gradients:
            raise FunctorialError(
                "parameter shifts find gradients by measuring, but this functor has exact ones; "
                "give it Hardware with shots or a device, or train with optimiser='adam'"
            )
        if self.optimiser == "parameter-shift":  # the measurements bring their own gradient
            return None
        if self.optimiser in (None, "adam") and functor.hints.gradients:
            return None
        if self.learning_rate is not None:
            raise FunctorialError("learning_rate is Adam's; SPSA has its gain, as in SPSA(a=1)")
        return self.optimiser if isinstance(self.optimiser, SPSA) else SPSA()
