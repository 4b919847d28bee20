"""The types of what functors take and give."""

from collections.abc import Hashable, Iterable
from typing import TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray
from torch import Tensor

from functorial.syntax.parse import Diagram

Diagrams: TypeAlias = "Diagram | Iterable[Diagram]"
"""One, or a batch."""
BasicType = TypeVar("BasicType", bound=Hashable)
"""A name such as "n", or one of DisCoPy's or lambeq's types."""
Value: TypeAlias = Tensor | NDArray[np.object_]
"""A tensor of numbers, or an array of symbols such as sympy's."""
