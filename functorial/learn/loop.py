"""The one training loop."""

import math
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from operator import itemgetter
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from tqdm import tqdm

from functorial.core import noise
from functorial.core.embedding import Embedding
from functorial.core.table import Table
from functorial.errors import FunctorialError
from functorial.learn import distributed
from functorial.learn.checkpoint import Checkpoint
from functorial.learn.history import History
from functorial.learn.optimisers import Adam, NotFinite, finite
from functorial.learn.spsa import Perturber

Batch = Sequence[Any]
PLATEAU = 1000  # steps


@dataclass
class Loop:
    """Trains a model, and ends on the weights of its best epoch."""

    model: nn.Module
    batches: Callable[[np.random.Generator], Iterable[Batch]]
    """The shuffled batches of one epoch."""
    steps: int
    """About how many there are."""
    loss: Callable[[Batch], Tensor]
    """The summed loss of some examples."""
    weight: Callable[[Batch], float]
    """What that sum is divided by."""
    judge: Callable[[], Tensor] | None
    """The mean loss of the held-out examples, if there are any."""
    optimiser: Adam | Perturber
    epochs: int
    patience: int
    """How many epochs in a row may fail to lower the held-out loss. Each halves the steps."""
    anneal: bool
    """Whether, even with held-out examples, every epoch runs and steps shrink by the clock."""
    noise: float
    dropout: float
    random: np.random.Generator
    verbose: bool | None
    after_epoch: Callable[[dict[str, float]], bool]
    """Takes the epoch's record, and says whether to stop."""
    checkpoint: Checkpoint | None
    history: History = field(default_factory=History)

    def run(self) -> None:
        distributed.synchronise(list(self.optimiser.rules))
        self._kept = [parameter.detach().clone() for parameter in self.optimiser.rules]
        if self.checkpoint and (progress := self.checkpoint.data.get("progress")):
            self.history += progress["history"]
            self.random.bit_generator.state = progress["random"]
            self.checkpoint.restore(self._tensors())
        watched = sys.stderr.isatty() or "ipykernel" in sys.modules
        quiet = distributed.world()[0] > 0 or not (
            watched if self.verbose is None else self.verbose
        )
        total, done = self.epochs * self.steps, len(self.history) * self.steps
        try:
            with tqdm(
                desc="training", total=total, initial=done, disable=quiet, delay=not self.verbose
            ) as bar:
                while len(self.history) < self.epochs and self._failures() < self.patience:
                    if self._epoch(bar):
                        break
        except NotFinite as error:
            self._copy(self._kept, self.optimiser.rules)
            raise FunctorialError(
                f"{error} in epoch {len(self.history) + 1}, at step {self._step}. The model keeps "
                "its last good weights; check the data, or lower the learning rate"
            ) from None
        finally:
            self.model.eval()
        if self.judge:
            self._copy(self._kept, self.optimiser.rules)
        if self.checkpoint:
            self.checkpoint.remove()

    def _epoch(self, bar: Any) -> bool:
        before = [] if self.judge else [p.detach().clone() for p in self.optimiser.rules]
        self.model.train()
        total = weights = 0.0
        pace, modules = self._pace(), list(self.model.modules())
        tables = [module for module in modules if isinstance(module, Table)]
        embeddings = [module for module in modules if isinstance(module, Embedding)]
        for step, batch in enumerate(self.batches(self.random), start=1):
            self._step, weight = step, self.weight(batch)
            torch.default_generator.manual_seed(int(self.random.integers(2**62)))
            with _training(tables, embeddings, self.noise, self.dropout):
                total += weight * self.optimiser.step(self._objective(batch, weight), pace)
            weights += weight
            bar.update()
        self.model.eval()
        record = {"epoch": len(self.history) + 1, "loss": total / weights}
        if self.judge:
            with torch.no_grad():
                record["validation_loss"] = finite(self.judge(), "the held-out loss")
        self.history.append(record)
        bar.set_postfix(record, refresh=False)
        if not self.judge:  # the last weights that an epoch has shown to be sound
            self._kept = before
        elif record is min(self.history, key=itemgetter("validation_loss")):
            self._copy(self.optimiser.rules, self._kept)
        if self.checkpoint:
            progress = {"history": self.history, "random": self.random.bit_generator.state}
            self.checkpoint.offer(progress, self._tensors())
        return any(distributed.gather(self.after_epoch(record)))

    def _objective(self, batch: Batch, weight: float) -> Callable[[], Tensor]:
        """This process's part of the batch's mean loss."""
        rank, size = distributed.world()
        share = batch[rank::size]
        return lambda: self.loss(share) / weight if share else torch.zeros(())

    def _setbacks(self) -> list[bool]:
        """For each epoch, whether its held-out loss was no better than an earlier one.

        Early on, that counts only if the model does better on what it trains on. Otherwise it may
        be on the plateau that a task with no simple clue starts with.
        """
        best, setbacks = math.inf, []
        for record in self.history if self.judge and not self.anneal else ():
            loss = record["validation_loss"]
            waiting = record["epoch"] * self.steps < PLATEAU and record["loss"] > 0.97 * loss
            setbacks.append(loss >= best and not waiting)
            best = min(best, loss)
        return setbacks

    def _failures(self) -> int:
        """How many epochs have passed since the best."""
        return [*reversed(self._setbacks()), False].index(False)

    def _pace(self) -> float:
        if self.judge and not self.anneal:
            return 0.5 ** sum(self._setbacks())
        # Slow down over the second half.
        return min(1.0, 2 * (self.epochs - len(self.history)) / self.epochs)

    def _tensors(self) -> dict[str, Tensor]:
        tensors = [*self.optimiser.rules, *self._kept, *self.optimiser.state()]
        return {str(i): tensor for i, tensor in enumerate(tensors)}

    @staticmethod
    @torch.no_grad()
    def _copy(sources: Iterable[Tensor], targets: Iterable[Tensor]) -> None:
        for source, target in zip(sources, targets, strict=True):
            target.copy_(source)


@contextmanager
def _training(
    tables: list[Table], embeddings: list[Embedding], size: float, dropout: float
) -> Iterator[None]:
    """Sparse gradients, noise and dropout, for one step. Outside it, a functor is exact."""
    try:
        for table in tables:
            table.sparse, table.noise = True, (size, noise.draw()) if size else None
        for embedding in embeddings:
            embedding.dropout = dropout
        yield
    finally:
        for table in tables:
            table.sparse, table.noise = False, None
        for embedding in embeddings:
            embedding.dropout = 0.0
