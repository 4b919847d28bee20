"""Making many objects that are meant to last, as an import or a saved model does."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def loading() -> Iterator[None]:
    """Search the new objects for garbage once, at the end.

    Torch and scikit-learn make half a million, which Python would search again and again.
    """
    collecting = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if collecting:
            gc.collect(generation=1)
            gc.enable()
