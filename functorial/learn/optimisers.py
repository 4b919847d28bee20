"""Optimisers whose step touches only the rows that its batch read."""

import math
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn

from functorial.core import Arrows
from functorial.core.embedding import Embedding
from functorial.core.table import Table
from functorial.learn.distributed import gather, total

DEFAULT_RATE = 1e-3  # for a module that states no `learning_rate`, nor has a parent that does


class NotFinite(ArithmeticError):
    """A loss or a gradient was NaN or infinite."""


def finite(value: Tensor | float, name: str) -> float:
    if not math.isfinite(number := float(value)):
        raise NotFinite(f"{name} became {number}")
    return number


def summed(loss: Tensor) -> float:
    """A loss, summed over the processes that each found a part of it."""
    return finite(sum(gather(loss.item())), "the loss")


class Rule(NamedTuple):
    """How one parameter moves."""

    rate: float
    settling: float = math.inf
    """After this many updates, a row's steps shrink as the square root of their number."""
    l1: float = 0.0
    l2: float = 0.0


def rules(
    module: nn.Module, least_rate: float | None = None, inherited: float = DEFAULT_RATE
) -> Iterator[tuple[Tensor, Rule]]:
    """Each trainable parameter, with the learning rate of the nearest module that states one.

    With ``least_rate``, the words' weights move at least that fast, and never settle.
    """
    rule = Rule(getattr(module, "learning_rate", inherited))
    if least_rate and isinstance(module, Table | Embedding | Arrows):
        rule = Rule(max(least_rate, rule.rate))
    elif isinstance(module, Table):
        rule = Rule(rule.rate, module.settling)
    yield from ((p, rule) for p in module.parameters(recurse=False) if p.requires_grad)
    for child in module.children():
        yield from rules(child, least_rate, rule.rate)


class Adam:
    """Adam, with each row on its own clock, and penalties on the rows that it moves."""

    BETAS, EPSILON = (0.9, 0.999), 1e-8

    def __init__(self, rules: dict[Tensor, Rule]) -> None:
        self.rules = rules
        self.moments = {}
        for parameter in rules:
            weights = torch.atleast_1d(real(parameter.detach()))
            age = weights.new_zeros((len(weights), 1) if weights.dim() == 2 else ())
            self.moments[parameter] = torch.zeros_like(weights), torch.zeros_like(weights), age

    def state(self) -> list[Tensor]:
        return [tensor for moments in self.moments.values() for tensor in moments]

    def step(self, objective: Callable[[], Tensor], pace: float = 1.0) -> float:
        """Take one step down the objective, ``pace`` times the usual size; return its value."""
        loss, parameters = objective(), list(self.rules)
        value = summed(loss)
        grads: Sequence[Tensor | None] = [None] * len(parameters)
        if loss.requires_grad:
            grads = torch.autograd.grad(loss, parameters, allow_unused=True)
        with torch.no_grad():
            for parameter, grad in zip(parameters, total(grads, parameters), strict=True):
                if grad is not None:
                    self._update(parameter, grad, pace)
        return value

    def _update(self, parameter: Tensor, grad: Tensor, pace: float) -> None:
        weights, rule = torch.atleast_1d(real(parameter)), self.rules[parameter]
        whole = [weights, *self.moments[parameter]]
        if not grad.is_sparse:
            return self._move(real(grad.resolve_conj()), rule, pace, *whole)
        rows, places = grad._indices()[0].unique(return_inverse=True)
        taken = [tensor.index_select(0, rows) for tensor in whole]
        summed = torch.zeros_like(taken[0]).index_add_(0, places, grad._values())
        self._move(summed, rule, pace, *taken)
        for tensor, moved in zip(whole, taken, strict=True):
            tensor.index_copy_(0, rows, moved)

    def _move(self, grad: Tensor, rule: Rule, pace: float, *state: Tensor) -> None:
        weights, mean, square, age = state
        finite(grad.sum(), "a gradient")
        if rule.l1:
            grad = grad.add(weights.sign(), alpha=rule.l1)
        if rule.l2:
            grad = grad.add(weights, alpha=2 * rule.l2)
        first, second = self.BETAS
        age += 1
        mean.lerp_(grad, 1 - first)
        square.mul_(second).addcmul_(grad, grad, value=1 - second)
        size = square.div(1 - second**age).sqrt_().add_(self.EPSILON)
        size *= (1 - first**age) * (1 + age / rule.settling).sqrt()
        weights.addcdiv_(mean, size, value=-pace * rule.rate)


def real(tensor: Tensor) -> Tensor:
    return torch.view_as_real(tensor) if tensor.is_complex() else tensor
