"""Classification."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import torch
from numpy.typing import ArrayLike, NDArray
from sklearn.base import ClassifierMixin
from sklearn.utils import Tags
from torch import Tensor, nn

from functorial.core import Recipe
from functorial.errors import FunctorialError, listing, map_rows
from functorial.learn.examples import Example, Examples, Readings, Row, readings_of
from functorial.learn.explanation import Explanation, log_odds
from functorial.learn.heads.calibration import Floats
from functorial.learn.heads.choice import Outputs, choose_head
from functorial.learn.intake import Validation
from functorial.learn.ranking import Ranking
from functorial.learn.tables import Table, Text, as_targets, as_weights, column_names
from functorial.learn.task import weighted_sum
from functorial.learn.tasks.calibrating import Calibrating
from functorial.learn.tasks.labels import ClassWeight, SeveralLabels, Target, labelling
from functorial.learn.tasks.spans import (
    DROPOUT_SHARE,
    PhraseScores,
    Span,
    loss_with_spans,
    with_spans,
)
from functorial.learn.training.corpus import Corpus
from functorial.phrase.reading import Attention, Reader
from functorial.saved import saved

TEMPERATURES = np.geomspace(1, 16, 15).tolist()


@saved("Classifier")
@dataclass(eq=False, repr=False, kw_only=True)
class Classifier(ClassifierMixin, Calibrating):
    """Learns labels of any kind and number, one a row or several. `Settings` has the other
    arguments.

    Rows that training did not see set ``temperature_``, which calibrates the probabilities.

    Args:
        class_weight: A weight for each label, or "balanced".
        bayes: Whether to add the scores of naive Bayes on words and pairs of words.
            By default where no functor is given, for long texts or where under 1,000 rows are
            outside the commonest class.
        probe: Whether to add those of a linear map of each text's pretrained vector: the
            bundled model's, a trained functor's, or else the mean of the functor's word vectors.
            By default for the same data, with a functor that is a network on such vectors.

    >>> from functorial import TensorFunctor
    >>> clf = Classifier(TensorFunctor({"s": 2}), grammar="bag-of-words", random_state=0)
    >>> clf.fit(["a fine film", "a dull film"], ["good", "bad"]).predict(["so dull"]).tolist()
    ['bad']
    """

    class_weight: ClassWeight = None
    _handed_on = "labels_", "label_names_", "calibration_"

    def fit(
        self,
        X: Table,
        y: Iterable[object] | None = None,
        sample_weight: ArrayLike | None = None,
        validation: Validation | None = None,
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
            examples = self._first_examples(X, y, sample_weight)
            if spans is not None:
                examples = with_spans(examples, X, spans, self.grammar_, self.labels_)
            self._fit_calibrated(examples, *self._split(examples, run, validation), run)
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
        self._check_label_names(y)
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
        backend = self.backend
        if self._earlier and not self._keeps_labels:  # a head for other labels is of no use
            backend = backend.transformer if isinstance(backend, Reader) else None
        return choose_head(self.functor_, backend, example.parses, len(self.classes_), kind)

    def loss(self, outputs: Tensor, targets: Tensor) -> Tensor:
        return -outputs.log_softmax(dim=-1).gather(-1, targets[..., None])

    def _learn_targets(self, rows: list[Example[Any]]) -> list[Example[Any]]:
        given, earlier = [row.target for row in rows], self._earlier.get("labels_")
        names = self._earlier.get("label_names_"), self.label_names_
        same_columns = None in names or names[0] == names[1]
        if earlier is not None and same_columns and earlier.can_encode(given):
            self.labels_ = earlier
        else:
            self.labels_ = labelling(given, self.label_names_)
        if self.class_weight is None:
            return rows
        return self._class_weighted(rows, [row.target for row in self.examples(rows)])

    def _validation(self, validation: Validation) -> list[Example[Any]]:
        examples = super()._validation(validation)
        self._check_label_names(validation[1])
        if self.class_weight is None or not examples:
            return examples
        return self._class_weighted(examples, [example.target for example in examples])

    def _class_weighted(self, rows: Examples, targets: list[Target]) -> list[Example[Any]]:
        own = [row.weight for row in rows]
        try:
            factors = self.labels_.weights(self.class_weight, targets, own)
        except (TypeError, ValueError) as error:
            raise FunctorialError(f"cannot use this class_weight: {error}") from None
        weights = as_weights(np.multiply(own, list(factors)), len(rows))
        weights = (weights / weights.mean()).tolist()
        return [row._replace(weight=weight) for row, weight in zip(rows, weights, strict=True)]

    def _check_label_names(self, y: object) -> None:
        """Refuse a table of several labels whose columns are not those of training."""
        names, classes = column_names(y), self.classes_.tolist()
        if names and len(names) > 1 and isinstance(classes[0], str) and names != classes:
            raise FunctorialError(
                f"the labels' columns are {listing(names)}, not {listing(classes)}"
            )

    def _stratum(self, example: Example[Target]) -> int:
        return example.target if isinstance(example.target, int) else int(example.target.sum())

    def _outputs(self, rows: Sequence[Row]) -> Tensor:
        """The scores of the choices. Those of an ambiguous row are of its readings' mixture."""
        if not any(parse.analysis.others for row in rows for parse in row):
            return self.labels_.choices(super()._outputs(rows))
        readings = Readings.of(map(readings_of, rows))
        scores = self.labels_.choices(super()._outputs(readings.items))
        return readings.total(scores.log_softmax(dim=-1))

    def _recipe(self, corpus: Corpus) -> Recipe:
        recipe = super()._recipe(corpus)
        if corpus.first[0].spans is None:
            return recipe
        return replace(recipe, dropout=DROPOUT_SHARE * recipe.dropout)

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

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        return tags
