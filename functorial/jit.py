"""Compiling loops with Numba, as late as possible.

Numba takes half a second and 100 MB to start, and seconds to compile what it has not kept on disk.
"""

from collections.abc import Callable
from contextlib import suppress
from functools import cached_property, partial, update_wrapper
from time import thread_time
from typing import Any, TypeVar, cast

F = TypeVar("F", bound=Callable[..., object])

PATIENCE = 0.2
"""The seconds that a process spends on exact kernels in Python, before it has them compiled."""

LARGE_CALL = 10_000
"""A call with so many array entries has them compiled at once."""


def kernel(function: F, **options: Any) -> F:
    """The function compiled to run without Python's lock. `options` are those of `numba.njit`.

    The machine code is kept on disk where a folder is writable.
    """
    return cast(F, _Kernel(function, options))


def exact_kernel(function: F) -> F:
    """A kernel of arrays that gives the very same result as plain Python, which runs it for as
    long as the process has done only a small job. So one sentence never waits for Numba."""
    return cast(F, _ExactKernel(function, {}))


def subroutine(**options: Any) -> Callable[[F], F]:
    """The decorator of a function that only kernels call."""
    return partial(kernel, **options)


class _Kernel:
    def __init__(self, function: Callable[..., object], options: dict[str, Any]) -> None:
        self._function, self._options = function, options
        update_wrapper(self, function)

    @cached_property
    def _compiled(self) -> Callable[..., object]:
        from numba import njit

        compiled = njit(nogil=True, **self._options)(self._function)
        with suppress(RuntimeError):  # no folder is writable, as in a read-only container
            compiled.enable_caching()
        return compiled

    def __call__(self, *arguments: object, **named: object) -> object:
        return self._compiled(*arguments, **named)

    def __getattr__(self, name: str) -> object:
        """Numba reads its own attributes here when one kernel calls another."""
        if name.startswith("__"):
            raise AttributeError(name)
        return getattr(self._compiled, name)


class _ExactKernel(_Kernel):
    patience = PATIENCE
    """What is left of it, for all such kernels together."""

    def __call__(self, *arguments: object, **named: object) -> object:
        if _ExactKernel.patience > 0 and _entries(arguments) > LARGE_CALL:
            _ExactKernel.patience = 0
        if _ExactKernel.patience <= 0:
            return self._compiled(*arguments, **named)
        start = thread_time()
        result = self._function(*arguments, **named)
        _ExactKernel.patience -= thread_time() - start
        return result


def _entries(arguments: tuple[object, ...]) -> int:
    return sum(getattr(argument, "size", 0) for argument in arguments)
