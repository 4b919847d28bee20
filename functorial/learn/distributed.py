"""Data-parallel training under ``torchrun``.

Every process holds the whole model and sees the same batches. Each takes a share of a batch and
the gradients are summed, so all take the step that one process would have taken.
"""

import atexit
import os
from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeVar

import torch
import torch.distributed as dist
from torch import Tensor

from functorial.errors import FunctorialError
from functorial.syntax import Grammar, Parse
from functorial.syntax.adapters import as_grammar, parse_rows
from functorial.syntax.grammar import check_rows

T = TypeVar("T")


def world() -> tuple[int, int]:
    """This process's rank and the number of processes, joining ``torchrun``'s group if need be."""
    if not dist.is_available():
        return 0, 1
    if not dist.is_initialized() and int(os.environ.get("WORLD_SIZE", 1)) > 1:
        if torch.cuda.is_available():
            torch.cuda.set_device(int(os.environ.get("LOCAL_RANK", 0)) % torch.cuda.device_count())
        dist.init_process_group("cpu:gloo,cuda:nccl" if torch.cuda.is_available() else "gloo")
        atexit.register(lambda: dist.is_initialized() and dist.destroy_process_group())
    return (dist.get_rank(), dist.get_world_size()) if dist.is_initialized() else (0, 1)


def gather(value: T) -> list[T]:
    """Every process's value, in the order of their ranks."""
    values = [value] * world()[1]
    if len(values) > 1:
        dist.all_gather_object(values, value)
    return values


def sharded(work: Callable[[Sequence[Any], int], list[T]], rows: Sequence[Any]) -> list[T]:
    """``work(rows, 0)``, with each process doing a stretch, of which it is told the first row."""
    rank, size = world()
    first, last = len(rows) * rank // size, len(rows) * (rank + 1) // size
    try:
        outcome: Any = work(rows[first:last], first)
    except FunctorialError as error:  # for all to raise, or the others would wait for ever
        outcome = error
    results = []
    for part in gather(outcome):
        if isinstance(part, FunctorialError):
            raise part
        results += part
    return results


def parse_all(grammar: Grammar | str, texts: Iterable[object]) -> list[Parse]:
    """One parse for each text, on every process, each having parsed a share of them."""
    grammar = as_grammar(grammar)
    return sharded(lambda part, first: parse_rows(grammar, part, first=first), check_rows(texts))


def synchronise(tensors: Sequence[Tensor]) -> None:
    """Give every process the first one's values."""
    for tensor in tensors if world()[1] > 1 else ():
        dist.broadcast(tensor.detach(), src=0)


def total(grads: Sequence[Tensor | None], parameters: Sequence[Tensor]) -> list[Tensor | None]:
    """The sums of all processes' gradients. A sparse one travels as its rows."""
    if world()[1] == 1:
        return list(grads)
    shared = gather(
        [grad.cpu() if grad is not None and grad.is_sparse else grad is not None for grad in grads]
    )
    sums: list[Tensor | None] = []
    dense = []
    for grad, parameter, *theirs in zip(grads, parameters, *shared, strict=True):
        if any(other is True for other in theirs):
            dense.append(
                torch.zeros_like(parameter) if grad is None else grad.to_dense().contiguous()
            )
            sums.append(dense[-1])
        else:
            rows = [other for other in theirs if other is not False]
            sums.append(sum(rows[1:], rows[0]).to(parameter.device) if rows else None)
    for work in [dist.all_reduce(grad, async_op=True) for grad in dense]:
        work.wait()
    return sums
