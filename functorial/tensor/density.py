"""Density matrices and completely positive maps, in which meanings are ordered by entailment."""

from collections.abc import Mapping
from math import prod

import torch
from torch import Tensor

from functorial.core import Network, NetworkFunctor
from functorial.core.diagrams import BasicType, Diagram, Diagrams, Value
from functorial.core.doubling import as_matrices
from functorial.core.functor import as_batch, basic_types
from functorial.core.given import ByHand, Entries, Shape
from functorial.errors import FunctorialError, check_count
from functorial.saved import saved
from functorial.syntax import Box
from functorial.syntax.box import BLANK, STRUCTURAL
from functorial.tensor.given import GivenTensors

TOLERANCE = 1e-5


class _Doubled(GivenTensors):
    """Each wire is a ket and a bra, and a word's tensor has all its kets, then all its bras."""

    def network(self, box: Box) -> Network:
        sizes = tuple(ket for ket, _ in self.wires(box))
        n = len(sizes)
        return Network(sizes * 2, (tuple(range(2 * n)),), tuple((i, n + i) for i in range(n)))

    def _flat(self, box: Box) -> Value:
        sizes = tuple(ket for ket, _ in self.wires(box))
        size = prod(sizes)
        default = self.copy_tensor(sizes) if box.name in (*STRUCTURAL, BLANK) else None
        try:
            pure = self._numbers(box, [sizes], default)
        except FunctorialError:
            mixed = self._numbers(box, [(size, size), sizes * 2]) * 1.0
            square = mixed.detach().view(size, size)
            bound = TOLERANCE * square.abs().max()
            skew, least = (square - square.mH).abs().max(), torch.linalg.eigvalsh(square)[0]
            if skew > bound or least < -bound:
                raise FunctorialError(f"the matrix of {box} is not positive semidefinite") from None
            return mixed
        return torch.outer(pure, pure.conj()).flatten()

    def _numbers(self, box: Box, shapes: list[Shape], default: Entries | None = None) -> Tensor:
        flat = self.given.flat(box, shapes, default)
        if not isinstance(flat, Tensor):
            raise FunctorialError(f"the value of {box} has symbols, but a density needs numbers")
        return flat


@saved("DensityFunctor")
class DensityFunctor(NetworkFunctor):
    """A dimension for each basic type, and for each word a density matrix or a pure vector.

    A diagram's value is a matrix whose rows and columns run over its open wires.

    >>> from functorial import Parse
    >>> F = DensityFunctor({"n": 2}, {"cats": [1, 0], "pets": [[0.5, 0], [0, 0.5]]})
    >>> cats, pets = Parse(["cats"], ["n"]), Parse(["pets"], ["n"])
    >>> F.entailment(cats, pets), F.entailment(pets, cats)
    (0.5, 0.0)
    """

    def __init__(self, ob: Mapping[BasicType, int], ar: ByHand) -> None:
        sizes = basic_types(ob, lambda name, size: check_count(f"the dimension of {name}", size))
        arrows = _Doubled({name: (size, size) for name, size in sizes.items()}, ar)
        super().__init__(arrows, ob=sizes, ar=arrows.given.source)

    def forward(self, diagrams: Diagrams) -> Tensor:
        parses, single = as_batch(diagrams)
        values = torch.as_tensor(super().forward(parses))
        if not parses:
            return values
        matrices = as_matrices(values, parses[0])
        return matrices[0] if single else matrices

    @torch.no_grad()
    def entailment(self, premise: Diagram, conclusion: Diagram) -> float:
        """The largest k up to 1 for which ``F(conclusion) - k F(premise)`` is positive."""
        narrow, wide = self([premise, conclusion]).cpu().cdouble()
        values, vectors = torch.linalg.eigh(wide)
        inside = values > TOLERANCE * values.max()
        seen = vectors.mH @ narrow @ vectors
        if seen.diagonal().real[~inside].sum() > TOLERANCE * seen.trace().real:
            return 0.0
        scales = torch.where(inside, values.rsqrt(), 0)
        largest = torch.linalg.eigvalsh(scales[:, None] * seen * scales)[-1].item()
        return round(1 / max(1.0, largest), 12)
