"""Classification."""

from collections.abc import Iterable, Iterator, Sequence
from copy import copy
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import torch
from numpy.typing import ArrayLike, NDArray
from sklearn.base import ClassifierMixin
from sklearn.utils import Tags
from torch import Tensor, nn

from functorial.errors import FunctorialError, check_choice, map_rows
from functorial.learn.examples import Example, Readings, Row, readings_of
from functorial.learn.explanation import Explanation, log_odds
from functorial.learn.heads.bayes import NaiveBayes
from functorial.learn.heads.calibration import Calibration, Floats, best_weights, log_shares
from functorial.learn.heads.choice import Outputs, choose_head
from functorial.learn.heads.probe import Probe, mean_vectors
from functorial.learn.ranking import Ranking
from functorial.learn.tables import Table, Text, as_targets, as_weights, column_names
from functorial.learn.task import Examples, Task, weighted_sum
from functorial.learn.tasks.labels import ClassWeight, OneLabel, SeveralLabels, Target, labelling
from functorial.learn.tasks.spans import PhraseScores, Span, loss_with_spans, with_spans
from functorial.learn.training.run import Run
from functorial.learn.training.splitting import count_copies, folds
from functorial.phrase.reading import Attention, Reader
from functorial.saved import saved

TEMPERATURES = np.geomspace(1, 16, 15).tolist()
FOLDS = 3
LEAST_CROSS_VALIDATED = 8  # rows
MOST_PROBED = 2000  # rows


@saved("Classifier")
@dataclass(eq=False, repr=False, kw_only=True)
class Classifier(ClassifierMixin, Task):
    """Learns labels of any kind and number, one a row or several. `Settings` has the other
    arguments.

    Rows that training did not see set ``temperature_``, which calibrates the probabilities.

    Args:
        class_weight: A weight for each label, or "balanced".
        bayes: Whether to add the scores of naive Bayes on words and pairs of words.
            By default only when no functor is given.
        probe: Whether to add those of a linear map of the functor's mean pretrained vector.
            By default for under 2,000 rows, with a functor that is a network on such vectors.

    >>> from functorial import TensorFunctor
    >>> clf = Classifier(TensorFunctor({"s": 2}), grammar="bag-of-words", random_state=0)
    >>> clf.fit(["a fine film", "a dull film"], ["good", "bad"]).predict(["so dull"]).tolist()
    ['bad']
    """

    class_weight: ClassWeight = None
    bayes: bool | None = None
    probe: bool | None = None

    def fit(
        self,
        X: Table,
        y: Iterable[object] | None = None,
        sample_weight: ArrayLike | None = None,
        validation: tuple[Table, Iterable[object] | None] | None = None,
        spans: Iterable[Iterable[Span]] | None = None,
    ) -> Self:
        """Train on rows, each a text, a parse or a diagram, or a tuple of those.

        ``y`` has a label for each row. For several, it has a set for each, or is a matrix of 0s
        and 1s. ``validation`` is a pair of rows and labels to stop by, so that none are held out.
        ``spans`` has each text's labelled phrases, each ``(start, stop, label)`` for the words
        ``text.split()[start:stop]``. A `NeuralFunctor` learns from those too.
        """
        if y is None:
            raise FunctorialError("a classifier needs labels: call fit(texts, labels)")
        with self._fitting() as run:
            self.label_names_ = column_names(y)
            X = list(X) if isinstance(X, Iterator) else X
            examples = self._examples(X, y, sample_weight, learn=True)
            if spans is not None:
                examples = with_spans(examples, X, spans, self.grammar_, self.labels_)
            if validation is None:
                training, held_out = self._split(examples, run)
            else:
                training, held_out = examples, self._validation(validation)
            self._fit(training, held_out, run)
            if self.epochs != 0 or self._earlier() is None:
                self._calibrate(examples, training, held_out, run)
        return self

    @property
    def classes_(self) -> NDArray[Any]:
        """The labels, in the order of the columns of `predict_proba`."""
        return self.labels_.classes

    @property
    def temperature_(self) -> float:
        """What the head's scores are divided by."""
        return float(1 / self.calibration_.weights[0])

    def predict_proba(self, X: Table) -> NDArray[np.float64]:
        """For each row, the probability of each of ``classes_``."""
        parts = self._map_parts(lambda rows: self.labels_.probabilities(self._logits(rows)), X)
        return np.concatenate([np.empty((0, len(self.classes_))), *parts])

    def predict(self, X: Table) -> NDArray[Any]:
        """The likeliest label of each row; for several labels, in the form that `fit` took."""
        probabilities = self.predict_proba(X)
        return self.labels_.decode(probabilities)

    def top(self, text: Text | Sequence[Text], k: int = 5) -> Ranking:
        """The ``k`` likeliest labels of one row, with their probabilities."""
        chances = self.predict_proba([text])[0]
        return Ranking.of(self.classes_.tolist(), chances, k)

    def score(self, X: Table, y: Iterable[object], sample_weight: ArrayLike | None = None) -> float:
        """The share of the rows, by weight, whose labels are predicted."""
        probabilities, labels = self.predict_proba(X), as_targets(y, "labels")
        if len(labels) != len(probabilities) or not labels:
            raise FunctorialError(f"there are {len(probabilities)} texts and {len(labels)} labels")
        weights = as_weights(sample_weight, len(labels))
        return float(np.average(self.labels_.agree(probabilities, labels), weights=weights))

    def explain(self, text: Text | Sequence[Text]) -> Explanation | tuple[Explanation, ...]:
        """What each word and phrase contributes to the likeliest label, in each text of a row."""
        row = self._row(text)
        best = int(self.labels_.probabilities(self._logits([row])).argmax())

        def odds(rows: list[Row]) -> Floats:
            logits = self._logits(rows).numpy()
            return log_odds(logits, best) if logits.ndim == 2 else log_odds(logits[:, best], 1)

        return self._explain(row, self.classes_.tolist()[best], odds)

    def phrases(self, text: Text, label: object = None) -> PhraseScores:
        """The probability of a label for each phrase of one text. It draws itself.

        The label is by default the second of two, or else the likeliest for the whole text.
        """
        [parse, *others] = self._row(text)
        if others or isinstance(self.labels_, SeveralLabels):
            raise FunctorialError("phrases are scored for one text and one label a row")
        head, temperature = self.backend_, self.temperature_
        return PhraseScores.of(parse, self.functor_, head, temperature, self.labels_, label)

    def attention(self, text: Text) -> Attention:
        """How the Transformer relates the phrases of one text. It plots itself."""
        row = self._row(text)
        if not isinstance(self.backend_, Reader):
            raise FunctorialError("only a model with a Transformer on one text has attention")
        return self.backend_.attention(self.functor_.read(row), row[0])

    def examples(self, rows: list[Example[Any]]) -> list[Example[Any]]:
        targets = map_rows(self.labels_.encode, [row.target for row in rows])
        return [row._replace(target=target) for row, target in zip(rows, targets, strict=True)]

    def head(self, example: Example[Any]) -> nn.Module:
        kind: Outputs = "labels" if isinstance(self.labels_, SeveralLabels) else "classes"
        return choose_head(self.functor_, self.backend, example.parses, len(self.classes_), kind)

    def loss(self, outputs: Tensor, targets: Tensor) -> Tensor:
        return -outputs.log_softmax(dim=-1).gather(-1, targets[..., None])

    def _learn_targets(self, rows: list[Example[Any]]) -> list[Example[Any]]:
        self.labels_: OneLabel = labelling([row.target for row in rows], self.label_names_)
        targets, own = [row.target for row in self.examples(rows)], [row.weight for row in rows]
        try:
            factors = self.labels_.weights(self.class_weight, targets, own)
        except (TypeError, ValueError) as error:
            raise FunctorialError(f"cannot use this class_weight: {error}") from None
        weights = as_weights(np.multiply(own, list(factors)), len(rows)).tolist()
        return [row._replace(weight=weight) for row, weight in zip(rows, weights, strict=True)]

    def _stratum(self, example: Example[Target]) -> int:
        return int(np.sum(example.target))

    def _outputs(self, rows: Sequence[Row]) -> Tensor:
        """The scores of the choices. Those of an ambiguous row are of its readings' mixture."""
        if not any(parse.analysis.others for row in rows for parse in row):
            return self.labels_.choices(super()._outputs(rows))
        readings = Readings.of(map(readings_of, rows))
        scores = self.labels_.choices(super()._outputs(readings.items))
        return readings.total(scores.log_softmax(dim=-1))

    def _batch_loss(self, batch: Examples) -> Tensor:
        if batch[0].spans is None:
            return super()._batch_loss(batch)
        return loss_with_spans(batch, self.functor_, self.backend_, self.loss)

    def _mean_loss(self, examples: Examples) -> Tensor:
        # A model grows overconfident well before it grows worse, and a temperature undoes that.
        scores = self._batched(self._outputs, [example.parses for example in examples])
        targets = torch.as_tensor(np.array([example.target for example in examples]))
        losses = [weighted_sum(self.loss(scores / t, targets), examples) for t in TEMPERATURES]
        return torch.stack(losses).min() / len(examples)

    def _logits(self, rows: Sequence[Row]) -> Tensor:
        return torch.from_numpy(self._all_scores(rows) @ self.calibration_.weights)

    def _all_scores(self, rows: Sequence[Row]) -> Floats:
        scores = self._batched(self._outputs, rows).double().numpy()
        return self.calibration_.sources(scores, self.functor_, [row[0] for row in rows])

    # Calibration. It rides on the head, so that a model that goes on from the head has it too.

    def _build(self, *args: Any) -> None:
        super()._build(*args)
        bare = Calibration(self.classes_, np.zeros(()), None, None, np.array([1.0, 0, 0, 0]))
        self._calibrated(self._earlier() or bare)

    def _calibrated(self, calibration: Calibration) -> None:
        self.calibration_ = vars(self.backend_)["calibration"] = calibration

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        if "calibration_" in state:
            self._calibrated(self.calibration_)

    def _earlier(self) -> Calibration | None:
        """That of the model whose head is this one's ``backend``, if it had the same classes."""
        earlier = getattr(self.backend, "calibration", None)
        return earlier if earlier and earlier.classes.tolist() == self.classes_.tolist() else None

    def _calibrate(self, own: Examples, training: Examples, held_out: Examples, run: Run) -> None:
        """Weigh the sources by the held-out rows, or by cross-validation; then count all rows."""
        probed = len(own) < MOST_PROBED and self.functor_.hints.probe
        trials = [(self, training, held_out)] if held_out else self._trials(training, run)
        sources, shares = [], []
        for model, seen, unseen in trials:
            model._calibrated(model._counted(seen, probed))
            sources.append(model._all_scores([example.parses for example in unseen]))
            shares.append((self._shares(unseen).T / count_copies(unseen)).T)  # copies are no news
        calibration = self._counted(own, probed and bool(sources))
        if sources:
            weights = best_weights(np.concatenate(sources), np.concatenate(shares))
            calibration = replace(calibration, weights=weights)
        self._calibrated(calibration)

    def _trials(self, examples: Examples, run: Run) -> Iterable[tuple[Self, Examples, Examples]]:
        """For each fold: a model like this one, the rows that it trained on, and the others."""
        closed_world = bool(self.grammar_.entries)  # a lexicon's corpus is to be fitted exactly
        declined = self.validation_fraction == 0 or not self.functor_.hints.gradients
        if closed_world or declined or len(examples) < LEAST_CROSS_VALIDATED:
            return
        for seen, unseen in folds(examples, FOLDS, self._stratum, run.trial().random):
            model = copy(self).set_params(callbacks=(), verbose=False)
            model._fit(seen, [], run.trial())
            yield model, seen, unseen

    def _counted(self, examples: Examples, probed: bool) -> Calibration:
        """The sources that come from counting these examples, with weights for want of better."""
        parses, shares = [example.parses[0] for example in examples], self._shares(examples)
        one_text, earlier = len(examples[0].parses) == 1, self._earlier()
        counts = earlier.bayes if earlier else None
        usual_bayes = one_text and (self.functor is None or counts is not None)
        bayes = probe = None
        if usual_bayes if self.bayes is None else self.bayes:
            bayes = NaiveBayes.fit(parses, shares, counts)
        if (one_text and probed) if self.probe is None else self.probe:
            vectors = mean_vectors(self.functor_, parses)
            if vectors is None and self.probe:
                raise FunctorialError("probe=True needs a functor with pretrained vectors")
            probe = None if vectors is None else Probe.fit(vectors, shares)
        return Calibration(
            self.classes_, log_shares(shares), bayes, probe, np.array([1.0, 1, 1, 0])
        )

    def _shares(self, examples: Examples) -> Floats:
        """[rows, *classes]: each row's weight, at its class."""
        targets = np.array([example.target for example in examples])
        right = np.eye(len(self.classes_) if targets.ndim == 1 else 2, dtype=np.float32)[targets]
        return (right.T * [example.weight for example in examples]).T

    def _check_settings(self) -> None:
        super()._check_settings()
        check_choice("bayes", self.bayes, (None, True, False))
        check_choice("probe", self.probe, (None, True, False))

    def _fit(self, examples: Examples, held_out: Examples, run: Run) -> None:
        if (self.bayes or self.probe) and len(examples[0].parses) > 1:
            raise FunctorialError("bayes and probe read one text a row; leave them out for pairs")
        super()._fit(examples, held_out, run)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        return tags
