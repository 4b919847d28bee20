"""The part of a classifier that turns its head's scores into honest probabilities."""

from collections.abc import Iterator, Sequence
from copy import copy, deepcopy
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import torch
from torch import Tensor

from functorial.english import English
from functorial.errors import FunctorialError, check_choice
from functorial.learn.examples import Examples, Row
from functorial.learn.heads.bayes import NaiveBayes
from functorial.learn.heads.calibration import Calibration, Floats, best_weights, log_shares
from functorial.learn.heads.probe import Probe, Reader, fixed_vectors
from functorial.learn.task import Task
from functorial.learn.tasks.labels import OneLabel
from functorial.learn.training.corpus import Corpus
from functorial.learn.training.run import Run
from functorial.learn.training.splitting import Copies
from functorial.syntax import Parse
from functorial.syntax.languages import ENGLISH

FOLDS = 3
LEAST_CROSS_VALIDATED = 8  # rows
ENOUGH_ROWS = 1000  # outside the commonest class, for a network to need no linear model's help
LONG_ROW = 100  # boxes; one label says little about each word of such a text


@dataclass(eq=False, repr=False, kw_only=True)
class Calibrating(Task):
    """A task whose outputs are choices, and whose logits come from a `Calibration`."""

    bayes: bool | None = None
    probe: bool | None = None

    def _logits(self, rows: Sequence[Row]) -> Tensor:
        return torch.from_numpy(self._source_scores(rows) @ self.calibration_.weights)

    def _source_scores(self, rows: Sequence[Row]) -> Floats:
        scores = self._batched(self._outputs, rows).double().numpy()
        return self.calibration_.sources(scores, self.functor_, [row[0] for row in rows])

    def _fit_calibrated(self, own: Examples, training: Copies, held_out: Copies, run: Run) -> None:
        """Train, and weigh the sources by rows that they did not learn from.

        The ``own`` rows are the training rows and those held out of them. In the end the linear
        sources learn from them all.
        """
        if (self.bayes or self.probe) and len(own[0].parses) > 1:
            raise FunctorialError("bayes and probe read one text a row; leave them out for pairs")
        earlier = self._earlier_calibration()
        self.calibration_: Calibration = earlier or Calibration.head_alone()
        self._fit(training.examples, held_out.examples, run)
        if earlier is None:
            self.calibration_ = self._calibration(own, training, held_out, run)
        elif earlier.bayes is not None and self.epochs != 0:
            # The head may have seen these rows, so they add to the counts and weigh nothing.
            bayes = NaiveBayes.fit(_first_texts(own), self._shares(own), earlier.bayes)
            self.calibration_ = replace(earlier, bayes=bayes)

    def _calibration(
        self, own: Examples, training: Copies, held_out: Copies, run: Run
    ) -> Calibration:
        helped = _needs_help(own)
        trials = [(self, training, held_out)] if held_out.groups else self._trials(training, run)
        scores, shares = [], []
        for model, seen, unseen in trials:
            model.calibration_ = model._linear_sources(seen.examples, helped)
            scores.append(model._source_scores([example.parses for example in unseen.examples]))
            shares.append(self._shares(unseen.examples, unseen.counts))
        if not scores:
            return self._linear_sources(own, helped=False)
        weights = best_weights(np.concatenate(scores), np.concatenate(shares))
        return replace(self._linear_sources(own, helped), weights=weights)

    def _earlier_calibration(self) -> Calibration | None:
        """That of the model that this one goes on from, unless the settings ask for another."""
        earlier = self._earlier.get("calibration_")
        if earlier is None or not self._keeps_labels:
            return None
        same_bayes = self.bayes in (None, earlier.bayes is not None)
        return earlier if same_bayes and self.probe in (None, earlier.probe is not None) else None

    @property
    def _keeps_labels(self) -> bool:
        self.labels_: OneLabel
        return self._earlier.get("labels_") is self.labels_

    def _trials(self, training: Copies, run: Run) -> Iterator[tuple[Self, Copies, Copies]]:
        """For each fold: a model like this one, the rows that it trained on, and the others."""
        closed_world = bool(self.grammar_.entries)  # a lexicon's corpus is to be fitted exactly
        declined = self.validation_fraction == 0 or not self.functor_.hints.gradients
        if closed_world or declined or len(training.examples) < LEAST_CROSS_VALIDATED:
            return
        epochs = len(self.history_) if self.callbacks else self.epochs  # one may have stopped it
        for seen, unseen in training.folds(FOLDS, self._stratum, run.trial().random):
            model = copy(self).set_params(callbacks=(), epochs=epochs)
            model._fit(seen.examples, [], run.trial())
            yield model, seen, unseen

    def _linear_sources(self, examples: Examples, helped: bool) -> Calibration:
        """Naive Bayes and the probe of these examples, each if it is asked for or of help."""
        parses, shares = _first_texts(examples), self._shares(examples)
        bayes = probe = None
        reader = self._reader(examples)
        untrained = self.functor is None or not self.functor.vocabulary
        bayes_helps = helped and self.functor is None
        probe_helps = helped and (untrained or reader is not None) and self.functor_.hints.probe
        if self.bayes or (self.bayes is None and bayes_helps):
            bayes = NaiveBayes.fit(parses, shares)
        if self.probe or (self.probe is None and probe_helps):
            vectors = fixed_vectors(reader, self.functor_, parses)
            if vectors is not None:
                probe = Probe.fit(vectors, shares, deepcopy(reader))
            elif self.probe:
                raise FunctorialError(
                    "probe=True needs a functor with pretrained vectors that stay fixed"
                )
        return Calibration.plain_sum(log_shares(shares), bayes, probe)

    def _reader(self, examples: Examples) -> Reader:
        """What already knows the meanings of such texts: the functor that training starts from,
        or without one the bundled model."""
        hints = self.functor_.hints
        if not hints.probe or hints.sequences or Corpus(examples).mean_size > LONG_ROW:
            return None
        if self.functor is not None:
            return self.functor if self.functor.vocabulary else None
        is_english = isinstance(self.grammar_, English) and self.language_ == ENGLISH
        return "english" if is_english else None

    def _shares(self, examples: Examples, copies: Sequence[int] | int = 1) -> Floats:
        """[rows, *classes]: each row's weight at its class, shared among its copies."""
        targets = np.array([example.target for example in examples])
        weights = np.divide([example.weight for example in examples], copies)
        choices = len(self.labels_.classes) if targets.ndim == 1 else 2
        return np.einsum("r...,r->r...", np.eye(choices)[targets], weights)

    def _check_settings(self) -> None:
        super()._check_settings()
        check_choice("bayes", self.bayes, (None, True, False))
        check_choice("probe", self.probe, (None, True, False))


def _needs_help(examples: Examples) -> bool:
    """Whether these are single texts, and too few or too long for a network alone."""
    if len(examples[0].parses) > 1:
        return False
    _, sizes = np.unique([example.target for example in examples], axis=0, return_counts=True)
    return len(examples) - sizes.max() < ENOUGH_ROWS or Corpus(examples).mean_size > LONG_ROW


def _first_texts(examples: Examples) -> list[Parse]:
    return [example.parses[0] for example in examples]
