"""Adversarial generation: a discriminator learns to tell samples from real texts, and picks.

Were it perfect, its odds that a text is real would be P(text) / Q(text), for the real distribution
P and the sampler's Q. So of several samples, one that is drawn in proportion to those odds is
nearer to P, and as their number grows it follows P exactly, on the texts that Q can make.
"""

from collections.abc import Callable, Sequence
from copy import deepcopy
from random import Random

import numpy as np
import torch
from torch import nn

from functorial.core import Functor, Hints, Meanings, Recipe
from functorial.errors import FunctorialError, brief
from functorial.learn.heads.single import Linear
from functorial.learn.tasks.classifier import Classifier
from functorial.learn.tasks.derived import Derived
from functorial.learn.training.batching import chunks
from functorial.neural import NeuralFunctor
from functorial.neural.generator import Generator
from functorial.saved import saved
from functorial.syntax import Box, Parse

REAL, SAMPLE = "real", "sample"
CANDIDATES = 8
CHOICES_AT_ONCE = 256
LEAST_CHANCE = 1e-12  # so that certainty still has finite odds
Sampler = Callable[[int], list[str]]
"""Gives so many texts."""
TUNING = Recipe(epochs=3, least_steps=100, anneal=True, linear=True, warm_up=20)
TUNING_RATE = 0.0005
USUAL_SURPRISE, USUAL_LENGTH = 4, 20  # bring the features to about unit size


@saved("Likelihood")
class Likelihood(Functor):
    """A copy of a neural language model, for a classifier to train as its discriminator.

    A text's two features are its log-probability, less what is usual at its length, and that
    length. ``entropy`` is the usual surprise of a word.
    """

    hints = Hints(texts=TUNING, few_texts=TUNING)

    def __init__(self, functor: NeuralFunctor, generator: Generator, entropy: float) -> None:
        functor, generator = deepcopy((functor, generator))
        super().__init__(functor=functor, generator=generator, entropy=entropy)
        self.functor, self.generator, self.entropy = functor, generator, entropy
        for module in self.modules():
            module.learning_rate = TUNING_RATE  # type: ignore[assignment]
        self._model = Derived(functor, generator)
        self.to(functor.device, functor.dtype)

    def read(self, parses: Sequence[Parse]) -> Meanings:
        logs = self._model.log_joints([self._model.without_holes(parse) for parse in parses])
        lengths = logs.new_tensor([len(parse.tokens) + 1 for parse in parses])
        unusual = logs + self.entropy * lengths
        return Meanings(torch.stack([unusual / USUAL_SURPRISE, lengths / USUAL_LENGTH], dim=1))

    def _entries(self, parses: Sequence[Parse]) -> set[Box]:
        """None: its words are the language model's."""
        return set()


def starting_from(model: Derived, entropy: float) -> dict[str, nn.Module]:
    """A classifier's settings. Its head starts even, as it has too few steps to undo a guess."""
    head = Linear(size=2, outputs=2)
    for weights in head.parameters():
        nn.init.zeros_(weights)
    return {"functor": Likelihood(model.functor, model.generator, entropy), "backend": head}


def discriminate(classifier: Classifier, real: list[str], samples: list[str]) -> Classifier:
    """Fit a classifier to tell the two apart."""
    return classifier.fit(real + samples, [REAL] * len(real) + [SAMPLE] * len(samples))


def resample(
    n: int, sampler: Sampler, discriminator: Classifier, candidates: int, random: Random
) -> list[str]:
    """Texts that are each drawn from ``candidates`` samples of their own, by the odds."""
    if not isinstance(discriminator, Classifier) or not _has_the_labels(discriminator):
        raise FunctorialError(
            f"a discriminator is a Classifier fitted to the labels {REAL!r} and {SAMPLE!r}, as "
            f"`train_discriminator` gives, not {brief(discriminator)}"
        )
    chosen = []
    for rows in chunks(range(n), CHOICES_AT_ONCE):
        pool = sampler(len(rows) * candidates)
        real, sample = np.maximum(discriminator.predict_proba(pool), LEAST_CHANCE).T
        groups = zip(chunks(pool, candidates), (real / sample).reshape(-1, candidates), strict=True)
        for texts, odds in groups:
            chosen += random.choices(texts, odds.tolist())
    return chosen


def _has_the_labels(classifier: Classifier) -> bool:
    return list(getattr(classifier, "classes_", ())) == [REAL, SAMPLE]
