"""Compiling loops with Numba."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, cast

from numba import njit

F = TypeVar("F", bound=Callable[..., object])


def kernel(function: F, **options: Any) -> F:
    """The function compiled to run without Python's lock. `options` are those of `numba.njit`.

    The machine code is kept on disk where a folder is writable. Numba's own `cache=True` raises
    where none is, as in a read-only container.
    """
    compiled = njit(function, nogil=True, **options)
    with suppress(RuntimeError):
        compiled.enable_caching()
    return cast(F, compiled)
