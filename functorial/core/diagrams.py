"""The types of what functors take and give."""

from collections.abc import Hashable, Iterable, Mapping
from typing import TYPE_CHECKING, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray
from torch import Tensor

from functorial.syntax import Parse

if TYPE_CHECKING:
    import discopy
    import lambeq
    import nltk

Diagram: TypeAlias = """(
    Parse | discopy.monoidal.Diagram | lambeq.backend.Diagram | lambeq.CCGTree | nltk.Tree
    | Mapping[str, object]
)"""
"""Anything that `as_parse` takes."""
Diagrams: TypeAlias = "Diagram | Iterable[Diagram]"
"""One, or a batch."""
BasicType = TypeVar("BasicType", bound=Hashable)
"""A name such as "n", or one of DisCoPy's or lambeq's types."""
Value: TypeAlias = Tensor | NDArray[np.object_]
"""A tensor of numbers, or an array of symbols such as sympy's."""
