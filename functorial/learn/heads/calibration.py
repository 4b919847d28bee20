"""From a head's scores to honest probabilities, by what they were worth on unseen rows."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import log_softmax

from functorial.core import Functor
from functorial.learn.heads.bayes import NaiveBayes
from functorial.learn.heads.probe import Probe, mean_vectors
from functorial.saved import saved
from functorial.syntax import Parse

Floats = NDArray[np.floating]
HOTTEST = 1000.0  # the temperature of a head that was worth nothing, which still breaks ties
DOUBT = 2.0  # the penalty on a source's squared weight, for scores of unit spread


@saved("Calibration")
@dataclass(frozen=True, eq=False)
class Calibration:
    """A classifier's logits are a weighted sum of four sources: its head's scores, naive Bayes,
    a probe, and the logarithms of the classes' shares."""

    classes: NDArray[Any]
    log_shares: Floats
    """[*classes]"""
    bayes: NaiveBayes | None
    probe: Probe | None
    weights: Floats
    """[4]: one for each source."""

    def sources(self, scores: Floats, functor: Functor, parses: Sequence[Parse]) -> Floats:
        """[rows, *classes, 4], given the head's [rows, *classes] scores of these parses."""
        sources = np.zeros((*scores.shape, 4))
        sources[..., 0], sources[..., 3] = scores, self.log_shares
        if self.bayes is not None:
            sources[..., 1] = self.bayes.scores(parses)
        if self.probe is not None and (vectors := mean_vectors(functor, parses)) is not None:
            sources[..., 2] = self.probe.scores(vectors)
        return sources


def best_weights(sources: Floats, shares: Floats) -> Floats:
    """The weights of the sources with the least log loss on rows that they did not learn from.

    ``shares`` is [rows, *classes]: each row's weight, at its class. A penalty draws the weights
    towards the class shares alone, so that few rows cannot make a model sure of itself.
    """
    centred = sources - sources.mean(axis=-2, keepdims=True)
    spreads = centred.std(axis=0).reshape(-1, 4).mean(axis=0)
    varies = spreads > 1e-9
    scales = np.where(varies, spreads, 1)
    standard, totals = centred / scales, shares.sum(axis=-1, keepdims=True)
    start = np.array([0.0, 0.0, 0.0, 1.0])

    def loss_and_gradient(weights: Floats) -> tuple[float, Floats]:
        logs, moved = log_softmax(standard @ weights, axis=-1), weights - start
        errors = totals * np.exp(logs) - shares
        gradient = np.tensordot(errors, standard, axes=errors.ndim) + DOUBT * moved
        return DOUBT / 2 * moved @ moved - (shares * logs).sum(), gradient

    bounds = [(scales[0] / HOTTEST, scales[0]), (0, None), (0, None), (None, None)]
    return minimize(loss_and_gradient, start, jac=True, bounds=bounds).x / scales
