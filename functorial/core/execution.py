"""Running a program, as one differentiable operation.

Values shrink or grow exponentially with a sentence's length, so each tensor is kept near 1 and
carries a power of two beside it. Taking out a power of two is exact, and it is locally constant,
so it has no derivative.
"""

from types import ModuleType
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.autograd.function import once_differentiable

from functorial.core import compiled, ragged, vectorised
from functorial.core.plan import Ints
from functorial.core.program import Program

BLAS_WINS = 200_000  # multiplications in an average step
_COMPILED_TYPES = torch.float32, torch.float64, torch.complex64, torch.complex128


def choose_executor(inputs: Tensor, multiplications_a_step: float) -> ModuleType:
    small = multiplications_a_step < BLAS_WINS
    return compiled if small and inputs.is_cpu and inputs.dtype in _COMPILED_TYPES else vectorised


def execute(
    program: Program, inputs: Tensor, starts: Ints, executor: ModuleType
) -> tuple[Tensor, Ints]:
    """The program's results end to end, and for each the power of two to multiply it by.

    ``inputs`` is flat, and holds each input tensor at its place in ``starts``.
    """
    made = program.sizes[program.inputs :]
    starts = np.concatenate([starts, len(inputs) + ragged.starts(made)])
    values, exponents = _Execute.apply(inputs, program, starts, executor)
    return values, exponents[program.results]


class _Execute(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, inputs: Tensor, program: Program, starts: Ints, executor: ModuleType
    ) -> tuple[Tensor, Ints]:
        made = int(starts[-1] + program.sizes[-1]) - len(inputs)
        memory = torch.cat([inputs, inputs.new_zeros(made)])
        shifts, exponents = executor.forward(program, starts, memory)
        results = ragged.ranges(starts[program.results], program.sizes[program.results])
        picked = torch.as_tensor(results, device=memory.device)
        ctx.save_for_backward(memory, picked)
        ctx.job = program, starts, executor, shifts, len(inputs)
        return memory[picked], exponents

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, grad: Tensor, _: None) -> tuple[Tensor, None, None, None]:
        memory, picked = ctx.saved_tensors
        program, starts, executor, shifts, inputs = ctx.job
        # Torch's gradients are the conjugates of the plain derivatives that the executors carry.
        grads = torch.zeros_like(memory).index_add_(0, picked, grad.conj_physical())
        executor.backward(program, starts, memory, shifts, grads)
        return grads[:inputs].conj_physical(), None, None, None
