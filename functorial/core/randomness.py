"""Taking turns with torch's random generator, of which a process has only one.

Users' own modules draw from it too, so a generator for each fit would not do. Instead, whatever
draws does so inside one of these blocks, and threads enter them one at a time.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from threading import RLock

import torch

generator_lock = RLock()
"""Held by code that draws from the generator as the user left it."""


@contextmanager
def seeded(seed: int, device: torch.device | None = None) -> Iterator[None]:
    """A block whose random numbers depend on the seed alone. The generator is then restored.

    >>> with seeded(0):
    ...     first = torch.rand(())
    >>> with seeded(0):
    ...     assert torch.rand(()) == first
    """
    gpus = [device.index or 0] if device is not None and device.type == "cuda" else []
    with generator_lock, torch.random.fork_rng(devices=gpus):
        torch.default_generator.manual_seed(seed)
        for gpu in gpus:
            torch.cuda.default_generators[gpu].manual_seed(seed)
        yield


def draw_seed() -> int:
    """A seed for another library, from torch's generator."""
    with generator_lock:
        return int(torch.randint(2**31, ()))
