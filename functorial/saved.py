"""The names under which the library's classes are saved.

Only a class that is registered here is ever built from a file. The names are part of the saved
format, so a class may move or be renamed as long as it keeps its saved name.
"""

from collections.abc import Callable
from typing import TypeVar

Class = TypeVar("Class", bound=type)

CLASSES: dict[str, type] = {}
NAMES: dict[type, str] = {}


def saved(name: str) -> Callable[[Class], Class]:
    """Register a class under this name. A subclass needs a name of its own."""

    def register(cls: Class) -> Class:
        CLASSES[name], NAMES[cls] = cls, name
        return cls

    return register
