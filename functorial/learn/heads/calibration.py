"""From a head's scores to honest probabilities, by what they were worth on unseen rows."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import log_softmax

from functorial.core import Functor
from functorial.learn.heads.bayes import NaiveBayes
from functorial.learn.heads.probe import Probe, fixed_vectors
from functorial.saved import saved
from functorial.syntax import Parse

Floats = NDArray[np.floating]
HEAD, BAYES, PROBE, SHARES = range(4)

# What is believed of the sources' weights before any row is seen, for scores of unit spread.
USUAL_MIXTURE = np.array([0.3, 0.1, 0.7, 0.0])
MIXTURE_SPREAD = 0.2  # of the size of that mixture
OWN_SPREADS = np.array([0.07, 0.07, 0.07, 0.3])  # of each weight about it
LEAST_SIZE = 0.01  # of the mixture, so that sources that seemed worthless still break ties
TAIL = 3.0  # Student's degrees of freedom: clear evidence overrules these beliefs


@saved("Calibration")
@dataclass(frozen=True, eq=False)
class Calibration:
    """A classifier's logits are a weighted sum of four sources: its head's scores, naive Bayes,
    a probe, and the logarithms of the classes' shares."""

    log_shares: Floats
    """[*classes]"""
    bayes: NaiveBayes | None
    probe: Probe | None
    weights: Floats
    """[4]: one for each source."""

    @staticmethod
    def head_alone() -> Calibration:
        return Calibration.plain_sum(np.zeros(()), None, None)

    @staticmethod
    def plain_sum(log_shares: Floats, bayes: NaiveBayes | None, probe: Probe | None) -> Calibration:
        """The scores as they are, for want of rows to weigh them by."""
        return Calibration(log_shares, bayes, probe, 1 - np.eye(4)[SHARES])

    def sources(self, scores: Floats, functor: Functor, parses: Sequence[Parse]) -> Floats:
        """[rows, *classes, 4], given the head's [rows, *classes] scores of these parses."""
        sources = np.zeros((*scores.shape, 4))
        sources[..., HEAD], sources[..., SHARES] = scores, self.log_shares
        if self.bayes is not None:
            sources[..., BAYES] = self.bayes.scores(parses)
        if self.probe is not None:
            vectors = fixed_vectors(self.probe.reader, functor, parses)
            assert vectors is not None
            sources[..., PROBE] = self.probe.scores(vectors)
        return sources


def log_shares(shares: Floats) -> Floats:
    """[*classes], from [rows, *classes]: each row's weight, at its class.

    They are shrunk towards even shares, by as much as chance could explain (James and Stein).
    """
    counts = shares.sum(axis=0) + 0.5
    even = counts.mean(axis=-1, keepdims=True)
    chi_squared = ((counts - even) ** 2 / even).sum(axis=-1, keepdims=True)
    by_chance = counts.shape[-1] - 1
    return np.log(counts / even) * (1 - by_chance / chi_squared.clip(min=by_chance))


def best_weights(sources: Floats, shares: Floats) -> Floats:
    """The likeliest weights of the sources, given their scores of rows that they did not learn
    from. Few rows leave them near the class shares alone, so a model is not sure of itself."""
    centred = sources - sources.mean(axis=-2, keepdims=True)
    spreads = centred.std(axis=0).reshape(-1, 4).mean(axis=0)
    present = spreads > 1e-9
    scales = np.where(present, spreads, 1.0)
    scales[SHARES] = 1
    standard, totals = centred / scales, shares.sum(axis=-1, keepdims=True)

    mixture = USUAL_MIXTURE * present / max(USUAL_MIXTURE @ present, USUAL_MIXTURE[HEAD])
    covariance = MIXTURE_SPREAD**2 * np.outer(mixture, mixture) + np.diag(OWN_SPREADS**2)
    precision, usual = np.linalg.inv(covariance), np.eye(4)[SHARES]

    def loss_and_gradient(weights: Floats) -> tuple[float, Floats]:
        logs = log_softmax(standard @ weights, axis=-1)
        errors = totals * np.exp(logs) - shares
        pull = precision @ (weights - usual)
        doubt = TAIL + (weights - usual) @ pull
        loss = (TAIL + 1) / 2 * np.log(doubt) - (shares * logs).sum()
        return loss, np.tensordot(errors, standard, axes=errors.ndim) + (TAIL + 1) * pull / doubt

    least = LEAST_SIZE * mixture
    least[HEAD] = min(max(least[HEAD], 1e-6), scales[HEAD])
    most = [scales[HEAD], None, None, None]  # the head is never sharpened
    bounds = list(zip(least, most, strict=True))
    return minimize(loss_and_gradient, usual + least, jac=True, bounds=bounds).x / scales
