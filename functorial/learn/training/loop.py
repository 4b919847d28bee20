"""The one training loop."""

import math
import sys
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from tqdm import tqdm

from functorial.core import Recipe, noise
from functorial.core.embedding import Embedding
from functorial.core.randomness import seeded
from functorial.core.table import Table
from functorial.errors import FunctorialError
from functorial.learn import distributed
from functorial.learn.training.corpus import Shard
from functorial.learn.training.history import History
from functorial.learn.training.optimisers import NotFinite, Optimiser, finite
from functorial.learn.training.run import Run

PATIENCE = 3
PLATEAU_STEPS = 1000
GENERALISATION_GAP = 0.97  # a training loss below this share of the held-out one has left it behind


class Objective(NamedTuple):
    """What a task minimises."""

    loss: Callable[[Shard], Tensor]
    """The summed loss of a batch."""
    targets: Callable[[Shard], float]
    """What that sum is divided by."""
    judge: Callable[[], Tensor]
    """The mean loss of the held-out examples or, without any, of some of the others."""


@dataclass
class Loop:
    """Trains a model. It ends on its best epoch's weights, and never on worse than its first."""

    model: nn.Module
    objective: Objective
    held_out: bool
    """Whether the judge's examples are held out. If not, it judges the start and the end only."""
    batches: Callable[[np.random.Generator], Iterable[Shard]]
    """The shuffled batches of one epoch."""
    steps: int
    """About how many there are."""
    optimiser: Optimiser
    recipe: Recipe
    patience: int | None
    """How many epochs in a row may fail to lower the held-out loss. By default `PATIENCE`,
    unless the recipe runs every epoch or nothing is held out."""
    run: Run
    verbose: bool | None
    after_epoch: Callable[[dict[str, float]], bool]
    """Takes the epoch's record, and says whether to stop."""
    history: History = field(default_factory=History)

    def train(self) -> None:
        self.model.eval()
        if not self.recipe.epochs:
            return
        norms = [m for m in self.model.modules() if isinstance(m, nn.BatchNorm1d)]
        statistics = [buffer for norm in norms for buffer in norm.buffers()]
        self._weights = [*self.optimiser.rules, *statistics]
        distributed.synchronise(self._weights)
        self._best = [weights.detach().clone() for weights in self._weights]
        self._first_loss = float(self._judged().nan_to_num(nan=math.inf, posinf=math.inf))
        self._best_loss = self._first_loss
        self._resume()
        try:
            with self._progress_bar() as bar:
                while len(self.history) < self.recipe.epochs and not self._out_of_patience():
                    if self._epoch(bar):
                        break
            if not self.held_out:
                self._keep_if_best(finite(self._judged(), "the loss"))
        except NotFinite as error:
            raise FunctorialError(
                f"{error} in epoch {len(self.history) + 1}, at step {self._step}. The model keeps "
                "its last good weights; check the data, or lower the learning rate"
            ) from None
        finally:
            self.model.eval()
        _copy(self._best, self._weights)
        if self._best_loss >= self._first_loss and not self.run.is_trial:
            warnings.warn("training did not lower the loss, so it was undone", stacklevel=2)

    def _epoch(self, bar: tqdm) -> bool:
        """Train for one epoch, and say whether a callback asks to stop."""
        sound = [weights.detach().clone() for weights in self._weights]
        try:
            record = {"epoch": len(self.history) + 1, "loss": self._steps(bar)}
            if self.held_out:
                record["validation_loss"] = finite(self._judged(), "the held-out loss")
                self._keep_if_best(record["validation_loss"])
        except NotFinite:
            _copy(self._best if self.held_out else sound, self._weights)
            raise
        self.history.append(record)
        bar.set_postfix(record, refresh=False)
        if self.run.checkpoint:
            progress = {"history": self.history, "random": self.run.random.bit_generator.state}
            self.run.checkpoint.offer(progress | {"best": self._best_loss}, self._tensors())
        return any(distributed.gather(self.after_epoch(record)))

    def _steps(self, bar: tqdm) -> float:
        """Take an epoch's steps, and return their mean loss."""
        modules = list(self.model.train().modules())
        early = len(self.history) < self.recipe.first_stage
        tables = [module for module in modules if isinstance(module, Table)]
        embeddings = [module for module in modules if isinstance(module, Embedding)]
        total = targets = 0.0
        for step, batch in enumerate(self.batches(self.run.random), start=1):
            self._step = step
            count, seed = self.objective.targets(batch), int(self.run.random.integers(2**62))
            with seeded(seed, self._device), _training(tables, embeddings, self.recipe, early):
                total += count * self.optimiser.step(
                    self._share_of_loss(batch, count), self._pace()
                )
            targets += count
            bar.update()
        self.model.eval()
        return total / targets

    def _share_of_loss(self, batch: Shard, count: float) -> Callable[[], Tensor]:
        """This process's part of the batch's mean loss."""
        rank, size = distributed.world()
        share = batch[rank::size]
        return lambda: self.objective.loss(share) / count if share else torch.zeros(())

    @property
    def _device(self) -> torch.device | None:
        return self._weights[0].device if self._weights else None

    @torch.no_grad()
    def _judged(self) -> Tensor:
        with seeded(self.run.seed, self._device):  # a quantum device draws shots
            return self.objective.judge()

    def _keep_if_best(self, loss: float) -> None:
        if loss < self._best_loss:
            self._best_loss = loss
            _copy(self._weights, self._best)

    def _setbacks(self) -> list[bool]:
        """For each epoch, whether its held-out loss was no better than an earlier one.

        Early on, that counts only if the model does better on what it trains on. Otherwise it may
        be on the plateau that a task with no simple clue starts with.
        """
        best, setbacks = math.inf, []
        for record in self.history:
            loss = record.get("validation_loss", record["loss"])
            early = record["epoch"] * self.steps < PLATEAU_STEPS
            on_plateau = self.held_out and early and record["loss"] > GENERALISATION_GAP * loss
            setbacks.append(loss >= best and not on_plateau)
            best = min(best, loss)
        return setbacks

    def _out_of_patience(self) -> bool:
        if self.patience is None and (self.recipe.anneal or not self.held_out):
            return False
        patience = self.patience or PATIENCE
        return sum(self._setbacks()[-patience:]) == patience

    def _pace(self) -> float:
        """The size of this step, as a share of the largest."""
        if self.recipe.linear:
            taken = len(self.history) * self.steps + min(self._step, self.steps) - 1
            remaining = 1 - taken / (self.recipe.epochs * self.steps)
            return min(1.0, (taken + 1) / (self.recipe.warm_up + 1)) * remaining
        if self.held_out and not self.recipe.anneal:
            return 0.5 ** sum(self._setbacks())
        remaining = 1 - len(self.history) / self.recipe.epochs
        return min(1.0, 2 * remaining)

    def _resume(self) -> None:
        checkpoint = self.run.checkpoint
        if checkpoint and (progress := checkpoint.data.get("progress")):
            self.history += progress["history"]
            self.run.random.bit_generator.state = progress["random"]
            self._best_loss = progress["best"]
            checkpoint.restore(self._tensors())

    def _tensors(self) -> dict[str, Tensor]:
        tensors = [*self._weights, *self._best, *self.optimiser.state()]
        return {str(i): tensor for i, tensor in enumerate(tensors)}

    def _progress_bar(self) -> tqdm:
        watched = sys.stderr.isatty() or "ipykernel" in sys.modules
        shown = distributed.world()[0] == 0 and (watched if self.verbose is None else self.verbose)
        return tqdm(
            desc="training",
            total=self.recipe.epochs * self.steps,
            initial=len(self.history) * self.steps,
            disable=not shown,
            delay=0 if self.verbose else 1,
        )


@torch.no_grad()
def _copy(sources: Iterable[Tensor], targets: Iterable[Tensor]) -> None:
    for source, target in zip(sources, targets, strict=True):
        target.copy_(source)


@contextmanager
def _training(
    tables: list[Table], embeddings: list[Embedding], recipe: Recipe, early: bool
) -> Iterator[None]:
    """Gradients by row, noise and dropout, for one step. Outside it, a functor is exact."""
    try:
        for table in tables:
            table.sparse, table.still = True, table.late and early
            table.noise = (recipe.noise, noise.draw()) if recipe.noise else None
        for embedding in embeddings:
            embedding.dropout = recipe.dropout
        with torch.enable_grad():
            yield
    finally:
        for table in tables:
            table.sparse, table.still, table.noise = False, False, None
        for embedding in embeddings:
            embedding.dropout = 0.0
