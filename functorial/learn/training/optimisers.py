"""Optimisers whose step touches only the rows that its batch read."""

import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple, Protocol

import torch
from torch import Tensor, nn

from functorial.core import Arrows
from functorial.core.embedding import Embedding
from functorial.core.precision import halved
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
    by_row: bool = False
    """Whether it is a block of a `Table`."""


class Optimiser(Protocol):
    """What the loop needs of one."""

    rules: dict[Tensor, Rule]

    def state(self) -> list[Tensor]:
        """What a checkpoint must keep."""

    def step(self, objective: Callable[[], Tensor], pace: float = 1.0) -> float:
        """Take one step down the objective, ``pace`` times the usual size; return its value."""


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
    rule = rule._replace(by_row=isinstance(module, Table))
    yield from ((p, rule) for p in module.parameters(recurse=False) if p.requires_grad)
    for child in module.children():
        yield from rules(child, least_rate, rule.rate)


class Adam:
    """Adam, with each row of a table on its own clock, and penalties on the rows that it moves.

    The other parameters move as one flat vector for each rule, which saves many small operations.
    """

    BETAS, EPSILON = (0.9, 0.999), 1e-8

    def __init__(self, rules: dict[Tensor, Rule]) -> None:
        self.rules = rules
        groups: dict[Any, list[Tensor]] = {}
        for parameter, rule in rules.items():
            key = id(parameter) if rule.by_row else (rule, parameter.dtype)
            groups.setdefault(key, []).append(parameter)
        self._groups = []
        for group in groups.values():
            weights = group[0].detach() if rules[group[0]].by_row else _flat(group)
            age = weights.new_zeros(*weights.shape[:-1], 1)
            self._groups.append(
                (group, [torch.zeros_like(weights), torch.zeros_like(weights), age])
            )

    def state(self) -> list[Tensor]:
        return [tensor for _, moments in self._groups for tensor in moments]

    def step(self, objective: Callable[[], Tensor], pace: float = 1.0) -> float:
        loss, parameters = objective(), list(self.rules)
        value = summed(loss)
        found: Sequence[Tensor | None] = [None] * len(parameters)
        if loss.requires_grad:
            found = torch.autograd.grad(loss, parameters, allow_unused=True)
        with torch.no_grad():
            self._update(dict(zip(parameters, total(found, parameters), strict=True)), pace)
        return value

    def _update(self, grads: dict[Tensor, Tensor | None], pace: float) -> None:
        for group, moments in self._groups:
            if not self.rules[group[0]].by_row:
                self._update_together(group, [grads[p] for p in group], pace, moments)
            elif (grad := grads[group[0]]) is not None:
                self._update_rows(group[0], grad, pace, moments)

    def _update_together(
        self, group: list[Tensor], grads: list[Tensor | None], pace: float, moments: list[Tensor]
    ) -> None:
        pairs = zip(group, grads, strict=True)
        grad = _flat([torch.zeros_like(p) if own is None else own.to_dense() for p, own in pairs])
        weights, targets = _flat(group), list(map(real, group))
        self._move(grad, self.rules[group[0]], pace, weights, *moments)
        for target, moved in zip(targets, weights.split([t.numel() for t in targets]), strict=True):
            target.copy_(moved.view_as(target))

    def _update_rows(self, table: Tensor, grad: Tensor, pace: float, moments: list[Tensor]) -> None:
        rule, whole = self.rules[table], [table, *moments]
        if not grad.is_sparse:  # as from a regulariser that reads the whole table
            return self._move(grad, rule, pace, *whole)
        rows, places = grad._indices()[0].unique(return_inverse=True)
        taken = [tensor.index_select(0, rows) for tensor in whole]
        self._move(
            torch.zeros_like(taken[0]).index_add_(0, places, grad._values()), rule, pace, *taken
        )
        for tensor, moved in zip(whole, taken, strict=True):
            tensor.index_copy_(0, rows, moved)

    def _move(self, grad: Tensor, rule: Rule, pace: float, *state: Tensor) -> None:
        weights, mean, square, age = state
        grad = _penalised(grad, weights, rule)
        first, second = self.BETAS
        age += 1
        mean.lerp_(grad, 1 - first)
        square.mul_(second).addcmul_(grad, grad, value=1 - second)
        size = square.div(1 - second**age).sqrt_().add_(self.EPSILON)
        size *= (1 - first**age) * (1 + age / rule.settling).sqrt()
        weights.addcdiv_(mean, size, value=-pace * rule.rate)


class Muon(Adam):
    """Moves each matrix along the orthogonal matrix nearest to its momentum, so that rare
    directions learn as fast as common ones (Jordan et al., 2024). The rest moves by Adam."""

    MOMENTUM, DECAY = 0.95, 0.05

    def __init__(self, rules: dict[Tensor, Rule]) -> None:
        matrices = [p for p, rule in rules.items() if p.ndim == 2 and not rule.by_row]
        self._momenta = {matrix: torch.zeros_like(matrix) for matrix in matrices}
        super().__init__({p: rule for p, rule in rules.items() if p not in self._momenta})
        self.rules = rules

    def state(self) -> list[Tensor]:
        return [*super().state(), *self._momenta.values()]

    def _update(self, grads: dict[Tensor, Tensor | None], pace: float) -> None:
        super()._update(grads, pace)
        for matrix, momentum in self._momenta.items():
            if (grad := grads[matrix]) is not None:
                rate, grad = self.rules[matrix].rate, _penalised(grad, matrix, self.rules[matrix])
                momentum.lerp_(grad, 1 - self.MOMENTUM)
                direction = _orthogonal(grad.lerp(momentum, self.MOMENTUM))
                size = 0.2 * max(matrix.shape) ** 0.5  # with which entries move as far as Adam's
                matrix.mul_(1 - pace * rate * self.DECAY).add_(direction, alpha=-pace * rate * size)


def _penalised(grad: Tensor, weights: Tensor, rule: Rule) -> Tensor:
    """A gradient, which must be finite, plus that of the rule's penalties."""
    finite(grad.sum(), "a gradient")
    if rule.l1:
        grad = grad.add(weights.sign(), alpha=rule.l1)
    if rule.l2:
        grad = grad.add(weights, alpha=2 * rule.l2)
    return grad


def _orthogonal(matrix: Tensor) -> Tensor:
    """The matrix with all singular values near 1, by the Newton-Schulz iteration."""
    if len(matrix) > matrix.shape[1]:
        return _orthogonal(matrix.T).T
    linear, cubic, quintic = 3.4445, -4.7750, 2.0315
    matrix = matrix / matrix.norm().clamp(min=1e-12)
    with halved(matrix.device):
        for _ in range(5):
            gram = matrix @ matrix.T
            factor = gram.addmm(gram, gram, beta=cubic, alpha=quintic)
            matrix = matrix.addmm(factor, matrix, beta=linear)
    return matrix


def real(tensor: Tensor) -> Tensor:
    return torch.view_as_real(tensor) if tensor.is_complex() else tensor


def _flat(tensors: Sequence[Tensor]) -> Tensor:
    return torch.cat([real(tensor.detach().resolve_conj()).reshape(-1) for tensor in tensors])
