"""The commands that use a saved model."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import functorial
from functorial.cli import shell
from functorial.cli.shell import Data, Json, Reading, Source, located, write
from functorial.cli.training import CHECKPOINT, ESTIMATORS, answers
from functorial.errors import FunctorialError, listing
from functorial.files import Row
from functorial.files.columns import cell

Model = Annotated[Path, Argument(help="A saved model's folder.")]
Record = dict[str, Any]


def predict(model: Model, source: Source = "-", json: Json = False, *, reading: Reading) -> None:
    """Print a row for each text, in order, with its label and probability, or its value."""
    task, fitted = _load(model, "classify", "regress", "fill")

    def records(texts: list[str]) -> Iterator[Record]:
        if task == "regress":
            yield from ({"value": value} for value in fitted.predict(texts).tolist())
            return
        if task == "fill":
            best = (ranking[0] for ranking in fitted.top_all(texts, 1))
            yield from ({"label": word, "probability": chance} for word, chance in best)
            return
        labels = fitted.classes_.tolist()
        for row in fitted.predict_proba(texts).tolist():
            record = {"label": labels[row.index(max(row))], "probability": max(row)}
            yield record | {"probabilities": dict(zip(map(str, labels), row, strict=True))}

    columns = ["value"] if task == "regress" else ["label", "probability"]
    write(_each(source, reading, records), ["text", *columns], json)


def fill(
    model: Model,
    source: Source = "-",
    top: Annotated[int, Option(min=1, help="How many fillings to print for each text.")] = 1,
    json: Json = False,
    *,
    reading: Reading,
) -> None:
    """Print the likeliest words for each text's hole, marked ___."""
    _, fitted = _load(model, "fill", "generate")
    columns = [
        f"{name}_{rank}".removesuffix("_1")
        for rank in range(1, top + 1)
        for name in ("word", "probability")
    ]

    def records(texts: list[str]) -> Iterator[Record]:
        for ranking in fitted.top_all(texts, top):
            cells = [value for pair in ranking for value in pair]
            yield dict(zip(columns, cells + [""] * (len(columns) - len(cells)), strict=True))

    write(_each(source, reading, records), ["text", *columns], json)


def generate(
    model: Model,
    template: Annotated[str | None, Argument(help="A text with holes, marked ___.")] = None,
    count: Annotated[int, Option("--count", "-n", min=0, help="How many sentences.")] = 10,
    seed: Annotated[int, Option(help="The same seed, the same sentences.")] = 0,
    json: Json = False,
) -> None:
    """Print sentences sampled from a language model."""
    _, fitted = _load(model, "generate")
    for text in fitted.sample(count, template, random_state=seed):
        if json:
            write([{"text": text}], (), as_json=True)
        else:
            print(text)


def evaluate(model: Model, data: Data = "-", json: Json = False, *, reading: Reading) -> None:
    """Print how well a model does on a file."""
    task, fitted = _load(model, *ESTIMATORS)
    rows = shell.all_rows(data, reading, {"generate": False, "fill": None}.get(task, True))
    with located(data, rows):
        scores = {"rows": len(rows)} | _scores(task, fitted, rows)
    write([scores], list(scores), json)


def _scores(task: str, fitted: Any, rows: list[Row]) -> Record:
    from sklearn import metrics

    texts = [row.text for row in rows]
    if task == "generate":
        return {"perplexity": fitted.perplexity(texts)}
    if task == "fill":
        return {"accuracy": fitted.score(texts, answers(rows))}
    if task == "regress":
        targets, values = shell.numbers(rows), fitted.predict(texts)
        error = metrics.mean_absolute_error(targets, values)
        return {"r2": metrics.r2_score(targets, values), "mean_absolute_error": error}
    labels, known = [str(row.label) for row in rows], list(map(cell, fitted.classes_.tolist()))
    if unknown := sorted(set(labels) - set(known)):
        problem = (
            f"the model's labels are {listing(known)}, so it never predicts {listing(unknown)}"
        )
        if len(unknown) == len(set(labels)):
            raise FunctorialError(problem)
        shell.tell(f"warning: {problem}")
    predicted = list(map(cell, fitted.predict(texts).tolist()))
    f1 = metrics.f1_score(labels, predicted, average="macro", zero_division=0)
    return {"accuracy": metrics.accuracy_score(labels, predicted), "macro_f1": float(f1)}


def _load(folder: Path, *tasks: str) -> tuple[str, Any]:
    """A saved model and its task, which must be one of these."""
    if (folder / CHECKPOINT).exists() and not (folder / "model.json").exists():
        raise FunctorialError(f"the training in {folder} is unfinished; run its command again")
    fitted = functorial.learn.load(folder)
    for task in tasks:
        if isinstance(fitted, getattr(functorial.learn, ESTIMATORS[task])):
            return task, fitted
    raise FunctorialError(
        f"{folder} holds a {type(fitted).__name__}; this command needs a model trained with "
        f"--task {' or '.join(tasks)}"
    )


def _each(
    source: str, reading: Reading, records: Callable[[list[str]], Iterator[Record]]
) -> Iterator[Record]:
    """Each text of the source, with its record."""
    for rows in shell.batches(source, reading):
        texts = [row.text for row in rows]
        with located(source, rows):
            for row, record in zip(rows, records(texts), strict=True):
                yield {"line": row.line, "text": row.text} | record
