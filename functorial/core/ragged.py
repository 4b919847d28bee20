"""Index arithmetic for rows of unequal length, laid end to end."""

import numpy as np

from functorial.core.plan import Ints


def starts(sizes: Ints) -> Ints:
    """Where each row starts.

    >>> starts(np.array([2, 0, 3])).tolist()
    [0, 2, 2]
    """
    return sizes.cumsum() - sizes


def ranges(firsts: Ints, sizes: Ints) -> Ints:
    """``range(first, first + size)`` for each row, end to end.

    >>> ranges(np.array([10, 5]), np.array([2, 3])).tolist()
    [10, 11, 5, 6, 7]
    """
    shifts = (firsts - starts(sizes)).repeat(sizes)
    return shifts + np.arange(len(shifts))
