"""Index arithmetic for rows of unequal length, laid end to end."""

import numpy as np

from functorial.core.plan import Ints
from functorial.jit import exact_kernel, kernel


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


@kernel
def shifted(numbers: Ints, firsts: Ints, sizes: Ints, shifts: Ints) -> Ints:
    """``numbers[first : first + size] + shift`` for each row, end to end.

    >>> shifted(np.arange(4), np.array([2, 0]), np.array([2, 1]), np.array([10, 20])).tolist()
    [12, 13, 20]
    """
    result, done = np.empty(sizes.sum(), np.int64), 0
    for row in range(len(sizes)):
        for i in range(sizes[row]):
            result[done + i] = numbers[firsts[row] + i] + shifts[row]
        done += sizes[row]
    return result


@exact_kernel
def distinct(numbers: Ints) -> tuple[Ints, Ints]:
    """The different numbers in order of appearance, and where each given one is among them.

    Sorting would make the order of sums depend on how things came to be numbered.

    >>> [part.tolist() for part in distinct(np.array([7, -1, 7, 3]))]
    [[7, -1, 3], [0, 1, 0, 2]]
    """
    least = most = count = 0
    for number in numbers:
        least, most = min(least, number), max(most, number)
    seen = np.zeros(most - least + 1, np.int32)
    found, places = np.empty(len(numbers), np.int64), np.empty(len(numbers), np.int64)
    for i, number in enumerate(numbers):
        if not seen[number - least]:
            found[count] = number
            count += 1
            seen[number - least] = count
        places[i] = seen[number - least] - 1
    return found[:count], places
