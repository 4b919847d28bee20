"""Values whose every wire is doubled, into a ket and a bra."""

from math import isqrt, prod

import numpy as np
from torch import Tensor

from functorial.syntax import Parse


def as_matrices(values: Tensor, parse: Parse) -> Tensor:
    """[rows, all kets, all bras]: the values of diagrams of this one's type."""
    sizes = [isqrt(size) for size in values.shape[1:]]
    halves = values.reshape(len(values), *np.repeat(sizes, 2).tolist())
    kets, bras = [], []
    for i, wire in enumerate(parse.dom.atoms + parse.cod.atoms):
        mirrored = wire.z % 2  # an adjoint has its bras first
        kets.append(1 + 2 * i + mirrored)
        bras.append(2 + 2 * i - mirrored)
    return halves.permute(0, *kets, *bras).reshape(len(values), prod(sizes), -1)
