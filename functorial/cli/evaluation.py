"""The ``evaluate`` command."""

from collections import Counter
from statistics import fmean
from typing import TYPE_CHECKING, cast

from functorial.cli.inputs import Data, Decimal, Input, located, read_examples, singles
from functorial.cli.models import Model, Task, for_model, has_several_labels, label_sets, load_any
from functorial.cli.output import Json, Record, Rounded, write
from functorial.cli.shell import tell
from functorial.errors import FunctorialError, listing
from functorial.files import Options
from functorial.files.labels import Label, as_set
from functorial.files.table import cell

if TYPE_CHECKING:
    from functorial.learn import Classifier, Regressor


def evaluate(
    model: Model, data: Data = "-", json: Json = False, decimal: Decimal = None, *, reading: Options
) -> None:
    """Print how well a model does on a file."""
    from functorial import learn

    fitted = load_any(model)
    reading = for_model(fitted, reading)
    file, rows, texts, targets = read_examples(data, reading, Task.of(fitted), decimal)
    with located(file, rows):
        match fitted:
            case learn.Classifier():
                scores = _classification(fitted, texts, cast(list[Label], targets))
            case learn.Regressor():
                scores = _regression(fitted, texts, cast(list[float], targets))
            case learn.QuestionAnswering():
                scores = {"accuracy": fitted.score(texts, cast(list[str], targets))}
            case learn.MissingWord():
                scores = {"accuracy": fitted.score(singles(texts), cast(list[str] | None, targets))}
            case learn.LanguageModel():
                scores = {"perplexity": fitted.perplexity(singles(texts))}
    record: Record = {"rows": len(rows)}
    record.update((name, Rounded(score)) for name, score in scores.items())
    write([record], list(record), json)


def _classification(
    fitted: "Classifier", texts: list[Input], labels: list[Label]
) -> dict[str, float]:
    several, right = has_several_labels(fitted), list(map(as_set, labels))
    if not several and any(len(row) != 1 for row in right):
        raise FunctorialError("the model predicts one label a row, and these rows have sets")
    _check_known(set().union(*right), list(map(cell, fitted.classes_.tolist())))
    predicted = label_sets(fitted, fitted.predict_proba(texts))
    rows = list(zip(right, predicted, strict=True))
    hits = Counter(label for given, found in rows for label in given & found)
    totals = Counter(label for given, found in rows for label in (*given, *found))
    scores = {
        "accuracy": fmean(given == found for given, found in rows),
        "macro_f1": fmean([2 * hits[label] / totals[label] for label in totals] or [0]),
    }
    if several:
        scores["micro_f1"] = 2 * hits.total() / max(1, totals.total())
    return scores


def _check_known(labels: set[str], known: list[str]) -> None:
    unknown = sorted(labels.difference(known))
    problem = f"the model's labels are {listing(known)}, so it never predicts {listing(unknown)}"
    if unknown and len(unknown) == len(labels):
        raise FunctorialError(problem)
    if unknown:
        tell(f"warning: {problem}")


def _regression(fitted: "Regressor", texts: list[Input], targets: list[float]) -> dict[str, float]:
    from sklearn.metrics import mean_absolute_error, r2_score

    values = fitted.predict(texts)
    error = mean_absolute_error(targets, values)
    return {"r2": r2_score(targets, values), "mean_absolute_error": error}
