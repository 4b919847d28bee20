"""Quantum self-attention: scores from measuring queries and keys after a trainable circuit.

A vector x is encoded in the amplitudes of n qubits, a circuit U is applied, and Z is measured.
The expectation is exactly xᵀMx / xᵀx with M = Re(U†ZU). So a step builds one small matrix for
each measured qubit, and simulates nothing for each token.
"""

from collections.abc import Callable
from functools import lru_cache
from itertools import pairwise
from math import tau
from typing import Protocol

import numpy as np
import pennylane as qml
import torch
from torch import Tensor, nn

from functorial.core.attention import SelfAttention
from functorial.errors import FunctorialError, check_choice, check_count
from functorial.quantum.gates import Angles, Reals, Wires, trace
from functorial.quantum.hardware import Hardware
from functorial.quantum.simulation import Stages, simulate

Circuit = Callable[[Angles, Wires], object]
MAX_QUBITS = 10
SCORES = "gaussian", "product"


def staircase(angles: Angles, wires: Wires) -> None:
    """The published circuit: RX, RY and a CNOT on each pair of neighbours, from the top."""
    for upper, lower in pairwise(wires):
        qml.RX(next(angles), upper)
        qml.RY(next(angles), lower)
        qml.CNOT([upper, lower])


@lru_cache(maxsize=32)
def _unitary(circuit: Circuit, qubits: int) -> tuple[Stages, int]:
    gates, parameters = trace(lambda angles: circuit(angles, list(range(qubits))), qubits)
    return Stages(gates, parameters, qubits, qubits, qubits), parameters


class Measurement(nn.Module):
    """From [..., copies, size] vectors to [..., copies, measured] expectations of Z.

    Each copy has its own ``angles``, in radians. Vectors are padded with zeros to a power of two,
    the last qubits are measured, and a zero vector gives zeros.

    >>> Measurement(64)(torch.rand(5, 1, 64)).shape, Measurement(64).angles.shape
    (torch.Size([5, 1, 1]), torch.Size([1, 10]))
    """

    learning_rate = 0.01
    _signs: Tensor

    def __init__(
        self, size: int, copies: int = 1, measured: int = 1, circuit: Circuit | None = None
    ) -> None:
        super().__init__()
        self.qubits = max(2, (check_count("size", size) - 1).bit_length())
        if self.qubits > MAX_QUBITS:
            raise FunctorialError(f"a head of size {size} is over {2**MAX_QUBITS}; use more heads")
        if check_count("measured", measured) > self.qubits:
            raise FunctorialError(f"a head of size {size} has {self.qubits} qubits, not {measured}")
        self.size, self.measured, self.circuit = size, measured, circuit or staircase
        self.angles = nn.Parameter(tau * torch.rand(copies, _unitary(self.circuit, self.qubits)[1]))
        self.hardware: Hardware | None = None
        """Set this to measure on a PennyLane device instead, without gradients."""
        bits = torch.arange(2**self.qubits) >> torch.arange(measured - 1, -1, -1)[:, None] & 1
        signs = (1.0 - 2 * bits).repeat_interleave(2, dim=1)[:, None]  # real and imaginary parts
        self.register_buffer("_signs", signs, persistent=False)

    def matrices(self) -> Tensor:
        """[copies, measured, size, size]: the matrix M of each measurement."""
        (flat,) = simulate([_unitary(self.circuit, self.qubits)[0]], [self.angles / tau])
        images = flat.view(len(flat), 1, 2**self.qubits, -1)[:, :, : self.size]  # of each |i⟩
        pairs = torch.view_as_real(images).flatten(-2)
        return (pairs * self._signs) @ pairs.mT

    def forward(self, x: Tensor) -> Tensor:
        if self.hardware is not None:
            return self._on_device(x, self.hardware)
        rows = x.reshape(-1, *x.shape[-2:]).transpose(0, 1).contiguous()
        results = _Rayleigh.apply(rows[:, None], self.matrices())
        return results.permute(2, 0, 1).reshape(*x.shape[:-1], self.measured)

    def _on_device(self, x: Tensor, hardware: Hardware) -> Tensor:
        wires = list(range(self.qubits))

        def measure(vector: Reals, angles: list[float]) -> object:
            qml.AmplitudeEmbedding(vector, wires, pad_with=0.0, normalize=True)
            self.circuit(iter(angles), wires)
            return [qml.expval(qml.Z(wire)) for wire in wires[-self.measured :]]

        node, angles = hardware.qnode(self.qubits, measure), self.angles.tolist()
        vectors = x.detach().cpu().double().numpy()
        results = np.zeros((*x.shape[:-1], self.measured))
        for place in map(tuple, np.argwhere(vectors.any(axis=-1))):
            results[place] = node(vectors[place], angles[place[-1]])
        return torch.as_tensor(results).to(x)


class _Context(Protocol):
    saved_tensors: tuple[Tensor, ...]
    needs_input_grad: tuple[bool, ...]

    def save_for_backward(self, *tensors: Tensor) -> None: ...


class _Rayleigh(torch.autograd.Function):
    """xᵀMx / xᵀx for [copies, 1, rows, size] x and symmetric [copies, measured, size, size] M.

    Autograd would pass over the rows several times more.
    """

    @staticmethod
    def forward(ctx: _Context, x: Tensor, matrices: Tensor) -> Tensor:
        images = x @ matrices
        inverse = torch.linalg.vector_norm(x, dim=-1).square_().clamp_(min=1e-24).reciprocal_()
        quotients = torch.linalg.vecdot(images, x).mul_(inverse)
        ctx.save_for_backward(x, images, inverse, quotients)
        return quotients

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(ctx: _Context, grad: Tensor) -> tuple[Tensor | None, Tensor]:
        x, images, inverse, quotients = ctx.saved_tensors
        weights, by_x = (grad.contiguous() * inverse)[..., None], None
        if ctx.needs_input_grad[0]:
            by_x = torch.addcmul(images, x, quotients[..., None], value=-1).mul_(2 * weights)
            by_x = by_x.sum_to_size(x.shape)
        return by_x, (x * weights).mT @ x


class QuantumSelfAttention(SelfAttention):
    """Self-attention over [batch, length, width] that compares measurements of queries and keys.

    Args:
        measured: How many qubits are measured.
        score: "gaussian" for -|q - k|², or "product" for q·k; each head learns a scale.
        circuit: A PennyLane function of an iterator of angles and the wires, like `staircase`.

    >>> QuantumSelfAttention(48, heads=2)(torch.rand(3, 7, 48)).shape
    torch.Size([3, 7, 48])
    """

    def __init__(
        self,
        width: int,
        heads: int = 1,
        measured: int = 1,
        score: str = "gaussian",
        circuit: Circuit | None = None,
    ) -> None:
        super().__init__(width, heads)
        check_choice("score", score, SCORES)
        self.score = score
        self.measurement = Measurement(self.head_size, 2 * heads, measured, circuit)
        self.log_scale = nn.Parameter(torch.full((heads, 1), 2.0))

    def compare(self, pair: Tensor) -> tuple[Tensor, Tensor, float]:
        queries, keys = self.measurement(pair.flatten(2, 3)).unflatten(2, (2, self.heads)).unbind(2)
        scale = self.log_scale.exp()
        if self.score == "product":
            return scale * queries, keys, 1.0
        # -|q - k|² is 2q·k - |k|², up to what the softmax ignores.
        squares = (keys * keys).sum(dim=-1, keepdim=True)
        return (
            nn.functional.pad(queries, (0, 1), value=-0.5),
            torch.cat([keys, squares], -1) * scale,
            2.0,
        )
