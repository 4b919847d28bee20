"""Classification."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from itertools import product
from operator import eq
from typing import Any, Self

import numpy as np
import torch
from numpy.typing import NDArray
from sklearn.base import ClassifierMixin
from sklearn.utils.class_weight import compute_sample_weight
from torch import Tensor

from functorial.errors import FunctorialError, RowError, brief, listing
from functorial.learn.bayes import NaiveBayes
from functorial.learn.estimator import Estimator, check_weights
from functorial.learn.explanation import Explanation, log_odds
from functorial.learn.fillers import pool
from functorial.learn.heads import Born, make_head
from functorial.learn.ranking import Ranking
from functorial.phrase.reading import Attention, Reader
from functorial.syntax import Parse
from functorial.syntax.grammar import check_rows

TEMPERATURES = np.geomspace(1, 16, 29).tolist()
BAYES_WEIGHTS = [0.0, *np.geomspace(0.125, 8, 13).tolist()]
USUAL_BAYES_WEIGHT = 1.0  # where no rows are held out to choose it by
GRADES = 20  # the most fractions that are taken for labels


@dataclass(eq=False, repr=False, kw_only=True)
class Classifier(ClassifierMixin, Estimator):
    """Learns labels of any kind, and any number of them. `Settings` has the other arguments.

    Where rows are held out, they also set ``temperature_``, which calibrates the probabilities.

    Args:
        class_weight: A weight for each label, or "balanced".
        bayes: Whether to add the scores of naive Bayes on words and pairs of words.
            By default only when no functor is given.

    >>> from functorial import TensorFunctor
    >>> clf = Classifier(TensorFunctor({"s": 2}), grammar="bag-of-words", random_state=0)
    >>> clf.fit(["a fine film", "a dull film"], ["good", "bad"]).predict(["so dull"]).tolist()
    ['bad']
    """

    class_weight: Any = None
    bayes: bool | None = None

    def fit(self, X: Any, y: Any, sample_weight: Any = None, validation: Any = None) -> Self:
        """Train on texts, parses or diagrams, with a label for each.

        ``validation`` is a pair of texts and labels to stop by, so that no rows are held out.
        """
        labels = check_rows(y, "labels")
        weights = [1.0] * len(labels) if sample_weight is None else check_rows(sample_weight)
        with self._fitting() as random:
            parses, rows = self._read(X, labels, weights)
            self.classes_, targets = _encode(_labels(labels, rows))
            weights = check_weights(weights, rows, self._class_weights(targets))
            examples = list(zip(parses, targets, weights, strict=True))
            if validation is None:
                examples, held_out = self._split(examples, random)
            else:
                held_out = self._validation(*validation)
            # Words that only held-out rows have get no weights, as unseen words will not.
            self._copy_functor(
                [p for parse, _, _ in examples for p in (parse, *parse.analysis.others)]
            )
            head = make_head(self.functor_, self.backend, parses[0], len(self.classes_), Born)
            self.temperature_, self.bayes_weight_ = 1.0, 0.0
            self.bayes_: NaiveBayes | None = None
            self._train(head, examples, held_out, random)
            self._calibrate(examples, held_out, own=validation is None)
        return self

    def _calibrate(self, examples: list[Any], held_out: list[Any], own: bool) -> None:
        """Choose the temperature and the weight of naive Bayes, which then counts ``own`` rows."""
        mixed = self.functor is None if self.bayes is None else self.bayes
        self.bayes_ = NaiveBayes.fit(examples, len(self.classes_)) if mixed else None
        self.bayes_weight_ = USUAL_BAYES_WEIGHT if mixed else 0.0
        if held_out:
            parses = [parse for parse, _, _ in held_out]
            scores, counted = self._scores(parses), self._counted(parses)
            self.temperature_, self.bayes_weight_ = min(
                product(TEMPERATURES, BAYES_WEIGHTS if mixed else [0.0]),
                key=lambda choice: _cross_entropy(
                    scores / choice[0] + choice[1] * counted, held_out
                ).item(),
            )
            if mixed and own:
                self.bayes_ = NaiveBayes.fit(examples + held_out, len(self.classes_))

    def _counted(self, parses: Sequence[Parse]) -> Tensor:
        return torch.as_tensor(self.bayes_.scores(parses) if self.bayes_ and parses else 0.0)

    def _validation(self, X: Any, y: Any) -> list[Any]:
        X, labels = check_rows(X), check_rows(y, "labels")
        numbers = {label: number for number, label in enumerate(self.classes_.tolist())}
        if len(X) != len(labels) or not numbers.keys() >= set(labels):
            raise FunctorialError(f"each validation text needs a label among {listing(numbers)}")
        return self._held_out_rows(X, [numbers[label] for label in labels])

    def _class_weights(self, targets: list[int]) -> NDArray[np.float64]:
        try:
            by_class = self.class_weight
            if isinstance(by_class, dict):  # by number, since labels need not be comparable
                numbers = {label: i for i, label in enumerate(self.classes_.tolist())}
                by_class = {numbers[label]: weight for label, weight in by_class.items()}
            return compute_sample_weight(by_class, targets)
        except KeyError as error:
            raise FunctorialError(f"class_weight names {error}, which is not a label") from None
        except (TypeError, ValueError) as error:
            raise FunctorialError(f"cannot use this class_weight: {error}") from None

    def _loss(self, batch: Sequence[Any]) -> Tensor:
        scores = self._summed(self.functor_, [parse for parse, _, _ in batch])
        return _cross_entropy(scores, batch)

    def _judge(self, held_out: Sequence[Any]) -> Tensor:
        # A model grows overconfident well before it grows worse, and a temperature undoes that.
        scores = self._scores([parse for parse, _, _ in held_out])
        losses = [_cross_entropy(scores / temperature, held_out) for temperature in TEMPERATURES]
        return torch.stack(losses).min() / len(held_out)

    def _scores(self, parses: Sequence[Parse]) -> Tensor:
        scores = self._apply(self._summed, parses) if parses else torch.empty(0, len(self.classes_))
        return scores.double()

    def _summed(self, functor: Any, parses: Sequence[Parse]) -> Tensor:
        """The head's scores. Those of an ambiguous text are of the mixture of its parses."""
        if not any(parse.analysis.others for parse in parses):
            return self.backend_(functor.read(parses))
        readings = [(row, p) for row, own in enumerate(parses) for p in (own, *own.analysis.others)]
        scores = self.backend_(functor.read([p.coerced(self.output_) for _, p in readings]))
        weights = scores.new_tensor([p.analysis.weight for _, p in readings])
        joint, classes = scores.log_softmax(dim=1) + weights.log()[:, None], scores.shape[1]
        cells = np.add.outer([row * classes for row, _ in readings], np.arange(classes))
        return pool(joint.flatten(), cells.ravel(), len(parses) * classes).view(-1, classes)

    def explain(self, text: Any) -> Explanation:
        """What each word and phrase contributes to the predicted label."""
        (parse,) = self._parses([text])
        best = int(self._logits([parse]).argmax())
        label = self.classes_.tolist()[best]
        return self._explain(
            parse, label, lambda parses: log_odds(self._logits(parses).numpy(), best)
        )

    def attention(self, text: Any) -> Attention:
        """How the Transformer relates the phrases of one text. It plots itself."""
        (parse,) = self._parses([text])
        if not isinstance(self.backend_, Reader):
            raise FunctorialError("only a model with a Transformer has attention")
        return self.backend_.attention(self.functor_.read([parse]), parse)

    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        """For each row, the probability of each of ``classes_``."""
        return torch.cat(self._in_parts(X, self._logits)).softmax(dim=1).numpy()

    def _logits(self, parses: Sequence[Parse]) -> Tensor:
        return self._scores(parses) / self.temperature_ + self.bayes_weight_ * self._counted(parses)

    def top(self, text: Any, k: int = 5) -> Ranking:
        """The ``k`` likeliest labels of one text, with their probabilities."""
        chances = self.predict_proba([text])[0]
        return Ranking.of(self.classes_.tolist(), chances, k)

    def predict(self, X: Any) -> NDArray[Any]:
        """The likeliest label of each row."""
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The share of the rows, by weight, whose label is predicted."""
        predicted, labels = self.predict(X).tolist(), check_rows(y, "labels")
        if len(labels) != len(predicted) or not labels:
            raise FunctorialError(f"there are {len(predicted)} texts and {len(labels)} labels")
        labels, classes = _labels(labels, range(len(labels))), self.classes_.tolist()
        if {isinstance(label, str) for label in labels}.isdisjoint(
            isinstance(c, str) for c in classes
        ):
            given = listing(dict.fromkeys(labels))
            raise FunctorialError(f"the labels are {given}, but the model's are {listing(classes)}")
        return float(np.average(list(map(eq, predicted, labels)), weights=sample_weight))


def _cross_entropy(scores: Tensor, examples: Sequence[Any]) -> Tensor:
    _, targets, weights = zip(*examples, strict=True)
    right = torch.tensor(targets, device=scores.device)
    return torch.nn.functional.cross_entropy(scores, right, reduction="none") @ scores.new_tensor(
        weights
    )


def _labels(column: list[Any], rows: Sequence[int]) -> list[Any]:
    labels: list[Any] = []
    for row in rows:
        label = column[row].tolist() if hasattr(column[row], "tolist") else column[row]
        if not isinstance(label, Hashable) or label is None or (label == label) is not True:
            raise RowError(row, f"{brief(label)} is not a label")
        labels.append(label)
    return labels


def _encode(labels: list[Any]) -> tuple[NDArray[Any], list[int]]:
    """The distinct labels in order, and each one's number among them."""
    distinct = dict.fromkeys(labels)
    if sum(isinstance(label, float) and not label.is_integer() for label in distinct) > GRADES:
        raise FunctorialError(
            f"the labels {listing(distinct, 3)} look like measurements: use a Regressor, "
            "or give them as strings if they are classes"
        )
    if len(distinct) < 2:
        raise FunctorialError(f"there must be two labels or more, but all are {listing(distinct)}")
    if len({type(label) for label in distinct}) == 1 and np.isscalar(labels[0]):
        classes = np.array(sorted(distinct))
    else:  # numpy would turn 1 and "a" into two strings
        classes = np.fromiter(sorted(distinct, key=repr), dtype=object)
    numbers = {label: number for number, label in enumerate(classes.tolist())}
    return classes, [numbers[label] for label in labels]
