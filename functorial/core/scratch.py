"""Working memory: what a functor notes about the diagrams that it meets, to be faster next time.

It is no part of the model. A copy or a pickle of any of these is empty, so a functor that has
made predictions is no larger than before, and holds none of the words that it was asked about.

>>> from copy import deepcopy
>>> deepcopy(Memo(secret=1))
{}
"""

import threading
from collections.abc import Callable, Hashable
from functools import wraps
from typing import Generic, Self, TypeVar
from weakref import WeakKeyDictionary

from functorial.syntax import Parse

Key = TypeVar("Key", bound=Hashable)
Value = TypeVar("Value")

UNKNOWN_WORDS = 50_000  # remembered at once, so that an endless stream of them stays bounded


class Scratch:
    """A base for classes whose copies start afresh."""

    def __reduce__(self) -> tuple[type[Self], tuple[()]]:
        return type(self), ()

    def __deepcopy__(self, memo: object) -> Self:
        return type(self)()


class Memo(Scratch, dict[Key, Value]):
    """A dict of results that could be found again."""


class ByParse(Scratch, WeakKeyDictionary[Parse, Value]):
    """A result for each diagram, kept for as long as the diagram lives."""


def by_parse(function: Callable[[Parse], Value]) -> Callable[[Parse], Value]:
    """A function that keeps its results so. Diagrams are equal whatever their analyses."""
    results: ByParse[Value] = ByParse()

    @wraps(function)
    def remembering(parse: Parse) -> Value:
        if (result := results.get(parse)) is None:
            result = results[parse] = function(parse)
        return result

    return remembering


class Numbering(Scratch, Generic[Key]):
    """Gives things the numbers 0, 1, 2 and so on, as they first appear.

    >>> words = Numbering()
    >>> [words.number(word) for word in ("to", "be", "to")], words[1]
    ([0, 1, 0], 'be')
    """

    def __init__(self) -> None:
        self.things: list[Key] = []
        self._numbers: dict[Key, int] = {}

    def number(self, thing: Key) -> int:
        if thing not in self._numbers:
            self.things.append(thing)
            self._numbers[thing] = len(self.things) - 1
        return self._numbers[thing]

    def __getitem__(self, number: int) -> Key:
        return self.things[number]

    def __len__(self) -> int:
        return len(self.things)


class Lock(Scratch):
    """Admits one thread at a time, which may enter again. ``depth`` counts its entries."""

    def __init__(self) -> None:
        self._lock = threading.RLock()
        self.depth = 0

    def __enter__(self) -> None:
        self._lock.acquire()
        self.depth += 1

    def __exit__(self, *error: object) -> None:
        self.depth -= 1
        self._lock.release()
