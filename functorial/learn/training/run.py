"""The seed and the checkpoint of one fit."""

from __future__ import annotations

from os import PathLike
from typing import NamedTuple

import numpy as np
from sklearn.utils import check_random_state

from functorial.errors import FunctorialError
from functorial.learn.distributed import gather
from functorial.learn.training.checkpoint import Checkpoint

RandomState = int | np.random.RandomState | None


class Run(NamedTuple):
    """All that is random in a fit comes from ``seed``, on which its processes agree."""

    seed: int
    random: np.random.Generator
    checkpoint: Checkpoint | None = None
    is_trial: bool = False

    @staticmethod
    def start(random_state: RandomState, path: str | PathLike[str] | None) -> Run:
        checkpoint = None if path is None else Checkpoint(path)
        try:
            seed = check_random_state(random_state).randint(2**31 - 1)
        except ValueError as error:
            raise FunctorialError(f"cannot use this random_state: {error}") from None
        if checkpoint and random_state is None:
            seed = checkpoint.data.get("seed", seed)
        seed = gather(int(seed))[0]
        return Run(seed, np.random.default_rng(seed), checkpoint)

    def trial(self) -> Run:
        """The run of a fit within this one, which keeps no checkpoint."""
        return Run(self.seed, self.random.spawn(1)[0], is_trial=True)
