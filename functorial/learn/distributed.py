"""Data-parallel training under ``torchrun``.

Every process holds the whole model and sees the same batches. Each takes a share of a batch and
the gradients are summed, so all take the step that one process would have taken.
"""

import atexit
import os
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import TypeVar

import torch
import torch.distributed as dist
from torch import Tensor

from functorial.errors import FunctorialError, renumbered
from functorial.syntax import Grammar, Parse
from functorial.syntax.adapters import as_grammar, parse_rows
from functorial.syntax.grammar import check_rows

Row = TypeVar("Row")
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


def sharded(work: Callable[[Sequence[Row]], Sequence[T]], rows: Sequence[Row]) -> list[T]:
    """``work(rows)``, with each process doing a stretch of them."""
    rank, size = world()
    first, last = len(rows) * rank // size, len(rows) * (rank + 1) // size
    outcome: Sequence[T] | FunctorialError
    try:
        with renumbered(range(first, last)):
            outcome = work(rows[first:last])
    except FunctorialError as error:  # for all to raise, or the others would wait for ever
        outcome = error
    results: list[T] = []
    for part in gather(outcome):
        if isinstance(part, FunctorialError):
            raise part
        results += part
    return results


def parse_all(grammar: Grammar | str, texts: Iterable[object]) -> list[Parse]:
    """One parse for each text, on every process, each having parsed a share of them."""
    return sharded(partial(parse_rows, as_grammar(grammar)), check_rows(texts))


def synchronise(tensors: Sequence[Tensor]) -> None:
    """Give every process the first one's values."""
    if world()[1] > 1:
        for tensor in tensors:
            dist.broadcast(tensor.detach(), src=0)


def total(grads: Sequence[Tensor | None], parameters: Sequence[Tensor]) -> list[Tensor | None]:
    """The sums of all processes' gradients. A sparse one travels as its rows."""
    if world()[1] == 1:
        return list(grads)
    sent = [grad.cpu() if grad is not None and grad.is_sparse else None for grad in grads]
    is_dense = [grad is not None and not grad.is_sparse for grad in grads]
    sent_by, is_dense_in = zip(*gather((sent, is_dense)), strict=True)
    sums: list[Tensor | None] = []
    reductions = []
    for i, (grad, parameter) in enumerate(zip(grads, parameters, strict=True)):
        if any(theirs[i] for theirs in is_dense_in):
            dense = torch.zeros_like(parameter) if grad is None else grad.to_dense().contiguous()
            reductions.append(dist.all_reduce(dense, async_op=True))
            sums.append(dense)
        else:
            rows = [theirs[i] for theirs in sent_by if theirs[i] is not None]
            sums.append(sum(rows[1:], rows[0]).to(parameter.device) if rows else None)
    for reduction in reductions:
        reduction.wait()
    return sums
