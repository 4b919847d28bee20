"""The one training loop."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from tqdm.auto import tqdm

from functorial.core.table import Table
from functorial.errors import FunctorialError
from functorial.learn.optimisers import Adam, NotFinite, finite
from functorial.learn.spsa import Perturber

Loss = Callable[[Sequence[Any]], tuple[Tensor, float]]
"""From a batch of examples to the sum of their losses, and the weight that it is a sum over."""


@dataclass
class Loop:
    """Trains a model in shuffled batches, and ends on the weights of its best epoch."""

    model: nn.Module
    loss: Loss
    judge: Callable[[Sequence[Any]], Tensor]
    """From the held-out examples to their mean loss."""
    optimiser: Adam | Perturber
    batch_size: int
    epochs: int
    patience: int
    """How many epochs may fail to lower the held-out loss, each halving the step size."""
    noise: float
    random: np.random.Generator
    verbose: bool | None
    history: list[dict[str, float]] = field(default_factory=list)

    def run(self, examples: Sequence[Any], held_out: Sequence[Any]) -> None:
        steps = math.ceil(len(examples) / self.batch_size)
        kept, best, failures, pace = self._weights(), math.inf, 0, 1.0
        quiet = None if self.verbose is None else not self.verbose
        delay = 0 if self.verbose else 1
        bar = tqdm(total=self.epochs * steps, desc="training", disable=quiet, delay=delay)
        try:
            for epoch in range(1, self.epochs + 1):
                before = None if held_out else self._weights()
                if not held_out:  # nothing says when to slow down, so do it over the second half
                    pace = min(1.0, 2 * (self.epochs + 1 - epoch) / self.epochs)
                record = {"epoch": epoch, "loss": self._epoch(examples, steps, pace, bar)}
                if held_out:
                    self.model.eval()
                    with torch.no_grad():
                        record["validation_loss"] = finite(
                            self.judge(held_out), "the held-out loss"
                        )
                self.history.append(record)
                bar.set_postfix(record, refresh=False)
                if before is not None:
                    kept = before  # the last weights that an epoch has shown to be sound
                elif record["validation_loss"] < best:
                    kept, best, failures = self._weights(), record["validation_loss"], 0
                elif (failures := failures + 1) >= self.patience:
                    break
                else:
                    pace /= 2
        except NotFinite as error:
            self._restore(kept)
            raise FunctorialError(
                f"{error} in epoch {len(self.history) + 1}, at step {self._step} of {steps}. The "
                "model keeps its last good weights; check the data, or lower the learning rate"
            ) from None
        finally:
            bar.close()
            self.model.eval()
        if held_out:
            self._restore(kept)

    def _epoch(self, examples: Sequence[Any], steps: int, pace: float, bar: Any) -> float:
        self.model.train()
        order, losses = self.random.permutation(len(examples)), []
        with _training(self.model, self.noise):
            for self._step, rows in enumerate(np.array_split(order, steps), start=1):
                batch = [examples[row] for row in rows.tolist()]
                losses.append((self.optimiser.step(self._objective(batch), pace), len(batch)))
                bar.update()
        return sum(loss * count for loss, count in losses) / len(examples)

    def _objective(self, batch: Sequence[Any]) -> Callable[[], Tensor]:
        def mean_loss() -> Tensor:
            total, weight = self.loss(batch)
            return total / (weight or 1)

        return mean_loss

    def _weights(self) -> list[Tensor]:
        return [parameter.detach().clone() for parameter in self.optimiser.rules]

    @torch.no_grad()
    def _restore(self, weights: list[Tensor]) -> None:
        for parameter, kept in zip(self.optimiser.rules, weights, strict=True):
            parameter.copy_(kept)


def batches(rows: Sequence[Any], size: int) -> Iterator[Sequence[Any]]:
    return (rows[first : first + size] for first in range(0, len(rows), size))


@contextmanager
def _training(model: nn.Module, noise: float) -> Iterator[None]:
    """Give the model's tables sparse gradients and noise, for a while."""
    tables = [module for module in model.modules() if isinstance(module, Table)]
    try:
        for table in tables:
            table.sparse, table.noise = True, noise
        yield
    finally:
        for table in tables:
            table.sparse, table.noise = False, 0.0
