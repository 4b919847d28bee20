"""Keeping Python's garbage collector from rereading a corpus."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

PATIENCE = 100  # middle collections before a full one; Python's own is 10


@contextmanager
def few_full_collections() -> Iterator[None]:
    """Space out the collections that visit every object, and leave the young ones as they are.

    Parses and plans have no cycles, yet each full collection visits them all. That takes a fifth
    of an epoch on 100,000 texts.
    """
    young, middle, old = gc.get_threshold()
    if old >= PATIENCE:  # as in another thread's fit, which will restore it
        yield
        return
    gc.set_threshold(young, middle, PATIENCE)
    try:
        yield
    finally:
        gc.set_threshold(young, middle, old)
