"""The Pauli basis, in which density matrices are real vectors and channels are real matrices.

A state ρ of n qubits has the 4ⁿ *coordinates* Tr(Pρ), one for each product P of I, X, Y and Z.
The first is its trace. Those of two states side by side are the Kronecker product of theirs, and
discarding a qubit keeps the coordinates that have I on it.
"""

from collections.abc import Sequence
from functools import cache

import numpy as np
from torch import Tensor

from functorial.quantum.gates import Matrix, Reals

PAULIS = np.array([[[1, 0], [0, 1]], [[0, 1], [1, 0]], [[0, -1j], [1j, 0]], [[1, 0], [0, -1]]])
ZERO = np.array([1.0, 0.0, 0.0, 1.0])
"""The coordinates of |0⟩⟨0|."""
TRACE = np.array([1.0, 0.0, 0.0, 0.0])
"""What discards a qubit."""


def power(factor: Reals, qubits: int) -> Reals:
    """The Kronecker product of one factor for each qubit."""
    result = np.ones((1,) * factor.ndim)
    for _ in range(qubits):
        result = np.asarray(np.kron(result, factor))
    return result


@cache
def paulis(qubits: int) -> Matrix:
    """[4ⁿ, 2ⁿ, 2ⁿ]: the products of Pauli matrices, the first qubit being the most significant."""
    return np.asarray(power(PAULIS, qubits), complex)


def transfer_matrix(kraus: Sequence[Matrix]) -> Reals:
    """The matrix T of the channel ρ ↦ Σ KρK†, which takes coordinates ``r`` to ``r @ T``.

    >>> transfer_matrix([PAULIS[1]]).diagonal().tolist()
    [1.0, 1.0, -1.0, -1.0]
    """
    size = len(kraus[0])
    basis = paulis(size.bit_length() - 1)
    images = sum(operator @ basis @ operator.conj().T for operator in kraus)
    return np.einsum("pij,qji->pq", images, basis).real / size


def each_qubit(coordinates: Tensor, matrix: Tensor, qubits: int) -> Tensor:
    """[rows, 4ⁿ] coordinates times the Kronecker power of a [4, k] matrix: [rows, kⁿ]."""
    for _ in range(qubits):  # each turn takes the first qubit's axis, and puts its image last
        coordinates = (coordinates.unflatten(1, (4, -1)).mT @ matrix).flatten(1)
    return coordinates


def chances(coordinates: Tensor, qubits: int, readout: float = 0.0) -> Tensor:
    """[rows, 2ⁿ]: the outcomes of measuring each qubit, and flipping it by chance ``readout``."""
    contrast = 0.5 - readout
    outcomes = coordinates.new_tensor([[0.5, 0.5], [0, 0], [0, 0], [contrast, -contrast]])
    return each_qubit(coordinates, outcomes, qubits).clamp(min=0)


def density_matrices(coordinates: Tensor, qubits: int) -> Tensor:
    """[rows, 2ⁿ, 2ⁿ]: the states with these coordinates.

    >>> import torch
    >>> density_matrices(torch.tensor([[1.0, 0.0, 0.0, -1.0]]), 1).abs().tolist()
    [[[0.0, 0.0], [0.0, 1.0]]]
    """
    coordinates = coordinates.to(coordinates.dtype.to_complex())
    entries = each_qubit(coordinates, coordinates.new_tensor(PAULIS.reshape(4, 4) / 2), qubits)
    rows, columns = range(1, 2 * qubits + 1, 2), range(2, 2 * qubits + 1, 2)
    entries = entries.view(len(entries), *[2] * (2 * qubits)).permute(0, *rows, *columns)
    return entries.reshape(len(entries), 2**qubits, 2**qubits)
