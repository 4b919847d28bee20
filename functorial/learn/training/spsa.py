"""Simultaneous perturbation stochastic approximation: training without gradients."""

from collections import defaultdict
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from itertools import chain

import numpy as np
import torch
from torch import Tensor, nn

from functorial.core.plan import Ints
from functorial.core.table import Table
from functorial.errors import FunctorialError
from functorial.learn.distributed import gather
from functorial.learn.training.optimisers import Rule, summed
from functorial.saved import saved

SETBACK = 0.2  # a rise in the mean loss, as a share of the first loss
MOST_SETBACKS = 2  # since noise alone can cause them
REMEMBERED = 10  # about how many steps that mean is over


@saved("SPSA")
@dataclass(frozen=True)
class SPSA:
    """Spall's gains: step k is ``a / (k + A)^0.602`` long, and probes ``c / k^0.101`` either way.

    ``A`` is by default a tenth of the number of steps. No step goes further than was probed,
    since the loss of a post-selected circuit can be arbitrarily steep. Where it is, the steps
    wander, so they are halved, up to twice, when the loss climbs far above its lowest.
    """

    a: float = 2.0
    c: float = 0.1
    A: float | None = None

    def __post_init__(self) -> None:
        if not (self.a > 0 and self.c > 0 and (self.A or 0) >= 0):
            raise FunctorialError(f"the gains of {self} must be positive")


class SPSAOptimiser:
    """Estimates the gradient from two losses, with every weight nudged one way or the other."""

    def __init__(
        self, rules: dict[Tensor, Rule], gains: SPSA, steps: int, model: nn.Module
    ) -> None:
        self.rules, self.gains = rules, gains
        self.stability = steps / 10 if gains.A is None else gains.A
        self.tables = [module for module in model.modules() if isinstance(module, Table)]
        self.taken = torch.zeros((), dtype=torch.int64)
        self.progress = torch.zeros(4, dtype=torch.float64, device="cpu")
        """The first loss, the recent mean, its lowest since the last setback, and the setbacks."""

    def state(self) -> list[Tensor]:
        return [self.taken, self.progress]

    @torch.no_grad()
    def step(self, objective: Callable[[], Tensor], pace: float = 1.0) -> float:
        """Take a step and return the loss. The gains set its size, so ``pace`` is not used."""
        self.taken += 1
        a = self.gains.a / (int(self.taken) + self.stability) ** 0.602
        c = self.gains.c / int(self.taken) ** 0.101
        start = {parameter: parameter.clone() for parameter in self.rules}
        signs = {p: torch.randint(2, p.shape).to(p.device) * 2 - 1 for p in self.rules}
        read: dict[nn.Module, list[Ints]] = defaultdict(list)
        losses = []
        with ExitStack() as hooks:
            for table in self.tables:
                hook = table.register_forward_pre_hook(lambda t, rows: read[t].extend(rows))
                hooks.enter_context(hook)
            for nudge in c, -c:
                for parameter, sign in signs.items():
                    parameter.copy_(start[parameter] + nudge * sign)
                losses.append(summed(objective()))
        slope = np.clip((losses[0] - losses[1]) / (2 * c), -c / a, c / a).item()
        used, length = self._used(read), a / 2 ** self._setbacks(sum(losses) / 2)
        for parameter, rule in self.rules.items():
            weights = start[parameter]
            grad = slope * signs[parameter] + rule.l1 * weights.sgn() + 2 * rule.l2 * weights
            parameter.copy_(weights - length * grad * used.get(parameter, 1))
        return sum(losses) / 2

    def _setbacks(self, loss: float) -> float:
        """Note a step's loss, and return how many setbacks there have been."""
        first, mean, lowest, setbacks = self.progress.tolist()
        if self.taken == 1:
            first = mean = lowest = loss
        mean += (loss - mean) / REMEMBERED
        if mean > lowest + SETBACK * abs(first) and setbacks < MOST_SETBACKS:
            lowest, setbacks = mean, setbacks + 1
        self.progress.copy_(self.progress.new_tensor([first, mean, min(lowest, mean), setbacks]))
        return setbacks

    def _used(self, read: dict[nn.Module, list[Ints]]) -> dict[Tensor, Tensor]:
        """Which rows of each table the losses depended on; the others' estimates are only noise."""
        used: dict[Tensor, Tensor] = {}
        for table in self.tables:
            mask = np.zeros((table.rows + 1, 1), bool)  # the last stands for the missing rows
            for rows in chain(*gather(read[table])):
                mask[rows] = True
            for block in table.parameters():
                used[block] = torch.as_tensor(mask[: len(block)]).to(block)
                mask = mask[len(block) :]
        return used
